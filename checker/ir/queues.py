"""Lowers the operations on a queue."""

from collections.abc import Callable
from itertools import pairwise

from checker.ir import exprs, places
from checker.ir.builder import Builder
from checker.ir.nodes import Const, Expr, Halt, Var
from checker.ir.values import Place, Scalar, Static, Value, as_scalar, describe, scalar_type
from checker.language.errors import ModelError
from checker.language.shapes import QueueShape

_FIRST = Static(0)


def push(builder: Builder, queue: Place, item: Value) -> None:
    end = places.load(builder, places.length(queue))
    places.assign(builder, places.length(queue), Scalar(exprs.binary("add", end.expr, exprs.integer(1))))
    places.assign(builder, places.slot(queue, end.expr), item)


def item(builder: Builder, queue: Place, index: Value) -> Value:
    """`queue[index]`"""
    return places.read(builder, places.slot(queue, _position(builder, queue, index)))


def replace(builder: Builder, queue: Place, index: Value, value: Value) -> None:
    """`queue[index] = value`. The value is checked before the index."""
    assert isinstance(queue.shape, QueueShape)
    checked = places.new_local(builder, queue.shape.item)
    places.assign(builder, checked, value)
    places.copy_into(builder, places.slot(queue, _position(builder, queue, index)), checked)


def delete(builder: Builder, queue: Place, index: Value) -> None:
    """`del queue[index]`"""
    _remove(builder, queue, _position(builder, queue, index))


def peek(builder: Builder, queue: Place) -> Value:
    return item(builder, queue, _FIRST)


def pop(builder: Builder, queue: Place) -> Value:
    first = peek(builder, queue)
    _remove(builder, queue, exprs.integer(0))
    return first


def _position(builder: Builder, queue: Place, index: Value) -> Expr:
    """The slot that an index names. One that names no item is an error in the model."""
    assert isinstance(queue.shape, QueueShape)
    if scalar_type(index) is not int:
        raise ModelError(f"a queue's index is {describe(index)}", "Use one integer, such as queue[0] or queue[-1].")
    given, zero = as_scalar(builder.name(index), int).expr, exprs.integer(0)
    count, slots = places.load(builder, places.length(queue)).expr, places.slots_of(queue.shape)
    if isinstance(given, Const):
        needed = given.value + 1 if given.value >= 0 else -given.value
        is_short = exprs.TRUE if needed > slots else exprs.binary("lt", count, exprs.integer(needed))
        builder.stop_if(is_short, Halt.ERROR)
        return given if given.value >= 0 else builder.let(exprs.binary("add", count, given), int)
    from_end = exprs.binary("lt", given, zero)
    position = builder.let(exprs.binary("add", given, exprs.choose(from_end, count, zero)), int)
    builder.stop_if(exprs.any_of([exprs.binary("lt", position, zero), exprs.binary("le", count, position)]), Halt.ERROR)
    return position


def _remove(builder: Builder, queue: Place, position: Expr) -> None:
    """Later items move up and the last slot is reset, so that equal queues have equal cells."""
    assert isinstance(queue.shape, QueueShape)
    slots = [places.slot(queue, exprs.integer(number)) for number in range(places.slots_of(queue.shape))]
    for target, source in pairwise(slots):

        def move(target: Place = target, source: Place = source) -> None:
            places.copy_into(builder, target, source)

        builder.when(exprs.binary("le", position, target.index[-1]), move)
    places.clear(builder, slots[-1])
    count = places.length(queue)
    assert isinstance(count.tree, Var)
    places.store(
        builder, count.tree, count.index, exprs.binary("sub", places.load(builder, count).expr, exprs.integer(1))
    )


METHODS: dict[str, Callable[..., Value | None]] = {"push": push, "peek": peek, "pop": pop, "clear": places.clear}
