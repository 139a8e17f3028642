"""The goroutines of the shim and the core, each as the steps that it takes between locks.

What a step does is in the files that `tasks` uses too. Here is only when it can happen.
"""

from checker import note, require
from model import changes
from model.core import ledger
from model.kubernetes import Node, Phase, Pod
from model.kubernetes.api_server import Outcome
from model.queued import (
    CallbackStep,
    Dispatched,
    QueuedWorld,
    Registration,
    Reply,
    Telling,
    Unsent,
)
from model.shim import application, binder, context, scheduler_cache, stalls, task
from model.shim import callback as on_reply
from model.shim.scheduler_cache import PodObject
from model.shim.task_state import TaskEvent


def node_handler_holds_context(world: QueuedWorld) -> bool:
    return not changes.YUNIKORN_2629 and world.registration.node is not None


def lock_context(world: QueuedWorld) -> None:
    """Only a handler that is waiting holds Context.lock from one step to the next."""
    require(not world.informer_waits and not node_handler_holds_context(world))


def pod_event(world: QueuedWorld) -> None:
    """The pod informer delivers its next event."""
    require(world.queues.pod_events and not node_handler_holds_context(world))
    event = world.queues.pod_events.peek()
    if event.phase is not None and world.task_is_locked(event.pod):
        # Without this step, a bind that is retried for ever could starve the informer.
        require(not world.informer_waits)
        note(f"the handler takes the context's lock, and waits for the task of {event.pod}")
        world.informer_waits = True
        return
    world.informer_waits = False
    world.queues.pod_events.pop()
    note(f"{event.pod} is {event.phase.value if event.phase else 'deleted'}, with node {event.node_name or 'none'}")
    context.handle_pod(world, event)


def node_event(world: QueuedWorld) -> None:
    """The node informer delivers its next event."""
    require(world.queues.node_events and world.registration.node is None)
    lock_context(world)
    event = world.queues.node_events.pop()
    if not event.exists:
        note(f"{event.node} is deleted")
        context.delete_node(world, event.node)
        return
    note(f"{event.node} is added, and the handler waits for the core to accept it")
    world.registration.node = event.node
    for pod in context.register_node(world, event.node):
        world.registration.adopted[pod] = world.cache.pods[pod].cached


def node_registered(world: QueuedWorld) -> None:
    """The node handler goes on, now that the core has accepted the node."""
    waiting = world.registration
    require(waiting.is_accepted and not world.informer_waits)
    assert waiting.node is not None
    require(not any(waiting.adopted[pod] is not None and world.task_is_locked(pod) for pod in Pod))
    for pod in Pod:
        phase = waiting.adopted[pod]
        if phase is not None:
            context.recover_pod(world, pod, PodObject(node_name=waiting.node, phase=phase))
    context.enable_node(world, waiting.node)
    world.registration = Registration()


def dispatch(world: QueuedWorld) -> None:
    """The dispatcher handles its next event."""
    require(world.queues.dispatcher)
    event, pod, node = world.queues.dispatcher.pop()
    if changes.APP_COMPLETION and pod is None and node is None:
        lock_context(world)
        note("AcceptApplication")
        application.accept(world)
        return
    if event is None or pod is None:
        note(f"NodeAccepted for {node}")
        world.registration.is_accepted = True
        return
    lock_context(world)
    require(not world.task_is_locked(pod))
    note(f"{event.value} for {pod}")
    task.handle(world, pod, event, node)


def is_waiting_for(world: QueuedWorld, kind: Telling) -> bool:
    """Whoever sends a New or a Released waits until its callback returns."""
    return any(reply.kind is kind for reply in world.queues.replies)


def core_alloc_event(world: QueuedWorld) -> None:
    """The core handles the next request about an allocation."""
    require(world.queues.core_allocations)
    require(not is_waiting_for(world, Telling.ECHO) and not is_waiting_for(world, Telling.RELEASED))
    request = world.queues.core_allocations.pop()
    note(f"{request.kind.value} for {request.pod or 'the application'}")
    ledger.handle_allocation(world, request)


def core_node_event(world: QueuedWorld) -> None:
    """The core handles the next request about a node."""
    require(world.queues.core_nodes and not is_waiting_for(world, Telling.NODE_EMPTIED))
    request = world.queues.core_nodes.pop()
    note(f"{request.action.value} for {request.node}")
    ledger.handle_node(world, request)


def core_allocate(world: QueuedWorld, pod: Pod, node: Node) -> None:
    """The core allocates {pod} on {node}."""
    require(world.unsent.pod is None and ledger.can_allocate(world, pod, node))
    require(not is_waiting_for(world, Telling.NEW))
    lock_context(world)
    ledger.place(world.core.pods[pod], node)
    world.unsent = Unsent(pod=pod, node=node)


def core_notify(world: QueuedWorld) -> None:
    """The core announces its new allocation."""
    require(world.unsent.pod is not None)
    world.queues.replies.push(Reply(Telling.NEW, world.unsent.pod, world.unsent.node))
    world.unsent = Unsent()


def next_reply(world: QueuedWorld, step: CallbackStep | None) -> Reply:
    require(world.queues.replies and world.callback.next_step is step)
    return world.queues.replies.peek()


def new_allocation(world: QueuedWorld, step: CallbackStep | None) -> tuple[Pod, Node]:
    kind, pod, node = next_reply(world, step)
    require(kind in (Telling.NEW, Telling.ECHO))
    assert pod is not None and node is not None
    return pod, node


