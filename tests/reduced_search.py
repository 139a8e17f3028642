"""Compares the verdicts of a search with those of each reduction alone, and of all together."""

from dataclasses import replace

from reference_search import Difference

from checker import ModelError
from checker.engines.native.reducing import ReducingProgram, Reductions
from checker.engines.native.search import Cut
from checker.ir.nodes import Let, walk
from checker.reductions.dead_fields import dead_fields
from checker.reductions.footprints import Footprints, queue_lengths
from checker.runs import reducing
from checker.runs.exploring import Engine, Options, conclude, start_search

MOST_STATES = 30_000
OPTIONS = Options(engine=Engine.EXPLORE, max_memory=2 << 30, audit=False)


def result_of(system, model, program=None):
    """The verdicts and the actions that are never enabled, and the count of states. None if there are too many."""
    search = start_search(system, model, OPTIONS, program)
    search.optimizes = False
    search.run(lambda progress: None, MOST_STATES)
    if search.cut is Cut.SAMPLE:
        return None, None
    try:
        run = conclude(system, search, OPTIONS)
    except ModelError:
        return "an error in the model", None
    idle = [action.name for action in system.actions if search.first(action) is None]
    return ({outcome.property.name: outcome.verdict.value for outcome in run.outcomes}, idle), search.visited.count


def compare_reductions(system, model):
    """The names of the reductions that saved a state. Each action that may be is tried as a lone move."""
    expected, states = result_of(system, model)
    if expected is None:
        return []
    together = reducing.clearing(model)
    if not reducing.obstacle(system, model, OPTIONS.limits()):
        together = replace(together, footprints=Footprints(model), hurried=reducing.may_be_hurried(system))
    # Without the dropping of unused fields, what is read for them counts too.
    loaded = (part.temp for routine in model.routines() for part in walk(routine.body) if isinstance(part, Let))
    everything = {*model.variables, *loaded}
    ways = {
        "unused fields": Reductions(unused=together.unused),
        "dead fields": Reductions(dead=dead_fields(model, everything, set(queue_lengths(model)))),
        "partial order": Reductions(footprints=together.footprints, hurried=together.hurried),
    }
    ways = {name: way for name, way in ways.items() if way.unused or way.dead or way.hurried}
    saving = []
    for name, way in (ways | ({"all reductions": together} if len(ways) > 1 else {})).items():
        found, fewer = result_of(system, model, ReducingProgram(model, OPTIONS.symmetric(model), way))
        # An error ends a search at once, so another order may meet too many states first.
        if found != expected and not (found is None and states is None):
            raise Difference(f"with {name}: {found}, but without: {expected}")
        saving += [name] * bool(name in ways and states and fewer < states)
    return saving
