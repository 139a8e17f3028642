"""A state in the flat form of the IR, as CPython holds it. The inverse of `cells`."""

from collections.abc import Callable
from typing import Any

from checker.ir import places
from checker.ir.cells import flags_of
from checker.ir.nodes import Model, Storage, Tree, Var
from checker.language.records import Record
from checker.language.shapes import (
    ChoiceShape,
    IntShape,
    MapShape,
    QueueShape,
    RecordShape,
    SetShape,
    Shape,
    TupleShape,
)
from checker.language.system import System
from checker.language.unions import TAG, UnionShape
from checker.language.value_sets import ValueSetShape

Read = Callable[[Var, tuple[int, ...]], int]


def state_from(system: System, model: Model, read: Read) -> Record:
    with system.config.activate():
        state: Record = _value(system.shape, model.tree, read, ())
        system.shape.reset_transients(state)
    return state


def _value(shape: Shape, tree: Tree, read: Read, index: tuple[int, ...]) -> Any:
    if isinstance(shape, MapShape):
        items = (_value(shape.item, tree, read, (*index, code)) for code in range(len(shape.key)))
        return shape.clone(dict(zip(shape.key.members, items, strict=True)))
    if isinstance(tree, Var):
        if tree.storage is not Storage.STATE:
            return shape.zero()
        if isinstance(shape, SetShape):
            return shape.clone(member for code, member in enumerate(shape.key.members) if read(tree, (*index, code)))
        code = read(tree, index)
        if isinstance(shape, ChoiceShape):
            return (*shape.domain.members, None)[code]
        return code if isinstance(shape, IntShape) else bool(code)
    if isinstance(shape, ValueSetShape):
        return shape.clone(member for var, at, member in flags_of(shape, tree, len(index)) if read(var, (*index, *at)))
    if isinstance(shape, UnionShape):
        tag = tree.get(TAG)
        code = read(tag, index) if isinstance(tag, Var) and tag.storage is Storage.STATE else 0
        case = (*shape.cases, None)[code]
        return case and _value(case, places.viewed(tree, shape.view(case)), read, index)
    if isinstance(shape, QueueShape):
        length = _value(shape.length, tree["length"], read, index)
        return shape.clone(_value(shape.item, tree["items"], read, (*index, slot)) for slot in range(length))
    assert isinstance(shape, RecordShape | TupleShape)
    fields = {name: _value(field, tree[name], read, index) for name, field in shape.fields.items()}
    if isinstance(shape, TupleShape):
        return shape.make(fields.values())
    record = object.__new__(shape.cls)
    record.__dict__.update(fields, _shape=shape)
    return record
