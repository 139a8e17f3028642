"""Which goroutines may take the next step, and when nothing is left to do but wait for a timer."""

from checker import require
from model.applications.core import scheduling
from model.applications.messages import ReleasedAs
from model.applications.shim import loop, placeholders
from model.applications.shim.objects import Startup
from model.applications.world import World
from model.core.objects import App
from model.kubernetes import Pod
from model.scheduler_interface import New


def is_moving(world: World) -> bool:
    return any(world.core.movers[app] is not None for app in App)


def can_clean(world: World, app: App) -> bool:
    return world.manager.to_clean[app] > 0 and world.manager.creating is None


def take_turn(world: World) -> None:
    """Every step but the prompt ones begins with this."""
    require(not world.core.has_panicked)
    if world.IS_PROMPT:
        require(not world.responses and not is_moving(world) and not any(can_clean(world, app) for app in App))


def take_prompt_turn(world: World) -> None:
    """The callback goes first."""
    require(not world.core.has_panicked and not (world.IS_PROMPT and world.responses))


def take_core_turn(world: World) -> None:
    """The core waits for the callback of a new or a released allocation."""
    take_turn(world)
    require(not any(isinstance(response, New | ReleasedAs) for response in world.responses))


def is_stranded(world: World, pod: Pod) -> bool:
    return world.is_bound(pod) and world.cluster.pods[pod].home not in world.cluster.nodes


def is_quiet(world: World) -> bool:
    """Nothing is under way, though a timer may be running."""
    if world.pod_events or world.dispatcher or world.requests or world.responses or world.core.has_panicked:
        return False
    if world.startup is not Startup.DONE or is_moving(world) or world.core.swapping is not None:
        return False
    if not placeholders.is_idle(world) or any(is_stranded(world, pod) for pod in Pod):
        return False
    return not any(loop.has_work(world, app) for app in App) and not scheduling.has_work(world)
