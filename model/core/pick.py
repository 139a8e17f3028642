"""The scheduler's passes over the queues and an application, up to where it drops the application's lock.

Go's sort policies are left out: applications are tried in the order of their names, and any node that fits.
"""

from checker import note, require
from checker.process import Returning, Step, choose, in_order
from model.core import application as applications
from model.core import fixes, notify, preemptor, queue, required_node, reservation, users
from model.core import node as nodes
from model.core.locking import lock_for_pick
from model.core.objects import App, AppState, Ask, Core, Priority, Queue
from model.core.results import Kind, Result
from model.kubernetes import Node

LOCK_APPLICATION = Step(
    "try_application",
    "The scheduler locks an application, with the headroom that it read.",
    go="Application.tryAllocate",
)
ADD_TO_NODE = Step("add_to_node", "The scheduler charges the node that it has picked.", go="Node.TryAddAllocation")


def queue_try_allocate(core: Core) -> Returning[Result | None]:
    """Queue.TryAllocate. Sorting the applications takes the lock of each."""
    require(not any(core.apps[app].lock.is_locked for leaf in core.queues.values() for app in leaf.applications))
    if core.ACCOUNTS:
        core.untried_apps = {app for app in App if is_waiting(core, app)}
    for app in in_order(App):
        can_run_app(core, app)
        if is_waiting(core, app):
            result = yield from try_allocate(core, app, queue.headroom(core, core.apps[app].leaf) >= 1)
            if result is not None:
                if result.kind is Kind.FAILED:
                    for later in App:
                        can_run_app(core, later)
                core.untried_apps.clear()
                return result
    return None


def is_waiting(core: Core, app: App) -> bool:
    leaf = core.queues[core.apps[app].leaf]
    return leaf.pending > 0 and app in leaf.applications and core.apps[app].pending > 0


def can_run_app(core: Core, app: App) -> None:
    """Manager.CanRunApp. The pass asks it of each application that it sorted, even if that has no ask any more."""
    if core.ACCOUNTS and app in core.untried_apps:
        core.untried_apps.discard(app)
        users.ensure_tracker(core)


def try_allocate(core: Core, app: App, has_headroom: bool) -> Returning[Result | None]:
    """Application.tryAllocate."""
    application = core.apps[app]
    users.ensure_tracker(core)
    if core.ACCOUNTS and has_headroom:
        yield LOCK_APPLICATION
    lock_for_pick(application)
    try:
        waiting = {ask for ask in application.requests - application.recovered if not core.asks[ask].allocated}
        if application.state is not AppState.COMPLETED:
            users.ensure_tracker(core)
        for priority in in_order(Priority):
            for ask in in_order({ask for ask in waiting if core.asks[ask].priority is priority}):
                waiting.discard(ask)
                if fixes.CLEAR_TRIGGERED and not is_room_coming(core, application.reservations[ask]):
                    core.asks[ask].triggered = False
                required = core.asks[ask].required_node
                if core.RESERVES and has_headroom and required is not None:
                    if not fixes.YUNIKORN_2976 and is_given_up(core, required):
                        return None
                    result = yield from try_required_node(core, app, ask, required)
                    if result is not None:
                        return (yield from unless_overtaken(core, app, result, waiting))
                    continue
                if has_headroom:
                    result = yield from try_nodes(core, app, ask)
                    if result is not None:
                        return (yield from unless_overtaken(core, app, result, waiting))
                if core.RESERVES:
                    result = yield from preemptor.try_preemption(core, app, ask, has_headroom)
                    if result is not None:
                        return result
        return None
    finally:
        application.lock.unlock()


def unless_overtaken(core: Core, app: App, result: Result, later: set[Ask]) -> Returning[Result]:
    """Once the headroom has gone no later ask is placed, but one that requires a node still reserves it."""
    if core.RESERVES and result.kind is Kind.FAILED:
        for ask in in_order(later):
            node = core.asks[ask].required_node
            if node is not None and node in core.partition.nodes:
                cancelled = yield from cancel_reservations(core, app, node)
                if core.apps[app].reservations[ask] is None:
                    return Result(Kind.RESERVED, ask, node, cancelled=cancelled if fixes.YUNIKORN_2976 else 0)
    return result


def is_room_coming(core: Core, reserved: Node | None) -> bool:
    """What clear-triggered asks: whether the reserved node has room, or a victim that has yet to leave."""
    if reserved is None:
        return False
    node = core.nodes[reserved]
    return node.available >= 1 or any(core.asks[victim].preempted for victim in node.allocations)


def is_given_up(core: Core, node: Node) -> bool:
    reservations = core.nodes[node].reservations
    return node not in core.partition.nodes or any(core.asks[ask].required_node is not None for ask in reservations)


