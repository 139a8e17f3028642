"""Tasks, pods and the core over the scheduler cache, with each handler run to its end.

Every run is a real schedule, so a violation is real. "Holds" says nothing about races between queues.
"""

from pathlib import Path

from checker import Spec, require
from checker.process import is_running
from model import changes
from model.core import ledger
from model.core.ledger import Holding
from model.delivery.direct import DirectWorld, bind
from model.kubernetes import POD, Node, Pod, api_server
from model.shim import application, callback
from model.shim.task_state import TASK, TaskState
from model.world import World
from specs import scheduling, sizes
from specs import scheduling_signatures as signatures

spec = Spec(
    "tasks",
    DirectWorld,
    summary="The task machine, the pod lifecycle and the core over the cache, one whole handler at a time.",
    sizes={"pods": 2, "nodes": 2, "touches": 2, "faults": 2, "removals": 2},
    changes=[*scheduling.REPAIRS, *scheduling.PAST_FIXES, *scheduling.WHAT_IFS],
    revisions=scheduling.revisions(scheduling.PAST_FIXES),
    lifecycles=[TASK, POD],
    assumptions=[
        "each handler, with every event and reply that follows from it, ends before the next begins",
        *scheduling.ASSUMPTIONS,
    ],
    matrix=[changes.YUNIKORN_3374, changes.YUNIKORN_2884, changes.YUNIKORN_3355],
    go_templates=Path(__file__).parent / "scheduling_go",
)
spec.explain_sizes(**sizes.TASKS)
scheduling.declare(spec)


@spec.action(go="Application.scheduleTasks, Task.updateAllocation")
def submit(world: World, pod: Pod) -> None:
    """The new task of {pod} is submitted to the core."""
    application.init_task(world, pod)


@spec.action(go="Application.tryNode, AsyncRMCallback.UpdateAllocation")
def allocate(world: World, pod: Pod, node: Node) -> None:
    """The core allocates {pod} on {node}, and the shim assumes it there."""
    require(ledger.can_allocate(world, pod, node))
    ledger.place(world.core.pods[pod], node)
    world.reply_new(pod, node)


@spec.environment(go="AsyncRMCallback.UpdateAllocation", only_with=changes.ASSUME_ERRORS)
def allocate_but_fail_to_assume(world: World, pod: Pod, node: Node) -> None:
    """The core allocates {pod} on {node}, and AssumePod fails."""
    require(ledger.can_allocate(world, pod, node))
    ledger.place(world.core.pods[pod], node)
    callback.fail_to_assume(world, pod, node)


spec.process(on_demand=True, each=["pod"])(bind)


@spec.at_rest("no-deadlock")
def no_deadlock(world: World, pod: Pod) -> bool:
    """While a bind goroutine is part-way, some internal action is enabled."""
    return not is_running(world, bind, pod)


spec.caveat(
    "no-deadlock",
    "no-deadlock is vacuous in tasks: it cannot fail, since each handler runs to its end and no step waits for a lock. "
    "The specs shim and task-fsm-lock look for deadlocks.",
)


def rollback_is_lost(before: World, after: World, pod: Pod) -> bool:
    is_reset = before.tasks[pod].state is TaskState.ALLOCATED and after.tasks[pod].state is TaskState.SCHEDULING
    return is_reset and before.core.pods[pod].entry is Holding.STALE and after.core.pods[pod].entry is Holding.STALE


def fails(before: World, after: World, pod: Pod) -> bool:
    return before.tasks[pod].state is not TaskState.FAILED and after.tasks[pod].state is TaskState.FAILED


def gives_up(before: World, after: World, pod: Pod) -> bool:
    return fails(before, after, pod) and before.cluster.pods[pod].home is None


def recovery_is_rejected(before: World, after: World, pod: Pod) -> bool:
    return fails(before, after, pod) and signatures.is_unknown(before, before.tasks[pod].pod_node)


def deletion_is_lost(before: World, after: World, pod: Pod) -> bool:
    return signatures.is_replaced(before, after, pod) and after.cache.pods[pod].cached is not None


FAILING: list[signatures.Function] = [bind, allocate_but_fail_to_assume]
signatures.declare(
    spec,
    {
        "2": (signatures.orphans_assumed_pod, [api_server.delete_node]),
        "4": (signatures.task_inherits_assumed_node, [api_server.touch_pod]),
        "5": (rollback_is_lost, [bind]),
        "YUNIKORN-2884": (gives_up, [bind]),
        "1": (signatures.keeps_assignment, FAILING),
        "3": (signatures.erases_node, [api_server.delete_node, *FAILING]),
        "6": (signatures.node_returns_empty, [api_server.add_node]),
        "8": (recovery_is_rejected, [submit]),
        "10": (signatures.resets_terminated_task, [bind]),
        "12": (signatures.marks_on_another_node, [allocate]),
        "13": (signatures.drops_live_task, [ledger.complete_application]),
        "19": (deletion_is_lost, [api_server.replace_pod]),
        "21": (signatures.stays_new, [submit, api_server.finish_pod, api_server.delete_pod]),
        "YUNIKORN-3316": (gives_up, [allocate_but_fail_to_assume]),
    },
)
