"""Builds IR expressions, folding constants."""

import operator
from collections.abc import Callable, Iterable

from checker.ir.nodes import Const, Expr, Op, Temp
from checker.language.shapes import Domain

TRUE, FALSE = Const(1, bool), Const(0, bool)

FOLD: dict[str, Callable[[int, int], int]] = {
    "eq": operator.eq,
    "lt": operator.lt,
    "le": operator.le,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.floordiv,
    "mod": operator.mod,
}
COMPARISONS = ("eq", "lt", "le")
INT64 = range(-(2**63), 2**63)


def integer(value: int) -> Const:
    return Const(value, int)


def none_of(domain: Domain) -> Const:
    return Const(len(domain), domain)


def is_huge(expr: Expr) -> bool:
    return isinstance(expr, Const) and expr.value not in INT64


def binary(name: str, left: Expr, right: Expr) -> Expr:
    result = bool if name in COMPARISONS else int
    if isinstance(left, Const) and isinstance(right, Const):
        return Const(int(FOLD[name](left.value, right.value)), result)
    if name in COMPARISONS and (is_huge(left) or is_huge(right)):
        # Nothing that is computed leaves 64 bits, so every value compares as 0 does.
        return binary(name, *(side if is_huge(side) else integer(0) for side in (left, right)))
    if name == "eq" and left is right:
        return TRUE
    return Op(name, (left, right), result)


def negate(expr: Expr) -> Expr:
    if isinstance(expr, Const):
        return FALSE if expr.value else TRUE
    if isinstance(expr, Op) and expr.name == "not":
        return expr.args[0]
    return Op("not", (expr,), bool)


def _connect(name: str, exprs: Iterable[Expr], neutral: Const) -> Expr:
    parts = tuple(expr for expr in exprs if expr != neutral)
    if any(isinstance(part, Const) for part in parts):
        return negate(neutral)
    if len(parts) < 2:
        return parts[0] if parts else neutral
    return Op(name, parts, bool)


def all_of(exprs: Iterable[Expr]) -> Expr:
    return _connect("and", exprs, TRUE)


def any_of(exprs: Iterable[Expr]) -> Expr:
    return _connect("or", exprs, FALSE)


def choose(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    if isinstance(condition, Const):
        return then if condition.value else otherwise
    if then == otherwise:
        return then
    if then.type is bool:
        if isinstance(then, Const):
            return any_of([condition, otherwise]) if then.value else all_of([negate(condition), otherwise])
        if isinstance(otherwise, Const):
            return any_of([negate(condition), then]) if otherwise.value else all_of([condition, then])
    return Op("ite", (condition, then, otherwise), then.type)


def not_none(condition: Expr, holds: bool) -> frozenset[Expr]:
    """What the value of a condition shows: members that cannot be None, and tests of a class that are true."""
    if isinstance(condition, Temp):
        return frozenset([condition if holds else negate(condition)])
    if isinstance(condition, Op):
        if condition.name == "or" and holds and all(isinstance(part, Temp) for part in condition.args):
            return frozenset([condition])
        if condition.name == "not":
            return not_none(condition.args[0], not holds)
        if condition.name == ("and" if holds else "or"):
            return frozenset().union(*(not_none(part, holds) for part in condition.args))
        if condition.name == "eq" and not holds:
            left, right = condition.args
            if isinstance(left.type, Domain) and right == none_of(left.type):
                return frozenset([left])
    return frozenset()
