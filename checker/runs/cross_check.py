"""z3's second opinion on the explorer, worked out on another thread while the explorer runs, or recalled."""

from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from types import TracebackType
from typing import Self

from checker.engines.native.threads import result_of
from checker.engines.smt.bounded import BoundedSearch
from checker.engines.smt.watch import start
from checker.ir.nodes import Block, For, Halt, Model, children
from checker.language.definition import Kind
from checker.language.errors import InternalError
from checker.language.shapes import Domain
from checker.results.verdicts import Run, Verdict
from checker.runs import opinions
from checker.runs.opinions import Opinion

# In z3's own units, so that the depth reached is the same on every machine.
EFFORT = 2_100_000
MAX_DEPTH = 40
MAX_MOVES = 1_000
# With loops written out. A larger step takes many seconds to write, and the budget ends before z3 has taken it in.
MAX_STATEMENTS = 80_000


class CrossCheck:
    def __init__(self, model: Model, symmetric: Sequence[Domain], depth: int | None, moves: int, memory: int) -> None:
        depth = MAX_DEPTH if depth is None else min(depth, MAX_DEPTH)
        if sum(_written_out(routine.body) for routine in model.actions.values()) > MAX_STATEMENTS:
            model, depth = _for_initial_states(model), 0
        self._search = BoundedSearch(model, symmetric, depth if moves <= MAX_MOVES else -1, EFFORT, memory)
        self._key = opinions.key_of(model, symmetric, depth, EFFORT) if moves <= MAX_MOVES else None
        self._recalled = opinions.recall(self._key) if self._key else None
        self._work: Future[None] | None = None

    def __enter__(self) -> Self:
        if self._recalled is None:
            self._started()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._search.cancel()
        if self._work:
            wait([self._work])

    def _started(self) -> Future[None]:
        if self._work is None:
            self._work = Future()
            start(self._search.run, self._work)
        return self._work

    def _opinion(self) -> Opinion:
        search = self._search
        if self._recalled and self._recalled.depth >= search.depth:
            return self._recalled
        try:
            result_of(self._started())
        except MemoryError:  # there was no room for the thread
            search.is_out_of_memory = True
        lengths = {goal.name: found.length for goal, found in search.found.items() if not isinstance(goal, Halt)}
        return Opinion(
            search.depth, search.covered_depth, lengths, Halt.ERROR in search.found, Halt.BOUND in search.found
        )

    def compare(self, run: Run) -> None:
        """z3 must find the same properties false, at the same lengths, as deep as its budget goes."""
        search = self._search
        if run.covered_depth != run.depth:
            # One step past the last level, since a step property can fail on the way out of it.
            search.depth = min(search.depth, run.covered_depth + 1)
        opinion = self._opinion()
        depth = min(opinion.covered_depth, search.depth)
        if opinion.meets_error:
            raise InternalError("z3 meets an error in the model that the explorer does not")
        for outcome in run.outcomes:
            if outcome.property.kind.needs_graph:
                continue
            ours = len(found.steps) if (found := outcome.trace or outcome.example) else None
            theirs = opinion.lengths.get(outcome.property.name)
            is_longer = not run.has_shortest_traces and ours is not None and theirs is not None and ours > theirs
            if not is_longer and ours != theirs and (theirs is not None or (ours is not None and ours <= depth)):
                raise InternalError(
                    f"the engines disagree on {outcome.property.name}: the length of the shortest "
                    f"counterexample is {ours} for the explorer and {theirs} for z3"
                )
            if opinion.leaves_bound and ours is None and outcome.verdict in (Verdict.HOLDS, Verdict.HOLDS_TO_DEPTH):
                raise InternalError("z3 leaves a bound of the model and the explorer does not")
        if self._key and opinion is not self._recalled and not search.is_out_of_memory:
            opinions.keep(self._key, opinion)
        if unchecked := [
            known.property.name
            for known in run.outcomes
            if known.property.kind.needs_graph
            and known.verdict is not Verdict.INCONCLUSIVE
            and not run.system.is_hidden(known.property)
        ]:
            run.notes.append(f"z3 does not search for cycles, so only the explorer checked {', '.join(unchecked)}.")
        if search.is_out_of_memory and search.covered_depth < search.depth:
            run.notes.append("z3 stopped its cross-check early, as the memory limit was reached.")
        elif depth < 0:
            run.notes.append("z3 could not cross-check this run within its budget.")
        if depth >= 0:
            run.z3_depth = depth


def _written_out(block: Block) -> int:
    count = len(block)
    for statement in block:
        domain = statement.temp.type if isinstance(statement, For) else None
        count += (len(domain) if isinstance(domain, Domain) else 1) * sum(map(_written_out, children(statement)))
    return count


def _for_initial_states(model: Model) -> Model:
    """With no step to take, actions only say whether a state is at rest."""
    asks = any(check.property.kind is Kind.AT_REST for check in model.checks)
    return replace(
        model, actions={action: known for action, known in model.actions.items() if asks and action.internal}
    )
