"""What `applications`, `restart` and `gang` have in common."""

from pathlib import Path

from checker import Change, Spec, require, size
from model import changes
from model.applications import clock, fixes, startup, steps
from model.applications.workload import Role
from model.applications.world import World
from model.concurrency.app_map_race import LOCK_CONTEXT_FIRST
from model.core import fixes as core_fixes
from model.core.application_state import CORE_APPLICATION
from model.core.objects import App
from model.kubernetes import POD, Node, Pod
from model.shim.application_state import SHIM_APPLICATION
from model.shim.task_state import TASK

PAST_FIXES = [
    changes.YUNIKORN_2406,
    changes.YUNIKORN_45,
    fixes.YUNIKORN_3089,
    fixes.YUNIKORN_573,
    fixes.YUNIKORN_1597,
    fixes.YUNIKORN_2772,
    fixes.YUNIKORN_3228,
    fixes.YUNIKORN_3317,
    fixes.YUNIKORN_528,
    fixes.YUNIKORN_1900,
    fixes.YUNIKORN_2926,
    fixes.YUNIKORN_2953,
]
MASTER = [*PAST_FIXES, changes.YUNIKORN_3374, fixes.YUNIKORN_3332]
# The repairs of findings that other specs show first.
EARLIER_REPAIRS = [
    changes.YUNIKORN_3355,
    changes.BIND_CLEARS_ASSUMED,
    changes.MARK_ONLY_SCHEDULING,
    changes.KEEP_LIVE_APPLICATION,
    changes.COMPLETE_UNUSED_APPLICATION,
    LOCK_CONTEXT_FIRST,
    core_fixes.DEALLOCATE_RESUMES,
]
REPAIRS = [
    fixes.FAIL_LATE_PODS,
    fixes.REFUSE_WHEN_ENDED,
    fixes.RUN_IF_BOUND,
    fixes.FORCE_IF_ANY_BOUND,
    fixes.ADMIT_IF_FORCED,
    fixes.REPORT_BEFORE_ASKING,
    fixes.RESERVE_DESPITE_ENDED,
    fixes.CANCEL_SWAP,
    fixes.SWAP_IS_WORK,
    fixes.ANY_RELEASE_CONFIRMS,
    fixes.CHECK_LINK,
    fixes.RECHECK_TIMER,
    fixes.TIME_OUT_PLACEHOLDERS,
    fixes.COUNT_DROPPED_ASK,
    fixes.CLEAN_UP_ON_RESUME,
    fixes.KEEP_RESERVING,
    fixes.ARM_WHEN_RUNNING,
]
FIXED = [*MASTER, *EARLIER_REPAIRS, *REPAIRS]
SIZES = {"apps": 1, "nodes": 1, "room": 2, "events": 1, "touches": 0, "faults": 1, "removals": 1, "queue": 10}
ASSUMPTIONS = [
    "the timers are slow: the work under way when one is armed ends before it fires, unless it is set to 1 ms",
    "each request, scheduling cycle and bind is one step; `shim` and the core's specs have the races inside them",
    "a bind fails only if its pod has gone, and then fails its task, also on master",
    "a deleted pod goes at once, and the shim's deletes and status updates succeed",
    "no ask reserves a node or preempts, and Go's maps are ranged over in one order",
    "for progress, no internal action stays enabled for ever without being taken",
]


def new_spec(
    name: str, state: type[World], summary: str, sizes: dict[str, int], options: list[Change], assumptions: list[str]
) -> Spec:
    spec = Spec(
        name,
        state,
        summary=summary,
        sizes={**sizes, **{name: default for name, default in SIZES.items() if name not in sizes}},
        changes=[*FIXED, *options],
        revisions={"v1.9.0": PAST_FIXES, "master": MASTER, "fixed": FIXED},
        lifecycles=[SHIM_APPLICATION, CORE_APPLICATION, TASK, POD],
        assumptions=[*ASSUMPTIONS, *assumptions],
        matrix=[],
        go_templates=Path(__file__).parent / "lifetimes_go",
    )
    spec.action(go="Context.AddPod, UpdatePod, DeletePod")(steps.pod_event)
    spec.action(go="Application.Schedule")(steps.tick)
    spec.action(go="Context.ApplicationEventHandler, TaskEventHandler")(steps.dispatch)
    spec.action(go="Scheduler.handleAllocEvent")(steps.core_request)
    spec.action(go="Application.tryAllocate")(steps.allocate)
    spec.action(go="AsyncRMCallback.UpdateAllocation, UpdateApplication")(steps.callback)
    spec.action()(clock.time_passes)
    spec.action(go="Application.timeoutStateTimer")(clock.completing_timeout)
    spec.action(go="Application.UnSetQueue")(steps.detach)
    spec.action(go="PartitionContext.moveTerminatedApp")(steps.unlist)
    return spec


def declare_gang_steps(spec: Spec) -> None:
    spec.action(go="PlaceholderManager.createAppPlaceholders")(steps.count_placeholders)
    spec.action(go="KubeClient.Create")(steps.create_placeholder)
    spec.action(go="PlaceholderManager.cleanUp")(steps.clean_up)
    spec.action(go="Application.tryPlaceholderAllocate")(steps.swap)
    spec.action(go="ClusterContext.schedule")(steps.announce_swap)
    spec.action(go="Application.timeoutPlaceholderProcessing")(clock.placeholder_timeout)


def first_app() -> App:
    return next(app for app in App)


def lay_out(world: World, role: Role) -> None:
    """Every pod is of the first application. The last `members` of them are the UIDs that placeholders will get."""
    require(size("members") < len(Pod))  # without a real pod, every property would hold
    rank = 0
    for pod in Pod:
        spec = world.workload.pods[pod]
        spec.app, spec.rank = first_app(), rank
        spec.role = role if rank < len(Pod) - size("members") else Role.PLACEHOLDER
        rank += 1  # noqa: SIM113 (a model cannot enumerate a sort)
    world.workload.room = size("room")
    for node in Node:
        world.cluster.nodes.add(node)
    startup.register_nodes(world)
