"""The switches of the models."""

from checker import Change

# Upstream's fixes since v1.9.0.
YUNIKORN_3374 = Change("YUNIKORN-3374", "removing a node un-assigns its assumed pods instead of orphaning them")
YUNIKORN_3355 = Change(
    "YUNIKORN-3355", "forgetting un-assigns; an update inherits a node only while assumed, on a copy"
)
YUNIKORN_2884 = Change("YUNIKORN-2884", "a failed bind is rolled back and the pod is scheduled again")
YUNIKORN_3316 = Change("YUNIKORN-3316", "a failed AssumePod is rolled back and the pod is scheduled again")

# Older fixes, which every revision has. Take one out to bring its defect back.
YUNIKORN_2910 = Change("YUNIKORN-2910", "AssumePod reads and writes the cache under the context's lock")
YUNIKORN_2629 = Change("YUNIKORN-2629", "adding a node drops the context's lock while it waits for the core")
YUNIKORN_2467 = Change("YUNIKORN-2467", "releasing an allocation also removes its ask")
YUNIKORN_2465 = Change("YUNIKORN-2465", "terminated tasks are dropped")
YUNIKORN_2406 = Change("YUNIKORN-2406", "the echo of an existing allocation does not start a bind")
YUNIKORN_45 = Change("YUNIKORN-45", "a task that completes while Scheduling releases its ask")

# This project's proposals; docs/findings.md says what each repairs.
BIND_CLEARS_ASSUMED = Change("bind-clears-assumed", "proposed: a pod that the cluster has bound is never assumed")
ROLLBACK_REVIVES_STALE = Change(
    "rollback-revives-stale", "proposed: a rollback makes an ask pending again even if its node has gone"
)
ROLLBACK_LISTS_RECOVERED = Change(
    "rollback-lists-recovered", "proposed: a rollback puts a recovered ask among those that are scheduled"
)
RESTORE_ON_RETURN = Change(
    "restore-on-return", "proposed: when a node returns, the core puts back the allocations that went with it"
)
RECOVER_FROM_CACHE = Change("recover-from-cache", "proposed: adding a node reads its adopted pods from the cache again")
RESET_ONLY_ALLOCATED = Change("reset-only-allocated", "proposed: a failed bind resets only a task that is Allocated")
MARK_ONLY_SCHEDULING = Change("mark-only-scheduling", "proposed: only a task that is Scheduling is marked Bound")
MARK_CHECKS_NODE = Change(
    "mark-checks-node", "proposed: an allocation on another node than the pod's own is rolled back"
)
RECREATE_MISSING_TASK = Change(
    "recreate-missing-task", "proposed: the scheduling loop gives a task to each cached pod that has none"
)
KEEP_LIVE_APPLICATION = Change(
    "keep-live-application", "proposed: the shim submits a completed application again if it still has pods"
)
DELETE_REPLACED_POD = Change("delete-replaced-pod", "proposed: an update that changes the UID deletes the old pod")
COMPLETE_UNUSED_APPLICATION = Change(
    "complete-unused-application", "proposed: a release or a rejection starts the completion of a New application"
)

# In no revision.
ASSUME_ERRORS = Change("assume-errors", "what if: AssumePod can fail, as one of the faults")
LOST_REPLY = Change("lost-reply", "what if: a bind is applied but reported as failed, as one of the faults")
APP_COMPLETION = Change("app-completion", "what if: the core completes the application when it is idle")
RELIST = Change("relist", "what if: an informer reports a pod's deletion and its successor as one update")
NO_BOUND_PODS = Change("no-bound-pods", "what if: no pod appears already bound")
REPORT_ON_ADOPTION = Change(
    "report-on-adoption", "what if: the task of an adopted pod releases its allocation and reports it again"
)
