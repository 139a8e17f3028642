"""What a drawing of goroutines needs: the cycle of a deadlock, and the names of what is in a channel."""

import graphlib
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from checker.goroutines.channels import Channel
from checker.goroutines.describe import GoroutineNarrator, inside_once
from checker.goroutines.lifetimes import Context, Timer
from checker.goroutines.operations import Verb
from checker.goroutines.primitives import shown
from checker.goroutines.program import Goroutine, Position
from checker.language.records import Record
from checker.language.system import System

_OTHER_END = {"send": "receive", "receive": "send"}


class Wait(NamedTuple):
    goroutine: str
    holds: list[str]
    operation: str
    function: str
    # What the next goroutine of the cycle would have to do.
    needs: str


def wait_cycle(system: System, state: Record) -> list[Wait]:
    """Blocked goroutines, of which each waits for the next and the last for the first. A deadlock may have none."""
    narrator = system.spec.narrator
    if not isinstance(narrator, GoroutineNarrator):
        return []
    running = narrator._positions(state)
    blocked = {known: at for known, at in running.items() if narrator._doing(system, state, known) == "waits in"}
    awaited = {known: dict(_awaited(known, blocked)) for known in blocked}
    try:
        graphlib.TopologicalSorter(awaited).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        return [_wait(known, blocked[known], awaited[known][other]) for known, other in itertools.pairwise(cycle)]
    return []


def _wait(goroutine: Goroutine, at: Position, needs: str) -> Wait:
    holds = [hold.lock.name + " (read)" * hold.is_read for hold in at.node.holds]
    return Wait(goroutine.name, holds, at.node.operation.text, at.node.function, needs)


def _awaited(waiter: Goroutine, blocked: dict[Goroutine, Position]) -> Iterator[tuple[Goroutine, str]]:
    wanted = blocked[waiter].node.operation
    target = wanted.target
    for other, at in blocked.items():
        if wanted.verb in (Verb.LOCK, Verb.RLOCK):
            if any(hold.lock == target and (wanted.verb is Verb.LOCK or not hold.is_read) for hold in at.node.holds):
                yield other, f"to unlock {target.name}"
            elif other is not waiter and at.is_waiting and at.node in other.nodes_with(target, Verb.LOCK):
                yield other, f"to write-lock {target.name}, as a waiting writer goes first"
        elif wanted.verb is Verb.ENTER_ONCE:
            if at.node in inside_once(other, target):
                yield other, f"to return from the function of {target.name}"
        elif other is waiter or wanted.idle:
            continue
        elif wanted.verb is Verb.WAIT:
            if any(node.operation.argument < 0 for node in other.nodes_with(target, Verb.ADD)):
                yield other, f"to call {target.name}.Done()"
        elif wanted.verb is Verb.PARK:
            if other.nodes_with(target, Verb.SIGNAL, Verb.BROADCAST):
                yield other, f"to signal {target.name}"
        elif wanted.verb is Verb.SELECT:
            yield from ((other, needs) for outcome in wanted.outcomes for needs in _serving(other, outcome.case))


def _serving(other: Goroutine, case: Any) -> Iterator[str]:
    """How a goroutine could make one case of a select ready, if it went on."""
    if case.kind not in _OTHER_END:
        return
    if isinstance(source := case.channel._owner, Context):
        yield from (f"to cancel {known.name}" for known in source._lineage if other.nodes_with(known, Verb.CANCEL))
    if isinstance(source, Timer) and other.nodes_with(source, Verb.RESET):
        yield f"to reset {source.name}"
    if case.kind == "receive" and other.nodes_with(case.channel, Verb.CLOSE):
        yield f"to close {case.channel.name}"
    selects = (node.operation for node in other.nodes if node.operation.verb is Verb.SELECT)
    ends = {(outcome.case.kind, outcome.case.channel) for select in selects for outcome in select.outcomes}
    if (_OTHER_END[case.kind], case.channel) in ends:
        yield f"to {_OTHER_END[case.kind]} on {case.channel.name}"


def channels(system: System) -> dict[tuple[str, ...], tuple[str, Callable[[Any], str]]]:
    """By the path of its buffer in the state: each channel's name, and how to name a number in that buffer."""
    narrator = system.spec.narrator
    if not isinstance(narrator, GoroutineNarrator):
        return {}
    program = narrator._program
    return {
        ("shared", program.objects[known], "buffer"): (known.name, partial(_value_name, known.values))
        for known in program.of_kind(Channel)
    }


def _value_name(values: tuple[object, ...], number: int) -> str:
    return "a value" if values[number] is None else shown(values[number])
