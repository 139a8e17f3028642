"""The dispatcher deadlocks between a task's lock and the locks of its state machine."""

from pathlib import Path

from checker.go import GoSpec
from model.changes import MARK_ONLY_SCHEDULING, NO_BOUND_PODS
from model.concurrency.task_fsm_lock import (
    BEFORE_2884,
    CHECK_APP_STATE,
    KEEP_TASK_LOCK,
    LATE_DELETE,
    MARK_UNDER_LOCK,
    NO_BIND_FAILURE,
    dispatcher,
    informer,
    scheduler,
)

spec = GoSpec(
    "task-fsm-lock",
    summary="A task ends while the scheduling loop, the core's callback or a failed bind changes its state.",
    changes=[KEEP_TASK_LOCK, MARK_UNDER_LOCK, NO_BIND_FAILURE, NO_BOUND_PODS, LATE_DELETE],
    revisions={
        "before-fix": [],
        "v1.9.0": [BEFORE_2884],
        "master": [],
        "fixed": [CHECK_APP_STATE, MARK_UNDER_LOCK, MARK_ONLY_SCHEDULING],
    },
    assumptions=[
        "The application is Running and has one task, which the core allocates once.",
        "Only the dispatcher locks a task while it holds the application's lock.",
    ],
    matrix=[CHECK_APP_STATE, MARK_UNDER_LOCK],
    go_templates=Path(__file__).parent / "task_fsm_lock_go",
)
spec.goroutine()(dispatcher)
spec.goroutine()(scheduler)
spec.goroutine(only_without=LATE_DELETE)(informer)
