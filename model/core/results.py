"""What a pick hands to the commit: AllocationResult, in pkg/scheduler/objects/allocation_result.go."""

from enum import Enum
from typing import Annotated, NamedTuple

from checker import Range
from model.core.objects import Ask
from model.kubernetes import Node


class Kind(Enum):
    ALLOCATED = "Allocated"
    ALLOCATED_RESERVED = "AllocatedReserved"
    RESERVED = "Reserved"
    UNRESERVED = "Unreserved"
    # A pick that was overtaken. Go would try the next node or ask, which the model leaves to the next cycle.
    FAILED = "nil"


class Result(NamedTuple):
    kind: Kind
    ask: Ask
    node: Node
    reserved_node: Node | None = None
    cancelled: Annotated[int, Range(0, 3)] = 0
