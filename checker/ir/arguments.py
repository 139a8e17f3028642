"""Puts each argument of an action or a property together from the scalars that an engine chooses."""

from collections.abc import Mapping

from checker.ir import places
from checker.ir.builder import Builder
from checker.ir.nodes import Const, Parameter, Temp, type_of
from checker.ir.values import Group, Scalar, Value
from checker.language.parameters import field_name, scalars_of
from checker.language.shapes import ChoiceShape, IntShape, SetShape, Shape, TupleShape


def declare(shapes: Mapping[str, Shape]) -> dict[str, Parameter]:
    return {
        name: Parameter(name, Temp(type_of(shape), isinstance(shape, ChoiceShape) and shape.optional, name), shape)
        for name, shape in scalars_of(shapes).items()
    }


def assemble(builder: Builder, name: str, shape: Shape, scalars: Mapping[str, Parameter]) -> Value:
    if isinstance(shape, SetShape):
        members = places.new_local(builder, shape)
        for code in range(len(shape.key)):
            is_member = Scalar(scalars[field_name(name, code)].temp)
            places.assign(builder, places.entry(members, Const(code, shape.key)), is_member)
        return members
    if isinstance(shape, TupleShape):
        fields = (assemble(builder, field_name(name, field), part, scalars) for field, part in shape.fields.items())
        return Group(shape.cls, tuple(fields))
    temp = scalars[name].temp
    return Scalar(temp, temp.optional, max(-shape.low, shape.high) if isinstance(shape, IntShape) else 1)
