"""Puts each argument of an action or a property together from the scalars that an engine chooses."""

import itertools
from collections.abc import Mapping

from checker.ir import places
from checker.ir.builder import Builder
from checker.ir.nodes import Const, Parameter, Temp, type_of
from checker.ir.values import Group, Scalar, Value
from checker.language.parameters import field_name, scalars_of, shared_names
from checker.language.shapes import ChoiceShape, Domain, IntShape, SetShape, Shape, TupleShape
from checker.language.unions import TAG, UnionShape
from checker.language.value_sets import ValueSetShape


def declare(shapes: Mapping[str, Shape]) -> dict[str, Parameter]:
    return {
        name: Parameter(name, Temp(type_of(shape), isinstance(shape, ChoiceShape) and shape.optional, name), shape)
        for name, shape in scalars_of(shapes).items()
    }


def assemble(builder: Builder, name: str, shape: Shape, scalars: Mapping[str, Parameter]) -> Value:
    if isinstance(shape, SetShape | ValueSetShape):
        members = places.new_local(builder, shape)
        flags = ((var, at) for var in places.leaves(members.tree) for at in itertools.product(*map(_codes, var.dims)))
        for position, (var, at) in enumerate(flags):
            places.store(builder, var, at, scalars[field_name(name, position)].temp)
        return members
    if isinstance(shape, UnionShape):
        names = shared_names(name, shape)
        messages = [
            assemble(builder, name, case, {field: scalars[shared] for field, shared in names[case.cls].items()})
            for case in shape.cases
        ]
        return places.tagged(builder, shape, scalars[field_name(name, TAG)].temp if shape.tag else None, messages)
    if isinstance(shape, TupleShape):
        fields = (assemble(builder, field_name(name, field), part, scalars) for field, part in shape.fields.items())
        return Group(shape.cls, tuple(fields))
    temp = scalars[name].temp
    return places.int_within(temp, shape) if isinstance(shape, IntShape) else Scalar(temp, temp.optional)


def _codes(dim: Domain | int) -> list[Const]:
    return (
        [Const(code, int) for code in range(dim)]
        if isinstance(dim, int)
        else [Const(code, dim) for code in range(len(dim))]
    )
