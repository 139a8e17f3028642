"""Lowers generators and set comprehensions."""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from checker.ir import expressions, exprs, iterables, loops, operators, set_algebra, sets, statements, value_sets
from checker.ir.frame import Frame, Loop
from checker.ir.nodes import Declare, Expr
from checker.ir.values import Place, Static, Value, describe, is_none, scalar_type
from checker.language.shapes import Domain

_ITEM = "an item"  # no name of the user's


class Reach(NamedTuple):
    """How a run meets one copy of the code of a generator's element."""

    at_most: int = 1
    at_least_once: bool = True
    in_loop: bool = False


@dataclass(frozen=True)
class Stream:
    """A generator, or a collection taken as one. As in Python, only its first source has been evaluated."""

    frame: Frame
    source: Value
    clauses: Sequence[ast.comprehension]
    element: ast.expr
    # None if it is a generator.
    collection: Value | None

    def each(self, visit: Callable[[Reach], None]) -> None:
        """While `visit` runs, the element can be evaluated."""
        _generate(self.frame, self.source, self.clauses, visit, Reach())

    def item(self) -> Value:
        return self.frame.builder.name(expressions.evaluate(self.frame, self.element))


def stream(frame: Frame, node: ast.expr) -> Stream:
    if isinstance(node, ast.GeneratorExp | ast.SetComp):
        return Stream(frame, iterables.source(frame, node.generators[0].iter), node.generators, node.elt, None)
    return _over(frame, frame.builder.name(iterables.source(frame, node)), node)


def argument(frame: Frame, node: ast.expr) -> Stream:
    """A set comprehension is a finished set by the time that a function gets it."""
    return (
        _over(frame, expressions.evaluate(frame, node), node) if isinstance(node, ast.SetComp) else stream(frame, node)
    )


def _over(frame: Frame, collection: Value, node: ast.expr) -> Stream:
    clause = ast.comprehension(ast.Name(_ITEM, ast.Store()), node, [], 0)
    return Stream(frame, collection, [clause], ast.Name(_ITEM, ast.Load()), collection)


@contextmanager
def _own_names(frame: Frame, targets: list[str]) -> Iterator[None]:
    """A comprehension's targets hide the function's names and do not outlive it."""
    names, untyped = frame.names, frame.untyped
    frame.untyped = untyped.difference(targets)
    frame.names = dict(names)
    try:
        yield
    finally:
        frame.names, frame.untyped = names, untyped


def _generate(
    frame: Frame, source: Value, clauses: Sequence[ast.comprehension], visit: Callable[[Reach], None], outer: Reach
) -> None:
    clause, *others = clauses
    source = set_algebra.to_loop_over(frame.builder, source)
    targets, domain = loops.assigned([clause.target]), iterables.domain(source)
    reach = Reach(
        outer.at_most * (len(domain) if domain else value_sets.most_turns(source)),
        outer.at_least_once and not clause.ifs and iterables.has_every_item(source),
        outer.in_loop or iterables.is_kept(source),
    )

    def go_on() -> None:
        if others:
            _generate(frame, iterables.source(frame, others[0].iter), others, visit, reach)
        else:
            visit(reach)

    def turn(item: Value, _: Loop) -> None:
        for name in targets:
            frame.names.pop(name, None)
        statements.bind(frame, clause.target, item)
        wanted: Expr = exprs.TRUE
        if clause.ifs:
            wanted = expressions.condition(frame, ast.BoolOp(ast.And(), clause.ifs))
        statements.branch(frame, wanted, go_on, lambda: None)

    with _own_names(frame, targets):
        loops.repeat(frame, source, turn)


def members_of(members: Stream, visit: Callable[[Value], None]) -> None:
    """For filling or emptying a set, where the order of a constant set cannot matter."""
    if isinstance(held := members.collection, Static) and isinstance(held.value, set | frozenset):
        known = operators.constant_items(held, "__iter__") or []
        for member in sorted(known, key=lambda member: (is_none(member), describe(member))):
            visit(member)
    else:
        members.each(lambda _: visit(members.item()))


class _HoldsValues(Exception):
    """What is being collected is not of an enum or a sort."""


def collect(members: Stream) -> Value:
    """A new set."""
    builder = members.frame.builder
    start, unordered = len(builder.block), list(builder.unordered)
    try:
        return _collect_members(members)
    except _HoldsValues:
        del builder.block[start:]
    examples: list[Value] = []
    with builder.inside([]):  # only to learn how much room the set needs
        members_of(members, examples.append)
    builder.unordered = unordered
    domains = [kind for kind in map(scalar_type, examples) if isinstance(kind, Domain)]  # None may have come first
    result = sets.new(builder, domains[0]) if domains else value_sets.with_room_for(builder, examples)
    members_of(members, partial(sets.add, builder, result))
    return result


def _collect_members(members: Stream) -> Value:
    builder = members.frame.builder
    block, start = builder.block, len(builder.block)
    results: list[tuple[Place, list[Declare]]] = []

    def visit(member: Value) -> None:
        if not results:
            domain = scalar_type(member)
            if not isinstance(domain, Domain):
                raise _HoldsValues
            results.append(sets.allocate(builder, domain))
        sets.add(builder, results[0][0], member)

    members_of(members, visit)
    if not results:
        # A constant filter lets nothing through, so only the source can tell the type.
        match members.element, members.clauses:
            case ast.Name(item), [ast.comprehension(ast.Name(target))] if item == target:
                if not isinstance(members.source, iterables.View) and (domain := iterables.domain(members.source)):
                    return sets.new(builder, domain)
        return Static(set())
    result, declarations = results[0]
    block[start:start] = declarations
    return result
