"""The steps that a goroutine can take, as data."""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum, auto
from types import FrameType
from typing import Any, NamedTuple, Protocol, Self

from checker.language.errors import ModelError


class Verb(Enum):
    LOCK = auto()
    UNLOCK = auto()
    RLOCK = auto()
    RUNLOCK = auto()
    TRY_LOCK = auto()
    TRY_RLOCK = auto()
    READ = auto()
    WRITE = auto()
    # The argument is an Exchange.
    ATOMIC = auto()
    SELECT = auto()
    CLOSE = auto()
    LEN = auto()
    ADD = auto()
    WAIT = auto()
    # A goroutine that is here is one of a Cond's waiters. Only another's step moves it on.
    PARK = auto()
    SIGNAL = auto()
    BROADCAST = auto()
    # The outcome says whether this caller runs the function.
    ENTER_ONCE = auto()
    LEAVE_ONCE = auto()
    # Of a context or a timer. Here, in RESET and in FIRE the argument is what an AfterFunc will start.
    MAKE = auto()
    # The argument is the error.
    CANCEL = auto()
    ERR = auto()
    STOP = auto()
    RESET = auto()
    FIRE = auto()
    GO = auto()
    STOP_SERVICE = auto()
    # A step that touches nothing shared. The argument has the label of each choice, if there are any.
    LOCAL = auto()
    PANIC = auto()
    # The goroutine's Python raised here. That is an error in the model, if it can be reached.
    RAISE = auto()
    # The goroutine was not followed beyond here. The result is inconclusive, if this can be reached.
    OVERRUN = auto()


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
    # The message of the panic that it may cause, if that would be recovered. It is one more exit, after the outcomes.
    panic: str | None = None

    @property
    def exits(self) -> int:
        return len(self.outcomes) + (self.panic is not None)

    @property
    def starts(self) -> Any:
        """The goroutine that it starts, at once or when a timer fires."""
        return self.target if self.verb is Verb.GO else self.argument if self.verb in (Verb.MAKE, Verb.RESET) else None

    @property
    def objects(self) -> list[Any]:
        """The locks, channels and the like that it works on."""
        if self.verb is Verb.SELECT:
            return [outcome.case.channel._owner for outcome in self.outcomes if outcome.case.channel is not None]
        return [self.target] if isinstance(self.target, GoObject) else []


@dataclass
class Recovered:
    """True once its block has ended in a panic."""

    message: str | None = None

    def __bool__(self) -> bool:
        return self.message is not None


class Panicking(BaseException):
    """Unwinds a goroutine's function as far as a `recover` block. `except Exception` lets it pass."""


class Recorder(Protocol):
    functions: list[str]
    made: list["GoObject"]
    # One for each `recover` block that is open, with the message of a panic that is on its way there.
    recovering: list[Recovered]
    # The frames whose `for` statement has just started on a channel.
    ranging: set[FrameType]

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
    panic: str | None = None,
) -> Any:
    if not isinstance(text, str):
        raise ModelError(f"{text!r} is not a text", "Describe the step with a string.")
    run = current()
    return run.perform(
        Operation(verb, text, target, argument, tuple(outcomes), idle, panic if run.recovering else None)
    )
