"""The goroutines of the pod and node informers, in the handlers of pkg/cache/context.go."""

from checker import Record, any_order, note, require
from checker.process import Step, Steps, atomically
from model import changes
from model.kubernetes import Node, Phase, Pod
from model.kubernetes.events import NodeAdded, NodeDeleted, PodChanged, PodDeleted
from model.shim import context
from model.shim.queued import QueuedShim
from model.shim.scheduler_cache import PodObject
from model.shim.task import MOST_SHUFFLED

POD_EVENT = Step("pod_event", "The pod informer delivers its next event.", go="Context.AddPod, UpdatePod, DeletePod")
NODE_EVENT = Step("node_event", "The node informer delivers its next event.", go="Context.addNode, deleteNode")
NODE_REGISTERED = Step(
    "node_registered",
    "The node handler goes on, now that the core has accepted the node.",
    go="Context.updateNodeInternal",
)


def pod_informer(world: QueuedShim) -> Steps:
    events = world.queues.pod_events
    while True:
        yield POD_EVENT, world.locks.context.lock()
        require(events)
        # Without this step, a bind that is retried for ever could starve the informer.
        if waits_for_task(world):
            pod = events.peek().pod
            note(f"the handler takes the context's lock, and waits for the task of {pod}")
            yield POD_EVENT
            require(not waits_for_task(world))
        event = events.pop()
        match event:
            case PodChanged(pod, node_name, phase):
                note(f"{pod} is {phase.value}, with node {node_name or 'none'}")
            case PodDeleted(pod):
                note(f"{pod} is deleted, with node none")
        context.handle_pod(world, event)
        world.locks.context.unlock()


def waits_for_task(world: QueuedShim) -> bool:
    """Task.SetTaskPod takes the task's lock."""
    event = world.queues.pod_events.peek()
    return isinstance(event, PodChanged) and world.task_is_locked(event.pod)


def node_informer(world: QueuedShim) -> Steps:
    while True:
        yield NODE_EVENT, world.locks.context.lock()
        require(world.queues.node_events)
        match world.queues.node_events.pop():
            case NodeAdded(node):
                note(f"{node} is added, and the handler waits for the core to accept it")
                yield from add_node(world, node)
            case NodeDeleted(node):
                note(f"{node} is deleted")
                context.delete_node(world, node)
        world.locks.context.unlock()


class Adopted(Record):
    """The pods that a node has adopted, as they were then."""

    phases: dict[Pod, Phase | None]


def add_node(world: QueuedShim, node: Node) -> Steps:
    """Context.updateNodeInternal, for a new node."""
    adopted = Adopted()
    for pod in context.register_node(world, node):
        adopted.phases[pod] = world.cache.pods[pod].cached

    if changes.YUNIKORN_2629:
        world.locks.context.unlock()
    yield NODE_REGISTERED, world.locks.node_accepted.recv()
    if changes.YUNIKORN_2629:
        atomically(world.locks.context.lock)

    require(not any(adopted.phases[pod] is not None and world.task_is_locked(pod) for pod in Pod))
    # Go has them in the order in which it ranged over the map of orphans.
    for pod in any_order({pod for pod in Pod if adopted.phases[pod] is not None}, up_to=MOST_SHUFFLED):
        phase = adopted.phases[pod]
        if phase is not None:
            context.recover_pod(world, pod, PodObject(node_name=node, phase=phase))
    context.enable_node(world, node)
