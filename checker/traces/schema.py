"""Reads states and arguments as people write them in trace files, and compares states."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from checker.language.errors import UsageError, find_name, suggest
from checker.language.shapes import (
    ChoiceShape,
    IntShape,
    MapShape,
    QueueShape,
    RecordShape,
    ScalarShape,
    SetShape,
    Shape,
    TupleShape,
    label,
    merge,
)
from checker.language.unions import Named, UnionShape
from checker.language.value_sets import ValueSetShape

# The layout of a value's JSON form: objects as dicts, and anything else as its shape.
Schema = dict[str, "Schema"] | Shape


class Keyed(dict[str, Schema]):
    """The layout of a map, as opposed to a record."""

    keys_by_label: dict[str, Any]


class Difference(NamedTuple):
    path: tuple[str, ...]
    old: Any
    new: Any


def schema_of(shape: Shape) -> Schema:
    if isinstance(shape, MapShape):
        keys = {label(member): member for member in shape.key.members}
        layout = Keyed({name: schema_of(shape.item) for name in keys})
        layout.keys_by_label = keys
        return layout
    if isinstance(shape, TupleShape):
        return {name: schema_of(field) for name, field in shape.fields.items()}
    if not isinstance(shape, RecordShape):
        return shape
    schema: dict[str, Any] = {}
    for name, field in shape.fields.items():
        if name not in shape.transient:
            inner: Any = schema_of(field)
            merge(schema, inner if name in shape.embedded else {name: inner})
    return schema


def read_object(given: Any, known: Iterable[str], what: str) -> dict[str, Any]:
    """An object with its keys spelt as they are known."""
    if not isinstance(given, dict):
        raise UsageError(f"{what} must be a JSON object, not {shown(given)}")
    result = {}
    for word, value in given.items():
        name = find_name(word, known)
        if name is None:
            raise UsageError(f"{what} has no field {word!r}. {suggest(word, known)}")
        if name in result:
            raise UsageError(f"{what} gives {name!r} twice")
        result[name] = value
    return result


def read_scalar(shape: ScalarShape, given: Any, what: str) -> Any:
    if isinstance(shape, ChoiceShape):
        members = shape.domain.by_label
        if given is None and shape.optional:
            return None
        if isinstance(given, str) and (name := find_name(given, members)):
            return members[name]
        wanted = ", ".join([*map(json.dumps, members), *["null"] * shape.optional])
        raise UsageError(f"{what} is {shown(given)}, but must be one of {wanted}")
    if isinstance(shape, IntShape):
        if type(given) is not int or not shape.low <= given <= shape.high:
            raise UsageError(f"{what} is {shown(given)}, but must be a number from {shape.low} to {shape.high}")
    elif type(given) is not bool:
        raise UsageError(f"{what} is {shown(given)}, but must be true or false")
    return given


def _read_list(given: Any, what: str) -> list[Any]:
    if not isinstance(given, list):
        raise UsageError(f"{what} must be a list, not {shown(given)}")
    return given


def read_fields(shapes: Mapping[str, Shape], given: Any, owner: str, path: str) -> dict[str, Any]:
    """An object in which no field may be left out."""
    fields = read_object(given, shapes, owner)
    if missing := [name for name in shapes if name not in fields]:
        raise UsageError(f"{owner} lacks {', '.join(missing)}")
    return {name: read_value(shape, fields[name], f"{path}.{name}") for name, shape in shapes.items()}


def read_value(shape: Shape, given: Any, what: str) -> Any:
    """A scalar, a message or a set."""
    if isinstance(shape, ScalarShape):
        return read_scalar(shape, given, what)
    if isinstance(shape, TupleShape):
        return shape.make(read_fields(shape.fields, given, what, what).values())
    if isinstance(shape, UnionShape):
        return None if given is None and shape.optional else _read_message(shape, given, what)
    assert isinstance(shape, SetShape | ValueSetShape)
    member = ChoiceShape(shape.key) if isinstance(shape, SetShape) else shape.item
    return shape.clone(read_value(member, item, f"an item of {what}") for item in _read_list(given, what))


def _read_message(shape: UnionShape, given: Any, what: str) -> Any:
    cases = {str(case): case for case in shape.cases}
    if not (isinstance(given, dict) and len(given) == 1):
        wanted = " or ".join([*(f'{{"{name}": {{...}}}}' for name in cases), *["null"] * shape.optional])
        raise UsageError(f"{what} is {shown(given)}, but must be {wanted}")
    ((word, fields),) = given.items()
    if (name := find_name(word, cases)) is None:
        raise UsageError(f"{what} cannot be of the class {word!r}. {suggest(word, cases)}")
    return read_value(cases[name], fields, f"{what}.{name}")


def has_paths(value: Any) -> bool:
    """Whether a value in its JSON form is taken field by field."""
    return isinstance(value, dict) and not isinstance(value, Named)


def normalize(schema: Schema, given: Any, what: str) -> Any:
    """The JSON that the checker would write for the same value. Fields may be left out."""
    if isinstance(schema, dict):
        fields = read_object(given, schema, what)
        return {name: normalize(schema[name], value, f"{what}.{name}") for name, value in fields.items()}
    if isinstance(schema, QueueShape):
        return [normalize(schema_of(schema.item), item, f"an item of {what}") for item in _read_list(given, what)]
    return schema.to_json(read_value(schema, given, what))


def differences(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[Difference]:
    """The fields of `old` that have another value in `new`."""
    if old == new:
        return
    if has_paths(old):
        for name, value in old.items():
            yield from differences(value, new[name], (*path, name))
    else:
        yield Difference(path, old, new)


def shown(value: Any) -> str:
    """A value from a file, for a message. It is escaped only if part of it would be invisible."""
    text = json.dumps(value, ensure_ascii=False)
    if not text.isprintable():
        text = json.dumps(value)
    return text if len(text) <= 40 else text[:37] + "..."


def flat(document: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """A state in its JSON form, as one object from dotted paths to values."""
    fields = {}
    for name, value in document.items():
        fields.update(flat(value, f"{prefix}{name}.") if has_paths(value) else {prefix + name: value})
    return fields
