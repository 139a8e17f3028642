"""The four records of a reservation in the core, and whether an ask that waits is served."""

from typing import Annotated

from checker import Range, require, size
from checker.process import is_at
from model.core import environment, goroutines, setup
from model.core.goroutines import is_at_rest
from model.core.objects import App, Ask, Core, Priority, Queue
from model.kubernetes import Node
from specs import core as shared
from specs import core_asks, core_stalls, reservation_signatures, sizes
from specs.core_asks import Need


class Reservations(Core):
    changes: Annotated[int, Range(0, "changes", blocks=True)]


spec = shared.new_spec(
    "reservations",
    Reservations,
    "Asks that wait for a full node reserve it, while asks, nodes, applications and headroom come and go.",
    {"asks": 3, "apps": 2, "nodes": 2, "spare": 2, "events": 1, "changes": 1},
    [
        "an ask is old enough to reserve and to preempt as soon as it arrives",
        "for progress, asks and reservations do grow two hours old",
    ],
)
spec.explain_sizes(**sizes.RESERVATIONS)


@spec.initial
def start(core: Core, running: Priority) -> None:
    """One allocation of the leaf b fills the first node."""
    setup.full_and_spare(core, 1, size("spare"))
    setup.one_in_each_leaf(core)
    core.queues[Queue.A].guaranteed = 1
    setup.run_next(core, Queue.B, running)


@spec.environment(go="Application.AddAllocationAsk")
def add_ask(core: Core, ask: Ask, app: App, need: Need) -> None:
    """The shim asks for {ask}, of {app}: {need}."""
    core_asks.send(core, ask, app, need)


@spec.environment(go="RMProxy.UpdateConfiguration")
def lose_headroom(core: Reservations) -> None:
    """The maximum of the leaf b is set to 0."""
    require(goroutines.is_between_operations(core) and core.queues[Queue.B].pending > 0)
    core.changes += 1
    environment.configure(core, Queue.B, 0, 0)


@spec.environment(go="RMProxy.UpdateNode")
def cordon(core: Reservations, node: Node) -> None:
    """{node} is drained, or made schedulable again."""
    core.changes += 1
    environment.cordon(core, node)


spec.environment(go="RMProxy.UpdateAllocation")(environment.release)
spec.action(go="RMProxy.UpdateAllocation", fair="strong")(environment.confirm)
spec.action(fair="strong")(environment.hours_pass)


def reserved_by(core: Core, app: App) -> int:
    return sum(1 for node in core.apps[app].reservations.values() if node is not None)


@spec.always("node-exclusive")
def node_exclusive(core: Core, ask: Ask, node: Node) -> bool:
    """An ask reserves at most one node. A node has one ordinary reservation, or only those that require it."""
    if ask not in core.nodes[node].reservations:
        return True
    is_alone = all(other is ask for other in core.nodes[node].reservations)
    is_only_here = all(other is node or ask not in core.nodes[other].reservations for other in Node)
    return is_only_here and (is_alone or core.asks[ask].required_node is not None)


@spec.always("views-agree", when=is_at_rest)
def views_agree(core: Core, app: App) -> bool:
    """At rest, an application and the listed nodes record the same reservations, and its queue has their number."""
    application = core.apps[app]
    return not is_at_rest(core) or (
        core.queues[application.leaf].reserved_apps[app] == reserved_by(core, app)
        and all(
            (application.reservations[ask] is node) == (node in core.partition.nodes and ask in info.reservations)
            for ask in Ask
            for node, info in core.nodes.items()
            if core.asks[ask].app is app
        )
    )


@spec.always("no-stale-reservation", when=is_at_rest)
def no_stale_reservation(core: Core, app: App, ask: Ask) -> bool:
    """At rest, each reservation names a listed node, a listed application and a pending ask."""
    node = core.apps[app].reservations[ask]
    if node is None or not is_at_rest(core):
        return True
    return node in core.partition.nodes and app in core.partition.applications and core_asks.is_pending(core, ask)


@spec.always("count-covers")
def count_covers(core: Core) -> bool:
    """When the scheduler reads the partition's count, it is at least the number of reservations."""
    is_reading = is_at(core, goroutines.schedule, goroutines.CYCLE)
    return not is_reading or core.partition.reservations >= sum(reserved_by(core, app) for app in App)


@spec.always("count-exact", when=is_at_rest)
def count_exact(core: Core) -> bool:
    """At rest, the partition's count is the number of reservations."""
    return not is_at_rest(core) or core.partition.reservations == sum(reserved_by(core, app) for app in App)


@spec.always("placed-once")
def placed_once(core: Core, ask: Ask) -> bool:
    """An ask is announced at most once, with the node that was charged for it."""
    return ask not in core.history.misplaced


spec.always("no-stall")(core_stalls.no_stall)


def is_served_or_owed(core: Core, ask: Ask) -> bool:
    if not core_asks.is_pending(core, ask):
        return True
    return core_asks.has_headroom(core, ask) and any(
        core.nodes[node].available >= 1 or (core_asks.has_victim(core, ask, node) and is_winnable(core, ask, node))
        for node in Node
        if core_asks.is_open_to(core, ask, node)
    )


def is_winnable(core: Core, ask: Ask, node: Node) -> bool:
    """It is reserved by no other ask, or by an ordinary one of lower priority that never preempted."""
    return all(
        other is ask
        or (
            core.asks[other].required_node is None
            and not core.asks[other].triggered
            and (core.asks[other].priority, core.asks[ask].priority) == (Priority.LOW, Priority.HIGH)
        )
        for other in core.nodes[node].reservations
    )


@spec.eventually("ask-served", when=core_asks.is_pending, assuming=is_served_or_owed)
def ask_served(core: Core, ask: Ask) -> bool:
    """An ask that keeps its headroom is allocated in the end, if a node keeps room or a victim for it."""
    return not core_asks.is_pending(core, ask)


reservation_signatures.declare(spec)
