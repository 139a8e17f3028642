"""Builds the state that a spec starts from."""

from checker.process import atomically
from model.core import application as applications
from model.core import node as nodes
from model.core import notify, queue
from model.core.objects import App, Ask, Core, Priority, Queue
from model.kubernetes import Node


def node(core: Core, name: Node, capacity: int, schedulable: bool = True, joins_later: bool = False) -> None:
    core.nodes[name].capacity = core.nodes[name].available = capacity
    if joins_later:
        core.unseen_nodes.add(name)
        return
    core.partition.nodes.add(name)
    core.nodes[name].schedulable = schedulable


def root(core: Core) -> None:
    """Once the nodes are there."""
    core.queues[Queue.ROOT].has_max = True
    core.queues[Queue.ROOT].max = sum(core.nodes[name].capacity for name in core.partition.nodes)


def full_and_spare(core: Core, capacity: int, spare: int) -> None:
    """The first node is schedulable. The others are drained, and give the root headroom."""
    for name in Node:
        is_first = not core.partition.nodes
        node(core, name, capacity if is_first else spare, schedulable=is_first)
    root(core)


def one_in_each_leaf(core: Core) -> None:
    for app in App:
        application(core, app, Queue.B if core.queues[Queue.A].applications else Queue.A)


def run_next(core: Core, leaf: Queue, priority: Priority) -> None:
    """The next ask runs on the first node, for the leaf's first application."""
    for ask in Ask:
        if core.asks[ask].app is None:
            for app in core.queues[leaf].applications:
                running(core, ask, app, first_node(), priority)
                return


def first_ask() -> Ask:
    for ask in Ask:
        return ask
    raise AssertionError("a sort has a member")


def first_node() -> Node:
    for name in Node:
        return name
    raise AssertionError("a sort has a member")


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
    notify.charged(core, ask, on)
    notify.new_allocation(core, ask)
