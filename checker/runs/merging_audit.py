"""Checks on CPython that a state and the one that is stored for it behave alike. Merging rests on that alone."""

import random

from checker.engines.native.program import Program
from checker.engines.native.search import Search
from checker.ir.decoding import state_from
from checker.ir.nodes import Var
from checker.language.definition import Kind
from checker.language.errors import InternalError
from checker.language.records import Record
from checker.language.system import Step, System, assignments
from checker.results.verdicts import Trace
from checker.runs import confirm

# The walks end once they have tried so many moves, so the sample is the same on every machine.
_MOVES = 1_000


def audit_merging(system: System, search: Search) -> None:
    """The states come from seeded walks, since those of the search are all representatives."""
    chance, trace, compared = random.Random(0), Trace.at(system.starts[0]), set[str]()
    for _ in range(max(_MOVES // len(system.moves), 20) if search.covered_depth > 0 else 0):
        steps = list(system.steps(trace.last))
        stored = _stored(system, search.program, trace.last)
        if stored != trace.last and repr(trace.last) not in compared:
            compared.add(repr(trace.last))
            ours, theirs = (_behaviour(system, search.program, state) for state in (trace.last, stored))
            if differing := next((what for what in ours if ours[what] != theirs[what]), None):
                problem = f"the audit on CPython finds that merging the copies changes {differing}"
                raise InternalError(f"{problem}, {confirm.where(trace)}")
        # Beyond what was searched, the model may have errors that do not count.
        goes_on = steps and (search.complete or len(trace.steps) + 1 < search.covered_depth)
        trace = trace.then(chance.choice(steps)) if goes_on else Trace.at(chance.choice(system.starts))


def _stored(system: System, program: Program, state: Record) -> Record:
    layout = program.layout
    words = layout.unpack(program.key(state, False))

    def read(var: Var, index: tuple[int, ...]) -> int:
        code = layout.decode(words, var, index)
        assert isinstance(code, int)
        return code + layout.offset(var)

    return state_from(system, program.model, read)


def _behaviour(system: System, program: Program, state: Record) -> dict[str, object]:
    outcomes = [step for _, step in system.outcomes(state, system.moves)]
    found: dict[str, object] = {"the steps": {step and program.key(step.state, False) for step in outcomes}}
    for checked in system.properties:
        if checked.kind.needs_graph:
            predicate = checked.clauses[0].function
            instances = assignments(system.parameters[predicate])
            found[checked.name] = sum(system.find(predicate, True, [state], known) is not None for known in instances)
        else:
            steps: list[Step | None] = [*filter(None, outcomes)] if checked.kind is Kind.STEP else [None]
            found[checked.name] = all(system.evaluate(checked, state, step) is None for step in steps)
    return found
