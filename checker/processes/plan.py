"""What is known of a spec's processes in one configuration: where each can pause, and the steps between."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from checker.language.components import Path
from checker.language.definition import Function
from checker.language.errors import ModelError, suggest
from checker.language.shapes import ScalarShape, Shape
from checker.processes.keeping import Layout
from checker.processes.resumable import Stop
from checker.processes.steps import Declared, Step

# The field of the state that holds the processes.
FIELD = "goroutines"
COPY = "copy"


@dataclass(eq=False)
class Point:
    """A pause, with the calls that lead to it, outermost first."""

    stops: tuple[Stop, ...]
    layout: Layout
    # Its value in the state.
    code: Enum | None = None

    @property
    def own_stop(self) -> Stop:
        """The innermost that is in the model, and not in a lock or a channel."""
        return next((stop for stop in reversed(self.stops) if not stop.owner.is_library), self.stops[0])

    @property
    def step(self) -> Step | None:
        return next((stop.step for stop in reversed(self.stops) if stop.step), None)

    @property
    def text(self) -> str:
        own, last = self.own_stop, self.stops[-1]
        return " ".join(filter(None, [own.text, last.text if last is not own else ""]))

    @property
    def label(self) -> str:
        return self.step.name if self.step else self.text or f"in {self.own_stop.owner.name}"

    def is_called(self, words: str) -> bool:
        return any(words in stop.words for stop in self.stops)


@dataclass(eq=False)
class Move:
    """A step of a process, from any of the pauses that give it its name."""

    name: str
    points: tuple[Point, ...] = ()
    choices: dict[str, ScalarShape] = field(default_factory=dict)
    # That of its action, once there is one.
    function: Function | None = None


@dataclass(eq=False)
class Plan:
    declared: Declared
    # Its parameters: parts of the state, the members that it runs for, and what `go` gives it.
    parts: dict[str, Path]
    members: dict[str, Shape]
    given: dict[str, Shape]
    points: dict[tuple[Stop, ...], Point] = field(default_factory=dict)
    moves: dict[str, Move] = field(default_factory=dict)
    # Its first step touches nothing, so it is taken when the process is started.
    is_eager: bool = False
    # It keeps no local, so its copies are only counted.
    is_crowd: bool = False
    # What its pauses are called, in any configuration.
    words: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        return self.declared.action.name

    @property
    def function(self) -> Function:
        return self.declared.action.function

    @property
    def has_copies(self) -> bool:
        """Whether they are a dimension of its state."""
        return self.declared.at_most > 1 and not self.is_crowd

    @property
    def waiting_points(self) -> tuple[Point, ...]:
        return tuple(point for point in self.points.values() if point.stops[-1].guard)

    def move_name(self, point: Point) -> str:
        function = point.own_stop.owner
        if point.step:
            return point.step.name
        return self.name if function is point.stops[0].owner else f"{self.name}.{function.name}"

    def choice_name(self, name: str) -> str:
        return f"{name}_" if name in (*self.members, COPY, "state") else name

    def points_called(self, pause: Any) -> tuple[Point, ...]:
        words = pause.name if isinstance(pause, Step) else pause
        found = tuple(point for point in self.points.values() if point.is_called(words))
        if not found and words not in self.words:
            raise ModelError(f"{self.name} has no pause called {words!r}", suggest(str(words), sorted(self.words)))
        return found


def plan_in(state: type, process: Any) -> Plan:
    plans: dict[Function, Plan] | None = getattr(state, "_plans", None)
    name = getattr(process, "__name__", process)
    if plans is None:
        advice = "Give the whole state first, and list the function with `spec.process()`."
        raise ModelError(f"this is not the state of a spec that has the process {name}", advice)
    if process not in plans:
        advice = "Give the function itself, and list it with `spec.process()`, or for `go` with `on_demand=True`."
        raise ModelError(f"{name} is not a process of this spec", advice)
    return plans[process]
