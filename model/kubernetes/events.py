"""What the informers report."""

from typing import NamedTuple

from model.kubernetes import Node, Phase, Pod


class PodEvent(NamedTuple):
    """The pod as it was when the event happened. No phase means that it was deleted."""

    pod: Pod
    node_name: Node | None
    phase: Phase | None


class NodeEvent(NamedTuple):
    node: Node
    exists: bool
