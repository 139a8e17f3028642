"""AsyncRMCallback.UpdateAllocation in pkg/cache/scheduler_callback.go."""

from checker import note, require
from model import changes
from model.kubernetes import Node, Pod
from model.shim import context, stalls, task
from model.shim.task import Shim
from model.shim.task_state import TaskEvent


def finds_task(world: Shim, pod: Pod) -> bool:
    """A new allocation, before AssumePod. Without a task it is ignored, and not released."""
    if world.tasks[pod].state is None:
        note(f"{pod} has no task, so its new allocation is ignored")
        return False
    return True


def fail_to_assume(world: Shim, pod: Pod, node: Node) -> None:
    """A new allocation, when every try of AssumePod returns an error."""
    require(finds_task(world, pod) and context.can_assume(world, pod, node))
    world.used.faults += 1
    stalls.outlasts_sweep(world, pod, stalls.ASSUME_RETRY_SECONDS)
    if changes.YUNIKORN_3316:
        world.tasks[pod].node = None
        task.forget(world, pod)
        task.send_rollback(world, pod)
    else:
        world.dispatch(pod, TaskEvent.FAIL)


def looks_bound(world: Shim, pod: Pod) -> bool:
    return bool(changes.YUNIKORN_2406) and world.tasks[pod].pod_node is not None


def decide(world: Shim, pod: Pod, node: Node) -> None:
    """A new allocation, after AssumePod."""
    if looks_bound(world, pod):
        task.mark_previously_allocated(world, pod, node)
    else:
        world.dispatch(pod, TaskEvent.ALLOCATED, node)


def rejected(world: Shim, pod: Pod) -> None:
    world.dispatch(pod, TaskEvent.REJECTED)


def released(world: Shim, pod: Pod) -> None:
    """A release of type STOPPED_BY_RM. The task is not told."""
    task.forget(world, pod)
