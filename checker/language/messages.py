"""The classes of messages, which are NamedTuples and frozen dataclasses."""

import dataclasses
from collections.abc import Iterable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

from checker.language.config import Change, setting

_is_left_alone = ContextVar("is_left_alone", default=False)


def is_named_tuple(cls: object) -> bool:
    return isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields")


def is_frozen_dataclass(cls: Any) -> bool:
    if not isinstance(cls, type) or issubclass(cls, Change):
        return False
    return bool(getattr(getattr(cls, "__dataclass_params__", None), "frozen", False))


def is_message(cls: object) -> bool:
    return is_named_tuple(cls) or is_frozen_dataclass(cls)


def field_names(cls: Any) -> tuple[str, ...]:
    return tuple(cls._fields if is_named_tuple(cls) else (field.name for field in dataclasses.fields(cls)))


def field_defaults(cls: Any) -> dict[str, Any]:
    if is_named_tuple(cls):
        return dict(cls._field_defaults)
    return {field.name: field.default for field in dataclasses.fields(cls) if field.default is not dataclasses.MISSING}


def _equal(one: tuple[Any, ...], other: object) -> Any:
    return not are_apart(type(one), type(other)) and tuple.__eq__(one, other)


def _unequal(one: tuple[Any, ...], other: object) -> Any:
    return are_apart(type(one), type(other)) or tuple.__ne__(one, other)


def keep_apart(classes: Iterable[Any]) -> None:
    """Python compares NamedTuples by their items alone, so a set would take Ask(pod) for Release(pod).

    From here on, those of these classes compare by class too, as dataclasses do.
    """
    if not _is_left_alone.get():
        for cls in filter(is_named_tuple, classes):
            cls.__eq__, cls.__ne__ = _equal, _unequal


def leaving_classes_alone() -> AbstractContextManager[None]:
    return setting(_is_left_alone, True)


def is_our_comparison(method: object) -> bool:
    return method is _equal or method is _unequal


def is_known_by_class(cls: type) -> bool:
    return is_frozen_dataclass(cls) or is_our_comparison(cls.__eq__)


def are_apart(one: type, other: type) -> bool:
    """Whether no value of one of these tuples or messages equals a value of the other."""
    if one is other:
        return False
    if issubclass(one, tuple) and issubclass(other, tuple):
        return is_known_by_class(one) and is_known_by_class(other)
    return is_frozen_dataclass(one) or is_frozen_dataclass(other)
