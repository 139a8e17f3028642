"""The switches of the core's model."""

from checker import Change

# On master, and not in v1.9.0.
YUNIKORN_3245 = Change("YUNIKORN-3245", "a quota delay of 0 clears the start time")

# In every revision. Take one out to bring the old behaviour back.
YUNIKORN_3239 = Change("YUNIKORN-3239", "allocations, nodes and configuration each have an event goroutine")
YUNIKORN_1993 = Change("YUNIKORN-1993", "the queue is read before an allocation is taken out of its application")
YUNIKORN_3036 = Change("YUNIKORN-3036", "a release reads the queue before it takes the allocation out, once more")
YUNIKORN_3092 = Change("YUNIKORN-3092", "preemption cancels an old reservation of lower priority")
YUNIKORN_3219 = Change("YUNIKORN-3219", "an old reservation without headroom expires")
YUNIKORN_2976 = Change("YUNIKORN-2976", "an ask that requires a node holds up no other, and what it cancels is counted")
YUNIKORN_3190 = Change("YUNIKORN-3190", "an allocation cannot be both preempted and released")
YUNIKORN_3003 = Change("YUNIKORN-3003", "preemption passes over allocations that are already preempted")
YUNIKORN_2806 = Change("YUNIKORN-2806", "the search for victims stays out of the asking queue")
YUNIKORN_3182 = Change("YUNIKORN-3182", "no quota preemption starts below a queue in which one runs")
YUNIKORN_3193 = Change("YUNIKORN-3193", "a new quota delay moves the start time also when the maximum rises")

# This project's proposals; docs/findings.md says what each repairs.
NODE_SET_IN_PICK = Change(
    "node-set-in-pick", "proposed: tryNode sets the allocation's node, under the application's lock"
)
DROP_ASK_FIRST = Change("drop-ask-first", "proposed: a release removes the ask before the allocation")
COMMIT_UNDOES_PICK = Change(
    "commit-undoes-pick", "proposed: an allocation on a node that has gone is taken back in full"
)
CREDIT_WITHOUT_NODE = Change("credit-without-node", "proposed: a release credits the queue even if the node has gone")
CREDIT_WHAT_IS_TAKEN = Change(
    "credit-what-is-taken", "proposed: removing an application credits the queue with the allocations that it takes out"
)
RECHECK_EMPTY_TRACKER = Change(
    "recheck-empty-tracker",
    "proposed: a user's tracker is charged, and deleted if still empty, under the manager's lock",
)
RECHECK_RESERVED_NODE = Change(
    "recheck-reserved-node", "proposed: a reservation is taken back, or moved, although its node has gone"
)
COUNT_UNDER_LOCK = Change(
    "count-under-lock", "proposed: the queue's count of reservations changes under the application's lock"
)
COUNT_IN_QUEUES = Change(
    "count-in-queues", "proposed: the partition's count of reservations follows the queues' counts"
)
EVICT_OWN_RESERVATION = Change(
    "evict-own-reservation", "proposed: preemption does not lock its own application to cancel a reservation"
)
CLEAR_TRIGGERED = Change("clear-triggered", "proposed: an ask may preempt again once no room is on its way")
MARK_ONCE = Change("mark-once", "proposed: MarkPreempted fails on an allocation that is already marked")
PREEMPT_UNDER_LOCK = Change(
    "preempt-under-lock", "proposed: a victim is marked and counted under its application's lock, if it is still there"
)
SEND_ONLY_MARKED = Change("send-only-marked", "proposed: only the victims that could be marked are sent to the shim")
NO_EXCESS_NO_RUN = Change("no-excess-no-run", "proposed: quota preemption ends at once if there is nothing to preempt")
RECHECK_QUOTA = Change(
    "recheck-quota", "proposed: quota preemption marks a victim only while the queue is over its maximum"
)
REARM_QUOTA = Change("rearm-quota", "proposed: a maximum that changes during a run gets a start time when the run ends")
DEALLOCATE_RESUMES = Change(
    "deallocate-resumes", "proposed: an ask that is pending again takes its application out of Completing"
)
FORCE_UNDER_LOCK = Change(
    "force-under-lock",
    "proposed: a bound pod is added under the application's lock, and taken back if its node has gone",
)
DEALLOCATE_ONLY_PICKS = Change(
    "deallocate-only-picks", "proposed: a commit that finds its node gone puts back only an ask that it has just picked"
)

# In no revision.
NO_APP_REMOVAL = Change(
    "no-app-removal", "what if: no application is removed, as the shim removes none that is running"
)
