"""pkg/scheduler/partition.go. Its lock covers one look-up at a time, so other goroutines can run between any two."""

from checker import note
from checker.process import Returning, Step, Steps, in_order
from model.core import application as applications
from model.core import fixes, notify, queue, reservation
from model.core import node as nodes
from model.core.locking import lock
from model.core.objects import App, AppState, Ask, Core, Queue
from model.core.results import Kind, Result
from model.kubernetes import Node

COMMIT = Step("commit", "The scheduler looks up the application and the node again.", go="PartitionContext.allocate")
UNDO_PICK = Step("undo_pick", "The allocation is taken back.", go="Application.RemoveAllocation")
DEALLOCATE = Step("deallocate", "The scheduler puts the ask back.", go="Application.DeallocateAsk")
SET_NODE = Step("set_node", "The scheduler sets the allocation's node.", go="Allocation.SetBindTime")

FREE_NODE = Step("free_node", "The release credits the node and the queue.", go="Allocation.GetNodeID")
DROP_ASK = Step("drop_ask", "The release removes the ask.", go="Application.RemoveAllocationAsk")
TAKE_RELEASED = Step("take_released", "The release takes the allocation out.", go="Application.RemoveAllocation")

LEAVE_QUEUE = Step("leave_queue", "The removed application leaves its queue.", go="Queue.RemoveApplication")
TAKE_ALL = Step("take_all", "The removed application loses its allocations.", go="Application.RemoveAllAllocations")

TAKE_OUT = Step("take_out", "The node's removal takes an allocation out.", go="Application.RemoveAllocation")
CREDIT_QUEUE = Step("credit_queue", "The node's removal credits the queue.", go="Queue.DecAllocatedResource")
SET_ROOT_MAX = Step("set_root_max", "The root's maximum follows.", go="PartitionContext.updatePartitionResource")

TRANSITION = Step("transition", "The pending ask is taken as allocated.", go="Allocation.SetNodeID")
FORCE_CHARGE = Step("force_charge", "The queue and the node are charged.", go="Queue.IncAllocatedResource")
FORCE_ADD = Step("force_add", "The application gets the allocation.", go="Allocation.SetInstanceType")

UNSET_QUEUE = Step("unset_queue", "{app}, which has completed, leaves its queue.", go="PartitionContext.getApplication")
UNLIST = Step("unlist", "{app} is moved to the completed applications.", go="Application.LogAppSummary")


def allocate(core: Core, result: Result) -> Returning[bool]:
    """PartitionContext.allocate. True if there is an allocation to announce."""
    ask, node = result.ask, result.node
    app = core.owner(ask)
    yield COMMIT
    if app not in core.partition.applications:
        note(f"{app} has gone")
        return False
    if node not in core.partition.nodes:
        note(f"{node} has gone")
        is_pick = result.kind in (Kind.ALLOCATED, Kind.ALLOCATED_RESERVED)
        if fixes.COMMIT_UNDOES_PICK and is_pick:
            yield from undo_pick(core, app, ask)
        if core.asks[ask].allocated and (is_pick or not fixes.DEALLOCATE_ONLY_PICKS):
            yield DEALLOCATE
            yield from applications.deallocate_ask(core, app, ask)
        return False
    if core.RESERVES:
        if not (yield from settle_reservation(core, app, result)):
            return False
    yield SET_NODE
    core.asks[ask].node = node
    return True


def settle_reservation(core: Core, app: App, result: Result) -> Returning[bool]:
    """The middle of PartitionContext.allocate. True if the result is an allocation."""
    ask, node = result.ask, result.node
    reservation.count(core, -result.cancelled)
    if result.kind is Kind.RESERVED:
        yield from reservation.reserve(core, app, node, ask)
        return False
    if result.kind is not Kind.ALLOCATED:
        if (result.reserved_node or node) in core.partition.nodes:
            yield from reservation.un_reserve(core, app, ask)
    return result.kind is not Kind.UNRESERVED


def undo_pick(core: Core, app: App, ask: Ask) -> Steps:
    """What commit-undoes-pick adds. Whoever takes an allocation out of its application credits the queue."""
    link = core.apps[app].queue
    yield UNDO_PICK
    if (yield from applications.remove_allocation(core, app, ask)):
        credit(core, link, ask)


def credit(core: Core, link: Queue | None, ask: Ask) -> None:
    queue.dec_allocated(core, link, 1)
    if core.asks[ask].preempted:
        queue.add_preempting(core, link, -1)


def remove_allocation(core: Core, ask: Ask, is_timeout: bool) -> Steps:
    """PartitionContext.removeAllocation."""
    app = core.owner(ask)
    if app not in core.partition.applications:
        return
    link = core.apps[app].queue
    if fixes.DROP_ASK_FIRST and not is_timeout:
        yield from applications.remove_allocation_ask(core, app, ask)
        yield TAKE_RELEASED
    if (yield from applications.remove_allocation(core, app, ask)):
        yield FREE_NODE
        if not (fixes.YUNIKORN_1993 and fixes.YUNIKORN_3036):
            link = core.apps[app].queue
        node = core.asks[ask].node
        if node is not None and node in core.partition.nodes:
            if nodes.remove_allocation(core.nodes[node], ask) or fixes.CREDIT_WITHOUT_NODE:
                queue.dec_allocated(core, link, 1)
            if core.asks[ask].preempted:
                queue.add_preempting(core, link, -1)
        elif fixes.CREDIT_WITHOUT_NODE:
            credit(core, link, ask)
        else:
            note(f"{ask} names no node that is listed, so nothing is credited")
    if not fixes.DROP_ASK_FIRST and not is_timeout:
        yield DROP_ASK
        yield from applications.remove_allocation_ask(core, app, ask)


