"""The properties that `applications` and `gang` share."""

from checker import Spec
from model.applications.world import World
from model.core.application_state import CoreState
from model.core.objects import App


def no_crash(world: World) -> bool:
    """No step uses a nil queue, link or counter."""
    return not world.core.has_panicked


def completed_is_empty(world: World, app: App) -> bool:
    """A Completed application of the core has no pending ask or allocation; a Completing one, no real allocation."""
    application = world.core.applications[app]
    if world.core.has_panicked:
        return True
    if application.state is CoreState.COMPLETED:
        return application.pending == 0 and not application.allocations
    return application.state is not CoreState.COMPLETING or not world.has_real_allocation(app)


def declare(spec: Spec) -> None:
    spec.always("no-crash")(no_crash)
    spec.always("completed-is-empty")(completed_is_empty)
