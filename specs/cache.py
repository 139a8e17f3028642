"""The scheduler cache under every order of informer events, assume, forget and node changes."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from checker import Box, Embedded, Record, Spec, Transient, note, require
from model import changes
from model.kubernetes import Node, Phase, Pod
from model.kubernetes.reported_pod import REPORTED, Report, Reported
from model.shim import scheduler_cache
from model.shim.scheduler_cache import Cache, Entry, PodObject
from specs import cache_reference as reference
from specs import cache_signatures, cache_view, sizes
from specs.findings import FINDINGS


class Truth(Record):
    """What the cluster knows of a pod. The cache cannot read it."""

    life: Reported = REPORTED.initial
    home: Node | None


class World(Record):
    pods: dict[Pod, Truth]
    cache: Annotated[Cache, Embedded]
    modified: Annotated[set[Pod], Transient]
    adopted: Annotated[set[Pod], Transient]


class LivePhase(Enum):
    PENDING = "Pending"
    RUNNING = "Running"


PHASES = {LivePhase.PENDING: Phase.PENDING, LivePhase.RUNNING: Phase.RUNNING}

spec = Spec(
    "cache",
    World,
    summary="The scheduler cache, under every order of pod and node events, assume and forget.",
    sizes={"pods": 2, "nodes": 2},
    changes=[changes.YUNIKORN_3374, changes.YUNIKORN_3355, changes.BIND_CLEARS_ASSUMED],
    revisions={"v1.9.0": [], "master": [changes.YUNIKORN_3374]},
    lifecycles=[REPORTED],
    go_templates=Path(__file__).with_name("cache_go"),
    assumptions=[
        "each cache operation holds the cache's lock from start to end",
        "the informer may skip or repeat a version of a pod, but never goes back to an earlier one",
        "a pod is assumed only on a known node and, if the cluster has bound it, only on that one",
    ],
)
spec.explain_sizes(**sizes.CACHE)


@spec.initial
def all_nodes_known(world: World) -> None:
    for node in Node:
        world.cache.nodes.add(node)


@spec.picture
def picture(world: World) -> dict[str, list[Box]]:
    return {"The cache": cache_view.cache_boxes(world.cache, {pod: truth.home for pod, truth in world.pods.items()})}


def report(truth: Truth, event: Report, home: Node | None) -> None:
    require(REPORTED.can(truth.life, event))
    truth.life, truth.home = REPORTED.after(truth.life, event), home


def hand_over(world: World, pod: Pod, node: Node | None, phase: Phase) -> None:
    update = PodObject(node_name=node, phase=phase)
    scheduler_cache.update_pod(world.cache, pod, update)
    if update.node_name != node:
        note(f"the cache writes {update.node_name} into the informer's object")
        world.modified.add(pod)


@spec.environment(go="SchedulerCache.UpdatePod")
def update_pod(world: World, pod: Pod, node: Node | None, phase: LivePhase) -> None:
    """The informer reports {pod}: phase {phase}, node {node}."""
    truth = world.pods[pod]
    require(truth.home is None or truth.home == node)
    if phase is LivePhase.RUNNING:
        require(node is not None)
        report(truth, Report.RUNNING, node)
    elif node is not None:
        report(truth, Report.BOUND, node)
    else:
        report(truth, Report.PENDING, None)
    hand_over(world, pod, node, PHASES[phase])


@spec.environment(go="SchedulerCache.UpdatePod")
def terminate_pod(world: World, pod: Pod) -> None:
    """The informer reports that {pod} has terminated."""
    home = world.pods[pod].home
    report(world.pods[pod], Report.TERMINATED, None)
    hand_over(world, pod, home, Phase.TERMINATED)


@spec.environment(go="SchedulerCache.RemovePod")
def delete_pod(world: World, pod: Pod) -> None:
    """The informer reports that {pod} is deleted."""
    report(world.pods[pod], Report.DELETED, None)
    scheduler_cache.remove_pod(world.cache, pod)


@spec.action(go="SchedulerCache.AssumePod")
def assume(world: World, pod: Pod, node: Node, all_bound: bool) -> None:
    """The core allocates {pod} on {node}, and the shim assumes it there.

    A bound pod is assumed too, because the core echoes every recovered allocation.
    """
    require(world.cache.pods[pod].cached is not None and node in world.cache.nodes)
    require(world.pods[pod].home in (None, node))
    scheduler_cache.assume_pod(world.cache, pod, scheduler_cache.assumed_copy(world.cache, pod, node), all_bound)


@spec.action(go="SchedulerCache.ForgetPod")
def forget(world: World, pod: Pod) -> None:
    """The allocation of {pod} is released, and the shim forgets the assumption."""
    require(world.cache.pods[pod].cached is not None)
    scheduler_cache.forget_pod(world.cache, pod)


@spec.environment(go="SchedulerCache.RemoveNode")
def remove_node(world: World, node: Node) -> None:
    """The informer reports that {node} is deleted."""
    require(node in world.cache.nodes)
    scheduler_cache.remove_node(world.cache, node)


@spec.environment(go="SchedulerCache.UpdateNode")
def add_node(world: World, node: Node) -> None:
    """The informer reports that {node} is back."""
    require(node not in world.cache.nodes)
    world.adopted = scheduler_cache.add_node(world.cache, node)


@spec.always("assumed-visible")
def assumed_visible(world: World, pod: Pod) -> bool:
    """An assumed pod is assigned to and listed on the node it names, unless it is an orphan bound there."""
    entry = world.cache.pods[pod]
    if not entry.assumed or (entry.orphan and entry.node_name == world.pods[pod].home):
        return True
    return entry.assigned == entry.node_name and entry.node_name in entry.on_nodes


@spec.always("unbound-unassigned")
def unbound_unassigned(world: World, pod: Pod) -> bool:
    """A pod that is neither bound nor assumed has no node name and no assignment."""
    entry = world.cache.pods[pod]
    if world.pods[pod].home is not None or entry.assumed:
        return True
    return entry.node_name is None and entry.assigned is None


@spec.always("views-agree")
def views_agree(world: World, pod: Pod, node: Node) -> bool:
    """A node lists a pod exactly when the pod is assigned to it, and only a known node does."""
    entry = world.cache.pods[pod]
    is_listed = node in entry.on_nodes
    return is_listed == (entry.assigned == node) and (not is_listed or node in world.cache.nodes)


@spec.step("inputs-unmodified")
def inputs_unmodified(before: World, after: World, pod: Pod) -> bool:
    """No step writes to the pod object it was handed, which belongs to the informer."""
    return pod not in after.modified


@spec.always("state-covers-cached")
def state_covers_cached(world: World, pod: Pod) -> bool:
    """Only cached pods are assigned, assumed or orphaned."""
    entry = world.cache.pods[pod]
    return entry.cached is not None or not (entry.assigned is not None or entry.assumed or entry.orphan)


def changes_only(before: World, after: World, pod: Pod, expected: Entry) -> bool:
    old, new = before.cache, after.cache
    others_unchanged = all(other == pod or new.pods[other] == old.pods[other] for other in Pod)
    return others_unchanged and new.nodes == old.nodes and new.pods[pod] == expected


@spec.step("matches-reference", on=update_pod)
def update_matches(before: World, after: World, pod: Pod, node: Node | None, phase: LivePhase) -> bool:
    """Each step leaves the cache as a flat description of the intended behaviour would."""
    old = before.cache
    return changes_only(before, after, pod, reference.updated(old.pods[pod], node, PHASES[phase], old.nodes))


@spec.step("matches-reference", on=terminate_pod)
@spec.step("matches-reference", on=delete_pod)
def removal_matches(before: World, after: World, pod: Pod) -> bool:
    return changes_only(before, after, pod, Entry())


@spec.step("matches-reference", on=assume)
def assume_matches(before: World, after: World, pod: Pod, node: Node, all_bound: bool) -> bool:
    old = before.cache
    return changes_only(before, after, pod, reference.assumed(old.pods[pod], node, all_bound, old.nodes))


@spec.step("matches-reference", on=forget)
def forget_matches(before: World, after: World, pod: Pod) -> bool:
    return changes_only(before, after, pod, reference.forgotten(before.cache.pods[pod], before.cache.nodes))


@spec.step("matches-reference", on=remove_node)
def remove_node_matches(before: World, after: World, node: Node, pod: Pod) -> bool:
    nodes = before.cache.nodes.copy()
    nodes.discard(node)
    return after.cache.nodes == nodes and after.cache.pods[pod] == reference.node_removed(before.cache.pods[pod], node)


@spec.step("matches-reference", on=add_node)
def add_node_matches(before: World, after: World, node: Node, pod: Pod) -> bool:
    nodes = before.cache.nodes.copy()
    nodes.add(node)
    return after.cache.nodes == nodes and after.cache.pods[pod] == reference.node_added(before.cache.pods[pod], node)


@spec.step("no-phantom-adoption", on=add_node)
def no_phantom_adoption(before: World, after: World, node: Node, pod: Pod) -> bool:
    """A node that comes back adopts only pods that the cluster really bound to it."""
    return pod not in after.adopted or after.pods[pod].home == node


@spec.always("orphan-coherent")
def orphan_coherent(world: World, pod: Pod) -> bool:
    """A cached pod is an orphan exactly when it names an unknown node, and an orphan is not assigned."""
    entry = world.cache.pods[pod]
    names_unknown_node = entry.node_name is not None and entry.node_name not in world.cache.nodes
    if entry.cached is not None and entry.orphan != names_unknown_node:
        return False
    return not entry.orphan or entry.assigned is None


@spec.always("bound-stays-placed")
def bound_stays_placed(world: World, pod: Pod) -> bool:
    """A cached pod that the cluster has bound names the node it is bound to."""
    entry, home = world.cache.pods[pod], world.pods[pod].home
    return entry.cached is None or home is None or entry.node_name == home


_UNBOUND = ["unbound-unassigned", "no-phantom-adoption", "inputs-unmodified"]


@spec.signature(FINDINGS["2"], breaks=_UNBOUND, on=[remove_node])
def orphans_assumed_pod(before: World, after: World, pod: Pod) -> bool:
    return cache_signatures.orphans_assumed_pod(before.cache.pods[pod], after.cache.pods[pod], after.pods[pod].home)


@spec.signature(FINDINGS["1"], breaks=_UNBOUND, on=[forget])
def keeps_assignment(before: World, after: World, pod: Pod) -> bool:
    return cache_signatures.keeps_assignment(before.cache.pods[pod], after.cache.pods[pod], after.pods[pod].home)


# The reference clears the node of every assumed pod, bound or not.
@spec.signature(FINDINGS["2"], breaks=["matches-reference"], on=[remove_node])
def orphans_any_assumed_pod(before: World, after: World, pod: Pod) -> bool:
    return cache_signatures.orphans_assumed_pod(before.cache.pods[pod], after.cache.pods[pod], None)


@spec.signature(FINDINGS["1"], breaks=["matches-reference"], on=[forget])
def keeps_any_assignment(before: World, after: World, pod: Pod) -> bool:
    return before.cache.pods[pod].assumed and after.cache.pods[pod].node_name is not None


@spec.signature(FINDINGS["4"], breaks=["inputs-unmodified"], on=[update_pod, terminate_pod])
def writes_assumed_node(before: World, after: World, pod: Pod) -> bool:
    return before.cache.pods[pod].assumed and pod in after.modified


@spec.signature(FINDINGS["3"], breaks=["bound-stays-placed"], on=[remove_node, forget])
def erases_node(before: World, after: World, pod: Pod) -> bool:
    return cache_signatures.erases_node(before.cache.pods[pod], after.cache.pods[pod], after.pods[pod].home)
