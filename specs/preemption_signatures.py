"""How the findings of `preemption` are told."""

from typing import Any

from checker import Spec
from checker.process import is_at
from model.core import goroutines, partition, quota, victims
from model.core.objects import Ask, Core, Queue
from specs import core_signatures as shared
from specs import core_stalls


def is_going(core: Core, ask: Ask) -> bool:
    return not shared.is_held(core, ask) or core.owner(ask) not in core.partition.applications


def victim_of_cycle(core: Any) -> Ask:
    victim: Ask | None = core.goroutines.schedule.victim
    assert victim is not None
    return victim


def victim_of_run(core: Any, queue: Queue) -> Ask | None:
    victim: Ask | None = core.goroutines.quota_run[queue].victim
    return victim


def is_marking(before: Core, after: Core, queue: Queue) -> bool:
    return is_at(before, quota.quota_run, quota.MARK, queue) and is_at(after, quota.quota_run, quota.COUNT, queue)


def marks_one_that_goes(before: Core, after: Core) -> bool:
    return any(after.asks[ask].preempted and not before.asks[ask].preempted and is_going(before, ask) for ask in Ask)


def counts_after_removal(before: Core, after: Core) -> bool:
    return before.owner(victim_of_cycle(before)) not in before.partition.mapped


def was_unmarked_when_listed(core: Any) -> bool:
    was_unmarked: bool = core.goroutines.schedule.was_unmarked
    return was_unmarked


def cycle_marks_again(before: Core, after: Core) -> bool:
    is_marked_since = was_unmarked_when_listed(before) and before.asks[victim_of_cycle(before)].preempted
    return is_marked_since and is_at(after, goroutines.schedule, victims.COUNT)


def run_marks_again(before: Core, after: Core) -> bool:
    for queue in Queue:
        victim = victim_of_run(before, queue)
        if victim is not None and is_marking(before, after, queue) and before.asks[victim].preempted:
            return True
    return False


def another_preempts_during_run(before: Core, after: Core) -> bool:
    has_counted = after.queues[Queue.ROOT].preempting > before.queues[Queue.ROOT].preempting
    return has_counted and any(queue.is_running for queue in before.queues.values())


def parent_starts_above_run(before: Core, after: Core) -> bool:
    starts = after.queues[Queue.PARENT].is_running and not before.queues[Queue.PARENT].is_running
    return starts and (before.queues[Queue.A].is_running or before.queues[Queue.B].is_running)


def sends_unmarked(before: Core, after: Core) -> bool:
    return any(not after.asks[ask].preempted for ask in after.shim.owes_preempted - before.shim.owes_preempted)


def falls_during_run(before: Core, after: Core) -> bool:
    return any(old.is_running and after.queues[name].max < old.max for name, old in before.queues.items())


def declare(spec: Spec, set_quota: Any) -> None:
    passes = [goroutines.CYCLE, goroutines.ORDINARY_PASS, victims.MARK, victims.COUNT]
    twice = ["victim-once", "preempting-matches"]
    shared.declare(
        spec,
        [
            ("40", shared.is_stuck_on_own_reservation, passes, ["no-stall", "preemptor-placed"]),
            ("41", shared.loses_node_after_preempting, [goroutines.schedule], ["preemptor-placed"]),
            ("29", shared.release_finds_node_gone, [partition.FREE_NODE], ["preempting-matches"]),
            ("30", shared.taken_after_leaving_queue, [goroutines.handle_node_event], ["preempting-matches"]),
            ("42", marks_one_that_goes, [victims.MARK, quota.MARK], ["preempting-matches"]),
            ("42", counts_after_removal, [victims.COUNT], ["preempting-matches"]),
            ("43", cycle_marks_again, [victims.MARK], twice),
            ("43", run_marks_again, [quota.MARK], twice),
            ("44", another_preempts_during_run, [victims.MARK, victims.COUNT], ["quota-no-excess"]),
            ("44", parent_starts_above_run, [quota.try_quota_preemption], ["quota-no-excess"]),
            ("45", sends_unmarked, [victims.MARK, quota.quota_run], ["victim-once"]),
            ("46", core_stalls.panics, [quota.READ], ["no-stall", "preemptor-placed"]),
            ("47", falls_during_run, [set_quota], ["quota-enforced"]),
        ],
    )
