"""YUNIKORN-2550: the partition's lock is taken before and after two other locks."""

from checker.go import GoSpec, GoState
from model.concurrency.partition_lock import EARLY_ASK, YUNIKORN_2550, app, handler, partition, scheduler
from specs.findings import FINDINGS

spec = GoSpec(
    "partition-lock",
    summary="The partition is locked in both orders with an application and with the placement manager.",
    changes=[YUNIKORN_2550, EARLY_ASK],
    revisions={"before-fix": [], "v1.9.0": [YUNIKORN_2550], "master": [YUNIKORN_2550], "fixed": [YUNIKORN_2550]},
    assumptions=[
        "One goroutine handles the application, its ask and the configuration update, in that order.",
        "The ask names a required node, so the scheduler calls GetNode.",
    ],
    matrix=[YUNIKORN_2550, EARLY_ASK],
)
spec.goroutine()(handler)
spec.goroutine()(scheduler)


@spec.signature(FINDINGS["YUNIKORN-2550"], breaks=["no-deadlock"])
def locks_in_both_orders(before: GoState, after: GoState) -> bool:
    is_adding = after.holds(handler, partition) and after.is_at(handler, "app.Lock()")
    return is_adding and after.holds(scheduler, app) and after.is_at(scheduler, "partition.RLock()")
