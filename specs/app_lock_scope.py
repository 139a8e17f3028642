"""YUNIKORN-2521: the scheduler holds an application's lock while it searches the nodes."""

from checker.go import GoSpec, GoState
from model.concurrency.app_lock_scope import (
    ALLOCATE,
    RECHECK_ASK,
    SEARCH,
    SHORT_APP_LOCK,
    app,
    handler,
    pending,
    requests,
    rest,
    scheduler,
)
from specs.findings import FINDINGS

spec = GoSpec(
    "app-lock-scope",
    summary="A REST call waits for the scheduler's search, and a shorter lock lets the ask be removed meanwhile.",
    revisions={"before-fix": [], "v1.9.0": [], "master": [], "fixed": [SHORT_APP_LOCK, RECHECK_ASK]},
    assumptions=[
        "There is one ask, which can be removed but not replaced or resized.",
        "The search reads nothing that the application's lock guards, and always finds a node.",
    ],
    matrix=[SHORT_APP_LOCK, RECHECK_ASK],
)
spec.goroutine()(scheduler)
spec.goroutine()(handler)
spec.goroutine()(rest)


@spec.always("rest-not-stalled")
def rest_not_stalled(state: GoState) -> bool:
    """The REST call never waits while the scheduler holds the application for its search."""
    return not (state.is_blocked(rest) and state.is_at(scheduler, SEARCH) and state.holds(scheduler, app))


@spec.always("pending-not-negative")
def pending_not_negative(state: GoState) -> bool:
    """The application's pending resources are never below zero."""
    return state.value(pending) >= 0


@spec.always("no-allocation-for-removed-ask")
def no_allocation_for_removed_ask(state: GoState) -> bool:
    """The application still has the ask when the scheduler allocates for it."""
    return state.value(requests) or not state.is_at(scheduler, ALLOCATE)


@spec.signature(FINDINGS["YUNIKORN-2521"], breaks=["rest-not-stalled"])
def rest_waits_for_search(before: GoState, after: GoState) -> bool:
    return not rest_not_stalled(after)
