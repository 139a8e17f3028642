"""pkg/dispatcher/dispatcher.go: one goroutine, which runs each handler to its end."""

from checker import note, require
from model import changes
from model.kubernetes import Node, Pod
from model.scheduler_interface import NodeAccepted
from model.shim import application, task
from model.shim.events import AcceptApplication, AllocatedTaskEvent, SimpleTaskEvent
from model.shim.queued import QueuedShim
from model.shim.task_state import TaskEvent


def dispatch(world: QueuedShim) -> None:
    """The dispatcher handles its next event."""
    require(world.queues.dispatcher)
    match world.queues.dispatcher.pop():
        case SimpleTaskEvent(event, pod):
            handle_task_event(world, pod, event, None)
        case AllocatedTaskEvent(pod, node):
            handle_task_event(world, pod, TaskEvent.ALLOCATED, node)
        case NodeAccepted(node):
            note(f"NodeAccepted for {node}")
            world.locks.node_accepted.send_now(True)
        case AcceptApplication() if changes.APP_COMPLETION:
            world.wait_for_context()
            note("AcceptApplication")
            application.accept(world)


def handle_task_event(world: QueuedShim, pod: Pod, event: TaskEvent, node: Node | None) -> None:
    """Context.TaskEventHandler."""
    world.wait_for_context()
    world.wait_for_task(pod)
    note(f"{event.value} for {pod}")
    task.handle(world, pod, event, node)
