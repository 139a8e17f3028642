"""The text of a note or of an error. The search never builds it, so only what else that does is lowered."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeGuard

from checker.ir import expressions, exprs, operators
from checker.ir.builder import Builder
from checker.ir.frame import Frame
from checker.ir.independence import order_dependence
from checker.ir.nodes import Block, Expr, For, Halt, If, Scope, Stop, walk
from checker.ir.purity import refuse_effects
from checker.ir.values import (
    Binding,
    Carried,
    Group,
    Method,
    NoSuchName,
    Place,
    Scalar,
    Static,
    Value,
    Variant,
    scalar_type,
)
from checker.language.config import active
from checker.language.errors import ModelError
from checker.language.hooks import closure_of, reachable
from checker.language.shapes import ChoiceShape, Domain, MapShape, QueueShape, RecordShape, SetShape, TupleShape
from checker.language.unions import UnionShape
from checker.language.value_sets import ValueSetShape

_IMPLICIT = (
    *("__format__", "__str__", "__repr__", "__bool__", "__len__", "__eq__", "__ne__", "__lt__", "__le__", "__gt__"),
    *("__ge__", "__add__", "__sub__", "__mul__", "__mod__", "__contains__", "__iter__", "__getitem__", "__missing__"),
    *("__getattr__", "__getattribute__"),
)


class _Text:
    """The label of a Scope that does nothing but raise where building a note's text would."""


def lower(frame: Frame, node: ast.Call) -> None:
    parts = [part for part in ast.walk(node) if part is not node and part is not node.func]
    if any(isinstance(part, ast.Call | ast.NamedExpr) for part in parts):
        raise ModelError("the text of a note calls a function", "Call it on a line of its own first.")
    if len(node.args) + len(node.keywords) != 1:
        raise ModelError("note() takes one text", 'Write note(f"...").')
    names = [part.id for part in parts if isinstance(part, ast.Name)]
    if all(isinstance(value, str) for value in _constants(frame, names)) and not frame.names.keys() & names:
        return
    attributes = [part.attr for part in parts if isinstance(part, ast.Attribute)]
    owners = [cls for name in names if name in frame.names for cls in _owners(frame.names[name])]
    functions = reachable(_constants(frame, names), _IMPLICIT, owners, read=attributes)
    refuse_effects(functions, "the text of this note", "Put the value in a local name first, and use that in the text.")
    block: Block = []
    with _draft(frame.builder, block, {Halt.ERROR}):
        _try_parts(frame, [*node.args, *(keyword.value for keyword in node.keywords)])
    if block:
        frame.builder.emit(Scope(_Text(), block))


@contextmanager
def _draft(builder: Builder, block: Block, wanted: set[Halt]) -> Iterator[None]:
    """Lower into the block, and empty it again unless it can stop in one of these ways."""
    fixed_sizes, unordered = set(builder.fixed_sizes), list(builder.unordered)
    with builder.inside(block):
        yield
    if not any(isinstance(part, Stop) and part.why in wanted for part in walk(block)):
        block.clear()
        builder.fixed_sizes, builder.unordered = fixed_sizes, unordered


def lower_failure(frame: Frame, fails: Expr, message: ast.expr | None) -> None:
    """`assert` or `raise`. The message is built first, and that may end the step in another way."""
    builder = frame.builder
    block: Block = []
    if fails != exprs.FALSE:
        with _draft(builder, block, {Halt.DISABLED, Halt.BOUND}), suppress(NoSuchName):
            _try_parts(
                frame, message.args if isinstance(message, ast.Call) and _is_class(frame, message) else [message]
            )
    if block:
        builder.emit(If(fails, block, []) if fails != exprs.TRUE else Scope(object(), block))
    builder.stop_if(fails, Halt.ERROR)


def _is_class(frame: Frame, call: ast.Call) -> bool:
    callee = _try(frame, call.func)
    return isinstance(callee, Static) and isinstance(callee.value, type)


def spare_loops(body: Block) -> None:
    """One more way out can cost a loop its symmetry. A note is not worth that, so it is left to the replay."""
    for loop in walk(body):
        if isinstance(loop, For):
            texts = [part for part in walk(loop.body) if isinstance(part, Scope) and isinstance(part.label, _Text)]
            if texts and order_dependence(loop):
                for text in texts:
                    text.body.clear()


def _constants(frame: Frame, names: list[str]) -> list[object]:
    scope = closure_of(frame.function)
    return [scope.get(name, frame.function.__globals__.get(name)) for name in names if name not in frame.names]


def _try_parts(frame: Frame, parts: Iterable[ast.expr | None]) -> None:
    """Lower what can be lowered of a text, only for the errors that it may raise."""
    builder = frame.builder
    for node in parts:
        match node:
            case None | ast.Constant():
                pass
            case ast.JoinedStr(items) | ast.Tuple(items):
                _try_parts(frame, items)
            case ast.FormattedValue(value, _, style):
                _try_parts(frame, [value, style])
            case ast.BinOp(left, operator, right):
                dividend, divisor = _try(frame, left), _try(frame, right)
                if isinstance(operator, ast.Div | ast.FloorDiv | ast.Mod) and _is_number(dividend):
                    if _is_number(divisor):
                        builder.stop_if(exprs.negate(operators.truth(builder, divisor)), Halt.ERROR)
            case ast.IfExp(test, then, otherwise):
                if (holds := _try(frame, ast.copy_location(ast.UnaryOp(ast.Not(), test), test))) is not None:
                    is_false = operators.truth(builder, holds)
                    builder.when(exprs.negate(is_false), partial(_try_parts, frame, [then]))
                    builder.when(is_false, partial(_try_parts, frame, [otherwise]))
            case _:
                _try(frame, node)


def _is_number(value: Value | None) -> TypeGuard[Value]:
    return value is not None and scalar_type(value) in (int, bool)


def _try(frame: Frame, node: ast.expr) -> Value | None:
    """None if it uses more of Python than a model can. What was lowered up to there does run, and is kept."""
    names, untyped = frame.names, frame.untyped
    try:
        return expressions.evaluate(frame, node)
    except NoSuchName:
        raise
    except ModelError:
        frame.names, frame.untyped = names, untyped
        if isinstance(node, ast.JoinedStr | ast.Tuple | ast.BinOp | ast.IfExp):
            _try_parts(frame, [node])
        return None


def _owners(held: Binding) -> Iterator[object]:
    """The classes and constants that can be reached from a local name."""
    match held:
        case Static(value):
            yield value
        case Scalar(expr) if isinstance(expr.type, Domain):
            yield expr.type.cls
        case Group(cls, items):
            yield cls
            for item in items:
                yield from _owners(item)
        case Variant(cases):
            for case in cases:
                yield from _owners(case.value)
        case Place(shape):
            yield from _classes(shape)
        case Carried(inner) | Method(inner):
            yield from _owners(inner)
        case Scalar():
            pass
        case _:
            yield from (cls for shape in active().shapes.values() for cls in _classes(shape))


def _classes(shape: object) -> Iterator[type]:
    match shape:
        case Domain(cls) | ChoiceShape(Domain(cls)) | SetShape(Domain(cls)):
            yield cls
        case RecordShape(cls, fields) | TupleShape(cls, fields):
            yield cls
            for field in fields.values():
                yield from _classes(field)
        case UnionShape(cases):
            for case in cases:
                yield from _classes(case)
        case ValueSetShape(item):
            yield from _classes(item)
        case MapShape(key, item) | QueueShape(key, item):
            yield from (*_classes(key), *_classes(item))
