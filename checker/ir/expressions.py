"""Lowers Python expressions."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

from checker.ir import attributes, calls, exprs, generators, operators, places, queues, sets, value_sets, variants
from checker.ir.builder import Builder
from checker.ir.frame import Frame
from checker.ir.nodes import Expr, Halt
from checker.ir.values import (
    Group,
    Place,
    Scalar,
    Static,
    Value,
    boolean,
    describe,
    is_none,
    scalar_type,
    wrap,
)
from checker.language.config import Change
from checker.language.errors import ModelError
from checker.language.hooks import refuse_own
from checker.language.shapes import Domain, MapShape, QueueShape, Span

_ADVICE = {
    ast.Lambda: "Define a function with `def`, outside this one.",
    ast.List: "Use a tuple for constants, or a Queue or a set in the state.",
    ast.ListComp: "Use any(), all(), sum(), min() or max() over a generator, a set comprehension, or a `for` loop.",
    ast.GeneratorExp: "Pass the generator straight to any(), all(), sum(), min(), max() or set().",
    ast.Dict: "Make it a constant of the module, or a dict field of a Record.",
    ast.DictComp: "Assign it straight to a dict field of a Record, or fill that in a `for` loop.",
    ast.JoinedStr: "Use an Enum for names. Text belongs in note().",
    ast.NamedExpr: "Assign on a line of its own. `:=` must be the first thing that an `if` or the like evaluates.",
}


def unsupported(node: ast.AST, advice: str | None = None) -> ModelError:
    text = ast.unparse(node).splitlines()[0]
    return ModelError(f"`{text}` is not supported in a model", advice or "docs/language.md lists what is.")


def evaluate(frame: Frame, node: ast.expr) -> Value:
    builder = frame.builder
    match node:
        case ast.Constant(value):
            return Static(value)
        case ast.Name(name):
            return frame.get(name)
        case ast.Attribute(owner, name):
            with frame.at(node):
                return attributes.attribute(builder, evaluate(frame, owner), name)
        case ast.Subscript(owner, key):
            return _subscript(builder, evaluate(frame, owner), evaluate(frame, key))
        case ast.Call():
            with frame.at(node):
                return calls.call(frame, node)
        case ast.Tuple(items):
            return Group(tuple, tuple(evaluate(frame, item) for item in items))
        case ast.Set(items):
            return _set_of(builder, [evaluate(frame, item) for item in items])
        case ast.SetComp():
            return generators.collect(generators.stream(frame, node))
        case ast.UnaryOp(ast.Not()) | ast.Compare():
            return boolean(condition(frame, node))
        case ast.UnaryOp(ast.USub(), operand):
            return operators.arithmetic(ast.Sub(), Static(0), evaluate(frame, operand))
        case ast.BinOp(left, operator, right):
            return operators.binary(builder, operator, evaluate(frame, left), evaluate(frame, right))
        case ast.BoolOp(operator, operands):
            return _short_circuit(builder, operator, operands, lambda operand: evaluate(frame, operand))
        case ast.IfExp(test, then, otherwise):
            return builder.choose(
                condition(frame, test), lambda: evaluate(frame, then), lambda: evaluate(frame, otherwise)
            )
    raise unsupported(node, _ADVICE.get(type(node)))


def condition(frame: Frame, node: ast.expr) -> Expr:
    """An expression of which only the truth matters, so that its operands may differ in type."""
    builder = frame.builder
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            return exprs.negate(condition(frame, operand))
        case ast.BoolOp(operator, operands):
            value = _short_circuit(builder, operator, operands, lambda operand: boolean(condition(frame, operand)))
        case ast.Compare(left, comparisons, rights):
            with frame.at(node):
                value = _chain(frame, evaluate(frame, left), comparisons, rights)
        case _:
            value = evaluate(frame, node)
    return operators.truth(builder, value)


def _short_circuit(
    builder: Builder, operator: ast.boolop, operands: Sequence[ast.expr], lower: Callable[[ast.expr], Value]
) -> Value:
    first = lower(operands[0])
    if len(operands) == 1:
        return first
    goes_on = isinstance(operator, ast.And)
    test = operators.truth(builder, first)
    return builder.choose(
        test if goes_on else exprs.negate(test),
        lambda: _short_circuit(builder, operator, operands[1:], lower),
        lambda: Static(not goes_on) if scalar_type(first) is bool else first,
    )


def _chain(frame: Frame, left: Value, comparisons: Sequence[ast.cmpop], rights: Sequence[ast.expr]) -> Value:
    last = rights[0]
    if isinstance(last, ast.List) and len(rights) == 1 and isinstance(comparisons[0], ast.In | ast.NotIn):
        last = ast.Tuple(last.elts, ast.Load())
    right = evaluate(frame, last)
    holds = operators.compare(frame.builder, comparisons[0], left, right)
    if len(comparisons) == 1:
        return boolean(holds)
    return frame.builder.choose(holds, lambda: _chain(frame, right, comparisons[1:], rights[1:]), lambda: Static(False))


def item_place(builder: Builder, owner: Value, key: Value) -> Place:
    if not (isinstance(owner, Place) and isinstance(owner.shape, MapShape)):
        raise ModelError(f"cannot index {describe(owner)} here", "Use a dict field, a queue or a tuple.")
    if isinstance(owner.shape.key, Span):
        is_key, position = value_sets.position_in(builder, owner.shape.key.shape, key)
        builder.stop_if(exprs.negate(is_key), Halt.ERROR)
        return places.entry(owner, position)
    return places.entry(owner, builder.member(builder.name(key), owner.shape.key))


def _subscript(builder: Builder, owner: Value, key: Value) -> Value:
    owner = variants.present(builder, owner)
    if isinstance(owner, Static) and isinstance(owner.value, dict):
        return _table_item(builder, owner.value, key)
    is_tuple = isinstance(owner, Group) and issubclass(owner.cls, tuple)
    if is_tuple or (isinstance(owner, Static) and isinstance(owner.value, tuple)):
        items = operators.constant_items(owner, "__getitem__") or []
        return operators.lookup(builder, [(Static(n), items[n]) for n in range(-len(items), len(items))], key)
    if isinstance(owner, Place) and isinstance(owner.shape, QueueShape):
        return queues.item(builder, owner, key)
    return places.read(builder, item_place(builder, owner, key))


def _table_item(builder: Builder, table: dict[Any, Any], key: Value) -> Value:
    refuse_own(type(table), "__getitem__", "items")
    if isinstance(key, Static) and isinstance(key.value, Change) and key.value in table:
        return wrap(table[key.value])
    if hasattr(table, "__missing__") and not _has_every_value(table, key):
        problem = f"this {type(table).__name__} may make up an item for a key that it lacks"
        raise ModelError(problem, "Use a plain dict that has every key.")
    return operators.lookup(builder, [(wrap(known), wrap(item)) for known, item in table.items()], key)


def _has_every_value(table: dict[Any, Any], key: Value) -> bool:
    if isinstance(key, Static):
        return key.value in list(table)
    kind = scalar_type(key)
    if isinstance(key, Scalar) and isinstance(kind, Domain):
        return all(member in table for member in kind.members) and (not key.optional or None in table)
    return kind is bool and True in table and False in table


def _set_of(builder: Builder, members: list[Value]) -> Value:
    example = next((member for member in members if not is_none(member)), None)
    if example is None:
        return Static({None})
    domain = scalar_type(example)
    if not isinstance(domain, Domain):
        return value_sets.of(builder, list(map(builder.name, members)))
    result = sets.new(builder, domain)
    for member in members:
        sets.add(builder, result, builder.name(member))
    return result
