"""One thread's calls of `scan`, which checks some stored states and gives those successors that may be new."""

from array import array
from collections.abc import Sequence
from typing import Protocol

from checker.engines.native.assembler import ONES
from checker.engines.native.jit import Library
from checker.engines.native.memory import Buffer
from checker.engines.native.steps import EXTRA_WORDS, Slots
from checker.engines.native.table import BATCH, RECENT_BITS

# About the work, in moves tried, of one call into native code.
MOVES_PER_CHUNK = 1 << 21

Packed = tuple[int, ...]
TableArguments = tuple[int, int, int]


class Compiled(Protocol):
    """All that a search needs of a model. A worker of a cluster has no more."""

    words: int
    moves: int
    memo_words: int
    report_words: int

    @property
    def library(self) -> Library: ...

    @property
    def field_groups(self) -> Sequence[int]: ...


def chunk_states(compiled: Compiled) -> int:
    return max(1, MOVES_PER_CHUNK // max(compiled.moves, 1) // compiled.words)


def successor_words(compiled: Compiled, states: int) -> int:
    return (states * max(compiled.moves, 1) + BATCH) * (compiled.words + EXTRA_WORDS)


def empty_report(compiled: Compiled) -> list[int]:
    return [0] + [ONES] * (compiled.report_words - 1)


def merged_reports(one: Sequence[int], other: Sequence[int]) -> list[int]:
    return [one[Slots.TRANSITIONS] + other[Slots.TRANSITIONS], *map(min, one[1:], other[1:])]


class Scanner:
    """It may leave out what it has given or reported before. So states must come in rising order."""

    def __init__(self, compiled: Compiled, known: Packed, reduced: bool) -> None:
        self._compiled, self._reduced = compiled, reduced
        # Filled with a state that is known, since an empty line would stand for the all-zero state.
        words = compiled.words << RECENT_BITS
        self._recent = Buffer(words + compiled.memo_words).prefer_huge_pages()
        self._recent.items[:words] = array("Q", known) * (1 << RECENT_BITS)

    def scan(self, table: TableArguments, span: tuple[int, int], out: Buffer, expands: bool) -> tuple[int, list[int]]:
        """How many successors it wrote, and the report."""
        report = array("Q", empty_report(self._compiled))
        buffers = out.address, self._recent.address, report.buffer_info()[0]
        return self._compiled.library["scan"](*table, *span, *buffers, expands, self._reduced), report.tolist()

    def unknown_successors(self, table: TableArguments, number: int) -> list[Packed]:
        words, out = self._compiled.words, Buffer(successor_words(self._compiled, 1))
        found, _ = self.scan(table, (number, number + 1), out, expands=True)
        return [tuple(out.items[n * (words + EXTRA_WORDS) :][:words]) for n in range(found)]
