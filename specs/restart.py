"""A restart of the scheduler, over every cluster of the size."""

from enum import Enum

from checker import require, size
from model.applications import clock, environment, startup, steps
from model.applications.core.objects import Placement
from model.applications.shim.objects import Startup
from model.applications.turns import is_quiet
from model.applications.workload import Role, Style
from model.applications.world import World
from model.core.objects import App
from model.kubernetes import POD, Life, Node, Pod
from model.shim.application_state import ShimState
from specs import lifetime_signatures as told
from specs import lifetimes, sizes

spec = lifetimes.new_spec(
    "restart",
    World,
    "Start-up over any cluster: running pods, foreign pods, a gang at any stage, and a queue that is small or gone.",
    {"pods": 3, "members": 1, "apps": 2},
    [],
    [
        "no two pods were created in the same second, and at the start the placeholders are the youngest",
        "a gang has the cluster to itself, and the informer's replay ends before the scheduling loop's first turn",
        "the callback, moveTerminatedApp and cleanUp run before anything else",
    ],
)
spec.explain_sizes(**sizes.RESTART)


class Gang(Enum):
    NONE = "none"
    SOFT = "Soft"
    HARD = "Hard"
    SOFT_EXPIRED = "Soft, past its timeout"
    HARD_EXPIRED = "Hard, past its timeout"


class QueueSize(Enum):
    LARGE = "as large as a node"
    SMALL = "for one pod"
    GONE = "gone"


@spec.initial
def start(
    world: World,
    pending: set[Pod],
    bound: set[Pod],
    foreign: set[Pod],
    second_app: set[Pod],
    gang: Gang,
    queue: QueueSize,
) -> None:
    """The pods of the first application are the gang's, if any."""
    lifetimes.lay_out(world, Role.PLAIN if gang is Gang.NONE else Role.MEMBER)
    workload = world.workload
    workload.has_queue = queue is not QueueSize.GONE
    if workload.has_queue:
        workload.quota = size("room") if queue is QueueSize.LARGE else 1
    if gang is not Gang.NONE:
        workload.gangs.add(lifetimes.first_app())
        workload.style = Style.HARD if gang in (Gang.HARD, Gang.HARD_EXPIRED) else Style.SOFT
    require(pending.isdisjoint(bound) and foreign.isdisjoint(second_app))
    require(gang is Gang.NONE or not (foreign or second_app))
    require(foreign | second_app <= pending | bound and len(bound) <= size("room") * len(Node))
    for pod in Pod:
        exists = pod in pending or pod in bound
        if workload.is_placeholder(pod):
            require(pod not in foreign and pod not in second_app and (gang is not Gang.NONE or not exists))
        else:
            # A pod that has yet to be created is younger than those that exist.
            require(exists or not any(workload.is_real(o) and is_younger(world, o, pod) for o in pending | bound))
        describe(world, pod, pod in foreign, pod in second_app)
        workload.pods[pod].is_old = exists and gang in (Gang.SOFT_EXPIRED, Gang.HARD_EXPIRED)
        if exists:
            place(world, pod, pod in bound)
    require(gang is Gang.NONE or any(workload.pods[pod].app in workload.gangs for pod in pending | bound))
    startup.rank_existing_first(world)
    startup.start(world)


def is_younger(world: World, pod: Pod, other: Pod) -> bool:
    return world.workload.pods[pod].rank > world.workload.pods[other].rank


def describe(world: World, pod: Pod, is_foreign: bool, is_second: bool) -> None:
    described = world.workload.pods[pod]
    if is_foreign:
        described.app, described.role = None, Role.FOREIGN
    elif is_second:
        described.app, described.role = next((app for app in App if app is not described.app), None), Role.PLAIN
        require(described.app is not None)


def place(world: World, pod: Pod, is_bound: bool) -> None:
    """Bound pods fill the nodes in turn."""
    held = world.cluster.pods[pod]
    held.life = Life.BOUND if is_bound else Life.PENDING
    if is_bound:
        homes = world.cluster.pods
        held.home = next(node for node in Node if sum(1 for other in Pod if homes[other].home is node) < size("room"))


lifetimes.declare_gang_steps(spec)
spec.action(go="Context.registerPods")(startup.register_pods)
spec.action(go="Context.AddSchedulingEventHandlers")(startup.add_handlers)
spec.action(go="Context.finalizePods")(startup.finalize_pods)
spec.environment(go="KubernetesShim.Run")(startup.crash)


def during_startup(world: World) -> None:
    """Later events are those of `applications` and `gang`."""
    require(world.startup is not Startup.DONE)


@spec.environment(go="Context.AddPod")
def create_pod(world: World, pod: Pod) -> None:
    """{pod} is created."""
    during_startup(world)
    world.events += 1
    environment.create_pod(world, pod)


@spec.environment(go="Context.UpdatePod")
def finish_pod(world: World, pod: Pod) -> None:
    """{pod} terminates."""
    during_startup(world)
    environment.finish_pod(world, pod)


