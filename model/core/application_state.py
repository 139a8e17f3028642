"""pkg/scheduler/objects/application_state.go: the states and events of an application in the core."""

from enum import Enum

from statemachine import State, StateMachine

from checker import Lifecycle


class CoreState(Enum):
    NEW = "New"
    ACCEPTED = "Accepted"
    RUNNING = "Running"
    RESUMING = "Resuming"
    COMPLETING = "Completing"
    COMPLETED = "Completed"
    FAILING = "Failing"
    FAILED = "Failed"
    REJECTED = "Rejected"
    EXPIRED = "Expired"


class CoreEvent(Enum):
    RUN = "RunApplication"
    COMPLETE = "CompleteApplication"
    FAIL = "FailApplication"
    RESUME = "ResumeApplication"
    REJECT = "RejectApplication"
    EXPIRE = "ExpireApplication"


class CoreApplicationMachine(StateMachine):
    """eventDesc. The partition lists no application that is Rejected or Expired."""

    new = State(value=CoreState.NEW, initial=True)
    accepted = State(value=CoreState.ACCEPTED)
    running = State(value=CoreState.RUNNING)
    resuming = State(value=CoreState.RESUMING)
    completing = State(value=CoreState.COMPLETING)
    completed = State(value=CoreState.COMPLETED)
    failing = State(value=CoreState.FAILING)
    failed = State(value=CoreState.FAILED)
    rejected = State(value=CoreState.REJECTED)
    expired = State(value=CoreState.EXPIRED, final=True)

    RunApplication = accepted.from_(new, resuming) | running.from_(accepted, running, completing)
    CompleteApplication = completing.from_(accepted, running) | completing.to(completed)
    FailApplication = failing.from_(new, accepted, running) | failing.to(failed)
    ResumeApplication = resuming.from_(new, accepted)
    RejectApplication = new.to(rejected)
    ExpireApplication = expired.from_(completed, failed, rejected)


CORE_APPLICATION = Lifecycle(CoreApplicationMachine, CoreState, CoreEvent)
