"""How the findings that show in more than one spec of the core are told. A signature is true of its step."""

from collections.abc import Callable, Sequence
from typing import Any

from checker import Spec
from checker.process import is_at, is_blocked
from model.core import goroutines
from model.core.locking import WAIT_FOR_LOCK
from model.core.objects import Ask, Core
from specs.findings import FINDINGS

Predicate = Callable[[Core, Core], bool]


def declare(spec: Spec, signatures: Sequence[tuple[str, Predicate, Sequence[Any], Sequence[str]]]) -> None:
    for finding, predicate, steps, breaks in signatures:
        spec.signature(FINDINGS[finding], breaks=breaks, on=steps)(predicate)


def released_ask(core: Any) -> Ask:
    """The ask of the release that is under way."""
    ask: Ask | None = core.goroutines.handle_alloc_event.ask
    assert ask is not None
    return ask


def is_held(core: Core, ask: Ask) -> bool:
    app = core.asks[ask].app
    return app is not None and ask in core.apps[app].allocations


def is_requested(core: Core, ask: Ask) -> bool:
    app = core.asks[ask].app
    return app is not None and ask in core.apps[app].requests


def release_finds_node_gone(before: Core, after: Core) -> bool:
    node = before.asks[released_ask(before)].node
    return node is not None and node not in before.partition.nodes


def taken_after_leaving_queue(before: Core, after: Core) -> bool:
    """The application has credited its queue with an allocation that the node's removal now takes out."""
    return any(
        is_held(before, ask)
        and not is_held(after, ask)
        and before.owner(ask) not in before.queues[before.apps[before.owner(ask)].leaf].applications
        for ask in Ask
    )


def is_stuck_on_own_reservation(before: Core, after: Core) -> bool:
    """The scheduler waits for its own lock, and that application has an old reservation."""
    if not (is_at(after, goroutines.schedule, WAIT_FOR_LOCK) and is_blocked(after, goroutines.schedule)):
        return False
    return any(
        application.lock.is_locked and application.reservations[ask] is not None and after.asks[ask].is_old
        for application in after.apps.values()
        for ask in Ask
    )


def loses_node_after_preempting(before: Core, after: Core) -> bool:
    """It has preempted, and then its reservation goes or cannot be made."""
    if not is_at(after, goroutines.schedule, goroutines.CYCLE):
        return False
    return any(
        allocation.triggered
        and is_requested(after, ask)
        and not allocation.allocated
        and after.apps[after.owner(ask)].reservations[ask] is None
        for ask, allocation in after.asks.items()
    )
