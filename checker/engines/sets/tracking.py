"""Runs the IR on one state, and finds the other states in which it would do just the same.

A value that has been read remembers where it came from. Only when it decides a branch, an index or a result are its
cells narrowed, and then only to the values that give the same outcome.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import NamedTuple

from checker.engines.sets.spelling import ANY, SYMBOL_BITS, Cell, State
from checker.ir.nodes import (
    Block,
    Const,
    Declare,
    Delete,
    Exit,
    Expr,
    For,
    Halt,
    If,
    Let,
    Load,
    Op,
    Push,
    QueueChange,
    Routine,
    Scope,
    Size,
    Stop,
    Storage,
    Store,
    Temp,
    Var,
    code_range,
)
from checker.language.shapes import Domain

# An operation may be worked out for values that a guard has excluded, such as a divisor of 0.
_OPERATIONS: dict[str, Callable[..., int]] = {
    **{name: getattr(operator, name) for name in ("eq", "lt", "le", "add", "sub", "mul")},
    "div": lambda left, right: left // right if right else 0,
    "mod": lambda left, right: left % right if right else 0,
    "not": operator.not_,
    "and": lambda *flags: all(flags),
    "or": lambda *flags: any(flags),
    "ite": lambda test, then, otherwise: then if test else otherwise,
}
# Python's stack is small.
_DEEPEST = 30

_Table = tuple[int, ...]


class _OfCell(NamedTuple):
    """A function of one cell of the first state."""

    cell: Cell
    table: _Table


@dataclass(eq=False)
class _Deferred:
    """An operation on several cells."""

    name: str
    arguments: Sequence["_Value"]
    depth: int
    result: int | None = None


_Value = int | _OfCell | _Deferred


@dataclass
class _Changes:
    """Of a queue whose other items are left unread."""

    pops: int = 0
    pushes: list[dict[Var, _Value]] = field(default_factory=list)


class QueueEffect(NamedTuple):
    pops: int
    pushes: list[dict[Var, int]]


class Effects(NamedTuple):
    writes: dict[Cell, int]
    # By the cell of the length.
    queues: dict[Cell, QueueEffect]


class Halted(Exception):
    def __init__(self, why: Halt) -> None:
        self.why = why


@cache
def _values(var: Var) -> _Table:
    return tuple(code_range(var.shape))


def _original(cell: Cell) -> _OfCell:
    return _OfCell(cell, _values(cell[0]))


@lru_cache(1 << 14)
def _combined(name: str, arguments: tuple[int | _Table, ...], size: int) -> _Table:
    columns = (argument if isinstance(argument, tuple) else (argument,) * size for argument in arguments)
    return tuple(map(int, map(_OPERATIONS[name], *columns)))


@lru_cache(1 << 14)
def _giving(table: _Table, result: int) -> int:
    return sum(1 << position for position, value in enumerate(table) if value == result)


class Tracker:
    def __init__(self, state: State, queues: Mapping[Var, Sequence[Var]]) -> None:
        """`queues` has, for each variable of a queue, its length and then the variables of its items."""
        self._state, self._queues = state, queues
        # For each cell that matters, a bit for each value that it may have.
        self.allowed: dict[Cell, int] = {}
        self._written: dict[Var, dict[tuple[int, ...], _Value]] = {}
        self._temps: dict[Temp, _Value] = {}
        # By the cell of the length. None is for a queue that has been opened: its cells are like any others.
        self._changes: dict[Cell, _Changes | None] = {}

    def run(self, routine: Routine, arguments: Mapping[str, int]) -> bool:
        """Its result. It may raise Halted."""
        self._temps.update({known.temp: arguments[known.name] for known in routine.parameters})
        self._block(routine.body)
        return bool(self._decide(self._expr(routine.result)))

    def effects(self) -> Effects:
        writes = {
            (var, index): self._decide(value)
            for var, cells in self._written.items()
            for index, value in cells.items()
            if var.storage is Storage.STATE and var not in self._queues and value != _original((var, index))
        }
        queues = {}
        for length, changes in self._changes.items():
            changes = changes or self._refilling(length)
            pushes = [{var: self._decide(value) for var, value in item.items()} for item in changes.pushes]
            queues[length] = QueueEffect(changes.pops, pushes)
        return Effects(writes, queues)

    def _decide(self, value: _Value) -> int:
        if isinstance(value, int):
            return value
        if isinstance(value, _OfCell):
            cell, table = value
            position = self._state[cell] - _values(cell[0])[0]
            if (alike := _giving(table, table[position])) != (1 << len(table)) - 1:
                is_length = cell[0] in self._queues and self._queues[cell[0]][0] is cell[0]
                has_digits = len(table) > SYMBOL_BITS and not is_length
                self.allowed[cell] = self.allowed.get(cell, ANY) & (1 << position if has_digits else alike)
            return table[position]
        if value.result is None:
            value.result = self._evaluate(value.name, value.arguments)
        return value.result

    def _evaluate(self, name: str, arguments: Sequence[_Value]) -> int:
        if name in ("and", "or"):
            return int((all if name == "and" else any)(map(self._decide, arguments)))
        first = self._decide(arguments[0])
        if name == "ite":
            return self._decide(arguments[1 if first else 2])
        rest = [self._decide(known) if isinstance(known, _Deferred) else known for known in arguments[1:]]
        return self._decide(self._apply(name, [first, *rest]))

    def _apply(self, name: str, arguments: Sequence[_Value]) -> _Value:
        read = [known for known in arguments if isinstance(known, _OfCell)]
        depth = max((known.depth for known in arguments if isinstance(known, _Deferred)), default=0)
        if depth or any(known.cell != read[0].cell for known in read):
            deferred = _Deferred(name, arguments, depth + 1)
            return deferred if depth < _DEEPEST else self._decide(deferred)
        if not read:
            return int(_OPERATIONS[name](*arguments))
        tables = tuple(known.table if isinstance(known, _OfCell) else known for known in arguments)
        return _OfCell(read[0].cell, _combined(name, tables, len(read[0].table)))

    def _expr(self, expr: Expr) -> _Value:
        if isinstance(expr, Op):
            return self._apply(expr.name, list(map(self._expr, expr.args)))
        # Unset only if its branch was skipped, and then its value is discarded.
        return self._temps.get(expr, 0) if isinstance(expr, Temp) else int(expr.value)

    def _index(self, at: Sequence[Expr]) -> tuple[int, ...]:
        return tuple(self._decide(self._expr(part)) for part in at)

    def _block(self, block: Block) -> Exit | None:
        for statement in block:
            leaving = None
            match statement:
                case Let(temp, Load(var, at, before)):
                    self._temps[temp] = self._load(var, self._index(at), before)
                case Let(temp, Const() | Size() | Temp() | Op() as expr):
                    self._temps[temp] = self._expr(expr)
                case If(condition, then, otherwise):
                    leaving = self._block(then if self._decide(self._expr(condition)) else otherwise)
                case Store(var, at, expr):
                    index = self._index(at)
                    if var in self._queues:
                        self._open(self._length_of(var, index))
                    self._written.setdefault(var, {})[index] = self._expr(expr)
                case Declare(var):
                    self._written[var] = {}
                case For():
                    leaving = self._loop(statement)
                case Scope(label, body):
                    leaving = self._block(body)
                    leaving = None if leaving and leaving.label == label else leaving
                case Exit():
                    leaving = statement
                case Stop(why):
                    raise Halted(why)
                case QueueChange():
                    if not self._change_at_an_end(statement):
                        self._block(statement.expansion)
            if leaving:
                return leaving
        return None

    def _loop(self, loop: For) -> Exit | None:
        assert isinstance(loop.temp.type, Domain)
        for member in range(len(loop.temp.type)):
            self._temps[loop.temp] = member
            if leaving := self._block(loop.body):
                return leaving
        return None

    def _load(self, var: Var, index: tuple[int, ...], before: bool = False) -> _Value:
        # An index can be None where a later test discards the value.
        if not all(0 <= part < extent for part, extent in zip(index, var.extents, strict=True)):
            return var.start
        if not before:
            if (value := self._written.get(var, {}).get(index)) is not None:
                return value
            if var in self._queues and (changes := self._changes.get(length := self._length_of(var, index))):
                if var is length[0]:
                    return self._apply("add", [_original(length), len(changes.pushes) - changes.pops])
                return self._item(length, changes, var, index[-1])
        return _original((var, index)) if var.storage is Storage.STATE else var.start

    def _length_of(self, var: Var, index: tuple[int, ...]) -> Cell:
        length = self._queues[var][0]
        return length, index[: len(length.dims)]

    def _has_original(self, length: Cell, position: int) -> bool:
        return bool(self._decide(self._apply("lt", [position, _original(length)])))

    def _item(self, length: Cell, changes: _Changes, var: Var, slot: int) -> _Value:
        position = slot + changes.pops
        if changes.pushes and not self._has_original(length, position):
            position -= self._decide(_original(length))
            return changes.pushes[position][var] if position < len(changes.pushes) else var.start
        return _original((var, (*length[1], position))) if position < var.extents[-1] else var.start

    def _change_at_an_end(self, change: QueueChange) -> bool:
        """False if it is not a push or a pop of a queue of the state, or if that has been opened."""
        is_pop = isinstance(change, Delete) and change.position == Const(0, int)
        if change.queue.length not in self._queues or not (is_pop or isinstance(change, Push)):
            return False
        length = change.queue.length, self._index(change.queue.at)
        if (changes := self._changes.setdefault(length, _Changes())) is None:
            return False
        if isinstance(change, Push):
            changes.pushes.append({var: self._expr(expr) for var, expr in change.item.items()})
        elif self._has_original(length, changes.pops):
            changes.pops += 1
        else:
            del changes.pushes[0]
        return True

    def _open(self, length: Cell) -> None:
        if self._changes.setdefault(length, _Changes()) is None:
            return
        counter, *variables = self._queues[length[0]]
        slots = [(var, (*length[1], slot)) for var in variables for slot in range(var.extents[-1])]
        held = {cell: self._load(*cell) for cell in [(counter, length[1]), *slots]}
        self._changes[length] = None
        for (var, index), value in held.items():
            self._written.setdefault(var, {})[index] = value

    def _refilling(self, length: Cell) -> _Changes:
        """What makes an opened queue of the original one."""
        variables, slots = self._queues[length[0]][1:], range(self._decide(self._load(*length)))
        items = [{var: self._load(var, (*length[1], slot)) for var in variables} for slot in slots]
        return _Changes(self._decide(_original(length)), items)
