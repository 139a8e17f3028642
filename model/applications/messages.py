"""What waits in the four queues, beside the messages that `model.shim` has."""

from enum import Enum
from typing import NamedTuple

from model.core.application_state import CoreState
from model.core.objects import App
from model.kubernetes import Node, Phase, Pod
from model.kubernetes.events import PodChanged, PodDeleted
from model.scheduler_interface import Ask, Existing, New, Rejected
from model.shim.application_state import ShimEvent
from model.shim.events import AllocatedTaskEvent, SimpleTaskEvent


class Termination(Enum):
    """si.TerminationType."""

    STOPPED = "STOPPED_BY_RM"
    TIMEOUT = "TIMEOUT"
    PREEMPTED = "PREEMPTED_BY_SCHEDULER"
    REPLACED = "PLACEHOLDER_REPLACED"


class PodReplayed(NamedTuple):
    """The addition by which an informer shows a new handler what it already holds."""

    pod: Pod
    node_name: Node | None
    phase: Phase

    def __str__(self) -> str:
        return f"{self.pod} is shown again: {self.phase.value}, with node {self.node_name or 'none'}"


InformerEvent = PodChanged | PodDeleted | PodReplayed


class ApplicationEvent(NamedTuple):
    event: ShimEvent
    app: App

    def __str__(self) -> str:
        return f"{self.event.value} for {self.app}"


class FailApplication(NamedTuple):
    app: App
    fails_pods: bool  # its text names a reservation's timeout or a rejection

    def __str__(self) -> str:
        return f"FailApplication for {self.app}"


class ReleaseAppAllocation(NamedTuple):
    pod: Pod
    termination: Termination

    def __str__(self) -> str:
        return f"ReleaseAppAllocation for {self.pod}, as {self.termination.value}"


DispatcherEvent = SimpleTaskEvent | AllocatedTaskEvent | ApplicationEvent | FailApplication | ReleaseAppAllocation


class AddApp(NamedTuple):
    app: App
    is_forced: bool
    is_expired: bool  # its creation time is further back than its timeout

    def __str__(self) -> str:
        return f"add {self.app}{', forced' if self.is_forced else ''}"


class RemoveApp(NamedTuple):
    app: App

    def __str__(self) -> str:
        return f"remove {self.app}"


class ReleaseAs(NamedTuple):
    pod: Pod
    termination: Termination

    def __str__(self) -> str:
        return f"release {self.pod} as {self.termination.value}"


Request = Ask | Existing | ReleaseAs | AddApp | RemoveApp


class AppAccepted(NamedTuple):
    app: App

    def __str__(self) -> str:
        return f"{self.app} is accepted"


class AppRejected(NamedTuple):
    app: App

    def __str__(self) -> str:
        return f"{self.app} is rejected"


class AppUpdated(NamedTuple):
    app: App
    state: CoreState
    is_timeout: bool  # its text is ResourceReservationTimeout

    def __str__(self) -> str:
        return f"{self.app} is {self.state.value}"


class ReleasedAs(NamedTuple):
    pod: Pod
    termination: Termination

    def __str__(self) -> str:
        return f"{self.pod} is released as {self.termination.value}"


Response = New | Rejected | ReleasedAs | AppAccepted | AppRejected | AppUpdated
