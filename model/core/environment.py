"""What the shim, the operator and the clock do to the core.

An event waits outside until its goroutine is free. Since any event can come next, that leaves out no order of the channel.
"""

from checker import require
from checker.process import atomically, go, is_running
from model.core import application as applications
from model.core import goroutines, notify, partition, victims
from model.core import node as nodes
from model.core.goroutines import (
    AddNode,
    Delay,
    Placed,
    Release,
    RemoveApplication,
    RemoveNode,
    handle_alloc_event,
    handle_config_event,
    handle_node_event,
)
from model.core.objects import Amount, App, AppState, Ask, Core, Priority, Queue
from model.kubernetes import Node


def wait_for_allocations(core: Core) -> None:
    require(goroutines.is_free(core, is_running(core, handle_alloc_event)))


def wait_for_nodes(core: Core) -> None:
    require(goroutines.is_free(core, is_running(core, handle_node_event)))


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
    """Adding an ask is one step, under the application's lock. An ask of high priority may preempt."""
    wait_for_allocations(core)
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
    go(handle_alloc_event, core, Release(ask))


def confirm(core: Core, ask: Ask) -> None:
    """The shim confirms the release of {ask}."""
    wait_for_allocations(core)
    require(ask in core.shim.owes_preempted or ask in core.shim.owes_timeout)
    is_timeout = ask in core.shim.owes_timeout
    if is_timeout:
        core.shim.owes_timeout.discard(ask)
    else:
        core.shim.owes_preempted.discard(ask)
    go(handle_alloc_event, core, Release(ask, is_timeout))


def recover(core: Core, ask: Ask, app: App, node: Node) -> None:
    """The shim reports that {ask} of {app} is bound to {node} already."""
    wait_for_allocations(core)
    require(node in core.partition.nodes)
    if core.asks[ask].app is None:
        claim(core, ask, app)
    else:
        require(ask in core.apps[app].requests and not core.asks[ask].allocated)
    core.events += 1
    go(handle_alloc_event, core, Placed(ask, node))


def remove_application(core: Core, app: App) -> None:
    """The shim removes {app}."""
    wait_for_allocations(core)
    require(app in core.partition.applications and core.apps[app].state is not AppState.NEW)
    core.events += 1
    go(handle_alloc_event, core, RemoveApplication(app))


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
    go(handle_node_event, core, AddNode(node))


def remove_node(core: Core, node: Node) -> None:
    """{node} is removed."""
    wait_for_nodes(core)
    require(node in core.partition.nodes)
    core.events += 1
    go(handle_node_event, core, RemoveNode(node))


def cordon(core: Core, node: Node) -> None:
    """{node} is drained, or made schedulable again."""
    wait_for_nodes(core)
    require(node in core.partition.nodes)
    core.events += 1
    core.nodes[node].schedulable = not core.nodes[node].schedulable


def configure(core: Core, queue: Queue, maximum: Amount, delay: Delay) -> None:
    require(goroutines.is_free(core, is_running(core, handle_config_event)))
    info = core.queues[queue]
    require(queue is not Queue.ROOT and not (info.has_max and info.max == maximum and info.delay == delay))
    core.events += 1
    go(handle_config_event, core, queue, maximum, delay)


def complete_application(core: Core, app: App) -> None:
    """{app} has been idle for 30 seconds, and completes."""
    application = core.apps[app]
    require(application.state is AppState.COMPLETING and not application.lock.is_locked)
    require(app in core.partition.applications)
    application.state = AppState.COMPLETED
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
            core.asks[ask].is_old = True
    require(has_aged)
