"""The parameters of which every value is tried. For the engines, each is written out as scalars."""

import inspect
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from enum import Enum
from types import GenericAlias
from typing import Any, Self, get_args, get_origin

from checker.language.annotations import hints_of, shape_of
from checker.language.definition import Function, site_of
from checker.language.errors import ModelError, UsageError
from checker.language.limits import MAX_ARGUMENT_LISTS
from checker.language.messages import field_names, is_known_by_class, is_message
from checker.language.shapes import (
    BoolShape,
    ChoiceShape,
    IntShape,
    RecordShape,
    ScalarShape,
    SetShape,
    Shape,
    TupleShape,
    label,
)
from checker.language.unions import TAG, Named, UnionShape, member_text, parts_of
from checker.language.value_sets import ValueSetShape, count_values

Parameters = dict[str, Shape]
Arguments = dict[str, Any]


class Subset(frozenset[Any]):
    """A set as an argument. It keeps its members' order, and a model's function is only ever given a copy."""

    _members: tuple[Any, ...]

    def __new__(cls, members: Iterable[Any]) -> Self:
        ordered = tuple(members)
        subset = super().__new__(cls, ordered)
        subset._members = ordered
        return subset

    def __iter__(self) -> Iterator[Any]:
        return iter(self._members)

    def __str__(self) -> str:
        return f"[{', '.join(map(member_text, self))}]"


def parameters_of(function: Function, names: Iterable[str]) -> dict[str, Shape]:
    try:
        hints = hints_of(function)
        return {name: _shape(name, hints.get(name)) for name in names}
    except ModelError as error:
        raise error._at(site_of(function)) from None


def names_after(function: Function, leading: int) -> list[str]:
    return list(inspect.signature(function).parameters)[leading:]


def _shape(name: str, hint: Any) -> Shape:
    if get_origin(hint) is frozenset:
        hint = GenericAlias(set, get_args(hint))
    shape = None if hint is None else shape_of(hint, name)
    if isinstance(shape, RecordShape):
        raise ModelError(f"the record {name!r} comes after another kind of parameter", "Put records first.")
    if not isinstance(shape, ScalarShape | SetShape | ValueSetShape | TupleShape | UnionShape):
        raise ModelError(
            f"cannot try every value of the parameter {name!r}",
            "Annotate it as a bool, an Enum, a Sort, an Annotated[int, Range(...)], a message or a set.",
        )
    if isinstance(shape, SetShape | ValueSetShape) and 2 ** len(shape.members) > MAX_ARGUMENT_LISTS:
        raise UsageError(
            f"this size is too large: the parameter {name!r} has 2^{len(shape.members)} subsets to try, "
            f"and the limit is {MAX_ARGUMENT_LISTS:,}"
        )
    return shape


def field_name(name: str, field: object) -> str:
    """Of the scalar for a tuple's field, or for a set's member by its position."""
    return f"{name}.{field}"


def scalars_of(parameters: Mapping[str, Shape]) -> dict[str, ScalarShape]:
    """The product of their values is in the order of `values_of`."""
    scalars: dict[str, ScalarShape] = {}
    for name, shape in parameters.items():
        if isinstance(shape, SetShape | ValueSetShape):
            # The first member changes fastest, so that traces prefer it.
            scalars |= {field_name(name, position): BoolShape() for position in reversed(range(len(shape.members)))}
        elif isinstance(shape, TupleShape):
            scalars |= scalars_of({field_name(name, field): part for field, part in shape.fields.items()})
        elif isinstance(shape, UnionShape):
            if shape.tag is not None:
                scalars[field_name(name, TAG)] = shape.slots[TAG]
            for case in shape.cases:
                own = scalars_of({name: case})
                scalars |= {shared: own[field] for field, shared in shared_names(name, shape)[case.cls].items()}
        else:
            assert isinstance(shape, ScalarShape)
            scalars[name] = shape
    return scalars


def shared_names(name: str, shape: UnionShape) -> dict[type, dict[str, str]]:
    """For each class, the union's name for each of its scalars. Classes share those that have the same values."""
    known: dict[tuple[Shape, int], str] = {}
    names: dict[type, dict[str, str]] = {}
    for case in shape.cases:
        used, names[case.cls] = Counter[Shape](), {}
        for field, scalar in scalars_of({name: case}).items():
            kind = replace(scalar, name="", blocks=False) if isinstance(scalar, IntShape) else scalar
            used[kind] += 1
            names[case.cls][field] = known.setdefault((kind, used[kind]), f"{field}.of.{case}")
    return names


def assembled(name: str, shape: Shape, scalars: Mapping[str, Any]) -> Any:
    """A parameter's value, from those of its scalars. One that is given whole stays as it is."""
    if name in scalars:
        return scalars[name]
    if isinstance(shape, SetShape | ValueSetShape):
        return Subset(member for n, member in enumerate(shape.members) if scalars[field_name(name, n)])
    if isinstance(shape, UnionShape):
        # The step that defeats a proof has the labels of members, and not the members.
        tag = label(scalars[field_name(name, TAG)]) if shape.tag else None
        case = next((case for case in shape.cases if tag is None or str(case) == tag), None)
        if case is None:
            return None
        own = {field: scalars[shared] for field, shared in shared_names(name, shape)[case.cls].items()}
        return assembled(name, case, own)
    assert isinstance(shape, TupleShape)
    return shape.make(assembled(field_name(name, field), part, scalars) for field, part in shape.fields.items())


def values_of(shape: Shape) -> tuple[Any, ...]:
    if isinstance(shape, ScalarShape):
        return shape.values()
    scalars = scalars_of({"": shape})
    choices = itertools.product(*(part.values() for part in scalars.values()))
    return tuple(assembled("", shape, dict(zip(scalars, choice, strict=True))) for choice in choices)


def assignments(parameters: Parameters) -> Iterator[Arguments]:
    for values in itertools.product(*map(values_of, parameters.values())):
        yield dict(zip(parameters, values, strict=True))


def copied(parameters: Parameters, args: Arguments) -> Arguments:
    """Each call gets sets of its own, which it may change."""
    return {name: parameters[name].clone(value) for name, value in args.items()}


def count_of(parameters: Mapping[str, Shape]) -> int:
    return math.prod(map(count_values, scalars_of(parameters).values()))


def sizes_written_out(shape: Shape) -> list[str]:
    """The sizes on which the number or the meaning of a parameter's scalars depends."""
    if isinstance(shape, ValueSetShape):
        domains = [part.domain for part in parts_of(shape.item) if isinstance(part, ChoiceShape)]
    else:
        domains = [shape.key] if isinstance(shape, SetShape) else []
    return [domain.size_name for domain in domains if domain.size_name]


def plain(value: Any) -> Any:
    """An argument as JSON, where its shape is not at hand."""
    if isinstance(value, Subset):
        return list(map(plain, value))
    if is_message(type(value)) and not isinstance(value, Enum):
        fields = {name: plain(getattr(value, name)) for name in field_names(type(value))}
        return Named.of(value, fields) if is_known_by_class(type(value)) else fields
    return value if value is None or type(value) in (bool, int) else label(value)
