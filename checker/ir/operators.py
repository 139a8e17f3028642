"""Truth, comparison and arithmetic on lowered values."""

import ast
import sys
from collections.abc import Callable, Sequence
from enum import EnumType
from types import MethodType, UnionType
from typing import Any, TypeVar

from checker.ir import (
    calls,
    division,
    exprs,
    iterables,
    places,
    purity,
    returns,
    set_algebra,
    sets,
    value_sets,
    variants,
)
from checker.ir.builder import MAX_STATEMENTS, Builder
from checker.ir.nodes import Const, Expr, Halt, Type
from checker.ir.values import (
    Group,
    Method,
    NoResult,
    Place,
    Scalar,
    Static,
    Value,
    Variant,
    as_message,
    as_scalar,
    boolean,
    describe,
    is_empty_set,
    is_none,
    scalar_type,
    wrap,
)
from checker.language.annotations import domain_of
from checker.language.config import Change
from checker.language.errors import ModelError
from checker.language.hooks import own_method, refuse_own
from checker.language.messages import are_apart, is_frozen_dataclass, is_message
from checker.language.shapes import Domain, MapShape, QueueShape, RecordShape, SetShape, Shape, TupleShape
from checker.language.unions import UnionShape

_ARITHMETIC = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.FloorDiv: "div", ast.Mod: "mod"}
_MAX_MAGNITUDE = 2**62
_COLLECTIONS = (list, set, frozenset, dict)
_MAY_HOLD_CHANGE = (*_COLLECTIONS, Change)
_TRUTH = ("__bool__", "__len__")
T = TypeVar("T")


def _constant(truth: object) -> Expr:
    return exprs.TRUE if truth else exprs.FALSE


def _ask(question: Callable[[], T], constants: Sequence[object], *methods: str) -> T:
    return purity.ask(question, constants, [own_method(type(held), name) for held in constants for name in methods])


def _holds_change(value: Value) -> bool:
    if isinstance(value, Group):
        return any(map(_holds_change, value.items))
    held = value.value if isinstance(value, Static) else None
    if isinstance(held, _COLLECTIONS):
        items = [*held, *held.values()] if isinstance(held, dict) else held
        return any(_holds_change(wrap(item)) for item in items)
    return isinstance(held, Change)


def _refuse_no_result(value: Value) -> None:
    if isinstance(value, NoResult):
        raise ModelError(f"{value.function} ends without returning anything, and that is tested", returns.ADVICE)


def _class_of(value: Value) -> Any:
    if isinstance(value, Place) and isinstance(value.shape, RecordShape):
        return value.shape.cls
    return value.cls if isinstance(value, Group) else object


def truth(builder: Builder, value: Value) -> Expr:
    if type(value) is Scalar and value.expr.type is bool:
        return value.expr
    if type(value) is Static and type(value.value) is bool:
        return _constant(value.value)
    _refuse_no_result(value)
    if isinstance(value, Variant):
        variants.refuse_false_message(value)
        return as_scalar(variants.by_class(builder, value.cases, lambda case: boolean(truth(builder, case))), bool).expr
    if method := own_method(_class_of(value), "__bool__"):
        result = calls.inline(builder, method, [value], {})
        return as_scalar(result, bool).expr
    refuse_own(_class_of(value), "__len__")
    if _holds_change(value) and not (isinstance(value, Static) and isinstance(value.value, Change)):
        raise ModelError("a collection of changes is true even if all are off", "Write any(c for c in ...).")
    if isinstance(value, Static) and not (callable(value.value) and not isinstance(value.value, type)):
        return _constant(_ask(lambda: bool(value.value), [value.value], *_TRUTH))
    if isinstance(value, Group):
        return _constant(value.items or is_frozen_dataclass(value.cls))
    if isinstance(value, Scalar):
        kind = value.expr.type
        if isinstance(kind, Domain):
            falsy = _ask(lambda: [member for member in kind.members if not member], kind.members[:1], *_TRUTH)
            tests = [_equal_scalars(value, Static(member)) for member in falsy]
            return exprs.negate(exprs.any_of([builder.maybe_none(value), *tests]))
        return exprs.negate(exprs.binary("eq", value.expr, exprs.integer(0)))
    if isinstance(value, Place) and isinstance(value.shape, QueueShape):
        return truth(builder, places.load(builder, places.length(value)))
    if isinstance(value, Place) and isinstance(value.shape, SetShape):
        return exprs.negate(sets.are_equal(builder, value, places.new_local(builder, value.shape)))
    if value_sets.is_value_set(value):
        return value_sets.any_member(builder, value, value, True)
    if isinstance(value, iterables.View):
        return truth(builder, iterables.length(builder, value))
    raise ModelError(f"{describe(value)} is always true", "Test one of its fields, or call it.")


