"""The core's goroutines: pkg/scheduler/scheduler.go and context.go."""

from typing import NamedTuple

from checker import require
from checker.process import Returning, Step, Steps, is_at, is_running
from model.core import fixes, notify, partition, pick
from model.core.objects import App, Ask, Core, Queue
from model.core.results import Kind, Result
from model.kubernetes import Node

CYCLE = Step("cycle", "The scheduler starts a cycle.", go="ClusterContext.schedule")
ORDINARY_PASS = Step("ordinary_pass", "The scheduler goes on to the other asks.", go="PartitionContext.tryAllocate")
ALLOC_EVENT = Step(
    "alloc_event", "The allocation goroutine takes its event.", go="Scheduler.handleAllocEvent", rare=True
)
NODE_EVENT = Step("node_event", "The node goroutine takes its event.", go="Scheduler.handleNodeEvent", rare=True)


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
        root = core.queues[Queue.ROOT]
        require(root.max > 0 and root.pending > 0 and not core.history.has_panicked)
        if core.RESERVES and core.partition.reservations != 0:
            result = yield from pick.queue_try_reserved_allocate(core)
            if (yield from commit(core, result)):
                continue
            yield ORDINARY_PASS
        result = yield from pick.queue_try_allocate(core)
        yield from commit(core, result)


def commit(core: Core, result: Result | None) -> Returning[bool]:
    if result is None or result.kind is Kind.FAILED:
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
        case Placed(ask, node) if core.ACCOUNTS:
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


def is_handling(core: Core) -> bool:
    return is_running(core, handle_alloc_event) or is_running(core, handle_node_event)


def is_free(core: Core, is_busy: bool) -> bool:
    """Whether an event goroutine can take an event. Before YUNIKORN-3239 the three were one."""
    return not core.history.has_panicked and not (is_busy if fixes.YUNIKORN_3239 else is_handling(core))


def is_between_operations(core: Core) -> bool:
    return is_at(core, schedule, CYCLE) and not is_handling(core) and not core.history.has_panicked


def is_at_rest(core: Core) -> bool:
    """No goroutine is inside an operation, and the shim has confirmed every release.

    The scheduler itself never stops, so these specs cannot use `at_rest`.
    """
    if core.ACCOUNTS and is_running(core, partition.move_terminated_app):
        return False
    if any(queue.is_running for queue in core.queues.values()):
        return False
    return is_between_operations(core) and not core.shim.owes_preempted and not core.shim.owes_timeout
