"""The objects of one partition, in pkg/scheduler and pkg/scheduler/objects. Every ask is one unit of one resource."""

from enum import Enum
from typing import Annotated, ClassVar

from checker import Range, Record, Sort
from checker.process import Mutex
from model.kubernetes import Node


class Ask(Sort, size="asks"):
    """An allocation key. An ask and its allocation are one object. Asks arrive in the order of their names."""


class App(Sort, size="apps"):
    """An application's id."""


class Queue(Enum):
    """The tree: root.parent.a and root.parent.b."""

    A = "a"
    B = "b"
    PARENT = "parent"
    ROOT = "root"

    @property
    def is_leaf(self) -> bool:
        return self is Queue.A or self is Queue.B

    def is_within(self, other: "Queue") -> bool:
        return self is other or other is Queue.ROOT or (other is Queue.PARENT and self.is_leaf)


class Priority(Enum):
    HIGH = "high"
    LOW = "low"


class AppState(Enum):
    NEW = "New"
    RUNNING = "Running"  # or Accepted
    COMPLETING = "Completing"
    COMPLETED = "Completed"


Total = Annotated[int, Range(-4, 11)]
Amount = Annotated[int, Range(0, 7)]


class Allocation(Record):
    app: App | None  # None until the shim has sent it
    priority: Priority = Priority.LOW
    may_preempt: bool  # allowPreemptOther
    required_node: Node | None
    allocated: bool
    node: Node | None  # nodeID
    preempted: bool
    released: bool
    triggered: bool  # preemptionTriggered
    is_old: bool  # by twice reservationWaitTimeout. Followed only for an ask whose reservation can be taken


class Application(Record):
    # sync.RWMutex in Go. No reader pauses, so only a writer holds it from one step to the next.
    lock: Mutex
    state: AppState
    leaf: Queue
    queue: Queue | None  # the link, which a terminated application loses
    requests: set[Ask]
    recovered: set[Ask]  # in requests, and not in sortedRequests
    allocations: set[Ask]
    reservations: dict[Ask, Node | None]
    old_reservations: set[Ask]
    pending: Total
    allocated: Total


class NodeInfo(Record):
    capacity: Amount
    schedulable: bool
    allocations: set[Ask]
    reservations: set[Ask]
    allocated: Total
    occupied: Amount
    available: Total


class QueueInfo(Record):
    has_max: bool
    max: Amount
    guaranteed: Amount  # 0 is none
    applications: set[App]
    reserved_apps: dict[App, Amount]  # 0 is no entry
    pending: Total
    allocated: Total
    preempting: Total
    # Quota preemption. Time is in ticks, counted from now.
    delay: Annotated[int, Range(0, 3)]
    is_armed: bool  # quotaPreemptionStartTime is set
    starts_in: Annotated[int, Range(-4, 3)]
    is_running: bool
    was_lowered: bool  # during the run. Only rearm-quota has this


class UserTracker(Record):
    """In pkg/scheduler/ugm. There is one user."""

    exists: bool
    applications: set[App]
    usage: Total
    has_queues: bool  # a credit that empties it removes them, and a later one then does nothing
    was_charged: bool  # until then its usage is nil, and takes no credit


class Partition(Record):
    applications: set[App]
    mapped: set[App]  # appQueueMapping
    nodes: set[Node]
    reservations: Total


class Shim(Record):
    """What the core has told the resource manager, and what that has yet to answer."""

    announced: set[Ask]
    asked_to_release: set[Ask]
    owes_preempted: set[Ask]
    owes_timeout: set[Ask]


class History(Record):
    """Only properties read this."""

    charged_on: dict[Ask, Node | None]
    misplaced: set[Ask]  # announced twice, or with another node
    released_twice: set[Ask]
    is_forced: bool  # something was added without a look at the limits
    below_guarantee: bool
    beyond_excess: bool
    waited: dict[Queue, Annotated[int, Range(0, 3)]]
    started_early: bool
    disturbed: set[Queue]  # its usage fell or its maximum changed during its run
    unenforced: set[Queue]  # its maximum fell during its run, and it has had no start time since
    has_panicked: bool


class Core(Record):
    """A spec sets the constants."""

    # Whether an ask that finds no node is old enough to reserve one, and to preempt, and announcements are followed.
    RESERVES: ClassVar[bool] = True
    # Whether the user's usage is followed, pods can arrive bound, and the headroom can go stale before a pick.
    ACCOUNTS: ClassVar[bool] = False

    partition: Partition
    asks: dict[Ask, Allocation]
    apps: dict[App, Application]
    nodes: dict[Node, NodeInfo]
    queues: dict[Queue, QueueInfo]
    user: UserTracker
    shim: Shim
    history: History
    unseen_nodes: set[Node]  # those that have yet to join
    untried_apps: set[App]  # what is left of the list that Queue.sortApplications gave the scheduler's pass
    # The events that the environment has used.
    events: Annotated[int, Range(0, "events", blocks=True)]

    def owner(self, ask: Ask) -> App:
        app = self.asks[ask].app
        assert app is not None
        return app
