"""YUNIKORN-1874: a pod's status is written without the task's lock."""

from checker.go import GoSpec, GoState
from model.concurrency.pod_status_race import YUNIKORN_1874, dispatcher, inspector, task
from specs.findings import FINDINGS

spec = GoSpec(
    "pod-status-race",
    summary="The core marks a pod unschedulable while the bind goroutine copies it.",
    revisions={"before-fix": [], "v1.9.0": [YUNIKORN_1874], "master": [YUNIKORN_1874], "fixed": [YUNIKORN_1874]},
    assumptions=["The pod does not have the condition yet, so the update writes it."],
    matrix=[YUNIKORN_1874],
)
spec.goroutine()(inspector)
spec.goroutine()(dispatcher)


@spec.signature(FINDINGS["YUNIKORN-1874"], breaks=["no-data-race"])
def writes_without_lock(before: GoState, after: GoState) -> bool:
    return after.is_at(inspector, "write pod") and not after.holds(inspector, task)
