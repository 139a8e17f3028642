"""apache/yunikorn-core."""

# Extensions import the ledger's functions from here.
from model.core.ledger import (
    can_allocate,
    complete_application,
    handle_allocation,
    handle_application,
    handle_node,
    is_unknown,
    leave_unused,
    place,
    remove_allocation,
    remove_node_allocations,
    restore_allocations,
    roll_back,
    update_allocation,
)

__all__ = [
    "can_allocate",
    "complete_application",
    "handle_allocation",
    "handle_application",
    "handle_node",
    "is_unknown",
    "leave_unused",
    "place",
    "remove_allocation",
    "remove_node_allocations",
    "restore_allocations",
    "roll_back",
    "update_allocation",
]
