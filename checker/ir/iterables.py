"""What a loop can run over, and the items that it meets."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum
from typing import Any

from checker.ir import expressions, exprs, magnitudes, operators, places, sets, value_sets
from checker.ir.builder import Builder
from checker.ir.frame import Frame
from checker.ir.nodes import Expr, Size
from checker.ir.values import Group, Method, Place, Scalar, Static, Value, as_scalar, boolean, describe
from checker.language.annotations import domain_of, is_domain
from checker.language.errors import ModelError
from checker.language.hooks import refuse_own
from checker.language.shapes import BoolShape, Domain, IntShape, MapShape, QueueShape, SetShape, Span
from checker.language.value_sets import ValueSetShape

MAX_TURNS = 10_000
# An item, and the condition under which the loop meets it.
Item = tuple[Value, Expr]


class Kind(Enum):
    KEYS = "keys"
    VALUES = "values"
    ITEMS = "items"
    LISTED = "a view of a constant dict"
    RANGE = "range"
    ENUMERATE = "enumerate"
    REVERSED = "reversed"
    SORTED = "sorted"
    ZIP = "zip"
    ANY_ORDER = "any_order"


class View(Method):
    """The result of `values()`, `range()` and their like, with a Kind as its function. It is opaque, as a method is."""


def _kind(collection: Value) -> Kind | None:
    return collection.function if isinstance(collection, View) else None


def _parts(view: Value) -> tuple[Value, ...]:
    assert isinstance(view, View) and isinstance(view.receiver, Group)
    return view.receiver.items


def view_of(kind: Kind, *parts: Value) -> View:
    return View(Group(tuple, parts), kind)


def underlying(collection: Value) -> Value:
    return underlying(_parts(collection)[0]) if isinstance(collection, View) else collection


def every_underlying(collection: Value) -> list[Value]:
    """Only zip() has several."""
    if not isinstance(collection, View):
        return [collection]
    parts = _parts(collection) if _kind(collection) is Kind.ZIP else _parts(collection)[:1]
    return [held for part in parts for held in every_underlying(part)]


def source(frame: Frame, node: ast.expr) -> Value:
    """What a loop runs over. Only here can it be a list, enumerate(), reversed() or zip(), which one loop uses up."""
    if isinstance(node, ast.List):
        return frame.builder.name(expressions.evaluate(frame, ast.Tuple(node.elts, ast.Load())))
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
        return expressions.evaluate(frame, node)
    callee = expressions.evaluate(frame, node.func)
    if isinstance(callee, Static) and any(callee.value is known for known in (list, tuple, sorted)):
        return _listed(frame, node, callee.value is sorted)
    if isinstance(callee, Static) and callee.value is zip:
        return _zipped(frame, node)
    if not (isinstance(callee, Static) and (callee.value is enumerate or callee.value is reversed)):
        return expressions.evaluate(frame, node)
    kind = Kind(callee.value.__name__)
    others = [*node.args[1:], *(key.value for key in node.keywords)]
    if not node.args or len(others) > (kind is Kind.ENUMERATE) or any(key.arg != "start" for key in node.keywords):
        raise ModelError(f"a model cannot call {kind.value} with these arguments")
    inner = source(frame, node.args[0])
    if is_kept(inner) or (kind is Kind.REVERSED and _kind(inner) in (Kind.ENUMERATE, Kind.REVERSED, Kind.ZIP)):
        raise expressions.unsupported(node, f"Use {kind.value}() on a queue, a tuple or range().")
    if isinstance(inner, Group | Static) and kind is Kind.REVERSED:
        cls = inner.cls if isinstance(inner, Group) else type(inner.value)
        refuse_own(cls, "__reversed__", "__len__", "__getitem__")
    first = frame.builder.name(expressions.evaluate(frame, others[0])) if others else Static(0)
    return view_of(kind, inner, first)


def _zipped(frame: Frame, node: ast.Call) -> Value:
    parts = [frame.builder.name(source(frame, argument)) for argument in node.args]
    if not parts or not all(map(_fills_from_the_front, parts)):
        advice = "Use zip() on tuples, enums, ranges and queues. For dicts with the same keys, loop over the keys."
        raise expressions.unsupported(node, advice)
    match node.keywords:
        case [] | [ast.keyword("strict", ast.Constant(False))]:
            pass
        case [ast.keyword("strict", ast.Constant(True))] if all(map(has_every_item, parts)):
            with frame.builder.inside([]):
                if len({len(list(items(frame.builder, part))) for part in parts}) > 1:
                    raise ModelError("the arguments of this strict zip() differ in length")
        case _:
            raise expressions.unsupported(node, "`strict=True` takes fixed lengths. Leave it out, and assert on len().")
    return view_of(Kind.ZIP, *parts)


def _fills_from_the_front(collection: Value) -> bool:
    """Whether the loop is written out, and the items that are missing come last."""
    if _kind(collection) is Kind.ENUMERATE:
        return _fills_from_the_front(_parts(collection)[0])
    may_have_gaps = _kind(collection) in (Kind.REVERSED, Kind.SORTED) and not has_every_item(collection)
    return not (may_have_gaps or is_kept(collection))


def _listed(frame: Frame, node: ast.Call, is_sorted: bool) -> Value:
    """list(), tuple() and sorted() give a loop the items as they are now."""
    builder = frame.builder
    inner = expressions.evaluate(frame, node.args[0]) if len(node.args) == 1 and not node.keywords else None
    if is_sorted:
        if isinstance(inner, Place) and isinstance(inner.shape, ValueSetShape):
            if isinstance(inner.shape.item, IntShape):
                magnitudes.build_in(builder, [places.upper_bound(inner.shape.item)])
                return view_of(Kind.SORTED, sets.copy(builder, inner))
        raise expressions.unsupported(node, "sorted() takes a set of integers, and nothing else.")
    if sets.is_set(inner):
        return sets.copy(builder, inner)
    if isinstance(inner, Place) and isinstance(inner.shape, QueueShape):
        return places.copy(builder, inner)
    if inner is not None and not isinstance(inner, View) and _keys(inner) is not None:
        return view_of(Kind.KEYS, inner)
    raise expressions.unsupported(node, "Loop over the collection itself.")


def make_range(builder: Builder, first: Value, /, *others: Value) -> Value:
    limits: list[Value] = []
    for limit in (first, *others):
        if isinstance(limit, Scalar) and isinstance(limit.expr, Size):
            builder.fixed_sizes.add(limit.expr.name)
            limit = Static(limit.expr.value)
        as_scalar(limit, int)
        limits.append(limit)
    start, stop, step = [*limits, Static(1)][:3] if others else [Static(0), limits[0], Static(1)]
    if len(limits) > 3 or not isinstance(step, Static) or step.value == 0:
        raise ModelError("a range takes a start, a stop and a step, which is a constant other than 0")
    if isinstance(start, Static) and isinstance(stop, Static):
        if range(start.value, stop.value, step.value)[MAX_TURNS:]:
            raise ModelError(f"a range has at most {MAX_TURNS:,} items")
        return Static(range(start.value, stop.value, step.value))
    magnitudes.build_in(builder, [as_scalar(end, int).expr for end in (start, stop)])
    return view_of(Kind.RANGE, start, stop, step)


def _range_items(builder: Builder, start: Value, stop: Value, step: Value) -> Iterator[Item]:
    assert isinstance(step, Static)
    sign = 1 if step.value > 0 else -1
    first, last = as_scalar(start, int), as_scalar(stop, int)
    lowest = sign * start.value if isinstance(start, Static) else -first.magnitude
    highest = sign * stop.value if isinstance(stop, Static) else last.magnitude
    offsets = range(0, sign * (highest - lowest), step.value)
    if offsets[MAX_TURNS:]:
        advice = "Give its ends smaller ranges, or loop to a constant and `break` early."
        raise ModelError(f"this range may have more than {MAX_TURNS:,} items", advice)
    for offset in offsets:
        item = builder.name(operators.arithmetic(ast.Add(), start, Static(offset)))
        is_there = operators.compare(builder, ast.Lt() if sign > 0 else ast.Gt(), item, stop)
        if isinstance(item, Scalar):
            item = replace(item, magnitude=max(first.magnitude, last.magnitude))
        yield item, is_there


def domain(collection: Value) -> Domain | None:
    """The members that a loop takes in turn, unless it is written out."""
    keys = _keys(collection)
    return keys if isinstance(keys, Domain) else None


def span(collection: Value) -> Span | None:
    """The keys of a dict, if they are integers or bools."""
    keys = _keys(collection)
    return keys if isinstance(keys, Span) else None


def is_kept(collection: Value) -> bool:
    """Whether a loop over it may stay a loop."""
    return domain(collection) is not None or value_sets.is_value_set(collection)


def _keys(collection: Value) -> Domain | Span | None:
    if _kind(collection) in (Kind.KEYS, Kind.VALUES, Kind.ITEMS):
        collection = underlying(collection)
    if isinstance(collection, Place) and isinstance(collection.shape, SetShape | MapShape):
        return collection.shape.key
    if isinstance(collection, Static) and is_domain(collection.value) and domain_of(collection.value).is_sort:
        return domain_of(collection.value)
    return None


def item_at(builder: Builder, collection: Value, member: Expr, key: Value | None = None) -> Item:
    """For one member of the collection's domain, or for one key of a dict at its position."""
    held, kind, key = underlying(collection), _kind(collection), key or Scalar(member)
    if isinstance(held, Place) and isinstance(held.shape, SetShape):
        return Scalar(member), places.load(builder, places.entry(held, member)).expr
    if isinstance(held, Place) and kind in (Kind.VALUES, Kind.ITEMS):
        value = places.read(builder, places.entry(held, member))
        return (value if kind is Kind.VALUES else Group(tuple, (key, value))), exprs.TRUE
    return key, exprs.TRUE


