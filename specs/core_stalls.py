"""When the core has stopped for good."""

from checker.process import is_at, is_blocked
from model.core import goroutines
from model.core.locking import WAIT_FOR_LOCK
from model.core.objects import Core


def no_stall(core: Core) -> bool:
    """No goroutine waits for a lock that it holds, and none panics."""
    # Without the user's usage, only the scheduler holds a lock from one step to the next.
    waits = is_at(core, goroutines.schedule, WAIT_FOR_LOCK) and is_blocked(core, goroutines.schedule)
    return not waits and not core.history.has_panicked


def panics(before: Core, after: Core) -> bool:
    return after.history.has_panicked and not before.history.has_panicked
