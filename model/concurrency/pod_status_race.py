"""pkg/cache/context.go and task.go in apache/yunikorn-k8shim, at 9cab77c1 and, fixed, at 8442770c."""

from checker import Change
from checker.go import Atomic, RWMutex, Variable, go, in_go
from model.shim.task_state import TaskState

YUNIKORN_1874 = Change("YUNIKORN-1874", "the task keeps its own copy of the pod's status, under its lock")

task = RWMutex("task")
pod: Variable[None] = Variable("pod")
pod_status: Variable[None] = Variable("podStatus")
# The state machine has a lock of its own.
state = Atomic("state", TaskState.SCHEDULING)


@in_go("Context.updatePodCondition")
def update_pod_condition() -> bool:
    if state.load() is not TaskState.SCHEDULING:
        return False
    if YUNIKORN_1874:
        with in_go("Task.UpdatePodCondition"), task:
            pod.read()
            pod_status.write()
    else:
        pod.read()  # PodUnderCondition
        pod.write()  # podutil.UpdatePodCondition
    return True


@in_go("Context.HandleContainerStateUpdate")
def inspector() -> None:
    """The core's inspectOutstandingRequests."""
    with in_go("Task.SetTaskSchedulingState"), task:
        pass
    if update_pod_condition():
        pod.read()  # DeepCopy


@in_go("Task.handle")
def dispatcher() -> None:
    """The event TaskAllocated."""
    with task:
        state.store(TaskState.ALLOCATED)
        go(binder)


@in_go("Task.postTaskAllocated")
def binder() -> None:
    with task:
        pod.read()  # DeepCopy
