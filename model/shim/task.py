"""pkg/cache/task.go: what a task does on each event."""

from typing import Annotated, ClassVar

from checker import Record, Transient, note
from model import changes
from model.kubernetes import Node, Pod
from model.scheduler_interface import Ask, Existing, Release, Rollback
from model.shim import scheduler_cache
from model.shim.application_state import ShimApplication
from model.shim.links import Links
from model.shim.scheduler_cache import Cache
from model.shim.task_state import TASK, TaskEvent, TaskState

# With more pods there are too many orders to try, and a loop over them takes one.
MOST_SHUFFLED = 4


class Task(Record):
    state: TaskState | None  # None if the application has no task for the pod
    node: Node | None  # Task.nodeName
    pod_node: Node | None  # Task.pod.Spec.NodeName
    release_deferred: bool  # it is in Application.releaseableTasks


class Binder(Record):
    """What the goroutine of postTaskAllocated holds until it has called Bind. Others can change it."""

    node: Node | None  # None if there is no such goroutine
    task_swept: bool  # it holds a task that the application has dropped
    doubled: bool  # a second one was started before this one made its call


class Shim(Links):
    """What a task can reach through its context: the state of the shim, with one application."""

    # Whether a bind goroutine takes steps of its own, and can roll an allocation back.
    BINDS_APART: ClassVar[bool] = True
    # Whether messages wait in queues, so that their order shows.
    HAS_QUEUES: ClassVar[bool] = False

    cache: Cache
    application: ShimApplication
    tasks: dict[Pod, Task]
    binders: dict[Pod, Binder]
    ever_failed: set[Pod]  # only a property reads this
    # The node of an Existing that the shim sent in this step.
    reported_on: Annotated[dict[Pod, Node | None], Transient]

    def application_is(self, state: ShimApplication) -> bool:
        """A constant without app-completion, so that the other searches do not pay for the question."""
        return self.application is state if changes.APP_COMPLETION else state is ShimApplication.RUNNING

    # What a task asks of its application. A world with several applications answers for that of the pod.

    def ensure_application(self, pod: Pod, pod_node: Node | None) -> None:
        """Context.addApplication."""
        if self.application_is(ShimApplication.ABSENT):
            self.application = ShimApplication.NEW

    def defers_release(self, pod: Pod) -> bool:
        """Application.tryAddReleasableTask."""
        return self.application_is(ShimApplication.NEW) or self.application_is(ShimApplication.SUBMITTED)

    def is_application_current(self, pod: Pod) -> bool:
        """Whether the core has accepted it, and not completed it since."""
        return self.application_is(ShimApplication.RUNNING)

    def notify_task_complete(self, pod: Pod) -> None:
        """Context.notifyTaskComplete."""
        if not self.application_is(ShimApplication.ABSENT):
            self.dispatch(pod, TaskEvent.COMPLETE)

    def on_task_bound(self, pod: Pod, is_marked: bool) -> None:
        """Only a placeholder does anything."""

    def is_binding(self, pod: Pod) -> bool:
        """Whether a goroutine of Task.postTaskAllocated has yet to end."""
        return self.binders[pod].node is not None


def handle(world: Shim, pod: Pod, event: TaskEvent, node: Node | None = None) -> None:
    """Context.TaskEventHandler, Task.handle and the callbacks of task_state.go."""
    task = world.tasks[pod]
    source = task.state
    if source is None or not TASK.can(source, event):
        note(f"{event.value} is dropped: the task of {pod} cannot take it")
        return
    if changes.KEEP_LIVE_APPLICATION and event is TaskEvent.REJECTED:
        if not world.is_application_current(pod):
            note("the rejection is ignored: it answers a request of the application that was completed")
            return

    if event is TaskEvent.ALLOCATED:
        task.node = node
        if source is TaskState.COMPLETED:
            release(world, pod)
    elif event is TaskEvent.FAIL:
        world.ever_failed.add(pod)
        release(world, pod)
    elif event is TaskEvent.COMPLETE and (changes.YUNIKORN_45 or source is not TaskState.SCHEDULING):
        release(world, pod)

    state = task.state = TASK.after(source, event)

    if state is TaskState.PENDING:
        world.dispatch(pod, TaskEvent.SUBMIT)
    elif state is TaskState.ALLOCATED:
        start_binder(world, pod)
    elif state is TaskState.BOUND:
        world.on_task_bound(pod, is_marked=False)
    elif state is TaskState.REJECTED:
        world.dispatch(pod, TaskEvent.FAIL)
    if event is TaskEvent.SUBMIT:
        report(world, pod)


def report(world: Shim, pod: Pod) -> None:
    """Task.updateAllocation. A node name in the task's pod is taken as proof that the pod is bound."""
    node = world.tasks[pod].pod_node
    if node is None:
        world.request_allocation(Ask(pod))
    else:
        note(f"the shim reports {pod} to the core as an existing allocation on {node}")
        world.reported_on[pod] = node
        world.request_allocation(Existing(pod, node))


def release(world: Shim, pod: Pod) -> None:
    """Task.releaseAllocation."""
    if world.defers_release(pod):
        note(f"the release of {pod} is deferred until the core has accepted the application")
        world.tasks[pod].release_deferred = True
    else:
        world.request_allocation(Release(pod))


def start_binder(world: Shim, pod: Pod) -> None:
    """Task.postTaskAllocated, up to its `go`. A second goroutine that is about to bind takes the first one's place."""
    binder = world.binders[pod]
    if binder.node is not None:
        binder.doubled = True
    else:
        world.go_bind(pod)
    binder.node, binder.task_swept = world.tasks[pod].node, False


def mark_previously_allocated(world: Shim, pod: Pod, node: Node) -> None:
    """Task.MarkPreviouslyAllocated. It bypasses the state machine, and binds nothing."""
    task = world.tasks[pod]
    if changes.MARK_ONLY_SCHEDULING and task.state is not TaskState.SCHEDULING:
        return
    if world.BINDS_APART and changes.MARK_CHECKS_NODE and task.pod_node != node:
        forget(world, pod)
        send_rollback(world, pod)
        return
    note(f"the task's pod names a node, so the task of {pod} is marked Bound without a bind")
    task.state, task.node = TaskState.BOUND, node
    world.on_task_bound(pod, is_marked=True)


def reset(task: Task) -> None:
    """The first half of Task.rescheduleOnBindFailure. It bypasses the state machine."""
    if task.state is TaskState.ALLOCATED or not changes.RESET_ONLY_ALLOCATED:
        task.state, task.node = TaskState.SCHEDULING, None


def forget(world: Shim, pod: Pod) -> None:
    """Context.ForgetPod."""
    if world.cache.pods[pod].cached is not None:
        scheduler_cache.forget_pod(world.cache, pod)


def send_rollback(world: Shim, pod: Pod) -> None:
    """The last step of Task.rollbackAllocation."""
    world.request_allocation(Rollback(pod))


def node_to_bind(world: Shim, pod: Pod) -> Node | None:
    """Before YUNIKORN-2884 the goroutine reads the task's node when it runs, not when it is started."""
    binder = world.binders[pod]
    return binder.node if changes.YUNIKORN_2884 or binder.task_swept else world.tasks[pod].node
