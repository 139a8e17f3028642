"""What the two timers of pkg/scheduler/objects/application.go do, under the application's lock."""

from checker import note
from model.applications import fixes
from model.applications.core import application as applications
from model.applications.core.objects import Core, Timer
from model.applications.messages import ReleasedAs, Termination
from model.applications.workload import Role, Style
from model.core.application_state import CoreEvent, CoreState
from model.core.objects import App
from model.kubernetes import Pod


def timeout_state_timer(world: Core, app: App) -> None:
    """Application.timeoutStateTimer, for Completing."""
    if world.placeholders(app):
        release_unused_placeholders(world, app, counts=False)
        world.core.applications[app].state_timer = Timer.OFF
    else:
        applications.handle(world, app, CoreEvent.COMPLETE)


def timeout_placeholder_processing(world: Core, app: App, was_stopped: bool) -> None:
    """Application.timeoutPlaceholderProcessing. It does not ask whether its timer is still the application's."""
    application = world.core.applications[app]
    # The repair looks only for a nil timer, so it misses one that was stopped and armed again.
    if fixes.RECHECK_TIMER and was_stopped and application.placeholder_timer is Timer.OFF:
        return
    if application.state in (CoreState.RUNNING, CoreState.COMPLETING) and world.placeholders(app):
        release_unused_placeholders(world, app, counts=not fixes.YUNIKORN_2926)
    else:
        event = CoreEvent.FAIL if world.workload.style is Style.HARD else CoreEvent.RESUME
        # A real ask shows that the shim has stopped waiting for the gang.
        if not any(is_spared(world, pod) for pod in application.requests):
            applications.handle(world, app, event, is_timeout=True)
        if fixes.YUNIKORN_2953:
            release_everything(world, app)
        else:
            release_everything_unflagged(world, app)
    applications.clear_placeholder_timer(application)


def release_unused_placeholders(world: Core, app: App, counts: bool) -> None:
    placed = world.placeholders(app)
    for pod in Pod:
        if pod in placed and not world.core.allocations[pod].released and time_out(world, pod) and counts:
            world.core.applications[app].timed_out += 1


def time_out(world: Core, pod: Pod) -> bool:
    """Allocation.SetReleased, which fails if it is preempted, and the release that is sent."""
    if world.core.allocations[pod].preempted:
        return False
    world.core.allocations[pod].released = True
    world.responses.push(ReleasedAs(pod, Termination.TIMEOUT))
    return True


def is_spared(world: Core, pod: Pod) -> bool:
    return bool(fixes.TIME_OUT_PLACEHOLDERS) and not world.workload.is_placeholder(pod)


def release_everything(world: Core, app: App) -> None:
    """The gang is taken to be incomplete, and so to hold nothing but placeholders."""
    application = world.core.applications[app]
    pending = {pod for pod in application.requests if not world.core.allocations[pod].allocated}
    if fixes.TIME_OUT_PLACEHOLDERS:
        for pod in Pod:
            if pod in application.requests and not is_spared(world, pod):
                applications.drop_request(world, pod)
    else:
        applications.remove_asks(world, app, None)
    for pod in Pod:
        if pod in application.allocations and not is_spared(world, pod):
            time_out(world, pod)
    for pod in Pod:
        if pod in pending and not is_spared(world, pod) and time_out(world, pod):
            if world.workload.pods[pod].role is Role.PLAIN or application.count == 0:
                note(f"{pod} is in no task group, and its group's counter is raised")
                world.panic()
            application.timed_out += 1


def release_everything_unflagged(world: Core, app: App) -> None:
    """Before YUNIKORN-2953. A placed placeholder is also a request, so it is released twice."""
    application = world.core.applications[app]
    application.timed_out = application.count
    for pod in Pod:
        if pod in application.requests:
            world.responses.push(ReleasedAs(pod, Termination.TIMEOUT))
    applications.remove_asks(world, app, None)
    for pod in Pod:
        if pod in application.allocations and world.workload.is_placeholder(pod):
            world.responses.push(ReleasedAs(pod, Termination.TIMEOUT))
