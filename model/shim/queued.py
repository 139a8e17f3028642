"""The shim as goroutines: they share queues, and two locks that are held from one step to the next."""

from typing import ClassVar

from checker import Record, require
from checker.process import Channel, Mutex, Steps
from model.kubernetes import Node, Pod
from model.kubernetes.events import PodChanged
from model.queues import Queued
from model.scheduler_interface import AllocationRequest, NodeRequest
from model.shim.events import AllocatedTaskEvent, SimpleTaskEvent
from model.shim.task import Shim
from model.shim.task_state import TaskEvent


class Signal(Channel[bool], capacity=1): ...


class Locks(Record):
    context: Mutex  # Context.lock
    tasks: dict[Pod, Mutex]  # Task.lock, of the task that the pod's bind goroutine holds
    node_accepted: Signal  # the WaitGroup of Context.registerNodesInternal


class Callback(Record):
    """What the callback points to, and others can change."""

    task_swept: bool  # the application has dropped its task
    swept_task_looks_bound: bool
    to_forget: set[Pod]  # what is left of a NodeEmptied


class QueuedShim(Queued, Shim):
    HAS_QUEUES: ClassVar[bool] = True

    locks: Locks
    callback: Callback

    def dispatch(self, pod: Pod, event: TaskEvent, node: Node | None = None) -> None:
        if node is None:
            self.queues.dispatcher.push(SimpleTaskEvent(event, pod))
        else:
            assert event is TaskEvent.ALLOCATED
            self.queues.dispatcher.push(AllocatedTaskEvent(pod, node))

    def request_allocation(self, request: AllocationRequest) -> None:
        self.queues.core_allocations.push(request)

    def request_node(self, request: NodeRequest) -> None:
        self.queues.core_nodes.push(request)

    def lock_task(self, pod: Pod) -> Steps:
        yield self.locks.tasks[pod].lock()

    def unlock_task(self, pod: Pod) -> None:
        self.locks.tasks[pod].unlock()

    def task_is_locked(self, pod: Pod) -> bool:
        return self.locks.tasks[pod].is_locked and not self.binders[pod].task_swept

    def wait_for_task(self, pod: Pod) -> None:
        require(not self.task_is_locked(pod))

    def wait_for_context(self) -> None:
        require(not self.locks.context.is_locked)

    def has_unreported_bind(self, pod: Pod) -> bool:
        events = self.queues.pod_events
        return any(isinstance(e, PodChanged) and e.pod == pod and e.node_name is not None for e in events)
