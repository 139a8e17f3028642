"""Follows every path through a routine, and knows which values the tests so far have left for each small cell."""

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from checker.ir.nodes import (
    Block,
    Const,
    Declare,
    Exit,
    Expr,
    For,
    Halt,
    If,
    Let,
    Load,
    Op,
    QueueChange,
    Scope,
    Size,
    Statement,
    Stop,
    Storage,
    Store,
    Temp,
    Var,
    code_range,
    walk,
)

MOST_VALUES = 64
Values = frozenset[int]
Index = tuple[Expr, ...]

_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    name: getattr(operator, name) for name in ("eq", "lt", "le", "add", "sub", "mul", "mod")
} | {"div": operator.floordiv}


class Content(NamedTuple):
    """What a cell holds between two writes of its variable."""

    var: Var
    at: Index
    before: bool
    # None until the routine may have written the variable.
    version: object = None


@dataclass
class Facts:
    """True on every path to a statement."""

    values: dict[Content, Values] = field(default_factory=dict)
    versions: dict[Var, object] = field(default_factory=dict)
    written: frozenset[tuple[Var, Index]] = frozenset()
    # What an analysis notes about the paths that have passed some statement. Paths that meet pool it.
    marks: dict[object, frozenset[object]] = field(default_factory=dict)

    def copy(self) -> "Facts":
        return Facts(dict(self.values), dict(self.versions), self.written, dict(self.marks))

    def of(self, content: Content) -> Values:
        return self.values.get(content) or every_value(content.var)


def every_value(var: Var) -> Values:
    return frozenset(code_range(var.shape))


def is_small(var: Var) -> bool:
    return len(code_range(var.shape)) <= MOST_VALUES


def _join(one: Facts | None, other: Facts | None) -> Facts | None:
    if one is None or other is None:
        return one or other
    values = {
        content: known | other.values[content] for content, known in one.values.items() if content in other.values
    }
    versions = {
        var: one.versions[var] if one.versions.get(var) is other.versions.get(var) else object()
        for var in one.versions.keys() | other.versions.keys()
    }
    marks = one.marks | {key: noted | one.marks.get(key, noted) for key, noted in other.marks.items()}
    return Facts(values, versions, one.written & other.written, marks)


class Paths:
    """An analysis overrides `visit` and `end`."""

    def __init__(self) -> None:
        self.meanings: dict[Temp, Expr | Content] = {}
        self._sources: dict[Temp, frozenset[Content | Temp]] = {}
        self._exits: dict[object, Facts | None] = {}

    def visit(self, statement: Statement, facts: Facts) -> None:
        """Before the statement takes effect."""

    def end(self, facts: Facts, why: Halt | None) -> None:
        """At a Stop, or with None at the end of the routine."""

    def end_turn(self, facts: Facts, start: Facts) -> None:
        """At the end of a loop's body. The next turn does not see the marks that this one has made."""

    def narrowed(self, content: Content, facts: Facts) -> None:
        """A test has ruled out some of its values."""

    def run(self, body: Block) -> None:
        if facts := self._block(body, Facts()):
            self.end(facts, None)

    def index(self, at: Iterable[Expr]) -> Index:
        """In terms of what is loaded or given, so that an index which is computed twice is the same."""
        return tuple(map(self._original, at))

    def _original(self, expr: Expr) -> Expr:
        if isinstance(expr, Op):
            return Op(expr.name, self.index(expr.args), expr.type)
        meaning = self.meanings.get(expr) if isinstance(expr, Temp) else None
        return expr if meaning is None or isinstance(meaning, Content) else self._original(meaning)

    def content(self, load: Load, facts: Facts) -> Content:
        return Content(
            load.var, self.index(load.at), load.before, None if load.before else facts.versions.get(load.var)
        )

    def sources(self, expr: Expr) -> frozenset[Content | Temp]:
        """The cells, the parameters and the loops' members that the value is computed from."""
        if isinstance(expr, Op):
            return frozenset[Content | Temp]().union(*map(self.sources, expr.args))
        return self._sources.get(expr, frozenset([expr])) if isinstance(expr, Temp) else frozenset()

    def value(self, expr: Expr | Content, known: Mapping[Content | Temp, int]) -> int | None:
        """If some cells or parameters have these values, and nothing else is known."""
        if isinstance(expr, Const | Size):
            return expr.value
        if isinstance(expr, Content) or (isinstance(expr, Temp) and expr not in self.meanings):
            return known.get(expr)
        if isinstance(expr, Temp):
            is_known = not self._sources[expr] or not self._sources[expr].isdisjoint(known)
            return self.value(self.meanings[expr], known) if is_known else None
        parts = [self.value(part, known) for part in expr.args]
        if expr.name in ("and", "or"):
            decisive = int(expr.name == "or")
            return decisive if decisive in parts else None if None in parts else 1 - decisive
        first, *others = parts
        if first is None:
            return None
        if expr.name in ("not", "ite"):
            return int(not first) if expr.name == "not" else others[not first]
        if others[0] is None or (expr.name in ("div", "mod") and others[0] <= 0):
            return None
        return int(_ARITHMETIC[expr.name](first, others[0]))

    def _assuming(self, condition: Expr, outcome: bool, facts: Facts) -> Facts | None:
        for content in self.sources(condition):
            # A local can hold more than its type says.
            if isinstance(content, Content) and content.var.storage is Storage.STATE and is_small(content.var):
                left = frozenset(
                    v for v in facts.of(content) if self.value(condition, {content: v}) != int(not outcome)
                )
                if not left:
                    return None
                facts.values[content] = left
                self.narrowed(content, facts)
        return facts

    def _block(self, block: Block, facts: Facts | None) -> Facts | None:
        for statement in block:
            if facts is None:
                break
            facts = self._statement(statement, facts)
        return facts

    def _statement(self, statement: Statement, facts: Facts) -> Facts | None:
        if isinstance(statement, Let):
            temp, value = statement
            meaning = self.meanings[temp] = self.content(value, facts) if isinstance(value, Load) else value
            self._sources[temp] = frozenset([meaning]) if isinstance(meaning, Content) else self.sources(meaning)
        self.visit(statement, facts)
        match statement:
            case Store(var, at):
                facts.versions[var] = object()
                facts.written |= {(var, self.index(at))}
            case Declare(var):
                facts.versions[var] = object()
            case QueueChange(queue):
                facts.versions.update({var: object() for var in (queue.length, *queue.items)})
            case If(condition, then, otherwise):
                taken = self._block(then, self._assuming(condition, True, facts.copy()))
                return _join(taken, self._block(otherwise, self._assuming(condition, False, facts)))
            case For(_, body):
                changed = {part.var for part in walk(body) if isinstance(part, Store | Declare)}
                facts.versions.update({var: object() for var in changed})
                if after := self._block(body, facts.copy()):
                    self.end_turn(after, facts)
                return after
            case Scope(label, body):
                return _join(self._block(body, facts), self._exits.pop(label, None))
            case Exit(label):
                self._exits[label] = _join(self._exits.get(label), facts)
                return None
            case Stop(why):
                self.end(facts, why)
                return None
        return facts
