"""The cluster, the shim and the core, with the four queues between them."""

from typing import Annotated, ClassVar

from checker import Capacity, Queue, Range, Record, note
from model.applications.core.objects import Core
from model.applications.messages import InformerEvent
from model.applications.shim.objects import Context, Startup
from model.kubernetes import POD, Node, Pod, Write, api_server
from model.kubernetes.api_server import LIVE, Kubernetes, Outcome
from model.kubernetes.events import NodeEvent, PodEvent
from model.shim import binder, context
from model.shim.task_state import TaskEvent


class History(Record):
    """Only properties read this."""

    bound_at_start: set[Pod]
    harmed: set[Pod]  # those of them that the scheduler has failed or deleted
    gave_up: bool  # a gang's timer has fired, or a create has failed


class World(Core, Context, Kubernetes):
    # Whether the callback, moveTerminatedApp and cleanUp go before all else. That leaves their races to `applications`.
    IS_PROMPT: ClassVar[bool] = True

    pod_events: Annotated[Queue[InformerEvent], Capacity("queue")]
    history: History
    events: Annotated[int, Range(0, "events", blocks=True)]  # how many the environment has used

    def inform_pod(self, event: PodEvent, by_shim: bool) -> None:
        if self.startup in (Startup.DONE, Startup.FINALIZE_PODS):
            self.pod_events.push(event)

    def inform_node(self, event: NodeEvent) -> None:
        """The step that removes a node also tells the shim and the core."""

    def is_live(self, pod: Pod) -> bool:
        return self.cluster.pods[pod].life in LIVE

    def is_bound(self, pod: Pod) -> bool:
        return self.is_live(pod) and self.cluster.pods[pod].home is not None

    def is_pending(self, pod: Pod) -> bool:
        return self.is_live(pod) and self.cluster.pods[pod].home is None

    def create_pod(self, pod: Pod) -> None:
        api_server.create_pod(self, pod)

    def unused_placeholder(self) -> Pod | None:
        for pod in Pod:
            if self.workload.is_placeholder(pod) and self.cluster.pods[pod].life is POD.initial:
                return pod
        return None

    def delete_pod(self, pod: Pod) -> None:
        if POD.can(self.cluster.pods[pod].life, Write.DELETE):
            note(f"the shim deletes {pod}")
            self.note_harm(pod)
            api_server.delete_pod(self, pod)

    def fail_pod(self, pod: Pod) -> None:
        if self.is_live(pod):
            note(f"the shim writes the phase Failed to {pod}")
            self.note_harm(pod)
            api_server.finish_pod(self, pod)

    def note_harm(self, pod: Pod) -> None:
        if pod in self.history.bound_at_start and self.is_live(pod):
            self.history.harmed.add(pod)

    def go_bind(self, pod: Pod) -> None:
        """Task.postTaskAllocated, whose goroutine ends within the dispatcher's step."""
        node = self.tasks[pod].node
        assert node is not None
        is_bound = binder.bind_volumes(self, pod) and api_server.bind(self, pod, node, Outcome.OK)
        self.dispatch(pod, TaskEvent.BOUND if is_bound else TaskEvent.FAIL)

    def passes_predicates(self, pod: Pod, node: Node, allocates: bool) -> bool:
        """Context.IsPodFitNode. Only an allocation is held against the pods that the cache has on the node."""
        if not context.is_pod_fit_node(self.cache, pod, node) or self.workload.pods[pod].avoids is node:
            return False
        used = sum(self.workload.size_of(other) for other in Pod if node in self.cache.pods[other].on_nodes)
        return not allocates or used + self.workload.size_of(pod) <= self.workload.room
