"""YUNIKORN-2392: a map of the scheduler cache is written without its lock."""

from checker.go import GoSpec, GoState
from model.concurrency.cache_map_race import YUNIKORN_2392, cache, informer, inspector, pods_map, scheduling_tasks
from specs.findings import FINDINGS

spec = GoSpec(
    "cache-map-race",
    summary="The core adds a scheduling task to the cache while the informer removes it.",
    revisions={"before-fix": [], "fixed": [YUNIKORN_2392]},
    matrix=[YUNIKORN_2392],
)
spec.goroutine()(inspector)
spec.goroutine()(informer)


@spec.at_rest("no-orphan-task")
def no_orphan_task(state: GoState) -> bool:
    """In the end, a key in schedulingTasks is also in podsMap."""
    return state.value(pods_map) or not state.value(scheduling_tasks)


@spec.signature(FINDINGS["YUNIKORN-2392"], breaks=["no-data-race", "no-orphan-task"])
def inserts_without_lock(before: GoState, after: GoState) -> bool:
    return after.is_at(inspector, "write schedulingTasks = true") and not after.holds(inspector, cache)
