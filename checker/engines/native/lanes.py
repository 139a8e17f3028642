"""Generated code that works at once on all the cells of a variable that share a word, such as the slots of a queue."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from checker.engines.native.assembler import Code, Int, Reg
from checker.engines.native.layout import Memory
from checker.ir.nodes import Var


class _Word(NamedTuple):
    number: int
    # The lowest bit of each cell, by its index.
    cells: dict[tuple[int, ...], int]


class Lanes:
    """For a variable outside the rows, whose values are the members of a sort."""

    def __init__(self, code: Code, memory: Memory, var: Var) -> None:
        self._code, self._memory, self._var, self._field = code, memory, var, memory.region.fields[var]

    def _words(self) -> Iterator[_Word]:
        field, indexes = self._field, list(itertools.product(*map(range, self._var.extents)))
        for word, first in enumerate(range(0, field.cells, field.per_word), field.word):
            here = indexes[first : first + field.per_word]
            yield _Word(word, {index: 1 << field.shift + slot * field.bits for slot, index in enumerate(here)})

    def _holding(self, word: _Word, value: Int) -> Reg:
        """The lowest bit of each cell that holds the value."""
        lowest = sum(word.cells.values())
        unlike = different = self._memory.words[word.number] ^ value * lowest
        for bit in range(1, self._field.bits):
            unlike |= different >> bit
        return ~unlike & lowest

    def weigh(self, value: Int, weight: int, per_index: Sequence[int]) -> Int:
        """The sum over the cells that hold the value: for each the weight, and each part of its index times its own."""
        total: Int = 0
        for word in self._words():
            holding = self._holding(word, value)
            total += self._code.count_bits(holding) * weight
            for position, extent in enumerate(self._var.extents):
                parts: Int = 0
                for bit in range((extent - 1).bit_length()):
                    if plane := sum(cell for index, cell in word.cells.items() if index[position] >> bit & 1):
                        parts += self._code.count_bits(holding & plane) << bit
                total += parts * per_index[position]
        return total

    def rename(self, members: int, new_name: Callable[[Int], Int], into: Memory) -> None:
        """`into` holds the same cells so far."""
        for word in self._words():
            flips: Int = 0
            for member in range(members):
                flips |= self._holding(word, member) * (new_name(member) ^ member)
            into.words[word.number] ^= flips
