"""What must be true above the cache. *At rest* means that no internal action is enabled."""

from checker import Spec
from model.core.ledger import CoreApplication, CoreNode, Holding
from model.kubernetes import Life, Node, Pod
from model.kubernetes.api_server import LIVE
from model.shim.task_state import TERMINATED, TaskState
from model.world import World


def no_phantom_allocation(before: World, after: World, pod: Pod) -> bool:
    """The shim reports an existing allocation only on the node where the cluster bound the pod."""
    return after.reported_on[pod] in (None, after.cluster.pods[pod].home)


def one_allocation_per_pod(world: World, pod: Pod, node: Node, other: Node) -> bool:
    """The core counts a pod on at most one node, and at most one goroutine is about to bind it."""
    counted_on = world.core.pods[pod].counted_on
    return (node == other or node not in counted_on or other not in counted_on) and not world.binders[pod].doubled


def bound_task_is_bound(world: World, pod: Pod) -> bool:
    """A task is Bound only if the cluster bound its pod to the task's node."""
    task, home = world.tasks[pod], world.cluster.pods[pod].home
    return task.state is not TaskState.BOUND or (home is not None and home == task.node)


def allocation_is_real(world: World, pod: Pod) -> bool:
    """At rest, a live pod that the core has placed is bound to that node."""
    held, real = world.core.pods[pod], world.cluster.pods[pod]
    return real.life not in LIVE or held.entry is not Holding.PLACED or real.home == held.node


def no_leftover_assumption(world: World, pod: Pod) -> bool:
    """At rest, a cached pod that is not bound is not assumed, assigned or an orphan."""
    entry = world.cache.pods[pod]
    if entry.cached is None or world.cluster.pods[pod].home is not None:
        return True
    return not (entry.assumed or entry.assigned is not None or entry.orphan)


def terminated_is_final(before: World, after: World, pod: Pod) -> bool:
    """A terminated task stays terminated until it is swept."""
    state = after.tasks[pod].state
    return before.tasks[pod].state not in TERMINATED or state in TERMINATED or state is None


def nodes_agree(world: World, node: Node) -> bool:
    """At rest, the cluster, the cache and the core's schedulable nodes are the same set."""
    exists = node in world.cluster.nodes
    return exists == (node in world.cache.nodes) and exists == (world.core.nodes[node] is CoreNode.SCHEDULABLE)


def cache_matches_cluster(world: World, pod: Pod) -> bool:
    """At rest, the cached pods are the live pods, and one that is bound names its node."""
    entry, real = world.cache.pods[pod], world.cluster.pods[pod]
    if real.life not in LIVE:
        return entry.cached is None
    return entry.cached is not None and real.home in (None, entry.node_name)


def bound_pod_is_allocated(world: World, pod: Pod) -> bool:
    """At rest, a live pod that is bound to a node that exists is placed there by the core."""
    held, real = world.core.pods[pod], world.cluster.pods[pod]
    if real.life not in LIVE or real.home not in world.cluster.nodes:
        return True
    return held.entry is Holding.PLACED and held.node == real.home


def no_leaked_allocation(world: World, pod: Pod) -> bool:
    """At rest, the core holds nothing for a pod that is not live."""
    return world.cluster.pods[pod].life in LIVE or world.core.pods[pod].entry is None


def no_leaked_task(world: World, pod: Pod) -> bool:
    """At rest, a pod that is not live has no task."""
    return world.cluster.pods[pod].life in LIVE or world.tasks[pod].state is None


def no_leaked_application(world: World) -> bool:
    """At rest with no live pod, the core's application is not New, a state that it would never leave."""
    return world.core.application is not CoreApplication.NEW or any(world.cluster.pods[pod].life in LIVE for pod in Pod)


def is_pending(world: World, pod: Pod) -> bool:
    return world.cluster.pods[pod].life is Life.PENDING


def is_gone(world: World, pod: Pod) -> bool:
    return world.cluster.pods[pod].life in (Life.TERMINATED, Life.DELETED)


def some_node_exists(world: World) -> bool:
    return bool(world.cluster.nodes)


def pending_pod_settles(world: World, pod: Pod) -> bool:
    """While there is a node, a pending pod eventually stops being pending, or its task fails."""
    return not is_pending(world, pod) or pod in world.ever_failed


def pending_pod_gets_bound(world: World, pod: Pod) -> bool:
    """While there is a node, a pending pod eventually stops being pending."""
    return not is_pending(world, pod)


def gone_pod_is_released(world: World, pod: Pod) -> bool:
    """Once a pod has terminated or is deleted, the core eventually holds nothing for it, for good."""
    return world.core.pods[pod].entry is None


def declare(spec: Spec) -> None:
    """All but `no-deadlock`, which depends on what a spec has that can wait."""
    spec.step("no-phantom-allocation")(no_phantom_allocation)
    spec.always("one-allocation-per-pod")(one_allocation_per_pod)
    spec.always("bound-task-is-bound")(bound_task_is_bound)
    spec.step("terminated-is-final")(terminated_is_final)
    spec.at_rest("nodes-agree")(nodes_agree)
    spec.at_rest("cache-matches-cluster")(cache_matches_cluster)
    spec.at_rest("allocation-is-real")(allocation_is_real)
    spec.at_rest("bound-pod-is-allocated")(bound_pod_is_allocated)
    spec.at_rest("no-leaked-allocation")(no_leaked_allocation)
    spec.at_rest("no-leaked-task")(no_leaked_task)
    spec.at_rest("no-leaked-application")(no_leaked_application)
    spec.at_rest("no-leftover-assumption")(no_leftover_assumption)
    spec.eventually("pending-pod-settles", when=is_pending, assuming=some_node_exists)(pending_pod_settles)
    spec.eventually("pending-pod-gets-bound", when=is_pending, assuming=some_node_exists)(pending_pod_gets_bound)
    spec.eventually("gone-pod-is-released", when=is_gone, for_good=True)(gone_pod_is_released)
