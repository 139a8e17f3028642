"""sync.Cond and sync.Once."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

from checker.goroutines.operations import GoObject, Verb, perform
from checker.goroutines.primitives import Mutex, RWMutex
from checker.language.errors import ModelError


@dataclass(frozen=True)
class Cond(GoObject):
    """sync.Cond. With `reading`, its locker is the RLocker of an RWMutex."""

    name: str
    lock: Mutex
    reading: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.lock, RWMutex if self.reading else Mutex):
            wanted = "an RWMutex" if self.reading else "a Mutex or an RWMutex"
            raise ModelError(f"{self.name} needs {wanted}, and is given {self.lock!r}")

    def wait(self, *, idle: bool = False) -> None:
        """An `idle` wait is for work that may never come, and is no deadlock."""
        unlock, lock = (Verb.RUNLOCK, Verb.RLOCK) if self.reading else (Verb.UNLOCK, Verb.LOCK)
        # The unlock leads straight to the parked position, so no signal falls between the two.
        perform(unlock, f"{self.name}.Wait() unlocks {self.lock.name}", self.lock)
        perform(Verb.PARK, f"{self.name}.Wait()", self, idle=idle)
        perform(
            lock,
            f"{self.lock.name}.{'RLock' if self.reading else 'Lock'}() at the end of {self.name}.Wait()",
            self.lock,
        )

    def signal(self) -> None:
        perform(Verb.SIGNAL, f"{self.name}.Signal()", self)

    def broadcast(self) -> None:
        perform(Verb.BROADCAST, f"{self.name}.Broadcast()", self)


@dataclass(frozen=True)
class Once(GoObject):
    """sync.Once."""

    name: str

    def do(self, function: Callable[..., object], *args: object) -> None:
        """The first caller runs it, and the others wait until it has returned or panicked."""
        if not callable(function):
            raise ModelError(f"{self.name} cannot do {function!r}", "Pass a function, without calling it.")
        plain = inspect.unwrap(function)
        if inspect.isgeneratorfunction(plain) or inspect.iscoroutinefunction(plain):
            raise ModelError(f"a call of {plain.__name__} does not run it", "Pass a plain function.")
        if perform(Verb.ENTER_ONCE, f"{self.name}.Do()", self, outcomes=(True, False)):
            try:
                function(*args)
            finally:
                perform(Verb.LEAVE_ONCE, f"{self.name}.Do() returns", self)
