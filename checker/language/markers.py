"""The vocabulary of field annotations."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Generic, TypeVar

from checker.language.config import size
from checker.language.effects import leave_bound
from checker.language.errors import ModelError

T = TypeVar("T")


class _SortType(type):
    def __iter__(cls: type[T]) -> Iterator[T]:
        sort: Any = cls
        members: list[T] = sort._members
        members.extend(sort(index) for index in range(len(members), len(sort)))
        return iter(members[: len(sort)])

    def __len__(cls: Any) -> int:
        return size(cls._size)

    def __bool__(cls) -> bool:
        return True


class Sort(metaclass=_SortType):
    """A kind of interchangeable thing: `class Pod(Sort, size="pods")` has members pod1, pod2, ..."""

    _size: ClassVar[str]
    _members: ClassVar[list["Sort"]]

    def __init_subclass__(cls, *, size: str = "") -> None:
        if not size or not isinstance(size, str):
            advice = f'Write `class {cls.__name__}(Sort, size="name")`, and give the number in the spec\'s `sizes`.'
            raise ModelError(f"{cls.__name__} needs the name of a size", advice)
        cls._size, cls._members = size, []

    def __init__(self, _index: int) -> None:
        self._name = f"{type(self).__name__.lower()}{_index + 1}"

    def __repr__(self) -> str:
        return self._name


@dataclass(frozen=True)
class Range:
    """The bounds of an integer, both included. `high` may name a size.

    Leaving them makes the result inconclusive, or with `blocks` disables the action.
    """

    low: int
    high: int | str
    _: KW_ONLY
    blocks: bool = False


@dataclass(frozen=True)
class Capacity:
    """The length of a full queue, or the name of a size. `blocks` is as for `Range`."""

    limit: int | str
    _: KW_ONLY
    blocks: bool = False


class Transient:
    """Marks a field that is reset before each step and not stored. Step properties can read it."""


class Embedded:
    """Marks a record whose fields appear in traces as its parent's own, like an embedded Go struct."""


class Queue(Generic[T]):
    """A bounded FIFO queue: `Annotated[Queue[Event], Capacity(3)]`."""

    def __init__(self, _name: str, _capacity: int, _blocks: bool, _checked: Callable[[T], T]) -> None:
        self._name, self._capacity, self._blocks, self._checked = _name, _capacity, _blocks, _checked
        self._items: list[T] = []

    def push(self, item: T) -> None:
        if len(self._items) == self._capacity:
            raise leave_bound(self._name, self._blocks)
        self._items.append(self._checked(item))

    def peek(self) -> T:
        return self._items[0]

    def pop(self, position: int = 0, /) -> T:
        return self._items.pop(_position(position))

    def clear(self) -> None:
        self._items.clear()

    def __getitem__(self, position: int) -> T:
        return self._items[_position(position)]

    def __setitem__(self, position: int, item: T) -> None:
        self[position]  # a position that is not there comes before an item that does not fit
        self._items[position] = self._checked(item)

    def __delitem__(self, position: int) -> None:
        del self._items[_position(position)]

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[T]:
        return iter(self._items)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Queue) and self._items == other._items

    def __repr__(self) -> str:
        return repr(self._items)


def _position(position: int) -> int:
    if not isinstance(position, int):
        raise ModelError(f"a position in a queue is an int, not {position!r}", "Take one item at a time.")
    return position
