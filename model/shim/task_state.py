"""pkg/cache/task_state.go: the states and events of a task."""

from enum import Enum

from statemachine import State, StateMachine

from checker import Lifecycle


class TaskState(Enum):
    NEW = "New"
    PENDING = "Pending"
    SCHEDULING = "Scheduling"
    ALLOCATED = "Allocated"
    REJECTED = "Rejected"
    BOUND = "Bound"
    KILLING = "Killing"
    KILLED = "Killed"
    FAILED = "Failed"
    COMPLETED = "Completed"


class TaskEvent(Enum):
    INIT = "InitTask"
    SUBMIT = "SubmitTask"
    ALLOCATED = "TaskAllocated"
    REJECTED = "TaskRejected"
    BOUND = "TaskBound"
    COMPLETE = "CompleteTask"
    FAIL = "TaskFail"
    KILL = "KillTask"
    KILLED = "TaskKilled"


class TaskMachine(StateMachine):
    """eventDesc. No production code sends KillTask, so Killing and Killed are never reached."""

    new = State(value=TaskState.NEW, initial=True)
    pending = State(value=TaskState.PENDING)
    scheduling = State(value=TaskState.SCHEDULING)
    allocated = State(value=TaskState.ALLOCATED)
    rejected = State(value=TaskState.REJECTED)
    bound = State(value=TaskState.BOUND)
    killing = State(value=TaskState.KILLING)
    killed = State(value=TaskState.KILLED)
    failed = State(value=TaskState.FAILED)
    completed = State(value=TaskState.COMPLETED)

    InitTask = new.to(pending)
    SubmitTask = pending.to(scheduling)
    TaskAllocated = scheduling.to(allocated) | completed.to(completed)
    TaskBound = allocated.to(bound)
    CompleteTask = completed.from_(
        new, pending, scheduling, allocated, rejected, bound, killing, killed, failed, completed
    )
    KillTask = killing.from_(pending, scheduling, allocated, bound)
    TaskKilled = killing.to(killed)
    TaskRejected = rejected.from_(new, pending, scheduling)
    TaskFail = failed.from_(new, pending, scheduling, rejected, allocated)


TASK = Lifecycle(TaskMachine, TaskState, TaskEvent)
TERMINATED = (TaskState.REJECTED, TaskState.KILLED, TaskState.FAILED, TaskState.COMPLETED)
