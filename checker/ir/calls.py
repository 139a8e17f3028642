"""Lowers calls: model functions are written out in place, and built-ins are looked up."""

import ast
import dataclasses
import inspect
from collections.abc import Callable
from functools import cache
from types import CodeType
from typing import Any

from checker.ir import (
    attributes,
    built_ins,
    expressions,
    exprs,
    generators,
    intrinsics,
    notes,
    orders,
    places,
    returns,
    spellings,
    statements,
    variants,
)
from checker.ir.builder import Builder, Join, usable
from checker.ir.frame import Frame
from checker.ir.independence import changes_nothing
from checker.ir.nodes import Halt
from checker.ir.source import definition_of
from checker.ir.values import NONE, Binding, Group, Method, Static, Value, Variant, as_message, cases_of, describe, wrap
from checker.language.annotations import is_domain, record_shape
from checker.language.effects import note, require
from checker.language.errors import ModelError, suggest
from checker.language.hooks import refuse_own, refuse_unless_plain
from checker.language.messages import field_names, is_frozen_dataclass, is_message
from checker.language.orders import any_order
from checker.language.records import Record
from checker.language.replacements import chosen

MAX_CALL_DEPTH = 30
_signature = cache(inspect.signature)


def call(frame: Frame, node: ast.Call, is_used: bool = True) -> Value:
    builder = frame.builder
    callee = expressions.evaluate(frame, node.func)
    target = callee.value if isinstance(callee, Static) else None
    if target is note:
        notes.lower(frame, node)
        return NONE
    if (target is min or target is max) and any(keyword.arg == "key" for keyword in node.keywords):
        return _best_by_key(frame, target, node)
    if respelled := spellings.respelled(target, node):
        return _evaluate_for(frame, node, respelled)
    given = [*node.args, *(key.value for key in node.keywords)]
    if target is require:
        if builder.pure:
            raise ModelError("a property calls require()", "Return True where the property does not apply.")
        if len(given) != 1 or any(key.arg != "condition" for key in node.keywords):
            raise ModelError("require() takes one condition", "Join several with `and`.")
        builder.stop_if(exprs.negate(expressions.condition(frame, given[0])), Halt.DISABLED)
        return NONE
    if any(keyword.arg is None for keyword in node.keywords):
        raise expressions.unsupported(node, "Pass each argument by itself.")
    built_in = built_ins.find(builder, callee)
    streams = built_in.streams if built_in else 0
    arguments = [
        generators.argument(frame, argument)
        if position < streams
        else builder.name(expressions.evaluate(frame, argument))
        for position, argument in enumerate(node.args)
    ]
    keywords = {str(key.arg): builder.name(expressions.evaluate(frame, key.value)) for key in node.keywords}
    if built_in:
        return _known(built_in.lower, builder, [*built_in.receiver, *arguments], keywords, built_in.name)
    args = [argument for argument in arguments if isinstance(argument, Value)]
    return _call(frame, node, callee, args, keywords, is_used)


def _evaluate_for(frame: Frame, node: ast.Call, respelled: ast.expr) -> Value:
    return expressions.evaluate(frame, ast.fix_missing_locations(ast.copy_location(respelled, node)))


def _best_by_key(frame: Frame, extreme: object, node: ast.Call) -> Value:
    start = len(frame.builder.block)
    result = _evaluate_for(frame, node, spellings.by_key(extreme, node))
    if not changes_nothing(frame.builder.block[start:]):
        raise ModelError("min() and max() with a key cannot change anything", "Write a `for` loop.")
    return result


