"""Lowers Python statements."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeGuard, get_origin

from checker.ir import (
    calls,
    dicts,
    empty_sets,
    expressions,
    exprs,
    inferring,
    loops,
    notes,
    operators,
    patterns,
    places,
    queues,
    sets,
    value_sets,
    variants,
)
from checker.ir.frame import Frame
from checker.ir.nodes import Branch, Const, Expr
from checker.ir.values import NONE, Binding, Carried, Group, Place, Static, Value, Variant, describe, is_empty_set
from checker.language.annotations import shape_of
from checker.language.errors import ModelError
from checker.language.hooks import closure_of
from checker.language.messages import leaving_classes_alone
from checker.language.shapes import IntShape, QueueShape, RecordShape, SetShape
from checker.language.value_sets import ValueSetShape

_ADVICE = {
    ast.While: "A `while` loop has no bound. Use `for` over a Sort, an Enum or range(), or take one step a turn.",
    ast.Try: "Return an error value, as the Go code does.",
    ast.With: "An action is one atomic step, so it needs no lock.",
    ast.Global: "Keep everything that changes in the state.",
    ast.Nonlocal: "Keep everything that changes in the state.",
    ast.FunctionDef: "Define the function outside this one.",
    ast.Import: "Import at the top of the file.",
    ast.ImportFrom: "Import at the top of the file.",
    ast.For: "A `for` loop cannot have an `else`. Set a flag instead.",
}


def run(frame: Frame, body: Sequence[ast.stmt]) -> None:
    for position, statement in enumerate(body):
        if name := empty_sets.name_given(frame, statement):
            empty_sets.bind(frame, statement, name, partial(run, frame, body[position + 1 :]))
            return
        with frame.at(statement):
            _run(frame, statement)


def _run(frame: Frame, node: ast.stmt) -> None:
    builder = frame.builder
    match node:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
            pass
        case ast.Expr(ast.Call() as call):
            calls.call(frame, call, is_used=False)
        case ast.Expr(ast.IfExp(test, first, second)) if ast.Call in (type(first), type(second)):
            arms = (partial(_run, frame, ast.Expr(arm)) for arm in (first, second))
            branch(frame, expressions.condition(frame, test), *arms)
        case ast.Expr():
            raise ModelError("this line has no effect", "Did you mean `=`, `return` or require(...)?")
        case ast.Assign([ast.Attribute() | ast.Subscript() as target], ast.DictComp() as items):
            dicts.fill(frame, items, lambda: _target(frame, target).read())
        case ast.Assign(targets, value):
            result = builder.name(expressions.evaluate(frame, value))
            for target in targets:
                bind(frame, target, result)
        case ast.AnnAssign(target, annotation, ast.expr() as value):
            result = expressions.evaluate(frame, value)
            # An empty set that has another name must not become a second object.
            is_new = isinstance(value, ast.SetComp) or ast.unparse(value) == "set()"
            bind(frame, target, _typed_set(frame, annotation) if is_new and is_empty_set(result) else result)
        case ast.AugAssign(ast.Name(name), operator, value):
            held, amount = frame.names.get(name), expressions.evaluate(frame, value)
            if isinstance(held, Carried) and isinstance(held.place.shape, IntShape) and isinstance(operator, ast.Add):
                loops.increase(builder, held.place, amount)
            else:
                frame.set(name, operators.in_place(builder, operator, frame.get(name), amount))
        case ast.AugAssign(target, operator, value):
            read, write = _target(frame, target)
            write(operators.in_place(builder, operator, read(), expressions.evaluate(frame, value)))
        case ast.Delete(targets):
            for target in targets:
                owner = expressions.evaluate(frame, target.value) if isinstance(target, ast.Subscript) else NONE
                if not (isinstance(target, ast.Subscript) and _is_queue(owner)):
                    advice = "`del` takes an item of a queue. A dict always has every key: assign None, or use a set."
                    raise expressions.unsupported(node, advice)
                queues.delete(builder, owner, expressions.evaluate(frame, target.slice))
        case ast.If(test, then, otherwise):
            condition = expressions.condition(frame, test)
            builder.branches.update(_ways_out(frame, node, condition))
            branch(frame, condition, lambda: run(frame, then), lambda: run(frame, otherwise))
        case ast.Match(subject, cases):
            patterns.lower(frame, builder.name(expressions.evaluate(frame, subject)), cases)
        case ast.For(target, source, body, []):
            loops.statement(frame, target, source, body)
        case ast.Return(value):
            builder.jump(frame.end, {"": expressions.evaluate(frame, value) if value else NONE})
        case ast.Break():
            builder.jump(frame.loops[-1].after, frame.names)
        case ast.Continue():
            builder.jump(frame.loops[-1].next_turn, frame.names)
        case ast.Assert(test, message):
            notes.lower_failure(frame, exprs.negate(expressions.condition(frame, test)), message)
        case ast.Raise(error):
            notes.lower_failure(frame, exprs.TRUE, error)
        case _:
            raise expressions.unsupported(node, _ADVICE.get(type(node)))


def _ways_out(frame: Frame, node: ast.If, condition: Expr) -> list[Branch]:
    test = range(node.lineno, (node.test.end_lineno or node.lineno) + 1)
    body = range(node.body[0].lineno, (node.body[-1].end_lineno or node.lineno) + 1)
    ways = [bool(condition.value)] if isinstance(condition, Const) else [False, True]
    # The lines that run cannot tell which way an `if` on one line goes.
    return [Branch(frame.function.__code__.co_filename, test, body, way) for way in ways if body.start not in test]


def branch(frame: Frame, test: Expr, then: Callable[[], None], otherwise: Callable[[], None]) -> None:
    names = frame.names

    def arm(lower: Callable[[], None]) -> dict[str, Binding]:
        frame.names = dict(names)
        lower()
        return frame.names

    frame.names = frame.builder.fork(test, lambda: arm(then), lambda: arm(otherwise))


def bind(frame: Frame, target: ast.expr, value: Value) -> None:
    if isinstance(target, ast.Name):
        frame.set(target.id, value)
    elif isinstance(target, ast.Tuple):
        if isinstance(value := variants.present(frame.builder, value), Variant):
            raise ModelError(f"cannot unpack {describe(value)}", "Take it apart with `match`.")
        is_tuple = isinstance(value, Group) or (isinstance(value, Static) and isinstance(value.value, tuple))
        items = operators.constant_items(value, "__iter__") if is_tuple else None
        if items is None or len(items) != len(target.elts):
            raise ModelError(f"cannot unpack {describe(value)} into {len(target.elts)} names")
        for part, item in zip(target.elts, items, strict=True):
            bind(frame, part, item)
    else:
        _target(frame, target).write(value)


class _Target(NamedTuple):
    read: Callable[[], Value]
    write: Callable[[Value], None]


def _is_queue(value: Value) -> TypeGuard[Place]:
    return isinstance(value, Place) and isinstance(value.shape, QueueShape)


def _target(frame: Frame, node: ast.expr) -> _Target:
    builder = frame.builder
    if not isinstance(node, ast.Attribute | ast.Subscript):
        raise expressions.unsupported(node)
    owner = expressions.evaluate(frame, node.value)
    if isinstance(node, ast.Subscript):
        key = builder.name(expressions.evaluate(frame, node.slice))
        if _is_queue(owner):
            return _Target(partial(queues.item, builder, owner, key), partial(queues.replace, builder, owner, key))
        place = expressions.item_place(builder, owner, key)
    elif isinstance(owner, Place) and isinstance(owner.shape, RecordShape):
        place = places.field(owner, node.attr)
    else:
        advice = "Only the fields of a Record can change. For a NamedTuple, use _replace()."
        raise ModelError(f"cannot assign to an attribute of {describe(owner)}", advice)
    return _Target(partial(places.read, builder, place), partial(places.assign, builder, place))


def _typed_set(frame: Frame, annotation: ast.expr) -> Value:
    """`members: set[Pod] = set()`, where only the annotation says what the set holds."""
    try:
        hint = eval(ast.unparse(annotation), frame.function.__globals__, closure_of(frame.function))
    except (NameError, AttributeError, TypeError) as error:
        raise ModelError(f"cannot read the annotation: {error}") from None
    if get_origin(hint) is not set:
        raise ModelError("this set has no member type", "Write, for example, `found: set[Pod] = set()`.")
    with leaving_classes_alone():  # CPython never reads a local's annotation
        shape = shape_of(hint, "a local")
    if isinstance(shape, ValueSetShape):
        inferring.refuse_lookalikes_in(shape.item)
        return value_sets.new(frame.builder, shape.item)
    assert isinstance(shape, SetShape)
    return sets.new(frame.builder, shape.key)
