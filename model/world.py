"""A cluster, the shim and the core, side by side. Each keeps its state in its own files."""

from model.budgets import Budgets
from model.core.ledger import Core, CoreApplication, CoreEntry, CoreNode, Holding, Scheduler
from model.kubernetes import Node, Pod, api_server
from model.kubernetes.api_server import Cluster, ClusterPod, Kubernetes, Outcome
from model.shim import context
from model.shim.application_state import ShimApplication
from model.shim.task import Binder, Shim, Task

# The types of the state, for an extension to import from one place.
__all__ = [
    "Binder",
    "Budgets",
    "Cluster",
    "ClusterPod",
    "Core",
    "CoreApplication",
    "CoreEntry",
    "CoreNode",
    "Holding",
    "ShimApplication",
    "Task",
    "World",
]


class World(Scheduler, Shim, Kubernetes):
    """It connects the calls that wait for an answer. A subclass says how messages are delivered."""

    def request_bind(self, pod: Pod, node: Node, outcome: Outcome) -> bool:
        return api_server.bind(self, pod, node, outcome)

    def passes_predicates(self, pod: Pod, node: Node) -> bool:
        return context.is_pod_fit_node(self.cache, pod, node)
