"""An application from its first pod to its end, in the shim and in the core, and the next one with its id."""

from typing import ClassVar

from model.applications import environment, fixes, steps
from model.applications.workload import Role
from model.applications.world import World
from model.concurrency.app_map_race import LOCK_CONTEXT_FIRST
from model.core.objects import App
from model.kubernetes import Pod
from model.shim.application_state import ShimState
from specs import lifetime_properties, lifetimes, sizes
from specs import lifetime_signatures as told


class Applications(World):
    IS_PROMPT: ClassVar[bool] = False


spec = lifetimes.new_spec(
    "applications",
    Applications,
    "Both lifecycles of an application, while its pods come and go and its id is used again.",
    {"pods": 2, "members": 0, "events": 3},
    [fixes.APP_REMOVAL],
    ["there is no gang, and every pod fits"],
)
spec.explain_sizes(**sizes.APPLICATIONS)


@spec.initial
def start(world: World) -> None:
    lifetimes.lay_out(world, Role.PLAIN)


spec.action(go="Application.flushReleaseableTasks", only_without=LOCK_CONTEXT_FIRST)(steps.accept_during_pod_event)
spec.environment(go="Context.AddPod")(environment.create_pod)
spec.environment(go="Context.UpdatePod")(environment.finish_pod)
spec.environment(go="Context.DeletePod")(environment.delete_pod)
spec.environment(go="PartitionContext.AddApplication")(environment.refuse_application)
spec.environment(go="PartitionContext.removeApplication", only_with=fixes.APP_REMOVAL)(environment.remove_application)
lifetime_properties.declare(spec)


@spec.always("no-stray-timer")
def no_stray_timer(world: World, app: App) -> bool:
    """An application that the core was told to remove has no timer running."""
    return app not in world.core.stray_timers


@spec.at_rest("applications-agree")
def applications_agree(world: World, app: App) -> bool:
    """The shim holds an application that is not Failed exactly if the core lists it."""
    is_held = world.applications[app].state not in (None, ShimState.FAILED)
    return world.core.has_panicked or is_held == (world.core.applications[app].state is not None)


@spec.at_rest("no-leaked-application")
def no_leaked_application(world: World, app: App) -> bool:
    """With no live pod and no timer left to fire, neither the shim nor the core holds the application."""
    if world.core.has_panicked or any(world.is_live(pod) for pod in world.workload.pods_of(app)):
        return True
    return world.applications[app].state is None and world.core.applications[app].state is None


def is_pending(world: World, pod: Pod) -> bool:
    return world.is_pending(pod)


@spec.eventually("pod-is-bound-or-failed", when=is_pending)
def pod_is_bound_or_failed(world: World, pod: Pod) -> bool:
    """A pending pod is bound, failed or deleted in the end."""
    return not world.is_pending(pod) or world.core.has_panicked or has_no_room(world)


def has_no_room(world: World) -> bool:
    return sum(1 for pod in Pod if world.is_bound(pod)) >= world.workload.room * len(world.cluster.nodes)


SETTLES = ["pod-is-bound-or-failed"]
told.declare(
    spec,
    [
        ("13", told.completion_drops_task, [steps.callback], SETTLES),
        ("20", told.task_is_lost, [steps.accept_during_pod_event], SETTLES),
        ("21", told.ends_before_first_ask, [steps.dispatch], ["no-leaked-application"]),
        ("54", told.ended_application_takes_ask, [steps.core_request], ["no-crash", "completed-is-empty", *SETTLES]),
        ("55", told.task_joins_failed_application, [steps.pod_event], SETTLES),
    ],
)
