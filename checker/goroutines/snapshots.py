"""Compares a goroutine's local variables and arguments from one run of it to the next."""

import dataclasses
import inspect
from collections import deque
from collections.abc import Container, Hashable
from enum import Enum
from types import FunctionType, MethodType, ModuleType
from typing import Any

from checker.goroutines.contents import ATOMS, Opaque, contents, is_library_class
from checker.goroutines.operations import GoObject
from checker.language.config import Change
from checker.language.spec import Spec

# What a local variable or an argument may hold, besides dataclasses, functions and objects of the user's classes.
_VALUES = (*ATOMS, tuple, list, deque, set, frozenset, dict, Enum, type)


class Snapshot:
    """`of` gives equal results for equal values. `constants` are the ids of objects that outlive the run."""

    def __init__(self, constants: Container[int] = ()) -> None:
        self._constants = constants
        # Two names for one list differ from two equal lists. Each is kept so that its id is not reused.
        self._met: dict[int, tuple[int, object]] = {}

    def of(self, value: Any, name: str) -> Any:
        try:
            return self._of(value, is_strict=True)
        except Opaque as opaque:
            raise opaque.error(name) from None

    def _of(self, value: Any, is_strict: bool) -> object:
        """Unless it is strict, an object of a library's class is compared by its attributes."""
        if type(value) in ATOMS or isinstance(value, ModuleType):
            return type(value), value
        if isinstance(value, Change | Spec) or id(value) in self._constants:
            return id(value)
        if is_strict and not _is_allowed(value):
            raise Opaque(value)
        if not isinstance(value, tuple | frozenset):
            if id(value) in self._met:
                return "again", self._met[id(value)][0]
            self._met[id(value)] = len(self._met), value
        is_strict = is_strict and not isinstance(value, type | Enum | GoObject | MethodType)
        return _label(value), tuple(self._of(part, is_strict) for part in contents(value))


def _is_allowed(value: object) -> bool:
    if isinstance(value, _VALUES) or inspect.isroutine(value) or dataclasses.is_dataclass(value):
        return True
    return not any(map(is_library_class, type(value).__mro__[:-1]))


def _label(value: Any) -> Hashable:
    if isinstance(value, FunctionType):
        return value.__code__, value.__code__.co_filename
    if isinstance(value, Enum):
        return type(value), value
    # A class that a goroutine defines is a new one in each run.
    kind = value if isinstance(value, type) else type(value)
    return kind is value, kind.__qualname__ if "<locals>" in kind.__qualname__ else kind
