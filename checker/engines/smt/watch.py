"""Stops z3 at a limit or on Ctrl-C. Its own limits on time and memory would bind the whole process."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import TypeVar

from checker.engines.native.memory import require_addresses, used_bytes

T = TypeVar("T")

_SECONDS_BETWEEN_LOOKS = 0.01
# z3 goes on allocating for a moment after it is told to stop.
_SAFE_SHARE = 0.9
# Under `ulimit -v`. z3 does not survive every allocation that fails, so it is stopped well before one does.
_SPARE_ADDRESSES = 96 << 20


class Stopped(Exception):
    """The work was cancelled, or its time ran out."""


class Watch:
    def __init__(self, memory: int | None = None, deadline: float | None = None) -> None:
        """`memory` is for the whole process, and `deadline` is on the clock of time.monotonic."""
        self._memory = math.inf if memory is None else memory * _SAFE_SHARE
        self._deadline = math.inf if deadline is None else deadline
        self._is_cancelled = False
        self._next_look = -math.inf

    def cancel(self) -> None:
        """From any thread."""
        self._is_cancelled = True

    def look(self) -> None:
        """Raises Stopped or MemoryError if the work must end. Cheap enough for an inner loop."""
        now = time.monotonic()
        if self._is_cancelled or now >= self._deadline:
            raise Stopped
        if now >= self._next_look:
            if used_bytes() > self._memory:
                raise MemoryError
            require_addresses(_SPARE_ADDRESSES)
            self._next_look = now + _SECONDS_BETWEEN_LOOKS

    def run(self, work: Callable[[], T], interrupt: Callable[[], None]) -> T:
        """Works on another thread, so that this one can watch the limits and receive Ctrl-C."""
        self.look()
        result: Future[T] = Future()
        try:
            start(work, result)
            while not wait([result], _SECONDS_BETWEEN_LOOKS).done:
                self.look()
        finally:
            # Repeated, since z3 forgets an interruption that comes before it has begun.
            while not (result.cancel() or wait([result], 0).done):
                interrupt()
                time.sleep(_SECONDS_BETWEEN_LOOKS)
        return result.result()


def start(work: Callable[[], T], result: Future[T]) -> None:
    """Works on a new thread. If there is no room for one, the result is a MemoryError."""

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work())
            except BaseException as error:
                result.set_exception(error)

    try:
        Thread(target=run).start()
    except RuntimeError:
        result.set_exception(MemoryError())
