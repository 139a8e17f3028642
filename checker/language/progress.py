"""What progress and deadlock properties mean, in CPython."""

import json
from collections import deque
from collections.abc import Sequence

from checker.language.definition import Function, Kind, Property
from checker.language.effects import BoundExceeded
from checker.language.records import Record
from checker.language.system import Arguments, Move, Step, System, assignments


class Watch:
    """Follows a run state by state, and says whether it breaks a progress or deadlock property."""

    def __init__(self, system: System, checked: Property) -> None:
        self._system, self._property = system, checked
        self._goal = checked.clauses[0].function
        self._instances = list(assignments(system.parameters[self._goal]))
        # The instances that have met their trigger and still wait for their goal.
        self._waiting: set[int] = set()
        self._is_first = True
        self._internal = [move for move in system.moves if move.action.internal]
        # For each choice of arguments, the states from which the wait is known not to end.
        self._stuck: dict[tuple[object, ...], set[str]] = {}

    def _is_true(self, predicate: Function | None, state: Record, arguments: Arguments) -> bool:
        return predicate is None or self._system.find(predicate, True, [state], arguments) is not None

    def see(self, state: Record) -> Arguments | None:
        """The culprit, if the run is a counterexample when it ends in this state."""
        checked, is_first, self._is_first = self._property, self._is_first, False
        if checked.kind is Kind.DEADLOCK:
            return next((arguments for arguments in self._instances if self._is_stuck(state, arguments)), None)
        for instance, arguments in enumerate(self._instances):
            if self._is_true(checked.when, state, arguments) if checked.when else is_first:
                self._waiting.add(instance)
            if self._is_true(self._goal, state, arguments) and not checked.for_good:
                self._waiting.discard(instance)
        culprit = self._missing([state])
        return culprit if culprit is not None and self._system.is_at_rest(state) else None

    def repeat(self, start: Record, loop: Sequence[Step]) -> Arguments | None:
        """The culprit, if the run is a counterexample when its last steps repeat for ever."""
        system, states = self._system, [step.state for step in loop]
        if self._property.kind is Kind.DEADLOCK or system.state_json(start) != system.state_json(states[-1]):
            return None
        for move in system.moves:
            if move.action.internal and all(step.move != move for step in loop):
                is_owed = any if move.action.is_strongly_fair else all
                if is_owed(self._is_enabled(state, move) for state in states):
                    return None
        return self._missing(states)

    def _missing(self, states: Sequence[Record]) -> Arguments | None:
        checked, misses = self._property, any if self._property.for_good else all
        for instance in sorted(self._waiting):
            arguments = self._instances[instance]
            if misses(not self._is_true(self._goal, state, arguments) for state in states):
                if all(self._is_true(checked.assuming, state, arguments) for state in states):
                    return arguments
        return None

    def _is_enabled(self, state: Record, move: Move) -> bool:
        try:
            return self._system.attempt(state, move) is not None
        except BoundExceeded:
            return True

    def _is_stuck(self, start: Record, arguments: Arguments) -> bool:
        """Breadth first, since the end of a wait is usually a few steps away."""
        known_stuck = self._stuck.setdefault(tuple(arguments.values()), set())
        pending, seen = deque([start]), set[str]()
        while pending:
            state = pending.popleft()
            if not self._is_true(self._goal, state, arguments):
                return False
            key = json.dumps(self._system.state_json(state))
            if key in seen or key in known_stuck:
                continue
            seen.add(key)
            for _, step in self._system.outcomes(state, self._internal):
                if step is None or not self._is_true(self._goal, step.state, arguments):
                    return False
                pending.append(step.state)
        known_stuck |= seen
        return True
