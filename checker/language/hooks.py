"""Finds the user's code that Python runs unasked: special methods, descriptors and callbacks."""

import dataclasses
import inspect
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property, partial, partialmethod
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

from checker.language.config import fixing_sizes
from checker.language.errors import ModelError, Site, raised_in_model
from checker.language.messages import is_frozen_dataclass, is_our_comparison

T = TypeVar("T")
_HEAP_TYPE = 1 << 9  # the flag of a class that is not built into the interpreter
_KNOWN_PACKAGES = ("enum", "collections", "checker")
_NAMED_TUPLE_METHODS = ("__new__", "_make", "_replace")


def own_method(cls: type, name: str) -> Any:
    """What a user's class puts in the place of a method whose meaning is known, or None."""
    if not cls.__flags__ & _HEAP_TYPE:
        return None
    for base in cls.__mro__:
        if name in base.__dict__:
            if (
                not base.__flags__ & _HEAP_TYPE
                or _is_generated(base, name)
                or base.__module__.partition(".")[0] in _KNOWN_PACKAGES
            ):
                return None
            return vars(base)[name] or NotImplemented  # a class switches a method off with None
    return None


def _is_generated(cls: type, name: str) -> bool:
    return is_our_comparison(vars(cls)[name]) or (name in _NAMED_TUPLE_METHODS and "_fields" in vars(cls))


def refuse_unless_plain(cls: Any) -> None:
    """A message is made of its fields, and compared by them, with no code of the user's in between."""
    refuse_own(type(cls), "__call__")
    if not is_frozen_dataclass(cls):
        refuse_own(cls, "__new__", "__init__")
        return
    refuse_own(cls, "__new__", "__post_init__", "__getattribute__", "__ne__")
    for name in ("__init__", "__eq__", "__hash__"):
        # What @dataclass writes has no file.
        if name not in vars(cls) or getattr(vars(cls)[name], "__code__", own_method.__code__).co_filename != "<string>":
            problem = f"{cls.__name__} does not have the {name} that @dataclass writes"
            raise ModelError(problem, "Give the class itself `@dataclass(frozen=True)`, and no method of that name.")
    names = [field.name for field in dataclasses.fields(cls)]
    for field in dataclasses.fields(cls):
        if not (field.init and field.compare) or field.default_factory is not dataclasses.MISSING:
            raise ModelError(
                f"{cls.__name__}.{field.name} is not a plain field", "Give it a type, and at most a default."
            )
    if set(inspect.signature(cls).parameters) != set(names):
        raise ModelError(f"{cls.__name__} takes an argument that is not a field", "Remove the InitVar.")


def refuse_own(cls: type, *names: str) -> None:
    for name in names:
        if own_method(cls, name) is not None:
            raise ModelError(
                f"{cls.__name__} defines {name}, which a model cannot follow",
                "Remove it, or make it an ordinary method and call that.",
            )


def run_once(ask: Callable[[], T]) -> T:
    """Let CPython answer a question about constants. The answer then stands for every step."""
    try:
        with fixing_sizes():
            answer, again = ask(), ask()
            is_steady = answer is again or answer == again
    except Exception as error:
        raise raised_in_model(error) from None
    if not is_steady:
        raise ModelError("this gives another value each time", "Keep everything that changes in the state.")
    return answer


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def names_in(function: FunctionType) -> list[str]:
    return [name for code in codes_in(function.__code__) for name in code.co_names]


def reachable(
    start: Iterable[object],
    names: Iterable[str],
    owners: Iterable[object],
    read: Collection[str] = (),
    skipped: Iterable[object] = (),
) -> Iterator[FunctionType]:
    """The user's functions that may run, going by names alone: any name may be an attribute of any owner.

    `start` holds functions, descriptors and constants. The class of a constant that is met is an owner too.
    The names in `read` are not called, so they run a property but no method.
    """
    pending, wanted = [*owners, *start], dict.fromkeys(names)
    seen = {id(held): held for held in skipped}
    scopes: list[Any] = []
    while pending:
        held: Any = pending.pop()
        if id(held) not in seen:
            seen[id(held)] = held
            if isinstance(held, FunctionType):
                if not Site(held.__code__.co_filename, 0).is_library:
                    yield held
                    used = names_in(held)
                    wanted |= dict.fromkeys(used)
                    pending += [held.__globals__[name] for name in used if name in held.__globals__]
                pending += closure_of(held).values()
            elif isinstance(held, type):
                scopes += [vars(base) for base in held.__mro__ if base.__flags__ & _HEAP_TYPE]
            elif isinstance(held, ModuleType):
                scopes.append(vars(held))
            else:
                pending += _wrapped(held)
        if not pending:
            found = [scope[name] for scope in scopes for name in wanted if name in scope]
            others = (scope[name] for scope in scopes for name in read if name in scope)
            found += [item for item in others if not isinstance(item, FunctionType)]
            pending = [item for item in found if id(item) not in seen]


def closure_of(function: Any) -> dict[str, Any]:
    names = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            names[name] = cell.cell_contents
        except ValueError:  # never assigned
            continue
    return names


def _wrapped(held: Any) -> list[object]:
    if isinstance(held, cached_property | partial | partialmethod):
        return [held.func]
    if isinstance(held, staticmethod | classmethod) or inspect.ismethod(held):
        return [held.__func__]
    if isinstance(held, property):
        return [held.fget]
    if isinstance(held, tuple | list | dict):
        return [type(held), *(held.values() if isinstance(held, dict) else held)]
    inner = (inspect.getattr_static(held, name, None) for name in ("fget", "__wrapped__"))
    return [type(held), *inner, own_method(type(held), "__get__"), own_method(type(held), "__call__")]
