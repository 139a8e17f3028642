"""Kubernetes: its objects, the API server, and what an informer reports."""

from model.kubernetes.objects import POD, ApiServerPod, Life, Node, Phase, Pod, Write

__all__ = ["POD", "ApiServerPod", "Life", "Node", "Phase", "Pod", "Write"]
