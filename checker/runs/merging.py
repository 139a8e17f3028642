"""Explores a spec of goroutines with the copies of each merged, where that changes no result.

Only the table of states knows of it. The steps are the spec's own, so traces, the audit and z3 need no translation.
"""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import getitem
from typing import Any

from checker.engines.native.merging import Merging, MergingProgram
from checker.engines.native.search import Cut, Search
from checker.engines.native.steps import Slots
from checker.goroutines.copies import Copies, Path, copies_of, without_queries
from checker.ir.lower import lower
from checker.ir.nodes import Let, Load, Model, Var, walk
from checker.language.errors import ModelError
from checker.language.system import System
from checker.results.verdicts import Outcome, Run, Verdict
from checker.runs import confirm
from checker.runs.exploring import NOT_ON_A_CLUSTER, Options, audited_states, conclude, explore, unbroken
from checker.runs.merging_audit import audit_merging
from checker.runs.searching import searched

_APART = "Copies of a goroutine are kept apart: {}."
_RESTARTS = "they are started again and again during a deadlock, and its trace goes on until each has had its turn"


def explore_merging(system: System, model: Model, options: Options) -> Run:
    if not options.symmetry or (copies := copies_of(system)) is None:
        return explore(system, model, options)
    if obstacle := next(copies.obstacles(system), None) or next(_readers(system, copies), None):
        run = explore(system, model, options)
        run.notes.append(_APART.format(obstacle))
        return run
    run, is_exact = _explore(system, model, copies, options)
    if not (is_exact or run.cut_short):
        plain = explore(system, model, options)
        run.interrupted = plain.interrupted
        if not plain.cut_short:
            plain.notes.append(_APART.format(_RESTARTS))
            return plain
    return run


def _readers(system: System, copies: Copies) -> Iterator[str]:
    if stubbed := without_queries(system):
        try:
            model = lower(stubbed)
        except ModelError:  # in code that the real answers rule out
            yield "the properties could not be shown to treat them alike"
            return
        paths = [*copies.synonyms, *(path for kind in copies.kinds for known in kind for path in known.fields)]
        private = {_cell(model, path) for path in paths}
        for check in model.checks:
            for statement in walk(check.routine.body):
                if isinstance(statement, Let) and isinstance(statement.value, Load) and statement.value.var in private:
                    reader = "a finding's signature" if check.property.name in system.spec.probes else None
                    yield f"{reader or check.property.name} reads {statement.value.var.name}"


def _cell(model: Model, path: Path) -> Var:
    tree: Any = model.tree
    var = reduce(getitem, path, tree)
    assert isinstance(var, Var) and not var.dims
    return var


def _explore(system: System, model: Model, copies: Copies, options: Options) -> tuple[Run, bool]:
    """Also whether each trace is as long as it is without merging."""
    merging = Merging(
        [[[_cell(model, path) for path in known.fields] for known in kind] for kind in copies.kinds],
        {_cell(model, path): values for path, values in copies.synonyms.items()},
    )
    with searched(system, MergingProgram(model, merging), options, kind="merged") as search:
        # The first copy's action stands for them all, since the order of the copies may never let it move.
        actions = system.spec.actions
        search.alike = {actions[kind[0].name]: [actions[known.name] for known in kind] for kind in copies.kinds}
        return _conclude(system, search, copies, options)


def _conclude(system: System, search: Search, copies: Copies, options: Options) -> tuple[Run, bool]:
    is_audited = options.audit and search.error is None and search.cut not in (Cut.INTERRUPT, Cut.LOST)
    audited = audited_states(system, search) if is_audited else 0
    of_states = copy.copy(system)
    of_states.properties = [checked for checked in system.properties if not checked.kind.needs_graph]
    run = replace(conclude(of_states, search, replace(options, audit=False)), system=system)
    assert run.counts is not None
    run.counts = replace(run.counts, symmetric=[kind[0].name for kind in copies.kinds])
    if is_audited:
        run.audited_states = audited
        audit_merging(system, search)
    if options.reduce:
        run.reductions = []
        run.notes.append(
            "Nothing is reduced beside the merging of copies. With --no-symmetry, fields are cleared instead."
        )
    is_exact = _add_waits(run, search, copies, options)
    run.outcomes.sort(key=lambda outcome: system.properties.index(outcome.property))
    return run, is_exact


def _add_waits(run: Run, search: Search, copies: Copies, options: Options) -> bool:
    system, doubt = run.system, run.cut_short
    wanted = [checked for checked in system.properties if checked.kind.needs_graph]
    if not doubt and (state := search.first(Slots.BOUND)) is not None:
        doubt = confirm.exceeded_bound(system, confirm.trace_to(system, search, state))
    if search.cut or search.spread or not wanted:
        run.outcomes += [unbroken(checked, run, doubt or NOT_ON_A_CLUSTER) for checked in wanted]
        return True
    from checker.runs.merged_waits import MergedWaits  # only these properties need numpy

    waits = MergedWaits(system, search, copies, options)
    if cut := waits.run():
        run.interrupted, run.cut_short = cut is Cut.INTERRUPT, f"{cut.value} in the search for cycles"
    run.notes += waits.notes
    for checked in wanted:
        if checked in waits.settled:
            run.outcomes.append(waits.settled[checked] or unbroken(checked, run, doubt))
        else:
            run.outcomes.append(Outcome(checked, Verdict.INCONCLUSIVE, reason=run.cut_short))
    return not waits.has_restarts
