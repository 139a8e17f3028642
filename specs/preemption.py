"""The core's three kinds of preemption: for a guarantee, for a required node, and after a quota has changed."""

from typing import Annotated

from checker import Range, require, size
from model.core import environment, quota, setup
from model.core.goroutines import is_at_rest
from model.core.objects import App, Ask, Core, Priority, Queue
from model.kubernetes import Node
from specs import core as shared
from specs import core_asks, core_stalls, preemption_signatures, sizes
from specs.core_asks import Need

Maximum = Annotated[int, Range(1, 2)]
Delay = Annotated[int, Range(0, quota.LONGEST_DELAY)]


class Preemption(Core):
    preempts_for_quota: bool  # quotapreemptionenabled, which is off by default
    # Of the allocations that run at first, only one ends by itself. They are alike, and any can be a victim.
    steady: set[Ask]


spec = shared.new_spec(
    "preemption",
    Preemption,
    "Victims are chosen, marked and released on a full node, while asks arrive and quotas change.",
    {"asks": 5, "apps": 2, "nodes": 2, "capacity": 3, "events": 3},
    [
        "an ask is old enough to reserve and to preempt as soon as it arrives",
        "only a leaf has a guarantee, and no queue is a fence",
        "each ask is one of the events, and so is turning quota preemption on",
    ],
)
spec.explain_sizes(**sizes.PREEMPTION)


@spec.initial
def start(core: Preemption, for_quota: bool, is_guaranteed: bool) -> None:
    """The leaf b fills the first node. It may have a guarantee of one less."""
    setup.full_and_spare(core, size("capacity"), 1)
    setup.one_in_each_leaf(core)
    core.queues[Queue.A].guaranteed = 1
    core.queues[Queue.B].guaranteed = size("capacity") - 1 if is_guaranteed else 0
    for _ in range(size("capacity")):
        setup.run_next(core, Queue.B, Priority.LOW)
    for ask in Ask:
        if core.asks[ask].app is not None and ask is not setup.first_ask():
            core.steady.add(ask)
    core.preempts_for_quota = for_quota
    if for_quota:
        core.events = 1
        for queue in (Queue.B, Queue.PARENT):
            core.queues[queue].has_max, core.queues[queue].max = True, size("capacity")


@spec.environment(go="Application.AddAllocationAsk")
def add_ask(core: Core, ask: Ask, app: App, need: Need) -> None:
    """The shim asks for {ask}, of {app}: {need}."""
    core.events += 1
    core_asks.send(core, ask, app, need)
    require(need is not Need.ORDINARY or core.apps[app].leaf is Queue.A)
    if any(is_daemon_in_a(core, other) for other in Ask):
        # Together with a second ask, it would double the states.
        require(sum(1 for other in Ask if core.asks[other].app is not None) == size("capacity") + 1)


def is_daemon_in_a(core: Core, ask: Ask) -> bool:
    return core.asks[ask].required_node is not None and core.apps[core.owner(ask)].leaf is Queue.A


@spec.environment(go="RMProxy.UpdateConfiguration")
def set_quota(core: Preemption, queue: Queue, maximum: Maximum, delay: Delay) -> None:
    """The queue {queue} is given a maximum of {maximum}, and a delay of {delay} for quota preemption."""
    core.events += 1
    require(core.preempts_for_quota)
    require(queue in (Queue.B, Queue.PARENT))
    environment.configure(core, queue, maximum, delay)


@spec.environment(go="RMProxy.UpdateAllocation")
def release(core: Preemption, ask: Ask) -> None:
    """The shim releases {ask}: its pod has ended, or is deleted."""
    require(ask not in core.steady)
    environment.release(core, ask)


@spec.environment(go="Application.timeoutPlaceholderProcessing")
def time_out(core: Preemption, ask: Ask) -> None:
    """{ask} is a placeholder, and its application's timer releases it."""
    require(ask not in core.steady)
    environment.time_out(core, ask)


spec.process(on_demand=True, each=["name"])(quota.quota_run)
spec.action(go="Queue.TryQuotaPreemption")(quota.try_quota_preemption)
spec.action()(quota.tick)
spec.action(go="RMProxy.UpdateAllocation", fair="strong")(environment.confirm)
spec.action(fair="strong")(environment.hours_pass)


@spec.always("victim-once")
def victim_once(core: Core, ask: Ask) -> bool:
    """The core asks for an allocation's release at most once, as a victim or as a placeholder."""
    return ask not in core.history.released_twice


@spec.always("preempting-matches", when=is_at_rest)
def preempting_matches(core: Core, queue: Queue) -> bool:
    """At rest, no queue is preempting anything: every victim's release has been confirmed."""
    return not is_at_rest(core) or core.queues[queue].preempting == 0


@spec.always("guarantee-kept")
def guarantee_kept(core: Core) -> bool:
    """By the totals that it copied, ordinary preemption leaves the victim's leaf at or above its guarantee."""
    return not core.history.below_guarantee


@spec.always("quota-no-excess")
def quota_no_excess(core: Core) -> bool:
    """A run takes a victim only while its queue is over its maximum, unless either changed during the run."""
    return not core.history.beyond_excess


@spec.always("quota-waits")
def quota_waits(core: Core) -> bool:
    """No run starts before the time at which its queue was armed, plus the queue's present delay."""
    return not core.history.started_early


@spec.always("quota-enforced", when=is_at_rest)
def quota_enforced(core: Core, queue: Queue) -> bool:
    """At rest, a queue whose maximum fell during its run is within it, or has a start time."""
    is_owed = queue in core.history.unenforced and core.queues[queue].delay > 0
    return not (is_at_rest(core) and is_owed and quota.has_excess(core, queue))


spec.always("no-stall")(core_stalls.no_stall)


def is_placed_or_owed(core: Core, ask: Ask) -> bool:
    if not core_asks.is_pending(core, ask):
        return True
    if core.asks[ask].required_node is not None or not core_asks.has_headroom(core, ask):
        return False
    return any(
        core_asks.has_victim(core, ask, node) and all(other is ask for other in core.nodes[node].reservations)
        for node in Node
        if core_asks.is_open_to(core, ask, node)
    )


@spec.eventually("preemptor-placed", when=core_asks.is_pending, assuming=is_placed_or_owed)
def preemptor_placed(core: Core, ask: Ask) -> bool:
    """An ask within its leaf's guarantee is placed in the end, if a sibling exceeds its own on an open node."""
    return not core_asks.is_pending(core, ask)


preemption_signatures.declare(spec, set_quota)
