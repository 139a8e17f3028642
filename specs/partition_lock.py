"""YUNIKORN-2550: the partition's lock is taken before and after two other locks."""

from checker.go import GoSpec
from model.concurrency.partition_lock import EARLY_ASK, YUNIKORN_2550, handler, scheduler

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