def end_callback(world: QueuedWorld) -> None:
    world.queues.replies.pop()
    held = world.callback
    held.next_step, held.task_swept, held.swept_task_looks_bound = None, False, False


def callback(world: QueuedWorld) -> None:
    """The shim's callback takes the core's next reply."""
    kind, pod, node = next_reply(world, None)
    require(kind is not Telling.NODE_EMPTIED)
    note(f"{kind.value} for {pod or node or 'the application'}")
    if kind is Telling.NODE_ACCEPTED:
        world.queues.dispatcher.push(Dispatched(None, None, node))
    elif pod is None:
        lock_context(world)
        if changes.APP_COMPLETION:
            hear_of_application(world, kind)
    elif kind is Telling.REJECTED:
        on_reply.rejected(world, pod)
    elif node is None:
        lock_context(world)
        on_reply.released(world, pod)
    else:
        lock_context(world)
        if on_reply.finds_task(world, pod):
            start_assuming(world, pod, node)
            return
    end_callback(world)


def hear_of_application(world: QueuedWorld, kind: Telling) -> None:
    if kind is Telling.APPLICATION_ACCEPTED:
        world.queues.dispatcher.push(Dispatched(None, None, None))
    else:
        application.on_completed(world)


def start_assuming(world: QueuedWorld, pod: Pod, node: Node) -> None:
    require(not world.task_is_locked(pod))
    world.callback.next_step = CallbackStep.DECIDE
    if changes.YUNIKORN_2910:
        context.assume_pod(world, pod, node)
    elif context.can_assume(world, pod, node):
        note("AssumePod has read the pod, and holds no lock")
        world.callback.next_step, world.callback.copied_phase = CallbackStep.ASSUME, world.cache.pods[pod].cached


def callback_assume(world: QueuedWorld) -> None:
    """AssumePod writes the copy of the pod that it read earlier."""
    pod, node = new_allocation(world, CallbackStep.ASSUME)
    copy = PodObject(node_name=node, phase=world.callback.copied_phase or Phase.PENDING)
    scheduler_cache.assume_pod(world.cache, pod, copy, all_bound=True)
    world.callback.next_step, world.callback.copied_phase = CallbackStep.DECIDE, None


def callback_fails_to_assume(world: QueuedWorld) -> None:
    """The shim's callback takes a new allocation, and AssumePod fails."""
    pod, node = new_allocation(world, None)
    lock_context(world)
    require(not world.task_is_locked(pod))
    on_reply.fail_to_assume(world, pod, node)
    end_callback(world)


def callback_decide(world: QueuedWorld) -> None:
    """The callback looks at the task's pod, to see whether it still needs a bind."""
    pod, node = new_allocation(world, CallbackStep.DECIDE)
    if not world.callback.task_swept:
        require(not world.task_is_locked(pod))
        on_reply.decide(world, pod, node)
    elif not world.callback.swept_task_looks_bound:
        world.dispatch(pod, TaskEvent.ALLOCATED, node)
    end_callback(world)


def callback_forget(world: QueuedWorld, pod: Pod) -> None:
    """The shim's callback hears that the allocation of {pod} went with its node."""
    require(next_reply(world, None).kind is Telling.NODE_EMPTIED and pod in world.callback.to_forget)
    lock_context(world)
    on_reply.released(world, pod)
    world.callback.to_forget.discard(pod)
    if not world.callback.to_forget:
        end_callback(world)


def bind_start(world: QueuedWorld, pod: Pod) -> None:
    """The bind goroutine of {pod} takes the task's lock and checks the volumes."""
    require(world.binders[pod].node is not None and pod not in world.binding)
    if binder.bind_volumes(world, pod):
        world.binding.add(pod)
    else:
        binder.finish(world, pod, is_bound=False)


def bind_call(world: QueuedWorld, pod: Pod, outcome: Outcome) -> None:
    """The bind goroutine of {pod} calls Bind, and drops the task's lock."""
    require(pod in world.binding)
    world.binding.discard(pod)
    binder.finish(world, pod, binder.call_bind(world, pod, outcome))


def bind_reset(world: QueuedWorld, pod: Pod) -> None:
    """The failed bind of {pod} sets its task back to Scheduling."""
    unwinding = world.unwinding[pod]
    require(unwinding.to_reset and not world.task_is_locked(pod))
    task.reset(world.tasks[pod])
    unwinding.to_reset -= 1
    unwinding.to_forget += 1


def bind_forget(world: QueuedWorld, pod: Pod) -> None:
    """The failed bind of {pod} forgets the assumption."""
    unwinding = world.unwinding[pod]
    require(unwinding.to_forget)
    lock_context(world)
    if changes.LOST_REPLY and world.tasks[pod].pod_node is None:
        if any(event.pod == pod and event.node_name is not None for event in world.queues.pod_events):
            note(f"needs a stall of {stalls.LAST_BIND_SLEEP_SECONDS} s: the informer has yet to report the bind")
    task.forget(world, pod)
    unwinding.to_forget -= 1
    unwinding.to_roll_back += 1


def bind_rollback(world: QueuedWorld, pod: Pod) -> None:
    """The failed bind of {pod} asks the core to roll the allocation back."""
    require(world.unwinding[pod].to_roll_back)
    task.send_rollback(world, pod)
    world.unwinding[pod].to_roll_back -= 1
