"""Lowers loops.

A loop over a sort stays a loop, so that its code does not grow with the size. One over constants or
a queue is written out, turn by turn.
"""

import ast
from collections.abc import Callable, Iterator, Sequence

from checker.ir import (
    empty_sets,
    exprs,
    inferring,
    iterables,
    operators,
    places,
    set_algebra,
    sets,
    statements,
    value_sets,
)
from checker.ir.builder import Builder, Join, scalar_shape
from checker.ir.frame import Frame, Loop, TypeFound
from checker.ir.independence import order_dependence
from checker.ir.nodes import Block, Const, Exit, Expr, For, If, Scope, Statement, Storage, Store, Temp, children, walk
from checker.ir.values import (
    Binding,
    Carried,
    Group,
    Place,
    Scalar,
    Unusable,
    Value,
    describe,
    is_message_or_none,
    is_none,
    scalar_type,
)
from checker.language.annotations import INT_LIMIT
from checker.language.errors import ModelError
from checker.language.messages import is_known_by_class
from checker.language.shapes import Domain, IntShape, MapShape, SetShape
from checker.language.value_sets import ValueSetShape, count_values

_MAX_TERM = 1_000
Turn = Callable[[Value, Loop], None]


def statement(frame: Frame, target: ast.expr, source: ast.expr, body: Sequence[ast.stmt]) -> None:
    def turn(item: Value, loop: Loop) -> None:
        statements.bind(frame, target, item)
        frame.loops.append(loop)
        try:
            statements.run(frame, body)
        finally:
            frame.loops.pop()

    collection = set_algebra.to_loop_over(frame.builder, iterables.source(frame, source))
    if not iterables.is_kept(collection):
        repeat(frame, collection, turn)
        return
    for name in assigned([target]):
        if not isinstance(frame.names.get(name), Carried):
            frame.names.pop(name, None)
    rebound = assigned(body, ignoring=_changed_in_place(frame, body))
    changed = [name for name in rebound if not isinstance(frame.names.get(name), Carried | Unusable | None)]
    _carrying(frame, {name: [frame.get(name)] for name in changed}, lambda: repeat(frame, collection, turn))


def _changed_in_place(frame: Frame, body: Sequence[ast.stmt]) -> list[ast.Name]:
    """The targets of `found |= ...` and its like, which go on naming the same set."""
    targets = (part.target for node in body for part in ast.walk(node) if isinstance(part, ast.AugAssign))
    names = (target for target in targets if isinstance(target, ast.Name))
    tests = (sets.is_mutable, empty_sets.is_untyped)
    return [name for name in names if any(test(frame.builder, frame.names.get(name.id)) for test in tests)]


def assigned(nodes: Sequence[ast.AST], ignoring: Sequence[ast.Name] = ()) -> list[str]:
    names: dict[str, None] = {}
    for part in (part for node in nodes for part in ast.walk(node)):
        match part:
            case ast.Name(name, ast.Store()) | ast.MatchAs(_, str(name)) if part not in ignoring:
                names[name] = None
    return list(names)


def _is_worth_carrying(start: Value) -> bool:
    """A name for a NamedTuple that stands alone may only be used again, and carrying it would cost symmetry."""
    return is_message_or_none(start) and not (isinstance(start, Group) and not is_known_by_class(start.cls))


def _carrying(frame: Frame, examples: dict[str, list[Value]], lower: Callable[[], None]) -> None:
    """Keep the names that a loop changes in variables while it runs. `examples` give their types."""
    builder, untyped, undo = frame.builder, frame.untyped, frame.checkpoint()
    try:
        for name, values in examples.items():
            kind = scalar_type(values[-1])
            if all(map(is_none, values)):
                frame.untyped |= {name}
            elif set_algebra.are_sets(values[0]):
                frame.names[name] = Unusable(f"is a set that this loop replaces (write `{name} |= ...` or the like)")
            elif kind is None and not _is_worth_carrying(values[0]):
                kinds = "a bool, an int, a member, None or a message of a union"
                frame.names[name] = Unusable(f"is assigned in this loop, and does not start as {kinds}")
            else:
                shape = (
                    inferring.local_shape_for(values, is_roomy=True) if kind is None else scalar_shape(kind, INT_LIMIT)
                )
                place = places.new_local(builder, shape)
                frame.names[name], start_value = Carried(place), frame.get(name)
                frame.set(name, start_value)
        lower()
    except TypeFound as found:
        if found.name not in examples or found.name in untyped:
            raise
        before = examples[found.name][0]
        if not (is_message_or_none(found.value) or (is_none(before) and isinstance(scalar_type(found.value), Domain))):
            problem = f"`{found.name}` is {describe(before)} before the loop and {describe(found.value)} in it"
            raise ModelError(problem) from None
        undo()
        _carrying(frame, examples | {found.name: [*examples[found.name], found.value]}, lower)
        return
    finally:
        frame.untyped = untyped
    for name in examples:
        if isinstance(frame.names[name], Carried):
            frame.names[name] = frame.get(name)


