"""What the shim, the operator and the clock do to the core.

An event waits outside until its goroutine is free. Any event can come next, so that leaves out no order.
"""

from checker import require
from checker.process import atomically, go, hurry, is_running
from model.core import application as applications
from model.core import goroutines, notify, partition, quota, victims
from model.core import node as nodes
from model.core.goroutines import (
    AddNode,
    Placed,
    Release,
    RemoveApplication,
    RemoveNode,
    handle_alloc_event,
    handle_node_event,
)
from model.core.objects import App, AppState, Ask, Core, Priority, Queue
from model.kubernetes import Node


def wait_for_allocations(core: Core) -> None:
    require(goroutines.is_free(core, is_running(core, handle_alloc_event)))


def wait_for_nodes(core: Core) -> None:
    require(goroutines.is_free(core, is_running(core, handle_node_event)))


def send_allocation_event(core: Core, event: Release | Placed | RemoveApplication) -> None:
    go(handle_alloc_event, core, event)
    hurry(core, handle_alloc_event, goroutines.ALLOC_EVENT)


def send_node_event(core: Core, event: AddNode | RemoveNode) -> None:
    go(handle_node_event, core, event)
    hurry(core, handle_node_event, goroutines.NODE_EVENT)


def claim(core: Core, ask: Ask, app: App) -> None:
    """The next key, for an application that has not ended."""
    for key in Ask:
        if core.asks[key].app is None:
            require(key is ask)
            break
    require(core.asks[ask].app is None and app in core.partition.applications)
    require(core.apps[app].state is not AppState.COMPLETED)
    core.asks[ask].app = app


def send_ask(core: Core, ask: Ask, app: App, priority: Priority = Priority.LOW, required: Node | None = None) -> None:
    """Adding an ask is one step, and nothing that is under way looks at it. An ask of high priority may preempt."""
    require(goroutines.is_between_operations(core))
    claim(core, ask, app)
    allocation = core.asks[ask]
    allocation.priority, allocation.required_node = priority, required
    allocation.may_preempt = priority is Priority.HIGH
    atomically(applications.add_allocation_ask, core, app, ask)


def release(core: Core, ask: Ask) -> None:
    """The shim releases {ask}: its pod has ended, or is deleted."""
    wait_for_allocations(core)
    app = core.asks[ask].app
    require(app is not None and ask in core.apps[app].requests)
    core.events += 1
    send_allocation_event(core, Release(ask))


def confirm(core: Core, ask: Ask) -> None:
    """The shim confirms the release of {ask}."""
    wait_for_allocations(core)
    require(ask in core.shim.owes_preempted or ask in core.shim.owes_timeout)
    is_timeout = ask in core.shim.owes_timeout
    if is_timeout:
        core.shim.owes_timeout.discard(ask)
    else:
        core.shim.owes_preempted.discard(ask)
    send_allocation_event(core, Release(ask, is_timeout))


def recover(core: Core, ask: Ask, app: App, node: Node) -> None:
    """The shim reports that {ask} of {app} is bound to {node} already."""
    wait_for_allocations(core)
    require(node in core.partition.nodes)
    if core.asks[ask].app is None:
        claim(core, ask, app)
    else:
        require(ask in core.apps[app].requests and not core.asks[ask].allocated)
    core.events += 1
    send_allocation_event(core, Placed(ask, node))


def remove_application(core: Core, app: App) -> None:
    """The shim removes {app}."""
    wait_for_allocations(core)
    require(app in core.partition.applications and core.apps[app].state is not AppState.NEW)
    core.events += 1
    send_allocation_event(core, RemoveApplication(app))


def add_foreign_pod(core: Core, node: Node) -> None:
    """A pod of another scheduler appears on {node}."""
    wait_for_allocations(core)
    require(node in core.partition.nodes)
    core.events += 1
    core.history.is_forced = True
    nodes.add_foreign(core.nodes[node])


def add_node(core: Core, node: Node) -> None:
    """{node} joins the cluster."""
    wait_for_nodes(core)
    require(node in core.unseen_nodes)
    core.events += 1
    core.unseen_nodes.discard(node)
    send_node_event(core, AddNode(node))


def remove_node(core: Core, node: Node) -> None:
    """{node} is removed."""
    wait_for_nodes(core)
    require(node in core.partition.nodes)
    core.events += 1
    send_node_event(core, RemoveNode(node))


def cordon(core: Core, node: Node) -> None:
    """DRAIN_NODE, or DRAIN_TO_SCHEDULABLE."""
    require(goroutines.is_between_operations(core) and node in core.partition.nodes)
    core.nodes[node].schedulable = not core.nodes[node].schedulable


def configure(core: Core, queue: Queue, maximum: int, delay: int) -> None:
    """PartitionContext.updatePartitionDetails. It holds the partition's lock throughout, so it is one step."""
    require(goroutines.is_free(core, False))
    info = core.queues[queue]
    require(not (info.has_max and info.max == maximum and info.delay == delay))
    had_max, old_max, old_delay = info.has_max, info.max, info.delay
    info.has_max, info.max, info.delay = True, maximum, delay
    require(is_valid(core))
    if info.is_running:
        core.history.disturbed.add(queue)
    for name in Queue:
        other = core.queues[name]
        if name is queue:
            quota.set_preemption_time(core, name, had_max, old_max, old_delay)
        elif name is not Queue.ROOT:
            quota.set_preemption_time(core, name, other.has_max, other.max, other.delay)


def is_valid(core: Core) -> bool:
    """What configs.Validate asks of maxima and guarantees."""
    a, b, parent = core.queues[Queue.A], core.queues[Queue.B], core.queues[Queue.PARENT]
    if any(
        leaf.has_max and (leaf.max < leaf.guaranteed or (parent.has_max and leaf.max > parent.max)) for leaf in (a, b)
    ):
        return False
    return not parent.has_max or a.guaranteed + b.guaranteed <= parent.max


def complete_application(core: Core, app: App) -> None:
    """{app} has been idle for 30 seconds, and completes."""
    application = core.apps[app]
    require(application.state is AppState.COMPLETING and not application.lock.is_locked)
    require(app in core.partition.applications)
    application.state = AppState.COMPLETED
    application.requests.clear()
    application.recovered.clear()
    go(partition.move_terminated_app, core, app)


def time_out(core: Core, ask: Ask) -> None:
    """{ask} is a placeholder, and its application's timer releases it."""
    app = core.asks[ask].app
    require(app is not None and ask in core.apps[app].allocations and not core.apps[app].lock.is_locked)
    require(ask in core.shim.announced and not core.asks[ask].released)
    require(victims.set_released(core.asks[ask]))
    core.events += 1
    notify.release(core, ask, core.shim.owes_timeout)


def hours_pass(core: Core) -> None:
    """Two hours pass."""
    require(goroutines.is_at_rest(core))
    has_aged = False
    for ask in Ask:
        app = core.asks[ask].app
        if app is not None and core.apps[app].reservations[ask] is not None:
            has_aged = has_aged or ask not in core.apps[app].old_reservations
            core.apps[app].old_reservations.add(ask)
        if app is not None and ask in core.apps[app].requests and not core.asks[ask].allocated:
            core.asks[ask].is_old = core.asks[ask].priority is Priority.LOW and core.asks[ask].required_node is None
    require(has_aged)
