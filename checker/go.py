"""The public API for goroutines: the names in `__all__`."""

from checker.goroutines.primitives import (
    NIL,
    Atomic,
    Channel,
    Mutex,
    RWMutex,
    Service,
    Variable,
    WaitGroup,
    choose,
    go,
    in_go,
    panic,
    select,
    work,
)
from checker.goroutines.results import DEFAULT, TIMER
from checker.goroutines.spec import GoSpec
from checker.goroutines.state import GoState

__all__ = [
    "DEFAULT",
    "NIL",
    "TIMER",
    "Atomic",
    "Channel",
    "GoSpec",
    "GoState",
    "Mutex",
    "RWMutex",
    "Service",
    "Variable",
    "WaitGroup",
    "choose",
    "go",
    "in_go",
    "panic",
    "select",
    "work",
]
