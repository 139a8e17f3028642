"""The steps of the shim's and the core's goroutines."""

from checker import note, require
from model.applications.core import capacity, partition, scheduling
from model.applications.core.objects import CoreApplication, Mover, Swap
from model.applications.messages import ApplicationEvent, PodReplayed
from model.applications.shim import handlers, loop, placeholders
from model.applications.shim.objects import Startup
from model.applications.turns import can_clean, is_moving, take_core_turn, take_prompt_turn, take_turn
from model.applications.world import World
from model.core.objects import App
from model.kubernetes import Node, Phase, Pod
from model.kubernetes.events import PodChanged
from model.shim import scheduler_cache
from model.shim.application_state import ShimEvent
from model.shim.scheduler_cache import PodObject


def pod_event(world: World) -> None:
    """The pod informer delivers its next event."""
    take_turn(world)
    require(world.pod_events)
    event = world.pod_events.pop()
    note(f"{event}")
    handlers.handle_pod(world, event)


def dispatch(world: World) -> None:
    """The dispatcher handles its next event."""
    take_turn(world)
    require(world.dispatcher)
    event = world.dispatcher.pop()
    note(f"{event}")
    handlers.handle_event(world, event)


def accept_during_pod_event(world: World) -> None:
    """The pod's handler finds the application, the dispatcher drops it without the lock, and the handler goes on."""
    take_turn(world)
    require(world.pod_events and world.dispatcher)
    match world.pod_events.pop():
        case PodChanged(pod, node_name, Phase.PENDING) if world.tasks[pod].state is None:
            accept = ApplicationEvent(ShimEvent.ACCEPT, world.workload.app_of(pod))
            require(world.dispatcher.pop() == accept and world.state_of(pod) is not None)
            handlers.handle_event(world, accept)
            require(world.state_of(pod) is None)
            scheduler_cache.update_pod(world.cache, pod, PodObject(node_name=node_name, phase=Phase.PENDING))
            note(f"the task of {pod} is added to the application that was dropped")
        case _:
            require(False)


def tick(world: World, app: App) -> None:
    """The shim's scheduling loop visits {app}."""
    take_turn(world)
    require(world.startup is Startup.DONE and loop.has_work(world, app))
    require(not any(isinstance(event, PodReplayed) for event in world.pod_events))
    loop.visit(world, app)


def callback(world: World) -> None:
    """The shim's callback takes the core's next response."""
    require(world.responses and not world.core.has_panicked)
    response = world.responses.pop()
    note(f"{response}")
    handlers.handle_response(world, response)


def count_placeholders(world: World, app: App) -> None:
    """The goroutine of onReserving takes the manager's lock, and counts the placeholders of {app}."""
    take_turn(world)
    require(app in world.manager.to_count and world.manager.creating is None)
    placeholders.count(world, app)


def create_placeholder(world: World, app: App) -> None:
    """The goroutine of onReserving creates a placeholder for {app}."""
    take_turn(world)
    require(world.manager.creating is app)
    pod = world.unused_placeholder()
    if pod is None:
        world.history.gave_up = True
        placeholders.give_up(world, app)
    else:
        placeholders.create(world, pod)


def clean_up(world: World, app: App) -> None:
    """A goroutine deletes the placeholders of the failed {app}."""
    take_prompt_turn(world)
    require(can_clean(world, app) and not (world.IS_PROMPT and is_moving(world)))
    world.manager.to_clean[app] -= 1
    placeholders.clean_up(world, app)


def core_request(world: World) -> None:
    """The core handles the shim's next request."""
    take_core_turn(world)
    require(world.requests)
    request = world.requests.pop()
    note(f"{request}")
    partition.handle_request(world, request)
    partition.collect_garbage(world)


def start_cycle(world: World) -> None:
    take_core_turn(world)
    require(world.core.swapping is None)


def is_older(world: World, other: Pod, pod: Pod) -> bool:
    """An application's sortedRequests has the older ask first. Applications are tried in any order."""
    first, second = world.workload.pods[other], world.workload.pods[pod]
    return first.app is second.app and first.rank < second.rank


def allocate(world: World, pod: Pod, node: Node) -> None:
    """The core places {pod} on {node}."""
    start_cycle(world)
    require(scheduling.can_allocate(world, pod, node))
    require(not any(scheduling.is_too_small(world, other) for other in Pod))
    require(not any(is_older(world, other, pod) and scheduling.can_allocate(world, other, node) for other in Pod))
    scheduling.allocate(world, pod, node)


def swap(world: World, pod: Pod, placeholder: Pod, node: Node) -> None:
    """The core pairs {pod} with the placeholder {placeholder}, to run on {node}."""
    start_cycle(world)
    require(scheduling.can_swap(world, pod, placeholder, node))
    require(not any(scheduling.is_too_small(world, other) for other in Pod))
    require(not any(is_older(world, o, pod) and scheduling.can_swap_in_place(world, o, p) for o in Pod for p in Pod))
    scheduling.start_swap(world, pod, placeholder, node)
    world.core.swapping = Swap(pod, placeholder)


def announce_swap(world: World) -> None:
    """The scheduler, which has dropped the application's lock, asks the shim to release the placeholder."""
    take_core_turn(world)
    made = world.core.swapping
    require(made is not None)
    assert made is not None
    world.core.swapping = None
    scheduling.announce_swap(world, made)
    partition.collect_garbage(world)


def cancel_placeholders(world: World) -> None:
    """The core releases the placeholders that are too small for a pending ask."""
    start_cycle(world)
    require(any(scheduling.is_too_small(world, placeholder) for placeholder in Pod))
    scheduling.cancel_small_placeholders(world)


def detach(world: World, app: App) -> None:
    """The goroutine of moveTerminatedApp looks {app} up by its id, and takes it off its queue."""
    take_prompt_turn(world)
    require(world.core.movers[app] is Mover.STARTED)
    application = world.core.applications[app]
    capacity.leave_queue(world, app)
    application.queue = None
    world.core.movers[app] = None if application.state is None else Mover.DETACHED


def unlist(world: World, app: App) -> None:
    """The goroutine of moveTerminatedApp takes {app} off the partition's list."""
    take_prompt_turn(world)
    require(world.core.movers[app] is Mover.DETACHED)
    world.core.movers[app] = None
    world.core.applications[app] = CoreApplication()
    partition.collect_garbage(world)
