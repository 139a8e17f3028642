"""What the properties of a goroutine spec are about."""

from typing import TypeVar

from checker.goroutines.primitives import Mutex, Shared
from checker.language.definition import Function, Kind, Property
from checker.language.records import Record

T = TypeVar("T")

RACE, PANIC, DEADLOCK, LEAK = "no-data-race", "no-panic", "no-deadlock", "no-goroutine-leak"
_BUILT_IN = {
    RACE: (
        Kind.ALWAYS,
        "No two goroutines access one plain variable, one of them writing, with no order between the accesses.",
    ),
    PANIC: (Kind.ALWAYS, "No step is a panic or a fatal error."),
    DEADLOCK: (
        Kind.DEADLOCK,
        "No goroutine is ever blocked for good, even if others run on. An idle wait does not count.",
    ),
    LEAK: (Kind.DEADLOCK, "Once a service is stopped and everything else has finished, its goroutines can end."),
}


class GoState(Record):
    """What a property can ask. A goroutine is named by its function; with several copies, any one counts."""

    panicked: bool

    def value(self, variable: Shared[T]) -> T:
        raise NotImplementedError

    def has_value(self, variable: Shared[T], wanted: T) -> bool:
        """This also serves a variable that holds channels or the like."""
        raise NotImplementedError

    def is_running(self, goroutine: Function) -> bool:
        raise NotImplementedError

    def has_finished(self, goroutine: Function) -> bool:
        """It was started, and no copy is running."""
        raise NotImplementedError

    def is_blocked(self, goroutine: Function) -> bool:
        raise NotImplementedError

    def is_at(self, goroutine: Function, subject: str) -> bool:
        """Its next step is this `work`."""
        raise NotImplementedError

    def holds(self, goroutine: Function, subject: Mutex) -> bool:
        raise NotImplementedError


def built_in_properties(has_services: bool) -> dict[str, Property]:
    """Their clauses are written with the program."""
    return {name: Property(name, *rest) for name, rest in _BUILT_IN.items() if name != LEAK or has_services}
