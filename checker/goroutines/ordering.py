"""Follows Go's happens-before, for the races whose accesses no schedule puts side by side.

Dropping every step that does not happen before one of two racing accesses usually leaves a run that ends with both
about to be made. A buffer can spoil that, because it shows steps without synchronising with them: a `default` shows
that it was filled or emptied, and a receiver learns that another took the earlier values.
So can `len`, a TryLock that fails, a panic that is recovered, and what a timer's Stop or Reset finds.

In such a program a step may also choose to watch its access. One flag for each goroutine and object then says whether
that access happens before it. Each access is tried, so this is exact, and it needs no clocks.
"""

from collections.abc import Iterator
from typing import Annotated, Any

from checker.goroutines.automaton import Node
from checker.goroutines.channels import Channel
from checker.goroutines.lifetimes import Context, Lifetime
from checker.goroutines.operations import Operation, Verb
from checker.goroutines.primitives import Atomic, Mutex, RWMutex, WaitGroup
from checker.goroutines.program import Goroutine, Program
from checker.goroutines.results import DEFAULT, Case, Outcome
from checker.goroutines.waits import Once
from checker.language.markers import Capacity, Queue, Range

WATCHED = "state.order.watched"
# Each has a flag that says whether the watched access happens before what it will pass on.
_SYNCHRONISERS = Mutex, Atomic, WaitGroup, Channel, Once, Lifetime
_PEEKS = Verb.LEN, Verb.TRY_LOCK, Verb.TRY_RLOCK, Verb.STOP, Verb.RESET


def conflict(one: Operation, other: Operation) -> bool:
    verbs = {one.verb, other.verb}
    return verbs in ({Verb.WRITE}, {Verb.WRITE, Verb.READ}) and one.target == other.target


def _shows_order(program: Program, channel: Channel[Any]) -> bool:
    receivers = set()
    for goroutine in program.goroutines:
        for node in goroutine.nodes_with(None, Verb.SELECT):
            kinds = {case.kind for case, *_ in node.operation.outcomes if case.channel == channel}
            if kinds and Outcome(DEFAULT) in node.operation.outcomes:
                return True
            if "receive" in kinds:
                receivers.add(goroutine)
    is_closed = any(known.nodes_with(channel, Verb.CLOSE) for known in program.goroutines)
    has_several = len(receivers) > 1 or not all(known.is_unique for known in receivers)
    return has_several and (is_closed or len(channel.values) > 1)


def _can_hide_races(program: Program) -> bool:
    steps = (node.operation for known in program.goroutines for node in known.nodes)
    if any(step.verb in _PEEKS or (step.panic is not None and step.outcomes) for step in steps):
        return True
    return any(known.capacity and _shows_order(program, known) for known in program.of_kind(Channel))


