"""pkg/scheduler/ugm/manager.go, for one user with no limits."""

from checker import note
from checker.process import Step, Steps
from model.core import fixes
from model.core.objects import App, Core, UserTracker

DELETE_TRACKER = Step("delete_tracker", "The user's tracker, which was empty, is deleted.", go="Manager.Lock")


def ensure_tracker(core: Core) -> None:
    """Manager.getUserTracker."""
    if core.ACCOUNTS:
        core.user.exists = core.user.has_queues = True


def increase(core: Core, app: App) -> None:
    """Manager.IncreaseTrackedResource."""
    if core.ACCOUNTS:
        ensure_tracker(core)
        core.user.applications.add(app)
        core.user.usage, core.user.was_charged = core.user.usage + 1, True


def decrease(core: Core, app: App, amount: int, remove_app: bool) -> Steps:
    """Manager.DecreaseTrackedResource."""
    if not (core.ACCOUNTS and core.user.has_queues):
        return
    if core.user.was_charged:
        core.user.usage -= amount
    if remove_app:
        core.user.applications.discard(app)
    if is_empty(core.user):
        core.user.has_queues = False
        yield DELETE_TRACKER
        if not is_empty(core.user):
            if fixes.RECHECK_EMPTY_TRACKER:
                return
            note("it has been charged in the meantime")
        core.user = UserTracker()


def is_empty(user: UserTracker) -> bool:
    return not user.applications and user.usage == 0
