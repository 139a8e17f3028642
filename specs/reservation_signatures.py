"""How the findings of `reservations` are told."""

from checker import Spec
from checker.process import is_at
from model.core import environment, goroutines, partition, reservation, victims
from model.core.objects import App, Ask, Core
from specs import core_signatures as shared
from specs import core_stalls


def number(core: Core, app: App) -> int:
    return sum(1 for node in core.apps[app].reservations.values() if node is not None)


def reserves_removed_node(before: Core, after: Core) -> bool:
    return any(
        node not in after.partition.nodes and ask not in before.nodes[node].reservations
        for node, info in after.nodes.items()
        for ask in info.reservations
    )


def running_ask_is_pending(before: Core, after: Core) -> bool:
    return any(before.asks[ask].allocated and not after.asks[ask].allocated for ask in before.shim.announced)


def counts_lost_reservation(before: Core, after: Core) -> bool:
    return any(
        after.queues[new.leaf].reserved_apps[app] > max(number(after, app), before.queues[new.leaf].reserved_apps[app])
        for app, new in after.apps.items()
    )


def is_dropped(before: Core, after: Core, ask: Ask) -> bool:
    app = before.asks[ask].app
    return (
        app is not None and before.apps[app].reservations[ask] is not None and after.apps[app].reservations[ask] is None
    )


def dropped_with_its_ask(before: Core, after: Core) -> bool:
    return any(is_dropped(before, after, ask) and not shared.is_requested(after, ask) for ask in Ask)


def dropped_for_its_age(before: Core, after: Core) -> bool:
    return any(
        is_dropped(before, after, ask)
        and (before.asks[ask].is_old or ask in before.apps[before.owner(ask)].old_reservations)
        for ask in Ask
    )


def commit_stops_after_cancelling(before: Core, after: Core) -> bool:
    """It finds the application or the node gone, and so never takes off what the pick has cancelled."""
    has_stopped = any(is_at(after, goroutines.schedule, step) for step in (goroutines.CYCLE, partition.DEALLOCATE))
    return has_stopped and after.partition.reservations > sum(number(after, app) for app in App)


def declare(spec: Spec) -> None:
    passes = [goroutines.CYCLE, goroutines.ORDINARY_PASS, victims.MARK, victims.COUNT]
    stale = ["views-agree", "no-stale-reservation", "ask-served"]
    shared.declare(
        spec,
        [
            ("36", reserves_removed_node, [reservation.RESERVE], stale),
            ("37", running_ask_is_pending, [partition.DEALLOCATE], ["placed-once"]),
            ("38", counts_lost_reservation, [reservation.COUNT], ["views-agree"]),
            (
                "39",
                dropped_with_its_ask,
                [partition.DROP_ASK, environment.remove_application, "get_lock"],
                ["count-exact"],
            ),
            ("39", dropped_for_its_age, passes, ["count-exact"]),
            ("39", commit_stops_after_cancelling, [partition.COMMIT], ["count-exact"]),
            ("40", shared.is_stuck_on_own_reservation, passes, ["no-stall", "ask-served"]),
            ("41", shared.loses_node_after_preempting, [goroutines.schedule], ["ask-served"]),
            ("50", core_stalls.panics, [reservation.RESERVE], ["no-stall", "ask-served"]),
        ],
    )
