"""The dispatcher deadlocks between a task's lock and the locks of its state machine."""

from pathlib import Path

from checker.go import GoSpec, GoState
from model.changes import MARK_ONLY_SCHEDULING, NO_BOUND_PODS
from model.concurrency.task_fsm_lock import (
    BEFORE_2884,
    CHECK_APP_STATE,
    KEEP_TASK_LOCK,
    LATE_DELETE,
    MARK_UNDER_LOCK,
    NO_BIND_FAILURE,
    binder,
    callback,
    dispatcher,
    event_mu,
    informer,
    scheduler,
    state_mu,
    task,
)
from specs.findings import FINDINGS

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


# The signatures name only steps that every configuration has. Any other is looked for in all of them, which is slow.
def waits_in_hook(state: GoState) -> bool:
    return state.holds(dispatcher, event_mu) and state.holds(dispatcher, state_mu) and state.is_blocked(dispatcher)


@spec.signature(FINDINGS["16"], breaks=["no-deadlock"])
def completed_while_initialised(before: GoState, after: GoState) -> bool:
    is_initialising = after.holds(scheduler, task) and after.is_at(scheduler, "eventMu.Lock()")
    return waits_in_hook(after) and after.is_at(dispatcher, "task.Lock()") and is_initialising


@spec.signature(FINDINGS["17"], breaks=["no-deadlock"])
def completed_while_marked(before: GoState, after: GoState) -> bool:
    is_behind_writer = after.is_at(dispatcher, "stateMu.RLock()") or (
        after.is_at(scheduler, "stateMu.RLock()") and after.is_blocked(scheduler) and not after.holds(binder, task)
    )
    return waits_in_hook(after) and after.is_blocked(callback) and (is_behind_writer or after.holds(callback, task))


@spec.signature(FINDINGS["18"], breaks=["no-deadlock"])
def completed_while_reset(before: GoState, after: GoState) -> bool:
    return waits_in_hook(after) and after.holds(binder, task) and after.is_blocked(binder)
