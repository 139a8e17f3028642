"""A state as a *word*: a sequence of symbols, level after level.

A symbol has a bit for each value of each of its fields, of which one is set, so that one mask can test them all.
A field with too many values is written in digits, each like a field.
A plain level is one symbol. A queue's level is the symbols of its items, and then END.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from checker.ir.nodes import Model, Var, code_range
from checker.reductions.footprints import queue_lengths

END = 0
# The lowest bit is always set, so that no symbol is END. The highest is left to the rules.
SYMBOL_BITS = 30
_BASE, _MOST_VALUES = 6, 1_000
# As the values that a cell may have: all.
ANY = -1
# Native code recurses once for each symbol.
_LONGEST_WORD = 2_000
_MOST_SMALL_GROUPS = 64

Cell = tuple[Var, tuple[int, ...]]
State = Mapping[Cell, int]
_Key = TypeVar("_Key")


def _digits(values: range) -> tuple[int, int]:
    """Their number and their base."""
    if len(values) <= SYMBOL_BITS:
        return 1, len(values)
    return next(count for count in itertools.count(1) if _BASE**count >= len(values)), _BASE


def _width(values: range) -> int:
    return math.prod(_digits(values))


class Field(NamedTuple):
    shift: int
    values: range

    @property
    def mask(self) -> int:
        return (1 << _width(self.values)) - 1 << self.shift

    def bits(self, value: int) -> int:
        (count, base), number = _digits(self.values), value - self.values.start
        return sum(1 << self.shift + place * base + number // base**place % base for place in range(count))

    def excluding(self, allowed: int) -> int:
        """The bits of the other values. Bit 0 of `allowed` is the lowest value. With digits, it has one or all."""
        if len(self.values) <= SYMBOL_BITS or allowed == ANY:
            return ~allowed << self.shift & self.mask
        assert allowed.bit_count() == 1
        return self.mask ^ self.bits(self.values[allowed.bit_length() - 1])

    def read(self, symbol: int) -> int:
        count, base = _digits(self.values)
        digits = (symbol >> self.shift + place * base & (1 << base) - 1 for place in range(count))
        number: int = sum((digit.bit_length() - 1) * base**place for place, digit in enumerate(digits))
        return self.values[number]


@dataclass(frozen=True, eq=False)
class Symbol(Generic[_Key]):
    fields: dict[_Key, Field]

    def spell(self, values: Mapping[_Key, int]) -> int:
        return 1 + sum(field.bits(values[key]) for key, field in self.fields.items())


@dataclass(frozen=True)
class QueueLevel:
    length: Cell
    variables: tuple[Var, ...]

    @cached_property
    def symbols(self) -> list[Symbol[Var]]:
        """Of one item."""
        return _packed([(var, code_range(var.shape))] for var in self.variables) or [Symbol({})]

    @property
    def capacity(self) -> int:
        return code_range(self.length[0].shape)[-1]

    @property
    def slots(self) -> list[Cell]:
        """There is one even if the capacity is 0."""
        return [self.slot(var, position) for var in self.variables for position in range(var.extents[-1])]

    def slot(self, var: Var, position: int) -> Cell:
        return var, (*self.length[1], position)

    def spell(self, items: Iterable[Mapping[Var, int]]) -> list[int]:
        return [*(symbol.spell(item) for item in items for symbol in self.symbols), END]


Level = Symbol[Cell] | QueueLevel
# What is kept together when the order of the levels is chosen.
Group = tuple[Cell, ...] | QueueLevel


def _packed(groups: Iterable[Sequence[tuple[_Key, range]]]) -> list[Symbol[_Key]]:
    """As few symbols as keep the order. A group is divided only if it is wider than one."""
    symbols, used = list[Symbol[_Key]](), SYMBOL_BITS
    for group in groups:
        for position, (key, values) in enumerate(group):
            needed = _width(values) if position else sum(_width(values) for _, values in group)
            if used + needed > SYMBOL_BITS:
                symbols.append(Symbol({}))
                used = 0
            symbols[-1].fields[key] = Field(1 + used, values)
            used += _width(values)
    return symbols


def _cells(var: Var) -> Iterator[Cell]:
    return ((var, index) for index in itertools.product(*map(range, var.extents)))


def groups_of(model: Model) -> list[Group]:
    """Each queue, and each member's part of a record. Other fields stand alone, unless there are many."""
    lengths = queue_lengths(model)
    are_few = sum(not var.dims for var in model.variables) <= _MOST_SMALL_GROUPS
    found: dict[object, Group] = {}
    for var in model.variables:
        for cell in _cells(var):
            if var not in lengths:
                key = var if are_few and not var.dims else (var.name.rsplit(".", 1)[0], var.dims[:1], cell[1][:1])
                earlier = found.get(key, ())
                assert isinstance(earlier, tuple)
                found[key] = (*earlier, cell)
            elif lengths[var] is var:
                items = (known for known in model.variables if known is not var and lengths.get(known) is var)
                found[cell] = QueueLevel(cell, tuple(items))
    return [part for group in found.values() for part in _narrow(group)]


