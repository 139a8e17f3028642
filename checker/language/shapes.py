"""The types of the language, and how CPython holds a value of each.

Assignment copies into the existing object, as assigning a Go struct does. No two fields ever share
an object, so a state is a tree and means the same as its flat form in the engines.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, Self

from checker.language.effects import leave_bound
from checker.language.errors import ModelError, suggest
from checker.language.markers import Queue, Sort
from checker.language.messages import field_defaults


class Shape:
    """Not an ABC, since that slows every `isinstance`."""

    is_immutable = False

    @abstractmethod
    def zero(self) -> Any:
        """A fresh value for a field with no default."""

    @abstractmethod
    def assign(self, current: Any, value: Any) -> Any:
        """Check `value` and return what a field holding `current` holds after the assignment."""

    @abstractmethod
    def to_json(self, value: Any) -> Any: ...

    def clone(self, value: Any) -> Any:
        return value

    @property
    def has_transients(self) -> bool:
        return False

    def reset_transients(self, value: Any) -> None:
        return None

    def _refuse(self, value: object) -> ModelError:
        return ModelError(f"expected {self}, but got {value!r}")


class ScalarShape(Shape):
    is_immutable = True

    @abstractmethod
    def values(self) -> tuple[Any, ...]: ...

    def to_json(self, value: Any) -> Any:
        return value


@dataclass(frozen=True)
class BoolShape(ScalarShape):
    def zero(self) -> bool:
        return False

    def values(self) -> tuple[bool, ...]:
        return (False, True)

    def assign(self, current: Any, value: Any) -> Any:
        if type(value) is not bool:
            raise self._refuse(value)
        return value

    def __str__(self) -> str:
        return "bool"


@dataclass(frozen=True)
class IntShape(ScalarShape):
    name: str
    low: int
    high: int
    size_name: str | None = None
    blocks: bool = False

    def zero(self) -> int:
        return 0 if self.low <= 0 <= self.high else self.low

    def values(self) -> tuple[int, ...]:
        return tuple(range(self.low, self.high + 1))

    def assign(self, current: Any, value: Any) -> Any:
        if type(value) is not int:
            raise self._refuse(value)
        if not self.low <= value <= self.high:
            raise leave_bound(self.name, self.blocks)
        return value

    def __str__(self) -> str:
        return "int"


@dataclass(frozen=True, eq=False)
class Domain:
    """The members of an enum or a sort. The engines number them from 0, and None comes last."""

    cls: type
    members: tuple[Any, ...]

    @property
    def name(self) -> str:
        return self.cls.__name__

    @property
    def size_name(self) -> str | None:
        return self.cls._size if issubclass(self.cls, Sort) else None

    @property
    def is_sort(self) -> bool:
        return self.size_name is not None

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def codes(self) -> dict[Any, int]:
        return {member: code for code, member in enumerate((*self.members, None))}

    @cached_property
    def by_label(self) -> dict[str, Any]:
        return {label(member): member for member in self.members}

    def __str__(self) -> str:
        return self.name


def label(member: object) -> str:
    """How a member of an enum or a sort is written in traces."""
    if isinstance(member, Enum):
        return member._value_ if isinstance(member._value_, str) else member._name_
    return str(member).lower() if isinstance(member, bool) else str(member)


@dataclass(frozen=True)
class ChoiceShape(ScalarShape):
    domain: Domain
    optional: bool = False

    def zero(self) -> Any:
        return None if self.optional or self.domain.is_sort else self.domain.members[0]

    def values(self) -> tuple[Any, ...]:
        return (None, *self.domain.members) if self.optional else self.domain.members

    def assign(self, current: Any, value: Any) -> Any:
        if not (isinstance(value, self.domain.cls) or (value is None and self.optional)):
            raise self._refuse(value)
        return value

    def to_json(self, value: Any) -> Any:
        return None if value is None else label(value)

    def __str__(self) -> str:
        return f"{self.domain} | None" if self.optional else str(self.domain)


@dataclass(frozen=True)
class TupleShape(Shape):
    """A NamedTuple or a frozen dataclass: an immutable value, such as a message."""

    is_immutable = True

    cls: Any
    fields: dict[str, Shape]
    # Whether the fields fit certain values and not their annotations, so that the defaults may not fit.
    is_inferred: bool = False

    def make(self, items: Iterable[Any]) -> Any:
        return self.cls(**dict(zip(self.fields, items, strict=True)))

    def zero(self) -> Any:
        defaults = {} if self.is_inferred else field_defaults(self.cls)
        return self.make(defaults.get(name, shape.zero()) for name, shape in self.fields.items())

    def assign(self, current: Any, value: Any) -> Any:
        if type(value) is not self.cls:
            raise self._refuse(value)
        for name, shape in self.fields.items():
            shape.assign(None, getattr(value, name))
        return value

    def to_json(self, value: Any) -> Any:
        return {name: shape.to_json(getattr(value, name)) for name, shape in self.fields.items()}

    def __str__(self) -> str:
        return str(self.cls.__name__)


class CheckedSet(set[Any]):
    """A set in a record. It iterates in the order in which the engines do, and takes a member only through `add`."""

    def become(self, members: Iterable[Any]) -> Self:
        kept = list(members)
        self.clear()
        self.update(kept)
        return self

    def update(self, *others: Iterable[Any]) -> None:
        for other in others:
            for member in other:
                self.add(member)

    def symmetric_difference_update(self, other: Iterable[Any]) -> None:
        self.become(self.symmetric_difference(other))

    def __ior__(self, other: AbstractSet[Any]) -> Self:  # type: ignore[misc]
        return self.become(self | other)

    def __ixor__(self, other: AbstractSet[Any]) -> Self:  # type: ignore[misc]
        return self.become(self ^ other)


class _Set(CheckedSet):
    members: tuple[Any, ...]

    def __iter__(self) -> Iterator[Any]:
        return (member for member in self.members if member in self)

    def add(self, member: Any) -> None:
        if member not in self.members:
            raise ModelError(f"{member!r} cannot be a member of this set")
        super().add(member)


@dataclass(frozen=True)
class SetShape(Shape):
    key: Domain

    @property
    def members(self) -> tuple[Any, ...]:
        return self.key.members

    def zero(self) -> Any:
        return self.clone(())

    def clone(self, value: Any) -> Any:
        copy = _Set(value)
        copy.members = self.key.members
        return copy

    def assign(self, current: Any, value: Any) -> Any:
        if not isinstance(value, set | frozenset):
            raise self._refuse(value)
        return current.become(value)

    def to_json(self, value: Any) -> Any:
        return [label(member) for member in value] if value else []

    def __str__(self) -> str:
        return f"set[{self.key}]"


class _Map(dict[Any, Any]):
    """Has every key, always."""

    item: Shape

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key, self.item.assign(self[key], value))


@dataclass(frozen=True)
class Span:
    """The keys of a dict that are integers or bools. The engines number them from 0."""

    shape: IntShape | BoolShape

    @cached_property
    def members(self) -> tuple[Any, ...]:
        return self.shape.values()

    def __len__(self) -> int:
        return len(self.members)

    def __str__(self) -> str:
        return str(self.shape)


@dataclass(frozen=True)
class MapShape(Shape):
    key: Domain | Span
    item: Shape

    def zero(self) -> Any:
        return self.clone({member: self.item.zero() for member in self.key.members})

    def clone(self, value: Any) -> Any:
        copy = _Map(value)
        if not self.item.is_immutable:
            copy.update(zip(value, map(self.item.clone, value.values()), strict=True))
        copy.item = self.item
        return copy

    @property
    def has_transients(self) -> bool:
        return self.item.has_transients

    def reset_transients(self, value: Any) -> None:
        for item in value.values():
            self.item.reset_transients(item)

    def assign(self, current: Any, value: Any) -> Any:
        if not isinstance(value, dict) or value.keys() != current.keys():
            raise self._refuse(value)
        for member, item in value.items():
            current[member] = item
        return current

    def to_json(self, value: Any) -> Any:
        return {label(member): self.item.to_json(item) for member, item in value.items()}

    def __str__(self) -> str:
        return f"dict[{self.key}, {self.item}]"


@dataclass(frozen=True)
class QueueShape(Shape):
    length: IntShape
    item: Shape

    def zero(self) -> Any:
        length = self.length
        return Queue(length.name, length.high, length.blocks, lambda item: self.item.assign(None, item))

    def clone(self, value: Any) -> Any:
        copy = self.zero()
        copy._items = list(value)
        return copy

    def assign(self, current: Any, value: Any) -> Any:
        if not isinstance(value, Queue):
            raise self._refuse(value)
        items = list(value)
        current.clear()
        for item in items:
            current.push(item)
        return current

    def to_json(self, value: Any) -> Any:
        return [self.item.to_json(item) for item in value]

    def __str__(self) -> str:
        return f"Queue[{self.item}]"


@dataclass(frozen=True)
class RecordShape(Shape):
    cls: type["Struct"]
    fields: dict[str, Shape]
    defaults: dict[str, Any]
    transient: frozenset[str]
    embedded: frozenset[str]

    def field(self, name: str) -> Shape:
        if name not in self.fields:
            raise ModelError(f"{self} has no field {name!r}", suggest(name, self.fields))
        return self.fields[name]

    def start(self, name: str) -> Any:
        shape = self.fields[name]
        return shape.assign(shape.zero(), self.defaults[name]) if name in self.defaults else shape.zero()

    def zero(self) -> Any:
        return self.cls()

    def clone(self, value: Any) -> Any:
        copy = object.__new__(self.cls)
        held = copy.__dict__
        held.update(value.__dict__, _shape=self)
        for name, shape in self._containers:
            held[name] = shape.clone(held[name])
        return copy

    @cached_property
    def _containers(self) -> list[tuple[str, Shape]]:
        return [(name, shape) for name, shape in self.fields.items() if not shape.is_immutable]

    @cached_property
    def _holding_transients(self) -> list[tuple[str, Shape]]:
        return [(name, shape) for name, shape in self._containers if shape.has_transients]

    @property
    def has_transients(self) -> bool:
        return bool(self.transient or self._holding_transients)

    def reset_transients(self, value: Any) -> None:
        for name in self.transient:
            value.__dict__[name] = self.start(name)
        for name, shape in self._holding_transients:
            shape.reset_transients(value.__dict__[name])

    def assign(self, current: Any, value: Any) -> Any:
        if type(value) is not self.cls:
            raise self._refuse(value)
        for name in self.fields:
            setattr(current, name, getattr(value, name))
        return current

    def to_json(self, value: Any) -> Any:
        document: dict[str, Any] = {}
        for name, shape in self.fields.items():
            if name not in self.transient:
                item = shape.to_json(value.__dict__[name])
                if name in self.embedded or name in document:
                    merge(document, item if name in self.embedded else {name: item})
                else:
                    document[name] = item
        return document

    def __str__(self) -> str:
        return self.cls.__name__


def merge(document: dict[str, Any], addition: dict[str, Any]) -> None:
    for name, item in addition.items():
        if name in document:
            merge(document[name], item)
        else:
            document[name] = item


class Struct:
    """What has a RecordShape. `Record` is the one class that derives from it directly."""

    _shape: RecordShape
