"""What the core's nodes, queues, applications and user hold, while asks, nodes and applications come and go."""

from typing import ClassVar

from checker import size
from model.core import environment, partition, setup
from model.core.goroutines import is_at_rest
from model.core.objects import App, AppState, Ask, Core, Queue
from model.kubernetes import Node
from specs import accounting_signatures, sizes
from specs import core as shared


class Accounting(Core):
    RESERVES: ClassVar[bool] = False
    ACCOUNTS: ClassVar[bool] = True


spec = shared.new_spec(
    "accounting",
    Accounting,
    "The core's totals, while the scheduler races with releases and with the removal of nodes and applications.",
    {"asks": 2, "apps": 2, "nodes": 2, "capacity": 2, "events": 2},
    [
        "no ask waits long enough to reserve a node or to preempt",
        "no ask is sent for an application that has completed",
    ],
)
spec.explain_sizes(**sizes.ACCOUNTING)


@spec.initial
def start(core: Core, late: Node | None) -> None:
    """One node may have yet to join."""
    for node in Node:
        setup.node(core, node, size("capacity"), joins_later=node is late)
    setup.root(core)
    for app in App:
        setup.application(core, app, Queue.A)


@spec.environment(go="Application.AddAllocationAsk")
def add_ask(core: Core, ask: Ask, app: App) -> None:
    """The shim asks for {ask}, of {app}."""
    environment.send_ask(core, ask, app)


spec.process(on_demand=True, each=["app"])(partition.move_terminated_app)
spec.environment(go="RMProxy.UpdateAllocation")(environment.release)
spec.environment(go="RMProxy.UpdateAllocation")(environment.recover)
spec.environment(go="RMProxy.UpdateNode")(environment.add_node)
spec.environment(go="PartitionContext.handleForeignAllocation")(environment.add_foreign_pod)
spec.environment(go="Application.timeoutStateTimer")(environment.complete_application)


@spec.always("node-balance")
def node_balance(core: Core, node: Node) -> bool:
    """A node's capacity is what is allocated, occupied and available on it."""
    info = core.nodes[node]
    return info.capacity == info.allocated + info.occupied + info.available


@spec.always("non-negative")
def non_negative(core: Core) -> bool:
    """No total of a queue, a node or the user is below zero. A forced add or a foreign pod may overfill a node."""
    return (
        core.user.usage >= 0
        and all(min(queue.allocated, queue.pending, queue.preempting) >= 0 for queue in core.queues.values())
        and all(node.allocated >= 0 and (node.available >= 0 or core.history.is_forced) for node in core.nodes.values())
    )


@spec.always("no-orphans", when=is_at_rest)
def no_orphans(core: Core, ask: Ask) -> bool:
    """At rest, listed nodes and listed applications hold the same allocations, each on the node that it names."""
    app = core.asks[ask].app
    if app is None or not is_at_rest(core):
        return True
    is_held = app in core.partition.applications and ask in core.apps[app].allocations
    on = {node for node in core.partition.nodes if ask in core.nodes[node].allocations}
    return len(on) == 1 and core.asks[ask].node in on if is_held else not on


@spec.always("root-max-matches", when=is_at_rest)
def root_max_matches(core: Core) -> bool:
    """At rest, the root's maximum is the capacity of the listed nodes."""
    capacity = sum(core.nodes[node].capacity for node in core.partition.nodes)
    return not is_at_rest(core) or core.queues[Queue.ROOT].max == capacity


@spec.always("queue-matches-apps", when=is_at_rest)
def queue_matches_apps(core: Core, queue: Queue) -> bool:
    """At rest, a queue's allocated and pending are the sums over the allocations and pending asks below it."""
    below = {app for app in core.partition.applications if core.apps[app].leaf.is_within(queue)}
    allocated = sum(len(core.apps[app].allocations) for app in below)
    pending = sum(1 for app in below for ask in core.apps[app].requests if not core.asks[ask].allocated)
    info = core.queues[queue]
    return not is_at_rest(core) or (info.allocated == allocated and info.pending == pending)


@spec.always("user-matches-apps", when=is_at_rest)
def user_matches_apps(core: Core) -> bool:
    """At rest, the user's usage is the sum of the user's allocations."""
    allocated = sum(len(core.apps[app].allocations) for app in core.partition.applications)
    return not is_at_rest(core) or core.user.usage == allocated


@spec.always("within-max")
def within_max(core: Core, queue: Queue) -> bool:
    """No queue holds more than its maximum, unless forced to. The root's falls with a node, so it counts at rest."""
    info = core.queues[queue]
    if core.history.is_forced or (queue is Queue.ROOT and not is_at_rest(core)):
        return True
    return not info.has_max or info.allocated <= info.max


@spec.always("released-is-gone", when=is_at_rest)
def released_is_gone(core: Core, app: App) -> bool:
    """At rest, an application holds no allocation that the shim has released."""
    application = core.apps[app]
    return (
        not is_at_rest(core)
        or app not in core.partition.applications
        or application.allocations <= application.requests
    )


@spec.always("no-lost-ask")
def no_lost_ask(core: Core, app: App) -> bool:
    """An application does not complete with an ask pending, which the core would forget without telling the shim."""
    return core.apps[app].state is not AppState.COMPLETED or core.apps[app].pending == 0


@spec.always("no-stall")
def no_stall(core: Core) -> bool:
    """No goroutine panics."""
    return not core.history.has_panicked


accounting_signatures.declare(spec)
