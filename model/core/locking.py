"""How the model takes an application's lock."""

from checker import require
from checker.process import Step, Steps
from model.core.objects import App, Application, Core

WAIT_FOR_LOCK = Step("get_lock", "The application's lock is free again.", go="Application.Lock", rare=True)


def lock(application: Application) -> Steps:
    """A pause only if the lock is held. Where the order matters, the caller has a pause of its own."""
    if not application.lock.try_lock():
        yield WAIT_FOR_LOCK, application.lock.lock()


def lock_for_pick(application: Application) -> None:
    """The scheduler has changed nothing yet, so its whole step can wait for the lock."""
    require(application.lock.try_lock())


def lock_within_pick(core: Core, held: App, app: App) -> Steps:
    """The scheduler holds the lock of `held`, and Go's locks are not reentrant."""
    if app is held:
        yield WAIT_FOR_LOCK
        require(False)
    lock_for_pick(core.apps[app])
