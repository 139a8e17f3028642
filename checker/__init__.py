"""The public API of shimcheck: `__all__`, `checker.go` and `checker.process`. Every sub-package is private."""

from checker.api import Result, assert_holds, verify
from checker.language.config import Change, size
from checker.language.definition import Box
from checker.language.effects import note, require
from checker.language.errors import CheckError, ModelError
from checker.language.findings import Finding
from checker.language.lifecycle import Lifecycle
from checker.language.markers import Capacity, Embedded, Queue, Range, Sort, Transient
from checker.language.orders import any_order
from checker.language.records import Record
from checker.processes.spec import Spec

__all__ = [
    "Box",
    "Capacity",
    "Change",
    "CheckError",
    "Embedded",
    "Finding",
    "Lifecycle",
    "ModelError",
    "Queue",
    "Range",
    "Record",
    "Result",
    "Sort",
    "Spec",
    "Transient",
    "any_order",
    "assert_holds",
    "note",
    "require",
    "size",
    "verify",
]
