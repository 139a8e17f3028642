"""How the shim reaches its own goroutines, the API server and the core. A spec says how each call delivers."""

from checker.process import Steps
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

    def go_bind(self, pod: Pod) -> None:
        """Start `binder.post_task_allocated`."""
        raise NotImplementedError

    # The rest matters only where goroutines interleave.

    def lock_task(self, pod: Pod) -> Steps:
        yield

    def unlock_task(self, pod: Pod) -> None:
        pass

    def wait_for_task(self, pod: Pod) -> None:
        """Take the task's lock, for what is left of this step."""

    def wait_for_context(self) -> None:
        """Take the context's lock, for what is left of this step."""

    def has_unreported_bind(self, pod: Pod) -> bool:
        return False

    def on_task_dropped(self, pod: Pod) -> None:
        """Called just before, for whoever keeps a pointer to the task."""