def _identical(builder: Builder, left: Value, right: Value) -> Expr:
    if is_none(left):
        left, right = right, left
    if is_none(right) and isinstance(left, Variant):
        return variants.is_missing(left)
    if is_none(right):
        if scalar_type(left) is bool:
            _refuse_no_result(right)
        return builder.maybe_none(left) if isinstance(left, Scalar) else _constant(is_none(left))
    if scalar_type(left) in (int, None):
        raise ModelError(f"`is` does not compare the contents of {describe(left)}", "Use == or !=.")
    return _equal_scalars(left, right)


def _refuse_own_equality(shape: Shape) -> None:
    if isinstance(shape, RecordShape | TupleShape):
        if not is_frozen_dataclass(shape.cls):
            refuse_own(shape.cls, "__eq__")
        for field in shape.fields.values():
            _refuse_own_equality(field)
    elif isinstance(shape, MapShape | QueueShape):
        _refuse_own_equality(shape.item)
    elif isinstance(shape, UnionShape):
        for case in shape.cases:
            _refuse_own_equality(case)


def _as_constant(value: Value) -> Value:
    """A method of a constant is a constant too."""
    if isinstance(value, Method) and isinstance(value.receiver, Static) and callable(value.function):
        return Static(MethodType(value.function, value.receiver.value))
    return value


def _equal_cases(builder: Builder, left: Value, right: Value) -> Expr:
    """One of the two came out of a union."""
    if isinstance(left, Group) and isinstance(right, Group) and left.cls is not right.cls:
        variants.refuse_lookalike(left, right.cls, len(right.items))
        return exprs.FALSE
    return equal(builder, left, right)


def _is_plain_member(value: Value, kind: Type) -> bool:
    held = value.value if type(value) is Static else None
    return type(kind) is Domain and type(held) is kind.cls and not isinstance(held, _MAY_HOLD_CHANGE)


def _is_plain_enum(held: object) -> bool:
    """Whether it is a member that equals only itself."""
    cls = type(held)
    equality: object = cls.__eq__
    return type(cls) is EnumType and equality is object.__eq__ and not isinstance(held, _MAY_HOLD_CHANGE)


def equal(builder: Builder, left: Value, right: Value) -> Expr:
    if type(left) is Scalar and (type(right) is Scalar or _is_plain_member(right, left.expr.type)):
        return _equal_scalars(left, right)  # the commonest case, to which nothing below applies
    if type(left) is type(right) is Static and _is_plain_enum(left.value) and _is_plain_enum(right.value):
        return _constant(left.value is right.value)
    left, right, with_none = _as_constant(left), _as_constant(right), is_none(left) or is_none(right)
    if isinstance(left, Group | Variant) or isinstance(right, Group | Variant):
        left, right = as_message(left), as_message(right)
    if isinstance(left, Variant) or isinstance(right, Variant):
        return variants.holds(left, lambda one: variants.holds(right, lambda other: _equal_cases(builder, one, other)))
    for side in (left, right):
        if not is_frozen_dataclass(_class_of(side)):  # such a message has been vetted
            refuse_own(_class_of(side), "__eq__", "__ne__")
        if isinstance(side, Place) and not with_none:
            _refuse_own_equality(side.shape)
        if _holds_change(side) and not with_none:
            raise ModelError(
                "a Change is compared, which ignores whether it is on", "Write `if CHANGE:` or bool(CHANGE)."
            )
    if isinstance(left, Static) and isinstance(right, Static) and NoResult not in (type(left), type(right)):
        one, other = left.value, right.value
        return _constant(_ask(lambda: bool(one == other), [one, other], "__eq__"))
    if with_none:
        return _identical(builder, left, right)
    if isinstance(left, Group) and isinstance(right, Group) and _differ_in_kind(left, right):
        return exprs.FALSE
    if isinstance(left, Group) and isinstance(right, Group) and len(left.items) == len(right.items):
        return exprs.all_of([equal(builder, *pair) for pair in zip(left.items, right.items, strict=True)])
    if isinstance(left, Place) and isinstance(left.shape, SetShape) and is_empty_set(right):
        return exprs.negate(truth(builder, left))
    if set_algebra.are_sets(left, right):
        left, right = set_algebra.operands(builder, left, right)
        if left.shape != right.shape:
            return exprs.all_of([set_algebra.is_subset(builder, *pair) for pair in ((left, right), (right, left))])
        return sets.are_equal(builder, left, right)
    if isinstance(left, Place) and isinstance(right, Place) and left.shape == right.shape:
        return sets.are_equal(builder, left, right)
    return _equal_scalars(left, right)


