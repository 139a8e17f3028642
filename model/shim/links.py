"""How the shim reaches its own goroutines, the API server and the core. A spec says how each call delivers."""

from model.budgets import Budgeted
from model.kubernetes import Node, Pod
from model.kubernetes.api_server import Outcome
from model.scheduler_interface import AllocationRequest, NodeRequest
from model.shim.task_state import TaskEvent


class Links(Budgeted):
    def dispatch(self, pod: Pod, event: TaskEvent, node: Node | None = None) -> None:
        raise NotImplementedError

    def request_allocation(self, request: AllocationRequest) -> None:
        raise NotImplementedError

    def request_node(self, request: NodeRequest) -> None:
        raise NotImplementedError

    def request_bind(self, pod: Pod, node: Node, outcome: Outcome) -> bool:
        raise NotImplementedError

    def unwind_bind(self, pod: Pod, task_swept: bool) -> None:
        """Take the steps of Task.rescheduleOnBindFailure."""
        raise NotImplementedError

    def on_task_dropped(self, pod: Pod) -> None:
        """Called just before, for whoever keeps a pointer to the task."""
