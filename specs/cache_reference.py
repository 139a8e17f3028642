"""What each cache operation should do to one pod, written flat and apart from the model's write path.

It describes YUNIKORN-3374 and YUNIKORN-3355 together, and `bind-clears-assumed` when that is on.
"""

from model import changes
from model.kubernetes import Node, Phase
from model.shim.scheduler_cache import Entry


def placed(phase: Phase | None, node: Node | None, nodes: set[Node]) -> Entry:
    """A cached pod that names this node and is not assumed."""
    entry = Entry(cached=phase, node_name=node)
    if node is not None and node in nodes:
        entry.assigned = node
        entry.on_nodes.add(node)
    elif node is not None:
        entry.orphan = True
    return entry


def updated(old: Entry, node: Node | None, phase: Phase, nodes: set[Node]) -> Entry:
    entry = placed(phase, old.assigned if node is None and old.assumed else node, nodes)
    if phase is Phase.PENDING and not (changes.BIND_CLEARS_ASSUMED and node is not None):
        entry.assumed, entry.all_bound = old.assumed, old.all_bound
    return entry


def assumed(old: Entry, node: Node, all_bound: bool, nodes: set[Node]) -> Entry:
    is_bound = changes.BIND_CLEARS_ASSUMED and old.node_name is not None and not old.assumed
    entry = placed(old.cached, old.node_name if is_bound else node, nodes)
    if not is_bound:
        entry.assumed, entry.all_bound = True, all_bound
    return entry


def forgotten(old: Entry, nodes: set[Node]) -> Entry:
    return placed(old.cached, None if old.assumed else old.node_name, nodes)


def node_removed(old: Entry, node: Node) -> Entry:
    entry = old.copy()
    if old.assigned == node:
        entry.on_nodes.clear()
        entry.assigned, entry.assumed, entry.all_bound = None, False, False
        entry.node_name, entry.orphan = (None, False) if old.assumed else (node, True)
    return entry


def node_added(old: Entry, node: Node) -> Entry:
    entry = old.copy()
    if old.orphan and old.node_name == node:
        entry.orphan, entry.assigned = False, node
        entry.on_nodes.add(node)
    return entry
