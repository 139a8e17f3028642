"""Lowers calls: model functions are written out in place, and a few built-ins are known."""

import ast
import inspect
from collections.abc import Callable
from functools import cache
from types import CodeType
from typing import Any

from checker.ir import (
    expressions,
    exprs,
    intrinsics,
    loops,
    notes,
    operators,
    places,
    queues,
    returns,
    sets,
    statements,
)
from checker.ir.builder import Builder, Join, usable
from checker.ir.frame import Frame
from checker.ir.nodes import Halt, Size
from checker.ir.source import definition_of
from checker.ir.values import NONE, Binding, Group, Method, Place, Scalar, Static, Value, boolean, describe, wrap
from checker.language.annotations import domain_of, is_domain, is_named_tuple, record_shape
from checker.language.config import size
from checker.language.effects import note, require
from checker.language.errors import ModelError, suggest
from checker.language.hooks import refuse_own
from checker.language.replacements import chosen
from checker.language.shapes import MapShape, QueueShape, Record, SetShape

MAX_CALL_DEPTH = 30
_signature = cache(inspect.signature)


def call(frame: Frame, node: ast.Call, is_used: bool = True) -> Value:
    builder = frame.builder
    callee = expressions.evaluate(frame, node.func)
    target = callee.value if isinstance(callee, Static) else None
    if target is note:
        notes.lower(frame, node)
        return NONE
    given = [*node.args, *(key.value for key in node.keywords)]
    if target is require:
        if builder.pure:
            raise ModelError("a property calls require()", "Return True where the property does not apply.")
        if len(given) != 1 or any(key.arg != "condition" for key in node.keywords):
            raise ModelError("require() takes one condition", "Join several with `and`.")
        builder.stop_if(exprs.negate(expressions.condition(frame, given[0])), Halt.DISABLED)
        return NONE
    if len(node.args) == 1 and not node.keywords and any(target is known for known in (any, all, sum)):
        return loops.reduce(frame, target, node.args[0])
    if any(keyword.arg is None for keyword in node.keywords):
        raise expressions.unsupported(node, "Pass each argument by itself.")
    args = [builder.name(expressions.evaluate(frame, argument)) for argument in node.args]
    keywords = {str(key.arg): builder.name(expressions.evaluate(frame, key.value)) for key in node.keywords}
    if isinstance(callee, Method):
        args, target = [callee.receiver, *args], callee.function
        if isinstance(callee.receiver, Group) and target is getattr(callee.receiver.cls, "_replace", None):
            refuse_own(callee.receiver.cls, "_replace", "_make", "__iter__", "__len__")
            return _known(_replace, builder, args, keywords, "_replace")
    if isinstance(callee, Method) and isinstance(target, str):
        return _known(_container_method(args[0], target), builder, args, keywords, target)
    if callable(target) and any(target is known for known in _BUILT_IN):
        return _known(_BUILT_IN[target], builder, args, keywords, target.__name__)
    if isinstance(target, type) and is_named_tuple(target):
        refuse_own(target, "__new__", "__init__")
        refuse_own(type(target), "__call__")
        return Group(target, tuple(_bind(target, args, keywords).values()))
    if isinstance(target, type) and issubclass(target, Record) and not args:
        record = places.new_local(builder, record_shape(target))
        for name, value in keywords.items():
            places.assign(builder, places.field(record, name), value)
        return record
    if inspect.isfunction(target) or inspect.ismethod(target):
        return inline(builder, target, args, keywords, is_used, frame.function.__code__)
    raise expressions.unsupported(
        node, "A model can call its own functions, and any, all, sum, len, min, max, abs, bool, range and set."
    )


def inline(
    builder: Builder,
    function: Any,
    args: list[Value],
    keywords: dict[str, Value],
    is_used: bool = True,
    caller: CodeType | None = None,
) -> Value:
    if inspect.ismethod(function):
        function, args = function.__func__, [wrap(function.__self__), *args]
    if not inspect.isfunction(function):
        raise ModelError(f"a model cannot call a {type(function).__name__}", "Use a plain `def`, with no decorator.")
    if lowering := intrinsics.lowering_of(function):
        return lowering(builder, *args, **keywords) or NONE
    function = chosen(function, caller)
    if builder.calls >= MAX_CALL_DEPTH:
        raise ModelError(f"{function.__name__} may call itself without end", "Use a `for` loop, or one step a turn.")
    if inspect.isgeneratorfunction(function):
        raise ModelError(f"{function.__name__} is a generator", "Return a set instead.")
    definition = definition_of(function)
    names: dict[str, Binding] = dict(_bind(function, args, keywords))

    falls_off = False

    def body(end: Join) -> dict[str, Binding]:
        nonlocal falls_off
        statements.run(Frame(builder, function, names, end), definition.body)
        falls_off = True
        return {"": NONE}

    builder.calls += 1
    try:
        result = usable(builder.scoped(body)[""], f"the result of {function.__name__}")
        return returns.checked(function, definition, result, falls_off) if is_used else result
    finally:
        builder.calls -= 1


