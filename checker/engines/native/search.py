"""The breadth-first search."""

import threading
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property, partial
from typing import NamedTuple

from checker.engines.native.assembler import ONES
from checker.engines.native.memory import Buffer, address_room, require_addresses
from checker.engines.native.program import Packed, Program
from checker.engines.native.scanning import Scanner, chunk_states, successor_words
from checker.engines.native.steps import EXTRA_WORDS, Slots
from checker.engines.native.threads import BRIEF_MOVES, result_of, submit
from checker.engines.native.visited import Visited
from checker.ir.nodes import walk
from checker.language.definition import Action, Kind, Property
from checker.language.starts import Start

# About the work, in moves tried, of a search that is likely to repay the optimiser.
_OPTIMIZE_AFTER_MOVES = 600_000
# In statements.
_SMALL_MODEL = 1_500
_SMALLEST_CHUNK = 1_000
# Under `ulimit`, the share of the addresses for the successors of chunks, and as much for the workers' stacks.
_WORKERS_SHARE = 0.1
_STACK_BYTES = 8 << 20


class Cut(Enum):
    """Why a search ended before it had done what was asked."""

    MEMORY = "the memory limit was reached"
    INTERRUPT = "the run was interrupted"
    TIME = "the time limit was reached"
    FIRST = "the search stopped at the first violation"
    LOST = "a part of the cluster was lost"
    SLOW = "sets of states were no quicker than single ones"
    SAMPLE = "only a sample of the states was searched"


class ShareLost(Exception):
    """A worker of a cluster has lost its states, or cannot be reached."""


class Progress(NamedTuple):
    depth: int
    states: int
    transitions: int
    # On a cluster: each worker's memory, and how much of the level has been expanded.
    memory: Sequence[int] = ()
    done: float = 0
    # In a search by sets, the depth counts the steps of the environment.
    by_sets: bool = False


class Spread(NamedTuple):
    """Of a search on a cluster."""

    # By worker.
    states: list[int]
    sent_bytes: int


@dataclass(frozen=True)
class Limits:
    depth: int | None
    workers: int
    memory: int
    deadline: float | None = None
    # The search ends with the level in which one of these is found false.
    stop_at: Sequence[Property] = ()


class _Chunk(NamedTuple):
    candidates: Buffer
    found: int
    report: list[int]


