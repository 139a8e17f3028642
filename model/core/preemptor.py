"""Ordinary preemption: pkg/scheduler/objects/preemption.go. Only a leaf has a guarantee."""

from checker import note
from checker.process import Returning, Steps, choose, in_order
from model.core import fixes, notify, reservation, victims
from model.core.locking import lock_within_pick
from model.core.objects import App, Ask, Core, Priority, Queue, QueueInfo
from model.core.results import Kind, Result
from model.kubernetes import Node


def try_preemption(core: Core, app: App, ask: Ask, nodes_tried: bool) -> Returning[Result | None]:
    """Preemptor.TryPreemption, after CheckPreconditions."""
    allocation, leaf = core.asks[ask], core.apps[app].leaf
    if not allocation.may_preempt or allocation.triggered or allocation.required_node is not None:
        return None
    is_owed = is_below_guarantee(core.queues[leaf])
    other = core.queues[Queue.B if leaf is Queue.A else Queue.A]
    is_spare = other.allocated - other.preempting - 1 >= other.guaranteed or other.guaranteed == 0
    eligible: set[Ask] = set()
    yield from find_eligible_victims(core, app, ask, eligible)
    if not is_owed:
        return None
    usable: set[Node] = set()
    yield from init_working_state(core, app, ask, usable)
    fitting = {node for node in usable if victims_for(core, node, eligible, nodes_tried)}
    if not fitting:
        return None
    node = choose(fitting)
    victim = choose(victims_for(core, node, eligible, nodes_tried))
    note(f"{ask} is to preempt {victim}, and reserve {node}")
    if not is_spare:
        core.history.below_guarantee = True
    if not (yield from victims.preempt(core, app, victim)):
        return Result(Kind.FAILED, ask, node)
    allocation.triggered = True
    notify.release(core, victim, core.shim.owes_preempted)
    return Result(Kind.RESERVED, ask, node)


def is_below_guarantee(queue: QueueInfo) -> bool:
    """Preemptor.checkPreemptionQueueGuarantees."""
    return queue.guaranteed > 0 and remaining_guarantee(queue) >= 1


def remaining_guarantee(queue: QueueInfo) -> int:
    """QueuePreemptionSnapshot.GetRemainingGuaranteedResource, for a queue that has a guarantee."""
    return queue.guaranteed - (queue.allocated - queue.preempting)


def is_fenced(core: Core, leaf: Queue) -> bool:
    """Queue.findPreemptionFenceRoot: whether the leaf alone would be over a maximum, its own or an ancestor's."""
    usage = core.queues[leaf].allocated + 1
    return any(
        leaf.is_within(level) and core.queues[level].has_max and usage > core.queues[level].max for level in Queue
    )


def find_eligible_victims(core: Core, held: App, ask: Ask, found: set[Ask]) -> Steps:
    """Queue.FindEligiblePreemptionVictims."""
    asking = core.apps[held].leaf
    is_fence = is_fenced(core, asking)
    for leaf in in_order(Queue):
        info = core.queues[leaf]
        if not leaf.is_leaf or (bool(fixes.YUNIKORN_2806) if leaf is asking else is_fence):
            continue
        if info.guaranteed > 0 and remaining_guarantee(info) >= 0:
            continue
        for app in in_order(info.applications):
            yield from lock_within_pick(core, held, app)
            core.apps[app].lock.unlock()
            for victim in core.apps[app].allocations:
                allocation = core.asks[victim]
                if allocation.required_node is not None or allocation.released:
                    continue
                if fixes.YUNIKORN_3003 and allocation.preempted:
                    continue
                if victims.is_no_higher(allocation, core.asks[ask]):
                    found.add(victim)


def init_working_state(core: Core, app: App, ask: Ask, usable: set[Node]) -> Steps:
    """Preemptor.initWorkingState."""
    for node in in_order(core.partition.nodes):
        has_other_reservations = bool(core.nodes[node].reservations) and ask not in core.nodes[node].reservations
        if has_other_reservations and fixes.YUNIKORN_3092:
            for other in in_order(core.nodes[node].reservations):
                if can_evict(core, ask, other):
                    note(f"{ask} takes the place of the old reservation of {other}")
                    if fixes.EVICT_OWN_RESERVATION and core.owner(other) is app:
                        reservation.cancel_own(core, app, other)
                    else:
                        yield from reservation.cancel(core, app, other)
                    has_other_reservations = False
        if core.nodes[node].schedulable and not has_other_reservations:
            usable.add(node)


def can_evict(core: Core, ask: Ask, other: Ask) -> bool:
    holder = core.asks[other]
    if holder.required_node is not None or holder.triggered or not holder.is_old:
        return False
    return holder.priority is Priority.LOW and core.asks[ask].priority is Priority.HIGH


def victims_for(core: Core, node: Node, eligible: set[Ask], nodes_tried: bool) -> set[Ask]:
    """Preemptor.calculateVictimsByNode and calculateAdditionalVictims. On a node with room, only a queue lacks it."""
    available = core.nodes[node].available
    return {victim for victim in eligible if (not nodes_tried if available >= 1 else core.asks[victim].node is node)}
