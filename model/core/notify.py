"""What the core tells the shim. The proxy delivers in order and the sender waits for it, so each call is immediate."""

from checker import note
from model.core.objects import Ask, Core
from model.kubernetes import Node


def charged(core: Core, ask: Ask, node: Node) -> None:
    if core.RESERVES:
        core.history.charged_on[ask] = node


def new_allocation(core: Core, ask: Ask) -> None:
    """ClusterContext.notifyRMNewAllocation."""
    node = core.asks[ask].node
    note(f"the shim is told that {ask} is on {node}")
    if not core.RESERVES:
        return
    if ask in core.shim.announced or node is not core.history.charged_on[ask]:
        core.history.misplaced.add(ask)
    core.shim.announced.add(ask)


def release(core: Core, ask: Ask, owed: set[Ask]) -> None:
    """Application.notifyRMAllocationReleased."""
    note(f"the shim is asked to release {ask}")
    if ask in core.shim.asked_to_release:
        core.history.released_twice.add(ask)
    core.shim.asked_to_release.add(ask)
    owed.add(ask)
