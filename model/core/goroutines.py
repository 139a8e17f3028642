"""The core's goroutines: pkg/scheduler/scheduler.go and context.go."""

from typing import Annotated, NamedTuple

from checker import Range, require
from checker.process import Returning, Step, Steps, is_at, is_running
from model.core import fixes, notify, partition, pick, quota
from model.core.objects import Amount, App, Ask, Core, Queue
from model.core.results import Result
from model.kubernetes import Node

CYCLE = Step("cycle", "The scheduler starts a cycle.", go="ClusterContext.schedule")
ALLOC_EVENT = Step("alloc_event", "The allocation goroutine takes its event.", go="Scheduler.handleAllocEvent")
NODE_EVENT = Step("node_event", "The node goroutine takes its event.", go="Scheduler.handleNodeEvent")
APPLY_CONFIG = Step("apply_config", "The new maximum is applied.", go="Scheduler.handleInfraEvent")
SET_PROPERTIES = Step("set_properties", "The queue's properties are applied.", go="Queue.UpdateQueueProperties")

Delay = Annotated[int, Range(0, quota.LONGEST_DELAY)]


class Release(NamedTuple):
    ask: Ask
    is_timeout: bool = False


class Placed(NamedTuple):
    """An allocation that names its node: the pod is bound already."""

    ask: Ask
    node: Node


class RemoveApplication(NamedTuple):
    app: App


class AddNode(NamedTuple):
    node: Node


class RemoveNode(NamedTuple):
    node: Node


def schedule(core: Core) -> Steps:
    """ClusterContext.schedule. There are no placeholders, so it has two passes."""
    while True:
        yield CYCLE
        require(core.queues[Queue.ROOT].pending > 0 and not core.history.has_panicked)
        if core.RESERVES and core.partition.reservations != 0:
            result = yield from pick.queue_try_reserved_allocate(core)
            if (yield from commit(core, result)):
                continue
        result = yield from pick.queue_try_allocate(core)
        yield from commit(core, result)


def commit(core: Core, result: Result | None) -> Returning[bool]:
    if result is None:
        return False
    if not (yield from partition.allocate(core, result)):
        return False
    notify.new_allocation(core, result.ask)
    return True


def handle_alloc_event(core: Core, event: Release | Placed | RemoveApplication) -> Steps:
    """Scheduler.handleAllocEvent, for one event."""
    yield ALLOC_EVENT
    match event:
        case Release(ask, is_timeout):
            yield from partition.remove_allocation(core, ask, is_timeout)
        case Placed(ask, node):
            if (yield from partition.force_allocation(core, ask, node)):
                notify.new_allocation(core, ask)
        case RemoveApplication(app):
            yield from partition.remove_application(core, app)


def handle_node_event(core: Core, event: AddNode | RemoveNode) -> Steps:
    """Scheduler.handleNodeEvent, for one event."""
    yield NODE_EVENT
    match event:
        case AddNode(node):
            yield from partition.add_node(core, node)
        case RemoveNode(node):
            yield from partition.remove_node(core, node)


def handle_config_event(core: Core, name: Queue, maximum: Amount, delay: Delay) -> Steps:
    """Scheduler.handleInfraEvent, for a configuration that changes one queue."""
    yield APPLY_CONFIG
    info = core.queues[name]
    had_max, old_max = info.has_max, info.max
    info.has_max, info.max = True, maximum
    if info.is_running:
        core.history.disturbed.add(name)
    yield SET_PROPERTIES
    old_delay, info.delay = info.delay, delay
    quota.set_preemption_time(core, name, had_max, old_max, old_delay)


def is_handling(core: Core) -> bool:
    return (
        is_running(core, handle_alloc_event)
        or is_running(core, handle_node_event)
        or is_running(core, handle_config_event)
    )


def is_free(core: Core, is_busy: bool) -> bool:
    """Whether an event goroutine can take an event. Before YUNIKORN-3239 the three were one."""
    return not core.history.has_panicked and not (is_busy if fixes.YUNIKORN_3239 else is_handling(core))


def is_at_rest(core: Core) -> bool:
    """No goroutine is inside an operation, and the shim has confirmed every release. The scheduler itself never stops."""
    if is_handling(core) or is_running(core, partition.move_terminated_app) or is_running(core, quota.quota_run):
        return False
    if core.shim.owes_preempted or core.shim.owes_timeout or core.history.has_panicked:
        return False
    return is_at(core, schedule, CYCLE)
