"""Compares a search by sets with the plain one without symmetry, which it must equal even in its counts."""

from dataclasses import replace
from unittest import mock

from reference_search import Difference

from checker import ModelError
from checker.engines.native.search import Cut
from checker.engines.sets import spelling, steering, store
from checker.results.verdicts import Counts, Run
from checker.runs import sets_audit
from checker.runs.by_sets import BySets
from checker.runs.exploring import Engine, Options, conclude, start_search

MOST_STATES = 20_000
OPTIONS = Options(engine=Engine.EXPLORE, symmetry=False, max_memory=4 << 30, audit=False)


def summary(run_it):
    try:
        run = run_it()
    except ModelError:
        return "an error in the model"
    verdicts = {outcome.property.name: outcome.verdict.value for outcome in run.outcomes}
    idle = [note for note in run.notes if note.startswith("Never enabled") or "vacuous" in note]
    return verdicts, idle, run.complete, run.counts.states, run.counts.transitions


def compare_sets(system, model, audit=False):
    """["sets"] if they were compared."""
    if spelling.obstacle(model) or any(known.kind.needs_graph for known in system.properties):
        return []
    search = start_search(system, model, OPTIONS)
    search.optimizes = False
    search.run(lambda progress: None, MOST_STATES)
    # An error ends the plain search at once, and there may be no end of states before the sets meet it.
    if search.cut is Cut.SAMPLE or (search.error is not None and search.covered_depth > 3):
        return []
    expected = summary(lambda: conclude(system, search, OPTIONS))
    # With no trace from a first search, and so little room that the store is often collected.
    by_sets = BySets(Run(system, None, [], counts=Counts(1, 1, [1], [])), search.program, replace(OPTIONS, audit=audit))
    with (
        mock.patch.multiple(store, _LEAST_ROOM=1 << 9, _ROOM_FOR_A_LIVE_WORD=4),
        mock.patch.object(steering, "_PILOTS", [500]),
        mock.patch.object(sets_audit, "_MOST_RANDOM", 20),
    ):
        try:
            found = summary(lambda: _finished(by_sets.run()))
        except TimeoutError:
            return []
    if found != expected:
        raise Difference(f"by sets: {found}, but one by one: {expected}")
    return ["sets"]


def _finished(result):
    if result is Cut.SLOW:
        raise TimeoutError
    return result
