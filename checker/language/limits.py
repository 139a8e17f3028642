"""How large a model is, and how large it may be."""

import math
from collections.abc import Iterable, Iterator

from checker.language.errors import UsageError
from checker.language.shapes import (
    IntShape,
    MapShape,
    QueueShape,
    RecordShape,
    ScalarShape,
    SetShape,
    Shape,
    TupleShape,
)
from checker.language.unions import UnionShape
from checker.language.value_sets import ValueSetShape, count_values

MAX_STATE_BYTES = 2048
MAX_ARGUMENT_LISTS = 200_000


def check_size(state: Shape, signatures: Iterable[Iterable[ScalarShape]]) -> None:
    if (size := _bits(state) // 8) > MAX_STATE_BYTES:
        raise UsageError(f"this size is too large: a state needs {size:,} bytes, and the limit is {MAX_STATE_BYTES:,}")
    if (count := sum(math.prod(map(count_values, shapes)) for shapes in signatures)) > MAX_ARGUMENT_LISTS:
        raise UsageError(
            f"this size is too large: each state has {count:,} actions and properties to try with their "
            f"arguments, and the limit is {MAX_ARGUMENT_LISTS:,}"
        )


def _bits(shape: Shape) -> int:
    if isinstance(shape, ScalarShape):
        return max(1, (count_values(shape) - 1).bit_length())
    if isinstance(shape, SetShape):
        return len(shape.key)
    if isinstance(shape, ValueSetShape):
        return count_values(shape.item)
    if isinstance(shape, UnionShape):
        return sum(map(_bits, shape.slots.values()))
    if isinstance(shape, MapShape):
        return len(shape.key) * _bits(shape.item)
    if isinstance(shape, QueueShape):
        return _bits(shape.length) + shape.length.high * _bits(shape.item)
    assert isinstance(shape, RecordShape | TupleShape)
    return sum(map(_bits, shape.fields.values()))


def parts_in(shape: Shape) -> Iterator[Shape]:
    yield shape
    if isinstance(shape, QueueShape):
        yield shape.length
    if isinstance(shape, MapShape | QueueShape | ValueSetShape):
        yield from parts_in(shape.item)
    elif isinstance(shape, UnionShape):
        for case in shape.cases:
            yield from parts_in(case)
    elif isinstance(shape, RecordShape | TupleShape):
        for field in shape.fields.values():
            yield from parts_in(field)


def blocking_bounds(shape: Shape) -> dict[str, int]:
    return {
        part.size_name or part.name: part.high for part in parts_in(shape) if isinstance(part, IntShape) and part.blocks
    }


def capacity_sizes(shape: Shape) -> list[str]:
    return [part.length.size_name for part in parts_in(shape) if isinstance(part, QueueShape) and part.length.size_name]
