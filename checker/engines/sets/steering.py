"""Starts a search by sets with a good order of levels, and ends it at a limit or a signal."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import closing, suppress
from functools import partial
from typing import TypeVar

from checker.engines.native.memory import used_bytes
from checker.engines.native.search import Cut, Limits, Progress
from checker.engines.native.threads import in_background, result_of
from checker.engines.sets.knowledge import subjects_of
from checker.engines.sets.ordering import better_order
from checker.engines.sets.search import SetSearch
from checker.engines.sets.spelling import Group, Spelling, State, groups_of
from checker.engines.sets.store import Stopped, Store
from checker.ir.nodes import Model

# Work is counted in results that the store works out, of which it does about five million a second.
_PILOTS = (2_000_000, 6_000_000)
_FREE_WORK = 300_000_000
# Each takes about a millisecond. A count of the members of a set, for one, has a case for each subset.
_MOST_PILOT_CASES, _MOST_CASES = 2_000, 20_000

_T = TypeVar("_T")


class Ended(Exception):
    def __init__(self, cut: Cut) -> None:
        self.cut = cut


class Steering:
    def __init__(
        self,
        model: Model,
        starts: Sequence[State],
        limits: Limits,
        work_per_state: float | None,
        on_progress: Callable[[Progress], None],
    ) -> None:
        """A search ends as too slow once it has done more than `work_per_state` for each state that it has found.

        With None it never does.
        """
        self._model, self._starts, self._limits = model, starts, limits
        self._work_per_state, self._on_progress = work_per_state, on_progress
        self._subjects = subjects_of(model)
        self._store: Store | None = None
        self._is_stopped, self._states = False, 0

    def run(self, use: Callable[[SetSearch], _T]) -> _T:
        """Gives `use` a search that is ready to run. Raises Ended if it cannot finish."""
        try:
            running = in_background(lambda: self._run(use))
            try:
                return result_of(running)
            except KeyboardInterrupt:
                self._is_stopped = True
                if self._store:
                    self._store.stop()
                wait([running])
                raise Ended(Cut.INTERRUPT) from None
        except MemoryError:
            raise Ended(Cut.MEMORY) from None
        finally:
            # Another search may need the memory.
            for subject in self._subjects:
                subject.cases.clear()
                subject.examples.clear()

    def _run(self, use: Callable[[SetSearch], _T]) -> _T:
        groups = groups_of(self._model)
        for most_work in _PILOTS:
            groups = self._reordered(groups, most_work)
        with closing(self._new_store()) as store:
            return use(SetSearch(store, Spelling(groups, joins=True), self._subjects, self._starts, self._pause))

    def _new_store(self) -> Store:
        self._store = Store(self._limits.memory)
        return self._store

    def _reordered(self, groups: list[Group], most_work: int) -> list[Group]:
        def pause(pilot: SetSearch) -> None:
            self._pause(pilot)
            if pilot.store.work > most_work or pilot.knowledge.cases > _MOST_PILOT_CASES:
                raise _PilotIsOver

        with closing(self._new_store()) as store:
            pilot = SetSearch(store, Spelling(groups, joins=False), self._subjects, self._starts, pause)
            with suppress(_PilotIsOver):
                for _ in pilot.run():
                    pass
            order = better_order(store.words, pilot.reached.name, pilot.spelling.levels, partial(self._pause, pilot))
        return [groups[level] for level in order]

    def _pause(self, search: SetSearch) -> None:
        if self._is_stopped:
            raise Stopped
        if self._limits.deadline is not None and time.monotonic() >= self._limits.deadline:
            raise Ended(Cut.TIME)
        if used_bytes() > self._limits.memory:
            raise MemoryError
        # A pilot may have got further than the search that follows it.
        self._states = max(self._states, search.states)
        if self._work_per_state is not None and (
            search.store.work > _FREE_WORK + self._work_per_state * self._states or search.knowledge.cases > _MOST_CASES
        ):
            raise Ended(Cut.SLOW)
        self._on_progress(Progress(len(search.generations), self._states, 0, by_sets=True))


class _PilotIsOver(Exception):
    pass
