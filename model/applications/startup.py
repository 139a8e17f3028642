"""A crash, and Context.InitializeState. The shim and the core are one process, and store nothing."""

from checker import require
from model.applications.core.objects import Partition
from model.applications.messages import PodReplayed
from model.applications.shim import handlers
from model.applications.shim.objects import Application, PlaceholderManager, Startup
from model.applications.turns import take_turn
from model.applications.world import World
from model.core.objects import App
from model.kubernetes import POD, Phase, Pod, Write
from model.shim.application import drop_task
from model.shim.scheduler_cache import Cache, PodObject


def register_nodes(world: World) -> None:
    """Context.RegisterNodes and addNodesWithoutRegistering. Nothing that is modelled can race with them."""
    for node in world.cluster.nodes:
        world.cache.nodes.add(node)
        world.core.nodes[node].is_listed = True


def rank_existing_first(world: World) -> None:
    """A pod that has yet to be created is also younger than a placeholder that an earlier scheduler has left."""
    rank = 0
    for exists in (True, False):
        for pod in Pod:
            if world.is_live(pod) == exists:
                world.workload.pods[pod].rank = rank
                rank += 1


def start(world: World) -> None:
    """Context.InitializeState, up to its pods."""
    register_nodes(world)
    world.startup = Startup.REGISTER_PODS
    world.history.bound_at_start = {pod for pod in Pod if world.workload.is_real(pod) and world.is_bound(pod)}


def crash(world: World) -> None:
    """The scheduler is restarted. Only the cluster is left."""
    take_turn(world)
    require(world.startup is Startup.DONE)
    world.events += 1
    world.core, world.cache, world.manager = Partition(), Cache(), PlaceholderManager()
    for app in App:
        world.applications[app] = Application()
    for pod in Pod:
        drop_task(world, pod)
    world.pod_events.clear()
    world.dispatcher.clear()
    world.requests.clear()
    world.responses.clear()
    start(world)


def register_pods(world: World) -> None:
    """Start-up lists the live pods and adds each, oldest first. A bound pod's task is New like any other."""
    take_turn(world)
    require(world.startup is Startup.REGISTER_PODS)
    for rank in range(len(Pod)):
        pod = world.workload.pod_of_rank(rank)
        if world.is_live(pod):
            world.listed_at_startup.add(pod)
            listed = PodObject(node_name=world.cluster.pods[pod].home, phase=Phase.PENDING)
            handlers.update_pod(world, pod, listed, has_old=False)
    world.startup = Startup.ADD_HANDLERS


def add_handlers(world: World) -> None:
    """Start-up attaches the handlers, and the informer replays its store to them."""
    take_turn(world)
    require(world.startup is Startup.ADD_HANDLERS)
    for pod in Pod:
        held = world.cluster.pods[pod]
        if POD.can(held.life, Write.DELETE):
            world.pod_events.push(
                PodReplayed(pod, held.home, Phase.PENDING if world.is_live(pod) else Phase.TERMINATED)
            )
    world.startup = Startup.FINALIZE_PODS


def finalize_pods(world: World) -> None:
    """Start-up lists the pods again, deletes those that have ended since, and starts the scheduling loop."""
    take_turn(world)
    require(world.startup is Startup.FINALIZE_PODS)
    for pod in Pod:
        if pod in world.listed_at_startup and not world.is_live(pod):
            handlers.delete_pod(world, pod)
    world.listed_at_startup.clear()
    world.startup = Startup.DONE
