"""A world with queues: a message waits until the goroutine that reads its queue takes a step."""

from checker import note, require, size
from checker.process import go, hurry, is_at, is_running
from model.core.queued import CORE_ALLOCATE, QueuedScheduler, schedule
from model.kubernetes import Node, Pod
from model.kubernetes.events import NodeEvent, PodEvent
from model.scheduler_interface import ApplicationCompleted, Echo, New, NodeEmptied, Released
from model.shim import callback, stalls
from model.shim.binder import BIND_RESET, post_task_allocated
from model.shim.queued import QueuedShim
from model.world import World


class QueuedWorld(QueuedScheduler, QueuedShim, World):
    def inform_pod(self, event: PodEvent, by_shim: bool) -> None:
        # Only the environment waits for room: to block the shim would invent deadlocks.
        require(by_shim or len(self.queues.pod_events) < size("events"))
        self.queues.pod_events.push(event)

    def inform_node(self, event: NodeEvent) -> None:
        require(len(self.queues.node_events) < size("events"))
        self.queues.node_events.push(event)

    def passes_predicates(self, pod: Pod, node: Node) -> bool:
        self.wait_for_context()
        return World.passes_predicates(self, pod, node)

    def reply_node_emptied(self, pods: set[Pod]) -> None:
        if pods:
            self.callback.to_forget = pods
            self.queues.replies.push(NodeEmptied())

    def reply_application_completed(self) -> None:
        # The scheduling cycle waits for nothing slow between an allocation and its announcement, so the timer is later.
        require(is_at(self, schedule, CORE_ALLOCATE))
        # The callback can wait for a lock. Each of these was queued by the time the application became idle.
        if any(isinstance(reply, New | Echo | Released | NodeEmptied) for reply in self.queues.replies):
            note(f"needs a stall of {stalls.COMPLETING_SECONDS} s: news of an allocation has waited that long")
        self.queues.replies.push(ApplicationCompleted())

    def go_bind(self, pod: Pod) -> None:
        go(post_task_allocated, self, pod)

    def is_binding(self, pod: Pod) -> bool:
        return is_running(self, post_task_allocated, pod)

    def on_task_dropped(self, pod: Pod) -> None:
        # It would reset the old object, which nothing reads again.
        hurry(self, post_task_allocated, BIND_RESET, pod)
        callback.keep_task(self, pod)
