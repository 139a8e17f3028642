"""AsyncRMCallback in pkg/cache/scheduler_callback.go."""

from checker import note, require
from checker.process import Step, Steps, is_at
from model import changes
from model.kubernetes import Node, Pod
from model.scheduler_interface import (
    ApplicationAccepted,
    ApplicationCompleted,
    Echo,
    New,
    NodeAccepted,
    NodeEmptied,
    Rejected,
    Released,
)
from model.shim import application, context, scheduler_cache, stalls, task
from model.shim.events import AcceptApplication
from model.shim.queued import QueuedShim
from model.shim.scheduler_cache import PodObject
from model.shim.task import Shim
from model.shim.task_state import TaskEvent

CALLBACK = Step(
    "callback",
    "The shim's callback takes the core's next reply.",
    go="AsyncRMCallback.UpdateAllocation, UpdateNode, UpdateApplication",
)
CALLBACK_ASSUME = Step(
    "callback_assume", "AssumePod writes the copy of the pod that it read earlier.", go="Context.AssumePod"
)
CALLBACK_DECIDE = Step(
    "callback_decide",
    "The callback looks at the task's pod, to see whether it still needs a bind.",
    go="AsyncRMCallback.UpdateAllocation",
)


def rm_callback(world: QueuedShim) -> Steps:
    """RMProxy.handleRMEvents: the core's goroutine that runs the shim's callbacks."""
    while True:
        yield CALLBACK
        require(world.queues.replies)
        reply = world.queues.replies.peek()
        note(f"{reply}")
        match reply:
            case New(pod, node) | Echo(pod, node):
                yield from new_allocation(world, pod, node)
            case Rejected(pod):
                rejected(world, pod)
            case Released(pod):
                world.wait_for_context()
                released(world, pod)
            case NodeEmptied():
                require(False)  # callback_forget takes it, pod by pod
            case NodeAccepted():
                world.queues.dispatcher.push(reply)
            case ApplicationAccepted() if changes.APP_COMPLETION:
                world.wait_for_context()
                world.queues.dispatcher.push(AcceptApplication())
            case ApplicationCompleted() if changes.APP_COMPLETION:
                world.wait_for_context()
                application.on_completed(world)
        world.queues.replies.pop()


def new_allocation(world: QueuedShim, pod: Pod, node: Node) -> Steps:
    """AsyncRMCallback.UpdateAllocation, for one of response.New."""
    world.wait_for_context()
    if not finds_task(world, pod):
        return
    world.wait_for_task(pod)  # Task.setAllocationKey
    yield from assume_pod(world, pod, node)

    yield CALLBACK_DECIDE
    held = world.callback
    if not held.task_swept:
        world.wait_for_task(pod)  # Task.GetTaskPod
        decide(world, pod, node)
    elif not held.swept_task_looks_bound:
        world.dispatch(pod, TaskEvent.ALLOCATED, node)
    held.task_swept = held.swept_task_looks_bound = False


def assume_pod(world: QueuedShim, pod: Pod, node: Node) -> Steps:
    """Context.AssumePod."""
    if changes.YUNIKORN_2910:
        context.assume_pod(world, pod, node)
    elif context.can_assume(world, pod, node):
        phase = scheduler_cache.get_pod(world.cache, pod).phase
        note("AssumePod has read the pod, and holds no lock")
        yield CALLBACK_ASSUME
        scheduler_cache.assume_pod(world.cache, pod, PodObject(node_name=node, phase=phase), all_bound=True)


def callback_fails_to_assume(world: QueuedShim) -> None:
    """The shim's callback takes a new allocation, and AssumePod fails."""
    require(world.queues.replies and is_at(world, rm_callback, CALLBACK))
    match world.queues.replies.pop():
        case New(pod, node) | Echo(pod, node):
            world.wait_for_context()
            world.wait_for_task(pod)
            fail_to_assume(world, pod, node)
        case _:
            require(False)


def callback_forget(world: QueuedShim, pod: Pod) -> None:
    """The shim's callback hears that the allocation of {pod} went with its node."""
    replies, to_forget = world.queues.replies, world.callback.to_forget
    require(pod in to_forget and isinstance(replies.peek(), NodeEmptied))
    world.wait_for_context()
    released(world, pod)
    to_forget.discard(pod)
    if not to_forget:
        replies.pop()


def keep_task(world: QueuedShim, pod: Pod) -> None:
    """The application is about to drop the task. If the callback has it, it goes on with the old object."""
    held = world.callback
    if not is_at(world, rm_callback, CALLBACK) and not held.task_swept:
        reply = world.queues.replies.peek()
        if isinstance(reply, New | Echo) and reply.pod == pod:
            held.task_swept, held.swept_task_looks_bound = True, looks_bound(world, pod)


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
