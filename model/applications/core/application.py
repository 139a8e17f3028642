"""pkg/scheduler/objects/application.go: an application's events, asks and allocations. Each holds its lock."""

from checker import note, size
from model.applications import fixes
from model.applications.core import capacity
from model.applications.core.objects import Allocation, Core, CoreApplication, Mover, Timer
from model.applications.messages import AppUpdated, Termination
from model.core import fixes as core_fixes
from model.core.application_state import CORE_APPLICATION, CoreEvent, CoreState
from model.core.objects import App
from model.kubernetes import Pod

ENDED = (CoreState.COMPLETED, CoreState.FAILED)
# The shim is told of every state, and ignores the others.
_HEEDED = (CoreState.RESUMING, CoreState.FAILING, *ENDED)


def handle(world: Core, app: App, event: CoreEvent, is_timeout: bool = False) -> None:
    """Application.HandleApplicationEvent, with the callbacks of application_state.go."""
    application = world.core.applications[app]
    source = application.state
    if source is None or not CORE_APPLICATION.can(source, event):
        return
    state = CORE_APPLICATION.after(source, event)
    if state is source:
        return
    note(f"{app} is {state.value} in the core")
    application.state = state
    application.state_timer = Timer.ARMED if state is CoreState.COMPLETING else Timer.OFF
    if state in _HEEDED:
        world.responses.push(AppUpdated(app, state, is_timeout))
    if state in ENDED:
        world.core.movers[app] = Mover.STARTED
        application.requests.clear()
    if state is CoreState.COMPLETED:
        clear_placeholder_timer(application)


def init_placeholder_timer(application: CoreApplication) -> None:
    """Application.initPlaceholderTimer."""
    is_running = bool(fixes.ARM_WHEN_RUNNING) and application.state is CoreState.RUNNING
    if application.placeholder_timer is Timer.OFF and (application.state is CoreState.ACCEPTED or is_running):
        application.placeholder_timer = Timer.DUE if application.is_expired else Timer.ARMED


def clear_placeholder_timer(application: CoreApplication) -> None:
    """Application.clearPlaceholderTimer. It does not recall a firing that waits for the lock."""
    if application.placeholder_timer is Timer.FIRED:
        application.has_stale_firing = True
    application.placeholder_timer = Timer.OFF


def has_zero_allocations(world: Core, app: App) -> bool:
    """Application.hasZeroAllocations."""
    return world.core.applications[app].pending == 0 and not world.has_real_allocation(app)


def add_allocation_ask(world: Core, pod: Pod) -> None:
    """Application.AddAllocationAsk."""
    app, application = world.workload.app_of(pod), world.application_of(pod)
    lower_submission_time(world, pod)
    if application.state in (CoreState.NEW, CoreState.COMPLETING):
        handle(world, app, CoreEvent.RUN)
    add_request(world, pod)
    application.pending += 1
    if application.queue is None:
        note(f"{app} has lost its queue, and Queue.incPendingResource is called on it")
        world.panic()


def recover_allocation_ask(world: Core, pod: Pod) -> None:
    """Application.RecoverAllocationAsk."""
    add_request(world, pod)
    world.core.allocations[pod].allocated = True
    if world.application_of(pod).state is CoreState.NEW:
        handle(world, world.workload.app_of(pod), CoreEvent.RUN)


def add_request(world: Core, pod: Pod) -> None:
    """Application.addAllocationAskInternal."""
    application = world.application_of(pod)
    world.core.allocations[pod] = Allocation()
    application.requests.add(pod)
    if world.workload.is_placeholder(pod):
        application.count += 1


def lower_submission_time(world: Core, pod: Pod) -> None:
    application = world.application_of(pod)
    if fixes.YUNIKORN_2772:
        application.submission_time = min(application.submission_time, world.workload.pods[pod].rank)


def is_pending(world: Core, pod: Pod) -> bool:
    if world.workload.is_foreign(pod):
        return False
    return pod in world.application_of(pod).requests and not world.core.allocations[pod].allocated


def allocate_ask(world: Core, pod: Pod) -> None:
    """Application.allocateAsk."""
    world.core.allocations[pod].allocated = True
    world.application_of(pod).pending -= 1


def deallocate_ask(world: Core, pod: Pod) -> None:
    """Application.DeallocateAsk."""
    application = world.application_of(pod)
    if pod in application.requests and world.core.allocations[pod].allocated:
        note(f"{pod} is pending again")
        if core_fixes.DEALLOCATE_RESUMES and application.state is CoreState.COMPLETING:
            handle(world, world.workload.app_of(pod), CoreEvent.RUN)
        world.core.allocations[pod].allocated = False
        application.pending += 1


