"""any(), all(), next(), sum(), min() and max()."""

import ast
from dataclasses import replace
from functools import partial

from checker.ir import expressions, exprs, generators, loops, magnitudes, operators, places
from checker.ir.builder import Builder, Join, local_var, scalar_shape, usable
from checker.ir.independence import changes_nothing
from checker.ir.nodes import Declare, Expr, Halt, Load, Storage, Store, Var
from checker.ir.values import Binding, Group, Scalar, Static, Value, as_scalar, boolean
from checker.language.annotations import INT_LIMIT
from checker.language.errors import ModelError
from checker.language.shapes import BoolShape

_WIDE_SUM = 2**52
_WIDEST_TERM = 2**60
_RADIX = 32


def search(decisive: bool, builder: Builder, tests: "generators.Stream", /) -> Value:
    """any() if one true test decides, all() if one false test does."""

    def body(end: Join) -> dict[str, Binding]:
        def visit(_: generators.Reach) -> None:
            test = expressions.condition(tests.frame, tests.element)
            builder.when(test if decisive else exprs.negate(test), partial(builder.jump, end, {"": Static(decisive)}))

        tests.each(visit)
        return {"": Static(not decisive)}

    result = builder.scoped(body)[""]
    assert isinstance(result, Static | Scalar)
    return boolean(operators.truth(builder, result))


def first(builder: Builder, items: "generators.Stream", default: Value | None = None, /) -> Value:
    """next() of a generator that nothing else can take from."""
    if items.collection is not None:
        raise ModelError("next() takes a generator in a model", "Write next((x for x in ... if ...), None).")

    def body(end: Join) -> dict[str, Binding]:
        items.each(lambda _: builder.jump(end, {"": items.item()}))
        builder.stop_if(exprs.TRUE if default is None else exprs.FALSE, Halt.ERROR)
        assert default is not None
        return {"": default}

    return usable(builder.scoped(body)[""], "the result of next()")


class _WideTerm(Exception):
    """One term of a sum may be too large for 32 bits."""


def total(builder: Builder, terms: "generators.Stream", /, start: Value | None = None) -> Value:
    position = len(builder.block)
    try:
        result = _add_up(builder, terms, INT_LIMIT)
    except _WideTerm:
        del builder.block[position:]
        result = _add_up(builder, terms, _WIDE_SUM)
    return result if start is None else operators.arithmetic(ast.Add(), as_scalar(start, int), result)


def _add_up(builder: Builder, terms: "generators.Stream", limit: int) -> Scalar:
    result, magnitude = places.new_local(builder, scalar_shape(int, limit)), 0

    def visit(reach: generators.Reach) -> None:
        nonlocal magnitude
        term = operators.number(expressions.evaluate(terms.frame, terms.element))
        if limit < _WIDE_SUM and term.magnitude > limit:
            raise _WideTerm
        magnitude += reach.at_most * term.magnitude
        loops.increase(builder, result, term)

    terms.each(visit)
    return replace(places.load(builder, result), magnitude=min(magnitude, limit))


def better(sign: int, builder: Builder, one: Value, other: Value) -> Value:
    """The larger if the sign is 1, and the smaller if it is -1."""
    wins = operators.compare(builder, ast.GtE() if sign > 0 else ast.LtE(), one, other)
    return builder.choose(wins, lambda: one, lambda: other)


def extreme(
    sign: int,
    builder: Builder,
    terms: "generators.Stream",
    /,
    *others: Value,
    default: Value | None = None,
) -> Value:
    """max() if the sign is 1, and min() if it is -1."""
    if others and (default is not None or terms.collection is None):
        raise ModelError("min() and max() take several integers, or one collection and a default")
    listed = terms.collection
    if listed is not None and others:
        listed = Group(tuple, (listed, *others))
    if isinstance(listed, Group) and (items := operators.constant_items(listed, "__iter__")):
        best = items[0]
        for item in items:
            best = better(sign, builder, best, item) if item is not best else best
            as_scalar(item, int)
        return best
    result, is_found = _extreme_of(sign, builder, terms)
    if default is not None:
        return builder.choose(is_found, lambda: result, lambda: default)
    builder.stop_if(exprs.negate(is_found), Halt.ERROR)
    return result


