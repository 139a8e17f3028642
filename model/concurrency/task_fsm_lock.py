"""pkg/cache/task.go and its callers in apache/yunikorn-k8shim, with the locks of looplab/fsm v1.0.3.

One task of a Running application at 23b6b47f, from New until its pod is deleted.
"""

from enum import Enum

from checker import Change
from checker.go import Channel, Mutex, RWMutex, Variable, choose, go, in_go
from model.changes import MARK_ONLY_SCHEDULING, NO_BOUND_PODS
from model.shim.task_state import TASK, TaskEvent, TaskState

BEFORE_2884 = Change("before-YUNIKORN-2884", "as in v1.9.0: a failed bind fails the task, and sets no state itself")
CHECK_APP_STATE = Change(
    "check-app-state", "proposed: shouldAppRelease drops the task's lock only while the application is New or Submitted"
)
KEEP_TASK_LOCK = Change("keep-task-lock", "what if: shouldAppRelease kept the task's lock to lock the application")
MARK_UNDER_LOCK = Change("mark-under-lock", "proposed: MarkPreviouslyAllocated locks the task before it sets the state")
NO_BIND_FAILURE = Change("no-bind-failure", "what if: every bind succeeds")
LATE_DELETE = Change("late-delete", "what if: the pod is deleted only after its task has been submitted")


# The part of the task machine that is followed here: every read of the state branches on all of them.
class State(Enum):
    NEW = TaskState.NEW.value
    PENDING = TaskState.PENDING.value
    SCHEDULING = TaskState.SCHEDULING.value
    ALLOCATED = TaskState.ALLOCATED.value
    BOUND = TaskState.BOUND.value
    COMPLETED = TaskState.COMPLETED.value


class Event(Enum):
    INIT = TaskEvent.INIT.value
    SUBMIT = TaskEvent.SUBMIT.value
    ALLOCATED = TaskEvent.ALLOCATED.value
    COMPLETE = TaskEvent.COMPLETE.value
    RELEASE = "ReleaseAppAllocation"  # an event of the application


TRANSITIONS: dict[tuple[Event, State], State] = {
    (event, state): State(TASK.after(TaskState(state.value), TaskEvent(event.value)).value)
    for event in Event
    for state in State
    if event is not Event.RELEASE and TASK.can(TaskState(state.value), TaskEvent(event.value))
}

task, app = RWMutex("task"), RWMutex("app")
state_mu, event_mu = RWMutex("stateMu"), Mutex("eventMu")
current = Variable("current", State.NEW)
# Whether the application's map has the task.
task_map = Variable("taskMap", True)
events = Channel("eventChan", capacity=3, values=(Event.SUBMIT, Event.ALLOCATED, Event.COMPLETE, Event.RELEASE))


@in_go("FSM.Current")
def get_state() -> State:
    with state_mu.reading():
        return current.read()


@in_go("FSM.SetState")
def set_state(state: State) -> None:
    with state_mu:
        current.write(state)


@in_go("FSM.Can")
def can(event: Event) -> bool:
    with event_mu, state_mu.reading():
        return (event, current.read()) in TRANSITIONS


@in_go("FSM.Event")
def fire(event: Event) -> None:
    event_mu.lock()
    state_mu.rlock()
    source = current.read()
    target = TRANSITIONS.get((event, source))
    if target is None:
        state_mu.runlock()
        event_mu.unlock()
        return
    if target is State.COMPLETED:
        release_allocation()
    state_mu.runlock()
    if target is not source:
        with state_mu:
            current.write(target)
    event_mu.unlock()
    if target is not source:
        enter(target)
    with state_mu.reading():
        pass  # two deferred calls


def release_allocation() -> None:
    """The hooks beforeTaskCompleted and, for a task that is Completed, beforeTaskAllocated."""
    should_app_release()
    # The state is asked for only to decide whether to log.
    with in_go("FSM.Current"), state_mu.reading():
        pass


def enter(state: State) -> None:
    if state is State.PENDING:
        events.send(Event.SUBMIT)
    elif state is State.SCHEDULING:
        go(callback, at_most=1)
        if LATE_DELETE:
            go(informer, at_most=1)
    elif state is State.ALLOCATED:
        go(binder, at_most=1)


@in_go("Task.shouldAppRelease")
def should_app_release() -> None:
    if CHECK_APP_STATE:
        return  # The application is Running. Its state machine has locks of its own.
    if not KEEP_TASK_LOCK:
        task.unlock()
    with in_go("Application.tryAddReleasableTask"), app:
        pass
    if not KEEP_TASK_LOCK:
        task.lock()


@in_go("Task.handle")
def handle(event: Event) -> None:
    with task:
        fire(event)


@in_go("Task.canHandle")
def can_handle(event: Event) -> bool:
    with task.reading():
        return can(event)


def mark_bound() -> None:
    if not MARK_ONLY_SCHEDULING or get_state() is State.SCHEDULING:
        set_state(State.BOUND)


@in_go("Task.MarkPreviouslyAllocated")
def mark_previously_allocated() -> None:
    if not MARK_UNDER_LOCK:
        mark_bound()
    with task:
        if MARK_UNDER_LOCK:
            mark_bound()


@in_go("Task.rescheduleOnBindFailure")
def reschedule_on_bind_failure() -> None:
    with task:
        if get_state() is not State.SCHEDULING:
            set_state(State.SCHEDULING)


@in_go("Application.GetTask")
def has_task() -> bool:
    with app.reading():
        return task_map.read()


@in_go("Application.handleReleaseAppAllocationEvent")
def release_app_allocation() -> None:
    """It stands for every application event that locks a task. All of them run in the dispatcher."""
    with app:
        if task_map.read():
            with in_go("Task.setTaskTerminationType"), task:
                pass


@in_go("Context.TaskEventHandler")
def dispatch(event: Event) -> None:
    if event is Event.RELEASE:
        release_app_allocation()
    elif has_task() and can_handle(event):
        handle(event)


@in_go("dispatcher.Start")
def dispatcher() -> None:
    while True:
        dispatch(events.recv(idle=True)[0])


@in_go("Application.Schedule")
def scheduler() -> None:
    with in_go("Application.GetNewTasks"), app.reading():
        is_new = get_state() is State.NEW
    if is_new:
        handle(Event.INIT)
    with in_go("Application.removeCompletedTasks"), app:
        if get_state() is State.COMPLETED:
            task_map.write(False)


@in_go("Context.notifyTaskComplete")
def informer() -> None:
    """The pod is deleted, or ends."""
    events.send(Event.COMPLETE)


@in_go("AsyncRMCallback.UpdateAllocation")
def callback() -> None:
    """The core answers the submission, and may later take the allocation back."""
    if not has_task():
        return
    with in_go("Task.setAllocationKey"), task:
        pass
    with in_go("Task.GetTaskPod"), task.reading():
        is_bound = not NO_BOUND_PODS and choose(False, True, what="the pod names a node")
    if is_bound:
        mark_previously_allocated()
    else:
        events.send(Event.ALLOCATED)
    if choose(False, True, what="the core preempts the pod"):
        events.send(Event.RELEASE)


@in_go("Task.postTaskAllocated")
def binder() -> None:
    with task:
        has_failed = not NO_BIND_FAILURE and choose(False, True, what="the bind fails")
        if has_failed and BEFORE_2884:
            events.send(Event.COMPLETE)  # for TaskFail, which locks in the same way
    if has_failed and not BEFORE_2884:
        reschedule_on_bind_failure()
