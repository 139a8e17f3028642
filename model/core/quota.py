"""Preemption after a quota has changed: pkg/scheduler/objects/quota_preemptor.go, and its timing in queue.go."""

from checker import note, require
from checker.process import Returning, Step, Steps, choose, go, in_order
from model.core import fixes, notify, queue, victims
from model.core.locking import lock
from model.core.objects import Amount, Ask, Core, Queue

READ = Step("read_quota", "The quota preemption of {name} reads its totals.", go="NewQuotaPreemptor")
MARK = Step("quota_mark", "The quota preemption of {name} marks a victim.", go="Allocation.MarkPreempted")
COUNT = Step("quota_count", "The quota preemption of {name} counts its victim.", go="Queue.IncPreemptingResource")
FINISH = Step("end_quota", "The quota preemption of {name} ends.", go="Queue.setQuotaPreemptionState")
LONGEST_DELAY = 2


def set_preemption_time(core: Core, name: Queue, had_max: bool, old_max: int, old_delay: int) -> None:
    """Queue.setPreemptionTime."""
    info = core.queues[name]
    has_fallen = had_max and info.max < old_max
    if info.is_running:
        if has_fallen:
            core.history.unenforced.add(name)
            info.was_lowered = bool(fixes.REARM_QUOTA)
        return
    if info.delay == 0:
        if fixes.YUNIKORN_3245:
            disarm(core, name)
    elif not queue.is_over_max(info):
        disarm(core, name)
    elif info.is_armed:
        if fixes.YUNIKORN_3193 or (had_max and info.max <= old_max):
            info.starts_in += info.delay - old_delay
    elif has_fallen or (had_max and info.max == old_max and old_delay == 0):
        arm(core, name)


def arm(core: Core, name: Queue) -> None:
    disarm(core, name)
    core.queues[name].is_armed, core.queues[name].starts_in = True, core.queues[name].delay
    core.history.unenforced.discard(name)


def disarm(core: Core, name: Queue) -> None:
    core.queues[name].is_armed, core.queues[name].starts_in, core.history.waited[name] = False, 0, 0


def tick(core: Core) -> None:
    """A unit of time passes."""
    waiting = {name for name in Queue if core.queues[name].is_armed and not core.queues[name].is_running}
    require(any(core.queues[name].starts_in > 0 for name in waiting))
    for name in Queue:
        if name in waiting and (core.history.waited[name] < LONGEST_DELAY or core.queues[name].starts_in > 0):
            core.queues[name].starts_in -= 1
            core.history.waited[name] += 1


def try_quota_preemption(core: Core) -> None:
    """The quota loop walks the queues."""
    require(any(core.queues[name].is_armed for name in Queue))
    if try_queue(core, Queue.PARENT) and fixes.YUNIKORN_3182:
        return
    try_queue(core, Queue.A)
    try_queue(core, Queue.B)


def try_queue(core: Core, name: Queue) -> bool:
    """Queue.TryQuotaPreemption with tryAcquirePreemption. True if the queue has a run."""
    info = core.queues[name]
    if info.is_running:
        return True
    if not queue.is_over_max(info):
        disarm(core, name)
        return False
    if not info.is_armed or info.starts_in > 0:
        return False
    note(f"it starts a run for {name.value}")
    if core.history.waited[name] < info.delay:
        core.history.started_early = True
    info.is_running = True
    go(quota_run, core, name)
    return True


def quota_run(core: Core, name: Queue) -> Steps:
    """QuotaPreemptionContext.tryPreemption, in the goroutine that Queue.TryQuotaPreemption starts."""
    yield READ
    amount: Amount = preemptable(core, name)
    if name.is_leaf:
        yield from preempt_in(core, name, name, amount)
    elif amount > 0 or not fixes.NO_EXCESS_NO_RUN:
        of_a, of_b = share(core, Queue.A), share(core, Queue.B)
        if amount == 0 and of_a + of_b > 0:
            note("nothing is left to preempt, and getChildQueuesPreemptableResource dereferences nil")
            core.history.has_panicked = True
            return
        if of_a + of_b > 0:
            from_b: Amount = amount * of_b // (of_a + of_b)
            yield from preempt_in(core, name, Queue.A, amount * of_a // (of_a + of_b))
            yield from preempt_in(core, name, Queue.B, from_b)
    yield FINISH
    end_run(core, name)


def end_run(core: Core, name: Queue) -> None:
    """Queue.setQuotaPreemptionState."""
    info = core.queues[name]
    info.is_running = False
    core.history.disturbed.discard(name)
    disarm(core, name)
    if info.was_lowered and info.delay > 0:
        arm(core, name)
    info.was_lowered = False


def preemptable(core: Core, name: Queue) -> int:
    """QuotaPreemptionContext.setPreemptableResources. 0 stands for nil."""
    info = core.queues[name]
    excess = max(info.allocated - info.preempting - info.max, 0) if info.has_max else 0
    over_guarantee = info.allocated - info.guaranteed if info.guaranteed > 0 else 0
    return min(excess, over_guarantee) if over_guarantee > 0 else excess


def share(core: Core, leaf: Queue) -> int:
    """A leaf's weight in getChildQueuesPreemptableResource."""
    return max(core.queues[leaf].allocated - core.queues[leaf].guaranteed, 0)


def preempt_in(core: Core, name: Queue, leaf: Queue, amount: Amount) -> Steps:
    """QuotaPreemptionContext.tryPreemptionInternal."""
    if amount == 0:
        return
    eligible: set[Ask] = set()
    for app in in_order(core.queues[leaf].applications):
        yield from lock(core.apps[app])
        core.apps[app].lock.unlock()
        eligible |= {ask for ask in core.apps[app].allocations if victims.is_eligible(core.asks[ask])}
    chosen: set[Ask] = set()
    while amount > 0 and eligible:
        victim = choose(eligible)
        eligible.discard(victim)
        amount -= 1
        note(f"it is to preempt {victim}")
        if (yield from preempt(core, name, leaf, victim)) or not fixes.SEND_ONLY_MARKED:
            chosen.add(victim)
    for ask in chosen:
        notify.release(core, ask, core.shim.owes_preempted)


def preempt(core: Core, name: Queue, leaf: Queue, victim: Ask) -> Returning[bool]:
    """One turn of the last loop of QuotaPreemptionContext.preemptVictims."""
    yield MARK
    if fixes.PREEMPT_UNDER_LOCK:
        application = core.apps[core.owner(victim)]
        yield from lock(application)
        application.lock.unlock()
    if fixes.RECHECK_QUOTA and not has_excess(core, name):
        return False
    if fixes.PREEMPT_UNDER_LOCK:
        was_needed = has_excess(core, name)
        is_marked = victims.mark_and_count(core, victim)
    else:
        is_marked = victims.mark_preempted(core.asks[victim])
        if not is_marked:
            note(f"{victim} cannot be marked")
            return False
        yield COUNT
        was_needed = has_excess(core, name)
        queue.add_preempting(core, leaf, 1)
    if is_marked and not was_needed and name not in core.history.disturbed:
        core.history.beyond_excess = True
    return is_marked


def has_excess(core: Core, name: Queue) -> bool:
    info = core.queues[name]
    return info.has_max and info.allocated - info.preempting > info.max
