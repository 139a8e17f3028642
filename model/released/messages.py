"""`model.messages`."""

from model.kubernetes.events import NodeEvent, PodEvent
from model.scheduler_interface import AllocationRequest, Asking, NodeAction, NodeRequest

__all__ = ["AllocationRequest", "Asking", "NodeAction", "NodeEvent", "NodeRequest", "PodEvent"]
