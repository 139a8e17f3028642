"""Shortest traces that end in given actions, from a search of bounded size."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from checker.engines.native.memory import default_limit
from checker.engines.native.program import Program
from checker.engines.native.search import Cut, Search
from checker.engines.native.steps import Slots
from checker.ir.nodes import Model
from checker.language.definition import Action
from checker.language.errors import InternalError
from checker.language.system import System
from checker.results.verdicts import Trace
from checker.runs import confirm
from checker.runs.audit import audit
from checker.runs.exploring import Options, available_cores

_MOST_STATES, _MOST_BYTES = 10_000_000, 2 << 30


class Reached(NamedTuple):
    traces: dict[Action, Trace]
    states: int
    # Why the other actions may yet be enabled somewhere. It is empty if every state was searched.
    doubt: str


def reach(system: System, model: Model, wanted: Sequence[Action], states: int) -> Reached:
    """It stops after the level in which it has found them all, or has stored that many states."""
    options = Options(workers=available_cores(), max_memory=min(default_limit(), _MOST_BYTES))
    # Properties play no part, and would only take time.
    model = replace(model, checks=[])
    search = Search(Program(model, options.symmetric(model)), system.starts, len(system.moves), options.limits())
    while True:
        search.run(lambda progress: None, search.visited.count + 1)
        found = {action: state for action in wanted if (state := search.first(action)) is not None}
        if search.cut is Cut.INTERRUPT:
            raise KeyboardInterrupt
        if (
            search.cut is not Cut.SAMPLE
            or len(found) == len(wanted)
            or search.visited.count > min(states, _MOST_STATES)
        ):
            break
    if not (doubt := _doubt(search)):
        # "Never" is a verdict, and rests on native code like any other.
        audit(System(system.spec, system.config, []), search)
    traces = {action: _ending_in(action, system, confirm.trace_to(system, search, at)) for action, at in found.items()}
    return Reached(traces, search.visited.count, doubt)


def _doubt(search: Search) -> str:
    if search.error is not None:
        return "it met an error in the model, which `check` shows"
    if search.cut is Cut.SAMPLE:
        return "its limit of states was reached"
    if search.cut:
        return str(search.cut.value)
    return "" if search.first(Slots.BOUND) is None else "a step exceeds a bound of the model"


def _ending_in(action: Action, system: System, trace: Trace) -> Trace:
    step = next(system.steps(trace.last, (move for move in system.moves if move.action is action)), None)
    if step is None:
        raise InternalError(f"{action.name} is enabled only in native code, {confirm.where(trace)}")
    return trace.then(step)
