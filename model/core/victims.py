"""What the three kinds of preemption do to a victim: pkg/scheduler/objects/allocation.go, and the queue's total."""

from checker import note
from checker.process import Returning, Step
from model.core import fixes, queue
from model.core.locking import lock_for_pick
from model.core.objects import Allocation, App, Ask, Core, Priority

MARK = Step("mark_victim", "The victim is marked as preempted.", go="Allocation.MarkPreempted")
COUNT = Step("count_victim", "The victim is added to what its queue is preempting.", go="Queue.GetQueueByAppID")


def is_eligible(allocation: Allocation) -> bool:
    return allocation.required_node is None and not allocation.released and not allocation.preempted


def is_no_higher(one: Allocation, other: Allocation) -> bool:
    return one.priority is Priority.LOW or other.priority is Priority.HIGH


def mark_preempted(allocation: Allocation) -> bool:
    """Allocation.MarkPreempted."""
    if (fixes.YUNIKORN_3190 and allocation.released) or (fixes.MARK_ONCE and allocation.preempted):
        return False
    allocation.preempted = True
    return True


def set_released(allocation: Allocation) -> bool:
    """Allocation.SetReleased."""
    if fixes.YUNIKORN_3190 and allocation.preempted:
        return False
    allocation.released = True
    return True


def preempt(core: Core, app: App, victim: Ask) -> Returning[bool]:
    """For the scheduler, which holds the lock of `app`."""
    owner = core.owner(victim)
    was_unmarked = not core.asks[victim].preempted
    yield MARK
    if was_unmarked and core.asks[victim].preempted:
        note(f"{victim} has been marked since it was listed")
    if fixes.PREEMPT_UNDER_LOCK:
        if owner is not app:
            lock_for_pick(core.apps[owner])
            core.apps[owner].lock.unlock()
        return mark_and_count(core, victim)
    if not mark_preempted(core.asks[victim]):
        note(f"{victim} cannot be marked")
        return False
    yield COUNT
    if owner in core.partition.mapped:
        queue.add_preempting(core, core.apps[owner].leaf, 1)
    else:
        note(f"the queue of {owner} is not found")
    return True


def mark_and_count(core: Core, victim: Ask) -> bool:
    """What preempt-under-lock does under the lock of the victim's application."""
    application = core.apps[core.owner(victim)]
    if victim not in application.allocations or not mark_preempted(core.asks[victim]):
        note(f"{victim} cannot be marked")
        return False
    queue.add_preempting(core, application.queue, 1)
    return True
