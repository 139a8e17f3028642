"""pkg/cache/application.go: what an application does on each event, under its lock."""

from checker import note, size
from model.applications import fixes
from model.applications.messages import FailApplication, RemoveApp, Termination
from model.applications.shim.objects import Application, Context
from model.applications.workload import Style
from model.core.objects import App
from model.kubernetes import Pod
from model.shim import application as tasks
from model.shim.application_state import SHIM_APPLICATION, ShimEvent, ShimState
from model.shim.task_state import TaskState

WAITING = (TaskState.NEW, TaskState.PENDING, TaskState.SCHEDULING)


def transition(world: Context, app: App, event: ShimEvent) -> bool:
    """Context.ApplicationEventHandler, up to the callbacks. False if the event is dropped."""
    application = world.applications[app]
    source = application.state
    if source is None or not SHIM_APPLICATION.can(source, event):
        note(f"{event.value} is dropped: {app} cannot take it")
        return False
    state = application.state = SHIM_APPLICATION.after(source, event)
    if state is not source:
        note(f"{app} is {state.value} in the shim")
    return True


def handle(world: Context, app: App, event: ShimEvent) -> None:
    """Application.handle, with the callbacks of application_state.go."""
    if not transition(world, app, event):
        return
    if event is ShimEvent.ACCEPT:
        flush_releaseable_tasks(world, app)
    elif event is ShimEvent.REJECT:
        clear_releaseable_tasks(world, app)  # Application.handleRejectApplicationEvent
        world.dispatcher.push(FailApplication(app, fails_pods=True))
    elif event is ShimEvent.TRY_RESERVE:
        on_reserving(world, app)
    elif event is ShimEvent.UPDATE_RESERVATION:
        on_reservation_state_change(world, app)
    elif event is ShimEvent.TASK_COMPLETED:
        on_task_completed(world, app)


def are_all_tasks_terminated(world: Context, app: App) -> bool:
    """Application.AreAllTasksTerminated."""
    return not any(tasks.is_unfinished(world, pod) for pod in world.tasks_of(app))


def flush_releaseable_tasks(world: Context, app: App) -> None:
    """Application.flushReleaseableTasks."""
    own = world.tasks_of(app)
    if not any(world.tasks[pod].release_deferred for pod in own):
        return
    if are_all_tasks_terminated(world, app):
        world.requests.push(RemoveApp(app))
        remove(world, app)
        return
    for pod in Pod:
        if pod in own:
            tasks.send_deferred_release(world, pod)


def clear_releaseable_tasks(world: Context, app: App) -> None:
    """Application.clearReleaseableTasks."""
    for pod in world.tasks_of(app):
        world.tasks[pod].release_deferred = False


def remove(world: Context, app: App) -> None:
    """Context.removeApplication. Its tasks go with it, whatever their state."""
    note(f"the shim drops {app}")
    for pod in world.tasks_of(app):
        tasks.drop_task(world, pod)
    world.applications[app] = Application()


def on_reserving(world: Context, app: App) -> None:
    """Application.onReserving."""
    if world.placeholder_tasks(app):
        if fixes.YUNIKORN_1597:
            world.dispatch_to(app, ShimEvent.UPDATE_RESERVATION)
    elif fixes.YUNIKORN_3332 and world.applications[app].is_expired:
        note("the timeout has passed, so no placeholder is created. The core is not told")
        if world.workload.style is Style.HARD:
            world.dispatcher.push(FailApplication(app, fails_pods=True))
        else:
            world.dispatch_to(app, ShimEvent.RUN)
        return
    world.manager.to_count.add(app)


def on_reservation_state_change(world: Context, app: App) -> None:
    """Application.onReservationStateChange."""
    if sum(1 for pod in world.placeholder_tasks(app) if world.tasks[pod].state is TaskState.BOUND) >= size("members"):
        world.dispatch_to(app, ShimEvent.RUN)


def on_task_completed(world: Context, app: App) -> None:
    """Application.handleAppTaskCompletedEvent."""
    if all(world.tasks[pod].state is TaskState.COMPLETED for pod in world.placeholder_tasks(app)):
        world.dispatch_to(app, ShimEvent.RUN)


def fail(world: Context, app: App, fails_pods: bool) -> None:
    """Application.handleFailApplicationEvent. It goes by a task's state, not by whether its pod is bound."""
    if not transition(world, app, ShimEvent.FAIL):
        return
    if app in world.workload.gangs:
        world.manager.to_clean[app] += 1
    clear_releaseable_tasks(world, app)
    if fails_pods:
        own = world.tasks_of(app)
        for state in WAITING:
            for rank in range(len(Pod)):
                pod = world.workload.pod_of_rank(rank)
                if pod in own and world.tasks[pod].state is state:
                    world.fail_pod(pod)


def release_allocation(world: Context, pod: Pod, termination: Termination) -> None:
    """Application.handleReleaseAppAllocationEvent. The event takes a Reserving application to Running."""
    app = world.workload.app_of(pod)
    is_reserving = world.state_of(pod) in (ShimState.ACCEPTED, ShimState.RESERVING)
    stays = bool(fixes.KEEP_RESERVING) and is_reserving and termination is Termination.PREEMPTED
    if (stays or transition(world, app, ShimEvent.RELEASE)) and world.tasks[pod].state is not None:
        world.terminations[pod] = termination
        world.delete_pod(pod)
