"""A gang: its placeholders, their swap for the real pods, and the timeouts."""

from typing import Annotated

from checker import Range, require, size
from model.applications import clock, environment, fixes, steps
from model.applications.core.application import ENDED, is_pending
from model.applications.messages import ReleasedAs, Termination
from model.applications.turns import is_quiet
from model.applications.workload import Role, Style
from model.applications.world import World
from model.core.objects import App
from model.kubernetes import Node, Pod
from model.shim.task_state import TaskState
from specs import lifetime_properties, lifetimes, sizes
from specs import lifetime_signatures as told

OPTIONS = [
    fixes.NODE_REMOVAL,
    fixes.PICKY_POD,
    fixes.LARGE_POD,
    fixes.UNGROUPED_POD,
    fixes.FAILED_CREATE,
    fixes.PLACEHOLDER_LOSS,
    fixes.PLACEHOLDER_PREEMPTION,
    fixes.FIRED_TIMER,
    fixes.EXPIRED,
]

spec = lifetimes.new_spec(
    "gang",
    World,
    "A gang's placeholders, their swap for its real pods, and its timeouts.",
    {"pods": 4, "members": 2},
    OPTIONS,
    ["there is one task group, and the callback, moveTerminatedApp and cleanUp run before anything else"],
)
spec.explain_sizes(**sizes.GANG)


@spec.initial
def start(world: World, style: Style, room: Annotated[int, Range(1, "room")]) -> None:
    """The gang is Soft or Hard, and may or may not fit."""
    require(size("members") > 0)
    lifetimes.lay_out(world, Role.MEMBER)
    workload = world.workload
    workload.gangs.add(lifetimes.first_app())
    workload.style, workload.room = style, room
    for pod in Pod:
        described = workload.pods[pod]
        described.is_old = bool(fixes.EXPIRED) and workload.is_real(pod)
        if described.rank == 0:
            described.is_large = bool(fixes.LARGE_POD)
            described.avoids = next(node for node in Node) if fixes.PICKY_POD else None
        if fixes.UNGROUPED_POD and described.rank == len(Pod) - size("members") - 1:
            described.role = Role.PLAIN


lifetimes.declare_gang_steps(spec)
spec.action(go="Application.tryPlaceholderAllocate", only_with=fixes.LARGE_POD)(steps.cancel_placeholders)
spec.action(go="Context.DeletePod", only_with=fixes.NODE_REMOVAL)(environment.collect_pod)
spec.environment(go="Context.AddPod")(environment.create_pod)
spec.environment(go="Context.DeletePod")(environment.delete_pod)
spec.environment(go="Context.DeletePod", only_with=fixes.PLACEHOLDER_LOSS)(environment.lose_placeholder)
spec.environment(go="Context.UpdatePod")(environment.report_terminated)
spec.environment(go="PartitionContext.removeNode", only_with=fixes.NODE_REMOVAL)(environment.delete_node)
spec.environment(go="KubeClient.Create", only_with=fixes.FAILED_CREATE)(environment.refuse_placeholder)
spec.environment(go="Allocation.MarkPreempted", only_with=fixes.PLACEHOLDER_PREEMPTION)(environment.preempt_placeholder)
spec.environment(only_with=fixes.FIRED_TIMER)(clock.placeholder_timer_fires)
lifetime_properties.declare(spec)


@spec.always("placeholder-counts-add-up", when=is_quiet)
def placeholder_counts_add_up(world: World, app: App) -> bool:
    """With nothing under way, Count less Replaced and TimedOut is the number of placeholders pending or placed."""
    application = world.core.applications[app]
    pending = sum(1 for pod in application.requests if world.workload.is_placeholder(pod) and is_pending(world, pod))
    left = application.count - application.replaced - application.timed_out
    return application.state in ENDED or left == pending + len(world.placeholders(app))


def is_asked_for(before: World, after: World, pod: Pod) -> bool:
    return before.tasks[pod].state is TaskState.PENDING and after.tasks[pod].state is TaskState.SCHEDULING


