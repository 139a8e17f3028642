"""Operators and methods that take two sets. Each works member by member, so the two may be one object."""

import ast
from collections.abc import Callable
from functools import partial

from checker.ir import empty_sets, exprs, generators, operators, places, sets, value_sets
from checker.ir.builder import Builder
from checker.ir.independence import changes_nothing
from checker.ir.nodes import Expr, Stop, walk
from checker.ir.values import Group, Place, Static, Value, boolean, describe, is_empty_set, is_none, scalar_type
from checker.language.errors import ModelError
from checker.language.shapes import BoolShape, Domain

_OPERATORS = (ast.BitOr, ast.BitAnd, ast.Sub, ast.BitXor)
UNCHANGING = "For a set that changes, write, for example, `found: set[Pod] = set()`, or copy one with set(...)."


def is_constant(value: Value) -> bool:
    return isinstance(value, Static) and type(value.value) in (set, frozenset)


def are_sets(*values: Value) -> bool:
    return all(sets.is_set(value) or is_constant(value) for value in values)


def _domain(*values: Value) -> Domain:
    for value in values:
        if sets.is_set(value):
            return sets.domain_of_set(value)
    for value in values:
        for member in operators.constant_items(value, "__iter__") or []:
            if isinstance(kind := scalar_type(member), Domain):
                return kind
    raise ModelError(f"{describe(values[0])} has no member of an Enum or a Sort", UNCHANGING)


def _placed(builder: Builder, value: Value, domain: Domain) -> Place:
    if sets.is_set(value):
        if sets.domain_of_set(value) is not domain:
            raise ModelError(f"expected set[{domain}], but got {describe(value)}")
        return value
    assert isinstance(value, Static)
    result = sets.new(builder, domain)
    for member in sorted(operators.constant_items(value, "__iter__") or [], key=describe):
        sets.add(builder, result, member)
    if type(value.value) is frozenset:
        sets.freeze(builder, result)
    return result


def _holds_values(value: Value) -> bool:
    """Whether its members are messages, integers or bools."""
    known = operators.constant_items(value, "__iter__") or []
    are_values = (not is_none(member) and not isinstance(scalar_type(member), Domain) for member in known)
    return value_sets.is_value_set(value) or any(are_values)


def _value_set(builder: Builder, value: Value, other: Value) -> Place:
    if value_sets.is_value_set(value):
        return value
    if not isinstance(value, Static):
        raise ModelError(f"expected {describe(other)}, but got {describe(value)}")
    known = sorted(operators.constant_items(value, "__iter__") or [], key=repr)
    result = value_sets.of(builder, known) if known else value_sets.like(builder, _value_set(builder, other, value))
    if type(value.value) is frozenset:
        sets.freeze(builder, result)
    return result


def operands(builder: Builder, left: Value, right: Value) -> tuple[Place, Place]:
    if _holds_values(left) or _holds_values(right):
        return _value_set(builder, left, right), _value_set(builder, right, left)
    domain = _domain(left, right)
    return _placed(builder, left, domain), _placed(builder, right, domain)


def to_loop_over(builder: Builder, value: Value) -> Value:
    """A constant set has no order, any more than a local one has."""
    if is_empty_set(value):
        return Group(tuple, ())
    return operands(builder, value, value)[0] if is_constant(value) else value


def _apply(builder: Builder, operator: ast.operator, target: Place, other: Place) -> None:
    """Only `^` reads the target, so that a loop which gathers sets into one keeps its symmetry."""
    if not isinstance(operator, _OPERATORS):
        raise ModelError(f"this operator does not work on {describe(target)}", "Sets have | & - ^.")
    if value_sets.is_value_set(target):
        value_sets.apply(builder, operator, target, other)
        return

    def is_touched(is_in_other: Expr) -> Expr:
        return exprs.negate(is_in_other) if isinstance(operator, ast.BitAnd) else is_in_other

    touches_none = is_touched(sets.has_none(builder, other))
    if isinstance(operator, ast.BitOr):
        sets.set_none(builder, target, touches_none, True)
    elif touches_none != exprs.FALSE:
        had_none = sets.has_none(builder, target)
        sets.set_none(builder, target, exprs.all_of([touches_none, had_none]), False)
        if isinstance(operator, ast.BitXor):
            sets.set_none(builder, target, exprs.all_of([touches_none, exprs.negate(had_none)]), True)
    with builder.loop(sets.domain_of_set(target)) as member:
        flag = places.entry(target, member)
        value: Value = Static(isinstance(operator, ast.BitOr))
        if isinstance(operator, ast.BitXor):
            value = boolean(exprs.negate(places.load(builder, flag).expr))
        touches = is_touched(places.load(builder, places.entry(other, member)).expr)
        builder.when(touches, lambda: places.assign(builder, flag, value))


def combine(builder: Builder, operator: ast.operator, left: Value, right: Value) -> Place:
    """A new set, which is frozen if the left one is."""
    one, other = operands(builder, left, right)
    if one.shape != other.shape and isinstance(operator, ast.BitOr | ast.BitXor):
        result = value_sets.with_room_for_both(builder, one, other)
        if not sets.is_mutable(builder, one):
            sets.freeze(builder, result)
    else:
        result = one if is_constant(left) else sets.copy(builder, one)
    _apply(builder, operator, result, other)
    return result


