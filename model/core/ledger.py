"""The core as the shim sees it: one entry for each pod, and one step for each request.

It follows pkg/scheduler/partition.go and context.go.
"""

from enum import Enum

from checker import Record, note, require
from model import changes
from model.kubernetes import Node, Pod
from model.scheduler_interface import (
    AddApplication,
    AllocationRequest,
    Ask,
    Existing,
    NodeAction,
    NodeRequest,
    Release,
    RemoveApplication,
    Rollback,
)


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


class Scheduler(Record):
    """The core, and its calls to the shim. A spec says how they deliver."""

    core: Core

    def passes_predicates(self, pod: Pod, node: Node) -> bool:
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


def handle_allocation(world: Scheduler, request: AllocationRequest) -> None:
    """ClusterContext.handleRMUpdateAllocationEvent."""
    match request:
        case Ask(pod):
            update_allocation(world, pod, None)
        case Existing(pod, node):
            update_allocation(world, pod, node)
        case Release(pod):
            remove_allocation(world, pod)
        case Rollback(pod):
            roll_back(world.core.pods[pod])
        case AddApplication() | RemoveApplication() if changes.APP_COMPLETION:
            handle_application(world, request)


def handle_application(world: Scheduler, request: AllocationRequest) -> None:
    """ClusterContext.handleRMUpdateApplicationEvent. The shim removes only an application that has asked nothing."""
    if isinstance(request, AddApplication):
        assert world.core.application is CoreApplication.COMPLETED
        world.core.application = CoreApplication.NEW
        world.reply_application_accepted()
    else:
        assert world.core.application is CoreApplication.NEW
        world.core.application = CoreApplication.COMPLETED


def update_allocation(world: Scheduler, pod: Pod, node: Node | None) -> None:
    """PartitionContext.UpdateAllocation."""
    held = world.core.pods[pod]
    if world.core.application is CoreApplication.COMPLETED or is_unknown(world, node) or is_unknown(world, held.node):
        note(f"the core rejects {pod}: it does not know its node or its application")
        leave_unused(world)
        world.reply_rejected(pod)
        return
    world.core.application = CoreApplication.RUNNING
    if node is None:
        held.entry = held.entry or Holding.PENDING
    elif held.entry in (None, Holding.PENDING):
        if held.entry is None and (changes.YUNIKORN_2884 or changes.YUNIKORN_3316):
            held.unlisted = not changes.ROLLBACK_LISTS_RECOVERED
        place(held, node)
        world.reply_new(pod, node)


def is_unknown(world: Scheduler, node: Node | None) -> bool:
    return node is not None and world.core.nodes[node] is CoreNode.UNKNOWN


def place(held: CoreEntry, node: Node) -> None:
    held.entry, held.node = Holding.PLACED, node
    held.counted_on.add(node)


def remove_allocation(world: Scheduler, pod: Pod) -> None:
    """PartitionContext.removeAllocation."""
    held = world.core.pods[pod]
    was_placed = held.entry is Holding.PLACED
    held.counted_on.discard(held.node)
    if was_placed and not changes.YUNIKORN_2467:
        held.entry = Holding.STALE
    else:
        held.entry, held.node, held.unlisted = None, None, False
    if was_placed:
        world.reply_released(pod)
    leave_unused(world)


def leave_unused(world: Scheduler) -> None:
    """After a request that added no ask. Only an ask takes an application out of New."""
    if changes.APP_COMPLETION and world.core.application is CoreApplication.NEW:
        if changes.COMPLETE_UNUSED_APPLICATION:
            world.core.application = CoreApplication.RUNNING
        else:
            note("the application has had no ask, so it stays New, and no timer runs for it")


def roll_back(held: CoreEntry) -> None:
    """Application.RollbackAllocation. Assumed of its caller: it sends no reply, and revives no stale ask."""
    if held.entry is Holding.PLACED or (changes.ROLLBACK_REVIVES_STALE and held.entry is Holding.STALE):
        held.counted_on.discard(held.node)
        held.entry, held.node = Holding.PENDING, None
    else:
        note("the core has no allocation to roll back")


def handle_node(world: Scheduler, request: NodeRequest) -> None:
    """ClusterContext.processNodes."""
    nodes, node = world.core.nodes, request.node
    if request.action is NodeAction.CREATE:
        nodes[node] = CoreNode.DRAINING
        if changes.RESTORE_ON_RETURN:
            restore_allocations(world, node)
        world.reply_node_accepted(node)
    elif request.action is NodeAction.ENABLE:
        nodes[node] = CoreNode.SCHEDULABLE
    else:
        nodes[node] = CoreNode.UNKNOWN
        remove_node_allocations(world, node)


def remove_node_allocations(world: Scheduler, node: Node) -> None:
    """PartitionContext.removeNodeAllocations. It leaves each ask behind, flagged as allocated."""
    released: set[Pod] = set()
    for pod in Pod:
        held = world.core.pods[pod]
        if node in held.counted_on:
            held.counted_on.discard(node)
            held.entry = Holding.STALE
            released.add(pod)
    world.reply_node_emptied(released)


def restore_allocations(world: Scheduler, node: Node) -> None:
    for pod in Pod:
        held = world.core.pods[pod]
        if held.entry is Holding.STALE and held.node == node:
            place(held, node)


def complete_application(world: Scheduler) -> None:
    """The application has had nothing pending or placed for 30 seconds, so the core completes it."""
    require(world.core.application is CoreApplication.RUNNING)
    for pod in Pod:
        require(world.core.pods[pod].entry in (None, Holding.STALE))
        world.core.pods[pod] = CoreEntry()
    world.core.application = CoreApplication.COMPLETED
    world.reply_application_completed()


def can_allocate(world: Scheduler, pod: Pod, node: Node) -> bool:
    """Application.tryNode, with the shim's predicates."""
    if world.core.pods[pod].entry is not Holding.PENDING or world.core.nodes[node] is not CoreNode.SCHEDULABLE:
        return False
    if world.core.pods[pod].unlisted:
        return False
    return world.passes_predicates(pod, node)
