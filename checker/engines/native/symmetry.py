"""Generates the code that maps a state to the one representative of its class.

Rows that nothing refers to are simply sorted. The members of every other sort are ordered by a
signature that does not depend on names. Where ties leave few orders, each is tried and the smallest
state wins; where they leave many, `labelling.py` chooses. That is exact: two states get one
representative only if they are renamings of each other, and then always.
"""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from checker.engines.native.assembler import UNROLL, Array, Code, Int, Reg
from checker.engines.native.keys import INDEX, INDEX_BITS, are_tied, is_smaller, jump_if_order_matters, swap
from checker.engines.native.labelling import labelling_functions
from checker.engines.native.lanes import Lanes
from checker.engines.native.layout import Layout, Memory, State, can_be_sorted
from checker.engines.native.steps import EXTRA_WORDS, HASH
from checker.ir.nodes import Model, Var
from checker.language.shapes import Domain

# A key is the sort's number, the member's signature and its index.
_SIGNATURE_BITS = 40
# Up to here, trying every order is quicker than refining.
_FEW_ORDERS = 24
_HALF = (1 << 32) - 1
_NETWORK_LIMIT = 16
# So many names, and None, fit in one word at four bits each.
_NAMES_IN_A_WORD = 15
# Lanes are written out for each word, so a longer variable keeps its loop.
_MOST_LANES = 64
# So many successors are renamed together.
_GROUP = 8
# That code has the rows written out. With few rows there is little to gain, and many cells take too long to compile.
_BATCH_ROWS, _MOST_IN_BATCH = range(4, _NETWORK_LIMIT + 1), 600


class Canonical(NamedTuple):
    """Both functions rewrite a packed state in place. `presort` is a cheap first part of `exact`."""

    exact: Code
    presort: Code
    helpers: list[Code]
    # Whether `exact` takes little time for every state.
    is_quick: bool
    # One of the helpers, for some models: `exact` for those of a group of successors that have no ties.
    untied: Code | None

    def apply(self, code: Code, successor: Array, turn: Int, words: int) -> None:
        """`exact`, for each successor of a batch in turn. It spoils a few records past the end of the batch."""
        with code.block() as done:
            if self.untied is not None:
                with code.when(code.equal(turn % _GROUP, 0)):
                    code.call(self.untied, successor)
                code.jump_if(code.equal(successor[words + HASH], 0), done)
            code.call(self.exact, successor)


def canonical_functions(model: Model, layout: Layout, sorts: Sequence[Domain]) -> Canonical:
    """Once the stop flag is set, `exact` may give up and leave any renaming."""
    return _Symmetry(model, layout, sorts).functions()