def repeat(frame: Frame, collection: Value, turn: Turn) -> None:
    builder, domain = frame.builder, iterables.domain(collection)

    def one_turn(after: Join, item: Value, is_there: Expr = exprs.TRUE) -> None:
        def body(next_turn: Join) -> dict[str, Binding]:
            loop = Loop(after, next_turn)
            statements.branch(frame, is_there, lambda: turn(item, loop), lambda: None)
            return frame.names

        frame.names = builder.scoped(body)

    def written_out(after: Join) -> dict[str, Binding]:
        for item, is_there in iterables.items(builder, collection):
            one_turn(after, item, is_there)
        return frame.names

    def over_domain(after: Join, domain: Domain) -> None:
        with builder.loop(domain) as member:
            one_turn(after, *iterables.item_at(builder, collection, member))
        if isinstance(collection, Place) and (has_none := sets.has_none(builder, collection)) != exprs.FALSE:
            frame.names = dict(names)
            one_turn(after, Scalar(exprs.none_of(domain), optional=True), has_none)

    def over_values(after: Join, members: Place) -> None:
        def visit(member: Value, flag: Place) -> None:
            frame.names = dict(names)
            one_turn(after, member, places.load(builder, flag).expr)

        if next(places.leaves(members.tree)).storage is Storage.LOCAL:
            # All its turns count as those of one loop, which owns no index.
            builder.unordered.append(For(Temp(int), builder.block, builder.site))
        value_sets.each_possible(builder, members, visit)

    def kept(after: Join) -> dict[str, Binding]:
        if value_sets.is_value_set(collection):
            over_values(after, collection)
        else:
            assert domain is not None
            over_domain(after, domain)
        # Whatever a `break` has to carry out is in variables already.
        after.arrivals[:] = [arrival._replace(bindings={}) for arrival in after.arrivals]
        return {}

    start, names = len(builder.block), dict(frame.names)
    is_kept = iterables.is_kept(collection)
    ends: list[Join] = []

    def whole(after: Join) -> dict[str, Binding]:
        ends.append(after)
        return kept(after) if is_kept else written_out(after)

    merged = builder.scoped(whole)
    frame.names = names if is_kept else merged
    for held in iterables.every_underlying(collection):
        if isinstance(held, Place) and not isinstance(held.shape, MapShape):
            _check_iteration(builder, held, builder.block[start:], ends[0])


def _check_iteration(builder: Builder, collection: Place, block: Block, after: Join) -> None:
    variables = set(places.leaves(collection.tree))

    def changes(parts: Iterator[Statement]) -> bool:
        return any(isinstance(part, Store) and part.var in variables for part in parts)

    turns: set[object] = {part.label for part in walk(block) if isinstance(part, Scope) and part.label is not after}
    if changes(walk(block)) and changes(_before_another_turn(block, turns)):
        advice = "Loop over list(...) of it, or `break` straight after the change."
        raise ModelError(f"this loop changes the {collection.shape} that it runs over", advice)
    if isinstance(collection.shape, SetShape) and any(
        var.storage is Storage.LOCAL for var in variables - builder.ordered
    ):
        builder.unordered.append(next(part for part in walk(block) if isinstance(part, For)))


def _before_another_turn(block: Block, within: set[object]) -> Iterator[Statement]:
    """Leaves out the branches that always end the loop. A jump to a label `within` it does not."""
    for part in block:
        yield part
        for child in children(part):
            own = {inner.label for inner in walk(child) if isinstance(inner, Scope)}
            jumps = {inner.label for inner in walk(child) if isinstance(inner, Exit)} - own
            if not (isinstance(part, If) and child and isinstance(child[-1], Exit) and jumps.isdisjoint(within)):
                yield from _before_another_turn(child, within)


def check_unordered(builder: Builder) -> None:
    """Only once the routine is lowered: what a `return` carries out of a loop is written last."""
    for loop in builder.unordered:
        if reason := order_dependence(loop):
            others = loop.temp.type if isinstance(loop.temp.type, Domain) else "a set in the state or a range,"
            advice = f"Python gives a local set no order. Loop over {others} and test `in`."
            raise ModelError(f"this loop {reason}", advice, loop.site)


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
    if isinstance(members.shape, ValueSetShape):
        count = places.new_local(builder, scalar_shape(int, count_values(members.shape.item)))
        value_sets.each_possible(builder, members, lambda _, flag: increase(builder, count, places.load(builder, flag)))
        return places.load(builder, count)
    assert isinstance(members.shape, SetShape)
    has_none = sets.has_none(builder, members)
    total = places.new_local(builder, scalar_shape(int, len(members.shape.key) + (has_none != exprs.FALSE)))
    if has_none != exprs.FALSE:
        increase(builder, total, Scalar(has_none))
    with builder.loop(members.shape.key) as member:
        increase(builder, total, places.load(builder, places.entry(members, member)))
    return places.load(builder, total)
