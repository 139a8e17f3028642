"""YUNIKORN-2545: a new queue is locked under its parent, and is visible before it is complete."""

from pathlib import Path

from checker.go import GoSpec, GoState
from model.concurrency.queue_add_child import YUNIKORN_2545, child, children, config, rest, scheduler
from specs.findings import FINDINGS

spec = GoSpec(
    "queue-add-child",
    summary="A configuration update adds a queue while a REST call and the scheduler walk the tree.",
    revisions={"before-fix": [], "v1.9.0": [YUNIKORN_2545], "master": [YUNIKORN_2545], "fixed": [YUNIKORN_2545]},
    assumptions=["The recursive read lock of queue-rlock is left out, since it deadlocks by itself."],
    matrix=[YUNIKORN_2545],
    go_templates=Path(__file__).parent / "queue_add_child_go",
)
spec.goroutine()(config)
spec.goroutine()(rest)
spec.goroutine()(scheduler)


@spec.signature(FINDINGS["14"], breaks=["no-data-race"])
def sets_up_visible_child(before: GoState, after: GoState) -> bool:
    return after.is_at(config, "write child.properties") and after.value(children) and not after.holds(config, child)
