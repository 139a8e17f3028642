"""A world without queues: each message is handled, with all that follows from it, as it is sent."""

from checker.process import Step, Steps, atomically, go
from model.core import ledger
from model.kubernetes import Node, Pod
from model.kubernetes.events import NodeDeleted, NodeEvent, PodEvent
from model.scheduler_interface import AllocationRequest, NodeRequest
from model.shim import application, binder, callback, context, scheduler_cache, task
from model.shim.task_state import TaskEvent
from model.world import World


class DirectWorld(World):
    def inform_pod(self, event: PodEvent, by_shim: bool) -> None:
        context.handle_pod(self, event)

    def inform_node(self, event: NodeEvent) -> None:
        if isinstance(event, NodeDeleted):
            context.delete_node(self, event.node)
            return
        adopted = context.register_node(self, event.node)
        for pod in Pod:
            if pod in adopted:
                context.recover_pod(self, pod, scheduler_cache.get_pod(self.cache, pod))
        context.enable_node(self, event.node)

    def dispatch(self, pod: Pod, event: TaskEvent, node: Node | None = None) -> None:
        task.handle(self, pod, event, node)

    def request_allocation(self, request: AllocationRequest) -> None:
        ledger.handle_allocation(self, request)

    def request_node(self, request: NodeRequest) -> None:
        ledger.handle_node(self, request)

    def reply_new(self, pod: Pod, node: Node) -> None:
        if callback.finds_task(self, pod):
            context.assume_pod(self, pod, node)
            callback.decide(self, pod, node)

    def reply_rejected(self, pod: Pod) -> None:
        callback.rejected(self, pod)

    def reply_released(self, pod: Pod) -> None:
        callback.released(self, pod)

    def reply_node_emptied(self, pods: set[Pod]) -> None:
        for pod in pods:
            callback.released(self, pod)

    def reply_node_accepted(self, node: Node) -> None:
        """The handler that waits for this is the caller."""

    def reply_application_accepted(self) -> None:
        application.accept(self)

    def reply_application_completed(self) -> None:
        application.on_completed(self)

    def go_bind(self, pod: Pod) -> None:
        go(bind, self, pod)


def bind(world: World, pod: Pod) -> Steps:
    yield Step("bind", "The bind goroutine of {pod} runs.", go="Task.postTaskAllocated")
    atomically(binder.post_task_allocated, world, pod)
