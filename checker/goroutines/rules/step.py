"""What the rules of every step are built from."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from checker.goroutines.operations import Verb
from checker.goroutines.primitives import Start
from checker.goroutines.program import Goroutine, Position
from checker.goroutines.rules.terms import Rule, Terms, either


class Step:
    """The next step of one goroutine at one position."""

    verbs: ClassVar[tuple[Verb, ...]]

    def __init__(self, terms: Terms, goroutine: Goroutine, at: Position) -> None:
        self._terms, self._goroutine, self._at, self._node = terms, goroutine, at, at.node
        self._operation = operation = at.node.operation
        self._target = terms.field(operation.target) if operation.target in terms.program.objects else ""
        self._ordering = terms.ordering

    def rules(self) -> Iterator[Rule]:
        raise NotImplementedError

    def can_block(self) -> bool:
        return False

    def can_move(self) -> str | None:
        """None if it always can."""
        return (
            either([*(rule.condition for rule in self.rules()), *self._moved_by_others()]) if self.can_block() else None
        )

    def _moved_by_others(self) -> list[str]:
        return []

    @property
    def _synchronise(self) -> list[str]:
        return self._ordering.step(self._goroutine, self._operation)

    @property
    def _name(self) -> str:
        return self._terms.program.objects[self._operation.target]

    def _note(self, text: str = "") -> str:
        return self._terms.note(self._goroutine, self._node, text or self._operation.text)

    def _rule(
        self, guard: Sequence[str], effects: Sequence[str], outcome: int = 0, text: str = "", choice: int = 0
    ) -> Rule:
        move = self._terms.move(self._goroutine, self._node.following[outcome])
        return Rule(guard, [self._note(text), move, *effects], choice)

    def _panic(self, guard: Sequence[str], message: str, choice: int = 0, effects: Sequence[str] = ()) -> Rule:
        """It ends the run, unless it will be recovered. Only then do its `effects` matter."""
        text = (
            f"panic: {message}" if self._operation.verb is Verb.PANIC else f"{self._operation.text} panics: {message}"
        )
        if self._operation.panic is not None:
            return self._rule(guard, effects, len(self._operation.outcomes), f"{text} (to be recovered)", choice)
        return Rule(guard, [self._note(text), "state.panicked = True"], choice)

    def _wait(self, guard: Sequence[str], effects: Sequence[str], why: str) -> Rule:
        note = self._note(f"{self._operation.text} waits for {why}")
        return Rule(guard, [note, self._terms.move(self._goroutine, Position(self._node, True)), *effects])

    def _go(
        self, start: Start, guard: Sequence[str] = (), effects: Sequence[str] = (), cause: str = ""
    ) -> Iterator[Rule]:
        terms, taken = self._terms, list(guard)
        for copy in terms.program.copies(start):
            begin = [
                terms.move(copy, copy.nodes[0] if copy.nodes else None),
                *self._ordering.start(self._goroutine, self._operation, copy),
            ]
            yield self._rule(
                [*taken, f"not ({terms.is_running(copy)})"], [*begin, *effects], text=f"{cause}go {copy.name}"
            )
            taken.append(terms.is_running(copy))
        yield Rule(taken, ["state.goroutines_beyond_at_most += 1"])
