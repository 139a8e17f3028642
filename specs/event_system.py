"""YUNIKORN-3363: a configuration change restarts an event system that has been stopped."""

from pathlib import Path

from checker.go import GoSpec, GoState
from model.concurrency.event_system import (
    BEFORE_3336,
    LATE_RELOAD,
    SHUTDOWN_FLAG,
    YUNIKORN_3363,
    Owner,
    callback,
    config,
    ec,
    event_system,
    main,
    reload,
    stopped,
    tracking,
    was_shut_down,
)
from specs.findings import FINDINGS

spec = GoSpec(
    "event-system",
    summary="The event system is started and stopped while configuration changes restart it.",
    changes=[YUNIKORN_3363, SHUTDOWN_FLAG, LATE_RELOAD],
    revisions={
        "before-fix": [],
        "v1.9.0": [BEFORE_3336],
        "master": [BEFORE_3336],
        "fixed": [YUNIKORN_3363, SHUTDOWN_FLAG],
    },
    services=[event_system],
    assumptions=[
        "The configuration changes once or twice, and each change flips event tracking.",
        "No events are sent, and a second system is only its entry in the map of callbacks.",
    ],
    matrix=[YUNIKORN_3363, SHUTDOWN_FLAG, LATE_RELOAD],
    go_templates=Path(__file__).parent / "event_system_go",
)
spec.goroutine()(main)


@spec.at_rest("callback-removed")
def callback_removed(state: GoState) -> bool:
    """At the end of a run with a shutdown, the system has no callback registered."""
    return not state.value(was_shut_down) or state.value(callback) is not Owner.THIS_SYSTEM


@spec.always("unique-callback-id")
def unique_callback_id(state: GoState) -> bool:
    """No system overwrites the callback of another."""
    return state.value(callback) is not Owner.OTHER_SYSTEM


@spec.at_rest("follows-config")
def follows_config(state: GoState) -> bool:
    """At the end of a run with no shutdown, the system is running and tracks events as configured."""
    return state.value(was_shut_down) or (not state.value(stopped) and state.value(tracking) == state.value(config))


def has_shut_down(state: GoState) -> bool:
    """The call of Stop that ends the run has returned."""
    is_ending = state.is_at(main, "event system is stopped") or state.is_at(main, "was shut down.Store(true)")
    return is_ending or state.value(was_shut_down)


@spec.signature(FINDINGS["15"], breaks=["no-goroutine-leak", "callback-removed"])
def restarts_after_shutdown(before: GoState, after: GoState) -> bool:
    adds_callback = before.value(callback) is Owner.NOBODY and after.value(callback) is Owner.THIS_SYSTEM
    return adds_callback and has_shut_down(before)


@spec.signature(FINDINGS["YUNIKORN-3363"], breaks=["no-goroutine-leak", "callback-removed"])
def shutdown_leaves_callback(before: GoState, after: GoState) -> bool:
    return before.holds(main, ec) and has_shut_down(after) and after.value(callback) is Owner.THIS_SYSTEM


# The shutdown then takes the system for stopped, and leaves the new handler running.
@spec.signature(FINDINGS["22"], breaks=["follows-config", "no-goroutine-leak"])
def restart_leaves_it_stopped(before: GoState, after: GoState) -> bool:
    return after.is_at(reload, "go handler") and after.value(stopped)


@spec.signature(FINDINGS["24"], breaks=["unique-callback-id", "follows-config"])
def callback_is_replaced(before: GoState, after: GoState) -> bool:
    return not unique_callback_id(after)
