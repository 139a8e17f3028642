"""The steps that never wait: variables, `go`, choices and panics."""

from collections.abc import Iterator, Mapping
from typing import Any

from checker.goroutines.operations import Verb
from checker.goroutines.primitives import shown
from checker.goroutines.rules.step import Step
from checker.goroutines.rules.terms import Rule

# Adding to this field exceeds its bound, which makes the result inconclusive.
OVERRUN = "turns_beyond_the_limit_of_a_loop_over_a_channel"


class PlainStep(Step):
    verbs = (
        Verb.READ,
        Verb.WRITE,
        Verb.ATOMIC,
        Verb.GO,
        Verb.STOP_SERVICE,
        Verb.LOCAL,
        Verb.PANIC,
        Verb.RAISE,
        Verb.OVERRUN,
    )

    def rules(self) -> Iterator[Rule]:
        operation = self._operation
        match operation.verb:
            case Verb.READ | Verb.ATOMIC:
                yield from self._access(dict(operation.argument.table) if operation.argument else {})
            case Verb.WRITE:
                yield self._rule(
                    [], [f"{self._target} = {self._stored(operation.argument)}"] * operation.target._is_followed
                )
            case Verb.GO:
                yield from self._go(operation.target)
            case Verb.STOP_SERVICE:
                yield self._rule([], [f"{self._target} = True"])
            case Verb.LOCAL:
                for number in range(len(operation.outcomes)):
                    text = f"{operation.text}: {operation.argument[number]}" if operation.argument else ""
                    yield self._rule([], [], number, text, number)
            case Verb.PANIC:
                yield self._panic([], operation.text)
            case Verb.OVERRUN:
                yield Rule([], [f"state.{OVERRUN} += 1"])
            case Verb.RAISE:
                yield Rule([], [f"raise {self._terms.constant(operation.target)}"])

    def _stored(self, value: object) -> str:
        return self._terms.constant(self._terms.stored(self._operation.target, value))

    def _access(self, changes: Mapping[Any, Any]) -> Iterator[Rule]:
        operation = self._operation
        if not operation.target._is_followed:
            yield self._rule([], self._ordering.step(self._goroutine, operation))
            return
        for number, old in enumerate(operation.target.values):
            new, tells = changes.get(old, old), len(operation.outcomes) > 1
            effects = [] if new == old else [f"{self._target} = {self._stored(new)}"]
            effects += self._ordering.step(self._goroutine, operation, old)
            text = f"{operation.text} finds {shown(old)}" if tells else ""
            yield self._rule([f"{self._target} == {self._stored(old)}"], effects, number if tells else 0, text)
