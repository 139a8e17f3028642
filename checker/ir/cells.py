"""A state that CPython holds, in the flat form of the IR."""

import itertools
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

from checker.ir import places
from checker.ir.nodes import Model, Storage, Tree, Var, code_of
from checker.language.records import Record
from checker.language.shapes import MapShape, QueueShape, RecordShape, SetShape, Shape, TupleShape
from checker.language.unions import TAG, UnionShape
from checker.language.value_sets import ValueSetShape, values_of

Cell = tuple[Var, tuple[int, ...], int]
# By a queue's length variable, and then by its index and its length. Most places of most queues are unused.
_unused: WeakKeyDictionary[Var, dict[tuple[int, ...], list[Cell]]] = WeakKeyDictionary()


def cells_of(model: Model, state: Record) -> list[Cell]:
    return _add([], state._shape, model.tree, state, ())


def flags_of(shape: ValueSetShape, tree: Tree, known: int) -> Iterator[tuple[Var, tuple[int, ...], Any]]:
    """The stored flag of each possible member, with its index after the first `known` dimensions."""
    for var, form in zip(places.leaves(tree), shape.forms.values(), strict=True):
        if var.storage is Storage.STATE:
            indexes = itertools.product(*map(range, var.extents[known:]))
            yield from ((var, at, member) for at, member in zip(indexes, values_of(form), strict=True))


def _add(cells: list[Cell], shape: Shape, tree: Tree, value: Any, index: tuple[int, ...]) -> list[Cell]:
    if type(shape) is MapShape:
        for code, member in enumerate(shape.key.members):
            _add(cells, shape.item, tree, value[member], (*index, code))
    elif isinstance(tree, Var):
        if tree.storage is not Storage.STATE:
            return cells
        if type(shape) is SetShape:
            cells += [(tree, (*index, code), int(member in value)) for code, member in enumerate(shape.key.members)]
        else:
            cells.append((tree, index, code_of(tree.shape, value)))
    elif type(shape) is ValueSetShape:
        cells += [(var, (*index, *at), int(member in value)) for var, at, member in flags_of(shape, tree, len(index))]
    elif type(shape) is UnionShape:
        case = shape.case_of(type(value))
        used = _add([], case, places.viewed(tree, shape.view(case)), value, index) if case else ()
        codes = {var: code for var, _, code in used}
        for slot, var in zip(tree, places.leaves(tree), strict=True):
            if var.storage is Storage.STATE:
                cells.append((var, index, shape.code_of(value) if slot == TAG else codes.get(var, var.start)))
    elif type(shape) is QueueShape:
        _add(cells, shape.length, tree["length"], len(value), index)
        for position, item in enumerate(value):
            _add(cells, shape.item, tree["items"], item, (*index, position))
        cells += _unused_cells(shape, tree, len(value), index)
    else:
        assert isinstance(shape, (RecordShape, TupleShape))
        for name, field in shape.fields.items():
            _add(cells, field, tree[name], getattr(value, name), index)
    return cells


def _unused_cells(shape: QueueShape, tree: Any, length: int, index: tuple[int, ...]) -> list[Cell]:
    known, key = _unused.setdefault(tree["length"], {}), (*index, length)
    if key not in known:
        zero, positions = shape.item.zero(), range(length, places.slots_of(shape))
        known[key] = [cell for at in positions for cell in _add([], shape.item, tree["items"], zero, (*index, at))]
    return known[key]
