"""What native code makes of one stored state, in enough detail to be held against CPython."""

from array import array
from typing import TYPE_CHECKING, NamedTuple

from checker.engines.native.assembler import ONES, Array, Code
from checker.engines.native.memory import Buffer
from checker.engines.native.steps import EXTRA_WORDS, fact_columns
from checker.engines.native.table import BATCH

if TYPE_CHECKING:  # a program has `probe_function` compiled into it
    from checker.engines.native.search import Search


class Expansion(NamedTuple):
    # By the number of the move.
    successors: dict[int, tuple[int, ...]]
    # The slots of the report that were marked.
    marked: set[int]
    # A value for each of `fact_columns`, or None if a predicate fails.
    facts: bytes | None


def probe_function(expand: Code) -> Code:
    """probe(state, successors, report): how many successors it wrote, with self-loops and the numbers of moves."""
    code = Code("probe", "ppp", exported=True)
    state, out, report = map(Array, code.arguments)
    code.give(code.call(expand, state, 0, out, report, 1, code.null))
    return code


class Probe:
    def __init__(self, search: "Search", moves: int) -> None:
        self._search, self._program = search, search.program
        self._words = words = search.program.layout.words
        self._out = Buffer((moves + BATCH) * (words + EXTRA_WORDS))
        self._facts = sum(map(len, fact_columns(search.program.model).values()))

    def expand(self, number: int) -> Expansion:
        library, words = self._program.library, self._words
        state, report, facts = (
            array("Q", self._search.state(number)),
            self._report(),
            array("B", [0] * self._facts),
        )
        found = library["probe"](state.buffer_info()[0], self._out.address, report.buffer_info()[0])
        records = (self._out.items[n * (words + EXTRA_WORDS) :][: words + 1] for n in range(found))
        failed = self._facts and library["facts"](state.buffer_info()[0], 0, 1, facts.buffer_info()[0])
        return Expansion(
            {record[words] >> 32: tuple(record[:words]) for record in records},
            {slot for slot, first in enumerate(report) if slot and first != ONES},
            None if failed else bytes(facts),
        )

    def _report(self) -> "array[int]":
        return array("Q", [0] + [ONES] * (self._program.slots.count - 1))
