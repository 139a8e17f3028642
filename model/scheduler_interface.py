"""apache/yunikorn-scheduler-interface: what the shim and the core tell each other."""

from enum import Enum
from typing import NamedTuple

from model.kubernetes import Node, Pod


class Ask(NamedTuple):
    pod: Pod


class Existing(NamedTuple):
    """An allocation that names its node."""

    pod: Pod
    node: Node


class Release(NamedTuple):
    pod: Pod


class Rollback(NamedTuple):
    """A release of type SCHEDULING_FAILED_ON_RM."""

    pod: Pod


class AddApplication(NamedTuple): ...


class RemoveApplication(NamedTuple): ...


# si.AllocationRequest, and the si.ApplicationRequest that shares its queue.
AllocationRequest = Ask | Existing | Release | Rollback | AddApplication | RemoveApplication


class NodeAction(Enum):
    CREATE = "Create"  # CREATE_DRAIN
    ENABLE = "Enable"  # DRAIN_TO_SCHEDULABLE
    DECOMMISSION = "Decommission"


class NodeRequest(NamedTuple):
    """si.NodeRequest."""

    action: NodeAction
    node: Node


class New(NamedTuple):
    """An allocation from the scheduling cycle."""

    pod: Pod
    node: Node


class Echo(NamedTuple):
    """The new allocation that answers an Existing."""

    pod: Pod
    node: Node


class Rejected(NamedTuple):
    pod: Pod


class Released(NamedTuple):
    pod: Pod


class NodeEmptied(NamedTuple):
    """One response that releases all the pods of a removed node."""


class NodeAccepted(NamedTuple):
    node: Node


class ApplicationAccepted(NamedTuple): ...


class ApplicationCompleted(NamedTuple): ...


# si.AllocationResponse, NodeResponse and ApplicationResponse.
Reply = New | Echo | Rejected | Released | NodeEmptied | NodeAccepted | ApplicationAccepted | ApplicationCompleted
