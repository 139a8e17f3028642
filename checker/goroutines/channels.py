"""Channels and `select`."""

import dis
import itertools
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from inspect import CO_GENERATOR
from types import CodeType, FrameType
from typing import Any, Generic, NoReturn, TypeVar, cast

from checker.goroutines.operations import GoObject, Verb, current, perform
from checker.goroutines.primitives import listed, panic, shown
from checker.goroutines.results import Case, Outcome, Received, Selected
from checker.language.errors import ModelError
from checker.sync.rules import CLOSE_OF_CLOSED, SEND_ON_CLOSED

T = TypeVar("T")
MAX_CAPACITY = 1_000
# For a loop over a channel that does not repeat itself.
MAX_TURNS, _MAX_PATHS = 32, 256


@lru_cache(maxsize=4096, typed=True)
def _case(kind: str, channel: "Channel[Any]", _identity: int, value: Any = None) -> Case:
    """A channel gives the same object for the same case, so that `is` means what it seems to."""
    return Case(kind, channel, value)


@dataclass(frozen=True)
class Channel(GoObject, Generic[T]):
    """`values` are what it can carry, with the zero value first. By default it is a `chan struct{}`."""

    name: str
    capacity: int = 0
    values: Sequence[T] = cast(Any, (None,))

    def __post_init__(self) -> None:
        if type(self.capacity) is not int or not 0 <= self.capacity <= MAX_CAPACITY:
            raise ModelError(f"{self.name} must have a capacity of 0 to {MAX_CAPACITY}")
        self.__dict__.update(values=listed(self.name, self.values))

    def sending(self, value: T = cast(Any, None)) -> Case:  # noqa: B008
        if value not in self.values and self != NIL:
            raise ModelError(f"{self.name} cannot carry {value!r}", "Add it to the channel's `values`.")
        return _case("send", self, id(self), None if self == NIL else value)

    def receiving(self) -> Case:
        return _case("receive", self, id(self))

    def _text_of(self, case: Case) -> str:
        sent = "" if self.values == (None,) else f" {shown(case.value)}"
        return f"{self.name} <-{sent}" if case.kind == "send" else f"<-{self.name}"

    def send(self, value: T = cast(Any, None)) -> None:  # noqa: B008
        select(self.sending(value))

    def recv(self, *, idle: bool = False) -> Received[T]:
        """`value, ok := <-channel`. An `idle` wait is for work that may never come, and is no deadlock."""
        _, value, ok = select(self.receiving(), idle=idle)
        return Received(value, ok)

    def close(self) -> None:
        if self == NIL:
            panic("close of nil channel")
        perform(Verb.CLOSE, f"close({self.name})", self, panic=CLOSE_OF_CLOSED)

    def range(self, *, idle: bool = False) -> "_Range[T]":
        """`for value in channel.range(idle=True)` is a loop over the channel whose waits are idle."""
        return _Range(self, idle)

    def __iter__(self) -> Iterator[T]:
        return _Range(self, False).begun_in(sys._getframe(1))

    def __len__(self) -> int:
        if not self.capacity:
            return 0
        return cast(int, perform(Verb.LEN, f"len({self.name})", self, outcomes=range(self.capacity + 1)))

    def __bool__(self) -> bool:
        """Whether it is not nil, however much it holds."""
        return True

    @property
    def _owner(self) -> GoObject:
        """The object whose state says whether it is ready."""
        return self

    def _receipts(self, case: Case) -> list[Outcome]:
        return [*(Outcome(case, value) for value in self.values), Outcome(case, self.values[0], ok=False)]


@dataclass(frozen=True)
class _Range(Generic[T]):
    channel: Channel[T]
    idle: bool

    def __iter__(self) -> Iterator[T]:
        return self.begun_in(sys._getframe(1))

    def begun_in(self, frame: FrameType) -> Iterator[T]:
        """Only a `for` statement hides no state, as enumerate, a comprehension or a generator's consumer would."""
        code = frame.f_code
        if frame.f_lasti in _starts_of_for(code) and code.co_name[0] != "<" and not code.co_flags & CO_GENERATOR:
            current().ranging.add(frame)
            return self._values(itertools.count())
        # Its paths never meet again, so each turn multiplies them.
        branches = len(self.channel.values)
        return self._values(turn for turn in range(MAX_TURNS + 1) if branches**turn <= _MAX_PATHS)

    def _values(self, turns: Iterable[int]) -> Iterator[T]:
        for _ in turns:
            value, ok = self.channel.recv(idle=self.idle)
            if not ok:
                return
            yield value
        cut_off()


def cut_off() -> None:
    perform(Verb.OVERRUN, "one more turn of a loop that does not repeat itself", outcomes=())


@cache
def _starts_of_for(code: CodeType) -> set[int]:
    steps = (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    return {
        one.offset for one, other in itertools.pairwise(steps) if (one.opname, other.opname) == ("GET_ITER", "FOR_ITER")
    }


@dataclass(frozen=True)
class ReceiveOnly(Channel[None]):
    """The channel of a context, which is only ever closed, or of a timer, which never is."""

    source: Any = field(kw_only=True, repr=False)
    closes: bool = field(kw_only=True, repr=False)

    def __bool__(self) -> bool:
        if self.closes:
            advice = "Test `context.err() is not None`, or receive from it. Compare with NIL to test for a nil channel."
            raise ModelError(f"{self.name} is a channel, and is true whether or not the context is done", advice)
        return True

    def sending(self, value: None = None) -> NoReturn:
        raise ModelError(f"nothing can be sent on {self.name}", "It is a receive-only channel.")

    def close(self) -> NoReturn:
        raise ModelError(f"{self.name} cannot be closed", "It is a receive-only channel.")

    @property
    def _owner(self) -> GoObject:
        return cast(GoObject, self.source)

    def _receipts(self, case: Case) -> list[Outcome]:
        self.source._check_is_latest()
        return [Outcome(case, ok=not self.closes)]


class _NilChannel(Channel[Any]):
    """A class of its own, so that no channel is nil by its name."""

    def __bool__(self) -> bool:
        return False


NIL: Channel[Any] = _NilChannel("nil")


def select(*cases: Case, idle: bool = False) -> Selected:
    """Takes `channel.sending(value)`, `channel.receiving()`, TIMER and DEFAULT."""
    outcomes = []
    for case in cases:
        if not isinstance(case, Case):
            raise ModelError(
                f"{case!r} is not a case", "Use channel.sending(...), channel.receiving(), TIMER or DEFAULT."
            )
        if case.channel == NIL:
            continue
        if case.channel is not None and case.kind == "receive":
            outcomes += case.channel._receipts(case)
        else:
            outcomes.append(Outcome(case))
    text = str(cases[0]) if len(cases) == 1 else f"select {{{'; '.join(map(str, cases))}}}"
    panics = SEND_ON_CLOSED if any(outcome.case.kind == "send" for outcome in outcomes) else None
    return Selected(*perform(Verb.SELECT, text, outcomes=list(dict.fromkeys(outcomes)), idle=idle, panic=panics))
