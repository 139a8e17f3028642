"""Contexts, after src/context/context.go, and timers, after src/runtime/time.go since Go 1.23."""

from collections.abc import Iterator
from enum import Enum
from typing import Any

from checker.goroutines.lifetimes import AfterFunc, Context, Lifetime
from checker.goroutines.operations import Verb
from checker.goroutines.program import Position
from checker.goroutines.rules.step import Step
from checker.goroutines.rules.terms import Rule, both, either

# Adding to this field exceeds its bound, which makes the result inconclusive.
MADE_AGAIN = "made_again_while_in_use"


class ContextState(Enum):
    NOT_MADE = "not made"
    LIVE = "live"
    CANCELED = "canceled"
    DEADLINE_EXCEEDED = "deadline exceeded"


class TimerState(Enum):
    NOT_MADE = "not made"
    STOPPED = "stopped"
    RUNNING = "running"


def first_state(known: Lifetime) -> Enum:
    if isinstance(known, Context):
        return ContextState.NOT_MADE if known._is_made_by_step else ContextState.LIVE
    return TimerState.NOT_MADE if known._is_made_by_step else _as_made(known)


def _as_made(timer: Any) -> TimerState:
    return TimerState.STOPPED if timer.stopped else TimerState.RUNNING


def is_done(context: str) -> str:
    return f"{context} in (_Context.CANCELED, _Context.DEADLINE_EXCEEDED)"


class LifetimeStep(Step):
    verbs = Verb.MAKE, Verb.CANCEL, Verb.ERR, Verb.STOP, Verb.RESET, Verb.FIRE

    def can_block(self) -> bool:
        return self._goroutine.is_runtime and not self._at.is_cancelling

    def rules(self) -> Iterator[Rule]:
        operation, target = self._operation, self._target
        is_running, stop = f"{target} is _Timer.RUNNING", f"{target} = _Timer.STOPPED"
        match operation.verb:
            case Verb.MAKE:
                yield from self._make()
            case Verb.CANCEL:
                yield from self._cancel_children() if self._at.is_cancelling else self._cancel()
            case Verb.ERR:
                for number, error in enumerate(operation.outcomes):
                    guard = f"{target} is _Context.{error.name if error else 'LIVE'}"
                    text = f"{operation.text} is {error.value if error else 'nil'}"
                    yield self._rule([guard], self._acquire(operation.target) if error else [], number, text)
            case Verb.STOP | Verb.RESET:
                effects = [stop] if operation.verb is Verb.STOP else [f"{target} = _Timer.RUNNING", *self._publish()]
                yield self._rule([is_running], effects, 0, f"{operation.text} finds it running")
                yield self._rule([f"not ({is_running})"], effects, 1, f"{operation.text} finds it fired or stopped")
            case Verb.FIRE:
                yield from self._go(operation.argument, [is_running], [stop], f"{operation.text}: ")

    def _acquire(self, known: Lifetime) -> list[str]:
        return self._ordering.acquire(self._goroutine, known)

    def _publish(self) -> list[str]:
        return self._ordering.publish(self._goroutine, self._operation.target)

    def _make(self) -> Iterator[Rule]:
        made, target, in_use = self._operation.target, self._target, self._is_in_use()
        yield Rule([in_use], [f"state.{MADE_AGAIN} += 1"])
        is_free, live = f"not {in_use}", [f"{target} = _Context.LIVE"]
        if not isinstance(made, Context):
            yield self._rule([is_free], [f"{target} = _Timer.{_as_made(made).name}", *self._publish()])
        elif made.parent is None:
            yield self._rule([is_free], live)
        else:
            parent_is_done = is_done(self._terms.field(made.parent))
            yield self._rule([is_free, f"not ({parent_is_done})"], live)
            text = f"{self._operation.text} finds its parent done"
            yield self._rule([is_free, parent_is_done], [*self._inherit(made), *self._acquire(made)], text=text)

    def _is_in_use(self) -> str:
        """Whether an earlier object of this name still matters. The new one would take its place in the state."""
        terms, made = self._terms, self._operation.target
        nodes = terms.program.users(made)
        users = [
            terms.is_at(other, positions)
            for other in terms.program.goroutines
            if other is not self._goroutine and (positions := [at for at in other.positions if at.node in nodes])
        ]
        users += [f"{self._target} is _Timer.RUNNING"] * isinstance(made, AfterFunc)
        return both([f"{self._target} is not {terms.constant(first_state(made))}", either(users)])

    def _inherit(self, child: Context) -> list[str]:
        return [f"{self._terms.field(child)} = {self._terms.field(child.parent)}", *self._ordering.inherit(child)]

    def _cancel(self) -> Iterator[Rule]:
        """A later call changes nothing, but it too returns only when the children are done."""
        context, is_live = self._operation.target, f"{self._target} is _Context.LIVE"
        has_children = context in self._goroutine.parents
        move = self._terms.move(
            self._goroutine, Position(self._node, is_cancelling=True) if has_children else self._node.following[0]
        )
        yield Rule(
            [is_live],
            [self._note(), move, f"{self._target} = _Context.{self._operation.argument.name}", *self._publish()],
        )
        if not self._goroutine.is_runtime:
            note = self._note(f"{self._operation.text} finds it done already")
            yield Rule([f"not ({is_live})"], [note, move, *self._acquire(context)])

    def _cancel_children(self) -> Iterator[Rule]:
        """One at a time, so another goroutine can find a parent done and its child not yet."""
        field, pending = self._terms.field, []
        for choice, child in enumerate(self._terms.program.family(self._operation.target)[1:]):
            pending.append(both([f"{field(child)} is _Context.LIVE", is_done(field(child.parent))]))
            yield Rule(
                pending[-1:], [self._note(f"{child.name} is done with its parent"), *self._inherit(child)], choice
            )
        yield self._rule(
            [f"not {either(pending)}"], [], text=f"the children of {self._operation.target.name} are all done"
        )
