"""Lowers the operations on a queue."""

from collections.abc import Callable

from checker.ir import exprs, places
from checker.ir.builder import Builder
from checker.ir.nodes import Clear, Const, Declare, Delete, Expr, Halt, Push, QueueCells, Replace, Store, Var, walk
from checker.ir.values import Place, Scalar, Static, Value, as_scalar, describe, scalar_type
from checker.language.errors import ModelError
from checker.language.shapes import QueueShape, Shape

_FIRST = Static(0)


def push(builder: Builder, queue: Place, item: Value) -> None:
    cells, count = _cells(builder, queue), places.length(queue)
    _checked(builder, count.shape, Scalar(exprs.binary("add", places.load(builder, count).expr, exprs.integer(1))))
    builder.emit(Push(cells, _as_item(builder, queue, item)))


def item(builder: Builder, queue: Place, index: Value) -> Value:
    """`queue[index]`"""
    return places.read(builder, places.slot(queue, _position(builder, queue, index)))


def replace(builder: Builder, queue: Place, index: Value, value: Value) -> None:
    """`queue[index] = value`. The index is checked before the value."""
    builder.emit(Replace(_cells(builder, queue), _position(builder, queue, index), _as_item(builder, queue, value)))


def delete(builder: Builder, queue: Place, index: Value) -> None:
    """`del queue[index]`"""
    builder.emit(Delete(_cells(builder, queue), _position(builder, queue, index)))


def clear(builder: Builder, queue: Place) -> None:
    builder.emit(Clear(_cells(builder, queue)))


def peek(builder: Builder, queue: Place) -> Value:
    return item(builder, queue, _FIRST)


def pop(builder: Builder, queue: Place, index: Value = _FIRST, /) -> Value:
    position = _position(builder, queue, index)
    taken = places.read(builder, places.slot(queue, position))
    builder.emit(Delete(_cells(builder, queue), position))
    return taken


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


def _cells(builder: Builder, queue: Place) -> QueueCells:
    """Of a queue that is about to change."""
    count = places.length(queue)
    assert isinstance(count.tree, Var)
    places.check_writable(builder, count.tree)
    return QueueCells(count.tree, _item_variables(queue), queue.index)


def _item_variables(queue: Place) -> tuple[Var, ...]:
    return tuple(places.leaves(places.slot(queue, exprs.integer(0)).tree))


def _as_item(builder: Builder, queue: Place, value: Value) -> dict[Var, Expr]:
    assert isinstance(queue.shape, QueueShape)
    return dict(zip(_item_variables(queue), _checked(builder, queue.shape.item, value), strict=True))


def _checked(builder: Builder, shape: Shape, value: Value) -> list[Expr]:
    """Stops as an assignment would, and gives what that would leave in each variable."""
    start = len(builder.block)
    staged = places.new_local(builder, shape)
    places.assign(builder, staged, value)
    added, variables = builder.block[start:], list(places.leaves(staged.tree))
    # Where no branch decides the value, the node names it and needs no local.
    branching = {part.var for part in walk([p for p in added if not isinstance(p, Store)]) if isinstance(part, Store)}
    known: dict[Var, Expr] = {var: Const(var.start, var.type) for var in variables if var not in branching}
    known |= {part.var: part.value for part in added if isinstance(part, Store) and part.var in known}
    builder.block[start:] = [part for part in added if not (isinstance(part, Store | Declare) and part.var in known)]
    return [known[var] if var in known else places.load(builder, Place(var.shape, var)).expr for var in variables]


METHODS: dict[str, Callable[..., Value | None]] = {"push": push, "peek": peek, "pop": pop, "clear": clear}
