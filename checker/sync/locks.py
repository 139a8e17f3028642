"""sync.Mutex and sync.RWMutex as fields of a state. The methods that can wait are for `yield`."""

from typing import Annotated

from checker.language.effects import require
from checker.language.markers import Range
from checker.processes.steps import Steps
from checker.sync.rules import MAX_READERS, RUNLOCK_OF_UNLOCKED, UNLOCK_OF_UNLOCKED, LockState, WriterState


class Mutex(WriterState):
    """sync.Mutex."""

    @property
    def is_locked(self) -> bool:
        return self._is_held()

    def lock(self) -> Steps:
        yield
        require(self._has_no_writer())
        self._hold()

    def try_lock(self) -> bool:
        if not self._has_no_writer():
            return False
        self._hold()
        return True

    def unlock(self) -> None:
        assert self._is_held(), UNLOCK_OF_UNLOCKED
        self._release()


class RWMutex(LockState):
    """sync.RWMutex. Once a writer waits no new reader gets in, and Unlock lets the waiting readers in first."""

    parked: Annotated[int, Range(0, MAX_READERS)]
    # Changes each time that the parked readers are let in, which is how they know.
    batch: bool

    @property
    def is_locked(self) -> bool:
        """Whether a writer holds it or waits for it."""
        return not self._has_no_writer()

    def lock(self) -> Steps:
        yield
        require(self._has_no_writer())
        if self._has_readers():
            self._announce()
            yield "waits for the readers"
            require(not self._has_readers())
        self._hold()

    def try_lock(self) -> bool:
        if not self._has_no_writer() or self._has_readers():
            return False
        self._hold()
        return True

    def unlock(self) -> None:
        assert self._is_held(), UNLOCK_OF_UNLOCKED
        self._release()
        if self.parked:
            self._admit(self.parked)
            self.parked, self.batch = 0, not self.batch

    def rlock(self) -> Steps:
        yield
        if self.try_rlock():
            return
        self.parked += 1
        batch = self.batch
        yield "waits for the writer"
        require(self.batch != batch)

    def try_rlock(self) -> bool:
        if not self._has_no_writer():
            return False
        self._admit(1)
        return True

    def runlock(self) -> None:
        assert self._has_readers(), RUNLOCK_OF_UNLOCKED
        self._leave()
