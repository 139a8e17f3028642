"""A reservation, as pkg/scheduler/objects/application.go and pkg/scheduler/partition.go record it."""

from checker import note
from checker.process import Returning, Step, Steps
from model.core import fixes, queue
from model.core import node as nodes
from model.core.locking import lock, lock_within_pick
from model.core.objects import App, Ask, Core
from model.kubernetes import Node

RESERVE = Step("reserve", "The scheduler records the reservation.", go="Application.NodeReservedForAsk")
COUNT = Step("count_reservation", "The scheduler counts the reservation.", go="Queue.Reserve")
UNRESERVE = Step("unreserve", "A reservation is taken back.", go="Application.UnReserve")
UNCOUNT = Step("uncount_reservation", "The reservation is taken off the counts.", go="Queue.UnReserve")


def reserve(core: Core, app: App, node: Node, ask: Ask) -> Steps:
    """PartitionContext.reserve."""
    application = core.apps[app]
    yield RESERVE
    yield from lock(application)
    reserved = application.reservations[ask]
    application.lock.unlock()
    if reserved is node:
        return
    if reserved is not None and fixes.YUNIKORN_2976:
        if reserved not in core.partition.nodes and not fixes.RECHECK_RESERVED_NODE:
            note(f"{ask} still reserves {reserved}, which is not listed, and unReserve panics on the nil node")
            core.history.has_panicked = True
            return
        yield from un_reserve(core, app, ask)
    if not (yield from application_reserve(core, app, node, ask)):
        note(f"{ask} cannot reserve {node}")
        return
    note(f"{ask} reserves {node}")
    yield COUNT
    if not fixes.COUNT_UNDER_LOCK:
        queue.reserve(core, application.leaf, app)
    count(core, 1)
    if fixes.RECHECK_RESERVED_NODE and node not in core.partition.nodes:
        yield from un_reserve(core, app, ask)


def application_reserve(core: Core, app: App, node: Node, ask: Ask) -> Returning[bool]:
    """Application.Reserve."""
    application = core.apps[app]
    yield from lock(application)
    try:
        if ask not in application.requests or core.asks[ask].allocated or application.reservations[ask] is not None:
            return False
        if not nodes.reserve(core, core.nodes[node], ask):
            return False
        application.reservations[ask] = node
        if fixes.COUNT_UNDER_LOCK:
            queue.reserve(core, application.leaf, app)
        return True
    finally:
        application.lock.unlock()


def un_reserve(core: Core, app: App, ask: Ask) -> Steps:
    """PartitionContext.unReserve."""
    yield UNRESERVE
    removed = yield from application_un_reserve(core, app, ask)
    yield UNCOUNT
    if not fixes.COUNT_UNDER_LOCK:
        queue.un_reserve(core, core.apps[app].leaf, app, removed)
    count(core, -removed)


def application_un_reserve(core: Core, app: App, ask: Ask) -> Returning[int]:
    """Application.UnReserve."""
    yield from lock(core.apps[app])
    removed = un_reserve_internal(core, app, ask)
    if fixes.COUNT_UNDER_LOCK:
        queue.un_reserve(core, core.apps[app].leaf, app, removed)
    core.apps[app].lock.unlock()
    return removed


def un_reserve_internal(core: Core, app: App, ask: Ask) -> int:
    """Application.unReserveInternal."""
    application = core.apps[app]
    node = application.reservations[ask]
    if node is None:
        return 0
    note(f"{ask} no longer reserves {node}")
    core.nodes[node].reservations.discard(ask)
    application.reservations[ask] = None
    application.old_reservations.discard(ask)
    return 1


def cancel_own(core: Core, app: App, ask: Ask) -> int:
    """By a goroutine that holds the application's lock. The partition's count is left to the caller."""
    removed = un_reserve_internal(core, app, ask)
    queue.un_reserve(core, core.apps[app].leaf, app, removed)
    return removed


def cancel(core: Core, held: App, ask: Ask) -> Returning[int]:
    """The same by Application.UnReserve, while the scheduler holds the lock of `held`."""
    app = core.owner(ask)
    yield from lock_within_pick(core, held, app)
    removed = cancel_own(core, app, ask)
    core.apps[app].lock.unlock()
    return removed


def count(core: Core, amount: int) -> None:
    if not fixes.COUNT_IN_QUEUES:
        queue.add_to_count(core, amount)
