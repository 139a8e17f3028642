"""pkg/scheduler/objects/node.go. Each function holds the node's lock, so each is atomic."""

from model.core import fixes
from model.core.objects import Ask, Core, NodeInfo


def add_allocation(node: NodeInfo, ask: Ask, force: bool) -> bool:
    """Node.addAllocationInternal."""
    if not force and node.available < 1:
        return False
    node.allocations.add(ask)
    node.allocated += 1
    node.available -= 1
    return True


def remove_allocation(node: NodeInfo, ask: Ask) -> bool:
    """Node.RemoveAllocation."""
    if ask not in node.allocations:
        return False
    node.allocations.discard(ask)
    node.allocated -= 1
    node.available += 1
    return True


def add_foreign(node: NodeInfo) -> None:
    """Node.addAllocationInternal, for a pod of another scheduler."""
    node.occupied += 1
    node.available -= 1


def pre_allocate_check(node: NodeInfo, ask: Ask) -> bool:
    """Node.preAllocateCheck."""
    if node.reservations and ask not in node.reservations:
        return False
    return node.available >= 1


def reserve(core: Core, node: NodeInfo, ask: Ask) -> bool:
    """Node.Reserve."""
    if node.reservations and (core.asks[ask].required_node is None or not fixes.YUNIKORN_2976):
        return False
    if any(core.asks[other].required_node is None for other in node.reservations):
        return False
    node.reservations.add(ask)
    return True
