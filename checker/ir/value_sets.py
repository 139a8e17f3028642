"""Sets of messages, of integers and of bools.

Two of them may differ in shape, since a local one has just the room that its members need. So whatever takes two
goes member by member.
"""

import ast
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeGuard

from checker.ir import exprs, inferring, magnitudes, operators, places, variants
from checker.ir.builder import Builder, LocalSet, local_var
from checker.ir.nodes import Expr, Var, type_of
from checker.ir.values import (
    NONE,
    Group,
    Place,
    Scalar,
    Static,
    Value,
    as_message,
    as_scalar,
    boolean,
    cases_of,
    describe,
    is_message_or_none,
    is_none,
    scalar_type,
)
from checker.language.annotations import value_set_of
from checker.language.errors import ModelError
from checker.language.shapes import BoolShape, ChoiceShape, IntShape, ScalarShape, Shape
from checker.language.value_sets import Form, MessageForm, ValueSetShape, dimensions


def is_value_set(value: object) -> TypeGuard[Place]:
    return isinstance(value, Place) and isinstance(value.shape, ValueSetShape)


def _item(members: Place) -> Shape:
    assert isinstance(members.shape, ValueSetShape)
    return members.shape.item


def _tables(members: Place) -> Iterator[tuple[Form, Var]]:
    assert isinstance(members.shape, ValueSetShape)
    return zip(members.shape.forms.values(), places.leaves(members.tree), strict=True)


def _flag(members: Place, table: Var, index: Sequence[Expr]) -> Place:
    return Place(BoolShape(), table, (*members.index, *index), members.before)


def new(builder: Builder, item: Shape) -> Place:
    """An empty local set."""
    members = places.new_local(builder, value_set_of(item))
    builder.local_sets[next(places.leaves(members.tree))] = LocalSet(local_var(BoolShape()), may_hold_none=False)
    return members


def like(builder: Builder, members: Place) -> Place:
    return new(builder, _item(members))


def with_room_for(builder: Builder, examples: Sequence[Value]) -> Place:
    for example in examples:
        if scalar_type(example) is None and not is_message_or_none(example):
            advice = "Use a tuple of constants, or for a set of pairs a NamedTuple."
            raise ModelError(f"a set cannot hold {describe(example)}", advice)
    item = inferring.local_shape_for(examples)
    inferring.refuse_lookalikes_in(item)
    return new(builder, item)


def of(builder: Builder, listed: Sequence[Value]) -> Place:
    members = with_room_for(builder, listed)
    for member in listed:
        add(builder, members, member)
    return members


def each_possible(builder: Builder, members: Place, visit: Callable[[Value, Place], None]) -> None:
    """Visits whatever can be a member, with its flag. A loop over a sort or an enum stays a loop."""

    def descend(form: Form, index: tuple[Expr, ...], then: Callable[[Value, tuple[Expr, ...]], None]) -> None:
        if form is None:
            then(NONE, index)
        elif isinstance(form, MessageForm):
            fields_from(form, (), then, index)
        elif isinstance(form, ChoiceShape):
            with builder.loop(form.domain) as member:
                then(Scalar(member), (*index, member))
        else:
            for position, value in enumerate(form.values()):
                then(Static(value), (*index, exprs.integer(position)))

    def fields_from(
        form: MessageForm,
        items: tuple[Value, ...],
        then: Callable[[Value, tuple[Expr, ...]], None],
        index: tuple[Expr, ...],
    ) -> None:
        if len(items) == len(form.fields):
            then(Group(form.shape.cls, items), index)
        else:
            descend(form.fields[len(items)], index, lambda item, at: fields_from(form, (*items, item), then, at))

    def arrive(table: Var, member: Value, index: tuple[Expr, ...]) -> None:
        visit(member, _flag(members, table, index))

    for form, table in _tables(members):
        descend(form, (), partial(arrive, table))


def most_turns(collection: Value) -> int:
    """How often one copy of the body of a loop over it may run, if it is such a set."""
    if not is_value_set(collection):
        return 1
    kept = ([dim for dim in dimensions(form) if isinstance(dim, ChoiceShape)] for form, _ in _tables(collection))
    return max(math.prod(len(dim.domain) for dim in dims) for dims in kept)


def _each(builder: Builder, members: Place, visit: Callable[[Value], object]) -> None:
    def if_there(member: Value, flag: Place) -> None:
        builder.when(places.load(builder, flag).expr, partial(visit, member))

    each_possible(builder, members, if_there)


def position_in(builder: Builder, keys: ScalarShape, key: Value) -> tuple[Expr, Expr]:
    """Whether a scalar is one of these values, and if so its index among them."""
    scalar = as_scalar(builder.name(key), type_of(keys))
    if isinstance(keys, IntShape):
        low, high = exprs.integer(keys.low), exprs.integer(keys.high)
        is_within = exprs.all_of([exprs.binary("le", low, scalar.expr), exprs.binary("le", scalar.expr, high)])
        return is_within, exprs.binary("sub", scalar.expr, low) if keys.low else scalar.expr
    if isinstance(keys, BoolShape):
        return exprs.TRUE, operators.number(scalar).expr
    return exprs.negate(builder.maybe_none(scalar)), scalar.expr


