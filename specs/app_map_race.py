"""The dispatcher deletes from the context's map of applications without the context's lock."""

from pathlib import Path

from checker.go import GoSpec, GoState
from model.concurrency.app_map_race import (
    LOCK_CONTEXT_FIRST,
    LOCK_IN_FLUSH,
    REMOVE_AFTER_UNLOCK,
    applications,
    context,
    dispatcher,
    informer,
    scheduler,
    task_map,
)
from specs.findings import FINDINGS

spec = GoSpec(
    "app-map-race",
    summary="An application whose only pod has ended is accepted, and removed, while others use the context.",
    changes=[LOCK_CONTEXT_FIRST, LOCK_IN_FLUSH, REMOVE_AFTER_UNLOCK],
    revisions={"before-fix": [], "v1.9.0": [], "master": [], "fixed": [LOCK_CONTEXT_FIRST]},
    assumptions=["The application's first pod ended before the core accepted it, and one more pod appears."],
    matrix=[LOCK_CONTEXT_FIRST, REMOVE_AFTER_UNLOCK],
    go_templates=Path(__file__).parent / "app_map_race_go",
)
spec.goroutine()(dispatcher)
spec.goroutine()(scheduler)
spec.goroutine()(informer)


@spec.at_rest("no-lost-pod")
def no_lost_pod(state: GoState) -> bool:
    """In the end, the second pod has a task in an application of the context."""
    return state.value(applications) and state.value(task_map)


@spec.signature(FINDINGS["20"], breaks=["no-data-race", "no-lost-pod"])
def removes_without_lock(before: GoState, after: GoState) -> bool:
    return after.is_at(dispatcher, "write applications = false") and not after.holds(dispatcher, context)
