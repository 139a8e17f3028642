"""The core's timers. They are slow: the work under way when one is armed ends before it fires."""

from checker import require
from model.applications.core import partition, timeouts
from model.applications.core.objects import Timer
from model.applications.turns import is_quiet, take_core_turn, take_turn
from model.applications.world import World
from model.core.objects import App


def time_passes(world: World) -> None:
    """Nothing is under way, and time passes until the timers are about to fire."""
    timed = world.core.applications
    require(any(Timer.ARMED in (timed[app].state_timer, timed[app].placeholder_timer) for app in App))
    require(is_quiet(world) and not any(is_firing(world, app) for app in App))
    for application in timed.values():
        if application.state_timer is Timer.ARMED:
            application.state_timer = Timer.DUE
        if application.placeholder_timer is Timer.ARMED:
            application.placeholder_timer = Timer.DUE


def is_firing(world: World, app: App) -> bool:
    application = world.core.applications[app]
    return application.has_stale_firing or application.placeholder_timer is Timer.FIRED


def completing_timeout(world: World, app: App) -> None:
    """{app} has been Completing for 30 seconds."""
    take_core_turn(world)
    require(world.core.applications[app].state_timer is Timer.DUE)
    timeouts.timeout_state_timer(world, app)
    partition.collect_garbage(world)


def placeholder_timer_fires(world: World, app: App) -> None:
    """The placeholder timer of {app} fires, and its goroutine waits for the application's lock."""
    take_turn(world)
    application = world.core.applications[app]
    require(application.placeholder_timer is Timer.DUE and not application.has_stale_firing)
    application.placeholder_timer = Timer.FIRED


def placeholder_timeout(world: World, app: App) -> None:
    """The placeholders of {app} time out."""
    take_core_turn(world)
    application = world.core.applications[app]
    was_stopped = application.has_stale_firing
    require(was_stopped or application.placeholder_timer in (Timer.DUE, Timer.FIRED))
    if was_stopped:
        application.has_stale_firing = False
    else:
        application.placeholder_timer = Timer.OFF
    world.history.gave_up = True
    timeouts.timeout_placeholder_processing(world, app, was_stopped)
    partition.collect_garbage(world)
