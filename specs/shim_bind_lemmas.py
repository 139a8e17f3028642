"""Why `bound-task-is-bound` and `one-allocation-per-pod` hold on `fixed`.

A pod that is created bound may get one task after another, but the shim never binds it. Any other pod has a single
task, which the core never rejects, so only the end of a bind or of the pod takes that task out of Allocated.
"""

from enum import Enum

from checker import Spec
from checker.process import is_at
from model.core.ledger import CoreApplication, Holding
from model.delivery.queued import QueuedWorld
from model.kubernetes import POD, Node, Phase, Pod
from model.kubernetes.api_server import LIVE
from model.kubernetes.events import PodChanged, PodEvent
from model.scheduler_interface import Ask, Echo, Existing, New, NodeAction, Rejected
from model.shim.binder import BIND_CALL, BIND_RESET, BIND_START, post_task_allocated
from model.shim.callback import CALLBACK, rm_callback
from model.shim.events import AllocatedTaskEvent, SimpleTaskEvent
from model.shim.task_state import TaskEvent, TaskState
from specs.shim_lemmas import is_confirmed

SIMPLE_EVENTS = (TaskEvent.SUBMIT, TaskEvent.BOUND, TaskEvent.COMPLETE, TaskEvent.REJECTED, TaskEvent.FAIL)
BINDING = (BIND_START.name, BIND_CALL.name, BIND_RESET.name)


def is_dispatched(world: QueuedWorld, pod: Pod, event: TaskEvent) -> bool:
    return SimpleTaskEvent(event, pod) in world.queues.dispatcher


def is_allocation_dispatched(world: QueuedWorld, pod: Pod) -> bool:
    return any(isinstance(event, AllocatedTaskEvent) and event.pod == pod for event in world.queues.dispatcher)


def is_in_callback(world: QueuedWorld, pod: Pod) -> bool:
    """By a local of the process. The state has a field for it only once the processes are compiled."""
    callback = world.goroutines.rm_callback  # type: ignore[attr-defined]
    return not is_at(world, rm_callback, CALLBACK) and callback.pod == pod


def is_live(event: PodEvent) -> bool:
    return isinstance(event, PodChanged) and event.phase is not Phase.TERMINATED


def has_ended(world: QueuedWorld, pod: Pod) -> bool:
    life = world.cluster.pods[pod].life
    return life is not POD.initial and life not in LIVE


def is_gone_for_good(world: QueuedWorld, pod: Pod) -> bool:
    """Nothing can give the pod another task."""
    may_return = any(event.pod == pod and is_live(event) for event in world.queues.pod_events)
    return has_ended(world, pod) and world.cache.pods[pod].cached is None and not may_return


def is_binding(pause: Enum) -> bool:
    """A model can read a name only of a constant, so this goes through the members of the pauses' enum."""
    return any(pause is known for known in pause.__class__ if known.value in BINDING)


def binds_under_way(world: QueuedWorld, pod: Pod) -> int:
    """From the start of the goroutine until its task has heard how it went."""
    pauses = world.goroutines.post_task_allocated[pod].at  # type: ignore[attr-defined]
    running: int = sum(count for pause, count in pauses.items() if is_binding(pause))
    return running + sum(event == SimpleTaskEvent(TaskEvent.BOUND, pod) for event in world.queues.dispatcher)


def is_never_bound_by_shim(world: QueuedWorld, pod: Pod) -> bool:
    """Every copy of the pod names its node, and no bind is under way or about to start."""
    task, held = world.tasks[pod], world.callback
    if world.cluster.pods[pod].home is None or (task.state is not None and task.pod_node is None):
        return False
    if world.cache.pods[pod].cached is not None and not is_confirmed(world, pod):
        return False
    if any(isinstance(e, PodChanged) and e.pod == pod and e.node_name is None for e in world.queues.pod_events):
        return False
    if is_in_callback(world, pod) and held.task_swept and not held.swept_task_looks_bound:
        return False
    return not is_allocation_dispatched(world, pod) and binds_under_way(world, pod) == 0


def core_counts_its_node(world: QueuedWorld, pod: Pod, node: Node) -> bool:
    """The core counts a pod only where it is placed."""
    held = world.core.pods[pod]
    return node not in held.counted_on or (held.entry is Holding.PLACED and held.node == node)


def removals_name_nodes(world: QueuedWorld) -> bool:
    """A queued request to decommission names a node."""
    return all(
        request.action is not NodeAction.DECOMMISSION or any(request.node == node for node in Node)
        for request in world.queues.core_nodes
    )


def application_runs(world: QueuedWorld) -> bool:
    """The core's application is running."""
    return world.core.application is CoreApplication.RUNNING


def nothing_is_killed(world: QueuedWorld, pod: Pod) -> bool:
    """No task is killed, and each TaskAllocated names a node."""
    if world.tasks[pod].state in (TaskState.KILLING, TaskState.KILLED):
        return False
    return all(e.event in SIMPLE_EVENTS for e in world.queues.dispatcher if isinstance(e, SimpleTaskEvent))


