"""The public API for processes: the names in `__all__`."""

from checker.processes import lowered as _lowered  # noqa: F401  # it tells the lowering of the functions below
from checker.processes.steps import Returning, Step, Steps
from checker.processes.vocabulary import atomically, choose, go, hurry, in_order, is_at, is_blocked, is_running
from checker.sync.channels import Channel
from checker.sync.locks import Mutex, RWMutex

__all__ = [
    "Channel",
    "Mutex",
    "RWMutex",
    "Returning",
    "Step",
    "Steps",
    "atomically",
    "choose",
    "go",
    "hurry",
    "in_order",
    "is_at",
    "is_blocked",
    "is_running",
]
