"""What waits in the dispatcher's channel."""

from typing import NamedTuple

from model.kubernetes import Node, Pod
from model.scheduler_interface import NodeAccepted
from model.shim.task_state import TaskEvent


class SimpleTaskEvent(NamedTuple):
    event: TaskEvent
    pod: Pod

    def __str__(self) -> str:
        return f"{self.event.value} for {self.pod}"


class AllocatedTaskEvent(NamedTuple):
    pod: Pod
    node: Node

    def __str__(self) -> str:
        return f"TaskAllocated for {self.pod} on {self.node}"


class AcceptApplication(NamedTuple): ...


SchedulingEvent = SimpleTaskEvent | AllocatedTaskEvent | NodeAccepted | AcceptApplication
