"""YUNIKORN-2545: a REST call takes a queue's read lock twice."""

from checker import Change
from checker.go import GoSpec, GoState
from model.concurrency.queue_rlock import YUNIKORN_2545, queue, rest, writer
from specs.findings import FINDINGS

NO_WRITER = Change("no-writer", "what if: nothing takes the queue's write lock")

spec = GoSpec(
    "queue-rlock",
    summary="A REST call takes the root queue's read lock while it holds it.",
    changes=[YUNIKORN_2545, NO_WRITER],
    revisions={"before-fix": [], "v1.9.0": [YUNIKORN_2545], "master": [YUNIKORN_2545], "fixed": [YUNIKORN_2545]},
    matrix=[YUNIKORN_2545, NO_WRITER],
)
spec.goroutine()(rest)
spec.goroutine(only_without=NO_WRITER)(writer)


@spec.signature(FINDINGS["YUNIKORN-2545"], breaks=["no-deadlock"])
def reads_again_behind_writer(before: GoState, after: GoState) -> bool:
    return after.holds(rest, queue) and after.is_at(rest, "queue.RLock()") and after.is_blocked(rest)
