"""Verdicts from random walks: a violation with a shrunk trace, and otherwise nothing."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from checker.engines.native.search import Cut
from checker.engines.native.steps import Slots
from checker.engines.native.walks import Plan, Walks
from checker.ir.lower import lower
from checker.language.definition import Kind, Property
from checker.language.effects import BoundExceeded
from checker.language.starts import INITIAL
from checker.language.system import Move, System
from checker.results.verdicts import Outcome, Run, Simulation, Trace, Verdict
from checker.results.warnings import take_warnings
from checker.runs import confirm
from checker.runs.exploring import Options, audit_start

DEFAULT_LENGTH = 200
_SAFETY = (Kind.ALWAYS, Kind.STEP, Kind.AT_REST)


def simulate(system: System, options: Options, seed: int, steps: int) -> Run:
    plan = Plan(seed, steps, options.depth or DEFAULT_LENGTH)
    model = lower(system)
    walks = Walks(model, [start.state for start in system.starts], len(system.moves), plan)
    cut = walks.run(partial(options.on_progress, system.spec.name))

    def trace_to(slot: int) -> Trace:
        start, moves = walks.found[slot]
        return confirm.trace_of(system, [Move(INITIAL, system.starts[start].args), *(system.moves[n] for n in moves)])

    for slot in (Slots.STATE_ERROR, Slots.STEP_ERROR):
        if slot in walks.found:
            confirm.raise_error(system, trace_to(slot))
    run = Run(system, options.depth, [], interrupted=cut is Cut.INTERRUPT, cut_short=cut.value if cut else "")
    run.simulation = Simulation(seed, steps, walks.steps, walks.walks)
    if not cut:
        run.audited_states = audit_start(system, model, options)
    for checked in system.properties:
        if checked.kind not in _SAFETY:
            run.outcomes.append(
                Outcome(checked, Verdict.INCONCLUSIVE, reason="only a search checks this kind of property")
            )
        elif (slot := walks.slots.of[checked]) in walks.found:
            found = confirm.finding(system, checked, trace_to(slot))
            run.outcomes.append(found if cut else _shrunk(system, found))
        else:
            reason = "the walks met no violation, which does not show that there is none"
            run.outcomes.append(Outcome(checked, Verdict.INCONCLUSIVE, reason=reason))
    if Slots.BOUND in walks.found:
        run.notes.append("Some steps were not taken, because they would leave a bound of the model.")
    return take_warnings(run, system)


def _shrunk(system: System, found: Outcome) -> Outcome:
    """Leave out runs of steps, ever shorter, until no single step can go."""
    while True:
        assert found.trace is not None
        moves = [step.move for step in found.trace.steps]
        widths = sorted(
            {len(moves) >> shift for shift in range(1, len(moves).bit_length())} | {min(2, len(moves))}, reverse=True
        )
        spans = (
            (start, start + width)
            for width in widths
            if width
            for start in range(0, len(moves), width if width > 2 else 1)
        )
        trials = (_violation(system, found.property, found.trace, start, moves[end:]) for start, end in spans)
        shorter = next(filter(None, trials), None)
        if shorter is None:
            return found
        found = shorter


def _violation(system: System, checked: Property, trace: Trace, kept: int, moves: Sequence[Move]) -> Outcome | None:
    """After the first steps of the trace, take those of the moves that are still enabled."""
    steps, state = list(trace.steps[:kept]), trace.states[kept]
    for move in moves:
        with suppress(BoundExceeded):
            if step := system.attempt(state, move):
                steps.append(step)
                if (culprit := system.culprit(checked, state, step)) is not None:
                    return Outcome(checked, Verdict.VIOLATED, replace(trace, steps=tuple(steps)), culprit)
                state = step.state
    return None
