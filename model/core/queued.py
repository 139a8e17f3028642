"""pkg/scheduler/scheduler.go, over the ledger. A goroutine that announces or releases waits for the callback."""

from checker import note, require
from checker.process import Step, Steps, choose
from model.core import ledger
from model.core.ledger import Scheduler
from model.kubernetes import Node, Pod
from model.queues import Queued
from model.scheduler_interface import ApplicationAccepted, Echo, New, NodeAccepted, NodeEmptied, Rejected, Released

CORE_ALLOCATE = Step("core_allocate", "The core allocates {pod} on {node}.", go="Application.tryNode")
CORE_NOTIFY = Step("core_notify", "The core announces its new allocation.", go="ClusterContext.notifyRMNewAllocation")


class QueuedScheduler(Queued, Scheduler):
    def reply_new(self, pod: Pod, node: Node) -> None:
        self.queues.replies.push(Echo(pod, node))

    def reply_rejected(self, pod: Pod) -> None:
        self.queues.replies.push(Rejected(pod))

    def reply_released(self, pod: Pod) -> None:
        self.queues.replies.push(Released(pod))

    def reply_node_accepted(self, node: Node) -> None:
        self.queues.replies.push(NodeAccepted(node))

    def reply_application_accepted(self) -> None:
        self.queues.replies.push(ApplicationAccepted())


def schedule(world: QueuedScheduler) -> Steps:
    """ClusterContext.schedule: the scheduling cycle."""
    while True:
        yield CORE_ALLOCATE
        require(not any(isinstance(reply, New) for reply in world.queues.replies))
        pod = choose(Pod)
        node = choose(Node)
        require(ledger.can_allocate(world, pod, node))
        ledger.place(world.core.pods[pod], node)

        yield CORE_NOTIFY
        world.queues.replies.push(New(pod, node))


def core_alloc_event(world: QueuedScheduler) -> None:
    """The core handles the next request about an allocation."""
    require(world.queues.core_allocations)
    require(not any(isinstance(reply, Echo | Released) for reply in world.queues.replies))
    request = world.queues.core_allocations.pop()
    note(f"{request}")
    ledger.handle_allocation(world, request)


def core_node_event(world: QueuedScheduler) -> None:
    """The core handles the next request about a node."""
    require(world.queues.core_nodes and not any(isinstance(reply, NodeEmptied) for reply in world.queues.replies))
    request = world.queues.core_nodes.pop()
    note(f"{request.action.value} for {request.node}")
    ledger.handle_node(world, request)
