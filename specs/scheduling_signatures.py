"""The step in which each known finding happens, as far as `tasks` and `shim` show it alike.

Each is as narrow as it can be, and lists only the properties that it does break: what it excuses, `--only-new`
cannot see. Where two fit one trace, the one that is declared first names it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from checker import Spec
from checker.process import Step
from model.core.ledger import CoreApplication, CoreNode, Holding
from model.kubernetes import Life, Node, Pod
from model.shim.application_state import ShimApplication
from model.shim.task_state import TERMINATED, TaskState
from model.world import World
from specs import cache_signatures
from specs.findings import FINDINGS

Function = Callable[..., Any]
On = Function | Step

_NEVER_BOUND = ("pending-pod-settles", "pending-pod-gets-bound")
_PHANTOM = (
    "no-phantom-allocation",
    "bound-task-is-bound",
    "allocation-is-real",
    "no-leftover-assumption",
    *_NEVER_BOUND,
)
_TASK_LEAKS = ("terminated-is-final", "no-leaked-task")
_POD_LEAKS = ("no-leaked-allocation", "no-leaked-task", "cache-matches-cluster", "gone-pod-is-released")
_UNCOUNTED = ("bound-pod-is-allocated",)
BREAKS = {
    "1": _PHANTOM,
    "2": _PHANTOM,
    "3": ("cache-matches-cluster",),
    "4": _PHANTOM,
    "5": _NEVER_BOUND,
    "6": _UNCOUNTED,
    "7": _UNCOUNTED,
    "8": _UNCOUNTED,
    "9": _POD_LEAKS,
    "10": _TASK_LEAKS,
    "11": _TASK_LEAKS,
    "12": ("bound-task-is-bound", "allocation-is-real", *_UNCOUNTED),
    "13": ("one-allocation-per-pod", *_NEVER_BOUND, *_UNCOUNTED),
    "19": _POD_LEAKS,
    "21": ("no-leaked-application",),
    "23": ("no-leftover-assumption",),
    "25": ("bound-task-is-bound", *_UNCOUNTED),
    "YUNIKORN-2884": ("pending-pod-gets-bound", *_UNCOUNTED),
    "YUNIKORN-3316": ("pending-pod-gets-bound",),
}


def declare(spec: Spec, signatures: Mapping[str, tuple[Function, Sequence[On]]]) -> None:
    """By the id of a finding: its predicate, and the actions in which it can happen."""
    for name, (predicate, actions) in signatures.items():
        spec.signature(FINDINGS[name], breaks=BREAKS[name], on=actions)(predicate)


def keeps_assignment(before: World, after: World, pod: Pod) -> bool:
    home = after.cluster.pods[pod].home
    return cache_signatures.keeps_assignment(before.cache.pods[pod], after.cache.pods[pod], home)


def orphans_assumed_pod(before: World, after: World, pod: Pod) -> bool:
    home = after.cluster.pods[pod].home
    return cache_signatures.orphans_assumed_pod(before.cache.pods[pod], after.cache.pods[pod], home)


def erases_node(before: World, after: World, pod: Pod) -> bool:
    home = after.cluster.pods[pod].home
    return cache_signatures.erases_node(before.cache.pods[pod], after.cache.pods[pod], home)


def task_inherits_assumed_node(before: World, after: World, pod: Pod) -> bool:
    entry, named = before.cache.pods[pod], after.tasks[pod].pod_node
    return entry.assumed and named == entry.assigned and named not in (None, after.cluster.pods[pod].home)


def node_returns_empty(before: World, after: World, pod: Pod) -> bool:
    held = after.core.pods[pod]
    return held.entry is Holding.STALE and is_unknown(before, held.node) and not is_unknown(after, held.node)


def is_unknown(world: World, node: Node | None) -> bool:
    return node is not None and world.core.nodes[node] is CoreNode.UNKNOWN


def resets_terminated_task(before: World, after: World, pod: Pod) -> bool:
    return before.tasks[pod].state in TERMINATED and after.tasks[pod].state is TaskState.SCHEDULING


def marks_terminated_task(before: World, after: World, pod: Pod) -> bool:
    return before.tasks[pod].state in TERMINATED and after.tasks[pod].state is TaskState.BOUND


def marks_on_another_node(before: World, after: World, pod: Pod) -> bool:
    task, home = after.tasks[pod], after.cluster.pods[pod].home
    is_marked = before.tasks[pod].state is not TaskState.BOUND and task.state is TaskState.BOUND
    return is_marked and home is not None and task.pod_node == home and task.node != home


def drops_live_task(before: World, after: World, pod: Pod) -> bool:
    state = before.tasks[pod].state
    return state is not None and state not in TERMINATED and after.application is ShimApplication.ABSENT


def is_replaced(before: World, after: World, pod: Pod) -> bool:
    return before.cluster.pods[pod].life is not Life.DELETED and after.cluster.pods[pod].life is Life.DELETED


def stays_new(before: World, after: World) -> bool:
    return before.core.application is CoreApplication.NEW and after.core.application is CoreApplication.NEW
