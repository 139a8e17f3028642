"""The built-in functions, and the methods of sets, dicts and queues, that a model can call."""

import ast
import sys
from collections.abc import Callable
from functools import cache, partial
from types import BuiltinMethodType
from typing import Any, NamedTuple, assert_never

from checker.ir import (
    empty_sets,
    expressions,
    exprs,
    iterables,
    loops,
    operators,
    patterns,
    places,
    queues,
    reductions,
    set_algebra,
    sets,
    value_sets,
)
from checker.ir.builder import Builder
from checker.ir.nodes import Halt, Size
from checker.ir.values import NONE, Method, Place, Scalar, Static, Value, Variant, boolean, describe, wrap
from checker.language.config import size
from checker.language.errors import ModelError
from checker.language.hooks import refuse_own
from checker.language.records import Record
from checker.language.shapes import ChoiceShape, MapShape, QueueShape, Span

Lowering = Callable[..., Value | None]
_VIEWS = ("keys", "values", "items")


class BuiltIn(NamedTuple):
    name: str
    lower: Lowering
    receiver: tuple[Value, ...] = ()
    # How many of its first arguments it takes as a Stream.
    streams: int = 0


def find(builder: Builder, callee: Value) -> BuiltIn | None:
    if isinstance(callee, Method) and isinstance(callee.function, str) and not isinstance(callee.receiver, Variant):
        return _method(builder, callee.receiver, callee.function)
    if isinstance(callee, Method):
        return BuiltIn("copy", places.copy, (callee.receiver,)) if callee.function is Record.copy else None
    target = callee.value if isinstance(callee, Static) else None
    if isinstance(target, BuiltinMethodType) and isinstance(target.__self__, dict):
        return _of_constant_dict(target)
    if isinstance(target, BuiltinMethodType) and set_algebra.is_constant(Static(target.__self__)):
        return _method(builder, Static(target.__self__), target.__name__)
    for function, (lower, streams) in _functions().items():
        if target is function:
            return BuiltIn(function.__name__, lower, streams=streams)
    return None


@cache
def _functions() -> dict[Callable[..., Any], tuple[Lowering, int]]:
    return {
        size: (_size, 0),
        len: (_len, 0),
        range: (iterables.make_range, 0),
        isinstance: (patterns.is_instance, 0),
        abs: (_abs, 0),
        bool: (lambda builder, value: boolean(operators.truth(builder, value)), 0),
        Record.copy: (places.copy, 0),
        any: (partial(reductions.search, True), 1),
        all: (partial(reductions.search, False), 1),
        next: (reductions.first, 1),
        int: (lambda builder, value, /: operators.arithmetic(ast.Add(), value, Static(0)), 0),
        assert_never: (lambda builder, value, /: builder.stop_if(exprs.TRUE, Halt.ERROR), 0),
        sum: (reductions.total, 1),
        min: (partial(reductions.extreme, -1), 1),
        max: (partial(reductions.extreme, 1), 1),
        set: (partial(set_algebra.new_set, False), 1),
        frozenset: (partial(set_algebra.new_set, True), 1),
    }


def _method(builder: Builder, receiver: Value, name: str) -> BuiltIn:
    shape = receiver.shape if isinstance(receiver, Place) else None
    methods: dict[str, Lowering]
    if isinstance(shape, QueueShape):
        methods = queues.METHODS
    elif isinstance(shape, MapShape):
        methods = {view: partial(_view, iterables.Kind(view)) for view in _VIEWS} | {"get": _get}
    elif empty_sets.is_untyped(builder, receiver) and name in ("add", "update"):
        methods = {"add": empty_sets.learn, "update": set_algebra.update_untyped}
    elif sets.is_mutable(builder, receiver):
        methods = {"add": sets.add, "discard": sets.discard, "remove": sets.remove, "clear": sets.clear}
        methods |= {"copy": sets.copy, **set_algebra.READING, **set_algebra.CHANGING}
    else:
        methods = {**set_algebra.READING, **({"copy": sets.copy} if shape else {})}
    if name not in methods:
        if set_algebra.are_sets(receiver) and not sets.is_mutable(builder, receiver):
            raise ModelError(f"a constant or frozen set has no method {name!r} in a model", set_algebra.UNCHANGING)
        raise ModelError(f"a {shape} has no method {name!r} in a model", f"It has {', '.join(methods)}.")
    takes_sets = set_algebra.are_sets(receiver) and name in {*set_algebra.READING, *set_algebra.CHANGING}
    return BuiltIn(name, methods[name], (receiver,), sys.maxsize if takes_sets else 0)


def _view(kind: "iterables.Kind", builder: Builder, table: Place, /) -> Value:
    return iterables.view_of(kind, table)


def _get(builder: Builder, table: Place, key: Value, default: Value = NONE, /) -> Value:
    """A dict in the state lacks no key but None, and the integers outside its range."""
    assert isinstance(table.shape, MapShape)
    keys = table.shape.key
    is_key, _ = value_sets.position_in(builder, keys.shape if isinstance(keys, Span) else ChoiceShape(keys), key)
    return builder.choose(
        exprs.negate(is_key),
        lambda: default,
        lambda: places.read(builder, expressions.item_place(builder, table, key)),
    )


def _of_constant_dict(method: Any) -> BuiltIn | None:
    table, name = method.__self__, method.__name__

    def get(builder: Builder, key: Value, default: Value = NONE, /) -> Value:
        refuse_own(type(table), "items")
        return operators.get(builder, [(wrap(known), wrap(item)) for known, item in table.items()], key, default)

    if name in _VIEWS:
        return BuiltIn(name, lambda builder: iterables.constant_view(method))
    return BuiltIn(name, get) if name == "get" else None


def _size(builder: Builder, name: Value) -> Value:
    if not (isinstance(name, Static) and isinstance(name.value, str)):
        raise ModelError("the name of a size must be a constant string")
    value = size(name.value)
    return Scalar(Size(name.value, value), magnitude=value)


def _len(builder: Builder, collection: Value) -> Value:
    if isinstance(collection, Place) and isinstance(collection.shape, QueueShape):
        return places.load(builder, places.length(collection))
    if sets.is_set(collection):
        return loops.count_members(builder, collection)
    if isinstance(collection, iterables.View) or iterables.domain(collection) or iterables.span(collection):
        return iterables.length(builder, collection)
    items = operators.constant_items(collection, "__len__")
    if items is None:
        advice = "Use it on a set, a dict, a queue or a tuple."
        raise ModelError(f"len() does not work on {describe(collection)}", advice)
    return Static(len(items))


def _abs(builder: Builder, value: Value) -> Value:
    return reductions.better(1, builder, value, operators.arithmetic(ast.Sub(), Static(0), value))
