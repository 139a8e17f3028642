"""`model.queued`, and the first layout of its state. Stored traces have that layout, and the Go driver observes it."""

from enum import Enum
from typing import Annotated, Any, NamedTuple

from checker import Capacity, Queue, Range, Record
from checker.process import is_at
from model import changes
from model.delivery.queued import QueuedWorld as QueuedWorld
from model.kubernetes import Node, Phase, Pod
from model.kubernetes.events import NodeAdded
from model.released.messages import Asking
from model.scheduler_interface import NodeRequest
from model.shim import binder, callback
from model.shim.events import AllocatedTaskEvent
from model.shim.task_state import TaskEvent


class _PodEvent(NamedTuple):
    pod: Pod
    node_name: Node | None
    phase: Phase | None


class _NodeEvent(NamedTuple):
    node: Node
    exists: bool


class _AllocationRequest(NamedTuple):
    kind: Asking
    pod: Pod | None
    node: Node | None


class Dispatched(NamedTuple):
    event: TaskEvent | None
    pod: Pod | None
    node: Node | None


class Telling(Enum):
    NEW = "New"
    ECHO = "Echo"
    REJECTED = "Rejected"
    RELEASED = "Released"
    NODE_EMPTIED = "NodeEmptied"
    NODE_ACCEPTED = "NodeAccepted"
    APPLICATION_COMPLETED = "ApplicationCompleted"
    APPLICATION_ACCEPTED = "ApplicationAccepted"


class Reply(NamedTuple):
    kind: Telling
    pod: Pod | None
    node: Node | None


class Queues(Record):
    pod_events: Annotated[Queue[_PodEvent], Capacity("queue")]
    node_events: Annotated[Queue[_NodeEvent], Capacity("queue")]
    dispatcher: Annotated[Queue[Dispatched], Capacity("queue")]
    core_allocations: Annotated[Queue[_AllocationRequest], Capacity("queue")]
    core_nodes: Annotated[Queue[NodeRequest], Capacity("queue")]
    replies: Annotated[Queue[Reply], Capacity("queue")]


class CallbackStep(Enum):
    ASSUME = "assume"
    DECIDE = "decide"


class Callback(Record):
    next_step: CallbackStep | None
    copied_phase: Phase | None
    task_swept: bool
    swept_task_looks_bound: bool
    to_forget: set[Pod]


class Registration(Record):
    node: Node | None
    is_accepted: bool
    adopted: dict[Pod, Phase | None]


class Unsent(Record):
    pod: Pod | None
    node: Node | None


class Unwinding(Record):
    to_reset: Annotated[int, Range(0, binder.MOST_AT_ONCE)]
    to_forget: Annotated[int, Range(0, binder.MOST_AT_ONCE)]
    to_roll_back: Annotated[int, Range(0, binder.MOST_AT_ONCE)]


class FirstLayout(Record):
    queues: Queues
    callback: Callback
    registration: Registration
    unsent: Unsent
    binding: set[Pod]
    unwinding: dict[Pod, Unwinding]
    informer_waits: bool


def first_layout(world: QueuedWorld) -> FirstLayout:
    running = vars(world)["goroutines"]
    nodes, cycle = running.node_informer, running.schedule
    old = FirstLayout(
        callback=_callback(world, running.rm_callback),
        registration=Registration(node=nodes.node, is_accepted=world.locks.node_accepted.can_recv),
        unsent=Unsent(pod=cycle.pod, node=cycle.node),
        binding={pod for pod in Pod if world.locks.tasks[pod].is_locked},
        informer_waits=world.locks.context.is_locked and (bool(changes.YUNIKORN_2629) or nodes.node is None),
    )
    old.registration.adopted = nodes.adopted.phases
    for pod in Pod:
        at = {pause.value: count for pause, count in running.post_task_allocated[pod].at.items()}
        steps = {"to_reset": binder.BIND_RESET, "to_forget": binder.BIND_FORGET, "to_roll_back": binder.BIND_ROLLBACK}
        old.unwinding[pod] = Unwinding(**{name: at.get(step.name, 0) for name, step in steps.items()})
    _copy_queues(world, old.queues)
    return old


def _callback(world: QueuedWorld, running: Any) -> Callback:
    held = world.callback
    old = Callback(
        task_swept=held.task_swept, swept_task_looks_bound=held.swept_task_looks_bound, to_forget=held.to_forget
    )
    if is_at(world, callback.rm_callback, callback.CALLBACK_ASSUME):
        old.next_step, old.copied_phase = CallbackStep.ASSUME, running.phase
    elif is_at(world, callback.rm_callback, callback.CALLBACK_DECIDE):
        old.next_step = CallbackStep.DECIDE
    return old


def _copy_queues(world: QueuedWorld, old: Queues) -> None:
    def flat(cls: Any, message: object, **given: object) -> Any:
        return cls(**{name: getattr(message, name, None) for name in cls._fields} | given)

    new = world.queues
    old.core_nodes = new.core_nodes
    for news in new.node_events:
        old.node_events.push(_NodeEvent(news.node, isinstance(news, NodeAdded)))
    for change in new.pod_events:
        old.pod_events.push(flat(_PodEvent, change))
    for event in new.dispatcher:
        named = {"event": TaskEvent.ALLOCATED} if isinstance(event, AllocatedTaskEvent) else {}
        old.dispatcher.push(flat(Dispatched, event, **named))
    for request in new.core_allocations:
        old.core_allocations.push(flat(_AllocationRequest, request, kind=Asking(type(request).__name__)))
    for reply in new.replies:
        old.replies.push(flat(Reply, reply, kind=Telling(type(reply).__name__)))
