"""What the informers report."""

from typing import NamedTuple

from model.kubernetes import Node, Phase, Pod


class PodChanged(NamedTuple):
    """An addition or an update, with the pod as it was then."""

    pod: Pod
    node_name: Node | None
    phase: Phase

    def __str__(self) -> str:
        return f"{self.pod} is {self.phase.value}, with node {self.node_name or 'none'}"


class PodDeleted(NamedTuple):
    pod: Pod

    def __str__(self) -> str:
        return f"{self.pod} is deleted"


PodEvent = PodChanged | PodDeleted


class NodeAdded(NamedTuple):
    node: Node


class NodeDeleted(NamedTuple):
    node: Node


NodeEvent = NodeAdded | NodeDeleted
