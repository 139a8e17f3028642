"""pkg/cache/context.go: the informers' handlers."""

from checker import note
from model import changes
from model.kubernetes import Node, Phase, Pod
from model.kubernetes.events import PodChanged, PodDeleted, PodEvent
from model.scheduler_interface import NodeAction, NodeRequest
from model.shim import application, scheduler_cache
from model.shim import task as tasks
from model.shim.scheduler_cache import Cache, PodObject
from model.shim.task import Shim
from model.shim.task_state import TaskState


def handle_pod(world: Shim, event: PodEvent) -> None:
    """Context.AddPod, UpdatePod and DeletePod."""
    match event:
        case PodChanged(pod, node_name, phase):
            update_pod(world, pod, PodObject(node_name=node_name, phase=phase))
        case PodDeleted(pod):
            remove_pod(world, pod)


def update_pod(world: Shim, pod: Pod, update: PodObject) -> None:
    """Context.updateYuniKornPod."""
    task, named = world.tasks[pod], update.node_name
    if update.phase is Phase.TERMINATED:
        remove_pod(world, pod)
    elif scheduler_cache.update_pod(world.cache, pod, update) and task.state is None:
        application.add_task(world, pod, update.node_name)
    # Go calls SetTaskPod first, but the task keeps the pointer, so it sees what the cache wrote.
    if task.state is not None:
        task.pod_node = update.node_name
    if update.node_name != named:
        note(f"the update has no node, so the cache writes the old one, {update.node_name}, into it")


def remove_pod(world: Shim, pod: Pod) -> None:
    """Context.deleteYuniKornPod, and the end of a terminated pod."""
    scheduler_cache.remove_pod(world.cache, pod)
    world.notify_task_complete(pod)


def register_node(world: Shim, node: Node) -> set[Pod]:
    """Context.updateNodeInternal for a new node, up to where it waits for the core. Returns the adopted pods."""
    adopted = scheduler_cache.add_node(world.cache, node)
    world.request_node(NodeRequest(NodeAction.CREATE, node))
    return adopted


def recover_pod(world: Shim, pod: Pod, adopted: PodObject) -> None:
    """Context.updateNodeInternal, for each adopted pod once the core has accepted the node."""
    note(f"{adopted.node_name} has adopted the orphan {pod}")
    if changes.RECOVER_FROM_CACHE:
        if world.cache.pods[pod].cached is not None:
            update_pod(world, pod, scheduler_cache.get_pod(world.cache, pod))
    else:
        update_pod(world, pod, adopted)
    if changes.REPORT_ON_ADOPTION and world.tasks[pod].state is TaskState.BOUND:
        tasks.release(world, pod)
        tasks.report(world, pod)


def enable_node(world: Shim, node: Node) -> None:
    """The end of Context.updateNodeInternal."""
    world.request_node(NodeRequest(NodeAction.ENABLE, node))


def delete_node(world: Shim, node: Node) -> None:
    """Context.deleteNodeInternal. No task is touched."""
    if node in world.cache.nodes:
        scheduler_cache.remove_node(world.cache, node)
        world.request_node(NodeRequest(NodeAction.DECOMMISSION, node))


def is_pod_fit_node(cache: Cache, pod: Pod, node: Node) -> bool:
    """Context.IsPodFitNode."""
    entry = cache.pods[pod]
    return entry.cached is not None and node in cache.nodes and entry.node_name in (None, node)


def can_assume(world: Shim, pod: Pod, node: Node) -> bool:
    """If not, Context.AssumePod does nothing and reports success."""
    return world.cache.pods[pod].cached is not None and node in world.cache.nodes


def assume_pod(world: Shim, pod: Pod, node: Node) -> None:
    """Context.AssumePod, for a pod with no volumes."""
    if can_assume(world, pod, node):
        scheduler_cache.assume_pod(
            world.cache, pod, scheduler_cache.assumed_copy(world.cache, pod, node), all_bound=True
        )
