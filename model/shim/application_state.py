"""pkg/cache/application_state.go: the states and events of an application in the shim."""

from enum import Enum

from statemachine import State, StateMachine

from checker import Lifecycle


class ShimState(Enum):
    NEW = "New"
    SUBMITTED = "Submitted"
    ACCEPTED = "Accepted"
    RESERVING = "Reserving"
    RESUMING = "Resuming"
    RUNNING = "Running"
    REJECTED = "Rejected"
    FAILING = "Failing"
    FAILED = "Failed"
    COMPLETED = "Completed"
    KILLING = "Killing"
    KILLED = "Killed"


class ShimEvent(Enum):
    SUBMIT = "SubmitApplication"
    ACCEPT = "AcceptApplication"
    REJECT = "RejectApplication"
    TRY_RESERVE = "TryReserve"
    UPDATE_RESERVATION = "UpdateReservation"
    RESUMING = "ResumingApplication"
    TASK_COMPLETED = "AppTaskCompleted"
    RUN = "RunApplication"
    RELEASE = "ReleaseAppAllocation"
    FAIL = "FailApplication"
    COMPLETE = "CompleteApplication"
    KILL = "KillApplication"
    KILLED = "KilledApplication"


class ShimApplicationMachine(StateMachine):
    """newAppState. No production code sends CompleteApplication or KillApplication."""

    new = State(value=ShimState.NEW, initial=True)
    submitted = State(value=ShimState.SUBMITTED)
    accepted = State(value=ShimState.ACCEPTED)
    reserving = State(value=ShimState.RESERVING)
    resuming = State(value=ShimState.RESUMING)
    running = State(value=ShimState.RUNNING)
    rejected = State(value=ShimState.REJECTED)
    failing = State(value=ShimState.FAILING)
    failed = State(value=ShimState.FAILED, final=True)
    completed = State(value=ShimState.COMPLETED, final=True)
    killing = State(value=ShimState.KILLING)
    killed = State(value=ShimState.KILLED, final=True)

    SubmitApplication = new.to(submitted)
    AcceptApplication = submitted.to(accepted)
    RejectApplication = submitted.to(rejected)
    TryReserve = accepted.to(reserving)
    UpdateReservation = reserving.to(reserving)
    ResumingApplication = reserving.to(resuming)
    AppTaskCompleted = resuming.to(resuming)
    RunApplication = running.from_(accepted, reserving, resuming, running)
    ReleaseAppAllocation = running.from_(running, accepted, reserving) | failing.to(failing) | resuming.to(resuming)
    FailApplication = failing.from_(submitted, accepted, running, reserving) | failed.from_(failing, rejected)
    CompleteApplication = running.to(completed)
    KillApplication = killing.from_(accepted, running, reserving)
    KilledApplication = killing.to(killed)


SHIM_APPLICATION = Lifecycle(ShimApplicationMachine, ShimState, ShimEvent)


class ShimApplication(Enum):
    """The states that `tasks` and `shim` tell apart."""

    RUNNING = "Running"  # or Accepted, which differs only in that the scheduling loop has yet to start on the tasks
    ABSENT = "absent"
    NEW = "New"
    SUBMITTED = "Submitted"
    COMPLETED = "Completed"  # only with keep-live-application
