"""Checks specs with the chosen engines."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

from checker.engines.native.search import Cut
from checker.engines.smt.bounded import BoundedSearch
from checker.ir.lower import lower
from checker.ir.nodes import Halt, Model
from checker.language.system import System
from checker.results.verdicts import Outcome, Run, Verdict
from checker.results.warnings import take_warnings
from checker.runs import confirm
from checker.runs.cross_check import CrossCheck
from checker.runs.exploring import Engine, Options, audit_start, cut_short, explore, unbroken


def check(system: System, options: Options) -> Run:
    return check_all([system], options)[0]


def check_all(systems: Sequence[System], options: Options) -> list[Run]:
    return list(map(take_warnings, check_hidden(systems, options), systems))


def check_hidden(systems: Sequence[System], options: Options) -> list[Run]:
    """With the hidden properties. z3's second opinions are worked out beside the later searches, and collected last."""
    second_opinions: list[tuple[CrossCheck, Run]] = []
    with ExitStack() as threads:

        def run_one(system: System) -> Run:
            model = lower(system)
            if options.engine is Engine.Z3:
                return _solve(system, model, options)
            if options.engine is Engine.EXPLORE:
                return _explore(system, model, options)
            cross_check = CrossCheck(
                model, options.symmetric(model), options.depth, len(system.moves), options.limits().memory
            )
            second_opinions.append((threads.enter_context(cross_check), _explore(system, model, options)))
            return second_opinions[-1][1]

        runs = run_each([system.extended() for system in systems], run_one, options.first)
        try:
            for cross_check, run in second_opinions:
                if not (run.cut_short or runs[-1].interrupted):
                    cross_check.compare(run)
        except KeyboardInterrupt:
            runs[-1].interrupted = True
    return runs


def _explore(system: System, model: Model, options: Options) -> Run:
    if system.spec.compiled_from is None:
        return explore(system, model, options)
    from checker.runs.merging import explore_merging  # other specs need not import the goroutines' code

    return explore_merging(system, model, options)


def run_each(systems: Sequence[System], run: Callable[[System], Run], first: bool = False) -> list[Run]:
    """After Ctrl-C, what has been found is still returned. With `first`, no run follows one with a violation."""
    runs: list[Run] = []
    try:
        for system in systems:
            if not (runs and (runs[-1].interrupted or (first and _has_violation(runs[-1])))):
                runs.append(_within_memory(system, run))
    except KeyboardInterrupt:
        if not runs:
            raise
        runs[-1].interrupted = True
    return runs


def _has_violation(run: Run) -> bool:
    return any(known.verdict is Verdict.VIOLATED and not run.system.is_hidden(known.property) for known in run.outcomes)


def _within_memory(system: System, run: Callable[[System], Run]) -> Run:
    """Memory can also run out before a search has begun, or after it, where nothing is left of its result."""
    try:
        return run(system)
    except MemoryError:
        reason = cut_short(Cut.MEMORY.value, -1)
        outcomes = [Outcome(checked, Verdict.INCONCLUSIVE, reason=reason) for checked in system.properties]
        return Run(system, None, outcomes, cut_short=reason)


def _solve(system: System, model: Model, options: Options) -> Run:
    assert options.depth is not None
    search = BoundedSearch(model, options.symmetric(model), options.depth, memory=options.limits().memory)
    run = Run(system, options.depth, [])
    try:
        search.run()
        if not search.is_out_of_memory:
            run.audited_states = audit_start(system, model, options)
    except KeyboardInterrupt:
        run.interrupted = True
    if Halt.ERROR in search.found:
        confirm.raise_error(system, confirm.trace_of(system, search.found[Halt.ERROR].moves))
    run.covered_depth = run.z3_depth = search.covered_depth
    if search.covered_depth < options.depth:
        cause = Cut.MEMORY.value if search.is_out_of_memory else "z3 gave up"
        run.cut_short = cut_short(Cut.INTERRUPT.value if run.interrupted else cause, search.covered_depth)
    doubt = run.cut_short
    if Halt.BOUND in search.found:
        doubt = doubt or confirm.exceeded_bound(system, confirm.trace_of(system, search.found[Halt.BOUND].moves))
    for checked in system.properties:
        if found := search.found.get(checked):
            run.outcomes.append(confirm.finding(system, checked, confirm.trace_of(system, found.moves)))
        elif checked.kind.needs_graph:
            run.outcomes.append(Outcome(checked, Verdict.INCONCLUSIVE, reason="z3 does not search for cycles"))
        else:
            run.outcomes.append(unbroken(checked, run, doubt))
    return run