class _Symmetry:
    def __init__(self, model: Model, layout: Layout, sorts: Sequence[Domain]) -> None:
        self._model, self._layout = model, layout
        self._sorts_rows = any(sort is layout.row_sort and can_be_sorted(model, sort) for sort in sorts)
        renamed = [sort for sort in sorts if not (self._sorts_rows and sort is layout.row_sort)]
        self._first = dict(zip(renamed, itertools.accumulate(map(len, renamed), initial=0), strict=False))
        self._members = sum(map(len, renamed))
        self._weights: dict[object, int] = {}
        self._random = random.Random(0)

    def functions(self) -> Canonical:
        rename, advance = self._rename_function(), _next_order_function()
        is_small = math.prod(math.factorial(len(sort)) for sort in self._first) <= _FEW_ORDERS
        labelling = [] if is_small else labelling_functions(self._layout, self._first, rename)
        ties = self._ties_function(rename, advance, labelling[-1] if labelling else None)
        code = Code("canonical", "p", exported=True)
        target, words = Array(code.arguments[0]), self._layout.words
        source, keys = code.array(words), code.array(self._members)
        packed = target.read(words)
        source.write(packed)
        state = State(code, self._layout)
        state.write(self._layout.unpack(packed))
        self._sort_keys(code, state, keys, is_flat=False)
        code.call(rename, source, keys, target)
        with code.block() as tied:
            for (position,) in code.each([max(self._members - 1, 0)]):
                code.jump_if(are_tied(code, keys, position), tied)
            code.give(0)
        code.call(ties, source, keys, target)
        untied = self._untied_function() if self._suits_batches() else None
        helpers = [rename, advance, *labelling, ties, *filter(None, [untied])]
        return Canonical(code, self._presort_function(), helpers, is_small, untied)

    def _sort_keys(self, code: Code, state: State, keys: Array, is_flat: bool) -> None:
        for number, (sort, first) in enumerate(self._first.items()):
            signatures = self._signatures(code, state, sort, is_flat)
            for (member,) in code.each([len(sort)], UNROLL):
                signature = signatures[member] >> 64 - _SIGNATURE_BITS
                keys[first + member] = (signature | number << _SIGNATURE_BITS) << INDEX_BITS | member
            sort_items(code, keys.at(first), len(sort), 1)

    def _rows(self, code: Code, is_flat: bool) -> Iterator[Int]:
        if is_flat:
            yield from range(self._layout.rows)
            return
        with code.count(0, self._layout.rows) as row:
            yield row

    def _suits_batches(self) -> bool:
        layout = self._layout
        if not (self._sorts_rows and layout.rows in _BATCH_ROWS and len(layout.row.used) == 1):
            return False
        cells = [math.prod(var.extents) for var in self._model.variables if self._is_renamed(var)]
        return 0 < self._members <= UNROLL and sum(cells) * self._members <= _MOST_IN_BATCH

    def _untied_function(self) -> Code:
        """untied(a group of successors): where the word for the hash is left 0, the state is the representative.

        It has no branches and no inner loops, so that LLVM can do several states with each instruction.
        """
        code, layout = Code("untied", "p"), self._layout
        state, keys = State(code, layout), code.array(self._members)
        with code.count(0, _GROUP) as position:
            record = Array(code.arguments[0]).at(position * (layout.words + EXTRA_WORDS))
            *packed, parent = record.read(layout.words + 1)
            state.write(layout.unpack(packed))
            self._sort_keys(code, state, keys, is_flat=True)
            ties = sum(code.widen(are_tied(code, keys, member)) for member in range(self._members - 1))
            renamed, is_tied = self._renamed(code, packed, keys, is_flat=True), code.nonzero(ties)
            record.write([*(code.select(is_tied, old, new) for old, new in zip(packed, renamed, strict=True)), parent])
            record[layout.words + HASH] = ties
        return code

    def _presort_function(self) -> Code:
        code, layout = Code("presort", "p", inline=True), self._layout
        if self._sorts_rows:
            target, state = Array(code.arguments[0]), State(code, layout)
            state.write(layout.unpack(target.read(layout.words)))
            sort_items(code, state.rows.words, layout.rows, len(layout.row.used))
            target.write(layout.pack(state.read()))
        return code

    def _weight(self, *what: object) -> int:
        return self._weights.setdefault(what, self._random.getrandbits(32) | 1)

    def _signatures(self, code: Code, state: State, sort: Domain, is_flat: bool) -> Array:
        """For each member, a hash of the state as it sees it. Rows are summed, so their order does not count.

        The loop over the rows multiplies only halves of words, so that LLVM can vectorise it.
        """
        totals, region = code.array(len(sort)), self._layout.row
        for (member,) in code.each([len(sort)], UNROLL):
            totals[member] = _square(self._view(code, state.shared, 0, sort, member))
        plain = region.masks(var for var in region.fields if not self._is_renamed(var, region.fields[var].row_position))
        for row in self._rows(code, is_flat):
            common: Int = self._weight("row")
            for word, mask in enumerate(plain):
                bits = state.rows.words[row * len(plain) + word] & mask
                common += ((bits ^ bits >> 32) & _HALF) * self._weight("word", word) >> 13
            for (member,) in code.each([len(sort)], UNROLL):
                view = self._view(code, state.rows, row, sort, member) + common
                if sort is self._layout.row_sort:
                    view += code.select(code.equal(row, member), self._weight("own row"), 0)
                totals[member] += _square(view)
        return totals

    def _view(self, code: Code, memory: Memory, row: Int, sort: Domain, member: Int) -> Reg:
        """The cells of one row, or of the shared words, that the member indexes or that name it."""
        view = code.cell(0)
        for var, field in memory.region.fields.items():
            in_row = {} if field.row_position is None else {field.row_position: row}
            if var.type is sort and self._has_lanes(var):
                view.value += Lanes(code, memory, var).weigh(member, *self._weights_of_cells(var, "named"))
            elif var.type is sort:
                for index, weight in self._cells(code, var, in_row, "named"):
                    view.value += code.select(code.equal(memory.get(var, index), member), weight, 0)
            for position, dim in enumerate(var.dims):
                if dim is sort and position not in in_row:
                    for index, weight in self._cells(code, var, in_row | {position: member}, position):
                        value = memory.get(var, index)
                        if isinstance(var.type, Domain) and var.type in self._first:
                            value = code.widen(code.equal(value, len(var.type)))
                        view.value += value * weight
        return view.value

    def _cells(self, code: Code, var: Var, held: dict[int, Int], role: object) -> Iterator[tuple[list[Int], Int]]:
        """The indexes with some positions held, each with a weight that no renaming changes."""
        for free in code.each([1 if n in held else extent for n, extent in enumerate(var.extents)], UNROLL):
            weight: Int = self._weight(var, role)
            for position, dim in enumerate(var.dims):
                if position not in held and dim not in self._first:
                    weight += free[position] * self._weight(var, role, position)
            yield [held.get(position, part) for position, part in enumerate(free)], weight

    def _weights_of_cells(self, var: Var, role: object) -> tuple[int, list[int]]:
        """Those that `_cells` would use. They are drawn by it, since they decide which trace a search finds."""
        list(self._cells(Code("unused", ""), var, {}, role))
        return self._weights[var, role], [self._weights[var, role, position] for position in range(len(var.dims))]

    def _has_lanes(self, var: Var) -> bool:
        """Whether its cells stay in place, and are so many that it pays to go by their values instead."""
        field = self._layout.shared.fields.get(var)
        if field is None or not isinstance(var.type, Domain) or any(dim in self._first for dim in var.dims):
            return False
        return len(var.type) <= field.per_word and field.cells <= _MOST_LANES

    def _is_renamed(self, var: Var, skipped: int | None = None) -> bool:
        return any(part in self._first for n, part in enumerate((*var.dims, var.type)) if n != skipped)

    def _rename_function(self) -> Code:
        """rename(state, keys, result): give each member its position among the keys as its name."""
        code = Code("rename", "ppp")
        source, keys, result = map(Array, code.arguments)
        result.write(self._renamed(code, source.read(self._layout.words), keys, is_flat=False))
        return code

    def _renamed(self, code: Code, packed: Sequence[Int], keys: Array, is_flat: bool) -> list[Int]:
        layout = self._layout
        old, new = State(code, layout), State(code, layout)
        unpacked = layout.unpack(packed)
        old.write(unpacked)
        new.write(unpacked)
        olds: dict[object, Array] = {sort: code.array(len(sort)) for sort in self._first}
        news: dict[object, Callable[[Int], Int]] = {}
        for sort, first in self._first.items():
            for (position,) in code.each([len(sort)]):
                olds[sort][position] = keys[first + position] & INDEX
            news[sort] = _inverse(code, olds[sort], len(sort))

        def rename(var: Var, held: dict[int, Int]) -> None:
            for index, _ in self._cells(code, var, held, None):
                was = [olds[dim][part] if dim in olds else part for dim, part in zip(var.dims, index, strict=True)]
                value = old.holding(var).get(var, was)
                new.holding(var).set(var, index, news[var.type](value) if var.type in news else value)

        for var in filter(self._is_renamed, layout.shared.fields):
            if isinstance(var.type, Domain) and self._has_lanes(var):
                self._weights_of_cells(var, None)
                Lanes(code, old.shared, var).rename(len(var.type), news[var.type], new.shared)
            else:
                rename(var, {})
        for row in self._rows(code, is_flat):
            for var, field in layout.row.fields.items():
                if self._is_renamed(var) and field.row_position is not None:
                    rename(var, {field.row_position: row})
        if self._sorts_rows:
            sort_items(code, new.rows.words, layout.rows, len(layout.row.used))
        return layout.pack(new.read())

    def _ties_function(self, rename: Code, advance: Code, label: Code | None) -> Code:
        """ties(state, keys, best): replace `best`, the renaming by the keys, with the one chosen among their ties."""
        code, words, members = Code("ties", "ppp"), self._layout.words, self._members
        source, keys, best = map(Array, code.arguments)
        trial, starts, ends = code.array(words), code.array(members), code.array(members)
        groups, start, orders = code.cell(0), code.cell(0), code.cell(1)
        with code.count(0, members) as last, code.block() as next_member:
            with code.when(code.below(last + 1, members)):
                code.jump_if(are_tied(code, keys, last), next_member)
            first = start.value
            start.value = last + 1
            code.jump_if(code.equal(first, last), next_member)
            with code.block() as matters:
                code.jump_if(code.equal(first + 1, last), matters)
                jump_if_order_matters(code, rename, source, keys, (first, last), best.read(words), matters)
                code.jump(next_member)
            starts[groups.value], ends[groups.value] = first, last + 1
            groups.value += 1
            if label is not None:
                with code.count(first, last + 1) as position:
                    orders.value *= position - first + 1
                    with code.when(code.below(_FEW_ORDERS, orders.value)):
                        code.give(code.call(label, source, keys, best))
        with code.forever():
            with code.block() as advanced:
                with code.count(0, groups.value) as group:
                    code.jump_if(code.nonzero(code.call(advance, keys, starts[group], ends[group])), advanced)
                code.give(0)
            code.call(rename, source, keys, trial)
            _order(code, best, trial, words)
        return code


