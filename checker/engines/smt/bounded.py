"""Bounded model checking: z3 looks for a trace of 0 steps, then 1, then 2."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from checker.engines.smt.solver import Answer, Solver
from checker.engines.smt.terms import Term
from checker.engines.smt.unrolling import Goal, Unrolling
from checker.engines.smt.watch import Stopped, Watch
from checker.ir.nodes import Halt, Model, Routine
from checker.language.shapes import Domain
from checker.language.starts import INITIAL
from checker.language.system import Arguments, Move

_SMALL_STEP = 70_000  # characters


class Found(NamedTuple):
    """The moves to the state in which a goal is met, or from which one more step meets it.

    The first chooses the initial state. Their arguments are scalars: see `System.whole`.
    """

    moves: list[Move]
    length: int


class BoundedSearch:
    def __init__(
        self,
        model: Model,
        symmetric: Sequence[Domain],
        depth: int,
        effort: int | None = None,
        memory: int | None = None,
    ) -> None:
        self._model, self._symmetric, self._effort = model, symmetric, effort
        self._watch = Watch(memory)
        # Another thread may lower this while the search runs.
        self.depth = depth
        # For each goal that was reached, a shortest way there.
        self.found: dict[Goal, Found] = {}
        # Every trace of at most this many steps has been checked.
        self.covered_depth = -1
        self.is_out_of_memory = False

    def cancel(self) -> None:
        self.depth = -1
        self._watch.cancel()

    def run(self) -> None:
        if self.depth < 0:
            return
        try:
            self._search()
        except Stopped:
            pass
        except MemoryError:
            self.is_out_of_memory = True

    def _search(self) -> None:
        self._unrolling = unrolling = Unrolling(self._model, self._symmetric, self._watch.look)
        if self._effort is not None:
            # A unit of effort takes longer on a large formula.
            self._effort = (
                self._effort * _SMALL_STEP // min(max(len(unrolling.step_text), _SMALL_STEP), 3 * _SMALL_STEP)
            )
        solver = Solver("QF_BV", self._watch)
        solver.send(unrolling.initial_text)
        while (now := self.covered_depth + 1) <= self.depth and Halt.ERROR not in self.found:
            if now:
                solver.send(unrolling.step_text.format(now=now - 1, next=now))
                self._look_for(solver, unrolling.step_goals, now - 1, now)
                solver.send(f"(assert taken_{now - 1})")
            solver.send(unrolling.state_text.format(now=now))
            self._look_for(solver, unrolling.state_goals, now, now)
            self.covered_depth = now

    def _look_for(self, solver: Solver, goals: Mapping[Goal, str], now: int, length: int) -> None:
        for goal, template in goals.items():
            if goal in self.found:
                continue
            name = template.format(now=now)
            left = 0 if self._effort is None else self._effort - solver.effort_spent
            if length > self.depth or (self._effort is not None and left <= 0):
                raise Stopped
            answer = solver.check([name], effort=left)
            if answer is Answer.UNKNOWN:
                raise Stopped
            if answer is Answer.SAT:
                self.found[goal] = Found(self._moves(solver, now), length)
            else:
                solver.send(f"(assert (not {name}))")

    def _moves(self, solver: Solver, steps: int) -> list[Move]:
        unrolling = self._unrolling

        def code(term: Term, step: int) -> int:
            [value] = solver.values([str(term.data).format(now=step)])
            return unrolling.encoding.decode(value, term.type)

        def chosen(routine: Routine, symbols: Mapping[str, Term], step: int) -> Arguments:
            return {
                known.name: known.shape.values()[known.codes.index(code(symbols[known.name], step))]
                for known in routine.parameters
            }

        moves = [Move(INITIAL, chosen(self._model.initial, unrolling.start, 0))]
        for step in range(steps):
            action, routine = list(self._model.actions.items())[code(unrolling.selector, step)]
            moves.append(Move(action, chosen(routine, unrolling.arguments[action], step)))
        return moves
