"""Records, maps, sets and queues as flat variables."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from checker.ir import exprs, set_algebra, sets, value_sets, variants
from checker.ir.builder import Builder, local_var
from checker.ir.nodes import (
    Comparison,
    Const,
    Declare,
    Expr,
    Halt,
    Load,
    Scope,
    Size,
    Storage,
    Store,
    Tree,
    Var,
    code_of,
    type_of,
)
from checker.ir.values import (
    NONE,
    Case,
    Group,
    Place,
    Scalar,
    Static,
    Value,
    Variant,
    as_message,
    as_scalar,
    describe,
    is_empty_set,
    is_none,
)
from checker.language.errors import ModelError
from checker.language.shapes import (
    BoolShape,
    ChoiceShape,
    Domain,
    IntShape,
    MapShape,
    QueueShape,
    RecordShape,
    ScalarShape,
    SetShape,
    Shape,
    TupleShape,
)
from checker.language.unions import TAG, UnionShape, View, slots_in
from checker.language.value_sets import ValueSetShape, dimensions


def allocate(shape: Shape, start: Any, storage: Storage, name: str = "", dims: tuple[Domain | int, ...] = ()) -> Tree:
    def within(field: str) -> str:
        return f"{name}.{field}" if name else field

    if isinstance(shape, ScalarShape):
        # Only an empty queue slot starts as None without being optional.
        stored = replace(shape, optional=True) if isinstance(shape, ChoiceShape) and start is None else shape
        return Var(name, stored, dims, code_of(shape, start), storage)
    if isinstance(shape, SetShape):
        return Var(name, BoolShape(), (*dims, shape.key), 0, storage)
    if isinstance(shape, MapShape):
        dim = shape.key if isinstance(shape.key, Domain) else len(shape.key)
        return allocate(shape.item, shape.item.zero(), storage, name, (*dims, dim))
    if isinstance(shape, ValueSetShape):
        return {
            title: Var(within(title), BoolShape(), (*dims, *map(_dim, dimensions(form))), 0, storage)
            for title, form in shape.forms.items()
        }
    if isinstance(shape, UnionShape):
        starts = {TAG: shape.code_of(start)}
        if case := shape.case_of(type(start)):
            own = leaves(allocate(case, start, storage))
            starts |= {slot: var.start for slot, var in zip(slots_in(shape.view(case)), own, strict=True)}
        return {
            slot: Var(within(slot), held, dims, starts.get(slot, code_of(held, held.zero())), storage)
            for slot, held in shape.slots.items()
        }
    if isinstance(shape, QueueShape):
        slots = (*dims, slots_of(shape))
        return {
            "length": allocate(shape.length, 0, storage, within("length"), dims),
            "items": allocate(shape.item, shape.item.zero(), storage, within("items"), slots),
        }
    assert isinstance(shape, RecordShape | TupleShape)
    transient, embedded = (shape.transient, shape.embedded) if isinstance(shape, RecordShape) else ((), ())
    return {
        field: allocate(
            item,
            getattr(start, field),
            Storage.TRANSIENT if field in transient and storage is Storage.STATE else storage,
            name if field in embedded else within(field),
            dims,
        )
        for field, item in shape.fields.items()
    }


def _dim(shape: ScalarShape) -> Domain | int:
    return shape.domain if isinstance(shape, ChoiceShape) else len(shape.values())


def viewed(tree: Tree, view: View | str) -> Tree:
    """The slots of a union, as the fields of one of its classes."""
    assert isinstance(tree, dict)
    return tree[view] if isinstance(view, str) else {name: viewed(tree, part) for name, part in view.items()}


def _as_case(place: Place, case: TupleShape) -> Place:
    assert isinstance(place.shape, UnionShape)
    return replace(place, shape=case, tree=viewed(place.tree, place.shape.view(case)))


def slots_of(queue: QueueShape) -> int:
    """One even at capacity 0, so that the first can always be named."""
    return max(queue.length.high, 1)


def leaves(tree: Tree) -> Iterator[Var]:
    if isinstance(tree, Var):
        yield tree
    else:
        for branch in tree.values():
            yield from leaves(branch)


def new_local(builder: Builder, shape: Shape) -> Place:
    tree = local_var(shape) if isinstance(shape, ScalarShape) else allocate(shape, shape.zero(), Storage.LOCAL)
    for var in leaves(tree):
        builder.emit(Declare(var))
    return Place(shape, tree)


def _part(place: Place, name: str, shape: Shape, *index: Expr) -> Place:
    assert isinstance(place.tree, dict)
    return Place(shape, place.tree[name], (*place.index, *index), place.before)


def field(place: Place, name: str) -> Place:
    shape = place.shape
    assert isinstance(shape, RecordShape | TupleShape)
    return _part(place, name, shape.field(name) if isinstance(shape, RecordShape) else shape.fields[name])


def entry(place: Place, key: Expr) -> Place:
    """An item of a map, or the flag that says whether a set has a member."""
    shape = place.shape.item if isinstance(place.shape, MapShape) else BoolShape()
    return Place(shape, place.tree, (*place.index, key), place.before)


def length(queue: Place) -> Place:
    assert isinstance(queue.shape, QueueShape)
    return _part(queue, "length", queue.shape.length)


def slot(queue: Place, position: Expr) -> Place:
    assert isinstance(queue.shape, QueueShape)
    return _part(queue, "items", queue.shape.item, position)


def int_within(expr: Expr, shape: IntShape) -> Scalar:
    return Scalar(expr, magnitude=max(-shape.low, shape.high), ends=(shape.low, shape.high))


def load(builder: Builder, place: Place) -> Scalar:
    var, shape = place.tree, place.shape
    assert isinstance(var, Var) and isinstance(shape, ScalarShape)
    if var.storage is Storage.TRANSIENT and (place.before or not builder.sees_transients):
        raise ModelError(
            f"{var.name} is transient, so it has no value here", "Read it after a step, in a step property."
        )
    may_be_none = isinstance(var.shape, ChoiceShape) and var.shape.optional
    temp = builder.let(Load(var, place.index, place.before), var.type, may_be_none)
    if isinstance(shape, IntShape):
        return int_within(temp, shape)
    return Scalar(temp, isinstance(shape, ChoiceShape) and shape.optional)


def read(builder: Builder, place: Place) -> Value:
    """An immutable value is read now. A mutable one stays a reference."""
    if isinstance(place.shape, ScalarShape):
        return load(builder, place)
    if isinstance(place.shape, TupleShape):
        return Group(place.shape.cls, tuple(read(builder, field(place, name)) for name in place.shape.fields))
    if isinstance(shape := place.shape, UnionShape):
        tag = load(builder, _part(place, TAG, shape.slots[TAG])).expr if shape.tag else None
        return tagged(builder, shape, tag, [read(builder, _as_case(place, case)) for case in shape.cases])
    return place


def tagged(builder: Builder, shape: UnionShape, tag: Expr | None, messages: list[Value]) -> Value:
    """The one of the messages, or the None, that the tag selects."""
    values = [*messages, *[NONE] * shape.optional]
    if tag is None:
        return values[0]
    tests = [builder.let(exprs.binary("eq", tag, Const(code, tag.type)), bool) for code in range(len(values))]
    return Variant(tuple(map(Case, tests, values)))


def check_writable(builder: Builder, var: Var) -> None:
    if builder.pure and var.storage is not Storage.LOCAL:
        raise ModelError("a property changes the state", "Work on `record.copy()` instead.")


def store(builder: Builder, var: Var, index: tuple[Expr, ...], value: Expr) -> None:
    check_writable(builder, var)
    builder.emit(Store(var, index, value))


def upper_bound(shape: IntShape) -> Expr:
    return Size(shape.size_name, shape.high) if shape.size_name else exprs.integer(shape.high)


def _leaving(shape: IntShape) -> Halt:
    return Halt.DISABLED if shape.blocks else Halt.BOUND


def assign(builder: Builder, place: Place, value: Value) -> None:
    shape = place.shape
    if value == place:  # as after `w.ready |= more`
        return
    value = variants.narrowed(builder, as_message(value) if shape.is_immutable else value)
    if isinstance(value, Variant) and isinstance(shape, TupleShape | UnionShape):
        _assign_variant(builder, place, value)
    elif isinstance(shape, UnionShape) and _has_class(shape, value):
        _assign_case(builder, place, shape, value)
    elif isinstance(shape, ScalarShape):
        scalar = as_scalar(builder.name(value), type_of(shape))
        if isinstance(shape, IntShape):
            below = exprs.binary("lt", scalar.expr, exprs.integer(shape.low))
            above = exprs.binary("lt", upper_bound(shape), scalar.expr)
            builder.stop_if(exprs.any_of([below, above]), _leaving(shape))
        elif isinstance(shape, ChoiceShape) and not shape.optional:
            builder.stop_if(builder.maybe_none(scalar), Halt.ERROR)
        assert isinstance(place.tree, Var)
        store(builder, place.tree, place.index, scalar.expr)
    elif isinstance(shape, TupleShape) and isinstance(value, Group) and value.cls is shape.cls:
        for name, item in zip(shape.fields, value.items, strict=True):
            assign(builder, field(place, name), item)
    elif isinstance(shape, SetShape | ValueSetShape) and is_empty_set(value):
        clear(builder, place)
    elif isinstance(value, Place) and value.shape == shape:
        builder.stop_if(sets.has_none(builder, value), Halt.ERROR)
        copy_into(builder, place, value)
    elif isinstance(shape, SetShape) and set_algebra.is_constant(value):
        assign(builder, place, set_algebra.operands(builder, place, value)[1])
    elif isinstance(shape, ValueSetShape) and set_algebra.are_sets(value):
        value_sets.assign(builder, *set_algebra.operands(builder, place, value))
    else:
        raise ModelError(f"expected {shape}, but got {describe(value)}")


def _has_class(shape: Shape, value: Value) -> bool:
    if isinstance(shape, UnionShape):
        return shape.optional if is_none(value) else any(_has_class(case, value) for case in shape.cases)
    return isinstance(shape, TupleShape) and isinstance(value, Group) and value.cls is shape.cls


def _assign_variant(builder: Builder, place: Place, value: Variant) -> None:
    fitting = tuple(case for case in value.cases if _has_class(place.shape, case.value))
    if not fitting:
        raise ModelError(f"expected {place.shape}, but got {describe(value)}")
    builder.stop_if(exprs.any_of(case.test for case in value.cases if case not in fitting), Halt.ERROR)
    variants.for_each(builder, fitting, partial(assign, builder, place))


def _assign_case(builder: Builder, place: Place, shape: UnionShape, value: Value) -> None:
    """The slots that this class does not use are reset, so that equal messages have equal cells."""
    assert isinstance(place.tree, dict)
    case = shape.case_of(value.cls) if isinstance(value, Group) else None
    used = {TAG, *slots_in(shape.view(case))} if case else {TAG}
    if case:
        assign(builder, _as_case(place, case), value)
    for slot, var in place.tree.items():
        assert isinstance(var, Var)
        if slot == TAG:
            store(builder, var, place.index, Const(shape.cases.index(case) if case else len(shape.cases), var.type))
        elif slot not in used:
            store(builder, var, place.index, Const(var.start, var.type))


def copy_into(builder: Builder, target: Place, source: Place) -> None:
    def copy_cell(to: Place, cell: Place) -> None:
        assert isinstance(to.tree, Var)
        store(builder, to.tree, to.index, load(builder, cell).expr)

    _pairs(builder, target, source, copy_cell)


def _cells(builder: Builder, var: Var, known: int, visit: Callable[[tuple[Expr, ...]], None]) -> None:
    """Visit every index of a variable's dimensions after the first `known`."""

    def descend(index: tuple[Expr, ...]) -> None:
        if known + len(index) == len(var.dims):
            visit(index)
        elif isinstance(dim := var.dims[known + len(index)], int):
            for position in range(dim):
                descend((*index, exprs.integer(position)))
        else:
            with builder.loop(dim) as member:
                descend((*index, member))

    descend(())


