"""The allow-list of Python objects that a goroutine may use: those whose whole state can be read."""

import inspect
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Enum
from functools import cache, lru_cache
from itertools import chain
from types import BuiltinFunctionType, CellType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from checker.language.errors import ModelError, Site

Reader = Callable[[Any], Iterable[object]]

# Equal ones cannot be told apart, and they hold nothing.
ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range})
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8


class Opaque(Exception):
    """The object has state that cannot be read."""

    def error(self, name: str) -> ModelError:
        return ModelError(
            f"`{name}` holds a {type(self.args[0]).__name__}, which cannot be compared from one moment to the next",
            "Keep to numbers, strings, enums, dataclasses and collections of them.",
        )


@cache
def is_library(file: str) -> bool:
    return Site(file, 0).is_library


def is_library_module(module: ModuleType) -> bool:
    if file := vars(module).get("__file__"):
        return is_library(file)
    return module.__name__ in sys.builtin_module_names


def is_dunder(name: object) -> bool:
    return isinstance(name, str) and name.startswith("__") and name.endswith("__")


def contents(value: object) -> list[object]:
    """All that it holds now, one level deep. It stays the same unless the object changes."""
    return [part for read in _readers(type(value)) for part in read(value)]  # type: ignore[arg-type]


def is_made_of_references(value: object) -> bool:
    """Whether its `__dict__` and what the garbage collector sees of it cover its contents."""
    return _has_plain_bases(type(value))  # type: ignore[arg-type]


@lru_cache(maxsize=1024)
def _has_plain_bases(kind: type) -> bool:
    plain = (object, type, FunctionType, tuple, list, set, frozenset, dict, int, str)
    return all(known in plain or not _is_native(known) for known in kind.__mro__)


def _fields(*names: str) -> Reader:
    return lambda value: [getattr(value, name) for name in names]


def _items(mapping: Any) -> Iterable[object]:
    return chain.from_iterable(mapping.items())


def _cell(cell: CellType) -> Iterable[object]:
    try:
        return [cell.cell_contents]
    except ValueError:  # not assigned yet
        return [CellType]


def _function(function: FunctionType) -> Iterable[object]:
    if is_library(function.__code__.co_filename):  # a wrapper, such as in_go makes, has `__wrapped__`
        return _items(vars(function))
    captured = [part for cell in function.__closure__ or () for part in _cell(cell)]
    return [*captured, function.__defaults__, function.__kwdefaults__, *_items(vars(function))]


def _class(kind: type) -> Iterable[object]:
    """Leaves out what Python keeps there for itself."""
    if is_library_class(kind):
        return ()
    found: list[object] = [type(kind), *kind.__bases__]
    for name, value in vars(kind).items():
        if isinstance(value, FunctionType | classmethod | staticmethod) or not _is_reserved(name, kind):
            found += name, value
    return found


def _is_reserved(name: str, kind: type) -> bool:
    if name[:1] != "_":
        return False
    return is_dunder(name) or name == "_abc_impl" or (name.endswith("_") and issubclass(kind, Enum))


def _member(member: Enum) -> Iterable[object]:
    own = {name: value for name, value in vars(member).items() if not _is_reserved(name, Enum)}
    return [type(member), member._value_, *_items(own)]


def _stream(stream: object) -> Iterable[object]:
    if stream not in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        raise Opaque(stream)
    return ()


def _cached(wrapper: Any) -> Iterable[object]:
    """Only the standard library is trusted to cache nothing but constants."""
    function = inspect.unwrap(wrapper)
    if not (isinstance(function, FunctionType) and is_library(function.__code__.co_filename)):
        raise Opaque(wrapper)
    return ()


def _named(names: str, read: Reader) -> dict[str, Reader]:
    return dict.fromkeys(names.split(), read)