def remove_application(core: Core, app: App) -> Steps:
    """PartitionContext.removeApplication."""
    if app not in core.partition.applications:
        return
    core.partition.applications.discard(app)
    yield from applications.remove_allocation_ask(core, app, None)
    link = core.apps[app].queue
    if link is not None and not fixes.CREDIT_WHAT_IS_TAKEN:
        yield LEAVE_QUEUE
        yield from queue.remove_application(core, link, app)
    core.partition.mapped.discard(app)
    yield TAKE_ALL
    allocations = yield from applications.remove_all_allocations(core, app)
    for ask in in_order(allocations):
        if fixes.CREDIT_WHAT_IS_TAKEN:
            credit(core, link, ask)
        node = core.asks[ask].node
        if node is not None and node in core.partition.nodes:
            nodes.remove_allocation(core.nodes[node], ask)
        else:
            note(f"{ask} names no node that is listed")
    if link is not None and fixes.CREDIT_WHAT_IS_TAKEN:
        yield from queue.remove_application(core, link, app)


def add_node(core: Core, node: Node) -> Steps:
    """PartitionContext.AddNode."""
    core.partition.nodes.add(node)
    core.nodes[node].schedulable = True
    yield SET_ROOT_MAX
    core.queues[Queue.ROOT].max += core.nodes[node].capacity


def remove_node(core: Core, node: Node) -> Steps:
    """PartitionContext.removeNode."""
    core.nodes[node].schedulable = False
    core.partition.nodes.discard(node)
    if core.RESERVES:
        for ask in in_order(core.nodes[node].reservations):
            yield from reservation.un_reserve(core, core.owner(ask), ask)
    yield from remove_node_allocations(core, node)
    yield SET_ROOT_MAX
    core.queues[Queue.ROOT].max -= core.nodes[node].capacity


def remove_node_allocations(core: Core, node: Node) -> Steps:
    """PartitionContext.removeNodeAllocations. The node keeps them, and each ask stays, flagged as allocated."""
    for ask in in_order(core.nodes[node].allocations):
        app = core.owner(ask)
        if app not in core.partition.applications:
            continue
        link = core.apps[app].queue
        yield TAKE_OUT
        only_on = node if fixes.COMMIT_UNDOES_PICK and fixes.NODE_SET_IN_PICK else None
        if not (yield from applications.remove_allocation(core, app, ask, only_on)):
            continue
        note(f"{ask} is taken out of {app}")
        yield CREDIT_QUEUE
        credit(core, link if fixes.YUNIKORN_1993 else core.apps[app].queue, ask)


def force_allocation(core: Core, ask: Ask, node: Node) -> Returning[bool]:
    """PartitionContext.UpdateAllocation, for an allocation that names its node. True if it is to be announced."""
    app = core.owner(ask)
    application = core.apps[app]
    if app not in core.partition.applications or node not in core.partition.nodes:
        return False
    if fixes.FORCE_UNDER_LOCK:
        return (yield from force_under_lock(core, app, ask, node))
    yield from lock(application)
    link, is_new = application.queue, ask not in application.requests
    application.lock.unlock()
    if link is None:
        note(f"{app} has completed and lost its queue, and GetQueuePath dereferences nil")
        core.history.has_panicked = True
        return False
    if is_new:
        core.asks[ask].allocated, core.asks[ask].node = True, node
    else:
        if core.asks[ask].allocated:
            return False
        yield TRANSITION
        core.asks[ask].node = node
        yield from lock(application)
        is_allocated = ask in application.requests and applications.allocate_ask(core, app, ask)
        application.lock.unlock()
        if not is_allocated:
            note(f"the scheduler has allocated {ask} in the meantime")
            return False
    yield FORCE_CHARGE
    charge_by_force(core, link, ask, node)
    yield FORCE_ADD
    yield from lock(application)
    if is_new:
        application.requests.add(ask)
        application.recovered.add(ask)
    applications.add_allocation_internal(core, app, ask)
    application.lock.unlock()
    return True


def force_under_lock(core: Core, app: App, ask: Ask, node: Node) -> Returning[bool]:
    """What force-under-lock does: as a pick and its commit do."""
    application = core.apps[app]
    yield FORCE_ADD
    yield from lock(application)
    is_new = ask not in application.requests
    is_added = application.state is not AppState.COMPLETED and (is_new or applications.allocate_ask(core, app, ask))
    if is_added:
        if is_new:
            application.requests.add(ask)
            application.recovered.add(ask)
        core.asks[ask].allocated, core.asks[ask].node = True, node
        charge_by_force(core, application.queue, ask, node)
        applications.add_allocation_internal(core, app, ask)
    application.lock.unlock()
    if is_added and node not in core.partition.nodes:
        yield from undo_pick(core, app, ask)
        return False
    return is_added


def charge_by_force(core: Core, link: Queue | None, ask: Ask, node: Node) -> None:
    core.history.is_forced = True
    notify.charged(core, ask, node)
    queue.inc_allocated(core, link)
    nodes.add_allocation(core.nodes[node], ask, force=True)


def move_terminated_app(core: Core, app: App) -> Steps:
    """PartitionContext.moveTerminatedApp."""
    yield UNSET_QUEUE
    if app not in core.partition.applications:
        return
    application = core.apps[app]
    yield from queue.remove_application(core, application.leaf, app)
    yield from lock(application)
    application.queue = None
    application.lock.unlock()
    yield UNLIST
    core.partition.applications.discard(app)
