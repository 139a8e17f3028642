"""pkg/cache/external/scheduler_cache.go in apache/yunikorn-k8shim."""

from checker import Record
from model import changes
from model.kubernetes import Node, Phase, Pod


class PodObject(Record):
    """What matters of a *v1.Pod. Like the pointer, it is shared with whoever it is passed to."""

    node_name: Node | None
    phase: Phase


class Entry(Record):
    """Everything that the cache's maps hold about one pod."""

    cached: Phase | None  # podsMap: the phase of the pod there
    node_name: Node | None  # podsMap: its Spec.NodeName
    assigned: Node | None  # assignedPods
    on_nodes: set[Node]  # nodesMap: the node infos that list the pod
    assumed: bool  # assumedPods: the key
    all_bound: bool  # assumedPods: the value
    orphan: bool  # orphanedPods


class Cache(Record):
    nodes: set[Node]  # nodesMap
    pods: dict[Pod, Entry]


def get_pod(cache: Cache, pod: Pod) -> PodObject:
    """SchedulerCache.GetPod, for a pod that is cached."""
    entry = cache.pods[pod]
    return PodObject(node_name=entry.node_name, phase=entry.cached or Phase.PENDING)


def update_pod(cache: Cache, pod: Pod, update: PodObject) -> bool:
    """SchedulerCache.UpdatePod, as the handlers call it. False if the pod is now an orphan."""
    if changes.BIND_CLEARS_ASSUMED and update.node_name is not None:
        end_assumption(cache.pods[pod])
    return store(cache, pod, update)


def store(cache: Cache, pod: Pod, update: PodObject) -> bool:
    """SchedulerCache.updatePod, the one write path."""
    entry = cache.pods[pod]
    node = update.node_name
    if entry.cached is not None:
        entry.orphan = False
        if entry.assigned is not None:
            if entry.assigned in cache.nodes:
                entry.on_nodes.discard(entry.assigned)
            if node is None and not changes.YUNIKORN_3355:
                node = update.node_name = entry.assigned
            elif node is None and entry.assumed:
                node = entry.assigned
        entry.assigned = None

    if update.phase is not Phase.PENDING:
        end_assumption(entry)

    if update.phase is Phase.TERMINATED:
        drop(entry)
        return True

    if node is not None:
        if node in cache.nodes:
            entry.on_nodes.add(node)
            entry.assigned = node
        else:
            entry.orphan = True
    entry.cached, entry.node_name = update.phase, node
    return not entry.orphan


def remove_pod(cache: Cache, pod: Pod) -> None:
    """SchedulerCache.removePod."""
    entry = cache.pods[pod]
    if entry.assigned in cache.nodes:
        entry.on_nodes.discard(entry.assigned)
    drop(entry)


def assumed_copy(cache: Cache, pod: Pod, node: Node) -> PodObject:
    """What Context.AssumePod hands to the cache."""
    copy = get_pod(cache, pod)
    copy.node_name = node
    return copy


def assume_pod(cache: Cache, pod: Pod, assumed: PodObject, all_bound: bool) -> None:
    """SchedulerCache.assumePod."""
    entry = cache.pods[pod]
    if changes.BIND_CLEARS_ASSUMED and entry.node_name is not None and not entry.assumed:
        return
    store(cache, pod, assumed)
    entry.assumed, entry.all_bound = True, all_bound


def forget_pod(cache: Cache, pod: Pod) -> None:
    """SchedulerCache.forgetPod, given the cached pod."""
    entry = cache.pods[pod]
    forgotten = get_pod(cache, pod)
    if changes.YUNIKORN_3355:
        if entry.assumed:
            forgotten.node_name = None
        end_assumption(entry)
    store(cache, pod, forgotten)
    end_assumption(entry)


def add_node(cache: Cache, node: Node) -> set[Pod]:
    """SchedulerCache.updateNode, for a node that it does not know. Returns the adopted pods."""
    cache.nodes.add(node)
    adopted: set[Pod] = set()
    for pod in Pod:
        entry = cache.pods[pod]
        if entry.orphan and entry.node_name == node:
            if store(cache, pod, get_pod(cache, pod)):
                adopted.add(pod)
    return adopted


def remove_node(cache: Cache, node: Node) -> None:
    """SchedulerCache.removeNode, for a node that it knows."""
    for pod in Pod:
        entry = cache.pods[pod]
        if node in entry.on_nodes:
            revert = changes.YUNIKORN_3374 and entry.assumed
            entry.on_nodes.discard(node)
            entry.assigned = None
            end_assumption(entry)
            if revert:
                entry.node_name = None
            else:
                entry.orphan = True
    cache.nodes.discard(node)


def end_assumption(entry: Entry) -> None:
    """delete(cache.assumedPods, key)."""
    entry.assumed = entry.all_bound = False


def drop(entry: Entry) -> None:
    """Delete the pod from podsMap, assignedPods, assumedPods and orphanedPods."""
    entry.cached = entry.node_name = entry.assigned = None
    entry.orphan = False
    end_assumption(entry)
