"""Lowers the operations on a queue."""

from collections.abc import Callable
from itertools import pairwise

from checker.ir import exprs, places
from checker.ir.builder import Builder
from checker.ir.nodes import Halt, Var
from checker.ir.values import Place, Scalar, Value
from checker.language.shapes import QueueShape


def push(builder: Builder, queue: Place, item: Value) -> None:
    end = places.load(builder, places.length(queue))
    places.assign(builder, places.length(queue), Scalar(exprs.binary("add", end.expr, exprs.integer(1))))
    places.assign(builder, places.slot(queue, end.expr), item)


def peek(builder: Builder, queue: Place) -> Value:
    builder.stop_if(exprs.binary("eq", places.load(builder, places.length(queue)).expr, exprs.integer(0)), Halt.ERROR)
    return places.read(builder, places.slot(queue, exprs.integer(0)))


def pop(builder: Builder, queue: Place) -> Value:
    """Items move up and the last slot is reset, so that equal queues have equal cells."""
    assert isinstance(queue.shape, QueueShape)
    item = peek(builder, queue)
    slots = [places.slot(queue, exprs.integer(position)) for position in range(places.slots_of(queue.shape))]
    for target, source in pairwise(slots):
        places.copy_into(builder, target, source)
    places.clear(builder, slots[-1])
    count = places.length(queue)
    assert isinstance(count.tree, Var)
    places.store(
        builder, count.tree, count.index, exprs.binary("sub", places.load(builder, count).expr, exprs.integer(1))
    )
    return item


METHODS: dict[str, Callable[..., Value | None]] = {"push": push, "peek": peek, "pop": pop, "clear": places.clear}
