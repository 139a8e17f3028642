"""Expands a sample of a search's states again on CPython. Both engines share the lowering, and only this checks it."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from checker.engines.native.probe import Expansion, Probe
from checker.engines.native.program import Packed
from checker.engines.native.search import Search
from checker.engines.native.steps import Slots, fact_columns
from checker.ir.cells import cells_of
from checker.ir.decoding import state_from
from checker.ir.nodes import Var
from checker.language.definition import Action, Kind, Property
from checker.language.errors import InternalError, ModelError
from checker.language.parameters import count_of
from checker.language.records import Record
from checker.language.system import Move, Step, System, assignments
from checker.runs import confirm

# Work is estimated and not timed, so that the sample is the same on every machine. A unit is about a microsecond.
_LEAST_WORK = 60_000
_WORK_PER_TRANSITION = 0.001
_WORK_PER_STATE = 6_000
_PER_CALL, _PER_CELL = 8, 5
# The first state of each action tends to be shallow, so these many others are compared whatever they cost.
_LEAST_SPREAD = 2


class _Differs(Exception):
    pass


def audit(system: System, search: Search) -> int:
    """How many states were compared. A difference is an error."""
    auditor, audited = _Auditor(system, search), set[int]()
    firsts = [search.first(action) for action in system.actions]
    required = [0, *(number for number in firsts if number is not None)]
    budget = max(_LEAST_WORK, search.transitions * _WORK_PER_TRANSITION)
    for position, number in enumerate(itertools.chain(required, _spread(search.states_by_depth))):
        if position >= len(required) + _LEAST_SPREAD and auditor.work > budget:
            break
        if number not in audited:
            audited.add(number)
            auditor.compare(number)
    return len(audited) - auditor.skipped


def _spread(states_by_depth: list[int]) -> Iterator[int]:
    """Every state, taking the depths in turn. The deepest comes first, and then those far from the ones taken."""
    chance = random.Random(0)

    def shuffled(first: int, last: int) -> Iterator[int]:
        size = last - first
        start, stride = chance.randrange(size), round(size * 0.618)
        while math.gcd(stride, size) > 1:
            stride += 1
        return (first + (start + turn * stride) % size for turn in range(size))

    levels = [shuffled(*span) for span in itertools.pairwise([0, *states_by_depth])][::-1]
    levels = [levels[n] for n in sorted(range(len(levels)), key=lambda n: n * 0.618 % 1)]
    return (number for turn in itertools.zip_longest(*levels) for number in turn if number is not None)


class _Auditor:
    def __init__(self, system: System, search: Search) -> None:
        self._system, self._search, self._program = system, search, search.program
        self._probe = Probe(search, len(system.moves))
        self._numbers = {id(move): number for number, move in enumerate(system.moves)}
        self._columns = fact_columns(self._program.model)
        self._cells = sum(math.prod(var.extents) for var in self._program.model.variables)
        self._state_calls, self._step_calls = 0, Counter[Action]()
        for checked in system.properties:
            for clause in checked.predicates:
                calls = count_of(system.parameters[clause.function])
                if checked.kind is Kind.STEP:
                    self._step_calls.update({a: calls for a in system.actions if clause.on in (None, a.function)})
                else:
                    self._state_calls += calls
        self.work = self.skipped = 0

    def compare(self, number: int) -> None:
        native = self._probe.expand(number)
        is_failing = native.facts is None or not native.marked.isdisjoint((Slots.STATE_ERROR, Slots.STEP_ERROR))
        try:
            self._compare(number, self._decoded(number), native, is_failing)
        except ModelError as error:
            if self._program.clears_fields:
                self._retry_uncleared(number)
            # Past the depth, or where the search was cut, both may fail in a step that does not count.
            elif not is_failing:
                raise error._noting(f"It is reached {self._where(number)}.") from None
        except _Differs as difference:
            raise InternalError(f"the audit on CPython finds that {difference}, {self._where(number)}") from None

    def _retry_uncleared(self, number: int) -> None:
        """The text of a note may read a field that was cleared. A trace is dear, so only the first gets one."""
        self.skipped += 1
        if self.skipped == 1 and number < self._search.expanded:
            trace = confirm.trace_to(self._system, self._search, number)
            try:
                list(self._system.outcomes(trace.last, self._system.moves))
            except ModelError as error:
                raise error._noting(f"It is reached {confirm.where(trace)}.") from None

    def _decoded(self, number: int) -> Record:
        layout = self._program.layout
        words = layout.unpack(self._search.state(number))

        def read(var: Var, index: tuple[int, ...]) -> int:
            stored = layout.decode(words, var, index)
            assert isinstance(stored, int)
            return stored + layout.offset(var)

        try:
            return state_from(self._system, self._program.model, read)
        except IndexError:
            raise _Differs("a field holds a value that its type does not have") from None

    def _where(self, number: int) -> str:
        with suppress(InternalError, ModelError):
            return confirm.where(confirm.trace_to(self._system, self._search, number))
        return f"in a state at depth {self._search.depth_of(number)}"

    def _chosen(self, number: int, native: Expansion) -> list[int]:
        """The moves to compare: all, or in a large model some of each action, enabled and not."""
        groups: dict[tuple[Action, bool], list[int]] = {}
        for position, move in enumerate(self._system.moves):
            groups.setdefault((move.action, position in native.successors), []).append(position)
        share = min(1, _WORK_PER_STATE / self._work_for(range(len(self._system.moves)), native))
        chance = random.Random(number)
        return sorted(n for group in groups.values() for n in chance.sample(group, math.ceil(share * len(group))))

    def _work_for(self, positions: Sequence[int], native: Expansion) -> int:
        enabled = [self._system.moves[position].action for position in positions if position in native.successors]
        calls = len(positions) + self._state_calls + sum(self._step_calls[action] for action in enabled)
        return _PER_CALL * calls + _PER_CELL * self._cells * (len(enabled) + 1)

    def _compare(self, number: int, state: Record, native: Expansion, is_failing: bool) -> None:
        system, chosen = self._system, self._chosen(number, native)
        self.work += self._work_for(chosen, native)
        is_whole = len(chosen) == len(system.moves)
        outcomes = list(system.outcomes(state, (system.moves[position] for position in chosen)))
        steps = {self._numbers[id(move)]: step for move, step in outcomes if step}
        for position in chosen:
            self._compare_step(system.moves[position], steps.get(position), native.successors.get(position))
        leaving = next((move for move, step in outcomes if step is None), None)
        if leaving and Slots.BOUND not in native.marked:
            raise _Differs(f"{leaving} leaves a bound only in CPython")
        if is_whole and not leaving and Slots.BOUND in native.marked:
            raise _Differs("a step leaves a bound only in native code")
        is_busy = any(move.action.internal for move, _ in outcomes) or not (is_whole or system.is_at_rest(state))
        for checked in system.properties:
            if checked.kind.needs_graph:
                self._compare_facts(checked, state, native)
                continue
            tried = [*steps.values()] if checked.kind is Kind.STEP else [None]
            tried *= not (is_busy and checked.kind is Kind.AT_REST)
            deciding = [step for step in tried if system.evaluate(checked, state, step) is not None]
            if deciding or is_whole or checked.kind is not Kind.STEP:
                self._compare_value(number, checked, deciding, native)
        if is_whole and is_failing:
            raise _Differs("native code meets an error and CPython does not")
        if number < self._search.expanded and self._search.has_lost_successors(number):
            raise _Differs("the search has lost a successor")

    def _compare_step(self, move: Move, step: Step | None, packed: Packed | None) -> None:
        if (step is None) != (packed is None):
            raise _Differs(f"{move} is enabled only in {'CPython' if step else 'native code'}")
        if step and self._program.layout.encode(cells_of(self._program.model, step.state)) != packed:
            raise _Differs(f"{move} leads to another state in native code")

    def _compare_value(self, number: int, checked: Property, deciding: list[Step | None], native: Expansion) -> None:
        """`deciding` has the steps, or None for the state itself, at which CPython finds what the search looks for."""
        if bool(deciding) != (self._program.slots.of[checked] in native.marked):
            at = f" at {deciding[0].move}" if deciding and deciding[0] else ""
            raise _Differs(f"{checked.name} has another value in native code{at}")
        # States at the last depth are checked, and not expanded.
        checked_states = [0, *self._search.states_by_depth][self._search.covered_depth + 1]
        reached = self._search.expanded if checked.kind is Kind.STEP else checked_states
        # By depth, since a search that resumes or is shared out numbers a level in another order.
        first, depth_of = self._search.first(checked), self._search.depth_of
        if deciding and number < reached and (first is None or depth_of(first) > depth_of(number)):
            raise _Differs(f"the search has missed a state that decides {checked.name}")

    def _compare_facts(self, checked: Property, state: Record, native: Expansion) -> None:
        instances = list(assignments(self._system.parameters[checked.clauses[0].function]))
        for clause in checked.predicates:
            for column, arguments in zip(self._columns[checked, clause.function], instances, strict=True):
                is_true = self._system.find(clause.function, True, [state], arguments) is not None
                if native.facts is not None and is_true != bool(native.facts[column]):
                    raise _Differs(f"{clause.function.__name__}, of {checked.name}, has another value in native code")
