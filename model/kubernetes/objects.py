"""Pods and nodes, and the life of a pod."""

from enum import Enum

from statemachine import State, StateMachine

from checker import Lifecycle, Sort


class Pod(Sort, size="pods"):
    """A pod's UID, which is also its task's id and its allocation key."""


class Node(Sort, size="nodes"):
    """A node's name."""


class Phase(Enum):
    """Status.Phase. The shim treats Succeeded and Failed alike."""

    PENDING = "Pending"
    RUNNING = "Running"
    TERMINATED = "Terminated"


class Life(Enum):
    ABSENT = "absent"
    PENDING = "pending"
    BOUND = "bound"
    RUNNING = "running"
    TERMINATED = "terminated"
    DELETED = "deleted"


class Write(Enum):
    CREATE = "create"
    CREATE_BOUND = "create_bound"
    BIND = "bind"
    START = "start"
    TOUCH = "touch"
    FINISH = "finish"
    DELETE = "delete"


class ApiServerPod(StateMachine):
    """A pod as the API server holds it. One that is created again has a new UID, so deleted is final."""

    absent = State(value=Life.ABSENT, initial=True)
    pending = State(value=Life.PENDING)
    bound = State(value=Life.BOUND)
    running = State(value=Life.RUNNING)
    terminated = State(value=Life.TERMINATED)
    deleted = State(value=Life.DELETED, final=True)

    create = absent.to(pending)
    create_bound = absent.to(bound)
    bind = pending.to(bound) | terminated.to(terminated)
    start = bound.to(running)
    touch = pending.to(pending) | bound.to(bound) | running.to(running) | terminated.to(terminated)
    finish = terminated.from_(pending, bound, running)
    delete = deleted.from_(pending, bound, running, terminated)


POD = Lifecycle(ApiServerPod, Life, Write)
