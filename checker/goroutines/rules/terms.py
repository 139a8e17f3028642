"""The words that rules are written in: a program's fields, positions, constants and notes, as source."""

from collections.abc import Sequence
from enum import Enum
from typing import Any, NamedTuple

from checker.goroutines.automaton import Node
from checker.goroutines.ordering import Ordering
from checker.goroutines.primitives import Shared, shown
from checker.goroutines.program import Goroutine, Position, Program
from checker.goroutines.remarks import Remark


class Rule(NamedTuple):
    """Rules of one position with the same `choice` exclude each other."""

    guard: Sequence[str]
    effects: Sequence[str]
    choice: int = 0
    # For an unbuffered send: the receiver's half of the step. One of these must be enabled too.
    partners: tuple["Rule", ...] = ()

    @property
    def condition(self) -> str:
        partners = [either([rule.condition for rule in self.partners])] if self.partners else []
        return both([*self.guard, *partners])


class Terms:
    def __init__(self, program: Program) -> None:
        self.program, self.ordering = program, Ordering(program)
        # The objects that the generated source refers to.
        self.constants: dict[str, Any] = {}
        self._notes: dict[tuple[Goroutine, str, str], str] = {}
        self._listings: dict[Shared[Any], list[Enum]] = {}
        self._numbers = {known: {at: n for n, at in enumerate(known.positions)} for known in program.goroutines}

    def constant(self, value: object) -> str:
        if value is None or type(value) in (bool, int):
            return repr(value)
        name = f"_constant{len(self.constants)}"
        self.constants[name] = value
        return name

    def listing(self, variable: Shared[Any]) -> list[Enum]:
        """What stands in the state for each of the `values` of a variable that holds channels or the like."""
        if variable not in self._listings:
            labels = list(map(shown, variable.values))
            labels = [f"{text} ({n + 1})" if labels.count(text) > 1 else text for n, text in enumerate(labels)]
            make_enum: Any = Enum
            self._listings[variable] = list(make_enum("Value", {f"V{n}": text for n, text in enumerate(labels)}))
        return self._listings[variable]

    def stored(self, variable: Shared[Any], value: object) -> object:
        return self.listing(variable)[variable.values.index(value)] if variable._is_listed else value

    def field(self, known: Any) -> str:
        return f"state.shared.{self.program.objects[known]}"

    def position(self, goroutine: Goroutine, at: Position | None) -> str:
        return f"_At_{goroutine.name}.{'FINISHED' if at is None else f'P{self._numbers[goroutine][at]}'}"

    def is_at(self, goroutine: Goroutine, positions: Sequence[Position]) -> str:
        return either([f"state.goroutines.{goroutine.name} is {self.position(goroutine, at)}" for at in positions])

    def is_running(self, goroutine: Goroutine) -> str:
        name = goroutine.name
        return f"state.goroutines.{name} not in (_At_{name}.NOT_STARTED, _At_{name}.FINISHED)"

    def move(self, goroutine: Goroutine, to: Node | Position | None) -> str:
        position = self.position(goroutine, Position(to) if isinstance(to, Node) else to)
        return f"state.goroutines.{goroutine.name} = {position}"

    def note(self, goroutine: Goroutine, node: Node, text: str) -> str:
        if (key := (goroutine, node.function, text)) not in self._notes:
            self._notes[key] = f"note({self.constant(Remark.of(goroutine.name, node.function, text))})"
        return self._notes[key]


def either(conditions: Sequence[str]) -> str:
    return f"({' or '.join(conditions)})" if conditions else "False"


def both(conditions: Sequence[str]) -> str:
    return f"({' and '.join(conditions)})" if conditions else "True"