class Ordering:
    """Gives the effects of each step on the flags. There are none unless the program needs them."""

    def __init__(self, program: Program) -> None:
        self._program = program
        # The accesses that can be watched, numbered from 1.
        self.accesses: dict[tuple[Goroutine, Node], int] = {}
        if _can_hide_races(program):
            for goroutine in program.goroutines:
                for node in goroutine.nodes:
                    if any(self.rivals(goroutine, node)):
                        self.accesses[goroutine, node] = len(self.accesses) + 1

    def rivals(self, goroutine: Goroutine, access: Node) -> Iterator[tuple[Goroutine, list[Node]]]:
        """A copy that is used again can race with its own earlier run."""
        for other in self._program.goroutines if access.operation.verb in (Verb.READ, Verb.WRITE) else ():
            nodes = [node for node in other.nodes if conflict(access.operation, node.operation)]
            if nodes and not (other is goroutine and other.is_unique):
                yield other, nodes

    def fields(self) -> dict[str, Any]:
        annotated: Any = Annotated
        fields = {"watched": annotated[int, Range(0, len(self.accesses))]}
        fields |= {f"before_{known.name}": bool for known in self._program.goroutines}
        for known, name in self._program.objects.items():
            if isinstance(known, _SYNCHRONISERS):
                fields[f"through_{name}"] = bool
            if isinstance(known, RWMutex):
                fields[f"readers_{name}"] = bool
            if isinstance(known, Channel) and known.capacity:
                flags = annotated[Queue[bool], Capacity(known.capacity)]
                fields |= {f"sends_{name}": flags, f"receives_{name}": flags}
        return fields

    def reset(self) -> Iterator[str]:
        for name, hint in self.fields().items():
            start = " = False" if hint is bool else " = 0" if name == "watched" else ".clear()"
            yield f"state.order.{name}{start}"

    def knows(self, goroutine: Goroutine) -> str:
        return f"state.order.before_{goroutine.name}"

    def _flag(self, known: object, role: str = "through") -> str:
        return f"state.order.{role}_{self._program.objects[known]}"

    def step(self, goroutine: Goroutine, operation: Operation, old: object = None) -> list[str]:
        """For an operation on one object, as it returns. `old` is what an Atomic held."""
        if not self.accesses or not isinstance(operation.target, _SYNCHRONISERS):
            return []
        own, flag = self.knows(goroutine), self._flag(operation.target)
        match operation.verb:
            case Verb.LOCK | Verb.TRY_LOCK if isinstance(operation.target, RWMutex):
                return [_join(own, flag), _join(own, self._flag(operation.target, "readers"))]
            case Verb.LOCK | Verb.RLOCK | Verb.TRY_LOCK | Verb.TRY_RLOCK | Verb.WAIT | Verb.ENTER_ONCE:
                return [_join(own, flag)]
            case Verb.RUNLOCK:
                return [_join(self._flag(operation.target, "readers"), own)]
            case Verb.ATOMIC:
                exchange = operation.argument
                return [_join(own, flag)] * exchange.loads + [f"{flag} = {own}"] * (old in exchange.stores_over)
            case Verb.ADD if operation.argument >= 0:
                return []
        return [_join(flag, own)]

    def start(self, parent: Goroutine, operation: Operation, child: Goroutine) -> list[str]:
        cause = self._flag(operation.target) if operation.verb is Verb.FIRE else self.knows(parent)
        return [f"{self.knows(child)} = {cause}"] if self.accesses else []

    def waking(self, signaller: Goroutine, waiter: Goroutine) -> list[str]:
        return [_join(self.knows(waiter), self.knows(signaller))] if self.accesses else []

    def meeting(self, sender: Goroutine, receiver: Goroutine) -> list[str]:
        one, other = self.knows(sender), self.knows(receiver)
        return [_join(one, other), f"{other} = {one}"] if self.accesses else []

    def acquire(self, goroutine: Goroutine, known: object) -> list[str]:
        """For finding a channel closed, a context done or a timer fired."""
        return [_join(self.knows(goroutine), self._flag(known))] if self.accesses else []

    def publish(self, goroutine: Goroutine, known: Lifetime) -> list[str]:
        """For the first cancel of a context, and the latest start of a timer."""
        return [f"{self._flag(known)} = {self.knows(goroutine)}"] if self.accesses else []

    def inherit(self, child: Context) -> list[str]:
        return [f"{self._flag(child)} = {self._flag(child.parent)}"] if self.accesses else []

    def buffered(self, goroutine: Goroutine, case: Case, buffer: str) -> list[str]:
        """Before the buffer changes. A receive follows its send, and a send the receive that freed its place.

        Steps from before the watch began have no flag, so a queue of flags may be shorter than what it describes.
        """
        if not self.accesses:
            return []
        assert case.channel is not None
        own, given, taken = (
            self.knows(goroutine),
            self._flag(case.channel, "receives"),
            self._flag(case.channel, "sends"),
        )
        places = f"len({buffer})"
        if case.kind == "send":
            given, taken, places = taken, given, f"{case.channel.capacity} - {places}"
        return [
            f"if {WATCHED} != 0: {given}.push({own})",
            f"if len({taken}) == {places}: {_join(own, f'{taken}.peek()')}; {taken}.pop()",
        ]


def _join(flag: str, other: str) -> str:
    return f"{flag} = {flag} or {other}"
