"""The totals of pkg/scheduler/objects/queue.go. A change of a queue and its ancestors is one step."""

from checker import note
from checker.process import Steps
from model.core import fixes
from model.core.locking import lock
from model.core.objects import App, Ask, Core, Queue, QueueInfo

UNLIMITED = 11


def headroom(core: Core, queue: Queue) -> int:
    """Queue.getHeadRoom."""
    room = UNLIMITED
    for level in Queue:
        if queue.is_within(level) and core.queues[level].has_max:
            room = min(room, core.queues[level].max - core.queues[level].allocated)
    return room


def is_over_max(queue: QueueInfo) -> bool:
    return queue.has_max and queue.allocated > queue.max


def add_pending(core: Core, queue: Queue | None, amount: int) -> None:
    """Queue.incPendingResource and decPendingResource, which stops at zero."""
    for level in Queue:
        if queue is not None and queue.is_within(level):
            core.queues[level].pending = max(core.queues[level].pending + amount, 0)


def add_preempting(core: Core, queue: Queue | None, amount: int) -> None:
    """Queue.IncPreemptingResource and DecPreemptingResource."""
    for level in Queue:
        if queue is not None and queue.is_within(level):
            core.queues[level].preempting += amount


def try_inc_allocated(core: Core, queue: Queue) -> bool:
    """Queue.TryIncAllocatedResource."""
    if headroom(core, queue) < 1:
        return False
    inc_allocated(core, queue)
    return True


def inc_allocated(core: Core, queue: Queue | None) -> None:
    """Queue.IncAllocatedResource."""
    for level in Queue:
        if queue is not None and queue.is_within(level):
            core.queues[level].allocated += 1


def dec_allocated(core: Core, queue: Queue | None, amount: int) -> None:
    """Queue.DecAllocatedResource. Its callers only log an error."""
    if amount == 0:
        return
    if queue is None:
        note("the application has no queue any more, so none is credited")
        return
    if any(queue.is_within(level) and core.queues[level].allocated < amount for level in Queue):
        note("the queue holds too little, so it is not credited")
        return
    for level in Queue:
        if queue.is_within(level):
            core.queues[level].allocated -= amount
            if core.queues[level].is_running:
                core.history.disturbed.add(level)


def reserve(core: Core, queue: Queue, app: App) -> None:
    """Queue.Reserve."""
    core.queues[queue].reserved_apps[app] += 1
    if fixes.COUNT_IN_QUEUES:
        add_to_count(core, 1)


def un_reserve(core: Core, queue: Queue, app: App, releases: int) -> None:
    """Queue.UnReserve."""
    removed = min(core.queues[queue].reserved_apps[app], releases)
    core.queues[queue].reserved_apps[app] -= removed
    if fixes.COUNT_IN_QUEUES:
        add_to_count(core, -removed)


def add_to_count(core: Core, amount: int) -> None:
    """PartitionContext.incReservationCount and decReservationCount.

    The count can grow without end, so the model stops at the number of asks, which is always too many.
    """
    if core.partition.reservations < len(Ask):
        core.partition.reservations += amount


def remove_application(core: Core, queue: Queue, app: App) -> Steps:
    """Queue.RemoveApplication."""
    if app not in core.queues[queue].applications:
        return
    application = core.apps[app]
    yield from lock(application)
    application.lock.unlock()
    add_pending(core, queue, -application.pending)
    dec_allocated(core, queue, application.allocated)
    add_preempting(core, queue, -sum(1 for ask in application.allocations if core.asks[ask].preempted))
    core.queues[queue].applications.discard(app)
