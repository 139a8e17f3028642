"""Who calls the shim: the pod informer, the dispatcher and the core."""

from model import changes
from model.applications import fixes
from model.applications.messages import (
    AppAccepted,
    ApplicationEvent,
    AppRejected,
    AppUpdated,
    DispatcherEvent,
    FailApplication,
    InformerEvent,
    PodReplayed,
    ReleaseAppAllocation,
    ReleasedAs,
    Response,
    Termination,
)
from model.applications.shim import application
from model.applications.shim.objects import Context
from model.core.application_state import CoreState
from model.core.objects import App
from model.kubernetes import Phase, Pod
from model.kubernetes.events import PodChanged, PodDeleted
from model.scheduler_interface import Existing, New, Rejected, Release
from model.shim import callback, context, scheduler_cache, task
from model.shim.application_state import ShimEvent, ShimState
from model.shim.events import AllocatedTaskEvent, SimpleTaskEvent
from model.shim.scheduler_cache import PodObject
from model.shim.task_state import TaskEvent


def handle_pod(world: Context, event: InformerEvent) -> None:
    """Context.AddPod, UpdatePod and DeletePod."""
    match event:
        case PodChanged(pod, node_name, phase) | PodReplayed(pod, node_name, phase):
            update_pod(world, pod, PodObject(node_name=node_name, phase=phase), isinstance(event, PodChanged))
        case PodDeleted(pod):
            delete_pod(world, pod)


def update_pod(world: Context, pod: Pod, update: PodObject, has_old: bool) -> None:
    """Context.UpdatePod."""
    if not world.workload.is_foreign(pod):
        context.update_pod(world, pod, update)
    elif fixes.YUNIKORN_3317 and world.cache.pods[pod].cached is None:
        update_foreign_pod(world, pod, update, has_old=False)
    else:
        update_foreign_pod(world, pod, update, has_old)


def update_foreign_pod(world: Context, pod: Pod, update: PodObject, has_old: bool) -> None:
    """Context.updateForeignPod. No pod is resized."""
    node = update.node_name
    if update.phase is Phase.TERMINATED:
        if has_old:
            delete_pod(world, pod)
    elif node is not None and scheduler_cache.update_pod(world.cache, pod, update) and not has_old:
        world.request_allocation(Existing(pod, node))


def delete_pod(world: Context, pod: Pod) -> None:
    """Context.DeletePod."""
    if world.workload.is_foreign(pod):
        world.request_allocation(Release(pod))  # Context.deleteForeignPod
        scheduler_cache.remove_pod(world.cache, pod)
    else:
        context.remove_pod(world, pod)


def handle_event(world: Context, event: DispatcherEvent) -> None:
    """Context.TaskEventHandler and ApplicationEventHandler."""
    match event:
        case SimpleTaskEvent(task_event, pod):
            task.handle(world, pod, task_event)
        case AllocatedTaskEvent(pod, node):
            task.handle(world, pod, TaskEvent.ALLOCATED, node)
        case ApplicationEvent(application_event, app):
            application.handle(world, app, application_event)
        case FailApplication(app, fails_pods):
            application.fail(world, app, fails_pods)
        case ReleaseAppAllocation(pod, termination):
            application.release_allocation(world, pod, termination)


def handle_response(world: Context, response: Response) -> None:
    """AsyncRMCallback.UpdateAllocation and UpdateApplication."""
    match response:
        case New(pod, node):
            if callback.finds_task(world, pod):
                context.assume_pod(world, pod, node)
                callback.decide(world, pod, node)
        case Rejected(pod):
            callback.rejected(world, pod)
        case ReleasedAs(pod, termination):
            callback.released(world, pod)
            if termination is not Termination.STOPPED:
                world.dispatcher.push(ReleaseAppAllocation(pod, termination))
        case AppAccepted(app) if world.applications[app].state is not None:
            world.dispatch_to(app, ShimEvent.ACCEPT)
        case AppRejected(app) if world.applications[app].state is not None:
            world.dispatch_to(app, ShimEvent.REJECT)
        case AppUpdated(app, state, is_timeout):
            on_updated(world, app, state, is_timeout)


def on_updated(world: Context, app: App, state: CoreState, is_timeout: bool) -> None:
    """AsyncRMCallback.UpdateApplication, for one of response.Updated."""
    held = world.applications[app]
    if state is CoreState.COMPLETED:
        if not changes.KEEP_LIVE_APPLICATION:
            application.remove(world, app)
        elif held.state is not None:
            held.state = ShimState.COMPLETED
    elif state is CoreState.RESUMING:
        if held.state is ShimState.RESERVING:
            world.dispatch_to(app, ShimEvent.RESUMING)
    else:
        world.dispatcher.push(FailApplication(app, fails_pods=is_timeout))