def _differ_in_kind(left: Group, right: Group) -> bool:
    are_messages = is_message(left.cls) and is_message(right.cls)
    return are_apart(left.cls, right.cls) or (are_messages and len(left.items) != len(right.items))


def _equal_scalars(left: Value, right: Value) -> Expr:
    kind = scalar_type(left)
    if kind is None or kind is not scalar_type(right):
        raise ModelError(f"{describe(left)} is compared with {describe(right)}", "Compare values of one type.")
    one, other = as_scalar(left, kind), as_scalar(right, kind)
    if one.possible and other.possible and one.possible.isdisjoint(other.possible):
        return exprs.FALSE
    return exprs.binary("eq", one.expr, other.expr)


def constant_items(value: Value, method: str) -> list[Value] | None:
    """The items of a collection whose length is known while lowering. Python would call `method` on it."""
    if isinstance(value, Group):
        refuse_own(value.cls, method)
        return list(value.items) if issubclass(value.cls, tuple) else None
    held: Any = value.value if isinstance(value, Static) else None
    if not isinstance(held, tuple | list | set | frozenset | dict | range | EnumType):
        return None
    refuse_own(type(held), method, "__iter__")
    if isinstance(held, range) and held[MAX_STATEMENTS:]:
        raise ModelError(f"{held} is too long to write out", "Compare with its ends instead.")
    return list(map(wrap, held))


def lookup(builder: Builder, table: list[tuple[Value, Value]], key: Value, is_complete: bool = False) -> Value:
    """Index a constant table. A missing key is an error in the model."""
    key = builder.name(key)
    tests = [(equal(builder, key, known), item) for known, item in table]
    possible = [(test, item) for test, item in tests if test != exprs.FALSE]
    if not is_complete:
        builder.stop_if(exprs.negate(exprs.any_of(test for test, _ in possible)), Halt.ERROR)
    result = possible[-1][1]
    for test, item in reversed(possible[:-1]):
        result = item if isinstance(test, Const) else _either(builder, test, item, result)
    return result


def get(builder: Builder, table: list[tuple[Value, Value]], key: Value, default: Value) -> Value:
    result = default
    for known, item in reversed(table):
        result = _either(builder, equal(builder, key, known), item, result)
    return result


def _either(builder: Builder, test: Expr, then: Value, otherwise: Value) -> Value:
    return builder.choose(test, lambda: then, lambda: otherwise)


def contains(builder: Builder, collection: Value, item: Value) -> Expr:
    item = builder.name(item)
    if sets.is_set(collection):
        return truth(builder, sets.contains(builder, collection, item))
    if isinstance(collection, Static) and isinstance(collection.value, EnumType) and sys.version_info < (3, 12):
        builder.member(item, domain_of(collection.value))  # anything else is a TypeError
    is_queue = isinstance(collection, Place) and isinstance(collection.shape, QueueShape)
    if is_queue or isinstance(collection, iterables.View) or iterables.span(collection):
        return iterables.contains(builder, collection, item)
    if isinstance(collection, Place) and isinstance(collection.shape, MapShape):
        return _is_key(builder, collection.shape, item)
    items = constant_items(collection, "__contains__")
    if items is None:
        advice = "Use `in` with a set, a dict, a queue or a tuple."
        raise ModelError(f"`in` does not work on {describe(collection)}", advice)
    return exprs.any_of([equal(builder, item, candidate) for candidate in items])


def _is_key(builder: Builder, table: MapShape, key: Value) -> Expr:
    """Where an item can be None, the writer surely means that item, and an answer that is always True would mislead."""
    assert isinstance(table.key, Domain)
    if getattr(table.item, "optional", False):
        advice = "Write `table[key] is not None` to ask about its item, or `key is not None`."
        raise ModelError("a dict in the state always has every key, even one whose item is None", advice)
    return exprs.FALSE if is_none(key) else exprs.negate(builder.maybe_none(as_scalar(key, table.key)))


