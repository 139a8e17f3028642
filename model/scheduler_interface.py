"""apache/yunikorn-scheduler-interface: what the shim and the core tell each other."""

from enum import Enum
from typing import NamedTuple

from model.kubernetes import Node, Pod


class Asking(Enum):
    ASK = "Ask"
    EXISTING = "Existing"  # an allocation that names its node
    RELEASE = "Release"
    ROLLBACK = "Rollback"  # a release of type SCHEDULING_FAILED_ON_RM
    ADD_APPLICATION = "AddApplication"
    REMOVE_APPLICATION = "RemoveApplication"


class AllocationRequest(NamedTuple):
    """si.AllocationRequest, or the si.ApplicationRequest that shares its queue."""

    kind: Asking
    pod: Pod | None = None
    node: Node | None = None


class NodeAction(Enum):
    CREATE = "Create"  # CREATE_DRAIN
    ENABLE = "Enable"  # DRAIN_TO_SCHEDULABLE
    DECOMMISSION = "Decommission"


class NodeRequest(NamedTuple):
    """si.NodeRequest."""

    action: NodeAction
    node: Node
