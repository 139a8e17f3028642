"""The steps that a goroutine can take, as data."""

from collections.abc import Sequence
from contextvars import ContextVar
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol, Self

from checker.language.errors import ModelError


class Verb(Enum):
    LOCK = auto()
    UNLOCK = auto()
    RLOCK = auto()
    RUNLOCK = auto()
    READ = auto()
    WRITE = auto()
    # The argument is an Exchange.
    ATOMIC = auto()
    SELECT = auto()
    CLOSE = auto()
    ADD = auto()
    WAIT = auto()
    GO = auto()
    STOP_SERVICE = auto()
    # A step that touches nothing shared. The argument has the label of each choice, if there are any.
    LOCAL = auto()
    PANIC = auto()
    # The goroutine's Python raised here. That is an error in the model, if it can be reached.
    RAISE = auto()


class Exchange(NamedTuple):
    """What an atomic operation does."""

    # Each old value with the new one.
    table: tuple[tuple[Any, Any], ...]
    loads: bool
    # The old values that it replaces, if only by themselves.
    stores_over: tuple[Any, ...]


class Operation(NamedTuple):
    verb: Verb
    text: str
    target: Any = None
    argument: Any = None
    outcomes: tuple[Any, ...] = (None,)
    idle: bool = False


class Recorder(Protocol):
    functions: list[str]
    made: list["GoObject"]

    def perform(self, operation: Operation) -> Any:
        """Returns one of the operation's outcomes."""


recorder: ContextVar[Recorder] = ContextVar("recorder")


class GoObject:
    """A lock, a variable, a channel or the like. A run keeps a list of those that it makes."""

    name: str

    def __new__(cls, *_: object, **__: object) -> Self:
        made = super().__new__(cls)
        if run := recorder.get(None):
            run.made.append(made)
        return made


def current() -> Recorder:
    found = recorder.get(None)
    if found is None:
        raise ModelError("this can only be done by a goroutine", "A property reads a variable with `state.value(...)`.")
    return found


def perform(
    verb: Verb,
    text: str,
    target: Any = None,
    argument: Any = None,
    outcomes: Sequence[Any] = (None,),
    idle: bool = False,
) -> Any:
    if not isinstance(text, str):
        raise ModelError(f"{text!r} is not a text", "Describe the step with a string.")
    return current().perform(Operation(verb, text, target, argument, tuple(outcomes), idle))
