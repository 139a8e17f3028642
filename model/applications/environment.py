"""What users, Kubernetes and the rest of the core do to an application."""

from checker import require
from model.applications.core import partition
from model.applications.messages import AddApp, ReleasedAs, RemoveApp, Termination
from model.applications.shim import application, placeholders
from model.applications.turns import is_quiet, is_stranded, take_core_turn, take_turn
from model.applications.world import World
from model.core.objects import App
from model.kubernetes import POD, Node, Phase, Pod, api_server
from model.kubernetes.api_server import Outcome
from model.kubernetes.events import PodChanged, PodDeleted
from model.shim import scheduler_cache
from model.shim.events import AllocatedTaskEvent


def create_pod(world: World, pod: Pod) -> None:
    """{pod} is created."""
    take_turn(world)
    uncreated = {other for other in Pod if world.cluster.pods[other].life is POD.initial}
    require(pod is next((other for other in Pod if other in uncreated and world.workload.is_real(other)), None))
    api_server.create_pod(world, pod)


def finish_pod(world: World, pod: Pod) -> None:
    """{pod} terminates."""
    take_turn(world)
    require(not world.workload.is_placeholder(pod))
    world.events += 1
    api_server.finish_pod(world, pod)


def delete_pod(world: World, pod: Pod) -> None:
    """{pod} is deleted."""
    take_turn(world)
    require(not world.workload.is_placeholder(pod))
    world.events += 1
    api_server.delete_pod(world, pod)


def lose_placeholder(world: World, pod: Pod) -> None:
    """Someone other than the shim deletes the placeholder {pod}."""
    take_turn(world)
    require(world.workload.is_placeholder(pod))
    world.events += 1
    api_server.delete_pod(world, pod)


def report_terminated(world: World, pod: Pod) -> None:
    """The kubelet stops the placeholder {pod}, and the informer reports that before its deletion."""
    take_turn(world)
    events, home = world.pod_events, world.cluster.pods[pod].home
    require(world.workload.is_placeholder(pod) and home is not None and events)
    require(events[len(events) - 1] == PodDeleted(pod))
    world.events += 1
    events[len(events) - 1] = PodChanged(pod, home, Phase.TERMINATED)
    events.push(PodDeleted(pod))


def bind_foreign_pod(world: World, pod: Pod, node: Node) -> None:
    """Another scheduler binds {pod} to {node}."""
    take_turn(world)
    require(world.workload.is_foreign(pod) and world.is_pending(pod))
    world.events += 1
    api_server.bind(world, pod, node, Outcome.OK)


def refuse_application(world: World) -> None:
    """The core handles a new application while no placement rule takes it."""
    take_core_turn(world)
    require(world.requests)
    request = world.requests.pop()
    require(isinstance(request, AddApp))
    assert isinstance(request, AddApp)
    world.used.faults += 1
    partition.add_application(world, request, has_queue=False)


def remove_application(world: World, app: App) -> None:
    """The shim removes {app}, all of whose pods are bound, and tells the core to."""
    own = world.tasks_of(app)
    require(is_quiet(world) and own and all(world.is_bound(pod) for pod in own))
    world.events += 1
    world.requests.push(RemoveApp(app))
    application.remove(world, app)


def refuse_placeholder(world: World, app: App) -> None:
    """The API server refuses to create a placeholder for {app}."""
    take_turn(world)
    require(world.manager.creating is app)
    world.used.faults += 1
    world.history.gave_up = True
    placeholders.give_up(world, app)


def preempt_placeholder(world: World, pod: Pod) -> None:
    """The core preempts the placeholder {pod} for an ask of another queue."""
    take_core_turn(world)
    require(world.workload.is_placeholder(pod) and pod in world.application_of(pod).allocations)
    allocation = world.core.allocations[pod]
    require(world.core.swapping is None and not allocation.released and not allocation.preempted)
    world.events += 1
    allocation.preempted = True
    world.responses.push(ReleasedAs(pod, Termination.PREEMPTED))


def delete_node(world: World, node: Node) -> None:
    """{node} is deleted, and the shim and the core remove it."""
    take_core_turn(world)
    # `shim` has the races of a bind with a removal.
    require(not any(isinstance(event, AllocatedTaskEvent) and event.node is node for event in world.dispatcher))
    api_server.delete_node(world, node)
    scheduler_cache.remove_node(world.cache, node)
    partition.remove_node(world, node)
    partition.collect_garbage(world)


def collect_pod(world: World, pod: Pod) -> None:
    """Kubernetes deletes {pod}, whose node has gone."""
    take_turn(world)
    require(is_stranded(world, pod))
    api_server.delete_pod(world, pod)
