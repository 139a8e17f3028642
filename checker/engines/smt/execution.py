"""Runs IR routines on formulas instead of values."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from checker.engines.smt import terms
from checker.engines.smt.terms import FALSE, TRUE, Term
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
    Routine,
    Scope,
    Size,
    Stop,
    Storage,
    Store,
    Temp,
    Var,
)
from checker.language.shapes import Domain

Index = tuple[Term, ...]
Reader = Callable[[Var, Index], Term]


class Write(NamedTuple):
    """`value` is what the cell holds afterwards, whether or not `guard` let the write happen."""

    at: Index
    guard: Term
    value: Term
    stored: Term
    # In a proof: the write happens for every value of these variables.
    every: tuple[Term, ...] = ()


def start_value(var: Var, _: Index = ()) -> Term:
    return terms.const(var.start, var.type)


def same_cell(one: Index, other: Index) -> Term:
    return terms.all_of(map(terms.equal, one, other))


class Execution:
    """One run of a routine. What it computes after a halt is meaningless, and guarded by `halted`."""

    def __init__(self, state: Reader, before: Reader | None = None) -> None:
        self._state, self._before = state, before or state
        self._writes: dict[Var, list[Write]] = {}
        # How many writes of each variable came before the loop that is running.
        self._floor: dict[Var, int] = {}
        self._temps: dict[Temp, Term] = {}
        # Most reads pass many writes, at the same few indexes.
        self._same_cell = cache(same_cell)
        self._path = TRUE
        self._exits: dict[object, Term] = {}
        self.halts = dict.fromkeys(Halt, FALSE)
        self.halted = FALSE
        self.result = TRUE

    def run(self, routine: Routine, arguments: Mapping[str, Term]) -> "Execution":
        self._temps.update({known.temp: arguments[known.name] for known in routine.parameters})
        self._block(routine.body)
        self.result = self._expr(routine.result)
        return self

    @property
    def fails(self) -> Term:
        """For a predicate: it ran to its end and is false."""
        return terms.all_of([terms.negate(self.halted), terms.negate(self.result)])

    def read(self, var: Var, index: Index) -> Term:
        writes = self._writes.get(var, [])
        latest = next((n for n in reversed(range(len(writes))) if writes[n].at == index and not writes[n].every), None)
        if latest is not None:
            value, writes = writes[latest].value, writes[latest + 1 :]
        else:
            value = start_value(var) if var.storage is Storage.LOCAL else self._state(var, index)
        for write in writes:
            value = self._overlay(write, index, value)
        return value

    def _overlay(self, write: Write, index: Index, value: Term) -> Term:
        return terms.choose(self._same_cell(write.at, index), write.value, value)

    def _store(self, var: Var, index: Index, value: Term) -> None:
        write = Write(index, self._path, terms.choose(self._path, value, self.read(var, index)), value)
        writes = self._writes.setdefault(var, [])
        if len(writes) > self._floor.get(var, 0) and writes[-1].at == index and not writes[-1].every:
            write = write._replace(guard=terms.any_of([writes.pop().guard, write.guard]))
        writes.append(write)

    def _halt(self, why: Halt, condition: Term) -> None:
        self.halts[why] = terms.any_of([self.halts[why], terms.all_of([condition, terms.negate(self.halted)])])
        self.halted = terms.any_of([self.halted, condition])

    def _exit(self, label: object, condition: Term) -> None:
        self._exits[label] = terms.any_of([self._exits.get(label, FALSE), condition])

    def _block(self, block: Block) -> None:
        for statement in block:
            if self._path is FALSE:
                return
            match statement:
                case Let(temp, Load(var, index, before)):
                    self._temps[temp] = (self._before if before else self.read)(var, tuple(map(self._expr, index)))
                case Let(temp, Const() | Size() | Temp() | Op() as expr):
                    self._temps[temp] = self._expr(expr)
                case Store(var, index, expr):
                    self._store(var, tuple(map(self._expr, index)), self._expr(expr))
                case Declare(var):
                    self._writes[var] = []
                case QueueChange():
                    self._block(statement.expansion)
                case If():
                    self._branch(statement)
                case For():
                    self._loop(statement)
                case Scope(label, body):
                    entry, exits = self._path, dict(self._exits)
                    self._block(body)
                    joined = terms.any_of([self._path, self._exits.pop(label, FALSE)])
                    self._path = entry if self._exits == exits else joined
                case Exit(label):
                    self._exit(label, self._path)
                    self._path = FALSE
                case Stop(why):
                    self._halt(why, self._path)

    def _branch(self, statement: If) -> None:
        entry, test = self._path, self._expr(statement.condition)
        starts = [terms.all_of([entry, test]), terms.all_of([entry, terms.negate(test)])]
        ends = []
        for start, block in zip(starts, (statement.then, statement.otherwise), strict=True):
            self._path = start
            self._block(block)
            ends.append(self._path)
        self._path = entry if ends == starts else terms.any_of(ends)

    def _loop(self, loop: For) -> None:
        assert isinstance(loop.temp.type, Domain)
        for member in range(len(loop.temp.type)):
            self._temps[loop.temp] = terms.const(member, loop.temp.type)
            self._block(loop.body)

    def _size(self, size: Size) -> Term:
        return terms.const(size.value, int)

    def _expr(self, expr: Expr) -> Term:
        if isinstance(expr, Op):
            return terms.apply(expr.name, tuple(map(self._expr, expr.args)), expr.type)
        if isinstance(expr, Temp):
            # Unset only if its branch was skipped and the other one halted.
            return self._temps.get(expr) or terms.const(0, expr.type)
        return self._size(expr) if isinstance(expr, Size) else terms.const(expr.value, expr.type)
