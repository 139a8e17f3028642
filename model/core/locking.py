"""How the model takes an application's lock."""

from checker.process import Step, Steps
from model.core.objects import Application

WAIT_FOR_LOCK = Step("get_lock", "The application's lock is free again.", go="Application.Lock", rare=True)


def lock(application: Application) -> Steps:
    """A pause only if the lock is held. Where the order matters, the caller has a pause of its own."""
    if not application.lock.try_lock():
        yield WAIT_FOR_LOCK, application.lock.lock()
