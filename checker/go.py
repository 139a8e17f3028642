"""The public API for goroutines: the names in `__all__`."""

from checker.goroutines.channels import NIL, Channel, select
from checker.goroutines.lifetimes import CANCELED, DEADLINE_EXCEEDED, AfterFunc, Context, Ticker, Timer
from checker.goroutines.primitives import (
    Atomic,
    Mutex,
    RWMutex,
    Service,
    Variable,
    WaitGroup,
    choose,
    go,
    in_go,
    panic,
    recover,
    work,
)
from checker.goroutines.results import DEFAULT, TIMER
from checker.goroutines.spec import GoSpec
from checker.goroutines.state import GoState
from checker.goroutines.waits import Cond, Once

__all__ = [
    "CANCELED",
    "DEADLINE_EXCEEDED",
    "DEFAULT",
    "NIL",
    "TIMER",
    "AfterFunc",
    "Atomic",
    "Channel",
    "Cond",
    "Context",
    "GoSpec",
    "GoState",
    "Mutex",
    "Once",
    "RWMutex",
    "Service",
    "Ticker",
    "Timer",
    "Variable",
    "WaitGroup",
    "choose",
    "go",
    "in_go",
    "panic",
    "recover",
    "select",
    "work",
]
