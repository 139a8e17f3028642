"""Loops that take their members in any order. The order is a hidden part of the step's arguments."""

from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from types import FunctionType
from typing import Any, TypeVar

from checker.language.annotations import domain_of
from checker.language.effects import note, require
from checker.language.errors import ModelError, UsageError
from checker.language.hooks import names_in, reachable
from checker.language.shapes import ChoiceShape, Domain, label

T = TypeVar("T")

_TURNS = ("1st", "2nd", "3rd", "4th", "5th")
MAX_MEMBERS = len(_TURNS) + 1


def turns_of(domain: Domain) -> dict[str, ChoiceShape]:
    """The hidden parameters: who takes each turn. It is None where there is no choice, so the last turn needs none."""
    if len(domain) > MAX_MEMBERS:
        raise UsageError(
            f"this size is too large: any_order() tries every order of the {len(domain)} members of {domain}, "
            f"and the limit is {MAX_MEMBERS} members"
        )
    return {f"{domain.name.lower()}_{turn}": ChoiceShape(domain, optional=True) for turn in _TURNS[: len(domain) - 1]}


class Order:
    """That of the step which is running."""

    def __init__(self, given: Mapping[str, Any], is_open: bool) -> None:
        """If it is open, the turns that are not given go to the members in their own order."""
        self._given, self._is_open = given, is_open
        self.taken: dict[str, Any] = {}

    def arrange(self, members: list[Any]) -> tuple[Any, ...]:
        domain = domain_of(type(members[0]))
        left, arranged = [member for member in domain.members if member in members], []
        for name in list(turns_of(domain))[: len(left) - 1]:
            if name in self.taken:
                advice = "Make one loop of them, or put them in separate steps."
                raise ModelError(f"one step takes the members of {domain} in any order twice", advice)
            member = self.taken[name] = self._given.get(name, left[0] if self._is_open else None)
            require(member in left)
            left.remove(member)
            arranged.append(member)
        note(f"the order is {', '.join(map(label, arranged + left))}")
        return (*arranged, *left)

    def finish(self) -> None:
        """Otherwise each order that was not used would be a move of its own."""
        require(self._given.keys() <= self.taken.keys())


current: ContextVar[Order | None] = ContextVar("order", default=None)


def outside_step() -> ModelError:
    return ModelError("only an action or a step of a process can use any_order()", "Loop over the members themselves.")


def any_order(members: type[T] | Iterable[T], /, *, up_to: int | None = None) -> Iterable[T]:
    """For a loop over a sort, an enum, or a set or a dict of their members, as when Go ranges over a map.

    Every order is tried, within one step, and the sort stays symmetric. A sort with more than `up_to` members is taken
    in its own order instead.
    """
    listed: list[Any] = list(members)  # type: ignore[arg-type]
    if (order := current.get()) is None:
        raise outside_step()
    if None in listed:
        raise ModelError("None is among the members")
    if len(listed) < 2:
        return tuple(listed)
    if up_to is not None and len(domain := domain_of(type(listed[0]))) > up_to:
        return tuple(member for member in domain.members if member in listed)
    return order.arrange(listed)


def may_be_used(functions: Iterable[object], owners: Iterable[object]) -> bool:
    """Going by names, which is much quicker than lowering."""

    def mentions(function: FunctionType) -> bool:
        names = names_in(function)
        return any_order.__name__ in names or any(function.__globals__.get(name) is any_order for name in names)

    return any(map(mentions, reachable(functions, (), owners)))
