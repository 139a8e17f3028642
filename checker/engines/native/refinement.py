"""Generates colour refinement: tied members are told apart by the members that they are related to.

A member's colour is the position at which its group of ties starts. Groups only split, and stay in
place. Nothing here depends on names, so a collision of hashes costs time and never exactness.
"""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping

from checker.engines.native.assembler import Array, Code, Int, Reg, hash_of
from checker.engines.native.keys import INDEX, INDEX_BITS, swap
from checker.engines.native.layout import Layout, Memory, State
from checker.ir.nodes import Var
from checker.language.shapes import Domain

# Here a key is the colour, 32 bits of a hash, and the index.
COLOUR_SHIFT = 48


def member_at(code: Code, first: Mapping[Domain, int], keys: Array, position: Int) -> Reg:
    """The member's number among those of all sorts."""
    start: Int = 0
    for later in list(first.values())[1:]:
        start = code.select(code.below(position, later), start, later)
    return (keys[position] & INDEX) + start


def refine_function(layout: Layout, first: Mapping[Domain, int]) -> Code:
    """refine(state, keys): split groups until none splits. `first` has the position at which each sort starts.

    It returns the number of groups in place of a colour, above a hash of how they split.
    """
    return _Refinement(layout, first).code


class _Refinement:
    def __init__(self, layout: Layout, first: Mapping[Domain, int]) -> None:
        code = self.code = Code("refine", "pp")
        self._layout, self._first, self._members = layout, first, sum(map(len, first))
        chance = random.Random(0)
        self._weights: dict[object, int] = defaultdict(lambda: chance.getrandbits(64) | 1)
        source, self._keys = map(Array, code.arguments)
        self._state = State(code, layout)
        self._state.write(layout.unpack(source.read(layout.words)))
        # By member, and one more for None.
        self._colours, self._sums = code.array(self._members + 1), code.array(self._members + 1)
        self._colours[self._members], self._sums[self._members] = self._members, 0
        history, before = code.cell(0), code.cell(0)
        with code.forever():
            groups = self._colour()
            with code.when(code.equal(groups, before.value) | code.equal(groups, self._members)):
                code.give(groups << COLOUR_SHIFT | history.value >> 64 - COLOUR_SHIFT)
            before.value = groups
            self._sum_cells()
            history.value = hash_of([history.value, self._split()])

    def _colour(self) -> Reg:
        """Leave only the colour and the index in each key, and count the groups."""
        code, keys = self.code, self._keys
        groups, colour, previous = code.cell(1), code.cell(0), code.cell(keys[0] >> INDEX_BITS)
        with code.count(0, self._members) as position:
            with code.when(~code.equal(keys[position] >> INDEX_BITS, previous.value)):
                groups.value, colour.value, previous.value = groups.value + 1, position, keys[position] >> INDEX_BITS
            keys[position] = colour.value << COLOUR_SHIFT | keys[position] & INDEX
            member = member_at(code, self._first, keys, position)
            self._colours[member], self._sums[member] = colour.value, 0
        return groups.value

    def _split(self) -> Reg:
        """Sort each group by its members' sums. Returns a hash of them all."""
        code, keys = self.code, self._keys
        total = code.cell(0)
        with code.count(0, self._members) as position:
            keys[position] |= self._sums[member_at(code, self._first, keys, position)] >> 32 << INDEX_BITS
            total.value += hash_of([keys[position] >> INDEX_BITS])
            place = code.cell(position)
            with code.forever() as placed:
                code.jump_if(code.equal(place.value, 0), placed)
                code.jump_if(code.below(keys[place.value - 1], keys[place.value]), placed)
                swap(keys, place.value - 1, place.value)
                place.value -= 1
        return total.value

    def _sum_cells(self) -> None:
        """Give each member a hash of the cells that it indexes or that name it."""
        code, state = self.code, self._state
        self._credit(state.shared, 0, 0)
        with code.count(0, self._layout.rows) as row:
            # A row that is sorted has no colour, so its contents stand for it.
            contents = code.cell(0)
            if self._layout.row_sort not in self._first:
                for var in state.rows.region.fields:
                    for cell, _ in self._cells(state.rows, var, row):
                        contents.value += cell
            self._credit(state.rows, row, contents.value)

    def _credit(self, memory: Memory, row: Int, context: Int) -> None:
        for var in memory.region.fields:
            if any(part in self._first for part in (*var.dims, var.type)):
                for cell, members in self._cells(memory, var, row):
                    for role, member in enumerate(members):
                        self._sums[member] += hash_of([cell + context + self._weights["role", role]])

    def _cells(self, memory: Memory, var: Var, row: Int) -> Iterator[tuple[Reg, list[Int]]]:
        """For each cell in the row, a hash with colours in place of names, and the members that it concerns."""
        code, row_position = self.code, memory.region.fields[var].row_position
        for free in code.each([1 if n == row_position else extent for n, extent in enumerate(var.extents)], 1):
            index = [row if n == row_position else part for n, part in enumerate(free)]
            total, members = code.cell(self._weights[var]), list[Int]()
            for n, (kind, part) in enumerate(zip((*var.dims, var.type), (*index, memory.get(var, index)), strict=True)):
                if isinstance(kind, Domain) and kind in self._first:
                    members.append(code.select(code.below(part, len(kind)), part + self._first[kind], self._members))
                    total.value += self._colours[members[-1]] * self._weights[var, n]
                elif n != row_position:
                    total.value += part * self._weights[var, n]
            for n, (one, other) in enumerate(itertools.combinations(members, 2)):
                total.value += code.select(code.equal(one, other), self._weights["same", n], 0)
            yield hash_of([total.value]), members
