"""Lowers `match` and isinstance()."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from checker.ir import attributes, expressions, exprs, operators, statements, variants
from checker.ir.builder import Builder, Join, usable
from checker.ir.frame import Frame
from checker.ir.nodes import Expr
from checker.ir.values import Binding, Group, Place, Scalar, Static, Value, Variant, boolean, describe, is_none
from checker.language.errors import ModelError
from checker.language.hooks import refuse_own
from checker.language.shapes import Domain, RecordShape

Captures = dict[str, Binding]
# Lowers an attempt to match, which goes on if it succeeds and otherwise jumps to the Join.
Attempt = Callable[[Join], Captures]
_CONSTANTS = ast.MatchValue | ast.MatchSingleton
_ADVICE = "A `case` takes constants, classes such as `Ask(pod)`, tuples, names, `as`, `|` and `_`."


def lower(frame: Frame, subject: Value, cases: Sequence[ast.match_case]) -> None:
    if not cases:
        return
    case, builder = cases[0], frame.builder
    body, rest = partial(statements.run, frame, case.body), partial(lower, frame, subject, cases[1:])

    def guard() -> Value:
        return boolean(expressions.condition(frame, case.guard) if case.guard else exprs.TRUE)

    if _is_plain(case.pattern):
        test = _test(frame, subject, case.pattern)
        if case.guard:
            test = operators.truth(builder, builder.choose(test, guard, lambda: Static(False)))
        statements.branch(frame, test, body, rest)
        return

    def this_case(end: Join, failed: Join) -> Captures:
        for name, value in _match(frame, subject, case.pattern, failed).items():
            with frame.at(case.pattern):
                frame.set(name, usable(value, f"`{name}`"))
        _insist(frame, operators.truth(builder, guard()), failed)
        body()
        builder.jump(end, frame.names)

    def every_case(end: Join) -> Captures:
        frame.names = builder.scoped(partial(this_case, end))
        rest()
        return frame.names

    frame.names = builder.scoped(every_case)


def _is_plain(pattern: ast.pattern) -> bool:
    """Whether it only compares with constants."""
    if isinstance(pattern, ast.MatchOr):
        return all(map(_is_plain, pattern.patterns))
    return pattern.name is None if isinstance(pattern, ast.MatchAs) else isinstance(pattern, _CONSTANTS)


def _test(frame: Frame, subject: Value, pattern: ast.pattern) -> Expr:
    subject = variants.narrowed(frame.builder, subject)
    with frame.at(pattern):
        match pattern:
            case ast.MatchValue(value):
                return operators.equal(frame.builder, subject, expressions.evaluate(frame, value))
            case ast.MatchSingleton(constant):
                return operators.compare(frame.builder, ast.Is(), subject, Static(constant))
            case ast.MatchOr(patterns):
                return exprs.any_of([_test(frame, subject, option) for option in patterns])
    return exprs.TRUE


def _insist(frame: Frame, test: Expr, failed: Join) -> None:
    frame.builder.when(exprs.negate(test), lambda: frame.builder.jump(failed, frame.names))


def _match(frame: Frame, subject: Value, pattern: ast.pattern, failed: Join) -> Captures:
    if _is_plain(pattern):
        _insist(frame, _test(frame, subject, pattern), failed)
        return {}
    builder = frame.builder
    subject = variants.narrowed(builder, subject)
    with frame.at(pattern):
        match pattern:
            case ast.MatchAs(inner, str(name)):
                captures = _match(frame, subject, inner, failed) if inner else {}
                return captures | {name: variants.narrowed(builder, subject)}
            case ast.MatchOr(patterns):
                return _first(frame, [partial(_match, frame, subject, option) for option in patterns], failed)
            case ast.MatchClass(named):
                cls = _class_named(frame, named)
                names = _fields_named(cls, pattern)
                _insist(frame, _is_instance(builder, subject, (cls,)), failed)
                subject = variants.narrowed(builder, subject)
                captures = {}
                for name, part in zip(names, pattern.patterns + pattern.kwd_patterns, strict=True):
                    captures |= _match(frame, attributes.attribute(builder, subject, name), part, failed)
                return captures
            case ast.MatchSequence(patterns) if not any(isinstance(part, ast.MatchStar) for part in patterns):
                return _match_items(frame, subject, patterns, failed)
        raise expressions.unsupported(pattern, _ADVICE)


def _first(frame: Frame, attempts: Sequence[Attempt], failed: Join) -> Captures:
    builder = frame.builder

    def leave_if_matched(attempt: Attempt, matched: Join, next_attempt: Join) -> Captures:
        builder.jump(matched, attempt(next_attempt))

    def in_turn(matched: Join) -> Captures:
        for attempt in attempts[:-1]:
            builder.scoped(partial(leave_if_matched, attempt, matched))
        return attempts[-1](failed)

    return builder.scoped(in_turn)


def _match_items(frame: Frame, subject: Value, patterns: Sequence[ast.pattern], failed: Join) -> Captures:
    if isinstance(subject, Variant):

        def as_case(test: Expr, message: Value, failed: Join) -> Captures:
            _insist(frame, test, failed)
            return _match_items(frame, message, patterns, failed)

        return _first(frame, [partial(as_case, *case) for case in subject.cases], failed)
    if not (isinstance(subject, Group) or is_none(subject)):
        raise ModelError(f"cannot match {describe(subject)} item by item", "Match a tuple, such as `match a, b:`.")
    items = operators.constant_items(subject, "__iter__") if isinstance(subject, Group) else None
    if items is None or len(items) != len(patterns):
        frame.builder.jump(failed, frame.names)
    assert isinstance(subject, Group)
    refuse_own(subject.cls, "__len__", "__getitem__")
    captures: Captures = {}
    for item, pattern in zip(items, patterns, strict=True):
        captures |= _match(frame, item, pattern, failed)
    return captures


def _class_named(frame: Frame, node: ast.expr) -> type:
    named = expressions.evaluate(frame, node)
    if not (isinstance(named, Static) and isinstance(named.value, type)):
        raise ModelError(f"{describe(named)} is not a class", "Name one class, and join several patterns with `|`.")
    return named.value


def _fields_named(cls: type, pattern: ast.MatchClass) -> list[str]:
    positional = getattr(cls, "__match_args__", ())
    if len(pattern.patterns) > len(positional):
        problem = f"this gives {len(pattern.patterns)} fields by position, and {cls.__name__} takes {len(positional)}"
        raise ModelError(problem, f"Name each field, or write `{cls.__name__}() as name`.")
    names = [*positional[: len(pattern.patterns)], *pattern.kwd_attrs]
    if len(set(names)) < len(names):
        raise ModelError(f"this gives a field of {cls.__name__} twice", "Give each by position or by name.")
    return names


def is_instance(builder: Builder, value: Value, classes: Value, /) -> Value:
    return boolean(_is_instance(builder, value, _classes(classes)))


def _classes(named: Value) -> tuple[type, ...]:
    if isinstance(named, Group) and named.cls is tuple:
        return tuple(cls for item in named.items for cls in _classes(item))
    held: Any = named.value if isinstance(named, Static) else None
    classes = get_args(held) if get_origin(held) in (Union, UnionType) else (held,)
    if not all(isinstance(cls, type) for cls in classes):
        raise ModelError(f"{describe(named)} is not a class", "Give isinstance() a class, `A | B` or `(A, B)`.")
    return classes


def _is_instance(builder: Builder, value: Value, classes: tuple[type, ...]) -> Expr:
    for cls in classes:
        refuse_own(type(cls), "__instancecheck__", "__subclasscheck__")
        if getattr(cls, "_is_protocol", False):
            raise ModelError(f"{cls.__name__} is a Protocol, which a model cannot test for", "Name the classes.")

    def fits(cls: type) -> Expr:
        return exprs.TRUE if issubclass(cls, classes) else exprs.FALSE

    match value:
        case Variant():
            return variants.holds(value, lambda case: _is_instance(builder, case, classes))
        case Group(cls) | Place(RecordShape(cls)):
            return fits(cls)
        case Static(held):
            return fits(type(held))
        case Scalar(expr):
            kind = expr.type
            return exprs.choose(
                builder.maybe_none(value), fits(NoneType), fits(kind.cls if isinstance(kind, Domain) else kind)
            )
    raise ModelError(f"cannot test the class of {describe(value)}", "Test a message, a record or a member.")