def items(builder: Builder, collection: Value) -> Iterator[Item]:
    """Of a collection that has no domain."""
    kind = _kind(collection)
    if kind is Kind.RANGE:
        yield from _range_items(builder, *_parts(collection))
    elif kind is Kind.ANY_ORDER:
        turns, total = _parts(collection)
        assert isinstance(turns, Group) and isinstance(total, Scalar)
        for number, member in enumerate(turns.items):
            yield member, exprs.binary("lt", exprs.integer(number), total.expr)
    elif keys := span(collection):
        for number, key in enumerate(keys.members):
            yield item_at(builder, collection, exprs.integer(number), Static(key))
    elif kind is Kind.SORTED:
        members = underlying(collection)
        assert isinstance(members, Place) and isinstance(members.shape, ValueSetShape)
        for member in map(Static, members.shape.members):
            yield member, as_scalar(sets.contains(builder, members, member), bool).expr
    elif kind is Kind.REVERSED:
        yield from reversed(list(items(builder, _parts(collection)[0])))
    elif kind is Kind.ZIP:
        for row in zip(*(items(builder, part) for part in _parts(collection)), strict=False):
            yield Group(tuple, tuple(item for item, _ in row)), exprs.all_of([is_there for _, is_there in row])
    elif kind is Kind.ENUMERATE:
        inner, index = _parts(collection)
        index = operators.arithmetic(ast.Add(), index, Static(0))
        for item, is_there in items(builder, inner):
            yield Group(tuple, (index, item)), is_there
            # The items that are missing come last, unless they were reversed or sorted.
            passed = (
                Static(1) if _kind(inner) not in (Kind.REVERSED, Kind.ENUMERATE, Kind.SORTED) else boolean(is_there)
            )
            index = builder.name(operators.arithmetic(ast.Add(), index, passed))
    elif isinstance(collection, Place) and isinstance(collection.shape, QueueShape):
        count = places.load(builder, places.length(collection)).expr
        for position in map(exprs.integer, range(collection.shape.length.high)):
            yield places.read(builder, places.slot(collection, position)), exprs.binary("lt", position, count)
    else:
        known = operators.constant_items(underlying(collection), "__iter__")
        if known is None or (isinstance(collection, Static) and isinstance(collection.value, set | frozenset)):
            advice = "Loop over a Sort, an Enum, a tuple, range(), or a set, dict or queue in the state."
            raise ModelError(f"cannot loop over {describe(collection)}", advice)
        yield from ((item, exprs.TRUE) for item in known)