def try_required_node(core: Core, app: App, ask: Ask, node: Node) -> Returning[Result | None]:
    """Application.tryRequiredNode."""
    if node not in core.partition.nodes:
        return None
    cancelled = yield from cancel_reservations(core, app, node)
    if not fixes.YUNIKORN_2976:
        cancelled = 0
    is_reserved = core.apps[app].reservations[ask] is not None
    kind = Kind.ALLOCATED_RESERVED if is_reserved else Kind.ALLOCATED
    result = yield from try_node(core, app, Result(kind, ask, node, cancelled=cancelled))
    if is_reserved or (result is not None and result.kind is not Kind.FAILED):
        return result
    return Result(Kind.RESERVED, ask, node, cancelled=cancelled)


def cancel_reservations(core: Core, app: App, node: Node) -> Returning[int]:
    """Application.cancelReservations. A node has at most one reservation that requires no node."""
    for other in in_order(core.nodes[node].reservations):
        if core.asks[other].required_node is None:
            if core.owner(other) is app:
                return reservation.cancel_own(core, app, other)
            return (yield from reservation.cancel(core, app, other))
    return 0


def open_nodes(core: Core) -> set[Node]:
    """What the iterator of unreserved nodes gives, without those that are drained."""
    return {node for node in core.partition.nodes if core.nodes[node].schedulable and not core.nodes[node].reservations}


def try_nodes(core: Core, app: App, ask: Ask) -> Returning[Result | None]:
    """Application.tryNodes."""
    reserved, candidates = core.apps[app].reservations[ask], open_nodes(core)
    with_room = {node for node in candidates if nodes.pre_allocate_check(core.nodes[node], ask)}
    if with_room:
        node = choose(with_room)
        kind = Kind.ALLOCATED if reserved is None else Kind.ALLOCATED_RESERVED
        return (yield from try_node(core, app, Result(kind, ask, node, reserved)))
    if core.RESERVES and reserved is None and candidates:
        node = choose(candidates)
        note(f"no node has room for {ask}, so it is to reserve {node}")
        return Result(Kind.RESERVED, ask, node)
    return None


def try_node(core: Core, app: App, result: Result) -> Returning[Result | None]:
    """Application.tryNode. It gives this result if the node takes the ask."""
    ask, node = result.ask, result.node
    if not nodes.pre_allocate_check(core.nodes[node], ask):
        return None
    note(f"it picks {node} for {ask}")
    yield ADD_TO_NODE
    if not nodes.add_allocation(core.nodes[node], ask, force=False):
        return Result(Kind.FAILED, ask, node)
    if not queue.try_inc_allocated(core, core.apps[app].leaf):
        note("the queue has no headroom any more, which is logged at the level DPanic")
        nodes.remove_allocation(core.nodes[node], ask)
        return Result(Kind.FAILED, ask, node)
    note(f"{ask} is charged to {node}, the queue and {app}")
    notify.charged(core, ask, node)
    if fixes.NODE_SET_IN_PICK:
        core.asks[ask].node = node
    applications.allocate_ask(core, app, ask)
    applications.add_allocation_internal(core, app, ask)
    return result


def queue_try_reserved_allocate(core: Core) -> Returning[Result | None]:
    """Queue.TryReservedAllocate."""
    given_up: set[Queue] = set()
    for app in in_order(App):
        leaf = core.apps[app].leaf
        if core.queues[leaf].pending == 0 or core.queues[leaf].reserved_apps[app] == 0 or leaf in given_up:
            continue
        if app not in core.queues[leaf].applications:
            given_up.add(leaf)
            continue
        result = yield from try_reserved_allocate(core, app, queue.headroom(core, leaf) >= 1)
        if result is not None:
            return result
    return None


def try_reserved_allocate(core: Core, app: App, has_headroom: bool) -> Returning[Result | None]:
    """Application.tryReservedAllocate."""
    application = core.apps[app]
    lock_for_pick(application)
    try:
        for ask in in_order(Ask):
            node = application.reservations[ask]
            if node is None:
                continue
            if ask not in application.requests or core.asks[ask].allocated:
                note(f"the reservation of {ask} on {node} is of no use")
                return Result(Kind.UNRESERVED, ask, node)
            if not has_headroom:
                if fixes.YUNIKORN_3219 and ask in application.old_reservations:
                    reservation.cancel_own(core, app, ask)
                continue
            allocation = core.asks[ask]
            if allocation.required_node is not None and core.nodes[node].available < 1 and not allocation.triggered:
                yield from required_node.try_preemption(core, app, ask, node)
                continue
            result = yield from try_node(core, app, Result(Kind.ALLOCATED_RESERVED, ask, node))
            if result is not None:
                return result
        for ask in in_order(Ask):
            reserved = application.reservations[ask]
            if reserved is not None and core.asks[ask].required_node is None and has_headroom:
                result = yield from try_nodes_no_reserve(core, app, ask, reserved)
                if result is not None:
                    return result
        return None
    finally:
        application.lock.unlock()


def try_nodes_no_reserve(core: Core, app: App, ask: Ask, reserved: Node) -> Returning[Result | None]:
    """Application.tryNodesNoReserve."""
    with_room = {node for node in open_nodes(core) if node is not reserved and core.nodes[node].available >= 1}
    if with_room:
        node = choose(with_room)
        return (yield from try_node(core, app, Result(Kind.ALLOCATED_RESERVED, ask, node, reserved)))
    return None
