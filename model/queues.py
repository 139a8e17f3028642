"""The queues between the cluster, the shim and the core."""

from typing import Annotated

from checker import Capacity, Queue, Record
from model.kubernetes.events import NodeEvent, PodEvent
from model.scheduler_interface import AllocationRequest, NodeRequest, Reply
from model.shim.events import SchedulingEvent


class Queues(Record):
    pod_events: Annotated[Queue[PodEvent], Capacity("queue")]
    node_events: Annotated[Queue[NodeEvent], Capacity("queue")]
    dispatcher: Annotated[Queue[SchedulingEvent], Capacity("queue")]
    core_allocations: Annotated[Queue[AllocationRequest], Capacity("queue")]
    core_nodes: Annotated[Queue[NodeRequest], Capacity("queue")]
    # A reply stays here until its callback has returned.
    replies: Annotated[Queue[Reply], Capacity("queue")]


class Queued(Record):
    queues: Queues
