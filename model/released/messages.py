"""`model.messages`. Where it had one tuple for a union, a function builds the message from the tuple's fields."""

from enum import Enum

from model import scheduler_interface as si
from model.kubernetes import Node, Phase, Pod, events
from model.scheduler_interface import NodeAction, NodeRequest

__all__ = ["AllocationRequest", "Asking", "NodeAction", "NodeEvent", "NodeRequest", "PodEvent"]


class Asking(Enum):
    ASK = "Ask"
    EXISTING = "Existing"
    RELEASE = "Release"
    ROLLBACK = "Rollback"
    ADD_APPLICATION = "AddApplication"
    REMOVE_APPLICATION = "RemoveApplication"


def PodEvent(pod: Pod, node_name: Node | None, phase: Phase | None) -> events.PodEvent:
    if phase is None:
        return events.PodDeleted(pod)
    return events.PodChanged(pod, node_name, phase)


def NodeEvent(node: Node, exists: bool) -> events.NodeEvent:
    return events.NodeAdded(node) if exists else events.NodeDeleted(node)


def AllocationRequest(kind: Asking, pod: Pod | None = None, node: Node | None = None) -> si.AllocationRequest:
    if pod is None:
        return si.AddApplication() if kind is Asking.ADD_APPLICATION else si.RemoveApplication()
    if kind is Asking.RELEASE:
        return si.Release(pod)
    if kind is Asking.ROLLBACK:
        return si.Rollback(pod)
    return si.Ask(pod) if node is None else si.Existing(pod, node)
