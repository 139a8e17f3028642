"""pkg/cache/application.go and the loop of pkg/shim/scheduler.go: an application's state and its map of tasks."""

from collections.abc import Iterable

from checker import any_order, note, require
from model import changes
from model.kubernetes import Node, Pod
from model.scheduler_interface import AddApplication, RemoveApplication
from model.shim import task
from model.shim.application_state import ShimApplication
from model.shim.task import MOST_SHUFFLED, Shim, Task
from model.shim.task_state import TASK, TERMINATED, TaskEvent


def init_task(world: Shim, pod: Pod) -> None:
    """The scheduling loop starts the new task of {pod}."""
    require(world.application_is(ShimApplication.RUNNING) and world.tasks[pod].state is TASK.initial)
    task.handle(world, pod, TaskEvent.INIT)


def sweep(world: Shim, pod: Pod) -> None:
    """The scheduling loop drops the terminated task of {pod}."""
    require(world.application_is(ShimApplication.RUNNING))
    require(changes.YUNIKORN_2465 and world.tasks[pod].state in TERMINATED)
    drop_task(world, pod)


def recreate_task(world: Shim, pod: Pod) -> None:
    """The scheduling loop finds {pod} cached with no task, and creates one."""
    entry = world.cache.pods[pod]
    # The node name of an assumed pod is not the cluster's.
    require(world.tasks[pod].state is None and entry.cached is not None and not (entry.orphan or entry.assumed))
    add_task(world, pod, entry.node_name)


def add_task(world: Shim, pod: Pod, pod_node: Node | None) -> None:
    """Context.ensureAppAndTaskCreated, for a pod that has no task."""
    world.ensure_application(pod, pod_node)
    world.tasks[pod] = Task(state=TASK.initial, pod_node=pod_node)


def drop_task(world: Shim, pod: Pod) -> None:
    """Application.removeTask. A goroutine that holds the task goes on with the old object."""
    binder = world.binders[pod]
    if world.BINDS_APART and binder.node is not None and not binder.task_swept:
        binder.node, binder.task_swept = task.node_to_bind(world, pod), True
    world.on_task_dropped(pod)
    world.tasks[pod] = Task()


def submit_application(world: Shim) -> None:
    """The scheduling loop submits the new application to the core."""
    require(world.application is ShimApplication.NEW)
    world.application = ShimApplication.SUBMITTED
    world.request_allocation(AddApplication())


def accept(world: Shim) -> None:
    """AcceptApplication with Application.flushReleaseableTasks, and the RunApplication that follows."""
    assert world.application is ShimApplication.SUBMITTED
    world.application = ShimApplication.RUNNING
    if not any(world.tasks[pod].release_deferred for pod in Pod):
        return
    if not any(is_unfinished(world, pod) for pod in Pod):
        note("every task has ended, so the shim removes the application, and tells the core to")
        world.request_allocation(RemoveApplication())
        remove(world)
        return
    # Go sends them in the order in which they were deferred. That is not kept, so every order is tried.
    deferred = {pod for pod in Pod if world.tasks[pod].release_deferred}
    for pod in any_order(deferred, up_to=MOST_SHUFFLED) if world.HAS_QUEUES else Pod:
        send_deferred_release(world, pod)


def is_unfinished(world: Shim, pod: Pod) -> bool:
    return world.tasks[pod].state is not None and world.tasks[pod].state not in TERMINATED


def send_deferred_release(world: Shim, pod: Pod) -> None:
    if world.tasks[pod].release_deferred:
        world.tasks[pod].release_deferred = False
        task.release(world, pod)


def on_completed(world: Shim) -> None:
    """AsyncRMCallback.UpdateApplication, when the core has completed the application."""
    if changes.KEEP_LIVE_APPLICATION:
        world.application = ShimApplication.COMPLETED
    else:
        remove(world)


def remove(world: Shim) -> None:
    """Context.removeApplication."""
    world.application = ShimApplication.ABSENT
    for pod in every_pod(world):
        drop_task(world, pod)


def every_pod(world: Shim) -> Iterable[Pod]:
    """The order in which tasks are dropped changes nothing, but with goroutines the checker cannot tell."""
    return any_order(Pod, up_to=MOST_SHUFFLED) if world.HAS_QUEUES else Pod


def renew_application(world: Shim) -> None:
    """The shim replaces the completed application, with a new task for each of its pods that is still there."""
    require(changes.KEEP_LIVE_APPLICATION)
    # A bind or a rollback of an old task would act on the allocation of the new one.
    require(world.application is ShimApplication.COMPLETED and not any(world.is_binding(pod) for pod in Pod))
    kept = False
    for pod in every_pod(world):
        if renew_task(world, pod):
            kept = True
    world.application = ShimApplication.NEW if kept else ShimApplication.ABSENT


def renew_task(world: Shim, pod: Pod) -> bool:
    """Drops the task. If it is unfinished and its pod is still there, a new one takes its place."""
    entry, pod_node = world.cache.pods[pod], world.tasks[pod].pod_node
    is_kept = is_unfinished(world, pod) and entry.cached is not None and not entry.orphan
    drop_task(world, pod)
    if is_kept:
        world.tasks[pod] = Task(state=TASK.initial, pod_node=pod_node)
    return is_kept
