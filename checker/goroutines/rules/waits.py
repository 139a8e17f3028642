"""WaitGroup, Cond and Once, after src/sync."""

from collections.abc import Iterator
from enum import Enum

from checker.goroutines.operations import Verb
from checker.goroutines.primitives import NEGATIVE_COUNTER, REUSED
from checker.goroutines.program import Goroutine, Position
from checker.goroutines.rules.step import Step
from checker.goroutines.rules.terms import Rule, either


class OnceState(Enum):
    NEW = "new"
    RUNNING = "running"
    DONE = "done"


class WaitStep(Step):
    verbs = Verb.ADD, Verb.WAIT, Verb.PARK, Verb.SIGNAL, Verb.BROADCAST, Verb.ENTER_ONCE, Verb.LEAVE_ONCE

    def can_block(self) -> bool:
        return self._operation.verb in (Verb.WAIT, Verb.PARK, Verb.ENTER_ONCE)

    def rules(self) -> Iterator[Rule]:
        operation, target = self._operation, self._target
        match operation.verb:
            case Verb.ADD:
                add = [f"{target} += {operation.argument}", *self._synchronise]
                yield self._panic([f"{target} + {operation.argument} < 0"], NEGATIVE_COUNTER, effects=add)
                yield self._rule([f"{target} + {operation.argument} >= 0"], [*add, f"_wake_{self._name}(state)"])
            case Verb.WAIT:
                yield from self._wait_group()
            case Verb.SIGNAL:
                yield from self._signal()
            case Verb.BROADCAST:
                yield self._rule([], [effect for _, wake in self._waiters().values() for effect in wake])
            case Verb.ENTER_ONCE:
                yield self._rule(
                    [f"{target} is _Once.NEW"], [f"{target} = _Once.RUNNING"], 0, f"{operation.text} runs its function"
                )
                yield self._rule([f"{target} is _Once.DONE"], self._synchronise, 1, f"{operation.text} finds it done")
            case Verb.LEAVE_ONCE:
                yield self._rule([], [f"{target} = _Once.DONE", *self._synchronise])

    def _wait_group(self) -> Iterator[Rule]:
        is_zero, is_not_zero = f"{self._target} == 0", f"{self._target} != 0"
        if self._at.is_woken:
            yield self._rule([is_zero], self._synchronise, text=f"{self._operation.text} returns")
            yield self._panic([is_not_zero], REUSED)
        elif not self._at.is_waiting:
            yield self._rule([is_zero], self._synchronise)
            if self._operation.target in self._goroutine.parks_in:
                yield self._wait([is_not_zero], [], "the counter to reach zero")

    def _signal(self) -> Iterator[Rule]:
        """Go does not promise which waiter it wakes."""
        waiters = self._waiters()
        for choice, (is_parked, wake) in enumerate(waiters.values()):
            yield self._rule([is_parked], wake, choice=choice)
        nobody = f"not {either([is_parked for is_parked, _ in waiters.values()])}"
        yield self._rule([nobody], [], text=f"{self._operation.text} finds no waiter, and is lost")

    def _waiters(self) -> dict[Goroutine, tuple[str, list[str]]]:
        """For each goroutine that can wait on this Cond: whether it does, and what wakes it if so."""
        terms, found = self._terms, {}
        for other in terms.program.goroutines:
            if other is not self._goroutine and (nodes := other.nodes_with(self._operation.target, Verb.PARK)):
                wake = []
                for node in nodes:
                    note, move = (
                        terms.note(other, node, f"{node.operation.text} is woken"),
                        terms.move(other, node.following[0]),
                    )
                    effects = "; ".join([note, move, *self._ordering.waking(self._goroutine, other)])
                    wake.append(f"if {terms.is_at(other, [Position(node)])}: {effects}")
                found[other] = terms.is_at(other, list(map(Position, nodes))), wake
        return found