def _pairs(builder: Builder, left: Place, right: Place, visit: Callable[[Place, Place], None]) -> None:
    """Visit the matching cells of two places of one shape."""
    for one, other in zip(leaves(left.tree), leaves(right.tree), strict=True):

        def visit_cell(index: tuple[Expr, ...], one: Var = one, other: Var = other) -> None:
            visit(
                Place(one.shape, one, (*left.index, *index), left.before),
                Place(other.shape, other, (*right.index, *index), right.before),
            )

        _cells(builder, one, len(left.index), visit_cell)


def clear(builder: Builder, place: Place) -> None:
    for var in leaves(place.tree):

        def reset(index: tuple[Expr, ...], var: Var = var) -> None:
            store(builder, var, (*place.index, *index), Const(var.start, var.type))

        _cells(builder, var, len(place.index), reset)


def copy(builder: Builder, place: Place) -> Place:
    local = new_local(builder, place.shape)
    assign(builder, local, place)
    return local


def are_equal(builder: Builder, left: Place, right: Place) -> Expr:
    differ = new_local(builder, BoolShape())

    def compare(one: Place, other: Place) -> None:
        equal = exprs.binary("eq", load(builder, one).expr, load(builder, other).expr)
        builder.when(exprs.negate(equal), lambda: assign(builder, differ, Static(True)))

    start, variables = len(builder.block), tuple(leaves(left.tree))
    _pairs(builder, left, right, compare)
    if left.tree is right.tree and all(var.storage is Storage.STATE for var in variables):
        hint = Comparison(
            variables, ((left.index, left.before), (right.index, right.before)), next(leaves(differ.tree))
        )
        builder.block[start:] = [Scope(hint, builder.block[start:])]
    return exprs.negate(load(builder, differ).expr)
