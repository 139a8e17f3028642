"""The steps of channels and `select`, from the guards and effects of a ChannelState."""

from collections.abc import Iterator

from checker.goroutines.automaton import Node
from checker.goroutines.lifetimes import Context, Ticker, Timer
from checker.goroutines.operations import Verb
from checker.goroutines.primitives import shown
from checker.goroutines.program import Goroutine, Position
from checker.goroutines.results import DEFAULT, TIMER, Case, Outcome
from checker.goroutines.rules.lifetimes import is_done
from checker.goroutines.rules.step import Step
from checker.goroutines.rules.terms import Rule, both, either
from checker.sync.rules import CLOSE_OF_CLOSED, SEND_ON_CLOSED


class ChannelStep(Step):
    verbs = Verb.SELECT, Verb.CLOSE, Verb.LEN

    def can_block(self) -> bool:
        return self._operation.verb is Verb.SELECT

    def rules(self) -> Iterator[Rule]:
        operation, target = self._operation, self._target
        match operation.verb:
            case Verb.SELECT:
                yield from self._select()
            case Verb.CLOSE:
                yield self._panic([f"{target}.closed"], CLOSE_OF_CLOSED)
                yield self._rule([f"not {target}.closed"], [f"{target}._close()", *self._synchronise])
            case Verb.LEN:
                for length in operation.outcomes:
                    yield self._rule([f"len({target}.buffer) == {length}"], [], length, f"{operation.text} is {length}")

    def _moved_by_others(self) -> list[str]:
        """A receiver can move if a sender is ready, although the step is the sender's."""
        return [
            self._terms.is_at(other, [Position(node)])
            for outcome in self._operation.outcomes
            if outcome.case.kind == "receive" and outcome.ok and not outcome.case.channel.capacity
            for other, node, _ in self._partners(Outcome(outcome.case._replace(kind="send", value=outcome.value)))
        ]

    def _partners(self, wanted: Outcome) -> Iterator[tuple[Goroutine, Node, int]]:
        """Where another goroutine can meet this one on an unbuffered channel. Not both may have a default."""
        for other in self._terms.program.goroutines:
            for node in other.nodes if other is not self._goroutine else ():
                outcomes = node.operation.outcomes
                if node.operation.verb is Verb.SELECT and wanted in outcomes:
                    if not (Outcome(DEFAULT) in outcomes and Outcome(DEFAULT) in self._operation.outcomes):
                        yield other, node, outcomes.index(wanted)

    def _receivers(self, send: Case) -> dict[Goroutine, list[Rule]]:
        terms, receive = self._terms, Case("receive", send.channel)
        found: dict[Goroutine, list[Rule]] = {}
        for other, node, outcome in self._partners(Outcome(receive, send.value)):
            effects = (
                terms.note(other, node, str(receive)),
                terms.move(other, node.following[outcome]),
                *self._ordering.meeting(self._goroutine, other),
            )
            found.setdefault(other, []).append(Rule((terms.is_at(other, [Position(node)]),), effects))
        return found

    def _select(self) -> Iterator[Rule]:
        terms, outcomes = self._terms, self._operation.outcomes
        choices: dict[object, int] = {}
        ready: list[str] = []
        for number, (case, value, ok) in enumerate(outcomes):
            choice, text = choices.setdefault(case, len(choices)), str(case)
            if case in (TIMER, DEFAULT):
                if case == TIMER:
                    yield self._rule([], [], number, "a timer fires", choice)
                continue
            if isinstance(source := case.channel._owner, Context):
                ready.append(is_done(terms.field(source)))
                after_cancel = self._ordering.acquire(self._goroutine, source)
                yield self._rule(ready[-1:], after_cancel, number, text, choice)
                continue
            if isinstance(source, Timer):
                spend = [] if isinstance(source, Ticker) else [f"{terms.field(source)} = _Timer.STOPPED"]
                after_start = self._ordering.acquire(self._goroutine, source)
                yield self._rule(
                    [f"{terms.field(source)} is _Timer.RUNNING"], [*spend, *after_start], number, text, choice
                )
                continue
            channel, capacity = terms.field(case.channel), case.channel.capacity
            closed, buffer = f"{channel}.closed", f"{channel}.buffer"
            own, synchronise = [], self._ordering.buffered(self._goroutine, case, buffer)
            if case.kind == "send":
                own.append(self._panic([closed], SEND_ON_CLOSED, choice))
                if capacity:
                    push = [*synchronise, f"{buffer}.push({case.channel.values.index(case.value)})"]
                    own.append(self._rule([f"{channel}._has_room({capacity})"], push, number, text, choice))
                else:
                    for other, halves in self._receivers(case).items():
                        meeting = choices.setdefault((case, other), len(choices))
                        yield self._rule([f"not {closed}"], [], number, text, meeting)._replace(partners=tuple(halves))
            elif not ok:
                guard = [f"{channel}._is_drained()" if capacity else closed]
                after_close = self._ordering.acquire(self._goroutine, case.channel)
                own.append(self._rule(guard, after_close, number, f"{text} finds it closed", choice))
            elif capacity:
                guard = [f"{channel}._has_value()", f"{buffer}.peek() == {case.channel.values.index(value)}"]
                got = "" if value is None else f" gets {shown(value)}"
                own.append(self._rule(guard, [*synchronise, f"{buffer}.pop()"], number, text + got, choice))
            ready += [both(rule.guard) for rule in own]
            yield from own
        if Outcome(DEFAULT) in outcomes:
            # A partner may not have started to wait yet, nor a timer have fired, so neither rules this out.
            number = outcomes.index(Outcome(DEFAULT))
            yield self._rule([f"not {either(ready)}"], [], number, "select takes default", choices[DEFAULT])
