"""Tasks, pods and the core over the scheduler cache, with each handler run to its end.

Every run is a real schedule, so a violation is real. "Holds" says nothing about races between queues.
"""

from pathlib import Path

from checker import Spec, require
from model import application, binder, callback, changes, core
from model.api_server import Outcome
from model.direct import DirectWorld
from model.kubernetes import POD, Node, Pod
from model.task_state import TASK
from model.world import World
from specs import scheduling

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
scheduling.declare(spec)


@spec.action(go="Application.scheduleTasks, Task.updateAllocation")
def submit(world: World, pod: Pod) -> None:
    """The new task of {pod} is submitted to the core."""
    application.init_task(world, pod)


@spec.action(go="Application.tryNode, AsyncRMCallback.UpdateAllocation")
def allocate(world: World, pod: Pod, node: Node) -> None:
    """The core allocates {pod} on {node}, and the shim assumes it there."""
    require(core.can_allocate(world, pod, node))
    core.place(world.core.pods[pod], node)
    world.reply_new(pod, node)


@spec.environment(go="AsyncRMCallback.UpdateAllocation", only_with=changes.ASSUME_ERRORS)
def allocate_but_fail_to_assume(world: World, pod: Pod, node: Node) -> None:
    """The core allocates {pod} on {node}, and AssumePod fails."""
    require(core.can_allocate(world, pod, node))
    core.place(world.core.pods[pod], node)
    callback.fail_to_assume(world, pod, node)


@spec.action(go="Task.postTaskAllocated")
def bind(world: World, pod: Pod, outcome: Outcome) -> None:
    """The bind goroutine of {pod} runs."""
    require(world.binders[pod].node is not None)
    if binder.bind_volumes(world, pod):
        binder.finish(world, pod, binder.call_bind(world, pod, outcome))
    else:
        require(outcome is Outcome.OK)
        binder.finish(world, pod, is_bound=False)


@spec.at_rest("no-deadlock")
def no_deadlock(world: World, pod: Pod) -> bool:
    """While a bind goroutine is part-way, some internal action is enabled."""
    return world.binders[pod].node is None


spec.caveat(
    "no-deadlock",
    "no-deadlock is vacuous in tasks: it cannot fail, since each handler runs to its end and no step waits for a lock. "
    "The specs shim and task-fsm-lock look for deadlocks.",
)
