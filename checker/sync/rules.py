"""When a lock or a channel lets a goroutine pass, and what that changes. Both styles of goroutine use these.

Locks follow src/sync/rwmutex.go, and channels the language specification.
"""

from enum import Enum
from typing import TYPE_CHECKING, Annotated, Any

from checker.language.markers import Queue, Range
from checker.language.records import Record

MAX_READERS = 31
UNLOCK_OF_UNLOCKED = "unlock of unlocked mutex"
RUNLOCK_OF_UNLOCKED = "RUnlock of unlocked RWMutex"
SEND_ON_CLOSED = "send on closed channel"
CLOSE_OF_CLOSED = "close of closed channel"


class Writer(Enum):
    FREE = "free"
    PENDING = "pending"
    HELD = "held"


class WriterState(Record):
    writer: Writer

    def _has_no_writer(self) -> bool:
        """None holds the lock, and none waits for its readers. Only then does a reader or a writer get further."""
        return self.writer is Writer.FREE

    def _is_held(self) -> bool:
        return self.writer is Writer.HELD

    def _hold(self) -> None:
        self.writer = Writer.HELD

    def _release(self) -> None:
        self.writer = Writer.FREE


class LockState(WriterState):
    readers: Annotated[int, Range(0, MAX_READERS)]

    def _has_readers(self) -> bool:
        return self.readers != 0

    def _announce(self) -> None:
        """A writer that finds readers keeps new ones out, and waits."""
        self.writer = Writer.PENDING

    def _admit(self, readers: int) -> None:
        self.readers += readers

    def _leave(self) -> None:
        self.readers -= 1


class ChannelState(Record):
    """A subclass with a capacity adds the field `buffer`."""

    closed: bool
    if TYPE_CHECKING:
        buffer: Queue[Any]

    def _has_room(self, capacity: int) -> bool:
        return not self.closed and len(self.buffer) < capacity

    def _has_value(self) -> bool:
        """Also once it is closed."""
        return len(self.buffer) > 0

    def _is_drained(self) -> bool:
        return self.closed and not self.buffer

    def _close(self) -> None:
        self.closed = True