def _bind(function: Any, args: list[Value], keywords: dict[str, Value]) -> dict[str, Value]:
    signature = _signature(function, follow_wrapped=False)
    if any(known.kind in (known.VAR_POSITIONAL, known.VAR_KEYWORD) for known in signature.parameters.values()):
        raise ModelError(f"{function.__name__} takes *args or **kwargs", "Name each parameter.")
    try:
        given = signature.bind(*args, **keywords).arguments
    except TypeError as error:
        raise ModelError(f"{function.__name__}: {error}") from None
    return {name: given[name] if name in given else wrap(known.default) for name, known in signature.parameters.items()}


def _known(
    lower: Callable[..., Value | None], builder: Builder, args: list[Value], keywords: dict[str, Value], name: str
) -> Value:
    try:
        _signature(lower).bind(builder, *args, **keywords)
    except TypeError:
        raise ModelError(f"a model cannot call {name} with these arguments") from None
    return lower(builder, *args, **keywords) or NONE


def _container_method(receiver: Value, name: str) -> Callable[..., Value | None]:
    assert isinstance(receiver, Place)
    methods = _METHODS[type(receiver.shape)]
    if name not in methods:
        advice = f"It has {', '.join(methods)}." if methods else "Loop over its keys and index it."
        raise ModelError(f"a {receiver.shape} has no method {name!r} in a model", advice)
    return methods[name]


def _remove(builder: Builder, members: Place, member: Value) -> None:
    builder.stop_if(exprs.negate(operators.contains(builder, members, member)), Halt.ERROR)
    sets.discard(builder, members, member)


def _size(builder: Builder, name: Value) -> Value:
    if not (isinstance(name, Static) and isinstance(name.value, str)):
        raise ModelError("the name of a size must be a constant string")
    value = size(name.value)
    return Scalar(Size(name.value, value), magnitude=value)


def _len(builder: Builder, collection: Value) -> Value:
    if isinstance(collection, Place) and isinstance(collection.shape, QueueShape):
        return places.load(builder, places.length(collection))
    if isinstance(collection, Place) and isinstance(collection.shape, SetShape):
        return loops.count_members(builder, collection)
    if isinstance(collection, Static) and is_domain(collection.value) and domain_of(collection.value).is_sort:
        return _size(builder, Static(domain_of(collection.value).size_name))
    items = operators.constant_items(collection, "__len__")
    if items is None:
        raise ModelError(f"len() does not work on {describe(collection)}", "Use it on a set, a queue or a tuple.")
    return Static(len(items))


def _range(builder: Builder, first: Value, *others: Value) -> Value:
    limits = []
    for limit in (first, *others):
        if isinstance(limit, Scalar) and isinstance(limit.expr, Size):
            builder.fixed_sizes.add(limit.expr.name)
            limits.append(limit.expr.value)
        elif isinstance(limit, Static) and type(limit.value) is int:
            limits.append(limit.value)
        else:
            raise ModelError("the length of this loop is not a constant", "Loop to a constant, and `break` early.")
    if len(limits) > 3 or limits[2:] == [0] or range(*limits)[loops.MAX_TURNS :]:
        raise ModelError(f"a range has at most {loops.MAX_TURNS:,} items, and a step that is not 0")
    return Static(range(*limits))


def _min(builder: Builder, one: Value, other: Value) -> Value:
    return builder.choose(operators.compare(builder, ast.LtE(), one, other), lambda: one, lambda: other)


def _max(builder: Builder, one: Value, other: Value) -> Value:
    return builder.choose(operators.compare(builder, ast.GtE(), one, other), lambda: one, lambda: other)


def _replace(builder: Builder, group: Group, /, **fields: Value) -> Value:
    kept = dict(zip(group.cls._fields, group.items, strict=True))
    for name in fields.keys() - kept.keys():
        raise ModelError(f"{group.cls.__name__} has no field {name!r}", suggest(name, kept))
    return Group(group.cls, tuple((kept | fields).values()))


_BUILT_IN: dict[Any, Callable[..., Value | None]] = {
    size: _size,
    len: _len,
    range: _range,
    min: _min,
    max: _max,
    abs: lambda builder, value: _max(builder, value, operators.arithmetic(ast.Sub(), Static(0), value)),
    bool: lambda builder, value: boolean(operators.truth(builder, value)),
    set: lambda builder: Static(set()),
    Record.copy: places.copy,
}
_METHODS: dict[type, dict[str, Callable[..., Value | None]]] = {
    SetShape: {
        "add": sets.add,
        "discard": sets.discard,
        "remove": _remove,
        "clear": sets.clear,
        "copy": sets.copy,
    },
    QueueShape: queues.METHODS,
    MapShape: {},
}