def _inverse(code: Code, olds: Array, count: int) -> Callable[[Int], Int]:
    """From a member's old name to its new one. None stays None."""
    if count > _NAMES_IN_A_WORD:
        table = code.array(count + 1)
        table[count] = count
        with code.count(0, count) as position:
            table[olds[position]] = position
        return table.__getitem__
    packed: Int = count << 4 * count
    for name in range(count):
        packed |= name << olds[name] * 4
    return lambda value: packed >> value * 4 & 15


def _square(value: Reg) -> Reg:
    """Not linear, so that a sum over rows still tells which facts shared a row."""
    return (value & _HALF) * (value & _HALF)


def _order(code: Code, low: Array, high: Array, words: int) -> None:
    """Leave the smaller of two values of several words in `low`, and the other in `high`."""
    left, right = low.read(words), high.read(words)
    swapped = is_smaller(code, right, left)
    low.write([code.select(swapped, other, one) for one, other in zip(left, right, strict=True)])
    high.write([code.select(swapped, one, other) for one, other in zip(left, right, strict=True)])


def sort_items(code: Code, items: Array, count: int, words: int) -> None:
    if count <= _NETWORK_LIMIT:
        for low, high in _network(count):
            _order(code, items.at(low * words), items.at(high * words), words)
        return
    with code.count(0, count) as low_index, code.count(low_index + 1, count) as high_index:
        _order(code, items.at(low_index * words), items.at(high_index * words), words)


