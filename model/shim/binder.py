"""The goroutine of Task.postTaskAllocated in pkg/cache/task.go."""

from checker import note
from checker.process import Step, Steps, choose
from model import changes
from model.kubernetes import Pod
from model.kubernetes.api_server import Outcome
from model.shim import stalls, task
from model.shim.task import Shim
from model.shim.task_state import TaskEvent

BIND_START = Step(
    "bind_start",
    "The bind goroutine of {pod} takes the task's lock and checks the volumes.",
    go="Task.postTaskAllocated, Context.bindPodVolumes",
)
BIND_CALL = Step(
    "bind_call", "The bind goroutine of {pod} calls Bind, and drops the task's lock.", go="KubeClient.Bind"
)
BIND_RESET = Step(
    "bind_reset", "The failed bind of {pod} sets its task back to Scheduling.", go="Task.rescheduleOnBindFailure"
)
BIND_FORGET = Step("bind_forget", "The failed bind of {pod} forgets the assumption.", go="Context.ForgetPod")
BIND_ROLLBACK = Step(
    "bind_rollback", "The failed bind of {pod} asks the core to roll the allocation back.", go="Task.rollbackAllocation"
)
# How many of a pod's goroutines can be at one step of a rollback.
MOST_AT_ONCE = 3


def post_task_allocated(world: Shim, pod: Pod) -> Steps:
    """Task.postTaskAllocated: its goroutine. A run of retries is one step."""
    yield BIND_START, world.lock_task(pod)
    if not bind_volumes(world, pod):
        yield from on_bind_failure(world, pod)
        return

    yield BIND_CALL
    outcome = choose(Outcome)
    if not call_bind(world, pod, outcome):
        yield from on_bind_failure(world, pod)
        return

    world.dispatch(pod, TaskEvent.BOUND)
    unlock(world, pod)


def on_bind_failure(world: Shim, pod: Pod) -> Steps:
    is_swept = world.binders[pod].task_swept
    unlock(world, pod)
    if changes.YUNIKORN_2884:
        yield from reschedule_on_bind_failure(world, pod, is_swept)
    else:
        world.dispatch(pod, TaskEvent.FAIL)  # Task.failWithEvent


def reschedule_on_bind_failure(world: Shim, pod: Pod, is_swept: bool) -> Steps:
    """Task.rescheduleOnBindFailure. Resetting a task that the application has dropped changes nothing."""
    if not is_swept:
        stalls.outlasts_sweep(world, pod, stalls.BIND_RETRY_SECONDS)
        yield BIND_RESET
        world.wait_for_task(pod)
        task.reset(world.tasks[pod])
    yield from rollback_allocation(world, pod)


def rollback_allocation(world: Shim, pod: Pod) -> Steps:
    """Task.rollbackAllocation."""
    yield BIND_FORGET
    world.wait_for_context()
    stalls.outruns_informer(world, pod)
    task.forget(world, pod)

    yield BIND_ROLLBACK
    task.send_rollback(world, pod)


def bind_volumes(world: Shim, pod: Pod) -> bool:
    """Context.bindPodVolumes. It looks the node up even for a pod with no volumes."""
    entry = world.cache.pods[pod]
    if entry.cached is None or entry.all_bound or entry.node_name in world.cache.nodes:
        return True
    note("the volume step fails: the cached pod names no node that the cache knows")
    return False


def call_bind(world: Shim, pod: Pod, outcome: Outcome) -> bool:
    """KubeClient.Bind."""
    node = task.node_to_bind(world, pod)
    return node is not None and world.request_bind(pod, node, outcome)


def unlock(world: Shim, pod: Pod) -> None:
    """task.lock.Unlock(), after which the goroutine has no use for its node."""
    world.unlock_task(pod)
    binder = world.binders[pod]
    binder.node, binder.task_swept = None, False
