"""How the findings of `applications`, `restart` and `gang` are told. A signature is true of its step."""

from collections.abc import Callable, Sequence
from typing import Any

from checker import Spec, size
from model.applications.core import application as core_application
from model.applications.core.objects import Timer
from model.applications.messages import (
    AddApp,
    ApplicationEvent,
    AppUpdated,
    ReleaseAppAllocation,
    ReleaseAs,
    Termination,
)
from model.applications.shim.loop import FAILED, looks_bound
from model.applications.shim.objects import UNACCEPTED
from model.applications.world import World
from model.core.application_state import CoreState
from model.core.objects import App
from model.kubernetes import Node, Pod
from model.scheduler_interface import Ask
from model.shim.application_state import ShimEvent, ShimState
from model.shim.task_state import TERMINATED, TaskState
from specs.findings import FINDINGS

Predicate = Callable[[World, World], bool]


def declare(spec: Spec, signatures: Sequence[tuple[str, Predicate, Sequence[Any], Sequence[str]]]) -> None:
    for finding, predicate, steps, breaks in signatures:
        spec.signature(FINDINGS[finding], breaks=breaks, on=steps)(predicate)


def dispatches(before: World, after: World, app: App, event: ShimEvent) -> bool:
    has_grown = len(after.dispatcher) > len(before.dispatcher)
    return has_grown and after.dispatcher[len(after.dispatcher) - 1] == ApplicationEvent(event, app)


def is_released(before: World, pod: Pod) -> bool:
    request = before.requests[0]
    return isinstance(request, ReleaseAs) and request.pod is pod


def panics(before: World, after: World) -> bool:
    return after.core.has_panicked


# An application's start and end.


def completion_drops_task(before: World, after: World) -> bool:
    """The shim is told of a completion while a pod of the application is live."""
    response = before.responses[0]
    if not isinstance(response, AppUpdated) or response.state is not CoreState.COMPLETED:
        return False
    return any(before.is_live(pod) for pod in before.tasks_of(response.app))


def task_is_lost(before: World, after: World) -> bool:
    """The action is the race."""
    return True


def ends_before_first_ask(before: World, after: World) -> bool:
    """A task ends after the shim has seen the acceptance, and before it has asked."""
    return any(
        before.tasks[pod].state in (TaskState.NEW, TaskState.PENDING)
        and after.tasks[pod].state in TERMINATED
        and before.state_of(pod) not in UNACCEPTED
        and before.application_of(pod).state is CoreState.NEW
        for pod in Pod
        if before.workload.is_real(pod)
    )


def task_joins_failed_application(before: World, after: World) -> bool:
    return any(
        before.tasks[pod].state is None and after.tasks[pod].state is TaskState.NEW and after.state_of(pod) in FAILED
        for pod in Pod
        if before.workload.is_real(pod)
    )


def ended_application_takes_ask(before: World, after: World) -> bool:
    request = before.requests[0]
    return isinstance(request, Ask) and before.application_of(request.pod).state in core_application.ENDED


# A restart.


def running_gang_reserves(before: World, after: World) -> bool:
    return any(
        before.tasks[pod].state is not None
        and looks_bound(before, pod)
        and dispatches(before, after, before.workload.app_of(pod), ShimEvent.TRY_RESERVE)
        for pod in Pod
        if before.workload.is_real(pod)
    )


def timeout_fails_running_pod(before: World, after: World) -> bool:
    harmed = after.history.harmed - before.history.harmed
    return any(before.state_of(pod) is not ShimState.REJECTED for pod in Pod if pod in harmed)


def rejects_running_pod(before: World, after: World) -> bool:
    request = before.requests[0]
    if not isinstance(request, AddApp) or after.core.applications[request.app].state is not None:
        return False
    return any(before.is_bound(pod) for pod in before.workload.pods_of(request.app))


def unforced_application_is_rejected(before: World, after: World) -> bool:
    return not before.workload.has_queue and rejects_running_pod(before, after)