def has_every_item(collection: Value) -> bool:
    """Whether a loop over it takes each of its turns in every state."""
    if _kind(collection) in (Kind.ENUMERATE, Kind.REVERSED):
        return has_every_item(_parts(collection)[0])
    if _kind(collection) is Kind.ZIP:
        return all(map(has_every_item, _parts(collection)))
    is_partial = isinstance(collection, Place) and not isinstance(collection.shape, MapShape)
    return not is_partial and _kind(collection) not in (Kind.RANGE, Kind.SORTED, Kind.ANY_ORDER)


def contains(builder: Builder, collection: Value, wanted: Value) -> Expr:
    """For a queue, a view, or a dict with integer keys."""
    if (keys := domain(collection)) is None:
        pairs = items(builder, collection)
        return exprs.any_of([exprs.all_of([there, operators.equal(builder, item, wanted)]) for item, there in pairs])
    found = places.new_local(builder, BoolShape())
    with builder.loop(keys) as member:
        matches = operators.equal(builder, item_at(builder, collection, member)[0], wanted)
        builder.when(matches, lambda: places.assign(builder, found, Static(True)))
    return places.load(builder, found).expr


def length(builder: Builder, collection: Value) -> Value:
    """For a sort, a dict in the state or a view."""
    if keys := domain(collection):
        return Scalar(Size(keys.size_name, len(keys)), magnitude=len(keys)) if keys.size_name else Static(len(keys))
    total: Value = Static(0)
    for _, is_there in items(builder, collection):
        total = builder.name(operators.arithmetic(ast.Add(), total, boolean(is_there)))
    return total


def constant_view(method: Any) -> View:
    """What `keys`, `values` or `items` of a constant dict returns."""
    return view_of(Kind.LISTED, Static(list(method())))
