"""pkg/cache/task.go: what a task does on each event."""

from checker import note
from model import changes, scheduler_cache
from model.kubernetes import Node, Pod
from model.messages import AllocationRequest, Asking
from model.task_state import TASK, TaskEvent, TaskState
from model.world import ShimApplication, Task, World


def handle(world: World, pod: Pod, event: TaskEvent, node: Node | None = None) -> None:
    """Context.TaskEventHandler, Task.handle and the callbacks of task_state.go."""
    task = world.tasks[pod]
    source = task.state
    if source is None or not TASK.can(source, event):
        note(f"{event.value} is dropped: the task of {pod} cannot take it")
        return
    if changes.KEEP_LIVE_APPLICATION and event is TaskEvent.REJECTED:
        if not world.application_is(ShimApplication.RUNNING):
            note("the rejection is ignored: it answers a request of the application that was completed")
            return

    if event is TaskEvent.ALLOCATED:
        task.node = node
        if source is TaskState.COMPLETED:
            release(world, pod)
    elif event is TaskEvent.FAIL:
        world.ever_failed.add(pod)
        release(world, pod)
    elif event is TaskEvent.COMPLETE and (changes.YUNIKORN_45 or source is not TaskState.SCHEDULING):
        release(world, pod)

    state = task.state = TASK.after(source, event)

    if state is TaskState.PENDING:
        world.dispatch(pod, TaskEvent.SUBMIT)
    elif state is TaskState.ALLOCATED:
        start_binder(world, pod)
    elif state is TaskState.REJECTED:
        world.dispatch(pod, TaskEvent.FAIL)
    if event is TaskEvent.SUBMIT:
        report(world, pod)


def report(world: World, pod: Pod) -> None:
    """Task.updateAllocation. A node name in the task's pod is taken as proof that the pod is bound."""
    node = world.tasks[pod].pod_node
    if node is None:
        world.request_allocation(AllocationRequest(Asking.ASK, pod))
    else:
        note(f"the shim reports {pod} to the core as an existing allocation on {node}")
        world.reported_on[pod] = node
        world.request_allocation(AllocationRequest(Asking.EXISTING, pod, node))


def release(world: World, pod: Pod) -> None:
    """Task.releaseAllocation."""
    if world.application_is(ShimApplication.NEW) or world.application_is(ShimApplication.SUBMITTED):
        note(f"the release of {pod} is deferred until the core has accepted the application")
        world.tasks[pod].release_deferred = True
    else:
        world.request_allocation(AllocationRequest(Asking.RELEASE, pod))


def start_binder(world: World, pod: Pod) -> None:
    """Task.postTaskAllocated."""
    binder = world.binders[pod]
    if binder.node is not None:
        binder.doubled = True
    binder.node, binder.task_swept = world.tasks[pod].node, False


def mark_previously_allocated(world: World, pod: Pod, node: Node) -> None:
    """Task.MarkPreviouslyAllocated. It bypasses the state machine, and binds nothing."""
    task = world.tasks[pod]
    if changes.MARK_ONLY_SCHEDULING and task.state is not TaskState.SCHEDULING:
        return
    if changes.MARK_CHECKS_NODE and task.pod_node != node:
        forget(world, pod)
        send_rollback(world, pod)
        return
    note(f"the task's pod names a node, so the task of {pod} is marked Bound without a bind")
    task.state, task.node = TaskState.BOUND, node


def reset(task: Task) -> None:
    """The first half of Task.rescheduleOnBindFailure. It bypasses the state machine."""
    if task.state is TaskState.ALLOCATED or not changes.RESET_ONLY_ALLOCATED:
        task.state, task.node = TaskState.SCHEDULING, None


def forget(world: World, pod: Pod) -> None:
    """Context.ForgetPod."""
    if world.cache.pods[pod].cached is not None:
        scheduler_cache.forget_pod(world.cache, pod)


def send_rollback(world: World, pod: Pod) -> None:
    """The last step of Task.rollbackAllocation."""
    world.request_allocation(AllocationRequest(Asking.ROLLBACK, pod))


def node_to_bind(world: World, pod: Pod) -> Node | None:
    """Before YUNIKORN-2884 the goroutine reads the task's node when it runs, not when it is started."""
    binder = world.binders[pod]
    return binder.node if changes.YUNIKORN_2884 or binder.task_swept else world.tasks[pod].node
