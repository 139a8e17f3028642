"""A search whose states are shared out by hash. It begins in this process, since small levels are not worth sending.

A state's number counts the levels before it, then the shares before its own within the level.
"""

import uuid
from bisect import bisect_right
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path
from typing import Any

from checker.engines.checkpoints.files import Part
from checker.engines.checkpoints.search import SavedSearch, Saving
from checker.engines.cluster import host
from checker.engines.cluster.blueprint import Blueprint
from checker.engines.cluster.connection import Cluster
from checker.engines.native.assembler import ONES
from checker.engines.native.program import Packed, Program
from checker.engines.native.search import Cut, Limits, Progress, ShareLost, Spread
from checker.language.errors import InternalError, UsageError
from checker.language.starts import Start

SPREAD_FROM = 10_000


class ClusterSearch(SavedSearch):
    def __init__(
        self,
        program: Program,
        starts: Sequence[Start],
        moves: int,
        limits: Limits,
        reduced: bool,
        saving: Saving | None,
        cluster: Cluster,
    ) -> None:
        super().__init__(program, starts, moves, limits, reduced, saving)
        self.optimizes = False
        self._cluster, self._name = cluster, uuid.uuid4().hex
        self._members: list[str] = []
        # For each level, where it ends in each share.
        self._ends: list[list[int]] = []
        self._bytes = 0
        self._fetched: dict[int, Packed] = {}
        self._status: Future[Any] | None = None
        self._on_progress: Callable[[Progress], None] = lambda progress: None

    def close(self) -> None:
        if self._members:
            self._cluster.tell(self._members, host.close_share, self._name)
        super().close()

    def _on(self, addresses: Sequence[str], function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """After any error but a lack of memory, the share is not trusted."""
        results = self._cluster.call(self._members, addresses, function, self._name, *arguments, meanwhile=self._look)
        for address, result in zip(addresses, results, strict=True):
            if isinstance(result, BaseException):
                loss = ShareLost(f"{address} fails with {type(result).__name__}: {result}")
                raise result if isinstance(result, MemoryError) else loss
        return results

    def _each(self, method: str, *arguments: Any) -> list[Any]:
        return self._on(self._members, host.call, method, *arguments)

    def _look(self) -> None:
        """Shows the workers' last answers, and asks again. That also renews the lease of their shares."""
        if self._status and not self._status.done():
            return
        answers = self._status.result() if self._status and not self._status.exception() else {}
        self._status = self._cluster.start_call(self._members, host.status, self._name)
        found = [answers.get(address) for address in self._members]
        if self.spread and all(isinstance(each, host.Status) for each in found):
            states, left, transitions, memory = zip(*found, strict=True)
            first, last = self.span(depth := len(self.states_by_depth) - 1)
            done = max(0, 1 - sum(left) / (last - first))
            self._on_progress(Progress(depth, sum(states), self.transitions + sum(transitions), memory, done))

    def _run(self, pool: ThreadPoolExecutor, on_progress: Callable[[Progress], None], enough: int | None) -> Cut | None:
        self._on_progress = on_progress
        try:
            cut = super()._run(pool, on_progress, enough)
            if self.spread:
                self._find_paths(self._reported())
            return cut
        except ShareLost as loss:
            self.give_up(loss)
            return Cut.LOST
        except KeyboardInterrupt:
            self._forget_untraced()
            raise

    def give_up(self, loss: ShareLost) -> None:
        super().give_up(loss)
        again = (
            "The same command resumes from the checkpoint" if self._checkpoint else "With --checkpoint it could resume"
        )
        self.remarks.append(f"{again}.")
        self._forget_untraced()

    def _forget_untraced(self) -> None:
        """A violation to which no trace can be found any more is not reported, and nor is its level as checked."""
        self.complete = False
        for number in self._reported() if self.spread else ():
            if number not in self._paths:
                self._first = [ONES if first == number else first for first in self._first]
                self.covered_depth = min(self.covered_depth, self.depth_of(number) - 1)

    def _expand(self, pool: ThreadPoolExecutor, expands: bool, on_progress: Callable[[Progress], None]) -> Cut | None:
        if not self.spread and self.count >= SPREAD_FROM:
            self._share_out()
        return super()._expand(pool, expands, on_progress)

    def _share_out(self) -> None:
        firsts = {slot: number for slot, number in enumerate(self._first) if slot and number != ONES}
        states, paths = [self.state(number) for number in firsts.values()], {n: self.path(n) for n in self._reported()}
        self._members = self._cluster.members()
        self._require_shared_folder()
        blueprint = Blueprint.of(self.program, self.is_reduced, next(iter(self.roots)))
        self._on(self._members, host.open_share, blueprint, self._members, self._cluster.memory)
        for depth in range(len(self.states_by_depth)):
            for block in self._rows.blocks(self.span(depth)):
                self._each("adopt", block.tobytes())
            spread = self._close_level()
        numbers = self._shared_numbers(states)
        if sum(spread.states) != self.count or None in numbers:
            raise InternalError("the workers do not hold the states that they were given")
        renamed = dict(zip(firsts.values(), (number for number in numbers if number is not None), strict=True))
        self._first = [renamed.get(number, number) if slot else number for slot, number in enumerate(self._first)]
        self._paths = {renamed[number]: path for number, path in paths.items()}
        self.spread, self._has_parents = spread, False

    def _require_shared_folder(self) -> None:
        if self._checkpoint:
            lock = self._checkpoint.lock_path
            seen = self._cluster.call(self._members, self._members, host.can_see, lock, meanwhile=lambda: None)
            if blind := [address for address, sees in zip(self._members, seen, strict=True) if sees is not True]:
                raise UsageError(
                    f"the worker {blind[0]} cannot see {lock.parent}. All must have the checkpoint at that path."
                )

    def _close_level(self) -> Spread:
        counts, sizes, sent, received, memory = zip(*self._each("close_level"), strict=True)
        if sum(sent) != sum(received):
            raise ShareLost(f"{sum(sent):,} bytes were sent between the workers, and {sum(received):,} arrived")
        self._ends.append(list(counts))
        self._bytes = sum(sizes)
        # A short level is over before `_look` has an answer, and an answer from it would now be stale.
        self._status = None
        if self.spread:
            self._on_progress(Progress(self.covered_depth + 1, sum(counts), self.transitions, memory, 1))
        return Spread(list(counts), sum(sent))

    def _search_level(
        self, pool: ThreadPoolExecutor, expands: bool, on_progress: Callable[[Progress], None]
    ) -> Cut | None:
        if not self.spread:
            return super()._search_level(pool, expands, on_progress)
        results = self._on(self._members, host.expand, expands)
        for share, ((transitions, *firsts), _) in enumerate(results):
            self._record([transitions, *(n if n == ONES else self._number(share, n) for n in firsts)], expands)
        if not all(is_finished for _, is_finished in results):
            return Cut.MEMORY
        self.spread = self._close_level()
        return None

    def _starts(self, depth: int) -> list[int]:
        return self._ends[depth - 1] if depth else [0] * len(self._members)

    def _offsets(self, depth: int) -> list[int]:
        """The number of each share's first state in the level."""
        sizes = (end - start for start, end in zip(self._starts(depth), self._ends[depth], strict=True))
        return list(accumulate(sizes, initial=sum(self._starts(depth))))

    def _number(self, share: int, own: int) -> int:
        depth = bisect_right([ends[share] for ends in self._ends], own)
        return self._offsets(depth)[share] + own - self._starts(depth)[share]

    def _ask_owner(self, method: str, number: int) -> Any:
        offsets = self._offsets(depth := self.depth_of(number))
        share = bisect_right(offsets, number) - 1
        return self._on(
            [self._members[share]], host.call, method, number - offsets[share] + self._starts(depth)[share]
        )[0]

    @property
    def count(self) -> int:
        return sum(self.spread.states) if self.spread else super().count

    @property
    def size_in_bytes(self) -> int:
        return self._bytes if self.spread else super().size_in_bytes

    def state(self, number: int) -> Packed:
        if not self.spread:
            return super().state(number)
        if number not in self._fetched:
            self._fetched[number] = self._ask_owner("state", number)
        return self._fetched[number]

    def has_lost_successors(self, number: int) -> bool:
        if not self.spread:
            return super().has_lost_successors(number)
        answers = self._each("numbers", self._ask_owner("foreign_successors", number))
        return any(all(found is None for found in by_share) for by_share in zip(*answers, strict=True))

    def _shared_numbers(self, states: Sequence[Packed]) -> list[int | None]:
        return [
            next((self._number(share, own) for share, own in enumerate(by_share) if own is not None), None)
            for by_share in zip(*self._each("numbers", states), strict=True)
        ]

    def _numbers(self, states: Sequence[Packed]) -> list[int | None]:
        return self._shared_numbers(states) if self.spread else super()._numbers(states)

    def _load(self, paths: Sequence[Path]) -> None:
        if not self.spread:
            return super()._load(paths)
        self._each("load", paths)
        self.spread = self._close_level()

    def _write(self, folder: Path, depth: int) -> list[Part]:
        if not self.spread:
            return super()._write(folder, depth)
        parts = self._each("write", folder, depth)
        if failure := next((part for part in parts if isinstance(part, str)), None):
            raise OSError(0, failure)
        return parts

    def _parents(self, depth: int, targets: set[Packed]) -> dict[Packed, Packed]:
        if not self.spread:
            return super()._parents(depth, targets)
        return {
            state: parent
            for found in reversed(self._each("parents", depth, targets))
            for state, parent in found.items()
        }
