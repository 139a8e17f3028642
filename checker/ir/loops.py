"""Lowers loops and comprehensions.

A loop over a sort stays a loop, so that its code does not grow with the size. One over constants or
a queue is written out, turn by turn.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from checker.ir import expressions, exprs, operators, places, sets, statements
from checker.ir.builder import Builder, Join, scalar_shape
from checker.ir.frame import Frame, Loop, TypeFound
from checker.ir.independence import order_dependence
from checker.ir.nodes import Block, Const, Declare, Expr, For, Storage, Store, walk
from checker.ir.values import (
    Binding,
    Carried,
    Place,
    Scalar,
    Static,
    Unusable,
    Value,
    boolean,
    describe,
    is_none,
    scalar_type,
)
from checker.language.annotations import INT_LIMIT, domain_of, is_domain
from checker.language.errors import ModelError
from checker.language.shapes import Domain, IntShape, MapShape, QueueShape, SetShape

MAX_TURNS = 10_000
_MAX_TERM = 1_000
_WIDE_SUM = 2**52
Turn = Callable[[Value, Loop], None]


def statement(frame: Frame, target: ast.expr, source: ast.expr, body: Sequence[ast.stmt]) -> None:
    def turn(item: Value, loop: Loop) -> None:
        statements.bind(frame, target, item)
        frame.loops.append(loop)
        try:
            statements.run(frame, body)
        finally:
            frame.loops.pop()

    collection = expressions.evaluate(frame, source)
    if _domain(collection) is None:
        _repeat(frame, collection, turn)
        return
    for name in _assigned([target]):
        if not isinstance(frame.names.get(name), Carried):
            frame.names.pop(name, None)
    changed = [name for name in _assigned(body) if not isinstance(frame.names.get(name), Carried | Unusable | None)]
    _carrying(frame, {name: frame.get(name) for name in changed}, lambda: _repeat(frame, collection, turn))


def _assigned(nodes: Sequence[ast.AST]) -> list[str]:
    names = (part for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name))
    return list(dict.fromkeys(name.id for name in names if isinstance(name.ctx, ast.Store)))


def _carrying(frame: Frame, examples: dict[str, Value], lower: Callable[[], None]) -> None:
    """Keep the names that a loop changes in variables while it runs. `examples` give their types."""
    builder, names, untyped = frame.builder, dict(frame.names), frame.untyped
    start = len(builder.block)
    jumps = [(join, len(join.arrivals)) for join in (frame.end, *(join for loop in frame.loops for join in loop))]
    try:
        for name, example in examples.items():
            kind = scalar_type(example)
            if is_none(example):
                frame.untyped |= {name}
            elif kind is None:
                frame.names[name] = Unusable("is assigned in this loop, and is not a bool, an int or a member")
            else:
                place = places.new_local(builder, scalar_shape(kind, INT_LIMIT))
                frame.names[name], start_value = Carried(place), frame.get(name)
                frame.set(name, start_value)
        lower()
    except TypeFound as found:
        if found.name not in examples or found.name in untyped:
            raise
        if not isinstance(scalar_type(found.value), Domain):
            raise ModelError(f"`{found.name}` is None before the loop and {describe(found.value)} in it") from None
        del builder.block[start:]
        for join, count in jumps:
            del join.arrivals[count:]
        frame.names, frame.untyped = names, untyped
        _carrying(frame, examples | {found.name: found.value}, lower)
        return
    finally:
        frame.untyped = untyped
    for name in examples:
        if isinstance(frame.names[name], Carried):
            frame.names[name] = frame.get(name)


def _domain(collection: Value) -> Domain | None:
    if isinstance(collection, Place) and isinstance(collection.shape, SetShape | MapShape):
        return collection.shape.key
    if isinstance(collection, Static) and is_domain(collection.value) and domain_of(collection.value).is_sort:
        return domain_of(collection.value)
    return None


def _repeat(frame: Frame, collection: Value, turn: Turn) -> None:
    builder, domain = frame.builder, _domain(collection)

    def one_turn(after: Join, item: Value, is_there: Expr = exprs.TRUE) -> None:
        def body(next_turn: Join) -> dict[str, Binding]:
            loop = Loop(after, next_turn)
            statements.branch(frame, is_there, lambda: turn(item, loop), lambda: None)
            return frame.names

        frame.names = builder.scoped(body)

    def written_out(after: Join) -> dict[str, Binding]:
        for item, is_there in _items(builder, collection):
            one_turn(after, item, is_there)
        return frame.names

    def kept(after: Join) -> dict[str, Binding]:
        assert domain is not None
        with builder.loop(domain) as member:
            one_turn(after, Scalar(member), _has(builder, collection, member))
        if isinstance(collection, Place) and (has_none := sets.has_none(builder, collection)) != exprs.FALSE:
            frame.names = dict(names)
            one_turn(after, Scalar(exprs.none_of(domain), optional=True), has_none)
        # Whatever a `break` has to carry out is in variables already.
        after.arrivals[:] = [arrival._replace(bindings={}) for arrival in after.arrivals]
        return {}

    start, names = len(builder.block), dict(frame.names)
    merged = builder.scoped(written_out if domain is None else kept)
    frame.names = merged if domain is None else names
    if isinstance(collection, Place) and not isinstance(collection.shape, MapShape):
        _check_iteration(builder, collection, builder.block[start:])


def _has(builder: Builder, collection: Value, member: Expr) -> Expr:
    if isinstance(collection, Place) and isinstance(collection.shape, SetShape):
        return places.load(builder, places.entry(collection, member)).expr
    return exprs.TRUE


def _items(builder: Builder, collection: Value) -> Iterator[tuple[Value, Expr]]:
    if isinstance(collection, Place) and isinstance(collection.shape, QueueShape):
        count = places.load(builder, places.length(collection)).expr
        for position in map(exprs.integer, range(collection.shape.length.high)):
            yield places.read(builder, places.slot(collection, position)), exprs.binary("lt", position, count)
        return
    items = operators.constant_items(collection, "__iter__")
    if items is None or (isinstance(collection, Static) and isinstance(collection.value, set | frozenset)):
        advice = "Loop over a Sort, an Enum, a tuple, range(), or a set, dict or queue in the state."
        raise ModelError(f"cannot loop over {describe(collection)}", advice)
    for item in items:
        yield item, exprs.TRUE


def _check_iteration(builder: Builder, collection: Place, block: Block) -> None:
    variables = set(places.leaves(collection.tree))
    if any(isinstance(part, Store) and part.var in variables for part in walk(block)):
        advice = "Loop over the Sort and test `in`, or over a copy()."
        raise ModelError(f"this loop changes the {collection.shape} that it runs over", advice)
    if isinstance(collection.shape, SetShape) and variables.pop().storage is Storage.LOCAL:
        builder.unordered.append(next(part for part in walk(block) if isinstance(part, For)))


def check_unordered(builder: Builder) -> None:
    """Only once the routine is lowered: what a `return` carries out of a loop is written last."""
    for loop in builder.unordered:
        if reason := order_dependence(loop):
            advice = f"Python gives a local set no order. Loop over {loop.temp.type} and test `in`."
            raise ModelError(f"this loop {reason}", advice, loop.site)


@contextmanager
def _own_names(frame: Frame, generators: Sequence[ast.comprehension]) -> Iterator[None]:
    """A comprehension's targets hide the function's names and do not outlive it."""
    names, untyped = frame.names, frame.untyped
    targets = _assigned([generator.target for generator in generators])
    frame.untyped = untyped.difference(targets)
    frame.names = dict(names)
    try:
        yield
    finally:
        frame.names, frame.untyped = names, untyped


def _generate(frame: Frame, generators: Sequence[ast.comprehension], visit: Callable[[], None]) -> None:
    if not generators:
        visit()
        return
    generator = generators[0]

    def turn(item: Value, _: Loop) -> None:
        for name in _assigned([generator.target]):
            frame.names.pop(name, None)
        statements.bind(frame, generator.target, item)
        wanted: Expr = exprs.TRUE
        if generator.ifs:
            wanted = expressions.condition(frame, ast.BoolOp(ast.And(), generator.ifs))
        statements.branch(frame, wanted, lambda: _generate(frame, generators[1:], visit), lambda: None)

    with _own_names(frame, [generator]):
        _repeat(frame, expressions.evaluate(frame, generator.iter), turn)


def reduce(frame: Frame, function: Any, node: ast.expr) -> Value:
    """any(), all() or sum() of a generator."""
    builder = frame.builder
    if not isinstance(node, ast.GeneratorExp):
        raise ModelError(f"{function.__name__}() needs a generator", f"Write {function.__name__}(... for x in ...).")
    if function is sum:
        return _sum(frame, node, INT_LIMIT)
    decisive = function is any

    def search(end: Join) -> dict[str, Binding]:
        def visit() -> None:
            test = expressions.condition(frame, node.elt)
            builder.when(test if decisive else exprs.negate(test), partial(builder.jump, end, {"": Static(decisive)}))

        _generate(frame, node.generators, visit)
        return {"": Static(not decisive)}

    result = builder.scoped(search)[""]
    assert isinstance(result, Static | Scalar)
    return boolean(operators.truth(builder, result))


class _WideTerm(Exception):
    """One term of a sum may be too large for 32 bits."""


def _sum(frame: Frame, node: ast.GeneratorExp, limit: int) -> Value:
    builder, start = frame.builder, len(frame.builder.block)
    total = places.new_local(builder, scalar_shape(int, limit))

    def visit() -> None:
        term = operators.number(expressions.evaluate(frame, node.elt))
        if limit < _WIDE_SUM and term.magnitude > limit:
            raise _WideTerm
        increase(builder, total, term)

    try:
        _generate(frame, node.generators, visit)
    except _WideTerm:
        del builder.block[start:]
        return _sum(frame, node, _WIDE_SUM)
    return places.load(builder, total)


def increase(builder: Builder, total: Place, amount: Value) -> None:
    """Small terms are added unchecked, so that their order cannot matter."""
    term = operators.number(amount)
    assert isinstance(total.shape, IntShape)
    if isinstance(term.expr, Const) and term.magnitude > total.shape.high:
        problem = f"this total has room for {total.shape.high.bit_length() + 1} bits, and {term.expr.value} needs more"
        raise ModelError(problem, "Count in a larger unit.")
    if term.magnitude > _MAX_TERM:
        places.assign(builder, total, operators.arithmetic(ast.Add(), places.load(builder, total), term))
        return
    result = exprs.binary("add", places.load(builder, total).expr, term.expr)
    builder.emit(Store(next(places.leaves(total.tree)), (), result))


def count_members(builder: Builder, members: Place) -> Value:
    assert isinstance(members.shape, SetShape)
    has_none = sets.has_none(builder, members)
    total = places.new_local(builder, scalar_shape(int, len(members.shape.key) + (has_none != exprs.FALSE)))
    if has_none != exprs.FALSE:
        increase(builder, total, Scalar(has_none))
    with builder.loop(members.shape.key) as member:
        increase(builder, total, places.load(builder, places.entry(members, member)))
    return places.load(builder, total)


def set_comprehension(frame: Frame, node: ast.SetComp) -> Value:
    builder = frame.builder
    block, start = builder.block, len(builder.block)
    results: list[tuple[Place, list[Declare]]] = []

    def visit() -> None:
        member = builder.name(expressions.evaluate(frame, node.elt))
        if not results:
            domain = scalar_type(member)
            if not isinstance(domain, Domain):
                raise ModelError(f"a set cannot hold {describe(member)}", "Its members are of an Enum or a Sort.")
            results.append(sets.allocate(builder, domain))
        sets.add(builder, results[0][0], member)

    _generate(frame, node.generators, visit)
    if not results:
        # A constant filter lets nothing through, so only the source can tell the type.
        match node:
            case ast.SetComp(ast.Name(item), [ast.comprehension(ast.Name(target), ast.Name(source))]) if item == target:
                if domain := _domain(frame.get(source)):
                    return sets.new(builder, domain)
        return Static(set())
    members, declarations = results[0]
    block[start:start] = declarations
    return members
