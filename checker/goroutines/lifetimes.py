"""Contexts and timers. Both start to live when they are made, so making one in a goroutine is a step."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Self, cast

from checker.goroutines.channels import Channel, ReceiveOnly
from checker.goroutines.operations import GoObject, Verb, current, perform, recorder
from checker.goroutines.primitives import Service, Start, start_of
from checker.language.errors import ModelError


@dataclass(frozen=True)
class Lifetime(GoObject):
    name: str
    # Otherwise it is there from the start.
    _is_made_by_step: bool = field(init=False, repr=False, default_factory=lambda: recorder.get(None) is not None)

    def _make(self, text: str, start: Start | None = None) -> None:
        if not isinstance(self.name, str):
            raise ModelError(
                f"{self.name!r} is not a name", "Give a name. Time has no length here, so there are no durations."
            )
        if self._is_made_by_step:
            perform(Verb.MAKE, f"{self.name} := {text}", self, start)

    def _perform(self, verb: Verb, call: str, argument: object = None, outcomes: tuple[Any, ...] = (None,)) -> Any:
        self._check_is_latest()
        return perform(verb, f"{self.name}.{call}", self, argument, outcomes)

    def _check_is_latest(self) -> None:
        """The state has one place for each name, which the latest object takes over."""
        namesakes = [made for made in current().made if isinstance(made, Lifetime) and made == self]
        if any(made is self for made in namesakes[:-1]):
            raise ModelError(f"this {self.name} is used after another has been made", "Give each a name of its own.")


class ContextError(Enum):
    CANCELED = "context canceled"
    DEADLINE_EXCEEDED = "context deadline exceeded"


CANCELED, DEADLINE_EXCEEDED = ContextError.CANCELED, ContextError.DEADLINE_EXCEEDED


@dataclass(frozen=True)
class Context(Lifetime):
    """A context.Context with its cancel function. One with a `timeout` may expire at any moment."""

    parent: "Context | None" = None
    timeout: bool = field(default=False, kw_only=True)
    _done: Channel[None] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.parent, Context | None):
            raise ModelError(f"the parent of {self.name} is {self.parent!r}, which is not a Context")
        if self.parent and self._is_made_by_step:
            self.parent._check_is_latest()
        self.__dict__.update(_done=ReceiveOnly(f"{self.name}.Done()", source=self, closes=True))
        parent = self.parent.name if self.parent else "Background"
        self._make(f"{'WithTimeout' if self.timeout else 'WithCancel'}({parent})")

    def with_cancel(self, name: str) -> "Context":
        return Context(name, self)

    def with_timeout(self, name: str) -> "Context":
        return Context(name, self, timeout=True)

    with_deadline = with_timeout

    def cancel(self) -> None:
        self._perform(Verb.CANCEL, "cancel()", CANCELED)

    def done(self) -> Channel[None]:
        return self._done

    def err(self) -> ContextError | None:
        can_expire = any(known.timeout for known in self._lineage)
        errors = (None, CANCELED, DEADLINE_EXCEEDED) if can_expire else (None, CANCELED)
        return cast(ContextError | None, self._perform(Verb.ERR, "Err()", outcomes=errors))

    def _check_is_latest(self) -> None:
        super()._check_is_latest()
        if self.parent:
            self.parent._check_is_latest()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """`defer cancel()`."""
        self.cancel()

    @property
    def _lineage(self) -> list["Context"]:
        """Itself and its ancestors."""
        return [self, *(self.parent._lineage if self.parent else [])]


@dataclass(frozen=True)
class Clock(Lifetime):
    """What timers, tickers and AfterFuncs share. One that is running may fire at any moment."""

    stopped: bool = field(default=False, kw_only=True)

    def stop(self) -> bool:
        """Whether it was running."""
        return cast(bool, self._perform(Verb.STOP, "Stop()", outcomes=(True, False)))

    def reset(self) -> bool:
        """Whether it was running."""
        return cast(bool, self._perform(Verb.RESET, "Reset()", self._start(), (True, False)))

    def _start(self) -> Start | None:
        return None


@dataclass(frozen=True)
class Timer(Clock):
    """time.Timer since Go 1.23: it counts as running until `c` is received from, and no stale value outlives a stop."""

    c: Channel[None] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        self.__dict__.update(c=ReceiveOnly(f"{self.name}.C", source=self, closes=False))
        self._make(f"New{type(self).__name__}()")


class Ticker(Timer):
    """time.Ticker: a timer that runs on after each tick."""


@dataclass(frozen=True, init=False)
class AfterFunc(Clock):
    """time.AfterFunc: each time it fires, it starts the function as `go` would."""

    _go: tuple[Any, ...] = field(init=False, repr=False, compare=False)

    def __init__(
        self,
        name: str,
        function: Callable[..., object],
        *args: object,
        stopped: bool = False,
        service: Service | None = None,
        at_most: int = 3,
    ) -> None:
        super().__init__(name, stopped=stopped)
        self.__dict__.update(_go=(function, args, service, at_most))
        if not stopped and not self._is_made_by_step:
            advice = "Make it in a goroutine, or give `stopped=True` here and call reset() there."
            raise ModelError(f"only a goroutine can start {name}", advice)
        self._make("AfterFunc()", None if stopped else self._start())

    def _start(self) -> Start:
        return start_of(*self._go)
