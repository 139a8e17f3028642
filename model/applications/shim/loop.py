"""KubernetesShim.schedule and Application.Schedule: the scheduling loop's visit to one application."""

from checker import note
from model import changes
from model.applications import fixes
from model.applications.messages import AddApp, ApplicationEvent
from model.applications.shim import application as applications
from model.applications.shim import placeholders
from model.applications.shim.objects import Application, Context
from model.core.objects import App
from model.kubernetes import Pod
from model.shim import application as tasks
from model.shim import task
from model.shim.application_state import ShimEvent, ShimState
from model.shim.task_state import TERMINATED, TaskEvent, TaskState

FAILED = (ShimState.FAILING, ShimState.FAILED)


def visit(world: Context, app: App) -> None:
    """KubernetesShim.schedule and Application.Schedule."""
    state = world.applications[app].state
    if state is ShimState.NEW:
        submit(world, app)
    elif state is ShimState.ACCEPTED:
        world.dispatch_to(app, ShimEvent.RUN if skip_reservation_stage(world, app) else ShimEvent.TRY_RESERVE)
    elif state in (ShimState.RESERVING, ShimState.RUNNING):
        schedule_tasks(world, app)
        remove_completed_tasks(world, app)
    elif state is ShimState.FAILED and applications.are_all_tasks_terminated(world, app):
        applications.remove(world, app)
    elif fixes.FAIL_LATE_PODS and state in FAILED:
        for pod in Pod:
            if pod in late_tasks(world, app):
                world.fail_pod(pod)
    elif fixes.CLEAN_UP_ON_RESUME and state is ShimState.RESUMING:
        placeholders.clean_up(world, app)
        applications.on_task_completed(world, app)
    elif changes.KEEP_LIVE_APPLICATION and state is ShimState.COMPLETED:
        renew(world, app)


def has_work(world: Context, app: App) -> bool:
    """Whether a visit would change anything. One that would repeat an event that is on its way is left out."""
    state = world.applications[app].state
    if state is ShimState.ACCEPTED:
        return not is_starting(world, app)
    if state in (ShimState.RESERVING, ShimState.RUNNING):
        own = world.tasks_of(app)
        return any(is_due(world, pod) or world.tasks[pod].state in TERMINATED for pod in Pod if pod in own)
    if state is ShimState.FAILED and applications.are_all_tasks_terminated(world, app):
        return placeholders.is_idle(world)
    if fixes.FAIL_LATE_PODS and state in FAILED:
        return any(world.is_live(pod) for pod in late_tasks(world, app))
    if fixes.CLEAN_UP_ON_RESUME and state is ShimState.RESUMING:
        left = world.placeholder_tasks(app)
        have_gone = all(world.tasks[pod].state is TaskState.COMPLETED for pod in left) and not is_starting(world, app)
        return placeholders.is_idle(world) and (have_gone or any(world.is_live(pod) for pod in left))
    return state in (ShimState.NEW, ShimState.COMPLETED)


def is_starting(world: Context, app: App) -> bool:
    run, reserve = ApplicationEvent(ShimEvent.RUN, app), ApplicationEvent(ShimEvent.TRY_RESERVE, app)
    return any(event in (run, reserve) for event in world.dispatcher)


def looks_bound(world: Context, pod: Pod) -> bool:
    return world.tasks[pod].pod_node is not None


def submit(world: Context, app: App) -> None:
    """Application.handleSubmitApplicationEvent."""
    application = world.applications[app]
    applications.transition(world, app, ShimEvent.SUBMIT)
    has_bound_pod = bool(fixes.FORCE_IF_ANY_BOUND) and any(looks_bound(world, pod) for pod in world.tasks_of(app))
    world.requests.push(AddApp(app, application.is_forced or has_bound_pod, application.is_expired))


def skip_reservation_stage(world: Context, app: App) -> bool:
    """Application.skipReservationStage. It takes a real task that is not New for one that was recovered."""
    if app not in world.workload.gangs:
        return True
    for pod in world.tasks_of(app):
        state = world.tasks[pod].state
        if world.workload.is_placeholder(pod) or (fixes.RESERVE_DESPITE_ENDED and state in TERMINATED):
            continue
        if state is not TaskState.NEW or (fixes.RUN_IF_BOUND and looks_bound(world, pod)):
            return True
    return False


def is_due(world: Context, pod: Pod) -> bool:
    """Reserving starts the new placeholders, and Running the new real tasks."""
    if world.tasks[pod].state is not TaskState.NEW:
        return False
    if fixes.REPORT_BEFORE_ASKING and not looks_bound(world, pod):
        if any(world.tasks[other].state is TaskState.NEW and looks_bound(world, other) for other in Pod):
            return False
    if fixes.RUN_IF_BOUND and looks_bound(world, pod):
        return True
    return world.workload.is_placeholder(pod) == (world.state_of(pod) is ShimState.RESERVING)


def schedule_tasks(world: Context, app: App) -> None:
    """Application.scheduleTasks, oldest first."""
    due = {pod for pod in Pod if world.workload.pods[pod].app is app and is_due(world, pod)}
    for pod in Pod:
        if pod in due:
            note(f"the task of {pod} is started")
            task.handle(world, pod, TaskEvent.INIT)


def remove_completed_tasks(world: Context, app: App) -> None:
    """Application.removeCompletedTasks."""
    for pod in world.tasks_of(app):
        if world.tasks[pod].state in TERMINATED:
            note(f"the terminated task of {pod} is dropped")
            tasks.drop_task(world, pod)


def late_tasks(world: Context, app: App) -> set[Pod]:
    return {pod for pod in world.tasks_of(app) if world.tasks[pod].state is TaskState.NEW}


def renew(world: Context, app: App) -> None:
    """keep-live-application: a new application takes over the pods that are still there."""
    own = world.tasks_of(app)
    world.applications[app] = Application()
    for pod in Pod:
        if pod in own and tasks.renew_task(world, pod):
            world.ensure_application(pod, world.tasks[pod].pod_node)
