"""The switches of the applications' model."""

from checker import Change

# On master, and not in v1.9.0.
YUNIKORN_3332 = Change("YUNIKORN-3332", "no placeholder is created once the gang's timeout has passed")

# In every revision. Take one out to bring the old behaviour back.
YUNIKORN_3089 = Change("YUNIKORN-3089", "a release waits until the application is accepted, which may then be removed")
YUNIKORN_573 = Change("YUNIKORN-573", "removing an application stops its timers")
YUNIKORN_1597 = Change("YUNIKORN-1597", "a recovered task is Bound, and a recovered placeholder is counted")
YUNIKORN_2772 = Change("YUNIKORN-2772", "an application is sorted by its oldest pod, not by when it was submitted")
YUNIKORN_3228 = Change("YUNIKORN-3228", "recovered usage above a queue's maximum sets a time for quota preemption")
YUNIKORN_3317 = Change("YUNIKORN-3317", "an update of a pod that is not cached counts as an addition")
YUNIKORN_528 = Change("YUNIKORN-528", "the confirmation of an unknown placeholder is ignored")
YUNIKORN_1900 = Change("YUNIKORN-1900", "a swap takes its application out of Completing")
YUNIKORN_2926 = Change("YUNIKORN-2926", "a placeholder is counted off when its allocation is removed")
YUNIKORN_2953 = Change("YUNIKORN-2953", "a gang's timeout releases and counts each placeholder once")

# This project's proposals; docs/findings.md says what each repairs.
FAIL_LATE_PODS = Change("fail-late-pods", "proposed: the scheduling loop fails the new pods of a failed application")
REFUSE_WHEN_ENDED = Change("refuse-when-ended", "proposed: a Completed or Failed application takes no ask")
RUN_IF_BOUND = Change("run-if-bound", "proposed: a gang that has a bound pod does not reserve again")
FORCE_IF_ANY_BOUND = Change("force-if-any-bound", "proposed: an application is forced if any of its pods is bound")
ADMIT_IF_FORCED = Change("admit-if-forced", "proposed: a forced gang need not fit its queue")
REPORT_BEFORE_ASKING = Change("report-before-asking", "proposed: no ask is sent while a bound pod is unreported")
RESERVE_DESPITE_ENDED = Change("reserve-despite-ended", "proposed: a pod that has ended does not skip the reservation")
CANCEL_SWAP = Change("cancel-swap", "proposed: removing an ask cancels its swap")
SWAP_IS_WORK = Change("swap-is-work", "proposed: the confirmation of a swap does not complete the application")
ANY_RELEASE_CONFIRMS = Change("any-release-confirms", "proposed: any release of a linked placeholder confirms its swap")
CHECK_LINK = Change("check-link", "proposed: a swap that has lost its link is a plain release")
RECHECK_TIMER = Change("recheck-timer", "proposed: a placeholder timer that was stopped does nothing")
TIME_OUT_PLACEHOLDERS = Change("time-out-placeholders", "proposed: a gang's timeout releases only placeholders")
COUNT_DROPPED_ASK = Change("count-dropped-ask", "proposed: a pending placeholder that is removed is counted off")
CLEAN_UP_ON_RESUME = Change(
    "clean-up-on-resume", "proposed: a Resuming application deletes its placeholders, and runs when they have gone"
)
KEEP_RESERVING = Change("keep-reserving", "proposed: a preempted placeholder leaves its application Reserving")
ARM_WHEN_RUNNING = Change("arm-when-running", "proposed: a placeholder arms the gang's timer in Running too")

# In no revision.
APP_REMOVAL = Change("app-removal", "option: the shim removes an application whose pods are running, as old ones did")
NODE_REMOVAL = Change("node-removal", "option: a node is removed, also in the middle of a swap")
PICKY_POD = Change("picky-pod", "option: the first pod cannot run on the first node; use it with --nodes 2")
LARGE_POD = Change("large-pod", "option: the first pod is twice as large as a placeholder")
UNGROUPED_POD = Change("ungrouped-pod", "option: the last real pod is in no task group")
FAILED_CREATE = Change("failed-create", "option: the API server refuses to create a placeholder")
PLACEHOLDER_LOSS = Change("placeholder-loss", "option: someone else deletes a placeholder, as one of the events")
PLACEHOLDER_PREEMPTION = Change("placeholder-preemption", "option: a placeholder is preempted, as one of the events")
FIRED_TIMER = Change("fired-timer", "option: the placeholder timer fires, and others get the application's lock first")
EXPIRED = Change("expired", "option: the pods are older than the gang's timeout, so its timer is 1 ms")
