"""ClusterContext.schedule: what one cycle can do for an ask."""

from checker import note
from model.applications import fixes
from model.applications.core import application as applications
from model.applications.core import capacity
from model.applications.core.objects import Core, Swap
from model.applications.messages import ReleasedAs, Termination
from model.applications.workload import Role
from model.kubernetes import Node, Pod
from model.scheduler_interface import New


def is_schedulable(world: Core, pod: Pod) -> bool:
    return applications.is_pending(world, pod) and world.application_of(pod).queue is not None


def can_replace(world: Core, pod: Pod) -> bool:
    """Application.canReplace: by the counters, a placeholder is left for it. It is then placed only by a swap."""
    application = world.application_of(pod)
    is_member = world.workload.pods[pod].role is Role.MEMBER
    return is_member and application.count > application.replaced + application.timed_out


def fits(world: Core, pod: Pod, node: Node) -> bool:
    return capacity.has_room(world, pod, node) and world.passes_predicates(pod, node, allocates=True)


def can_allocate(world: Core, pod: Pod, node: Node) -> bool:
    """Application.tryAllocate."""
    if not is_schedulable(world, pod) or can_replace(world, pod):
        return False
    return capacity.has_headroom(world, pod) and fits(world, pod, node)


def allocate(world: Core, pod: Pod, node: Node) -> None:
    """Application.tryNode, and PartitionContext.allocate."""
    capacity.add_to_node(world, pod, node)
    capacity.charge_queue(world, pod)
    applications.allocate_ask(world, pod)
    applications.add_allocation(world, pod)
    world.responses.push(New(pod, node))


def are_paired(world: Core, pod: Pod, placeholder: Pod) -> bool:
    """Application.tryPlaceholderAllocate looks at each such pair."""
    if world.workload.pods[pod].role is not Role.MEMBER or not world.workload.is_placeholder(placeholder):
        return False
    if not is_schedulable(world, pod) or placeholder not in world.application_of(pod).allocations:
        return False
    allocation = world.core.allocations[placeholder]
    return not allocation.released and not allocation.preempted


def is_too_small(world: Core, placeholder: Pod) -> bool:
    return any(world.workload.pods[pod].is_large and are_paired(world, pod, placeholder) for pod in Pod)


def cancel_small_placeholders(world: Core) -> None:
    """Application.tryPlaceholderAllocate, for an ask that is larger than its placeholders."""
    for placeholder in Pod:
        if is_too_small(world, placeholder):
            world.core.allocations[placeholder].released = True
            world.responses.push(ReleasedAs(placeholder, Termination.TIMEOUT))


def can_swap_in_place(world: Core, pod: Pod, placeholder: Pod) -> bool:
    node = world.core.allocations[placeholder].node
    if node is None or not are_paired(world, pod, placeholder):
        return False
    return world.core.nodes[node].is_listed and world.passes_predicates(pod, node, allocates=False)


def can_swap(world: Core, pod: Pod, placeholder: Pod, node: Node) -> bool:
    """Application.tryPlaceholderAllocate. It tries another node only if no ask can be swapped in place."""
    if not are_paired(world, pod, placeholder):
        return False
    if node is world.core.allocations[placeholder].node:
        return can_swap_in_place(world, pod, placeholder)
    return fits(world, pod, node) and not any(can_swap_in_place(world, ask, other) for ask in Pod for other in Pod)


def start_swap(world: Core, pod: Pod, placeholder: Pod, node: Node) -> None:
    """Application.tryPlaceholderAllocate. The ask is then neither pending nor an allocation."""
    ask, held = world.core.allocations[pod], world.core.allocations[placeholder]
    if node is not held.node:
        capacity.add_to_node(world, pod, node)
    applications.allocate_ask(world, pod)
    ask.link, ask.node = placeholder, node
    held.link, held.released = pod, True


def announce_swap(world: Core, swap: Swap) -> None:
    """ClusterContext.schedule reads the link without the application's lock."""
    placeholder = swap.placeholder if fixes.CHECK_LINK else world.core.allocations[swap.pod].link
    if placeholder is not None:
        world.responses.push(ReleasedAs(placeholder, Termination.REPLACED))
    else:
        note(f"{swap.pod} has lost its link, which is read")
        world.panic()


def has_work(world: Core) -> bool:
    return any(
        can_allocate(world, pod, node) or any(can_swap(world, pod, placeholder, node) for placeholder in Pod)
        for pod in Pod
        if is_schedulable(world, pod)
        for node in Node
    ) or any(is_too_small(world, placeholder) for placeholder in Pod)
