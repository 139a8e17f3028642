"""The asks of `reservations` and `preemption`, and what makes one of them owed a node."""

from enum import Enum

from checker import require
from model.core import environment, goroutines, preemptor, queue, required_node, setup, victims
from model.core.objects import App, Ask, Core, Priority
from model.kubernetes import Node


class Need(Enum):
    ORDINARY = "an ordinary pod"
    URGENT = "a pod of high priority that may preempt"
    DAEMON = "a pod that requires the first node"


def send(core: Core, ask: Ask, app: App, need: Need) -> None:
    require(goroutines.is_between_operations(core))
    priority = Priority.HIGH if need is Need.URGENT else Priority.LOW
    environment.send_ask(core, ask, app, priority, setup.first_node() if need is Need.DAEMON else None)


def is_pending(core: Core, ask: Ask) -> bool:
    app = core.asks[ask].app
    return app is not None and ask in core.apps[app].requests and not core.asks[ask].allocated


def is_open_to(core: Core, ask: Ask, node: Node) -> bool:
    required = core.asks[ask].required_node
    return node in core.partition.nodes and core.nodes[node].schedulable and (required is None or required is node)


def has_headroom(core: Core, ask: Ask) -> bool:
    return queue.headroom(core, core.apps[core.owner(ask)].leaf) >= 1


def has_victim(core: Core, ask: Ask, node: Node) -> bool:
    """Whether the ask is entitled to preempt something on the node."""
    allocation, leaf = core.asks[ask], core.apps[core.owner(ask)].leaf
    if allocation.required_node is not None:
        return bool(required_node.filter_allocations(core, ask, node))
    if not allocation.may_preempt or not preemptor.is_below_guarantee(core.queues[leaf]):
        return False
    return any(
        victims.is_eligible(core.asks[victim]) and is_above_guarantee(core, victim, ask)
        for victim in core.nodes[node].allocations
    )


def is_above_guarantee(core: Core, victim: Ask, ask: Ask) -> bool:
    """Whether the victim is one too many for a sibling of the ask's leaf."""
    application = core.apps[core.owner(victim)]
    if victim not in application.allocations or application.leaf is core.apps[core.owner(ask)].leaf:
        return False
    return preemptor.remaining_guarantee(core.queues[application.leaf]) < 0
