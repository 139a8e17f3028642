"""Replays on CPython what an engine claims to have found. Nothing is shown that fails here."""

from collections.abc import Iterable
from functools import partial
from itertools import pairwise
from typing import NoReturn

from checker.engines.native.search import Search
from checker.language.definition import Kind, Property
from checker.language.effects import BoundExceeded
from checker.language.errors import InternalError, ModelError
from checker.language.starts import INITIAL
from checker.language.system import Move, System
from checker.results.verdicts import Outcome, Trace, Verdict


def trace_to(system: System, search: Search, state: int) -> Trace:
    """Under symmetry the stored states are renamings, so each step is found again by its result.

    Native code names the move, and CPython takes it.
    """
    path = search.path(state)
    trace, stored = Trace.at(search.roots[path[0]]), pairwise(path)
    between = partial(search.program.keys_between, reduced=search.is_reduced)
    for wanted in (key for source, target in stored for key in (*between(source, target), target)):
        moves = [system.moves[move] for move in search.program.moves_to(trace.last, wanted, search.is_reduced)]
        steps = system.steps(trace.last, moves)
        step = next((step for step in steps if search.program.key(step.state, search.is_reduced) == wanted), None)
        if step is None:
            raise InternalError(f"native code takes a step that CPython cannot, {where(trace)}")
        trace = trace.then(step)
    return trace


def trace_of(system: System, moves: Iterable[Move]) -> Trace:
    """The first move may choose the initial state, and must if there is a choice."""
    taken = list(map(system.whole, moves))
    choice = taken.pop(0) if taken and taken[0].action is INITIAL else Move(INITIAL, {})
    if (start := system.start_with(choice.args)) is None:
        raise InternalError(f"an engine starts from {choice}, which CPython rules out")
    trace = Trace.at(start)
    for move in taken:
        try:
            step = system.attempt(trace.last, move)
        except BoundExceeded:
            step = None
        if step is None:
            raise InternalError(f"an engine takes {move}, which CPython cannot, {where(trace)}")
        trace = trace.then(step)
    return trace


def finding(system: System, broken: Property, trace: Trace) -> Outcome:
    """`trace` ends in the state that was found or, for a step property, in the one that the bad step leaves."""
    if broken.kind is Kind.STEP:
        for step in system.steps(trace.last):
            if (culprit := system.culprit(broken, trace.last, step)) is not None:
                return Outcome(broken, Verdict.VIOLATED, trace.then(step), culprit)
    elif (culprit := system.culprit(broken, trace.last, None)) is not None:
        if broken.kind is Kind.SOMETIMES:
            return Outcome(broken, Verdict.HOLDS, example=trace)
        return Outcome(broken, Verdict.VIOLATED, trace, culprit)
    raise InternalError(f"an engine finds {broken.name} false {where(trace)}, but CPython does not")


def exceeded_bound(system: System, trace: Trace) -> str:
    """Which bound a step from the end of the trace leaves, as a reason for `inconclusive`."""
    for move in system.moves:
        try:
            system.attempt(trace.last, move)
        except BoundExceeded as error:
            return f"{move} would take `{error}` past its bound {where(trace)}, so what follows was not searched"
    raise InternalError(f"an engine leaves a bound {where(trace)}, but CPython does not")


def raise_error(system: System, trace: Trace) -> NoReturn:
    """Run everything at the end of the trace, to get the model's own exception."""
    try:
        for checked in system.properties:
            system.culprit(checked, trace.last, None)
            for clause in checked.predicates if checked.kind.needs_graph else ():
                system.find(clause.function, True, [trace.last])
        for step in system.steps(trace.last):
            for checked in system.properties:
                if checked.kind is Kind.STEP:
                    system.culprit(checked, trace.last, step)
    except ModelError as error:
        raise error._noting(f"It is reached {where(trace)}.") from None
    raise InternalError(f"an engine meets an error {where(trace)}, but CPython does not")


def where(trace: Trace) -> str:
    if trace.steps:
        return f"after {', '.join(map(str, trace.moves))}"
    return f"in the state {trace.moves[0]}" if trace.start else "in the initial state"
