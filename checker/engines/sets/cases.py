"""A *case* is one way through a move or a property: the states that take it, and what happens in them."""

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from checker.engines.sets.spelling import Cell, State
from checker.engines.sets.tracking import Effects, Halted, Tracker
from checker.ir.nodes import Check, Halt, Model, Routine, Var
from checker.language.definition import Action, Kind, Property
from checker.reductions.footprints import queue_lengths

# What a search looks for: a property that is false, an error, or a step that leaves a bound.
Event = Property | Halt


class Case(NamedTuple):
    allowed: Mapping[Cell, int]
    events: frozenset[Event]
    is_enabled: bool = False
    # Of a step that completes. Its step properties may have read more than `needed`.
    effects: Effects | None = None
    needed: Mapping[Cell, int] = {}


def assignments(routine: Routine, given: Mapping[str, int] | None = None) -> Iterator[dict[str, int]]:
    """In the order in which moves are numbered."""
    choices = {known.name: known.codes for known in routine.parameters}
    choices.update({name: [code] for name, code in (given or {}).items() if name in choices})
    return (dict(zip(choices, codes, strict=True)) for codes in itertools.product(*choices.values()))


class Cases:
    def __init__(self, model: Model) -> None:
        self._model, lengths = model, queue_lengths(model)
        self._queues: dict[Var, list[Var]] = {
            var: [length, *(item for item, its in lengths.items() if its is length and item is not length)]
            for var, length in lengths.items()
        }

    def of_move(self, action: Action, arguments: Mapping[str, int], state: State) -> Case:
        tracker = Tracker(state, self._queues)
        try:
            tracker.run(self._model.actions[action], arguments)
        except Halted as halt:
            return Case(tracker.allowed, frozenset({halt.why} - {Halt.DISABLED}), halt.why is not Halt.DISABLED)
        effects, events = tracker.effects(), set[Event]()
        needed = dict(tracker.allowed)
        for check in self._model.checks:
            if check.property.kind is Kind.STEP and check.on in (None, action.function):
                for values in assignments(check.routine, arguments if check.on else None):
                    events |= _events(tracker, check, values)
        return Case(tracker.allowed, frozenset(events), True, effects, needed)

    def of_property(self, check: Check, arguments: Mapping[str, int], state: State) -> Case:
        tracker = Tracker(state, self._queues)
        events = _events(tracker, check, arguments)
        return Case(tracker.allowed, frozenset(events))


def _events(tracker: Tracker, check: Check, arguments: Mapping[str, int]) -> set[Event]:
    try:
        return set() if tracker.run(check.routine, arguments) else {check.property}
    except Halted:
        return {Halt.ERROR}
