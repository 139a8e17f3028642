"""The state of a cluster, the shim and the core, with one application."""

from enum import Enum
from typing import Annotated

from checker import Range, Record, Transient
from model import changes
from model.kubernetes import POD, Life, Node, Pod
from model.messages import AllocationRequest, NodeEvent, NodeRequest, PodEvent
from model.scheduler_cache import Cache
from model.task_state import TaskEvent, TaskState


class ClusterPod(Record):
    life: Life = POD.initial
    home: Node | None  # where it was bound; kept after it is deleted


class Cluster(Record):
    """The API server's truth."""

    nodes: set[Node]
    pods: dict[Pod, ClusterPod]


class Task(Record):
    state: TaskState | None  # None if the application has no task for the pod
    node: Node | None  # Task.nodeName
    pod_node: Node | None  # Task.pod.Spec.NodeName
    release_deferred: bool  # it is in Application.releaseableTasks


class ShimApplication(Enum):
    RUNNING = "Running"  # or Accepted, which differs only in that the scheduling loop has yet to start on the tasks
    ABSENT = "absent"
    NEW = "New"
    SUBMITTED = "Submitted"
    COMPLETED = "Completed"  # only with keep-live-application


class Binder(Record):
    """The goroutine that postTaskAllocated starts, until it has called Bind."""

    node: Node | None  # None if there is no such goroutine
    task_swept: bool  # it holds a task that the application has dropped
    doubled: bool  # a second one was started before this one made its call


class CoreNode(Enum):
    UNKNOWN = "unknown"
    DRAINING = "draining"
    SCHEDULABLE = "schedulable"


class Holding(Enum):
    PENDING = "pending"
    PLACED = "placed"
    STALE = "stale"  # still flagged as allocated, but the allocation went with its node


class CoreEntry(Record):
    entry: Holding | None
    node: Node | None
    counted_on: set[Node]  # the nodes whose resources it uses
    unlisted: bool  # it was recovered, so it is not in sortedRequests. Followed only where a rollback makes that matter


class CoreApplication(Enum):
    RUNNING = "running"  # or Accepted or Completing: it completes once it has been idle for long enough
    COMPLETED = "completed"  # or removed
    NEW = "new"  # added again, and yet to be asked for anything


class Core(Record):
    nodes: dict[Node, CoreNode]
    pods: dict[Pod, CoreEntry]
    application: CoreApplication


class Budgets(Record):
    """How much of each the environment has used."""

    touches: Annotated[int, Range(0, "touches", blocks=True)]
    faults: Annotated[int, Range(0, "faults", blocks=True)]
    removals: Annotated[int, Range(0, "removals", blocks=True)]


class World(Record):
    """The methods are the channels between the parts. Each spec says how they deliver."""

    cluster: Cluster
    cache: Cache
    application: ShimApplication
    tasks: dict[Pod, Task]
    binders: dict[Pod, Binder]
    core: Core
    used: Budgets
    ever_failed: set[Pod]  # only a property reads this
    # The node of an Existing that the shim sent in this step.
    reported_on: Annotated[dict[Pod, Node | None], Transient]

    def application_is(self, state: ShimApplication) -> bool:
        """A constant without app-completion, so that the other searches do not pay for the question."""
        return self.application is state if changes.APP_COMPLETION else state is ShimApplication.RUNNING

    def is_binding(self, pod: Pod) -> bool:
        """Whether a goroutine of Task.postTaskAllocated has yet to end."""
        return self.binders[pod].node is not None

    def inform_pod(self, event: PodEvent, by_shim: bool) -> None:
        raise NotImplementedError

    def inform_node(self, event: NodeEvent) -> None:
        raise NotImplementedError

    def dispatch(self, pod: Pod, event: TaskEvent, node: Node | None = None) -> None:
        raise NotImplementedError

    def request_allocation(self, request: AllocationRequest) -> None:
        raise NotImplementedError

    def request_node(self, request: NodeRequest) -> None:
        raise NotImplementedError

    def reply_new(self, pod: Pod, node: Node) -> None:
        raise NotImplementedError

    def reply_rejected(self, pod: Pod) -> None:
        raise NotImplementedError

    def reply_released(self, pod: Pod) -> None:
        raise NotImplementedError

    def reply_node_emptied(self, pods: set[Pod]) -> None:
        raise NotImplementedError

    def reply_node_accepted(self, node: Node) -> None:
        raise NotImplementedError

    def reply_application_accepted(self) -> None:
        raise NotImplementedError

    def reply_application_completed(self) -> None:
        raise NotImplementedError

    def unwind_bind(self, pod: Pod, task_swept: bool) -> None:
        """Take the steps of Task.rescheduleOnBindFailure."""
        raise NotImplementedError

    def on_task_dropped(self, pod: Pod) -> None:
        """Called just before, for whoever keeps a pointer to the task."""
