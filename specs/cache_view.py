"""How the report draws the shim's cache."""

from checker import Box
from model.kubernetes import Node
from model.shim.scheduler_cache import Cache, Entry


def _standing(entry: Entry, home: Node | None) -> str:
    if entry.orphan:
        return "orphaned"
    if entry.assumed:
        return "assumed"
    if entry.node_name is None:
        return "pending" if home is None else "bound, but has no node"
    return "bound" if entry.node_name == home else "assigned, never bound"


def cache_boxes(cache: Cache, homes: dict[object, Node | None]) -> list[Box]:
    def pods_naming(node: Node | None) -> dict[object, str]:
        cached = ((pod, entry) for pod, entry in cache.pods.items() if entry.cached)
        return {pod: _standing(entry, homes[pod]) for pod, entry in cached if entry.node_name == node}

    return [*(Box(node, pods_naming(node), node in cache.nodes) for node in Node), Box("no node", pods_naming(None))]
