"""`--reduce`: searches one state at a time, and by sets of states once there are many."""

import gc
from collections.abc import Sequence

from checker.engines.native.search import Cut
from checker.engines.sets import spelling
from checker.ir.nodes import Model
from checker.language.shapes import Domain
from checker.language.system import System
from checker.results.verdicts import Run
from checker.runs.exploring import Options, conclude
from checker.runs.reducing import Plan, audit_clearing
from checker.runs.searching import searched

SETS_FROM = 10_000_000
_WHY_NOT = {Cut.MEMORY: "they did not fit in memory", Cut.SLOW: "they were no quicker"}


def explore_reduced(system: System, model: Model, sorts: Sequence[Domain], options: Options) -> Run:
    plan, obstacle = Plan(system, model, sorts, options.limits()), _obstacle_to_sets(system, model, options)
    # Sets cannot check progress, and would hold all the states that the partial order leaves out.
    prefers_single = plan.program.reductions.hurried or any(known.kind.needs_graph for known in system.properties)
    run, cut = _one_by_one(system, plan, options, None if obstacle or prefers_single else SETS_FROM)
    if options.audit and not run.interrupted:
        audit_clearing(system, plan.program)
    if obstacle and run.counts and (cut is Cut.MEMORY or run.counts.states >= SETS_FROM):
        run.notes.append(f"No search by sets of states: {obstacle}.")
    if obstacle or cut not in (Cut.SAMPLE, Cut.MEMORY):
        return run
    from checker.runs.by_sets import BySets  # only this needs numpy

    by_sets = BySets(run, plan.program, options)
    result = by_sets.run(is_last_resort=cut is Cut.MEMORY)
    if cut is Cut.SAMPLE and not isinstance(result, Run):
        gc.collect()  # diagrams and their store refer to each other
        run, cut = _one_by_one(system, plan, options, None)
        if cut is Cut.MEMORY and result is Cut.SLOW:
            by_sets = BySets(by_sets.with_findings(run), plan.program, options)
            result = by_sets.run(is_last_resort=True)
    if isinstance(result, Run):
        return result
    run.notes.append(f"Sets of states were tried, but {_WHY_NOT[result]}.")
    return by_sets.with_findings(run)


def _one_by_one(system: System, plan: Plan, options: Options, enough: int | None) -> tuple[Run, Cut | None]:
    with searched(system, plan.program, options, enough=enough) as search:
        run = conclude(system, search, options)
    run.reductions = plan.names
    run.notes[:0] = plan.notes()
    return run, search.cut


def _obstacle_to_sets(system: System, model: Model, options: Options) -> str:
    if options.depth is not None:
        return "it would search beyond --depth"
    if options.checkpoint or options.cluster:
        return "it cannot be saved in a checkpoint, or shared out on a cluster"
    if all(known.kind.needs_graph for known in system.properties):
        return "it cannot check progress and deadlock"
    return spelling.obstacle(model)
