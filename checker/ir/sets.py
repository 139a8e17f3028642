"""Sets. One in a record refuses None, but a local name holds Python's own set, which takes it."""

from typing import TypeGuard

from checker.ir import exprs, places, value_sets
from checker.ir.builder import Builder, LocalSet, local_var
from checker.ir.nodes import Declare, Expr, Halt, Storage, Var
from checker.ir.values import Place, Static, Value, as_scalar, boolean
from checker.language.shapes import BoolShape, Domain, SetShape
from checker.language.value_sets import ValueSetShape


class NoneFound(Exception):
    """None may be added to a set that an earlier line of a loop took to be free of it."""


class _Frozen(LocalSet):
    """Python holds this one in a frozenset."""


def is_set(value: object) -> TypeGuard[Place]:
    return isinstance(value, Place) and isinstance(value.shape, SetShape | ValueSetShape)


def is_mutable(builder: Builder, value: object) -> bool:
    return is_set(value) and not isinstance(_local(builder, value), _Frozen)


def freeze(builder: Builder, members: Place) -> None:
    first = next(places.leaves(members.tree))
    builder.local_sets[first] = _Frozen(**vars(builder.local_sets[first]))


def allocate(builder: Builder, domain: Domain) -> tuple[Place, list[Declare]]:
    """A local set, and the statements that empty it."""
    var = places.allocate(SetShape(domain), None, Storage.LOCAL)
    assert isinstance(var, Var)
    known = builder.local_sets[var] = LocalSet(local_var(BoolShape()), builder.expects_none)
    return Place(SetShape(domain), var), [Declare(var), Declare(known.none)]


def new(builder: Builder, domain: Domain) -> Place:
    members, declarations = allocate(builder, domain)
    for declaration in declarations:
        builder.emit(declaration)
    return members


def _local(builder: Builder, members: Place) -> LocalSet | None:
    return builder.local_sets.get(next(places.leaves(members.tree)))


def domain_of_set(members: Place) -> Domain:
    assert isinstance(members.shape, SetShape)
    return members.shape.key


def set_none(builder: Builder, members: Place, when: Expr, is_there: bool) -> None:
    known = _local(builder, members)
    if known is None and is_there:
        builder.stop_if(when, Halt.ERROR)
    if known is None or when == exprs.FALSE or not (is_there or known.may_hold_none):
        return
    if not known.may_hold_none and known.was_used and builder.loops:
        raise NoneFound
    known.may_hold_none = True
    builder.when(when, lambda: places.assign(builder, Place(BoolShape(), known.none), Static(is_there)))


def has_none(builder: Builder, members: Place) -> Expr:
    known = _local(builder, members)
    if known is None:
        return exprs.FALSE
    known.was_used = True
    return places.load(builder, Place(BoolShape(), known.none)).expr if known.may_hold_none else exprs.FALSE


def _flag(builder: Builder, members: Place, member: Value) -> Place:
    return places.entry(members, builder.member(member, domain_of_set(members)))


def _is_none(builder: Builder, members: Place, member: Value) -> Expr:
    return builder.maybe_none(as_scalar(member, domain_of_set(members)))


def contains(builder: Builder, members: Place, member: Value) -> Value:
    if value_sets.is_value_set(members):
        return value_sets.contains(builder, members, member)
    return builder.choose(
        _is_none(builder, members, member),
        lambda: boolean(has_none(builder, members)),
        lambda: places.load(builder, _flag(builder, members, member)),
    )


def add(builder: Builder, members: Place, member: Value) -> None:
    if value_sets.is_value_set(members):
        value_sets.add(builder, members, member)
        return
    is_none = _is_none(builder, members, member) if _local(builder, members) else exprs.FALSE
    set_none(builder, members, is_none, True)
    builder.when(exprs.negate(is_none), lambda: places.assign(builder, _flag(builder, members, member), Static(True)))


def discard(builder: Builder, members: Place, member: Value) -> None:
    if value_sets.is_value_set(members):
        value_sets.discard(builder, members, member)
        return
    is_none = _is_none(builder, members, member)
    if is_none != exprs.FALSE:
        set_none(builder, members, exprs.all_of([is_none, has_none(builder, members)]), False)
    builder.when(exprs.negate(is_none), lambda: places.assign(builder, _flag(builder, members, member), Static(False)))


def remove(builder: Builder, members: Place, member: Value) -> None:
    builder.stop_if(exprs.negate(as_scalar(contains(builder, members, member), bool).expr), Halt.ERROR)
    discard(builder, members, member)


def clear(builder: Builder, members: Place) -> None:
    set_none(builder, members, has_none(builder, members), False)
    places.clear(builder, members)


def copy(builder: Builder, members: Place) -> Place:
    local = (
        value_sets.like(builder, members) if value_sets.is_value_set(members) else new(builder, domain_of_set(members))
    )
    set_none(builder, local, has_none(builder, members), True)
    places.copy_into(builder, local, members)
    if not is_mutable(builder, members):
        freeze(builder, local)
    return local


def are_equal(builder: Builder, left: Place, right: Place) -> Expr:
    agree = exprs.binary("eq", has_none(builder, left), has_none(builder, right))
    return exprs.all_of([agree, places.are_equal(builder, left, right)])
