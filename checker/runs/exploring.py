"""Runs the explorer and turns what it found into verdicts."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING

from checker.engines.native.memory import default_limit
from checker.engines.native.program import Program
from checker.engines.native.search import Cut, Limits, Progress, Search, ShareLost
from checker.engines.native.steps import Slots
from checker.ir.nodes import Model
from checker.language.definition import Action, Kind, Property
from checker.language.shapes import Domain
from checker.language.system import System
from checker.results.verdicts import Counts, Outcome, Run, Shares, Stats, Verdict
from checker.runs import confirm
from checker.runs.audit import audit
from checker.runs.searching import searched

if TYPE_CHECKING:
    from checker.engines.cluster.connection import Cluster

_STATES_TO_AUDIT_FROM = 500
NOT_ON_A_CLUSTER = "progress and deadlock are not checked on a cluster, since they need every step in one process"


class Engine(Enum):
    EXPLORE = "explore"
    Z3 = "z3"
    BOTH = "both"


@dataclass(frozen=True)
class Options:
    depth: int | None = None
    engine: Engine = Engine.BOTH
    symmetry: bool = True
    workers: int = 1
    max_memory: int | None = None
    on_progress: Callable[[str, Progress], None] = lambda name, progress: None
    # On the clock of time.monotonic.
    deadline: float | None = None
    stats: bool = False
    audit: bool = True
    reduce: bool = False
    first: bool = False
    checkpoint: Path | None = None
    cluster: "Cluster | None" = None

    def symmetric(self, model: Model) -> list[Domain]:
        return [sort for sort in model.sorts if self.symmetry and len(sort) > 1 and sort not in model.asymmetric]

    def limits(self, system: System | None = None) -> Limits:
        stop_at = [known for known in system.properties if _is_broken_by_a_trace(system, known)] if system else []
        return Limits(self.depth, self.workers, self.max_memory or default_limit(), self.deadline, stop_at * self.first)


def _is_broken_by_a_trace(system: System, checked: Property) -> bool:
    return checked.kind is not Kind.SOMETIMES and not checked.kind.needs_graph and not system.is_hidden(checked)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _sorts(system: System, model: Model, options: Options) -> list[Domain]:
    return [] if all(checked.kind.needs_graph for checked in system.properties) else options.symmetric(model)


def start_search(system: System, model: Model, options: Options, program: Program | None = None) -> Search:
    program = program or Program(model, _sorts(system, model, options))
    return Search(program, system.starts, len(system.moves), options.limits(system))


def explore(system: System, model: Model, options: Options) -> Run:
    if options.reduce:
        from checker.runs.reduced_search import explore_reduced  # a plain check need not wait for the analyses

        return explore_reduced(system, model, _sorts(system, model, options), options)
    with searched(system, Program(model, _sorts(system, model, options)), options) as search:
        run = conclude(system, search, options)
    if run.cut_short.startswith(Cut.MEMORY.value):
        run.notes.append("Try --reduce, which keeps every verdict and may need fewer states.")
    return run


def audit_start(system: System, model: Model, options: Options) -> int:
    """For a run that keeps no states: the audit of a short search, since the lowering is the same."""
    if not options.audit:
        return 0
    search = start_search(system, model, options)
    search.run(lambda progress: None, _STATES_TO_AUDIT_FROM)
    if search.cut is Cut.INTERRUPT:
        raise KeyboardInterrupt
    return audit(system, search)


def audited_states(system: System, search: Search) -> int:
    try:
        return audit(system, search)
    except ShareLost as loss:
        search.give_up(loss)
        return 0


def conclude(system: System, search: Search, options: Options) -> Run:
    if search.error is not None:
        confirm.raise_error(system, confirm.trace_to(system, search, search.error))
    audited = audited_states(system, search) if options.audit and search.cut not in (Cut.INTERRUPT, Cut.LOST) else 0
    run = Run(system, options.depth, [], search.complete, covered_depth=search.covered_depth, audited_states=audited)
    run.resumed_at_depth, run.notes = search.resumed_at_depth, list(search.remarks)
    if options.cluster:
        run.shares = Shares(*search.spread) if search.spread else Shares([], 0)
    symmetric = [sort.name for sort in search.program.sorts]
    run.counts = Counts(search.count, search.transitions, search.states_by_depth, symmetric)
    if options.stats:
        run.stats = Stats(round(search.seconds, 3), 8 * search.program.layout.words, search.size_in_bytes)
    run.interrupted = search.cut is Cut.INTERRUPT
    doubt = run.cut_short = cut_short(search.cut.value, run.covered_depth) if search.cut else ""
    if (state := search.first(Slots.BOUND)) is not None:
        run.complete = False
        doubt = doubt or confirm.exceeded_bound(system, confirm.trace_to(system, search, state))
    outcomes = {checked: unbroken(checked, run, doubt) for checked in system.properties}
    for checked in system.properties:
        if (state := search.first(checked)) is not None:
            outcomes[checked] = confirm.finding(system, checked, confirm.trace_to(system, search, state))

    if options.symmetry:
        asymmetric = search.program.model.asymmetric.items()
        run.notes += [f"Symmetry is off for {sort}: {why}." for sort, why in asymmetric if len(sort) > 1]
    if not search.cut:
        run.notes += idle_notes(system, lambda action: search.first(action) is not None)
        if any(checked.kind.needs_graph for checked in system.properties):
            outcomes |= _whole_runs(run, search, options)
    run.outcomes = list(outcomes.values())
    return run


def idle_notes(system: System, has_fired: Callable[[Action], bool]) -> Iterator[str]:
    if idle := [action.name for action in system.actions if not has_fired(action) and not action.is_spare]:
        yield f"Never enabled in this search: {', '.join(idle)}."
    fired = {action.function for action in system.actions if has_fired(action)}
    for checked in system.properties:
        if checked.name not in system.spec.probes and all(
            clause.on and clause.on not in fired for clause in checked.clauses
        ):
            yield f"{checked.name} is vacuous: this search takes none of the steps that it is about."


def _whole_runs(run: Run, search: Search, options: Options) -> dict[Property, Outcome]:
    """What the graph adds: violations, and the properties that there was no room or time for."""
    system = run.system
    if search.spread:
        whole = (checked for checked in system.properties if checked.kind.needs_graph)
        return {checked: Outcome(checked, Verdict.INCONCLUSIVE, reason=NOT_ON_A_CLUSTER) for checked in whole}
    # Fairness is owed to each member by name, so renamed states must stay apart.
    if search.is_reduced:
        with searched(system, search.program, replace(options, cluster=None, first=False), False, "progress") as search:
            run.notes += [*search.remarks, f"Progress is checked without symmetry, on {search.count:,} states."]
    from checker.runs.liveness import Liveness  # only these properties need numpy

    liveness = Liveness(system, search, options.depth, options.deadline)
    cut = search.cut or liveness.run()
    run.notes += liveness.notes
    outcomes = {checked: outcome for checked, outcome in liveness.settled.items() if outcome}
    for checked in system.properties:
        if checked.kind.needs_graph and checked not in liveness.settled:
            assert cut is not None
            run.interrupted = cut is Cut.INTERRUPT
            run.cut_short = f"{cut.value} in the search for cycles"
            outcomes[checked] = Outcome(checked, Verdict.INCONCLUSIVE, reason=run.cut_short)
    return outcomes


def unbroken(checked: Property, run: Run, doubt: str) -> Outcome:
    """The outcome of a property for which the search found nothing."""
    if doubt:
        return Outcome(checked, Verdict.INCONCLUSIVE, reason=doubt)
    assert run.complete or run.covered_depth == run.depth
    if checked.kind is not Kind.SOMETIMES:
        return Outcome(checked, Verdict.HOLDS if run.complete else Verdict.HOLDS_TO_DEPTH)
    if run.complete:
        return Outcome(checked, Verdict.VIOLATED, reason="it is true in no reachable state")
    return Outcome(checked, Verdict.INCONCLUSIVE, reason=f"it is not reached within {run.depth} steps")


def cut_short(cause: str, covered_depth: int) -> str:
    covered = f"every trace of up to {covered_depth} steps" if covered_depth >= 0 else "nothing"
    return f"{cause}; {covered} was checked"
