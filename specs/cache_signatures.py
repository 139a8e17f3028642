"""How the defects of the cache show in one pod's entry. `home` is where the cluster has bound the pod."""

from model.kubernetes import Node
from model.shim.scheduler_cache import Entry


def keeps_assignment(old: Entry, new: Entry, home: Node | None) -> bool:
    """The assumption ends, and the pod stays on a node where it is not bound."""
    return old.assumed and not new.assumed and new.assigned == old.assigned and new.assigned not in (None, home)


def orphans_assumed_pod(old: Entry, new: Entry, home: Node | None) -> bool:
    return old.assumed and not old.orphan and new.orphan and new.node_name != home


def erases_node(old: Entry, new: Entry, home: Node | None) -> bool:
    was_assumed_at_home = old.assumed and home is not None and old.node_name == home
    return was_assumed_at_home and new.cached is not None and new.node_name is None
