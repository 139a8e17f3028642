"""Finds a shape that can hold what an expression stands for, so that it can be kept in a variable."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from checker.ir import exprs, variants
from checker.ir.builder import Builder
from checker.ir.nodes import Expr, type_of
from checker.ir.values import (
    NONE,
    Group,
    Scalar,
    Value,
    as_message,
    as_scalar,
    cases_of,
    describe,
    is_none,
    scalar_type,
)
from checker.language.annotations import INT_LIMIT, union_of
from checker.language.errors import ModelError
from checker.language.messages import field_names, is_message, keep_apart
from checker.language.shapes import BoolShape, ChoiceShape, Domain, IntShape, ScalarShape, Shape, TupleShape
from checker.language.unions import UnionShape, parts_of


def shape_for(*values: Value) -> Shape:
    """A shape for a field of the state that can hold each of these scalars or messages."""
    shape = local_shape_for(values)
    for part in parts_of(shape):
        if isinstance(part, UnionShape) and len(part.cases) > 1:
            keep_apart(case.cls for case in part.cases)
    return shape


def local_shape_for(values: Sequence[Value], is_roomy: bool = False) -> Shape:
    """If roomy, an integer may be any within 32 bits."""
    options = [case.value for value in values for case in cases_of(as_message(value))]
    present = [option for option in options if not is_none(option)]
    optional = len(present) < len(options)
    if all(isinstance(option, Group) and is_message(option.cls) for option in present):
        by_class: dict[Any, list[Group]] = {}
        for group in present:
            assert isinstance(group, Group)
            by_class.setdefault(group.cls, []).append(group)
        cases = tuple(_message_shape(cls, groups, is_roomy) for cls, groups in by_class.items())
        return cases[0] if len(cases) == 1 and not optional else union_of(cases, optional)
    kind, *others = {scalar_type(option) for option in present}
    if others or kind is None or (optional and not isinstance(kind, Domain)):
        kinds = " and ".join(dict.fromkeys(map(describe, options)))
        raise ModelError(f"cannot keep {kinds} in one place", "Use members, bools, integers or messages of one type.")
    scalars = [as_scalar(option, kind) for option in present]
    if isinstance(kind, Domain):
        return ChoiceShape(kind, optional or any(scalar.optional for scalar in scalars))
    return BoolShape() if kind is bool else _int_shape(scalars, is_roomy)


def _message_shape(cls: Any, groups: Sequence[Group], is_roomy: bool) -> TupleShape:
    columns = zip(*(group.items for group in groups), strict=True)
    fields = (local_shape_for(column, is_roomy) for column in columns)
    return TupleShape(cls, dict(zip(field_names(cls), fields, strict=True)), is_inferred=True)


def _int_shape(scalars: Sequence[Scalar], is_roomy: bool) -> IntShape:
    if is_roomy:
        return IntShape("a local", -INT_LIMIT, INT_LIMIT)
    low, high = min(scalar.span[0] for scalar in scalars), max(scalar.span[1] for scalar in scalars)
    return IntShape("a local", max(low, -INT_LIMIT), min(high, INT_LIMIT))


def has_room(builder: Builder, shape: Shape, value: Value) -> bool:
    """Whether it is certain to fit. No room is ever made beyond 32 bits, so there the answer is yes."""
    for _, case in cases_of(variants.narrowed(builder, as_message(value))):
        if is_none(case):
            fits = isinstance(shape, ChoiceShape | UnionShape) and shape.optional
        elif isinstance(case, Group):
            own = shape.case_of(case.cls) if isinstance(shape, UnionShape) else shape
            fits = isinstance(own, TupleShape) and own.cls is case.cls and _have_room(builder, own, case)
        else:
            fits = isinstance(shape, ScalarShape) and _scalar_fits(builder, shape, case)
        if not fits:
            return False
    return True


def _have_room(builder: Builder, shape: TupleShape, message: Group) -> bool:
    return all(has_room(builder, *pair) for pair in zip(shape.fields.values(), message.items, strict=True))


def _scalar_fits(builder: Builder, shape: ScalarShape, value: Value) -> bool:
    scalar = as_scalar(value, type_of(shape))
    if isinstance(shape, IntShape):
        return shape.high == -shape.low == INT_LIMIT or shape.low <= scalar.span[0] <= scalar.span[1] <= shape.high
    return (isinstance(shape, ChoiceShape) and shape.optional) or builder.maybe_none(scalar) == exprs.FALSE


def integers_in(value: Value) -> Iterator[Expr]:
    for _, case in cases_of(value):
        if isinstance(case, Group):
            yield from (expr for item in case.items for expr in integers_in(item))
        elif isinstance(case, Scalar) and case.expr.type is int:
            yield case.expr


def refuse_lookalikes_in(item: Shape) -> None:
    """For the members of a local set."""
    for part in parts_of(item):
        for one, other in itertools.combinations(part.cases if isinstance(part, UnionShape) else (), 2):
            variants.refuse_lookalike(Group(one.cls, (NONE,) * len(one.fields)), other.cls, len(other.fields))