@spec.step("gang-starts-whole", on=steps.dispatch)
def gang_starts_whole(before: World, after: World, pod: Pod) -> bool:
    """No real pod is asked for until all placeholders were bound, the timeout has passed or a create has failed."""
    if not before.workload.is_real(pod) or not is_asked_for(before, after, pod):
        return True
    were_bound = sum(1 for p in Pod if before.workload.is_placeholder(p) and before.cluster.pods[p].home is not None)
    return were_bound >= size("members") or before.history.gave_up or before.workload.pods[pod].is_old


@spec.always("timeout-spares-real-pods")
def timeout_spares_real_pods(world: World, pod: Pod) -> bool:
    """The core releases no real pod for a timeout."""
    is_timed_out = any(response == ReleasedAs(pod, Termination.TIMEOUT) for response in world.responses)
    return world.core.has_panicked or not (world.workload.is_real(pod) and is_timed_out)


@spec.at_rest("no-leaked-room")
def no_leaked_room(world: World, pod: Pod, node: Node) -> bool:
    """Whatever takes room on a node in the core is a live pod that is bound there."""
    if world.core.has_panicked or pod not in world.core.nodes[node].allocations:
        return True
    return world.is_bound(pod) and world.cluster.pods[pod].home is node


def is_waiting(world: World, pod: Pod) -> bool:
    return world.workload.is_real(pod) and world.is_pending(pod)


def fits(world: World, pod: Pod, node: Node) -> bool:
    """Placeholders do not count: they are there to make way."""
    workload = world.workload
    on_node = {other for other in Pod if world.is_bound(other) and world.cluster.pods[other].home is node}
    used = sum(workload.size_of(other) for other in on_node if workload.is_real(other))
    is_allowed = node in world.cluster.nodes and workload.pods[pod].avoids is not node
    return is_allowed and used + workload.size_of(pod) <= workload.room


@spec.eventually("gang-settles", when=is_waiting)
def gang_settles(world: World, pod: Pod) -> bool:
    """Each real pod that fits is bound, failed or deleted in the end."""
    return not world.is_pending(pod) or world.core.has_panicked or not any(fits(world, pod, node) for node in Node)


ROOM, SETTLES, EMPTY, SPARES = "no-leaked-room", "gang-settles", "completed-is-empty", "timeout-spares-real-pods"
COUNTS = "placeholder-counts-add-up"
told.declare(
    spec,
    [
        ("56", told.swapping_ask_is_removed, [steps.core_request], [ROOM, SETTLES]),
        ("57", told.swap_completes_application, [steps.core_request, environment.delete_node], [EMPTY, ROOM, SETTLES]),
        ("58", told.linked_placeholder_goes_unswapped, [steps.core_request], [ROOM, SETTLES]),
        ("59", told.confirmation_finds_no_link, [steps.core_request], ["no-crash"]),
        ("59", told.panics, [steps.announce_swap], ["no-crash"]),
        ("60", told.stopped_timer_runs, [clock.placeholder_timeout], [SPARES, COUNTS]),
        (
            "61",
            told.running_timer_takes_real_pod,
            [clock.placeholder_timeout],
            [SPARES, "no-crash", COUNTS, ROOM, SETTLES],
        ),
        ("62", told.pending_placeholder_is_not_counted, [steps.core_request], [COUNTS, SETTLES]),
        ("63", told.timeout_misses_placeholder, [clock.placeholder_timeout], [SETTLES]),
        ("64", told.preemption_ends_reservation, [steps.dispatch], ["gang-starts-whole"]),
        ("65", told.ended_pod_skips_gang, [steps.tick], ["gang-starts-whole"]),
        ("66", told.placeholder_arms_no_timer, [steps.allocate], [SETTLES]),
        ("13", told.completion_drops_task, [steps.callback], [SETTLES]),
        ("55", told.task_joins_failed_application, [steps.pod_event], [SETTLES]),
    ],
)
