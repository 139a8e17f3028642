"""What the nodes and the queue hold: objects/node.go and objects/queue.go."""

from model.applications import fixes
from model.applications.core.objects import Core, Placement
from model.core.objects import App
from model.kubernetes import Node, Pod


def has_room(world: Core, pod: Pod, node: Node) -> bool:
    """Node.preAllocateCheck."""
    info = world.core.nodes[node]
    return info.is_listed and info.used + world.workload.size_of(pod) <= world.workload.room


def add_to_node(world: Core, pod: Pod, node: Node) -> None:
    """Node.AddAllocation, and Allocation.SetNodeID."""
    world.core.nodes[node].allocations.add(pod)
    world.core.nodes[node].used += world.workload.size_of(pod)
    world.core.allocations[pod].node = node


def leave_node(world: Core, pod: Pod) -> bool:
    """Node.RemoveAllocation, on the node that the allocation names."""
    node = world.core.allocations[pod].node
    if node is None or pod not in world.core.nodes[node].allocations:
        return False
    world.core.nodes[node].allocations.discard(pod)
    world.core.nodes[node].used -= world.workload.size_of(pod)
    return True


def has_headroom(world: Core, pod: Pod) -> bool:
    """Queue.getHeadRoom. The recovery queue has no maximum."""
    if world.workload.quota == 0 or world.application_of(pod).queue is not Placement.LEAF:
        return True
    return world.core.queue_allocated + world.workload.size_of(pod) <= world.workload.quota


def charge_queue(world: Core, pod: Pod) -> None:
    """Queue.IncAllocatedResource, and TryIncAllocatedResource where there is headroom."""
    if world.application_of(pod).queue is Placement.LEAF:
        world.core.queue_allocated += world.workload.size_of(pod)
        if fixes.YUNIKORN_3228 and 0 < world.workload.quota < world.core.queue_allocated:
            world.core.has_deadline = True


def credit_queue(world: Core, pod: Pod) -> None:
    """Queue.DecAllocatedResource."""
    if world.application_of(pod).queue is Placement.LEAF and world.core.queue_allocated >= world.workload.size_of(pod):
        world.core.queue_allocated -= world.workload.size_of(pod)


def leave_queue(world: Core, app: App) -> None:
    """Queue.RemoveApplication. It frees nothing on the nodes."""
    for pod in world.core.applications[app].allocations:
        credit_queue(world, pod)
