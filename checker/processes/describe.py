"""Says what the processes wait for at the end of a trace."""

import itertools
from collections.abc import Sequence
from typing import Any

from checker.language.definition import Kind, Narrator
from checker.language.parameters import values_of
from checker.language.records import Record
from checker.language.shapes import label
from checker.processes import seats, vocabulary
from checker.processes.plan import Plan


class ProcessNarrator(Narrator):
    def __init__(self, plans: Sequence[Plan]) -> None:
        self._plans = plans

    def ending(self, system: Any, state: Record, broken: str) -> list[str]:
        checked = system.spec.properties.get(broken)
        if checked is None or checked.kind is not Kind.DEADLOCK:
            return []
        with system.config.activate():
            return [
                f"{plan.name}{_listed(members)} waits at {point.text or point.label}, in "
                f"{point.own_stop.owner.name} ({point.own_stop.site.short})"
                for plan in self._plans
                for members in itertools.product(*map(values_of, plan.members.values()))
                for point in vocabulary.waiting_points(plan)
                if seats.any_is(state, plan, members, seats.is_stuck, (point,))
            ]


def _listed(members: Sequence[object]) -> str:
    return f"({', '.join(map(label, members))})" if members else ""
