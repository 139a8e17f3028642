"""A world with queues: a message waits until the goroutine that reads its queue takes a step."""

from enum import Enum
from typing import Annotated, NamedTuple

from checker import Capacity, Queue, Range, Record, note, require, size
from model.kubernetes import Node, Phase, Pod
from model.kubernetes.events import NodeEvent, PodEvent
from model.scheduler_interface import AllocationRequest, NodeRequest
from model.shim import callback, stalls
from model.shim.task_state import TaskEvent
from model.world import World


class Dispatched(NamedTuple):
    """An event for a task, or else NodeAccepted for a node, or else AcceptApplication."""

    event: TaskEvent | None
    pod: Pod | None
    node: Node | None


class Telling(Enum):
    NEW = "New"  # from the scheduling cycle
    ECHO = "Echo"  # the New that answers an Existing
    REJECTED = "Rejected"
    RELEASED = "Released"
    NODE_EMPTIED = "NodeEmptied"  # one Released that lists the pods of a removed node
    NODE_ACCEPTED = "NodeAccepted"
    APPLICATION_COMPLETED = "ApplicationCompleted"
    APPLICATION_ACCEPTED = "ApplicationAccepted"


class Reply(NamedTuple):
    kind: Telling
    pod: Pod | None = None
    node: Node | None = None


class Queues(Record):
    pod_events: Annotated[Queue[PodEvent], Capacity("queue")]
    node_events: Annotated[Queue[NodeEvent], Capacity("queue")]
    dispatcher: Annotated[Queue[Dispatched], Capacity("queue")]
    core_allocations: Annotated[Queue[AllocationRequest], Capacity("queue")]
    core_nodes: Annotated[Queue[NodeRequest], Capacity("queue")]
    # A reply stays here until its callback has returned.
    replies: Annotated[Queue[Reply], Capacity("queue")]


class CallbackStep(Enum):
    ASSUME = "assume"
    DECIDE = "decide"


class Callback(Record):
    """How far the callback has got with the first reply."""

    next_step: CallbackStep | None
    copied_phase: Phase | None  # of the pod that AssumePod has read and not yet written
    task_swept: bool
    swept_task_looks_bound: bool
    to_forget: set[Pod]  # what is left of a NodeEmptied


class Registration(Record):
    """The node informer's handler, while it waits for the core to accept a node."""

    node: Node | None
    is_accepted: bool
    adopted: dict[Pod, Phase | None]


class Unsent(Record):
    """An allocation that the scheduling cycle has made and not yet announced."""

    pod: Pod | None
    node: Node | None


class Unwinding(Record):
    """How many failed binds of a pod are about to take each step of Task.rescheduleOnBindFailure."""

    to_reset: Annotated[int, Range(0, 3)]
    to_forget: Annotated[int, Range(0, 3)]
    to_roll_back: Annotated[int, Range(0, 3)]


class QueuedWorld(World):
    queues: Queues
    callback: Callback
    registration: Registration
    unsent: Unsent
    # The pods whose bind goroutine has taken its task's lock.
    binding: set[Pod]
    unwinding: dict[Pod, Unwinding]
    # The pod informer's handler holds the context's lock and waits for a task's.
    informer_waits: bool

    def inform_pod(self, event: PodEvent, by_shim: bool) -> None:
        # Only the environment waits for room: to block the shim would invent deadlocks.
        require(by_shim or len(self.queues.pod_events) < size("events"))
        self.queues.pod_events.push(event)

    def inform_node(self, event: NodeEvent) -> None:
        require(len(self.queues.node_events) < size("events"))
        self.queues.node_events.push(event)

    def dispatch(self, pod: Pod, event: TaskEvent, node: Node | None = None) -> None:
        self.queues.dispatcher.push(Dispatched(event, pod, node))

    def request_allocation(self, request: AllocationRequest) -> None:
        self.queues.core_allocations.push(request)

    def request_node(self, request: NodeRequest) -> None:
        self.queues.core_nodes.push(request)

    def reply_new(self, pod: Pod, node: Node) -> None:
        self.queues.replies.push(Reply(Telling.ECHO, pod, node))

    def reply_rejected(self, pod: Pod) -> None:
        self.queues.replies.push(Reply(Telling.REJECTED, pod))

    def reply_released(self, pod: Pod) -> None:
        self.queues.replies.push(Reply(Telling.RELEASED, pod))

    def reply_node_emptied(self, pods: set[Pod]) -> None:
        if pods:
            self.callback.to_forget = pods
            self.queues.replies.push(Reply(Telling.NODE_EMPTIED))

    def reply_node_accepted(self, node: Node) -> None:
        self.queues.replies.push(Reply(Telling.NODE_ACCEPTED, node=node))

    def reply_application_accepted(self) -> None:
        self.queues.replies.push(Reply(Telling.APPLICATION_ACCEPTED))

    def reply_application_completed(self) -> None:
        # The scheduling cycle waits for nothing slow between an allocation and its announcement, so the timer is later.
        require(self.unsent.pod is None)
        # The callback can wait for a lock. Each of these was queued by the time the application became idle.
        about_allocations = (Telling.NEW, Telling.ECHO, Telling.RELEASED, Telling.NODE_EMPTIED)
        if any(reply.kind in about_allocations for reply in self.queues.replies):
            note(f"needs a stall of {stalls.COMPLETING_SECONDS} s: news of an allocation has waited that long")
        self.queues.replies.push(Reply(Telling.APPLICATION_COMPLETED))

    def unwind_bind(self, pod: Pod, task_swept: bool) -> None:
        if task_swept:
            self.unwinding[pod].to_forget += 1
        else:
            self.unwinding[pod].to_reset += 1

    def on_task_dropped(self, pod: Pod) -> None:
        unwinding, held = self.unwinding[pod], self.callback
        # Resetting a task that has been dropped changes nothing.
        unwinding.to_reset, unwinding.to_forget = 0, unwinding.to_forget + unwinding.to_reset
        if held.next_step is not None and not held.task_swept and self.queues.replies.peek().pod == pod:
            held.task_swept, held.swept_task_looks_bound = True, callback.looks_bound(self, pod)

    def is_binding(self, pod: Pod) -> bool:
        return self.binders[pod].node is not None or self.unwinding[pod] != Unwinding()

    def task_is_locked(self, pod: Pod) -> bool:
        return pod in self.binding and not self.binders[pod].task_swept