def _fit(builder: Builder, form: Form, value: Value) -> tuple[Expr, list[Expr]]:
    """Whether a value is of this form, and if so its index in the form's table."""
    if form is None:
        return operators.compare(builder, ast.Is(), value, NONE), []
    if is_none(value):
        return exprs.FALSE, []
    if not isinstance(form, MessageForm):
        fits, position = position_in(builder, form, value)
        return fits, [position]
    found: tuple[Expr, list[Expr]] = exprs.FALSE, []
    for test, message in cases_of(as_message(value)):
        if isinstance(message, Group) and message.cls is form.shape.cls:
            fields = [_fit(builder, *pair) for pair in zip(form.fields, message.items, strict=True)]
            found = exprs.all_of([test, *(fits for fits, _ in fields)]), [part for _, at in fields for part in at]
        elif isinstance(message, Group):
            variants.refuse_lookalike(message, form.shape.cls, len(form.fields))
        elif not is_none(message):
            raise ModelError(f"expected {form.shape}, but got {describe(message)}")
    return found


def _flags(builder: Builder, members: Place, member: Value) -> list[tuple[Expr, Place]]:
    """The flags that may be this member's, each with the condition under which it is."""
    member = variants.narrowed(builder, builder.name(member))
    fits = [(*_fit(builder, form, member), table) for form, table in _tables(members)]
    return [(test, _flag(members, table, index)) for test, index, table in fits if test != exprs.FALSE]


def contains(builder: Builder, members: Place, member: Value) -> Value:
    found = [
        builder.choose(test, partial(places.load, builder, flag), lambda: Static(False))
        for test, flag in _flags(builder, members, member)
    ]
    return boolean(exprs.any_of(as_scalar(value, bool).expr for value in found))


def _put(builder: Builder, members: Place, member: Value, is_there: bool) -> None:
    for test, flag in _flags(builder, members, member):
        builder.when(test, partial(places.assign, builder, flag, Static(is_there)))


def add(builder: Builder, members: Place, member: Value) -> None:
    member = builder.name(member)
    if next(places.leaves(members.tree)) not in builder.local_sets:
        places.assign(builder, places.new_local(builder, _item(members)), member)  # stops if it does not fit
    elif inferring.has_room(builder, _item(members), member):
        magnitudes.build_in(builder, inferring.integers_in(member))
    else:
        problem = f"this {describe(member)} may not fit the local {members.shape}, where Python would not check it"
        raise ModelError(problem, "Rule out None and wide integers, or make a new set with `|` or a comprehension.")
    _put(builder, members, member, True)


def discard(builder: Builder, members: Place, member: Value) -> None:
    _put(builder, members, member, False)


def assign(builder: Builder, target: Place, source: Place) -> None:
    """From a set of another shape, which is therefore another object."""
    places.clear(builder, target)
    _each(builder, source, partial(add, builder, target))


def with_room_for_both(builder: Builder, left: Place, right: Place) -> Place:
    """A copy of the left one."""
    examples: list[Value] = []
    with builder.inside([]):
        for side in (left, right):
            each_possible(builder, side, lambda member, _: examples.append(member))
    result = with_room_for(builder, examples)
    assign(builder, result, left)
    return result


def _has(builder: Builder, members: Place, member: Value) -> Expr:
    return as_scalar(contains(builder, members, member), bool).expr


def apply(builder: Builder, operator: ast.operator, target: Place, other: Place) -> None:
    def keep_if_shared(member: Value, flag: Place) -> None:
        builder.when(exprs.negate(_has(builder, other, member)), lambda: places.assign(builder, flag, Static(False)))

    def toggle(member: Value) -> None:
        was_there = _has(builder, target, member)
        builder.when(was_there, lambda: discard(builder, target, member))
        builder.when(exprs.negate(was_there), lambda: add(builder, target, member))

    if isinstance(operator, ast.BitAnd):
        each_possible(builder, target, keep_if_shared)
    elif isinstance(operator, ast.BitXor):
        _each(builder, other, toggle)
    else:
        _each(builder, other, partial(add if isinstance(operator, ast.BitOr) else discard, builder, target))


def any_member(builder: Builder, left: Place, right: Place, is_in_right: bool) -> Expr:
    """Whether some member of the left set is in the right one, or some is not."""
    found = places.new_local(builder, BoolShape())

    def visit(member: Value) -> None:
        is_there = _has(builder, right, member)
        builder.when(
            is_there if is_in_right else exprs.negate(is_there), lambda: places.assign(builder, found, Static(True))
        )

    _each(builder, left, visit)
    return places.load(builder, found).expr
