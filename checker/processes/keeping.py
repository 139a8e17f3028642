"""How the local names of a paused process are held in the state. It is learnt from the values that reach the pause."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from checker.ir import places, sets, variants
from checker.ir.builder import Builder
from checker.ir.inferring import shape_for
from checker.ir.nodes import Const, Expr, Storage, Tree
from checker.ir.values import (
    NONE,
    Binding,
    Case,
    Group,
    Place,
    Scalar,
    Static,
    Unusable,
    Value,
    Variant,
    cases_of,
    describe,
    is_none,
    same,
)
from checker.language.errors import ModelError
from checker.language.shapes import BoolShape, Domain, IntShape, MapShape, RecordShape, Shape

# An integer whose range does not settle gets this one. An annotation gives it another.
WIDE = (-127, 127)
_GROWTHS, _UNBOUNDED = 3, 2**20

# The depth of a call, a local name, and then positions among a tuple's items or a pointer's keys.
Address = tuple[Any, ...]
# The fields that lead from the state to a place, with None for each key.
Path = tuple[str | None, ...]


@dataclass(frozen=True)
class Constant:
    value: Static


@dataclass(frozen=True)
class Held:
    """A scalar or a message."""

    shape: Shape
    is_optional: bool
    examples: tuple[Value, ...] = field(compare=False)


@dataclass(frozen=True)
class Copied:
    """A set or a record that is not part of the state."""

    shape: Shape


@dataclass(frozen=True)
class Items:
    cls: Any
    parts: tuple["Kept", ...]


@dataclass(frozen=True)
class Pointer:
    path: Path
    parts: tuple["Kept", ...]


Kept = Constant | Held | Copied | Items | Pointer | Unusable


def _lost(what: str) -> Unusable:
    return Unusable(f"is {what}, so it cannot be kept across a pause")


def keys_of(place: Place) -> list[Value]:
    """An integer key is given by its position."""
    return [constant_or(Scalar(expr)) for expr in place.index]


def constant_or(value: Value) -> Value:
    if not (isinstance(value, Scalar) and isinstance(expr := value.expr, Const)):
        return value
    return Static((*expr.type.members, None)[expr.value] if isinstance(expr.type, Domain) else expr.type(expr.value))


def narrowed(builder: Builder, value: Value) -> Value:
    """With what the path that leads here has shown of it."""
    if isinstance(value, Scalar) and value.expr in builder.not_none:
        value = replace(value, optional=False)
    return constant_or(variants.narrowed(builder, value))


def _held(examples: Sequence[Value]) -> Held:
    is_optional = any(
        is_none(case) or (isinstance(case, Scalar) and case.optional) for v in examples for _, case in cases_of(v)
    )
    shape = shape_for(*examples)
    # With room for None, which is what a slot holds while it is not in use.
    return Held(
        shape if isinstance(shape, IntShape | BoolShape) else shape_for(*examples, NONE), is_optional, (*examples,)
    )


def _widened(value: Value, only_unbounded: bool = False) -> Value:
    if isinstance(value, Group):
        return Group(value.cls, tuple(_widened(item, only_unbounded) for item in value.items))
    if isinstance(value, Variant):
        return Variant(tuple(Case(test, _widened(case, only_unbounded)) for test, case in value.cases))
    if isinstance(value, Scalar) and value.expr.type is int and not isinstance(value.expr, Const):
        if not only_unbounded or max(map(abs, value.span)) > _UNBOUNDED:
            return replace(value, magnitude=WIDE[1], among=None, ends=WIDE)
    return value


class Arrival:
    """What the names hold on one path to a pause."""

    def __init__(self, builder: Builder, state: Place, members: Sequence[Expr]) -> None:
        self._builder, self._state = builder, state
        self.kept: dict[Address, Kept] = {}
        # Equal for two addresses that hold the same here. The members of the process need no slot.
        self.tokens: dict[Address, object] = {(None, n): member for n, member in enumerate(members)}
        self._locals: list[Place] = []

    def add(self, address: Address, binding: Binding | None, declared: Shape | None) -> None:
        if isinstance(declared, IntShape):
            self.kept[address], self.tokens[address] = Held(declared, False, ()), object()
        elif isinstance(binding, Value):
            self.kept[address] = self._of(address, binding)
        else:
            self.kept[address] = binding if isinstance(binding, Unusable) else Unusable("is not set before the pause")

    def _of(self, address: Address, value: Value) -> Kept:
        value = narrowed(self._builder, value)
        self.tokens[address] = value.expr if isinstance(value, Scalar) else object()
        if isinstance(value, Static):
            is_untyped = type(value.value) is set
            return _lost("an empty set, not typed as in `x: set[Pod] = set()`") if is_untyped else Constant(value)
        if isinstance(value, Place):
            return self._place(address, value)
        try:
            return _held([_widened(value, only_unbounded=True)])
        except ModelError:
            if isinstance(value, Group):
                return Items(value.cls, self._parts(address, value.items))
        return _lost(describe(value))

    def _parts(self, address: Address, values: Sequence[Value]) -> tuple[Kept, ...]:
        return tuple(self._of((*address, n), value) for n, value in enumerate(values))

    def _place(self, address: Address, place: Place) -> Kept:
        for path, extents in _paths_to(place, self._state.shape, self._state.tree):
            keys = [
                replace(key, magnitude=extent, ends=(0, extent - 1)) if isinstance(key, Scalar) else key
                for key, extent in zip(keys_of(place), extents, strict=True)
            ]
            return Pointer(path, self._parts(address, keys))
        variables = set(places.leaves(place.tree))
        if any(var.storage is not Storage.LOCAL for var in variables) or place.index:
            return _lost("a part of a local record")
        if any(other.tree is not place.tree and variables & set(places.leaves(other.tree)) for other in self._locals):
            return _lost("a part of a local record that is kept too")
        if sets.is_set(place) and not sets.is_mutable(self._builder, place):
            return _lost("a frozenset")
        self._locals.append(place)
        self.tokens[address] = id(place.tree)
        return Copied(place.shape)


def _paths_to(
    place: Place, shape: Shape, tree: Tree, path: Path = (), extents: tuple[int, ...] = ()
) -> Iterator[tuple[Path, tuple[int, ...]]]:
    if tree is place.tree and len(extents) == len(place.index):
        yield path, extents
    elif isinstance(shape, MapShape):
        yield from _paths_to(place, shape.item, tree, (*path, None), (*extents, len(shape.key)))
    elif isinstance(shape, RecordShape):
        assert isinstance(tree, dict)
        for name, part in shape.fields.items():
            if not part.is_immutable:
                yield from _paths_to(place, part, tree[name], (*path, name), extents)


def _merged(old: Kept, new: Kept) -> Kept:
    if isinstance(old, Unusable) or isinstance(new, Unusable):
        return old if isinstance(old, Unusable) else new
    if isinstance(old, Constant) and isinstance(new, Constant) and same(old.value, new.value):
        return old
    if isinstance(old, Held) and (not old.examples or old == new):
        return old
    if isinstance(old, Constant | Held) and isinstance(new, Constant | Held):
        known, added = ((kept.value,) if isinstance(kept, Constant) else kept.examples for kept in (old, new))
        try:
            if (merged := _held([*known, *added])) != old and len(known) > _GROWTHS:
                merged = _held([*known, *map(_widened, added)])
        except ModelError:
            return _lost(" on one path and ".join(dict.fromkeys(map(describe, (*known, *added)))) + " on another")
        return old if merged == old else merged
    if isinstance(old, Items | Pointer) and isinstance(new, Items | Pointer) and len(old.parts) == len(new.parts):
        if replace(old, parts=()) == replace(new, parts=()):
            parts = tuple(map(_merged, old.parts, new.parts))
            return next((part for part in parts if isinstance(part, Unusable)), replace(old, parts=parts))
    return old if isinstance(old, Copied) and old == new else _lost("a different object on different paths")


def leaves(address: Address, kept: Kept) -> Iterator[tuple[Address, Held | Copied]]:
    if isinstance(kept, Held | Copied):
        yield address, kept
    elif isinstance(kept, Items | Pointer):
        for position, part in enumerate(kept.parts):
            yield from leaves((*address, position), part)


def _firsts(tokens: Mapping[Address, object]) -> dict[Address, Address]:
    first: dict[object, Address] = {}
    return {address: first.setdefault(token, address) for address, token in tokens.items()}


class Layout:
    """For one pause: what each name holds, on every path to it that has been seen."""

    def __init__(self, first: Arrival) -> None:
        self.kept = first.kept
        # For each address, the first that always holds the same. Only that one has a slot.
        self.source = _firsts(first.tokens)
        self.slots: dict[Address, str] = {}

    def admit(self, arrival: Arrival) -> bool:
        """True if it had to change."""
        kept = {address: _merged(old, arrival.kept[address]) for address, old in self.kept.items()}
        both = {address: (first, arrival.tokens.get(address, address)) for address, first in self.source.items()}
        source, own = _firsts(both), _firsts(arrival.tokens)
        for address, known in kept.items():
            for leaf, part in leaves(address, known):
                if isinstance(part, Copied) and self.source[leaf] != own[leaf]:
                    kept[address] = _lost("another name for a set or a record on only some paths")
        has_changed = (kept, source) != (self.kept, self.source)
        self.kept, self.source = kept, source
        return has_changed

    def stored(self) -> Iterator[tuple[Address, Held | Copied]]:
        found = dict(leaf for address, kept in self.kept.items() for leaf in leaves(address, kept))
        return ((address, kept) for address, kept in found.items() if self.origin(address, found) == address)

    def origin(self, address: Address, found: Mapping[Address, object] | None = None) -> Address:
        """Where its value is: at a member of the process, at an earlier address, or at its own."""
        first = self.source.get(address, address)
        return first if first[0] is None or first in (self.slots if found is None else found) else address