def unborn_is_unknown(world: QueuedWorld, pod: Pod) -> bool:
    """The shim knows nothing of a pod before it is created."""
    if world.cluster.pods[pod].life is not POD.initial:
        return True
    if world.cache.pods[pod].cached is not None or world.tasks[pod].state is not None or is_in_callback(world, pod):
        return False
    return not is_allocation_dispatched(world, pod) and all(event.pod != pod for event in world.queues.pod_events)


def end_comes_last(world: QueuedWorld, pod: Pod) -> bool:
    """The news that a pod has ended is true, and no event of a live pod comes after it."""
    is_told = False
    for event in world.queues.pod_events:
        if event.pod == pod:
            if is_told and is_live(event):
                return False
            is_told = not is_live(event)
    return not is_told or has_ended(world, pod)


def completed_is_gone(world: QueuedWorld, pod: Pod) -> bool:
    """A task completes only once its pod is gone for good."""
    completes = world.tasks[pod].state is TaskState.COMPLETED or is_dispatched(world, pod, TaskEvent.COMPLETE)
    return not completes or is_gone_for_good(world, pod)


def callback_holds_task(world: QueuedWorld, pod: Pod) -> bool:
    """A callback that is part-way is about the first reply, and knows if its task was dropped."""
    if is_at(world, rm_callback, CALLBACK):
        return not world.callback.task_swept
    if not is_in_callback(world, pod):
        return True
    if not world.queues.replies or (world.tasks[pod].state is None and not world.callback.task_swept):
        return False
    reply = world.queues.replies.peek()
    return isinstance(reply, New | Echo) and reply.pod == pod


def one_bind_at_a_time(world: QueuedWorld, pod: Pod) -> bool:
    """At most one bind of a pod is under way, and its task is Allocated or has completed."""
    state, binds = world.tasks[pod].state, binds_under_way(world, pod)
    has_completed = state in (None, TaskState.COMPLETED) and is_gone_for_good(world, pod)
    return binds == 0 or (binds == 1 and (state is TaskState.ALLOCATED or has_completed))


def bind_is_to_tasks_node(world: QueuedWorld, pod: Pod) -> bool:
    """A goroutine binds a pod to the node of its Allocated task, and a queued TaskBound follows such a bind."""
    task, node, home = world.tasks[pod], world.binders[pod].node, world.cluster.pods[pod].home
    if node is not None and not any(is_at(world, post_task_allocated, step, pod) for step in (BIND_START, BIND_CALL)):
        return False
    if task.state is not TaskState.ALLOCATED:
        return True
    if is_dispatched(world, pod, TaskEvent.BOUND):
        return home is not None and home == task.node
    return node in (None, task.node)


def only_bound_is_rejected(world: QueuedWorld, pod: Pod) -> bool:
    """A pod that the shim may bind is not reported as an existing allocation, and is not rejected."""
    is_at_risk = (
        any(isinstance(request, Existing) and request.pod == pod for request in world.queues.core_allocations)
        or Rejected(pod) in world.queues.replies
        or is_dispatched(world, pod, TaskEvent.REJECTED)
        or is_dispatched(world, pod, TaskEvent.FAIL)
        or world.tasks[pod].state in (TaskState.REJECTED, TaskState.FAILED)
    )
    return not is_at_risk or is_never_bound_by_shim(world, pod)


def asks_once(world: QueuedWorld, pod: Pod) -> bool:
    """A pod that the shim may bind is asked for once. Until then it is unbound and the core holds nothing for it."""
    state, held = world.tasks[pod].state, world.core.pods[pod]
    is_to_ask = state in (TaskState.NEW, TaskState.PENDING) or (state is None and not is_gone_for_good(world, pod))
    asks = is_to_ask + sum(request == Ask(pod) for request in world.queues.core_allocations)
    if asks == 0 or is_never_bound_by_shim(world, pod):
        return True
    is_bound_early = is_to_ask and world.cluster.pods[pod].home is not None
    return asks == 1 and held.entry is None and held.node is None and not is_bound_early


def declare(spec: Spec) -> None:
    spec.lemma("core-counts-its-node")(core_counts_its_node)
    spec.lemma("removals-name-nodes")(removals_name_nodes)
    spec.lemma("application-runs")(application_runs)
    spec.lemma("nothing-is-killed")(nothing_is_killed)
    spec.lemma("unborn-is-unknown")(unborn_is_unknown)
    spec.lemma("end-comes-last")(end_comes_last)
    spec.lemma("completed-is-gone")(completed_is_gone)
    spec.lemma("callback-holds-task")(callback_holds_task)
    spec.lemma("one-bind-at-a-time")(one_bind_at_a_time)
    spec.lemma("bind-is-to-tasks-node")(bind_is_to_tasks_node)
    spec.lemma("only-bound-is-rejected")(only_bound_is_rejected)
    spec.lemma("asks-once")(asks_once)
