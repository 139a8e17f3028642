"""Moves states into and out of a visited set in bulk, as the rows of an array. Nothing here needs their parents."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from checker.engines.native.assembler import Array, Code, Reg, hash_of
from checker.engines.native.jit import Library
from checker.engines.native.memory import Buffer
from checker.engines.native.program import Packed
from checker.engines.native.scanning import Compiled, Scanner, chunk_states, successor_words
from checker.engines.native.steps import EXTRA_WORDS, HASH
from checker.engines.native.table import Table, can_be_split, gather_function
from checker.engines.native.visited import Visited

Block = NDArray[np.uint64]
Span = tuple[int, int]
BLOCK_ROWS = 1 << 16


class Rows:
    def __init__(self, compiled: Compiled, visited: Visited, reduced: bool) -> None:
        self._compiled, self._visited, self._reduced, self._words = compiled, visited, reduced, compiled.words
        self._library = _library(compiled.words)
        self._candidates = Buffer(BLOCK_ROWS * (self._words + EXTRA_WORDS))

    def block_of(self, data: bytes | Sequence[Packed]) -> Block:
        words = np.frombuffer(data, np.uint64) if isinstance(data, bytes) else np.array(data, np.uint64)
        return words.reshape(-1, self._words)

    def blocks(self, span: Span) -> Iterator[Block]:
        for first in range(*span, BLOCK_ROWS):
            block = np.empty((min(BLOCK_ROWS, span[1] - first), self._words), np.uint64)
            self._library["rows"](*self._visited.table, first, first + len(block), block.ctypes.data)
            yield block

    def add(self, block: Block, share: int = 0, shares: int = 1) -> None:
        """Those that belong to the share."""
        for first in range(0, len(block), BLOCK_ROWS):
            part = block[first : first + BLOCK_ROWS]
            kept = self._library["candidates"](part.ctypes.data, len(part), self._candidates.address, share, shares)
            self._visited.insert(self._candidates, kept)
            self._visited.check_memory()

    def numbers(self, states: Sequence[Packed]) -> list[int | None]:
        found = (self._library["number"](*self._visited.table, row.ctypes.data) for row in self.block_of(states))
        return [None if number < 0 else number for number in found]

    def parents(self, span: Span, targets: set[Packed], seed: Packed) -> dict[Packed, Packed]:
        """For each target that a state of the span leads to, the first such state. The seed is no target."""
        found: dict[Packed, Packed] = {}
        heads, size = self.block_of(list(targets)), chunk_states(self._compiled)
        scanner, out = Scanner(self._compiled, seed, self._reduced), Buffer(successor_words(self._compiled, size))
        table, _kept_alive = self._visited.without_entries()
        for first in range(*span, size):
            count, _ = scanner.scan(table, (first, min(first + size, span[1])), out, expands=True)
            records = np.asarray(out.items[: count * (self._words + EXTRA_WORDS)]).reshape(
                count, self._words + EXTRA_WORDS
            )
            for word in range(self._words):
                records = records[np.isin(records[:, word], heads[:, word])]
            for record in records.tolist():
                if (state := tuple(record[: self._words])) in targets and state not in found:
                    found[state] = self._visited.state(record[self._words] & 0xFFFFFFFF)
            if len(found) == len(targets):
                break
        return found


def owner_of(hashed: Reg, shares: Reg) -> Reg:
    """Mixed again, or a share would fill only a part of its table."""
    return ((hashed ^ hashed >> 31) * 0x94D049BB133111EB >> 32) * shares >> 32


@cache
def _library(words: int) -> Library:
    helpers = [gather_function(words)] if can_be_split(words) else []
    return Library([*helpers, _rows(words), _candidates(words), _number(words)], optimize=True)


def _rows(words: int) -> Code:
    """rows(table..., first, last, out)"""
    code = Code("rows", Table.SIGNATURE + "iip", exported=True)
    table = Table(code, words)
    first, last, out = table.rest
    with code.count(first, last) as number:
        Array(out).at((number - first) * words).write(table.state(number).read(words))
    return code


def _candidates(words: int) -> Code:
    """candidates(rows, their number, out, share, shares): how many of the share's it wrote, as `insert` takes them."""
    code = Code("candidates", "pipii", exported=True)
    rows, count, out, share, shares = code.arguments
    kept = code.cell(0)
    with code.count(0, count) as position:
        state, record = Array(rows).at(position * words).read(words), Array(out).at(kept.value * (words + EXTRA_WORDS))
        record.write(state)
        hashed = record[words + HASH] = hash_of(state)
        kept.value += code.widen(code.equal(owner_of(hashed, shares), share))
    code.give(kept.value)
    return code


def _number(words: int) -> Code:
    """number(table..., state): its number, or -1."""
    code = Code("number", Table.SIGNATURE + "p", exported=True)
    table = Table(code, words)
    state = Array(table.rest[0]).read(words)
    with code.block() as known:
        _, number = table.find(state, hash_of(state), known)
        code.give(-1)
    code.give(number[0])
    return code