# Classes are given by name, so that none has to be imported. For these, the reader gives everything.
_WHOLE: dict[str, Reader] = {
    "function": _function,
    "type": _class,
    "enum.Enum": _member,
    "_io.TextIOWrapper": _stream,
    "functools._lru_cache_wrapper": _cached,
    "functools.cached_property": _fields("func"),
    "checker.language.spec.Spec": lambda spec: _items({k: v for k, v in vars(spec).items() if k[0] != "_"}),
    **_named("method", _fields("__func__", "__self__")),
    **_named("builtin_function_or_method method-wrapper", _fields("__name__", "__self__")),
    **_named("classmethod staticmethod", _fields("__func__")),
    **_named("property enum.property", _fields("fget", "fset", "fdel")),
    **_named("pathlib.PurePath re.Pattern operator.itemgetter operator.attrgetter", lambda value: [repr(value)]),
    **_named(
        "module logging.Filterer logging.LoggerAdapter checker.language.lifecycle.Lifecycle ellipsis numpy.ufunc "
        "NotImplementedType typing._Final typing.NewType typing.TypeAliasType types.GenericAlias types.UnionType "
        "member_descriptor getset_descriptor method_descriptor wrapper_descriptor _collections._tuplegetter "
        "collections._tuplegetter numpy._ArrayFunctionDispatcher",
        lambda _: (),
    ),
}
# Classes written in C. A subclass may add attributes.
_BASES: dict[str, Reader] = {
    **_named("object types.SimpleNamespace typing.Generic", lambda _: ()),
    **_named("tuple list set frozenset dict_keys dict_values odict_keys odict_values", iter),
    **_named("dict collections.OrderedDict mappingproxy", _items),
    **_named("dict_items odict_items", chain.from_iterable),
    **_named("bytearray array.array memoryview", lambda value: [bytes(value)]),
    **_named("numpy.ndarray numpy.generic", lambda value: [repr(value.tolist())]),
    **_named(
        "int float complex str bytes decimal.Decimal datetime.timedelta datetime.date datetime.time datetime.tzinfo",
        lambda value: [repr(value)],
    ),
    "collections.deque": lambda value: [value.maxlen, *value],
    "collections.defaultdict": lambda value: [value.default_factory, *_items(value)],
    "functools.partial": _fields("func", "args", "keywords"),
    "operator.methodcaller": lambda value: [repr(value)],
    "slice": _fields("start", "stop", "step"),
    "_struct.Struct": _fields("format"),
    "BaseException": _fields("args"),
}
# These add nothing to their base.
_ALIKE = ("builtins", "datetime", "numpy")


@lru_cache(maxsize=1024)
def _readers(kind: type) -> list[Reader]:
    names = [f"{known.__module__}.{known.__name__}".removeprefix("builtins.") for known in kind.__mro__]
    if whole := next((_WHOLE[name] for name in names if name in _WHOLE), None):
        return [whole]
    native = [(known, name) for known, name in zip(kind.__mro__[:-1], names, strict=False) if _is_native(known)]
    base = next((name for known, name in native if name in _BASES or known.__module__ not in _ALIKE), None)
    if native and base not in _BASES:
        return [_refuse]
    readers = [_BASES[base or "object"]]
    if not is_library_class(kind):
        readers.append(lambda value: [type(value)])
    if kind.__dictoffset__:
        readers.append(lambda value: _items(vars(value)))
    written = [known for known in kind.__mro__ if not _is_native(known)]
    slots = [slot for known in written for slot in vars(known).values() if isinstance(slot, MemberDescriptorType)]
    return readers + [_slot(slot) for slot in slots]


def _refuse(value: object) -> Iterable[object]:
    raise Opaque(value)


def _slot(slot: MemberDescriptorType) -> Reader:
    def read(value: object) -> Iterable[object]:
        with suppress(AttributeError):  # not assigned yet
            return slot.__name__, slot.__get__(value)
        return ()

    return read


def _is_native(kind: type) -> bool:
    is_fixed = kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) != _HEAP_TYPE
    return is_fixed or isinstance(vars(kind).get("__new__"), BuiltinFunctionType)


@lru_cache(maxsize=1024)
def is_library_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    # Classes that a call makes, as make_dataclass does, claim the module of that call.
    return module is not None and is_library_module(module) and (_is_native(kind) or kind.__name__ in vars(module))
