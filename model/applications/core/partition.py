"""pkg/scheduler/partition.go and context.go: the shim's requests."""

from checker import note, size
from model import changes
from model.applications import fixes
from model.applications.core import application as applications
from model.applications.core import capacity
from model.applications.core.objects import Allocation, Core, CoreApplication, Placement, Timer
from model.applications.messages import (
    AddApp,
    AppAccepted,
    AppRejected,
    ReleaseAs,
    ReleasedAs,
    RemoveApp,
    Request,
    Termination,
)
from model.core.application_state import CORE_APPLICATION, CoreEvent, CoreState
from model.core.objects import App
from model.kubernetes import Node, Pod
from model.scheduler_interface import Ask, Existing, New, Rejected


def handle_request(world: Core, request: Request) -> None:
    """ClusterContext.handleRMUpdateAllocationEvent and handleRMUpdateApplicationEvent."""
    match request:
        case Ask(pod):
            update_allocation(world, pod, None)
        case Existing(pod, node) if world.workload.is_foreign(pod):
            add_foreign_allocation(world, pod, node)
        case Existing(pod, node):
            update_allocation(world, pod, node)
        case ReleaseAs(pod, _) if world.workload.is_foreign(pod):
            capacity.leave_node(world, pod)  # PartitionContext.removeForeignAllocation
        case ReleaseAs(pod, termination):
            remove_allocation(world, pod, termination)
        case AddApp():
            add_application(world, request, world.workload.has_queue)
        case RemoveApp(app):
            remove_application(world, app)


def add_application(world: Core, request: AddApp, has_queue: bool) -> None:
    """PartitionContext.AddApplication."""
    app, listed = request.app, world.core.applications
    is_too_large = has_queue and app in world.workload.gangs and 0 < world.workload.quota < size("members")
    if fixes.ADMIT_IF_FORCED and request.is_forced:
        is_too_large = False
    if listed[app].state is not None or not (has_queue or request.is_forced) or is_too_large:
        if listed[app].state is not None:
            note(f"the core rejects {app}: it is still listed")
        else:
            note(f"the core rejects {app}: {'its gang exceeds the queue' if is_too_large else 'no queue takes it'}")
        world.responses.push(AppRejected(app))
        return
    now = max(len(Pod), max(other.submission_time + 1 for other in listed.values()))
    listed[app] = CoreApplication(
        state=CORE_APPLICATION.initial,
        queue=Placement.LEAF if has_queue else Placement.RECOVERY,
        is_expired=request.is_expired,
        submission_time=now,
    )
    world.responses.push(AppAccepted(app))


def remove_application(world: Core, app: App) -> None:
    """PartitionContext.removeApplication."""
    application = world.core.applications[app]
    if application.state is None:
        return
    applications.remove_asks(world, app, None)
    capacity.leave_queue(world, app)
    removed = application.allocations.copy()
    applications.remove_all_allocations(world, app)
    for pod in Pod:
        if pod in removed:
            capacity.leave_node(world, pod)
            world.responses.push(ReleasedAs(pod, Termination.STOPPED))
    if application.state_timer is not Timer.OFF or application.placeholder_timer is not Timer.OFF:
        note(f"a timer of {app} outlives it")
        world.core.stray_timers.add(app)
    world.core.applications[app] = CoreApplication()


def update_allocation(world: Core, pod: Pod, node: Node | None) -> None:
    """PartitionContext.UpdateAllocation. Neither the node's room nor the queue's is checked for a bound pod."""
    application, ask = world.application_of(pod), world.core.allocations[pod]
    is_known = pod in application.requests
    has_ended = bool(fixes.REFUSE_WHEN_ENDED) and application.state in applications.ENDED
    is_on_lost_node = is_unknown(world, node) or (is_known and ask.allocated and is_unknown(world, ask.node))
    if application.state is None or has_ended or is_on_lost_node:
        note(f"the core rejects {pod}")
        leave_unused(world, world.workload.app_of(pod))
        world.responses.push(Rejected(pod))
    elif node is None:
        if not is_known:
            applications.add_allocation_ask(world, pod)
    elif not (is_known and ask.allocated):
        if is_known:
            applications.allocate_ask(world, pod)
        else:
            applications.recover_allocation_ask(world, pod)
        capacity.charge_queue(world, pod)
        capacity.add_to_node(world, pod, node)
        applications.add_allocation(world, pod)
        world.responses.push(New(pod, node))


