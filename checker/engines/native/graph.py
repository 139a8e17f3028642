"""The states of a search without symmetry, with every step between them, as numpy arrays."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from checker.engines.native.memory import Buffer
from checker.engines.native.search import Search
from checker.engines.native.steps import EXTRA_WORDS, fact_columns
from checker.engines.native.table import UNKNOWN
from checker.engines.native.threads import interruptible, result_of, submit
from checker.engines.native.traversal import Mask, States, Steps
from checker.language.definition import Action, Function, Property

_MOVES_PER_CHUNK = 1 << 21
# A generous estimate for the peak of a search for fair cycles.
_BYTES_PER_STEP, _BYTES_PER_STATE = 36, 72


class FactError(Exception):
    """A predicate fails in the state with this number."""


@dataclass
class Graph:
    """Steps are ordered by their source. A move is an index into `System.moves`."""

    # How many states are initial. They come first.
    roots: int
    sources: States
    targets: States
    moves: NDArray[np.uint32]
    is_internal: Mask
    # By move, not by step.
    is_strongly_fair: Mask
    # States with an internal step that was not taken, because it leaves a bound or lies beyond the depth.
    is_open: Mask
    # Of those, the states where even the set of enabled internal moves is not known.
    is_unsure: Mask
    _facts: NDArray[np.uint8]
    _columns: dict[tuple[Property, Function], range]

    @property
    def size(self) -> int:
        return len(self.is_open)

    @cached_property
    def steps(self) -> Steps:
        return Steps(offsets(self.sources, self.size), self.targets)

    @cached_property
    def is_at_rest(self) -> Mask:
        return ~self._sources_of(self.is_internal)

    @cached_property
    def moves_on(self) -> Mask:
        """Whether an internal step leads to another state."""
        return self._sources_of(self.is_internal & (self.sources != self.targets))

    def _sources_of(self, steps: Mask) -> Mask:
        found = np.zeros(self.size, bool)
        found[self.sources[steps]] = True
        return found

    def steps_from(self, state: int) -> range:
        return range(self.steps.first[state], self.steps.first[state + 1])

    def fact(self, checked: Property, predicate: Function | None, instance: int) -> Mask:
        """Where a predicate is true for one choice of the property's arguments. None is true everywhere."""
        if predicate is None:
            return np.ones(self.size, bool)
        return self._facts[:, self._columns[checked, predicate][instance]].astype(bool)


def offsets(sources: States, size: int) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(np.bincount(sources, minlength=size))])


def graph_of(search: Search, actions: list[Action], between_chunks: Callable[[], None]) -> Graph:
    """`actions` has the action of each move."""
    visited, program, count = search.visited, search.program, search.visited.count
    columns, moves = fact_columns(program.model), max(len(actions), 1)
    width = sum(map(len, columns.values()))
    steps = search.transitions * count // max(search.expanded, 1)
    visited.check_memory(steps * _BYTES_PER_STEP + count * (_BYTES_PER_STATE + width))
    chunk = max(1, _MOVES_PER_CHUNK // moves)
    unsure, facts = np.zeros(count, np.uint8), np.zeros((count, width), np.uint8)

    def steps_between(first: int, last: int) -> NDArray[np.uint32]:
        scratch, report = Buffer((moves + 1) * (program.layout.words + EXTRA_WORDS)), Buffer(program.slots.count)
        out = np.empty(((last - first) * moves, 3), np.uint32)
        buffers = (scratch.address, report.address, out.ctypes.data, unsure.ctypes.data)
        written = program.library["steps"](*visited.table, first, last, *buffers)
        if failed := program.library["facts"](visited.table[0], first, last, facts.ctypes.data):
            raise FactError(failed - 1)
        return out[:written].copy()

    @interruptible
    def joined(parts: list[NDArray[np.uint32]]) -> Graph:
        sources, targets, labels = (np.concatenate([part[:, column] for part in parts]) for column in range(3))
        is_internal = np.array([action.internal for action in actions], bool)[labels]
        is_strong = np.array([action.is_strongly_fair for action in actions], bool)
        is_open = unsure.astype(bool)
        is_open[sources[(targets == UNKNOWN) & is_internal]] = True
        return Graph(
            visited.roots,
            sources,
            targets,
            labels,
            is_internal,
            is_strong,
            is_open,
            unsure.astype(bool),
            facts,
            columns,
        )

    parts, pool = [], ThreadPoolExecutor(search.workers)
    try:
        spans = pairwise([*range(0, count, chunk), count])
        for part in [submit(pool, partial(steps_between, *span)) for span in spans]:
            between_chunks()
            parts.append(result_of(part))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return joined(parts)
