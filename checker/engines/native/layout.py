"""Where each cell of a state lives in machine words.

While a step runs, each member of the *row sort* has words of its own, so that its fields share a
register and rows can be sorted. A stored state is those words packed end to end.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from checker.engines.native.assembler import ONES, WORD, Array, Code, Int
from checker.ir.nodes import Model, Var, code_range
from checker.language.shapes import Domain


@dataclass(frozen=True)
class Field:
    word: int
    shift: int
    bits: int
    per_word: int
    cells: int
    row_position: int | None


class Region:
    """Variables packed into words. No cell crosses the end of a word."""

    def __init__(self, variables: Iterable[Var], row_sort: Domain | None = None) -> None:
        self.fields: dict[Var, Field] = {}
        self.used: list[int] = []
        for var in variables:
            position = var.dims.index(row_sort) if row_sort is not None else None
            cells = math.prod(extent for n, extent in enumerate(var.extents) if n != position)
            bits = bits_of(var)
            word = next((n for n, used in enumerate(self.used) if used + cells * bits <= WORD), len(self.used))
            per_word = min(cells, WORD // bits)
            if word == len(self.used):
                self.used.extend([0] * math.ceil(cells / per_word))
            self.fields[var] = Field(word, self.used[word], bits, per_word, cells, position)
            for first in range(0, cells, per_word):
                self.used[word + first // per_word] += bits * min(per_word, cells - first)

    def masks(self, variables: Iterable[Var], filled_with_start: bool = False) -> list[int]:
        """For each word, the bits of these variables: all set, or as they are at the start."""
        words = [0] * len(self.used)
        for var in variables:
            field = self.fields[var]
            pattern = _stored_start(var) if filled_with_start else (1 << field.bits) - 1
            for cell in range(field.cells):
                word, slot = divmod(cell, field.per_word)
                words[field.word + word] |= pattern << field.shift + slot * field.bits
        return words


def _stored_start(var: Var) -> int:
    return var.start - code_range(var.shape).start


def bits_of(var: Var) -> int:
    return max(1, (len(code_range(var.shape)) - 1).bit_length())


def can_be_sorted(model: Model, sort: Domain) -> bool:
    """Whether renaming the members only reorders their rows: nothing refers to one."""
    return all(var.type is not sort and var.dims.count(sort) < 2 for var in model.variables)


class Layout:
    def __init__(self, model: Model) -> None:
        def merit(sort: Domain) -> tuple[bool, int, int]:
            indexed = sum(sort in var.dims for var in model.variables)
            return (sort not in model.asymmetric and can_be_sorted(model, sort), len(sort), indexed)

        indexing = [sort for sort in model.sorts if any(sort in var.dims for var in model.variables)]
        self.row_sort = max(indexing, key=merit, default=None)
        self.row = Region((var for var in model.variables if self.row_sort in var.dims), self.row_sort)
        self.shared = Region(var for var in model.variables if self.row_sort not in var.dims)
        self.rows = len(self.row_sort) if self.row_sort else 0
        self._widths = self.row.used * self.rows + self.shared.used
        self._places: dict[tuple[Var, tuple[int, ...]], tuple[int, int, int]] = {}
        self.words = max(1, math.ceil(sum(self._widths) / WORD))

    def start(self) -> list[int]:
        row, shared = (region.masks(region.fields, filled_with_start=True) for region in (self.row, self.shared))
        return row * self.rows + shared

    def pack(self, unpacked: Sequence[Int]) -> list[Int]:
        packed: list[Int] = [0] * self.words
        offset = 0
        for value, width in zip(unpacked, self._widths, strict=True):
            word, shift = divmod(offset, WORD)
            packed[word] |= (value << shift) & ONES
            if shift + width > WORD:
                packed[word + 1] |= value >> WORD - shift
            offset += width
        return packed

    def unpack(self, packed: Sequence[Int]) -> list[Int]:
        unpacked = []
        offset = 0
        for width in self._widths:
            word, shift = divmod(offset, WORD)
            value = packed[word] >> shift
            if shift + width > WORD:
                value |= packed[word + 1] << WORD - shift
            unpacked.append(value & (1 << width) - 1)
            offset += width
        return unpacked

    def flip_row(self, code: Code, packed: Sequence[Int], row: Int, flips: Sequence[Int]) -> list[Int]:
        """A packed state with some bits of one row inverted."""
        result, offset = list(packed), row * sum(self.row.used)
        for bits, width in zip(flips, self.row.used, strict=True):
            first, shift = offset // WORD, offset % WORD
            low, high = bits << shift, bits >> 1 >> WORD - 1 - shift
            for word in range(math.ceil(self.rows * sum(self.row.used) / WORD)):
                result[word] ^= code.select(code.equal(first, word), low, 0)
                if word:
                    result[word] ^= code.select(code.equal(first, word - 1), high, 0)
            offset += width
        return result

    def _find(self, var: Var, index: tuple[int, ...]) -> tuple[int, int, int]:
        """A cell's place among all the unpacked words, its first bit and its width."""
        region = self.row if var in self.row.fields else self.shared
        word, shift = locate(region, var, index)
        assert isinstance(word, int) and isinstance(shift, int)
        return word + (0 if region is self.row else len(self.row.used) * self.rows), shift, region.fields[var].bits

    @staticmethod
    def offset(var: Var) -> int:
        """The value that is stored as 0."""
        return code_range(var.shape).start

    def encode(self, cells: Iterable[tuple[Var, tuple[int, ...], int]]) -> tuple[int, ...]:
        """Pack a state that CPython holds."""
        words = [0] * len(self._widths)
        for var, index, value in cells:
            # Rebuilding a trace encodes every successor along it, also after Ctrl-C.
            if (place := self._places.get((var, index))) is None:
                place = self._places[var, index] = (*self._find(var, index)[:2], self.offset(var))
            word, shift, offset = place
            words[word] |= value - offset << shift
        return tuple(word for word in self.pack(words) if isinstance(word, int))

    def decode(self, unpacked: Sequence[Int], var: Var, index: tuple[int, ...]) -> Int:
        """A cell as it is stored."""
        word, shift, bits = self._find(var, index)
        return unpacked[word] >> shift & (1 << bits) - 1


