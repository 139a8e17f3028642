"""The base class of a model's state, and of its parts."""

from typing import TYPE_CHECKING, Self

from checker.language.annotations import record_shape
from checker.language.shapes import Struct


class Record(Struct):
    """A mutable struct. Fields are declared by annotation and start at their default or zero value."""

    def __init__(self, **fields: object) -> None:
        shape = record_shape(type(self))
        self.__dict__.update({name: shape.start(name) for name in shape.fields}, _shape=shape)
        for name, value in fields.items():
            setattr(self, name, value)

    if not TYPE_CHECKING:  # hidden, or a type checker would accept an assignment to any name

        def __setattr__(self, name: str, value: object) -> None:
            self.__dict__[name] = self._shape.field(name).assign(self.__dict__[name], value)

    def copy(self) -> Self:
        """A deep copy."""
        copy: Self = self._shape.clone(self)
        return copy

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.__dict__ == other.__dict__

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._shape.fields)
        return f"{type(self).__name__}({fields})"