def _network(count: int) -> Iterator[tuple[int, int]]:
    """The comparisons of Batcher's odd-even merge sort."""
    for level in range((count - 1).bit_length()):
        size = 1 << level
        for gap in (size >> shift for shift in range(level + 1)):
            for start in range(gap % size, count - gap, 2 * gap):
                for low in range(start, min(start + gap, count - gap)):
                    if low // (2 * size) == (low + gap) // (2 * size):
                        yield low, low + gap


def _next_order_function() -> Code:
    """next_order(keys, start, end): the next permutation of a range. After the last: the first, and 0."""
    code = Code("next_order", "pii")
    keys, start, end = Array(code.arguments[0]), code.arguments[1], code.arguments[2]
    tail = code.cell(end - 1)
    with code.forever() as found:
        code.jump_if(code.equal(tail.value, start), found)
        code.jump_if(code.below(keys[tail.value - 1], keys[tail.value]), found)
        tail.value -= 1
    with code.count(0, end - tail.value >> 1) as offset:
        swap(keys, tail.value + offset, end - 1 - offset)
    with code.when(code.below(start, tail.value)), code.count(tail.value, end) as position:  # noqa: SIM117
        with code.when(code.below(keys[tail.value - 1], keys[position])):
            swap(keys, tail.value - 1, position)
            code.give(1)
    return code
