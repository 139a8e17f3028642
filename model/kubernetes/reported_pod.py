"""The life of a pod as the informer reports it to the scheduler cache."""

from enum import Enum

from statemachine import State, StateMachine

from checker import Lifecycle


class Reported(Enum):
    UNSEEN = "unseen"
    PENDING = "pending"
    BOUND = "bound"
    RUNNING = "running"
    TERMINATED = "terminated"


class Report(Enum):
    PENDING = "report_pending"
    BOUND = "report_bound"
    RUNNING = "report_running"
    TERMINATED = "report_terminated"
    DELETED = "report_deleted"


class ReportedPod(StateMachine):
    """An informer may skip versions and repeat one, but never goes back. A deleted pod's name is reused."""

    unseen = State(value=Reported.UNSEEN, initial=True)
    pending = State(value=Reported.PENDING)
    bound = State(value=Reported.BOUND)
    running = State(value=Reported.RUNNING)
    terminated = State(value=Reported.TERMINATED)

    report_pending = pending.from_(unseen, pending)
    report_bound = bound.from_(unseen, pending, bound)
    report_running = running.from_(unseen, pending, bound, running)
    report_terminated = terminated.from_(pending, bound, running)
    report_deleted = unseen.from_(pending, bound, running, terminated)


REPORTED = Lifecycle(ReportedPod, Reported, Report)