def _call(
    frame: Frame, node: ast.Call, callee: Value, args: list[Value], keywords: dict[str, Value], is_used: bool
) -> Value:
    builder = frame.builder
    target = callee.value if isinstance(callee, Static) else None
    if isinstance(callee, Method) and isinstance(callee.receiver, Variant):

        def call_on(message: Value) -> Value:
            method = attributes.attribute(builder, message, callee.function)
            result = _call(frame, node, method, args, keywords, is_used)
            return result if is_used else NONE

        return variants.by_class(builder, callee.receiver.cases, call_on)
    if target is any_order:
        return _known(orders.lower, builder, args, keywords, "any_order")
    if target is dataclasses.replace:
        return _known(_replace_in_dataclass, builder, args, keywords, "replace")
    if isinstance(callee, Method):
        args, target = [callee.receiver, *args], callee.function
        if isinstance(callee.receiver, Group) and target is getattr(callee.receiver.cls, "_replace", None):
            refuse_own(callee.receiver.cls, "_replace", "_make", "__iter__", "__len__")
            return _known(_replace, builder, args, keywords, "_replace")
    if isinstance(target, type) and is_message(target) and not is_domain(target):
        refuse_unless_plain(target)
        fields = bind(target, args, keywords)
        return Group(target, tuple(fields[name] for name in field_names(target)))
    if isinstance(target, type) and issubclass(target, Record) and not args:
        record = places.new_local(builder, record_shape(target))
        for name, value in keywords.items():
            places.assign(builder, places.field(record, name), value)
        return record
    if inspect.isfunction(target) or inspect.ismethod(target):
        return inline(builder, target, args, keywords, is_used, frame.function.__code__)
    if target is not None and any(target is known for known in (enumerate, reversed, zip, sorted, list, tuple)):
        raise expressions.unsupported(node, f"Write {target.__name__}() where it is looped over, after `in`.")
    known = "any, all, next, sum, len, min, max, abs, bool, int, isinstance, range, enumerate, reversed, zip, set"
    raise expressions.unsupported(node, f"A model can call its own functions, and {known} and frozenset.")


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
        return _known(lowering, builder, args, keywords, function.__name__)
    function = chosen(function, caller)
    if builder.calls >= MAX_CALL_DEPTH:
        raise ModelError(f"{function.__name__} may call itself without end", "Use a `for` loop, or one step a turn.")
    _refuse_other_styles(builder, function)
    definition = definition_of(function)
    names: dict[str, Binding] = dict(bind(function, args, keywords))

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


def _refuse_other_styles(builder: Builder, function: Any) -> None:
    name = function.__name__
    if function.__module__ == "checker.goroutines.primitives" and function.__qualname__ in ("choose", "go"):
        raise ModelError(f"this is the {name} of a GoSpec", f"Write `from checker.process import {name}`.")
    if inspect.isgeneratorfunction(function) and not builder.calls:
        raise ModelError(f"{name} has a `yield`", "A function of several steps is a `@spec.process()`.")
    if inspect.isgeneratorfunction(function):
        advice = (
            "In a process, write `yield` before the call. To run it within this step, write "
            "`atomically(function, ...)`, and to start it, `go(function, ...)`. To give several values, return a set."
        )
        raise ModelError(f"{name} has a `yield`, so this call does not run it", advice)


def bind(function: Any, args: list[Value], keywords: dict[str, Value]) -> dict[str, Value]:
    if not keywords and (names := _positional(function)) is not None and len(names) == len(args):
        return dict(zip(names, args, strict=True))
    signature = _signature(function, follow_wrapped=False)
    if any(known.kind in (known.VAR_POSITIONAL, known.VAR_KEYWORD) for known in signature.parameters.values()):
        raise ModelError(f"{function.__name__} takes *args or **kwargs", "Name each parameter.")
    try:
        given = signature.bind(*args, **keywords).arguments
    except TypeError as error:
        raise ModelError(f"{function.__name__}: {error}") from None
    return {name: given[name] if name in given else wrap(known.default) for name, known in signature.parameters.items()}


@cache
def _positional(function: Any) -> tuple[str, ...] | None:
    """Its parameters, if each can be given by position. Most calls do just that, and `Signature.bind` is slow."""
    parameters = _signature(function, follow_wrapped=False).parameters
    return (
        tuple(parameters) if all(known.kind <= known.POSITIONAL_OR_KEYWORD for known in parameters.values()) else None
    )


def _known(
    lower: Callable[..., Value | None], builder: Builder, args: list[Any], keywords: dict[str, Value], name: str
) -> Value:
    try:
        _signature(lower).bind(builder, *args, **keywords)
    except TypeError:
        raise ModelError(f"a model cannot call {name} with these arguments") from None
    return lower(builder, *args, **keywords) or NONE


def _replace(builder: Builder, group: Group, /, **fields: Value) -> Value:
    kept = dict(zip(field_names(group.cls), group.items, strict=True))
    for name in fields.keys() - kept.keys():
        raise ModelError(f"{group.cls.__name__} has no field {name!r}", suggest(name, kept))
    return Group(group.cls, tuple((kept | fields).values()))


def _replace_in_dataclass(builder: Builder, message: Value, /, **fields: Value) -> Value:
    def replaced(case: Value) -> Value:
        if not (isinstance(case, Group) and is_frozen_dataclass(case.cls)):
            raise ModelError(f"replace() does not work on {describe(case)}", "Give it a frozen dataclass.")
        return _replace(builder, case, **fields)

    return variants.by_class(builder, cases_of(variants.present(builder, as_message(message))), replaced)
