"""The goroutine of Task.postTaskAllocated in pkg/cache/task.go, step by step."""

from checker import note
from model import changes
from model.kubernetes import Pod
from model.kubernetes.api_server import Outcome
from model.shim import stalls, task
from model.shim.task import Shim
from model.shim.task_state import TaskEvent


def bind_volumes(world: Shim, pod: Pod) -> bool:
    """Context.bindPodVolumes. It looks the node up even for a pod with no volumes."""
    entry = world.cache.pods[pod]
    if entry.cached is None or entry.all_bound or entry.node_name in world.cache.nodes:
        return True
    note("the volume step fails: the cached pod names no node that the cache knows")
    return False


def call_bind(world: Shim, pod: Pod, outcome: Outcome) -> bool:
    node = task.node_to_bind(world, pod)
    return node is not None and world.request_bind(pod, node, outcome)


def finish(world: Shim, pod: Pod, is_bound: bool) -> None:
    binder = world.binders[pod]
    task_swept = binder.task_swept
    binder.node, binder.task_swept = None, False
    if is_bound:
        world.dispatch(pod, TaskEvent.BOUND)
    elif changes.YUNIKORN_2884:
        if not task_swept:
            stalls.outlasts_sweep(world, pod, stalls.BIND_RETRY_SECONDS)
        world.unwind_bind(pod, task_swept)
    else:
        world.dispatch(pod, TaskEvent.FAIL)