def _narrow(group: Group) -> list[Group]:
    if isinstance(group, QueueLevel):
        return [group]
    return [tuple(symbol.fields) for symbol in _packed([[(cell, code_range(cell[0].shape)) for cell in group]])]


def obstacle(model: Model) -> str:
    """Why its states cannot be spelt, if they cannot."""
    lengths = set(queue_lengths(model).values())
    for var in model.variables:
        if var not in lengths and len(code_range(var.shape)) > _MOST_VALUES:
            return f"{var.name} has more than {_MOST_VALUES:,} values"
    groups = groups_of(model)
    longest = sum(1 + group.capacity * len(group.symbols) if isinstance(group, QueueLevel) else 1 for group in groups)
    return f"a state has more than {_LONGEST_WORD:,} parts" if longest > _LONGEST_WORD else ""


class Spelling:
    def __init__(self, groups: Sequence[Group], joins: bool) -> None:
        """With `joins`, neighbouring groups share a symbol where they fit. Otherwise each is a level."""
        self.levels: list[Level] = []
        for _, run in itertools.groupby(groups, lambda group: (joins and isinstance(group, tuple)) or group):
            neighbours = list(run)
            self.levels += [group for group in neighbours if isinstance(group, QueueLevel)]
            plain = (group for group in neighbours if isinstance(group, tuple))
            self.levels += _packed([(cell, code_range(cell[0].shape)) for cell in group] for group in plain)
        self.level_of: dict[Cell, int] = {}
        for number, level in enumerate(self.levels):
            if isinstance(level, Symbol):
                self.level_of.update(dict.fromkeys(level.fields, number))
            else:
                self.level_of.update(dict.fromkeys([level.length, *level.slots], number))

    def word(self, state: State) -> list[int]:
        word = []
        for level in self.levels:
            if isinstance(level, Symbol):
                word.append(level.spell(state))
            else:
                positions = range(state[level.length])
                word += level.spell({var: state[level.slot(var, at)] for var in level.variables} for at in positions)
        return word

    def state(self, word: Iterable[int]) -> State:
        state, symbols = dict[Cell, int](), iter(word)
        for level in self.levels:
            if isinstance(level, Symbol):
                symbol = next(symbols)
                state.update({cell: field.read(symbol) for cell, field in level.fields.items()})
                continue
            state.update({cell: cell[0].start for cell in level.slots})
            held, width = list(itertools.takewhile(bool, symbols)), len(level.symbols)
            state[level.length] = len(held) // width
            for position, symbol in enumerate(held):
                for var, field in level.symbols[position % width].fields.items():
                    state[level.slot(var, position // width)] = field.read(symbol)
        return state
