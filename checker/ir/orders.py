"""Lowers any_order(). The loop is written out, and a hidden parameter says who takes each turn."""

from checker.ir import exprs, iterables, loops, operators, places, sets
from checker.ir.builder import Builder, Turns
from checker.ir.nodes import Declare, Expr, Halt, If, Parameter, Stop, Temp
from checker.ir.values import NONE, Group, Place, Scalar, Static, Value, as_scalar, describe
from checker.language.annotations import domain_of, is_domain
from checker.language.errors import ModelError
from checker.language.orders import outside_step, turns_of
from checker.language.shapes import BoolShape, ChoiceShape, Domain


def lower(builder: Builder, members: Value, /, *, up_to: Value = NONE) -> Value:
    if builder.pure:
        raise outside_step()
    left = _copy(builder, members)
    domain = sets.domain_of_set(left)
    if not isinstance(up_to, Static) or not isinstance(up_to.value, int | None):
        raise ModelError("`up_to` of any_order() is not a constant number")
    if (builder.keeps_loops and domain.is_sort) or (up_to.value is not None and len(domain) > up_to.value):
        builder.ordered.update(places.leaves(left.tree))
        return left
    turns = _turns(builder, domain)
    count = as_scalar(loops.count_members(builder, left), int).expr

    def has_turn(number: int) -> Expr:
        return exprs.binary("lt", exprs.integer(number), count)

    def take_turns() -> None:
        builder.stop_if(places.load(builder, turns.are_taken).expr, Halt.ERROR)
        places.assign(builder, turns.are_taken, Static(True))
        for number, parameter in enumerate(turns.parameters):
            member = Scalar(parameter.temp, optional=True)
            is_left = operators.contains(builder, left, member)
            is_valid = exprs.choose(has_turn(number + 1), is_left, _is_none(parameter))
            builder.stop_if(exprs.negate(is_valid), Halt.DISABLED)
            sets.discard(builder, left, member)

    if turns.parameters:
        builder.when(has_turn(1), take_turns)
    last = _only_member(builder, left)
    chosen = [exprs.choose(has_turn(n + 1), known.temp, last) for n, known in enumerate(turns.parameters)]
    # Each is None in a turn that is not taken, so nothing that it indexes may be moved out of the turn.
    items = tuple(Scalar(builder.let(member, domain, optional=True)) for member in (*chosen, last))
    return iterables.view_of(iterables.Kind.ANY_ORDER, Group(tuple, items), Scalar(count))


def _copy(builder: Builder, members: Value) -> Place:
    is_whole = isinstance(members, Static) and is_domain(members.value)
    domain = domain_of(members.value) if isinstance(members, Static) and is_whole else iterables.domain(members)
    if domain is None or isinstance(members, iterables.View):
        advice = "Give a Sort, an Enum, or a set or a dict of their members."
        raise ModelError(f"any_order() does not work on {describe(members)}", advice)
    copy = sets.new(builder, domain)
    if sets.is_set(members):
        builder.stop_if(sets.has_none(builder, members), Halt.ERROR)
        places.copy_into(builder, copy, members)
    else:
        with builder.loop(domain) as member:
            sets.add(builder, copy, Scalar(member))
    return copy


def _turns(builder: Builder, domain: Domain) -> Turns:
    if domain not in builder.orders:
        parameters = [Parameter(name, Temp(domain, True, name), shape) for name, shape in turns_of(domain).items()]
        with builder.inside([]):  # `declarations` has it, for the whole step
            builder.orders[domain] = Turns(parameters, places.new_local(builder, BoolShape()))
    return builder.orders[domain]


def _only_member(builder: Builder, members: Place) -> Expr:
    """Of a set that has at most one, so the loop favours none."""
    domain = sets.domain_of_set(members)
    found = places.new_local(builder, ChoiceShape(domain, optional=True))
    with builder.loop(domain) as member:
        builder.impartial.add(member)
        is_there = places.load(builder, places.entry(members, member)).expr
        builder.when(is_there, lambda: places.assign(builder, found, Scalar(member)))
    return places.load(builder, found).expr


def _is_none(parameter: Parameter) -> Expr:
    assert isinstance(parameter.temp.type, Domain)
    return exprs.binary("eq", parameter.temp, exprs.none_of(parameter.temp.type))


def parameters(builder: Builder) -> list[Parameter]:
    return [parameter for turns in builder.orders.values() for parameter in turns.parameters]


def declarations(builder: Builder) -> list[Declare]:
    return [Declare(var) for turns in builder.orders.values() for var in places.leaves(turns.are_taken.tree)]


def are_taken(builder: Builder) -> list[Expr]:
    """For each domain so far, whether the step has read its turns."""
    return [places.load(builder, turns.are_taken).expr for turns in builder.orders.values()]


def require_none_if_unused(builder: Builder) -> None:
    """Otherwise each order that was not used would be a move of its own."""
    taken = are_taken(builder)
    for position, turns in enumerate(builder.orders.values()):
        is_last = position == len(taken) - 1
        checks = [
            If(_is_none(known), [], [Stop(Halt.DISABLED, known.temp if is_last else None)])
            for known in turns.parameters
        ]
        if checks:
            builder.emit(If(taken[position], [], [*checks]))
