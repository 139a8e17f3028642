"""How the findings of `accounting` are told."""

from checker import Spec
from model.core import environment, goroutines, partition, users
from model.core.objects import AppState, Ask, Core
from specs import core_signatures as shared
from specs import core_stalls
from specs.core_signatures import is_held, is_requested, released_ask

TOTALS = ["no-orphans", "queue-matches-apps", "user-matches-apps", "within-max", "non-negative"]
ROOM = ["no-orphans", "queue-matches-apps", "within-max"]


def release_finds_no_node(before: Core, after: Core) -> bool:
    """The allocation is on a node, and does not name it yet."""
    ask = released_ask(before)
    return any(ask in info.allocations and before.asks[ask].node is not node for node, info in before.nodes.items())


def stays_on_node(before: Core, after: Core) -> bool:
    """A removed application loses an allocation, and a listed node keeps it."""
    return any(
        is_held(before, ask) and not is_held(after, ask) and after.owner(ask) not in after.partition.applications
        for node in after.partition.nodes
        for ask in after.nodes[node].allocations
    )


def commit_leaves_pick(before: Core, after: Core) -> bool:
    """The commit has given up, and the application still holds an allocation that is pending, or on no listed node."""
    return any(
        is_held(after, ask) and (allocation.node not in after.partition.nodes or not allocation.allocated)
        for ask, allocation in after.asks.items()
    )


def ask_goes_before_allocation(before: Core, after: Core) -> bool:
    return any(is_requested(before, ask) and not is_requested(after, ask) and is_held(after, ask) for ask in Ask)


def deletes_charged_tracker(before: Core, after: Core) -> bool:
    return not users.is_empty(before.user) and not after.user.exists


def forced_onto_removed_node(before: Core, after: Core) -> bool:
    return any(
        not is_held(before, ask) and is_held(after, ask) and after.asks[ask].node not in after.partition.nodes
        for ask in Ask
    )


def node_is_overwritten(before: Core, after: Core) -> bool:
    return any(before.asks[ask].allocated and before.asks[ask].node is not after.asks[ask].node for ask in Ask)


def completes_with_work(before: Core, after: Core) -> bool:
    """A completed application has an ask pending, or is given an allocation."""
    return any(
        new.state is AppState.COMPLETED and (new.pending > 0 or new.allocated > before.apps[app].allocated)
        for app, new in after.apps.items()
    )


def declare(spec: Spec) -> None:
    allocations, nodes = goroutines.handle_alloc_event, goroutines.handle_node_event
    shared.declare(
        spec,
        [
            ("26", release_finds_no_node, [partition.FREE_NODE], ROOM),
            ("27", stays_on_node, [allocations], ROOM),
            ("28", commit_leaves_pick, [partition.DEALLOCATE, "get_lock"], TOTALS),
            ("29", shared.release_finds_node_gone, [partition.FREE_NODE], ROOM),
            ("30", shared.taken_after_leaving_queue, [nodes], ROOM),
            ("31", deletes_charged_tracker, [users.DELETE_TRACKER], ["user-matches-apps", "non-negative"]),
            ("32", ask_goes_before_allocation, [partition.DROP_ASK, "get_lock"], ["released-is-gone"]),
            ("33", forced_onto_removed_node, [allocations], TOTALS),
            ("34", node_is_overwritten, [partition.TRANSITION], ROOM),
            ("35", completes_with_work, [environment.complete_application, allocations], [*TOTALS, "no-lost-ask"]),
            ("35", core_stalls.panics, [environment.recover, allocations], ["no-stall"]),
        ],
    )