def _extreme_of(sign: int, builder: Builder, terms: "generators.Stream") -> tuple[Scalar, Expr]:
    """The best term, and whether there is any."""
    start, unordered = len(builder.block), list(builder.unordered)
    best, found = local_var(scalar_shape(int, _WIDEST_TERM)), places.new_local(builder, BoolShape())
    builder.emit(Declare(best))
    met: list[tuple[Scalar, generators.Reach]] = []

    def visit(reach: generators.Reach) -> None:
        term = as_scalar(terms.item(), int)
        if term.magnitude > _WIDEST_TERM:
            raise ModelError("this may be an integer beyond 60 bits", "Use smaller constants or ranges.")
        met.append((term, reach))
        so_far = builder.let(Load(best, ()), int)
        beats = exprs.binary("lt", *(so_far, term.expr)[::sign])
        is_first = exprs.negate(places.load(builder, found).expr)
        builder.emit(Store(best, (), exprs.choose(exprs.any_of([is_first, beats]), term.expr, so_far)))
        places.assign(builder, found, Static(True))

    terms.each(visit)
    magnitude = max((term.magnitude for term, _ in met), default=0)
    can_repeat = 2 * magnitude < _RADIX or changes_nothing(builder.block[start:])
    if can_repeat and any(reach.in_loop for _, reach in met):
        magnitudes.build_in(builder, [term.expr for term, _ in met])
        del builder.block[start:]
        builder.unordered = unordered
        result, is_found = _by_digits(sign, builder, terms, magnitude)
    else:
        result, is_found = builder.let(Load(best, ()), int), places.load(builder, found).expr
    is_certain = any(reach.at_least_once for _, reach in met)
    return Scalar(result, magnitude=magnitude), exprs.TRUE if is_certain else is_found


def _by_digits(sign: int, builder: Builder, terms: "generators.Stream", magnitude: int) -> tuple[Expr, Expr]:
    """Keeping the best so far would pass something from turn to turn, which costs symmetry and proofs.

    So each term only ticks off its rank, from 0 for the worst that there can be, and the highest tick is found
    afterwards. A wide rank takes one loop for each of its digits.
    """
    weights = [1]
    while weights[0] * _RADIX <= 2 * magnitude:
        weights.insert(0, weights[0] * _RADIX)
    best: Expr = exprs.integer(0)
    is_found: Expr = exprs.FALSE
    for weight in weights:
        digits = min(_RADIX, 2 * magnitude // weight + 1)
        ticks = Var("local", BoolShape(), (digits,), 0, Storage.LOCAL)
        builder.emit(Declare(ticks))

        def tick(_: generators.Reach, ticks: Var = ticks, weight: int = weight, floor: Expr = best) -> None:
            rank = exprs.binary(
                "add" if sign > 0 else "sub", exprs.integer(magnitude), as_scalar(terms.item(), int).expr
            )
            is_first = weight == weights[0]
            rest = rank if is_first else exprs.binary("sub", rank, floor)
            digit = builder.let(exprs.binary("div", rest, exprs.integer(weight)) if weight > 1 else rest, int)
            competes = exprs.TRUE if is_first else exprs.binary("le", floor, rank)
            builder.when(competes, lambda: builder.emit(Store(ticks, (digit,), exprs.TRUE)))

        terms.each(tick)
        ticked = [builder.let(Load(ticks, (exprs.integer(digit),)), bool) for digit in range(digits)]
        highest: Expr = exprs.integer(0)
        for digit in range(1, digits):
            highest = exprs.choose(ticked[digit], exprs.integer(digit * weight), highest)
        best, is_found = builder.let(exprs.binary("add", best, highest), int), exprs.any_of(ticked)
    return builder.let(exprs.binary("sub", *(best, exprs.integer(magnitude))[::sign]), int), is_found
