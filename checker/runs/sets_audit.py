"""Holds a finished search by sets against CPython, in the states that its cases were learnt from and in random ones."""

import random
from collections.abc import Sequence

from checker.engines.sets.search import SetSearch
from checker.engines.sets.spelling import State
from checker.ir.cells import cells_of
from checker.ir.decoding import state_from
from checker.ir.nodes import Halt, Model
from checker.language.definition import Kind
from checker.language.errors import InternalError
from checker.language.records import Record
from checker.language.system import Move, Step, System

# Of random states, and of the moves that are tried in them.
_MOST_RANDOM, _MOST_MOVES = 300, 15_000


def flat(model: Model, state: Record) -> State:
    return {(var, index): value for var, index, value in cells_of(model, state)}


def audit_sets(system: System, model: Model, search: SetSearch) -> int:
    """How many states were compared. A difference is an error."""
    chance, auditor = random.Random(0), _Auditor(system, model, search)
    for move, subject in zip(system.moves, search.moves, strict=True):
        for state in subject.examples:
            auditor.compare_steps(state, [move])
    for _ in range(min(search.states, _MOST_RANDOM, _MOST_MOVES // max(len(system.moves), 1) + 1)):
        auditor.compare(search.spelling.state(search.reached.pick(chance)))
    return len(auditor.compared)


class _Auditor:
    def __init__(self, system: System, model: Model, search: SetSearch) -> None:
        self._system, self._model, self._search = system, model, search
        self._subjects = dict(zip(map(id, system.moves), search.moves, strict=True))
        self.compared: set[tuple[int, ...]] = set()

    def _record(self, state: State) -> Record:
        return state_from(self._system, self._model, lambda var, index: state[var, index])

    def compare(self, state: State) -> None:
        system, record = self._system, self._record(state)
        steps = self.compare_steps(state, system.moves)
        for checked in system.properties:
            tried = steps if checked.kind is Kind.STEP else [None]
            if checked not in self._search.seen and any(system.culprit(checked, record, s) is not None for s in tried):
                raise _differs(f"has missed a state that decides {checked.name}")

    def compare_steps(self, state: State, moves: Sequence[Move]) -> list[Step]:
        search, knowledge = self._search, self._search.knowledge
        self.compared.add(tuple(search.spelling.word(state)))
        alone, steps = search.only(state), []
        outcomes = {id(move): step for move, step in self._system.outcomes(self._record(state), moves)}
        for move in moves:
            if bool(alone.image(knowledge.enabled[self._subjects[id(move)]])) != (id(move) in outcomes):
                raise _differs(f"is wrong about whether {move} is enabled")
            if step := outcomes.get(id(move)):
                steps.append(step)
                word = search.spelling.word(flat(self._model, step.state))
                if word not in alone.image(knowledge.steps[move.action]) or word not in search.reached:
                    raise _differs(f"has lost a successor by {move}")
            elif id(move) in outcomes and Halt.BOUND not in search.seen:
                raise _differs(f"has missed that {move} leaves a bound")
        return steps


def _differs(how: str) -> InternalError:
    return InternalError(f"the audit on CPython finds that the search by sets {how}")
