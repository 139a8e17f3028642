"""Why `no-phantom-allocation` holds on `fixed`: wherever the shim takes a node name for the cluster's, it is."""

from checker import Spec
from model import changes
from model.delivery.queued import QueuedWorld
from model.kubernetes import POD, Life, Node, Phase, Pod
from model.kubernetes.events import PodChanged


def is_confirmed(world: QueuedWorld, pod: Pod) -> bool:
    entry = world.cache.pods[pod]
    return entry.node_name is not None and not entry.assumed


def is_adopted(world: QueuedWorld, pod: Pod) -> bool:
    """A local of `informers.add_node`. The state has a field for it only once the processes are compiled."""
    if not changes.RECOVER_FROM_CACHE:
        return False
    return world.goroutines.node_informer.adopted.phases[pod] is not None  # type: ignore[attr-defined]


def home_follows_life(world: QueuedWorld, pod: Pod) -> bool:
    """A pod has no node before it is created, and has one while it is bound or running."""
    real = world.cluster.pods[pod]
    return real.life not in (Life.BOUND, Life.RUNNING) if real.home is None else real.life is not POD.initial


def events_name_home(world: QueuedWorld, pod: Pod) -> bool:
    """A queued event names the pod's node, or none if the pod is not running."""
    for event in world.queues.pod_events:
        if isinstance(event, PodChanged) and event.pod == pod:
            if event.node_name is None and event.phase is Phase.RUNNING:
                return False
            if event.node_name not in (None, world.cluster.pods[pod].home):
                return False
    return True


def events_keep_order(world: QueuedWorld, pod: Pod) -> bool:
    """No event without a node comes after the news that the pod is bound."""
    is_known = is_confirmed(world, pod) or is_adopted(world, pod)
    for event in world.queues.pod_events:
        if isinstance(event, PodChanged) and event.pod == pod:
            if is_known and event.node_name is None:
                return False
            is_known = event.node_name is not None
    return True


def node_events_name_nodes(world: QueuedWorld) -> bool:
    """Only the empty slots of the node informer's queue hold no node."""
    return all(any(event.node == node for node in Node) for event in world.queues.node_events)


def entry_is_whole(world: QueuedWorld, pod: Pod) -> bool:
    """The cache's maps agree about a pod, and an orphan is not assumed."""
    entry = world.cache.pods[pod]
    if entry.cached is None:
        return entry.node_name is None and entry.assigned is None and not entry.assumed
    if entry.cached is Phase.TERMINATED or (entry.orphan and entry.assumed):
        return False
    return entry.assigned is None or (entry.assigned in world.cache.nodes and entry.assigned in entry.on_nodes)


def shim_names_home(world: QueuedWorld, pod: Pod) -> bool:
    """The node of a task's pod, and of a cached pod that is not assumed, is the cluster's."""
    home = world.cluster.pods[pod].home
    is_cache_right = not is_confirmed(world, pod) or world.cache.pods[pod].node_name == home
    return is_cache_right and world.tasks[pod].pod_node in (None, home)


def adopted_is_bound(world: QueuedWorld, pod: Pod) -> bool:
    """A pod that a node has adopted is bound, and is not assumed while the handler waits for the core."""
    if not is_adopted(world, pod):
        return True
    return world.cluster.pods[pod].home is not None and (
        world.cache.pods[pod].cached is None or is_confirmed(world, pod)
    )


def declare(spec: Spec) -> None:
    spec.lemma("home-follows-life")(home_follows_life)
    spec.lemma("events-name-home")(events_name_home)
    spec.lemma("events-keep-order")(events_keep_order)
    spec.lemma("node-events-name-nodes")(node_events_name_nodes)
    spec.lemma("entry-is-whole")(entry_is_whole)
    spec.lemma("shim-names-home")(shim_names_home)
    spec.lemma("adopted-is-bound")(adopted_is_bound)