def running_gang_is_too_large(before: World, after: World) -> bool:
    return before.workload.has_queue and rejects_running_pod(before, after)


def places_before_report(before: World, after: World) -> bool:
    """The core places a pod while the shim knows of a bound one that the core does not."""
    return any(
        before.is_bound(pod)
        and before.tasks[pod].state is not None
        and not any(pod in before.core.nodes[node].allocations for node in Node)
        for pod in Pod
    )


def reserves_after_timeout(before: World, after: World) -> bool:
    return any(
        before.applications[app].is_expired and not before.placeholder_tasks(app)
        for app in after.manager.to_count - before.manager.to_count
    )


# A gang.


def ended_pod_skips_gang(before: World, after: World) -> bool:
    return any(
        before.tasks[pod].state in TERMINATED
        and before.state_of(pod) is ShimState.ACCEPTED
        and before.workload.app_of(pod) in before.workload.gangs
        for pod in Pod
        if before.workload.is_real(pod)
    )


def swapping_ask_is_removed(before: World, after: World) -> bool:
    """Its placeholder is still linked to it."""
    return any(
        is_released(before, pod)
        and pod not in after.application_of(pod).requests
        and after.core.allocations[pod].link is not None
        for pod in Pod
        if before.workload.is_real(pod)
    )


def swap_completes_application(before: World, after: World) -> bool:
    return any(
        pod in after.application_of(pod).allocations - before.application_of(pod).allocations
        and after.application_of(pod).state is CoreState.COMPLETED
        for pod in Pod
        if before.workload.is_real(pod)
    )


def linked_placeholder_goes_unswapped(before: World, after: World) -> bool:
    request = before.requests[0]
    if not isinstance(request, ReleaseAs) or request.termination is Termination.REPLACED:
        return False
    return before.workload.is_placeholder(request.pod) and before.core.allocations[request.pod].link is not None


def confirmation_finds_no_link(before: World, after: World) -> bool:
    return after.core.has_panicked and any(
        is_released(before, pod) and pod in before.application_of(pod).allocations
        for pod in Pod
        if before.workload.is_placeholder(pod)
    )


def times_out_real_pod(before: World, after: World) -> bool:
    """The timeout takes the application for one that has not started, though it has a real ask."""
    return any(
        pod in before.application_of(pod).requests and pod not in after.application_of(pod).requests
        for pod in Pod
        if before.workload.is_real(pod)
    )


def has_stale_firing(world: World) -> bool:
    return any(application.has_stale_firing for application in world.core.applications.values())


def stopped_timer_runs(before: World, after: World) -> bool:
    return has_stale_firing(before)


def running_timer_takes_real_pod(before: World, after: World) -> bool:
    return not has_stale_firing(before) and times_out_real_pod(before, after)


def pending_placeholder_is_not_counted(before: World, after: World) -> bool:
    return any(
        is_released(before, pod)
        and core_application.is_pending(before, pod)
        and not core_application.is_pending(after, pod)
        and after.application_of(pod).timed_out == before.application_of(pod).timed_out
        for pod in Pod
        if before.workload.is_placeholder(pod)
    )


def timeout_misses_placeholder(before: World, after: World) -> bool:
    """The gang resumes, and the core knows fewer placeholders than the shim makes."""
    return any(
        application.state is CoreState.RESUMING and application.count < size("members")
        for application in after.core.applications.values()
    )


def preemption_ends_reservation(before: World, after: World) -> bool:
    event = before.dispatcher[0]
    if not isinstance(event, ReleaseAppAllocation) or event.termination is not Termination.PREEMPTED:
        return False
    return before.state_of(event.pod) is not ShimState.RUNNING and after.state_of(event.pod) is ShimState.RUNNING


def placeholder_arms_no_timer(before: World, after: World) -> bool:
    """The first placeholder is placed in an application that is Running already."""
    return any(
        before.core.applications[app].state is CoreState.RUNNING
        and after.core.applications[app].placeholder_timer is Timer.OFF
        and len(after.placeholders(app)) > len(before.placeholders(app))
        for app in App
    )
