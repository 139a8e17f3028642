"""The shim's applications, and how its tasks reach them."""

from enum import Enum
from typing import Annotated, ClassVar

from checker import Capacity, Queue, Range, Record, Transient, note
from model.applications import fixes
from model.applications.messages import ApplicationEvent, DispatcherEvent, ReleaseAs, Request, Termination
from model.applications.workload import Workload
from model.core.objects import App
from model.kubernetes import Node, Pod
from model.scheduler_interface import AllocationRequest, Ask, Existing, Release
from model.shim.application_state import SHIM_APPLICATION, ShimApplication, ShimEvent, ShimState
from model.shim.events import AllocatedTaskEvent, SimpleTaskEvent
from model.shim.task import Binder, Shim
from model.shim.task_state import TaskEvent, TaskState

UNACCEPTED = (ShimState.NEW, ShimState.SUBMITTED)


class Application(Record):
    """Its first pod decides both flags."""

    state: ShimState | None  # None if the context does not hold it
    is_forced: bool
    is_expired: bool


class PlaceholderManager(Record):
    """The goroutines that hold the manager's lock or wait for it."""

    to_count: set[App]  # createAppPlaceholders has yet to start
    creating: App | None
    missing: Annotated[int, Range(0, "members")]
    to_clean: dict[App, Annotated[int, Range(0, 2)]]


class Startup(Enum):
    """The next step of Context.InitializeState."""

    DONE = "done"
    REGISTER_PODS = "registerPods"
    ADD_HANDLERS = "AddSchedulingEventHandlers"
    FINALIZE_PODS = "finalizePods"


class Context(Shim):
    BINDS_APART: ClassVar[bool] = False

    workload: Workload
    applications: dict[App, Application]
    terminations: dict[Pod, Termination]  # Task.terminationType
    manager: PlaceholderManager
    startup: Startup
    listed_at_startup: set[Pod]
    dispatcher: Annotated[Queue[DispatcherEvent], Capacity("queue")]
    requests: Annotated[Queue[Request], Capacity("queue")]

    # Not stored: `applications` stands for the first, a bind ends within its step, and no property reads the last.
    application: Annotated[ShimApplication, Transient]
    binders: Annotated[dict[Pod, Binder], Transient]
    ever_failed: Annotated[set[Pod], Transient]

    def create_pod(self, pod: Pod) -> None:
        """KubeClient.Create."""
        raise NotImplementedError

    def unused_placeholder(self) -> Pod | None:
        """The UID that the API server would give a new placeholder, if it has one left."""
        raise NotImplementedError

    def delete_pod(self, pod: Pod) -> None:
        """KubeClient.Delete."""
        raise NotImplementedError

    def fail_pod(self, pod: Pod) -> None:
        """KubeClient.UpdateStatus, with the phase Failed."""
        raise NotImplementedError

    def is_live(self, pod: Pod) -> bool:
        """Only to leave out a call of the API server that would change nothing."""
        raise NotImplementedError

    def state_of(self, pod: Pod) -> ShimState | None:
        return self.applications[self.workload.app_of(pod)].state

    def tasks_of(self, app: App) -> set[Pod]:
        return {pod for pod in Pod if self.tasks[pod].state is not None and self.workload.pods[pod].app is app}

    def placeholder_tasks(self, app: App) -> set[Pod]:
        """Application.getPlaceHolderTasks."""
        return {pod for pod in self.tasks_of(app) if self.workload.is_placeholder(pod)}

    def dispatch(self, pod: Pod, event: TaskEvent, node: Node | None = None) -> None:
        self.dispatcher.push(SimpleTaskEvent(event, pod) if node is None else AllocatedTaskEvent(pod, node))

    def dispatch_to(self, app: App, event: ShimEvent) -> None:
        self.dispatcher.push(ApplicationEvent(event, app))

    def request_allocation(self, request: AllocationRequest) -> None:
        if isinstance(request, Release):
            self.requests.push(ReleaseAs(request.pod, self.terminations[request.pod]))
        else:
            assert isinstance(request, Ask | Existing)
            self.requests.push(request)

    def ensure_application(self, pod: Pod, pod_node: Node | None) -> None:
        """getAppMetadata, and Context.addApplication."""
        app = self.workload.app_of(pod)
        if self.applications[app].state is None:
            note(f"{pod} creates {app}")
            self.applications[app] = Application(
                state=SHIM_APPLICATION.initial,
                is_forced=pod_node is not None,
                is_expired=self.workload.pods[pod].is_old,
            )

    def defers_release(self, pod: Pod) -> bool:
        """Application.tryAddReleasableTask."""
        return bool(fixes.YUNIKORN_3089) and self.state_of(pod) in UNACCEPTED

    def is_application_current(self, pod: Pod) -> bool:
        return self.state_of(pod) not in UNACCEPTED and self.state_of(pod) is not ShimState.COMPLETED

    def notify_task_complete(self, pod: Pod) -> None:
        """Context.notifyTaskComplete."""
        if self.state_of(pod) is not None:
            self.dispatch(pod, TaskEvent.COMPLETE)
        if self.state_of(pod) is ShimState.RESUMING:
            self.dispatch_to(self.workload.app_of(pod), ShimEvent.TASK_COMPLETED)

    def on_task_bound(self, pod: Pod, is_marked: bool) -> None:
        """Task.postTaskBound, and the end of Task.MarkPreviouslyAllocated."""
        if is_marked and not fixes.YUNIKORN_1597:
            self.tasks[pod].state = TaskState.ALLOCATED
        elif self.workload.is_placeholder(pod):
            self.dispatch_to(self.workload.app_of(pod), ShimEvent.UPDATE_RESERVATION)

    def on_task_dropped(self, pod: Pod) -> None:
        self.terminations[pod] = Termination.STOPPED