def remove_asks(world: Core, app: App, only: Pod | None) -> None:
    """Application.removeAsksInternal. Without a pod, it removes all."""
    application = world.core.applications[app]
    if not application.requests:
        return
    if only is None:
        if application.queue is None:
            world.panic()  # in Queue.UnReserve
        application.pending = 0
        application.requests.clear()
    elif only in application.requests:
        if fixes.COUNT_DROPPED_ASK and world.workload.is_placeholder(only) and is_pending(world, only):
            application.timed_out += 1
        drop_request(world, only)
    if has_zero_allocations(world, app) and not world.placeholders(app):
        if application.state not in (CoreState.FAILING, CoreState.COMPLETING):
            handle(world, app, CoreEvent.COMPLETE)


def drop_request(world: Core, pod: Pod) -> None:
    application, ask = world.application_of(pod), world.core.allocations[pod]
    if not ask.allocated:
        application.pending -= 1
    elif fixes.CANCEL_SWAP and ask.link is not None and not world.workload.is_placeholder(pod):
        unlink(world, pod)
        capacity.leave_node(world, pod)
    application.requests.discard(pod)


def unlink(world: Core, pod: Pod) -> None:
    """Allocation.ClearRelease, on both halves of a swap."""
    other = world.core.allocations[pod].link
    if other is not None:
        world.core.allocations[other].link = None
    world.core.allocations[pod].link = None


def add_allocation(world: Core, pod: Pod, is_swap: bool = False) -> None:
    """Application.addAllocationInternal."""
    app, application = world.workload.app_of(pod), world.application_of(pod)
    if world.workload.is_placeholder(pod):
        placed = len(world.placeholders(app))
        if placed == 0:
            init_placeholder_timer(application)
        if placed + 1 == size("members"):
            handle(world, app, CoreEvent.RUN)
    else:
        is_completing = bool(fixes.YUNIKORN_1900) and application.state is CoreState.COMPLETING
        if not is_swap or world.has_real_allocation(app) or is_completing:
            handle(world, app, CoreEvent.RUN)
    lower_submission_time(world, pod)
    application.allocations.add(pod)


def remove_allocation(world: Core, pod: Pod, termination: Termination) -> bool:
    """Application.removeAllocationInternal. False if it has no such allocation."""
    app, application = world.workload.app_of(pod), world.application_of(pod)
    if pod not in application.allocations:
        return False
    application.allocations.discard(pod)
    if not world.workload.is_placeholder(pod):
        if has_zero_allocations(world, app):
            handle(world, app, CoreEvent.COMPLETE)
        return True

    if termination is Termination.REPLACED:
        if fixes.YUNIKORN_2926 or world.core.allocations[pod].link is not None:
            application.replaced += 1
    elif fixes.YUNIKORN_2926 or termination is not Termination.TIMEOUT:
        application.timed_out += 1
    if not world.placeholders(app):
        clear_placeholder_timer(application)
        on_last_placeholder(world, pod, termination)
    return True


def on_last_placeholder(world: Core, pod: Pod, termination: Termination) -> None:
    app, application = world.workload.app_of(pod), world.application_of(pod)
    is_completing = application.state is CoreState.COMPLETING
    if application.state is CoreState.FAILING:
        handle(world, app, CoreEvent.FAIL)
    elif application.state is CoreState.RESUMING:
        handle(world, app, CoreEvent.RUN)
    elif (is_completing and application.state_timer is Timer.OFF) or has_zero_allocations(world, app):
        is_swap = termination is Termination.REPLACED and world.core.allocations[pod].link is not None
        if not (fixes.SWAP_IS_WORK and is_swap and is_completing):
            handle(world, app, CoreEvent.COMPLETE)


def replace_allocation(world: Core, placeholder: Pod) -> bool:
    """Application.ReplaceAllocation. It does not ask whether the real pod is still wanted. False for nil."""
    if not remove_allocation(world, placeholder, Termination.REPLACED):
        if not fixes.YUNIKORN_528:
            note(f"{placeholder} has gone already, and its link is read")
            world.panic()
        return False
    real = world.core.allocations[placeholder].link
    if real is None:
        return bool(fixes.YUNIKORN_2926)
    note(f"{real} takes the place of {placeholder}")
    add_allocation(world, real, is_swap=True)
    world.core.allocations[real].link = None
    return True


def remove_all_allocations(world: Core, app: App) -> None:
    """Application.RemoveAllAllocations."""
    application = world.core.applications[app]
    application.allocations.clear()
    if application.pending == 0:
        handle(world, app, CoreEvent.COMPLETE)
    if fixes.YUNIKORN_573:
        clear_placeholder_timer(application)
        application.state_timer = Timer.OFF