def compare(builder: Builder, operator: ast.cmpop, left: Value, right: Value) -> Expr:
    match operator:
        case ast.Is():
            return _identical(builder, left, right)
        case ast.IsNot():
            return exprs.negate(_identical(builder, left, right))
        case ast.Eq():
            return equal(builder, left, right)
        case ast.NotEq():
            for side in (left, right):
                if isinstance(side, Static) and scalar_type(side) is None:
                    refuse_own(type(side.value), "__ne__")
            return exprs.negate(equal(builder, left, right))
        case ast.In():
            return contains(builder, right, left)
        case ast.NotIn():
            return exprs.negate(contains(builder, right, left))
    if isinstance(operator, ast.Gt | ast.GtE):
        left, right = right, left
    if set_algebra.are_sets(left, right):
        return set_algebra.is_subset(builder, left, right, is_proper=isinstance(operator, ast.Lt | ast.Gt))
    if isinstance(left, Group) and isinstance(right, Group):
        return _comes_before(builder, left, right, or_equal=isinstance(operator, ast.LtE | ast.GtE))
    name = "lt" if isinstance(operator, ast.Lt | ast.Gt) else "le"
    return exprs.binary(name, as_scalar(left, int).expr, as_scalar(right, int).expr)


def _comes_before(builder: Builder, left: Group, right: Group, or_equal: bool) -> Expr:
    """Tuples are ordered by the first items that differ."""
    for side in (left, right):
        if not issubclass(side.cls, tuple):
            raise ModelError(f"{describe(side)} has no order in a model", "Compare tuples of its fields.")
        refuse_own(side.cls, "__lt__", "__le__", "__gt__", "__ge__")
    result = _constant(len(left.items) < len(right.items) + or_equal)
    for one, other in reversed(list(zip(left.items, right.items, strict=False))):
        one, other = builder.name(one), builder.name(other)
        if set_algebra.are_sets(one):
            raise ModelError("tuples that hold sets have no order in a model", "Compare the sets themselves.")
        is_tied = exprs.all_of([equal(builder, one, other), result])
        result = exprs.any_of([compare(builder, ast.Lt(), one, other), is_tied])
    return result


def number(value: Value) -> Scalar:
    """An operand of arithmetic, where a bool counts as 0 or 1."""
    if scalar_type(value) is bool:
        return Scalar(exprs.choose(as_scalar(value, bool).expr, exprs.integer(1), exprs.integer(0)))
    return as_scalar(value, int)


def _are_classes(*sides: object) -> bool:
    """Whether `|` makes a union of them, as for isinstance()."""
    classes = [side for side in sides if side is not None]
    return bool(classes) and all(
        isinstance(cls, type | UnionType) and not own_method(type(cls), "__or__") for cls in classes
    )


def binary(builder: Builder, operator: ast.operator, left: Value, right: Value) -> Value:
    if set_algebra.are_sets(left, right):
        return set_algebra.combine(builder, operator, left, right)
    if isinstance(operator, ast.BitOr) and isinstance(left, Static) and isinstance(right, Static):
        if _are_classes(left.value, right.value):
            return Static(left.value | right.value)
    if isinstance(operator, ast.FloorDiv | ast.Mod):
        return division.divide(builder, operator, left, right)
    return arithmetic(operator, left, right)


def arithmetic(operator: ast.operator, left: Value, right: Value) -> Value:
    """On integers and bools. A divisor is positive."""
    if isinstance(operator, ast.BitAnd | ast.BitOr) and scalar_type(left) is scalar_type(right) is bool:
        connect = exprs.all_of if isinstance(operator, ast.BitAnd) else exprs.any_of
        return boolean(connect([as_scalar(left, bool).expr, as_scalar(right, bool).expr]))
    if isinstance(operator, ast.BitXor) and scalar_type(left) is scalar_type(right) is bool:
        return boolean(exprs.negate(_equal_scalars(left, right)))
    name = _ARITHMETIC.get(type(operator))
    if name is None or isinstance(left, Place):
        advice = "Integers have + - * // %, bools have & | ^, and two sets have | & - ^."
        raise ModelError(f"this operator does not work on {describe(left)}", advice)
    one, other = number(left), number(right)
    magnitude = one.magnitude * other.magnitude if name == "mul" else one.magnitude + other.magnitude
    result = exprs.binary(name, one.expr, other.expr)
    if max(magnitude, one.magnitude, other.magnitude) > _MAX_MAGNITUDE and not isinstance(result, Const):
        raise ModelError(
            "this arithmetic could leave 64 bits", "Use smaller constants, or give the fields smaller ranges."
        )
    magnitude = {"div": one.magnitude, "mod": other.magnitude}.get(name, magnitude)
    if isinstance(result, Const):
        return Static(result.value)
    corners = [exprs.FOLD[name](a, b) for a in one.span for b in other.span if name not in ("div", "mod")]
    return Scalar(result, magnitude=magnitude, ends=(min(corners), max(corners)) if corners else None)


def in_place(builder: Builder, operator: ast.operator, left: Value, right: Value) -> Value:
    """What `left += right` and its like assign."""
    if set_algebra.are_sets(left, right):
        return set_algebra.combine_in_place(builder, operator, left, right)
    return binary(builder, operator, left, right)
