"""The states of a search without symmetry, with every step between them, as numpy arrays."""

from array import array
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from checker.engines.native.memory import Buffer
from checker.engines.native.search import Search
from checker.engines.native.steps import EXTRA_WORDS, fact_columns
from checker.engines.native.table import UNKNOWN
from checker.engines.native.threads import result_of, submit
from checker.engines.native.traversal import Mask, Steps
from checker.language.definition import Action, Function, Property

_MOVES_PER_CHUNK, _MOST_STATES_PER_CHUNK = 1 << 21, 1 << 14
# The peak of a search for fair cycles. A step is its target and its move.
_BYTES_PER_STEP, _BYTES_PER_STATE = 8, 36


class FactError(Exception):
    """A predicate fails in the state with this number."""


@dataclass
class Graph:
    """A move is an index into `System.moves`."""

    # How many states are initial. They come first.
    roots: int
    steps: Steps
    # These two are by move.
    is_internal: Mask
    is_strongly_fair: Mask
    is_at_rest: Mask
    # States with an internal step that was not taken, because it leaves a bound or lies beyond the depth.
    is_open: Mask
    # Of those, the states where even the set of enabled internal moves is not known.
    is_unsure: Mask
    # A row of bits for each state.
    _facts: NDArray[np.uint8]
    _columns: dict[tuple[Property, Function], range]

    @property
    def size(self) -> int:
        return len(self.is_open)

    def steps_from(self, state: int) -> list[tuple[int, int]]:
        """Each move and target."""
        span = slice(self.steps.first[state], self.steps.first[state + 1])
        return list(zip(self.steps.moves[span].tolist(), self.steps.targets[span].tolist(), strict=True))

    def fact(self, checked: Property, predicate: Function | None, instance: int) -> Mask:
        """Where a predicate is true for one choice of the property's arguments. None is true everywhere."""
        if predicate is None:
            return np.ones(self.size, bool)
        byte, bit = divmod(self._columns[checked, predicate][instance], 8)
        return (self._facts[:, byte] & 1 << bit).astype(bool)


def graph_of(search: Search, actions: list[Action], between_chunks: Callable[[], None]) -> Graph:
    """`actions` has the action of each move."""
    visited, program, count = search.visited, search.program, search.visited.count
    columns, moves, words = fact_columns(program.model), max(len(actions), 1), program.layout.words
    width = sum(map(len, columns.values()))
    steps = search.transitions * count // max(search.expanded, 1)
    visited.check_memory(steps * _BYTES_PER_STEP + count * (_BYTES_PER_STATE + (width + 7) // 8))
    chunk = max(1, min(_MOVES_PER_CHUNK // moves, _MOST_STATES_PER_CHUNK))
    is_internal = np.array([action.internal for action in actions], bool)
    is_strong = np.array([action.is_strongly_fair for action in actions], bool)
    is_at_rest, is_open, is_unsure = np.ones(count, bool), np.zeros(count, bool), np.zeros(count, bool)
    facts, offsets = np.zeros((count, (width + 7) // 8), np.uint8), np.zeros(count + 1, np.int64)
    # These grow in place, where joining parts would hold every step twice.
    targets, labels = array("I"), array("H" if moves <= 1 << 16 else "I")

    def steps_between(first: int, last: int) -> tuple[bytes, bytes]:
        scratch, report = Buffer((moves + 1) * (words + EXTRA_WORDS)), Buffer(program.slots.count)
        out, states = Buffer(3 * (last - first) * moves, "I"), Buffer((last - first) * words)
        buffers = (scratch.address, report.address, out.address, is_unsure.ctypes.data, states.address)
        written = program.library["steps"](*visited.table, first, last, *buffers)
        values = np.zeros((last - first, width), np.uint8)
        if failed := program.library["facts"](states.address, 0, last - first, values.ctypes.data):
            raise FactError(first + failed - 1)
        facts[first:last] = np.packbits(values, axis=1, bitorder="little")
        source, target, move = np.asarray(out.items[: 3 * written]).reshape(written, 3).T
        offsets[first + 1 : last + 1] = np.bincount(source - first, minlength=last - first)
        is_at_rest[source[is_internal[move]]] = False
        is_open[source[is_internal[move] & (target == UNKNOWN)]] = True
        return target.tobytes(), move.astype(labels.typecode).tobytes()

    pending: deque[Future[tuple[bytes, bytes]]] = deque()

    def collect(left: int) -> None:
        while len(pending) > left:
            between_chunks()
            for whole, part in zip((targets, labels), result_of(pending.popleft()), strict=True):
                whole.frombytes(part)

    pool = ThreadPoolExecutor(search.workers)
    try:
        for first in range(0, count, chunk):
            pending.append(submit(pool, partial(steps_between, first, min(first + chunk, count))))
            collect(2 * search.workers)
        collect(0)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    is_open |= is_unsure
    found = Steps(np.cumsum(offsets, out=offsets), np.asarray(targets), np.asarray(labels))
    return Graph(visited.roots, found, is_internal, is_strong, is_at_rest, is_open, is_unsure, facts, columns)