def is_unknown(world: Core, node: Node | None) -> bool:
    return node is not None and not world.core.nodes[node].is_listed


def add_foreign_allocation(world: Core, pod: Pod, node: Node) -> None:
    """PartitionContext.handleForeignAllocation."""
    if pod not in world.core.nodes[node].allocations:
        capacity.add_to_node(world, pod, node)


def remove_allocation(world: Core, pod: Pod, termination: Termination) -> None:
    """PartitionContext.removeAllocation."""
    app, allocation = world.workload.app_of(pod), world.core.allocations[pod]
    if world.core.applications[app].state is None:
        return
    is_linked = world.workload.is_placeholder(pod) and allocation.link is not None
    if termination is Termination.REPLACED or (fixes.ANY_RELEASE_CONFIRMS and is_linked):
        if applications.replace_allocation(world, pod) and not is_unknown(world, allocation.node):
            finish_swap(world, pod)
    elif applications.remove_allocation(world, pod, termination):
        free(world, pod)
        if termination is Termination.STOPPED:
            world.responses.push(ReleasedAs(pod, termination))
    if termination is not Termination.TIMEOUT:
        applications.remove_asks(world, app, pod)
    leave_unused(world, app)


def free(world: Core, pod: Pod) -> None:
    if capacity.leave_node(world, pod):
        capacity.credit_queue(world, pod)


def finish_swap(world: Core, placeholder: Pod) -> None:
    """The real pod takes over the placeholder's share of the queue, and of the node if it is the same."""
    real = world.core.allocations[placeholder].link
    if real is None:
        if fixes.CHECK_LINK:
            free(world, placeholder)
            world.responses.push(ReleasedAs(placeholder, Termination.STOPPED))
        else:
            note(f"{placeholder} has lost its link, which is read")
            world.panic()
        return
    node = world.core.allocations[real].node
    assert node is not None
    capacity.leave_node(world, placeholder)
    if node is world.core.allocations[placeholder].node:
        capacity.add_to_node(world, real, node)
    world.responses.push(New(real, node))


def leave_unused(world: Core, app: App) -> None:
    """After a request that added no ask. A gang stays New: its placeholders arm their timer only in Accepted."""
    is_unused = world.core.applications[app].state is CoreState.NEW and app not in world.workload.gangs
    if changes.COMPLETE_UNUSED_APPLICATION and is_unused:
        applications.handle(world, app, CoreEvent.RUN)
        applications.handle(world, app, CoreEvent.COMPLETE)


def remove_node(world: Core, node: Node) -> None:
    """PartitionContext.removeNode and removeNodeAllocations. Each ask stays behind, flagged as allocated."""
    info = world.core.nodes[node]
    confirmed: set[Pod] = set()
    for pod in Pod:
        if pod not in info.allocations or world.application_of(pod).state is None:
            continue
        other = world.core.allocations[pod].link
        if other is not None:
            if world.workload.is_placeholder(pod) and world.core.allocations[other].node is not node:
                applications.replace_allocation(world, pod)
                world.responses.push(ReleasedAs(pod, Termination.STOPPED))
                confirmed.add(other)
                continue
            applications.unlink(world, pod)
            applications.deallocate_ask(world, other if world.workload.is_placeholder(pod) else pod)
        if applications.remove_allocation(world, pod, Termination.STOPPED):
            capacity.credit_queue(world, pod)
            world.responses.push(ReleasedAs(pod, Termination.STOPPED))
    for pod in Pod:
        target = world.core.allocations[pod].node
        if pod in confirmed and target is not None:
            world.responses.push(New(pod, target))
    info.is_listed, info.used = False, 0
    info.allocations.clear()


def collect_garbage(world: Core) -> None:
    """Forgets what nothing points to, so that it tells no states apart."""
    swap = world.core.swapping
    held = {pod for pod in Pod if swap is not None and pod is swap.pod}
    for application in world.core.applications.values():
        held |= application.requests | application.allocations
    for info in world.core.nodes.values():
        held |= info.allocations
    linked = {world.core.allocations[pod].link for pod in Pod if pod in held}
    for pod in Pod:
        if pod not in held and pod not in linked:
            world.core.allocations[pod] = Allocation()