class Search:
    """States are named by their number in `visited`."""

    def __init__(
        self, program: Program, starts: Sequence[Start], moves: int, limits: Limits, reduced: bool = True
    ) -> None:
        self.program, self._limits, self._moves = program, limits, max(moves, 1)
        self.is_reduced = reduced and bool(program.sorts)
        self.roots: dict[Packed, Start] = {}
        for key, start in zip(program.initial([known.state for known in starts], self.is_reduced), starts, strict=True):
            self.roots.setdefault(key, start)
        # What the first states of `visited` stand for.
        self.starts = list(self.roots.values())
        self.visited = Visited(program, list(self.roots), limits.memory)
        self.states_by_depth = [self.visited.count]
        self.transitions = 0
        self.seconds = 0.0
        self.complete = False
        self.optimizes = True
        self.cut: Cut | None = None
        # Every trace of at most this many steps has been checked.
        self.covered_depth = -1
        self.resumed_at_depth: int | None = None
        self.spread: Spread | None = None
        # Sentences for the run's notes.
        self.remarks: list[str] = []
        # Actions that stand for others too.
        self.alike: dict[object, list[Action]] = {}
        self._first = [ONES] * program.slots.count
        self._chunk_states = chunk_states(program)
        if (room := address_room()) is not None:
            self._fit_into(int(room * _WORKERS_SHARE))
        self._spare: list[Buffer] = []
        self._worker = threading.local()
        self._audit_scanner: Scanner | None = None

    def give_up(self, loss: ShareLost) -> None:
        self.cut, self.complete = Cut.LOST, False
        self.remarks.append(f"A share of the states was lost: {loss}.")

    def close(self) -> None:
        """Gives up what it holds outside this process."""

    def _fit_into(self, addresses: int) -> None:
        workers = max(1, min(self._limits.workers, addresses // _STACK_BYTES))
        per_state = 8 * (self.program.layout.words + EXTRA_WORDS) * self._moves * (2 * workers + 2)
        self._limits = replace(self._limits, workers=workers)
        self._chunk_states = max(1, min(self._chunk_states, addresses // per_state))

    def first(self, event: Property | Action | int) -> int | None:
        """The first state at which a property fails, an action is enabled, or a slot's event happens."""
        slots = (
            [event] if isinstance(event, int) else [self.program.slots.of[e] for e in self.alike.get(event, [event])]
        )
        state = min(self._first[slot] for slot in slots)
        return None if state == ONES else state

    @property
    def count(self) -> int:
        return self.visited.count

    @property
    def size_in_bytes(self) -> int:
        return self.visited.size_in_bytes

    def state(self, number: int) -> Packed:
        return self.visited.state(number)

    def path(self, number: int) -> list[Packed]:
        """The states of a shortest path, from an initial one."""
        return list(map(self.visited.state, self.visited.path_to(number)))

    def span(self, depth: int) -> tuple[int, int]:
        return self.states_by_depth[depth - 1] if depth else 0, self.states_by_depth[depth]

    def depth_of(self, number: int) -> int:
        return bisect_right(self.states_by_depth, number)

    def has_lost_successors(self, number: int) -> bool:
        """Whether the table lacks one, when the state is scanned again as the search did, memo and symmetry too."""
        scanner = self._audit_scanner = self._audit_scanner or self._new_scanner()
        return bool(scanner.unknown_successors(self.visited.table, number))

    def _new_scanner(self) -> Scanner:
        return Scanner(self.program, next(iter(self.roots)), self.is_reduced)

    @property
    def workers(self) -> int:
        return self._limits.workers

    @property
    def expanded(self) -> int:
        return self.count if self.complete else [0, *self.states_by_depth][-2]

    @property
    def error(self) -> int | None:
        states = (self.first(Slots.STATE_ERROR), self.first(Slots.STEP_ERROR))
        return min((state for state in states if state is not None), default=None)

    def run(self, on_progress: Callable[[Progress], None], enough: int | None = None) -> None:
        """With `enough`, pause after the level that has found that many states. Run again to go on."""
        started = time.perf_counter()
        pool = ThreadPoolExecutor(self._limits.workers)
        try:
            try:
                self.cut = self._run(pool, on_progress, enough)
            finally:
                with self.program.stopping():
                    pool.shutdown(cancel_futures=True)
                self._spare.clear()
        except MemoryError:
            self.cut = Cut.MEMORY
        except KeyboardInterrupt:
            self.cut = Cut.INTERRUPT
        self.seconds += time.perf_counter() - started

    def _run(self, pool: ThreadPoolExecutor, on_progress: Callable[[Progress], None], enough: int | None) -> Cut | None:
        while enough is None or self.count < enough:
            depth, before = self.covered_depth + 1, self.count
            expands = depth != self._limits.depth
            if (cut := self._expand(pool, expands, on_progress)) or self.error is not None:
                return cut
            self.covered_depth = depth
            if self.count == before:
                self.complete = expands
                return None
            self.states_by_depth.append(self.count)
            self._level_found()
            if any(self.first(checked) is not None for checked in self._limits.stop_at):
                return Cut.FIRST
        return Cut.SAMPLE

    def _expand(self, pool: ThreadPoolExecutor, expands: bool, on_progress: Callable[[Progress], None]) -> Cut | None:
        """Checks the last level, and adds the next."""
        visited, deadline, depth = self.visited, self._limits.deadline, self.covered_depth + 1
        first, last = self.span(depth)
        if expands and self.optimizes and last * self._moves > self._moves_before_optimizing:
            self.program.start_optimizing()
        for chunk in self._chunks(pool, first, last, expands):
            self._record(chunk.report, expands)
            if self.error is not None:
                return None
            if deadline is not None and time.monotonic() >= deadline:
                return Cut.TIME
            visited.insert(chunk.candidates, chunk.found)
            visited.check_memory()
            self._spare.append(chunk.candidates)
            on_progress(Progress(depth, visited.count, self.transitions))
        return None

    def _level_found(self) -> None:
        """The last level is whole."""

    @cached_property
    def _moves_before_optimizing(self) -> int:
        """A larger model waits until its search has taken about as long as LLVM will, which grows faster than it."""
        statements = sum(1 for routine in self.program.model.routines() for _ in walk(routine.body))
        return _OPTIMIZE_AFTER_MOVES * (1 if statements <= _SMALL_MODEL else 12 * statements**2 // _SMALL_MODEL**2)

    def _free_workers(self) -> int:
        if self.program.optimizing is None:
            return self._limits.workers
        # With one worker there is no core to spare.
        if self._limits.workers == 1 or self.program.optimizing.done():
            result_of(self.program.optimizing)
            return self._limits.workers
        return self._limits.workers - 1

    def _chunks(self, pool: ThreadPoolExecutor, first: int, last: int, expands: bool) -> Iterator[_Chunk]:
        """Scanned in parallel, and handed over in order."""
        pending: deque[Future[_Chunk]] = deque()
        # A few chunks for each worker even in a small level, so that none waits long at its end.
        size = min(self._chunk_states, max((last - first) // (6 * self._limits.workers), _SMALLEST_CHUNK))
        for start in range(first, last, size):
            span, workers = (start, min(start + size, last)), self._free_workers()
            task = partial(self._scan, self.visited.table, self.visited.buffers, span, self._buffer(), expands)
            if not pending and (workers == 1 or last - first <= size):
                is_brief = self.program.has_quick_keys and (span[1] - start) * self._moves <= BRIEF_MOVES
                yield task() if is_brief else result_of(submit(pool, task))
                continue
            pending.append(submit(pool, task))
            if len(pending) > 2 * workers:
                yield result_of(pending.popleft())
        while pending:
            yield result_of(pending.popleft())

    def _buffer(self) -> Buffer:
        if self._spare:
            return self._spare.pop()
        words = successor_words(self.program, self._chunk_states)
        require_addresses(8 * words)
        return Buffer(words)

    def _scan(
        self, table: tuple[int, int, int], _keep_alive: object, span: tuple[int, int], out: Buffer, expands: bool
    ) -> _Chunk:
        worker = self._worker
        if not hasattr(worker, "scanner"):
            worker.scanner = self._new_scanner()
        return _Chunk(out, *worker.scanner.scan(table, span, out, expands))

    def _record(self, report: list[int], expands: bool) -> None:
        if expands:
            self.transitions += report[Slots.TRANSITIONS]
            self._first = list(map(min, self._first, report))
            return
        # Steps from the last level were tried only to see which states are at rest.
        slots = self.program.slots.of.items()
        of_states = [slot for key, slot in slots if isinstance(key, Property) and key.kind is not Kind.STEP]
        for slot in (Slots.STATE_ERROR, *of_states):
            self._first[slot] = min(self._first[slot], report[slot])