def locate(region: Region, var: Var, index: Sequence[Int]) -> tuple[Int, Int]:
    """The word and the first bit of a cell."""
    field = region.fields[var]
    row: Int = 0
    cell: Int = 0
    for position, (part, extent) in enumerate(zip(index, var.extents, strict=True)):
        part = 0 if extent == 1 else part
        if position == field.row_position:
            row = part
        else:
            cell = cell * extent + part
    word = row * len(region.used) + field.word
    if field.per_word < field.cells:
        word, cell = word + cell // field.per_word, cell % field.per_word
    return word, cell * field.bits + field.shift


class Memory:
    """Reads and writes the cells of a region in generated code."""

    def __init__(self, region: Region, words: Array) -> None:
        self.region, self.words = region, words

    def get(self, var: Var, index: Sequence[Int]) -> Int:
        word, shift = locate(self.region, var, index)
        return (self.words[word] >> shift & (1 << self.region.fields[var].bits) - 1) + code_range(var.shape).start

    def set(self, var: Var, index: Sequence[Int], value: Int) -> None:
        word, shift = locate(self.region, var, index)
        target = self.words.at(word)
        kept = target[0] & ~((1 << self.region.fields[var].bits) - 1 << shift)
        target[0] = kept | value - code_range(var.shape).start << shift

    def fill(self, var: Var, index: Sequence[Int], value: Int) -> None:
        """Sets a cell that holds its start value."""
        if value != var.start:
            word, shift = locate(self.region, var, index)
            self.words.at(word)[0] += value - var.start << shift

    def is_in_one_word(self, var: Var) -> bool:
        field = self.region.fields[var]
        return field.cells <= field.per_word

    def delete(self, var: Var, queue: Sequence[Int], position: Int) -> None:
        """Moves the slots after this one up, and resets the last. The variable is in one word."""
        word, shift = locate(self.region, var, [*queue, 0])
        target, bits = self.words.at(word), self.region.fields[var].bits
        last = (var.extents[-1] - 1) * bits
        moved, freed = (1 << last) - (1 << position * bits) << shift, (1 << bits) - 1 << last << shift
        old = target[0]
        target[0] = old & ~(moved | freed) | old >> bits & moved | _stored_start(var) << last << shift

    def clear(self, var: Var, queue: Sequence[Int]) -> None:
        """Resets every slot. The variable is in one word."""
        word, shift = locate(self.region, var, [*queue, 0])
        target, bits, slots = self.words.at(word), self.region.fields[var].bits, var.extents[-1]
        empty = sum(_stored_start(var) << slot * bits for slot in range(slots))
        target[0] = target[0] & ~((1 << slots * bits) - 1 << shift) | empty << shift


class State:
    """An unpacked state in generated code."""

    def __init__(self, code: Code, layout: Layout) -> None:
        self._row_words, self._shared_words = len(layout.row.used) * layout.rows, len(layout.shared.used)
        self.rows = Memory(layout.row, code.array(self._row_words))
        self.shared = Memory(layout.shared, code.array(self._shared_words))

    def holding(self, var: Var) -> Memory:
        return self.rows if var in self.rows.region.fields else self.shared

    def read(self) -> list[Int]:
        return [*self.rows.words.read(self._row_words), *self.shared.words.read(self._shared_words)]

    def write(self, unpacked: Sequence[Int]) -> None:
        self.rows.words.write(unpacked[: self._row_words])
        self.shared.words.write(unpacked[self._row_words :])