@spec.environment(go="Context.DeletePod")
def delete_pod(world: World, pod: Pod) -> None:
    """{pod} is deleted."""
    during_startup(world)
    environment.delete_pod(world, pod)


@spec.environment(go="Context.updateForeignPod")
def bind_foreign_pod(world: World, pod: Pod, node: Node) -> None:
    """Another scheduler binds {pod} to {node}."""
    during_startup(world)
    environment.bind_foreign_pod(world, pod, node)


@spec.eventually("usage-is-rebuilt", for_good=True)
def usage_is_rebuilt(world: World, pod: Pod) -> bool:
    """The core comes to count exactly the live bound pods, foreign ones too."""
    home = world.cluster.pods[pod].home if world.is_live(pod) else None
    return all((pod in world.core.nodes[node].allocations) == (node is home) for node in Node)


@spec.always("running-pod-survives")
def running_pod_survives(world: World, pod: Pod) -> bool:
    """The scheduler never fails or deletes a real pod that was bound when it started."""
    return pod not in world.history.harmed


@spec.step("quota-holds-across-restart", on=steps.allocate)
def quota_holds_across_restart(before: World, after: World, pod: Pod) -> bool:
    """No pod is placed that takes the bound and placed pods of its queue over the maximum."""
    if after.application_of(pod).queue is not Placement.LEAF:
        return True
    own = {other for other in Pod if not after.workload.is_foreign(other)}
    used = sum(1 for other in own if after.is_bound(other) or other in after.application_of(other).allocations)
    return used <= after.workload.quota


def oldest(world: World, app: App) -> int:
    live = {pod for pod in world.workload.pods_of(app) if world.is_live(pod)}
    return min((world.workload.pods[pod].rank for pod in live), default=len(Pod))


def is_whole(world: World, app: App) -> bool:
    """The core has been told of the application, none of whose pods has ended or is held back by a gang."""
    lives = {world.cluster.pods[pod].life for pod in world.workload.pods_of(app)}
    is_listed = world.core.applications[app].state is not None
    return is_listed and app not in world.workload.gangs and lives <= {POD.initial, Life.PENDING, Life.BOUND}


@spec.at_rest("order-survives-restart")
def order_survives_restart(world: World, app: App, other: App) -> bool:
    """The core sorts applications as their oldest pods are sorted."""
    if not (is_whole(world, app) and is_whole(world, other)) or oldest(world, app) >= oldest(world, other):
        return True
    return world.core.applications[app].submission_time < world.core.applications[other].submission_time


@spec.always("reserved-gang-runs", when=is_quiet)
def reserved_gang_runs(world: World, app: App) -> bool:
    """With nothing under way, all its placeholders bound and no timer fired, a gang is Running in the shim."""
    bound = sum(1 for pod in world.workload.pods_of(app) if world.workload.is_placeholder(pod) and world.is_bound(pod))
    is_reserved = app in world.workload.gangs and bound >= size("members") and not world.history.gave_up
    return not is_reserved or world.applications[app].state is ShimState.RUNNING


@spec.step("no-needless-placeholder", on=steps.create_placeholder)
def no_needless_placeholder(before: World, after: World, app: App) -> bool:
    """No placeholder is created if the timeout had passed with none present, or if the group's members are bound."""
    if before.unused_placeholder() is None:
        return True
    running = {pod for pod in before.history.bound_at_start if before.is_bound(pod)}
    members = sum(1 for pod in running if before.workload.pods[pod].role is Role.MEMBER)
    lives = {before.cluster.pods[pod].life for pod in Pod if before.workload.is_placeholder(pod)}
    return members < size("members") and not (before.applications[app].is_expired and lives == {POD.initial})


@spec.at_rest("excess-has-a-deadline")
def excess_has_a_deadline(world: World) -> bool:
    """A queue above its maximum has a time set for quota preemption."""
    return not 0 < world.workload.quota < world.core.queue_allocated or world.core.has_deadline


REBUILT, SURVIVES, NEEDLESS = "usage-is-rebuilt", "running-pod-survives", "no-needless-placeholder"
told.declare(
    spec,
    [
        ("49", told.timeout_fails_running_pod, [steps.dispatch], [SURVIVES]),
        ("48", told.running_gang_reserves, [steps.tick], [REBUILT, NEEDLESS]),
        ("51", told.unforced_application_is_rejected, [steps.core_request], [SURVIVES]),
        ("52", told.running_gang_is_too_large, [steps.core_request], [SURVIVES]),
        ("53", told.places_before_report, [steps.allocate], ["quota-holds-across-restart"]),
        ("61", told.running_timer_takes_real_pod, [clock.placeholder_timeout], [REBUILT]),
        ("65", told.ended_pod_skips_gang, [steps.tick], [REBUILT]),
        ("YUNIKORN-3332", told.reserves_after_timeout, [steps.dispatch], [NEEDLESS]),
    ],
)
