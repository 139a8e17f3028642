"""The lowered form of each function in `vocabulary.py` and `hidden.py`, and of those that `seats.py` leaves to it."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from checker.ir import calls, exprs, intrinsics, operators, places, sets
from checker.ir.builder import Builder
from checker.ir.inferring import shape_for
from checker.ir.nodes import Halt, Temp
from checker.ir.values import Group, Place, Scalar, Static, Value, describe, wrap
from checker.language.annotations import domain_of, is_domain
from checker.language.errors import ModelError
from checker.language.shapes import (
    ChoiceShape,
    Domain,
    IntShape,
    MapShape,
    RecordShape,
    ScalarShape,
    SetShape,
)
from checker.processes import hidden, keeping, lowering, seats, vocabulary
from checker.processes.discovery import Probe
from checker.processes.lowering import Lowering
from checker.processes.plan import FIELD, Plan, plan_in

_UNNAMED = Static("")


def _lowers(function: Any) -> Callable[[intrinsics.Lowering], intrinsics.Lowering]:
    def attach(lower: intrinsics.Lowering) -> intrinsics.Lowering:
        intrinsics.attach(function, lower)
        return lower

    return attach


def _constant(value: Value, what: str) -> Any:
    if not isinstance(value, Static):
        raise ModelError(f"{what} must be a constant, not {describe(value)}")
    return value.value


def _is_probing() -> bool:
    """The state has no place for the processes yet, so nothing can be said of them."""
    if isinstance(probe := lowering.in_process(), Probe):
        probe.has_asked = True
    return isinstance(probe, Probe)


def _class_of(state: Value | None) -> type:
    return state.shape.cls if isinstance(state, Place) and isinstance(state.shape, RecordShape) else object


def _keys(options: Value) -> Domain | None:
    if isinstance(options, Static) and is_domain(options.value):
        return domain_of(options.value)
    if isinstance(options, Place) and isinstance(options.shape, SetShape | MapShape):
        return options.shape.key if isinstance(options.shape.key, Domain) else None
    return None


@_lowers(vocabulary.choose)
def _choose(builder: Builder, first: Value, /, *others: Value, what: Value = _UNNAMED) -> Value:
    step = lowering.current()
    shape: Any
    if not others and (domain := _keys(first)):
        listed, shape = None, ChoiceShape(domain)
    else:
        listed = [keeping.narrowed(builder, option) for option in ([first, *others] if others else _listed(first))]
        builder.stop_if(exprs.FALSE if listed else exprs.TRUE, Halt.DISABLED)
        shape = shape_for(*listed)
        if not isinstance(shape, ScalarShape) or getattr(shape, "optional", False):
            advice = "Choose a member, a bool or an integer that is never None, and build the rest from it."
            raise ModelError(f"cannot choose a {shape}", advice)
    if sets.is_set(first):
        builder.stop_if(sets.has_none(builder, first), Halt.ERROR)
    kind = shape.domain.cls if isinstance(shape, ChoiceShape) else object
    name = step.plan.choice_name(_constant(what, "`what`") or vocabulary.choice_name(kind))
    value = step.choice(name, shape)
    assert isinstance(value, Scalar)
    builder.stop_if(builder.maybe_none(value), Halt.DISABLED)
    builder.not_none |= {value.expr}
    value = replace(value, optional=False)
    if listed is not None:
        is_option = exprs.any_of([operators.equal(builder, value, option) for option in listed])
        builder.stop_if(exprs.negate(is_option), Halt.DISABLED)
    elif sets.is_set(first):
        builder.stop_if(exprs.negate(operators.contains(builder, first, value)), Halt.DISABLED)
    step.use(name)
    if isinstance(shape, IntShape):
        return replace(value, magnitude=max(-shape.low, shape.high), ends=(shape.low, shape.high))
    return value


def _listed(options: Value) -> Sequence[Value]:
    if isinstance(options, Static) and options.value is bool:
        return [Static(False), Static(True)]
    if (items := operators.constant_items(options, "__iter__")) is None:
        advice = "Give a Sort, an Enum, bool, a set or a dict of members, a constant range, or several values."
        raise ModelError(f"cannot choose from {describe(options)}", advice)
    return items


def _members_of(builder: Builder, items: Value, domain: Domain) -> Place:
    """A new set."""
    members = sets.new(builder, domain)
    if sets.is_set(items):
        builder.stop_if(sets.has_none(builder, items), Halt.ERROR)
        places.copy_into(builder, members, items)
    else:
        with builder.loop(domain) as member:
            sets.add(builder, members, Scalar(member))
    return members


@_lowers(vocabulary.in_order)
def _in_order(builder: Builder, items: Value, /) -> Value:
    if (domain := _keys(items)) is None:
        advice = "Give a Sort, an Enum, or a set or a dict of their members."
        raise ModelError(f"in_order() does not work on {describe(items)}", advice)
    members = _members_of(builder, items, domain)
    sets.freeze(builder, members)
    builder.ordered.update(places.leaves(members.tree))
    return members


@_lowers(vocabulary.go)
def _go(builder: Builder, process: Value, /, *args: Value, **keywords: Value) -> None:
    if _is_probing():
        return
    function = _constant(process, "what `go` starts")
    names, step = calls.bind(function, list(args), keywords), lowering.in_process()
    state = step.state if step else next(iter(names.values()), None)
    plan = vocabulary.started_plan(_class_of(state), function)
    assert isinstance(state, Place)
    for name, path in plan.parts.items():
        if names[name] != reduce(places.field, path, state):
            raise ModelError(f"{name!r} of {plan.name} must be {'.'.join(['the state', *path])}")
    members, given = (Group(tuple, tuple(names[name] for name in known)) for known in (plan.members, plan.given))
    calls.inline(builder, seats.start, [state, Static(plan), members, given], {}, is_used=False)


@_lowers(vocabulary.hurry)
def _hurry(builder: Builder, state: Value, process: Value, step: Value, *members: Value) -> None:
    if not _is_probing():
        plan = plan_in(_class_of(state), _constant(process, "a process"))
        move = vocabulary.hurried_move(plan, _constant(step, "a step"), len(members))
        builder.hurried.update(filter(None, (plan.moves[plan.move_name(point)].function for point in move.points)))
        calls.inline(builder, seats.hurry, [state, Static(plan), Static(move), Group(tuple, members)], {}, False)


def _ask(
    test: Any,
    points: Callable[[Plan], Sequence[object]],
    builder: Builder,
    state: Value,
    process: Value,
    *members: Value,
) -> Value:
    if _is_probing():
        return Scalar(Temp(bool))
    plan = plan_in(_class_of(state), _constant(process, "a process"))
    if len(members) > len(plan.members):
        raise ModelError(f"there is a {plan.name} for each {', '.join(plan.members) or 'run'}, and no more")
    args = [state, Static(plan), Group(tuple, members), Static(test), wrap(tuple(points(plan)))]
    return calls.inline(builder, seats.any_is, args, {})


@_lowers(vocabulary.is_at)
def _is_at(builder: Builder, state: Value, process: Value, pause: Value, *members: Value) -> Value:
    words = _constant(pause, "what a pause is called")
    return _ask(seats.is_there, lambda plan: plan.points_called(words), builder, state, process, *members)


intrinsics.attach(vocabulary.is_running, partial(_ask, seats.is_there, lambda plan: [*plan.points.values()]))
intrinsics.attach(vocabulary.is_blocked, partial(_ask, seats.is_stuck, lambda plan: plan.waiting_points))
intrinsics.attach(vocabulary.atomically, lowering.atomically)
intrinsics.attach(hidden.forget, lowering.forget)
intrinsics.attach(hidden.call, lowering.call)
intrinsics.attach(hidden.pause, lambda builder, number: lowering.current().pause(number.value))


@_lowers(hidden.snapshot)
def _snapshot(builder: Builder, items: Value) -> Value:
    domain = _keys(items)
    if domain and (domain.is_sort or isinstance(items, Place)):
        return _members_of(builder, items, domain)
    listed = operators.constant_items(items, "__iter__")
    if listed is None or (isinstance(items, Static) and isinstance(items.value, set | frozenset | dict)):
        advice = "Loop over a Sort, an Enum, a set or a dict of their members, a tuple or range(), or write a `while`."
        raise ModelError(f"a loop that pauses cannot run over {describe(items)}", advice)
    return Group(tuple, tuple(listed))


@_lowers(hidden.has_next)
def _has_next(builder: Builder, left: Value, turn: Value) -> Value:
    if isinstance(left, Group):
        return Scalar(operators.compare(builder, ast.Lt(), turn, Static(len(left.items))))
    return Scalar(operators.truth(builder, left))


@_lowers(hidden.next_item)
def _next(builder: Builder, left: Value, turn: Value, name: Value) -> Value:
    if isinstance(left, Group):
        return operators.lookup(builder, [(Static(n), item) for n, item in enumerate(left.items)], turn)
    assert isinstance(left, Place)
    member = _choose(builder, left, what=name)
    assert member is not None
    sets.discard(builder, left, member)
    return member


@_lowers(hidden.next_turn)
def _next_turn(builder: Builder, left: Value, turn: Value) -> Value:
    if not isinstance(left, Group):
        return Static(0)
    following = builder.name(operators.arithmetic(ast.Add(), turn, Static(1)))
    most = len(left.items)
    return (
        replace(following, magnitude=most, among=None, ends=(0, most)) if isinstance(following, Scalar) else following
    )


@_lowers(hidden.has_options)
def _has_options(builder: Builder, options: Value) -> Value:
    if sets.is_set(options):
        return Scalar(operators.truth(builder, options))
    return Static(bool(_keys(options) or _listed(options)))


@_lowers(seats.seats_of)
def _seats_of(builder: Builder, state: Place, plan: Static) -> Value:
    return places.field(places.field(state, FIELD), plan.value.name)


@_lowers(seats.begin)
def _begin(builder: Builder, plan: Static, state: Place, seat: Place, given: Group) -> None:
    Lowering(builder, plan.value, state, seat).begin(given.items)


@_lowers(seats.resume)
def _resume(
    builder: Builder, plan: Static, point: Static, state: Place, seat: Place, move: Static, choices: Group
) -> None:
    Lowering(builder, plan.value, state, seat).resume(point.value, move.value, choices.items)


@_lowers(seats.can_pass)
def _can_pass(builder: Builder, plan: Static, point: Static, state: Place, seat: Place) -> Value:
    return Lowering(builder, plan.value, state, seat).can_pass(point.value)


intrinsics.attach(seats.exceed, lambda builder, plan: builder.stop_if(exprs.TRUE, Halt.BOUND))
