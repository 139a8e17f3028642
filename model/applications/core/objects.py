"""The core's applications, allocations, nodes and queue."""

from enum import Enum
from typing import Annotated, NamedTuple

from checker import Capacity, Queue, Range, Record, note
from model.applications.messages import Response
from model.applications.workload import Workload
from model.core.application_state import CoreState
from model.core.objects import App
from model.kubernetes import Node, Pod

Count = Annotated[int, Range(0, 15)]


class Timer(Enum):
    OFF = "off"
    ARMED = "armed"
    DUE = "due"  # the work that was under way when it was armed has ended, so it can fire
    FIRED = "fired"  # its goroutine waits for the application's lock


class Placement(Enum):
    LEAF = "leaf"
    RECOVERY = "recovery"


class Mover(Enum):
    """Where the goroutine of PartitionContext.moveTerminatedApp is."""

    STARTED = "started"
    DETACHED = "detached"


class Swap(NamedTuple):
    pod: Pod
    placeholder: Pod


class Allocation(Record):
    """An ask and its allocation are one object."""

    allocated: bool
    node: Node | None
    released: bool
    preempted: bool
    link: Pod | None  # release: the other half of a swap


class CoreApplication(Record):
    state: CoreState | None  # None if the partition does not list it
    queue: Placement | None
    requests: set[Pod]
    allocations: set[Pod]
    pending: Count
    # PlaceholderData, of the one task group.
    count: Count
    replaced: Count
    timed_out: Count
    state_timer: Timer  # only the one of Completing
    placeholder_timer: Timer
    has_stale_firing: bool  # the placeholder timer was stopped after it had fired
    is_expired: bool  # execTimeout is 1 ms
    submission_time: Count  # a pod's rank, or a later time


class CoreNode(Record):
    is_listed: bool
    allocations: set[Pod]  # foreign ones too
    used: Count


class Partition(Record):
    applications: dict[App, CoreApplication]
    allocations: dict[Pod, Allocation]
    nodes: dict[Node, CoreNode]
    queue_allocated: Count
    has_deadline: bool  # the queue's quotaPreemptionStartTime is set
    movers: dict[App, Mover | None]
    swapping: Swap | None  # what the scheduler has yet to announce
    stray_timers: set[App]  # of applications that were removed
    has_panicked: bool


class Core(Record):
    workload: Workload
    core: Partition
    responses: Annotated[Queue[Response], Capacity("queue")]

    def passes_predicates(self, pod: Pod, node: Node, allocates: bool) -> bool:
        raise NotImplementedError

    def application_of(self, pod: Pod) -> CoreApplication:
        return self.core.applications[self.workload.app_of(pod)]

    def placeholders(self, app: App) -> set[Pod]:
        """Application.getPlaceholderAllocations."""
        return {pod for pod in self.core.applications[app].allocations if self.workload.is_placeholder(pod)}

    def has_real_allocation(self, app: App) -> bool:
        return any(not self.workload.is_placeholder(pod) for pod in self.core.applications[app].allocations)

    def panic(self) -> None:
        """Nothing recovers, so the process ends. What the rest of this step does is never read."""
        note("panic: nil pointer dereference")
        self.core.has_panicked = True
