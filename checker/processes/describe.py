"""Says what the processes wait for at the end of a trace."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from checker.language.definition import Kind, Narrator
from checker.language.effects import BoundExceeded, Disabled
from checker.language.errors import ModelError
from checker.language.records import Record
from checker.language.shapes import label
from checker.processes import running, seats
from checker.processes.plan import Plan


class ProcessNarrator(Narrator):
    def __init__(self, plans: Sequence[Plan]) -> None:
        self._plans = plans

    def ending(self, system: Any, state: Record, broken: str) -> list[str]:
        checked = system.spec.properties.get(broken)
        if checked is None or checked.kind is not Kind.DEADLOCK:
            return []
        with system.config.activate():
            # On a copy, since a condition that no property has asked may write.
            return [line for plan in self._plans if plan.points for line in _waits(plan, state.copy())]


def _waits(plan: Plan, state: Record) -> Iterator[str]:
    for keys, seat in _seats(running.seats_of(state, plan)):
        members = ", ".join(map(label, keys[: len(plan.members)]))
        for point in plan.waiting_points:
            with suppress(ModelError, Disabled, BoundExceeded):
                if seats.is_stuck(plan, point, state, seat):
                    what, stop = running.Run(plan, state, seat).waits_at(point), point.own_stop
                    who = plan.name + f"({members})" * bool(members)
                    yield f"{who} waits at {what}, in {stop.owner.name} ({stop.site.short})"


def _seats(held: Any, keys: tuple[object, ...] = ()) -> Iterator[tuple[tuple[object, ...], Any]]:
    if isinstance(held, dict):
        for key, item in held.items():
            yield from _seats(item, (*keys, key))
    else:
        yield keys, held
