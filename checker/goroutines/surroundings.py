"""Notices changes to the Python objects that outlive a run of a goroutine. They are in no state."""

import dis
import gc
import importlib
import operator
import sys
from collections.abc import Container, Iterator, MutableMapping
from contextlib import suppress
from functools import cache
from itertools import chain
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

from checker.goroutines.contents import ATOMS, Opaque, contents, is_dunder, is_library_module, is_made_of_references
from checker.goroutines.operations import GoObject
from checker.language.errors import ModelError

_UNREPEATABLE = ("random", "secrets", "time", "datetime", "uuid")
_REFLECTION = {"getattr", "globals", "vars", "__dict__", "eval", "exec"}


class _Watched(NamedTuple):
    value: object
    # The variable through which it was reached.
    name: str
    first: list[object]


class _Namespace(NamedTuple):
    names: dict[str, Any]
    first: dict[str, Any]
    is_library: bool


class _Glance:
    """Tells that nothing has changed, with its loops in C, since it is asked at every step."""

    def __init__(self, objects: list[Any], namespaces: list[dict[str, Any]]) -> None:
        self.size = len(objects), len(namespaces)
        self._others = [known for known in objects if not is_made_of_references(known)]
        plain = [known for known in objects if is_made_of_references(known)]
        functions = [known for known in plain if isinstance(known, FunctionType)]
        # These are live: an attribute dict is itself among the referents, so its replacement is seen too.
        tables = [*namespaces, *(vars(known) for known in plain if hasattr(known, "__dict__"))]
        tables += [known for known in plain if isinstance(known, dict)]
        self._views = [view for table in tables for view in (table.keys(), table.values())]
        self._holders = [*plain, *(cell for function in functions for cell in function.__closure__ or ())]
        self._first = self._look()

    def _look(self) -> list[object]:
        return [*gc.get_referents(*self._holders), *chain(*self._views), *chain(*map(contents, self._others))]

    def is_unchanged(self) -> bool:
        return _is_same(self._look(), self._first)


class Surroundings:
    """Everything that can be reached from what it is shown, except the ids in `elsewhere`."""

    def __init__(self, elsewhere: Container[int] = ()) -> None:
        self._elsewhere = elsewhere
        self.objects: dict[int, _Watched] = {}
        self._namespaces: dict[int, _Namespace] = {}
        self._codes: set[tuple[CodeType, int]] = set()
        # A module can be passed around, so an attribute that any function names is watched in each of them.
        self._modules: list[_Namespace] = []
        self._attributes: set[str] = set()
        self._glance = _Glance([], [])

    def meet(self, frame: FrameType) -> None:
        """A function is about to run."""
        code, names = frame.f_code, frame.f_globals
        if (code, id(names)) in self._codes or code.co_name == "<module>":
            return
        self._codes.add((code, id(names)))
        self._namespace(names, is_library=False)
        texts = [] if _REFLECTION.isdisjoint(code.co_names) else [c for c in code.co_consts if isinstance(c, str)]
        attributes = [name for name in (*_operands(code, "_ATTR", "_METHOD"), *texts) if name not in self._attributes]
        self._attributes.update(attributes)
        for module in list(self._modules):
            self._watch_attributes(module, attributes)
        for name in (*_operands(code, "_GLOBAL", "LOAD_NAME"), *texts):
            self.watch(names.get(name), name)
        for module_name, imported in _imports(code, names):
            self.watch(imported, module_name)

    def watch(self, root: object, name: str) -> None:
        pending = [root]
        while pending:
            value = pending.pop()
            if type(value) in ATOMS or id(value) in self.objects or id(value) in self._elsewhere:
                continue
            _check_repeatable(value, name)
            try:
                self.objects[id(value)] = _Watched(value, name, parts := contents(value))
            except Opaque as opaque:
                raise opaque.error(name) from None
            pending += parts
            if isinstance(value, ModuleType):
                self._modules.append(module := self._namespace(vars(value), is_library_module(value)))
                self._watch_attributes(module, sorted(self._attributes))

    def _namespace(self, names: dict[str, Any], is_library: bool) -> _Namespace:
        if id(names) not in self._namespaces:
            self._namespaces[id(names)] = _Namespace(names, dict(names), is_library)
        return self._namespaces[id(names)]

    def _watch_attributes(self, module: _Namespace, attributes: list[str]) -> None:
        for name in attributes:
            value = module.names.get(name)
            is_table = isinstance(value, MutableMapping) and value is not sys.modules  # such as os.environ
            if not is_dunder(name) and (is_table or not module.is_library):
                self.watch(value, name)

    def go_objects(self) -> list[GoObject]:
        return [known.value for known in self.objects.values() if isinstance(known.value, GoObject)]

    def changed(self) -> str | None:
        """The variable through which something that has changed was reached."""
        if self._glance.size == (len(self.objects), len(self._namespaces)) and self._glance.is_unchanged():
            return None
        objects, namespaces = self.objects.values(), self._namespaces.values()
        self._glance = _Glance([known.value for known in objects], [known.names for known in namespaces])
        return self._find_change()

    def _find_change(self) -> str | None:
        for names, first, is_library in self._namespaces.values():
            if not _is_same(names.values(), first.values()):
                for name in names | first:
                    # Importing a module adds it to its package.
                    is_exempt = is_dunder(name) or (name not in first and isinstance(names[name], ModuleType))
                    if not is_exempt and (name in self._attributes or not is_library):
                        if not _is_equal(names.get(name, _Namespace), first.get(name, _Namespace)):
                            return name
        for value, name, first_parts in self.objects.values():
            if not _is_same(parts := contents(value), first_parts):
                if len(parts) != len(first_parts) or not all(map(_is_equal, parts, first_parts)):
                    return name
        return None


def _is_same(ones: Any, others: Any) -> bool:
    return len(ones) == len(others) and all(map(operator.is_, ones, others))


def _is_equal(one: object, other: object) -> bool:
    return one is other or (type(one) is type(other) and type(one) in ATOMS and one == other)


def _check_repeatable(value: object, name: str) -> None:
    if isinstance(value, ModuleType | FunctionType | type) and value.__name__ != "timedelta":
        if (value.__name__ if isinstance(value, ModuleType) else value.__module__) in _UNREPEATABLE:
            raise _unrepeatable(name)
    elif type(getattr(value, "__self__", None) if callable(value) else None).__module__ == "random":
        raise _unrepeatable(name)


def _unrepeatable(name: str) -> ModelError:
    return ModelError(f"a goroutine cannot use `{name}`", "Use choose(...) for chance and for the clock.")


@cache
def _steps(code: CodeType) -> list[tuple[str, Any]]:
    return [(step.opname, step.argval) for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]


def _operands(code: CodeType, *endings: str) -> list[str]:
    return list(dict.fromkeys(operand for name, operand in _steps(code) if name.endswith(endings)))


def _imports(code: CodeType, names: dict[str, Any]) -> Iterator[tuple[str, object]]:
    """What the function's own import statements give it. They are run early, to see it before it is changed."""
    steps = _steps(code)
    for number, (verb, module) in enumerate(steps):
        if verb == "IMPORT_NAME":
            level, wanted = steps[number - 2][1], steps[number - 1][1]
            with suppress(ImportError):
                found = importlib.__import__(module, names, None, wanted or (), level)
                yield from [(name, getattr(found, name, None)) for name in wanted] if wanted else [(module, found)]