def combine_in_place(builder: Builder, operator: ast.operator, left: Value, right: Value) -> Place:
    if empty_sets.is_untyped(builder, left):
        empty_sets.learn(builder, left, right)
    if isinstance(left, Static) and type(left.value) is set:
        raise ModelError(f"{describe(left)} is a constant", UNCHANGING)
    if not sets.is_mutable(builder, left):
        return combine(builder, operator, left, right)
    target, other = operands(builder, left, right)
    _apply(builder, operator, target, other)
    return target


def _any_member(builder: Builder, left: Place, right: Place, is_in_right: bool) -> Expr:
    """Whether some member of the left set is in the right one, or some is not."""
    if value_sets.is_value_set(left):
        return value_sets.any_member(builder, left, right, is_in_right)

    def fits(in_left: Expr, in_right: Expr) -> Expr:
        return exprs.all_of([in_left, in_right if is_in_right else exprs.negate(in_right)])

    found = places.new_local(builder, BoolShape())
    with builder.loop(sets.domain_of_set(left)) as member:
        flags = [places.load(builder, places.entry(side, member)).expr for side in (left, right)]
        builder.when(fits(*flags), lambda: places.assign(builder, found, Static(True)))
    for_none = fits(sets.has_none(builder, left), sets.has_none(builder, right))
    return exprs.any_of([places.load(builder, found).expr, for_none])


def is_subset(builder: Builder, left: Value, right: Value, is_proper: bool = False) -> Expr:
    one, other = operands(builder, left, right)
    is_within = exprs.negate(_any_member(builder, one, other, False))
    return exprs.all_of([is_within, _any_member(builder, other, one, False)]) if is_proper else is_within


def _as_set(argument: "generators.Stream") -> Value:
    if argument.collection is not None and are_sets(argument.collection):
        return argument.collection
    block = argument.frame.builder.block
    start, members = len(block), generators.collect(argument)
    may_stop = any(isinstance(part, Stop) for part in walk(block[start:]))
    if argument.collection is None and (may_stop or not changes_nothing(block[start:])):
        problem = "this generator can fail or change something, and Python may leave it unfinished"
        raise ModelError(problem, "Write a set comprehension: {... for x in ...}.")
    return members


def _update(operator: ast.operator, builder: Builder, target: Place, /, *arguments: "generators.Stream") -> None:
    for argument in arguments:
        if isinstance(operator, ast.BitOr | ast.Sub) and not sets.is_set(argument.collection):
            # One member at a time, since a generator sees what has been done so far.
            change = sets.add if isinstance(operator, ast.BitOr) else sets.discard
            generators.members_of(argument, partial(change, builder, target))
        else:
            _apply(builder, operator, *operands(builder, target, _as_set(argument)))


def update_untyped(builder: Builder, empty: Value, added: "generators.Stream", /) -> None:
    generators.members_of(added, partial(empty_sets.learn, builder, empty))


def _combined(operator: ast.operator, builder: Builder, receiver: Value, /, *arguments: "generators.Stream") -> Value:
    if _holds_values(receiver) and arguments:
        for argument in arguments:
            receiver = combine(builder, operator, receiver, _as_set(argument))
        return receiver
    if sets.is_set(receiver):
        result = sets.copy(builder, receiver)
    else:
        others = [argument.collection for argument in arguments if argument.collection is not None]
        result = _placed(builder, receiver, _domain(receiver, *filter(are_sets, others)))
    _update(operator, builder, result, *arguments)
    return result


def _disjoint(builder: Builder, receiver: Value, other: "generators.Stream", /) -> Value:
    return boolean(exprs.negate(_any_member(builder, *operands(builder, receiver, _as_set(other)), True)))


def new_set(is_frozen: bool, builder: Builder, members: "generators.Stream | None" = None, /) -> Value:
    """set() and frozenset()."""
    result = generators.collect(members) if members else Static(set())
    if is_frozen and sets.is_set(result):
        sets.freeze(builder, result)
    return Static(frozenset()) if is_frozen and isinstance(result, Static) else result


READING: dict[str, Callable[..., Value]] = {
    "union": partial(_combined, ast.BitOr()),
    "intersection": partial(_combined, ast.BitAnd()),
    "difference": partial(_combined, ast.Sub()),
    "symmetric_difference": lambda builder, own, other, /: _combined(ast.BitXor(), builder, own, other),
    "issubset": lambda builder, own, other, /: boolean(is_subset(builder, own, _as_set(other))),
    "issuperset": lambda builder, own, other, /: boolean(is_subset(builder, _as_set(other), own)),
    "isdisjoint": _disjoint,
}
CHANGING: dict[str, Callable[..., None]] = {
    "update": partial(_update, ast.BitOr()),
    "intersection_update": partial(_update, ast.BitAnd()),
    "difference_update": partial(_update, ast.Sub()),
    "symmetric_difference_update": lambda builder, own, other, /: _update(ast.BitXor(), builder, own, other),
}
