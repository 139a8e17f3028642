"""Builds the state that a spec starts from."""

from checker.process import atomically
from model.core import application as applications
from model.core import node as nodes
from model.core import queue
from model.core.objects import App, Ask, Core, Priority, Queue
from model.kubernetes import Node


def node(core: Core, name: Node, capacity: int, schedulable: bool = True, joins_later: bool = False) -> None:
    core.nodes[name].capacity = core.nodes[name].available = capacity
    root = core.queues[Queue.ROOT]
    root.has_max = True
    if joins_later:
        core.unseen_nodes.add(name)
        return
    core.partition.nodes.add(name)
    core.nodes[name].schedulable = schedulable
    root.max += capacity


def application(core: Core, app: App, leaf: Queue) -> None:
    core.partition.applications.add(app)
    core.partition.mapped.add(app)
    core.queues[leaf].applications.add(app)
    core.apps[app].leaf = core.apps[app].queue = leaf


def running(core: Core, ask: Ask, app: App, on: Node, priority: Priority = Priority.LOW) -> None:
    """An ask that was scheduled earlier."""
    allocation = core.asks[ask]
    allocation.app, allocation.priority, allocation.node = app, priority, on
    atomically(applications.add_allocation_ask, core, app, ask)
    nodes.add_allocation(core.nodes[on], ask, force=False)
    queue.inc_allocated(core, core.apps[app].leaf)
    applications.allocate_ask(core, app, ask)
    applications.add_allocation_internal(core, app, ask)
    core.history.charged_on[ask] = on
    core.shim.announced.add(ask)
