"""pkg/scheduler/partition.go and context.go in apache/yunikorn-core."""

from checker import note, require
from model import changes
from model.kubernetes import Node, Pod
from model.messages import AllocationRequest, Asking, NodeAction, NodeRequest
from model.world import CoreApplication, CoreEntry, CoreNode, Holding, World


def handle_allocation(world: World, request: AllocationRequest) -> None:
    """ClusterContext.handleRMUpdateAllocationEvent."""
    pod = request.pod
    if pod is None:
        if changes.APP_COMPLETION:
            handle_application(world, request.kind)
    elif request.kind is Asking.RELEASE:
        remove_allocation(world, pod)
    elif request.kind is Asking.ROLLBACK:
        roll_back(world.core.pods[pod])
    else:
        update_allocation(world, pod, request.node)


def handle_application(world: World, kind: Asking) -> None:
    """ClusterContext.handleRMUpdateApplicationEvent. The shim removes only an application that has asked nothing."""
    if kind is Asking.ADD_APPLICATION:
        assert world.core.application is CoreApplication.COMPLETED
        world.core.application = CoreApplication.NEW
        world.reply_application_accepted()
    else:
        assert world.core.application is CoreApplication.NEW
        world.core.application = CoreApplication.COMPLETED


def update_allocation(world: World, pod: Pod, node: Node | None) -> None:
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


def is_unknown(world: World, node: Node | None) -> bool:
    return node is not None and world.core.nodes[node] is CoreNode.UNKNOWN


def place(held: CoreEntry, node: Node) -> None:
    held.entry, held.node = Holding.PLACED, node
    held.counted_on.add(node)


def remove_allocation(world: World, pod: Pod) -> None:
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


def leave_unused(world: World) -> None:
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


def handle_node(world: World, request: NodeRequest) -> None:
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


def remove_node_allocations(world: World, node: Node) -> None:
    """PartitionContext.removeNodeAllocations. It leaves each ask behind, flagged as allocated."""
    released: set[Pod] = set()
    for pod in Pod:
        held = world.core.pods[pod]
        if node in held.counted_on:
            held.counted_on.discard(node)
            held.entry = Holding.STALE
            released.add(pod)
    world.reply_node_emptied(released)


def restore_allocations(world: World, node: Node) -> None:
    for pod in Pod:
        held = world.core.pods[pod]
        if held.entry is Holding.STALE and held.node == node:
            place(held, node)


def complete_application(world: World) -> None:
    """The application has had nothing pending or placed for 30 seconds, so the core completes it."""
    require(world.core.application is CoreApplication.RUNNING)
    for pod in Pod:
        require(world.core.pods[pod].entry in (None, Holding.STALE))
        world.core.pods[pod] = CoreEntry()
    world.core.application = CoreApplication.COMPLETED
    world.reply_application_completed()


def can_allocate(world: World, pod: Pod, node: Node) -> bool:
    """Application.tryNode, with the shim's predicates (Context.IsPodFitNode)."""
    if world.core.pods[pod].entry is not Holding.PENDING or world.core.nodes[node] is not CoreNode.SCHEDULABLE:
        return False
    if world.core.pods[pod].unlisted:
        return False
    cached = world.cache.pods[pod]
    return cached.cached is not None and node in world.cache.nodes and cached.node_name in (None, node)
