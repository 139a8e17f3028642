"""A search that saves each level, and takes a saved one in place of expanding the level before it.

Parents are not saved. A path is found by expanding each earlier level again, until a state leads to the one wanted.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from checker.engines.checkpoints.digest import digest_of
from checker.engines.checkpoints.files import Checkpoint, Level, Part, part_name, read_part, write_part
from checker.engines.native.assembler import ONES
from checker.engines.native.program import Packed, Program
from checker.engines.native.rows import Rows
from checker.engines.native.search import Cut, Limits, Progress, Search
from checker.engines.native.steps import Slots
from checker.engines.native.visited import Visited
from checker.language.definition import Property
from checker.language.errors import InternalError, UsageError
from checker.language.starts import Start

_STATES_TO_TRY = 20


class Saving(NamedTuple):
    folder: Path
    # For a message about a checkpoint of another model.
    configuration: str


class SavedSearch(Search):
    def __init__(
        self,
        program: Program,
        starts: Sequence[Start],
        moves: int,
        limits: Limits,
        reduced: bool,
        saving: Saving | None,
    ) -> None:
        super().__init__(program, starts, moves, limits, reduced)
        self._checkpoint: Checkpoint | None = None
        self._has_parents, self._saves, self._is_restored = True, saving is not None, False
        self._paths: dict[int, list[Packed]] = {}
        if saving:
            digest = digest_of(program, self.roots, self.is_reduced)
            self._checkpoint = Checkpoint(saving.folder, digest, saving.configuration)
            if self._checkpoint.has_levels:
                self._has_parents = False
                self.visited = Visited(program, list(self.roots), limits.memory, keeps_parents=False)

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self.program, self.visited, self.is_reduced)

    def close(self) -> None:
        if self._checkpoint:
            self._checkpoint.close()

    def _expand(self, pool: ThreadPoolExecutor, expands: bool, on_progress: Callable[[Progress], None]) -> Cut | None:
        depth, checkpoint = self.covered_depth + 1, self._checkpoint
        level = checkpoint.level(depth + 1) if checkpoint and expands else None
        self._is_restored = level is not None
        if checkpoint and level:
            self._restore(checkpoint, level)
            on_progress(Progress(depth, self.count, self.transitions))
            return None
        if checkpoint and checkpoint.damage and self._saves and not self.remarks:
            self.remarks.append(f"{checkpoint.damage}, so the search went on from the level before it.")
        return self._search_level(pool, expands, on_progress)

    def _search_level(
        self, pool: ThreadPoolExecutor, expands: bool, on_progress: Callable[[Progress], None]
    ) -> Cut | None:
        return super()._expand(pool, expands, on_progress)

    def _restore(self, checkpoint: Checkpoint, level: Level) -> None:
        paths, before = [checkpoint.folder / part.file for part in level.parts], self.count
        for block in islice(read_part(paths[0], self.program.words), 1):
            tried = map(tuple, self._rows.block_of(block)[:_STATES_TO_TRY].tolist())
            if any(self.program.stored(state, self.is_reduced) != state for state in tried):
                raise UsageError(f"{paths[0]} has states in a form that this search does not store")
        self._load(paths)
        numbers = self._numbers(list(level.firsts.values()))
        if self.count - before != sum(part.states for part in level.parts) or None in numbers:
            raise UsageError(
                f"level {level.depth} of the checkpoint {checkpoint.folder} does not follow from the one before"
            )
        for slot, number in zip(level.firsts, numbers, strict=True):
            assert number is not None
            self._first[slot] = number
        self.transitions, self.resumed_at_depth = level.transitions, level.depth

    def _load(self, paths: Sequence[Path]) -> None:
        for path in paths:
            for block in read_part(path, self.program.words):
                self._rows.add(self._rows.block_of(block))

    def _numbers(self, states: Sequence[Packed]) -> list[int | None]:
        return self._rows.numbers(states)

    def _level_found(self) -> None:
        if self._checkpoint and self._saves and not self._is_restored:
            self._save(self._checkpoint)
        # Now, so that a search which is stopped has its traces at once.
        if not self._has_parents:
            self._find_paths(self._reported())

    def _save(self, checkpoint: Checkpoint) -> None:
        depth = self.covered_depth + 1
        new = {slot: n for slot, n in enumerate(self._first) if slot and n != ONES and self.depth_of(n) == depth - 1}
        try:
            checkpoint.clear_from(depth)
            parts = self._write(checkpoint.folder, depth)
            checkpoint.save(Level(depth, parts, self.transitions, {slot: self.state(n) for slot, n in new.items()}))
        except OSError as error:
            self._saves = False
            self.remarks.append(
                f"The checkpoint ends at depth {depth - 1}: cannot write to {checkpoint.folder}: {error.strerror}."
            )
            with suppress(OSError):
                checkpoint.clear_from(depth)

    def _write(self, folder: Path, depth: int) -> list[Part]:
        blocks = (block.tobytes() for block in self._rows.blocks(self.span(depth)))
        return [write_part(folder / part_name(depth, 0), blocks, self.program.words)]

    def _reported(self) -> list[int]:
        """The states to which a run will want a trace."""
        events: list[Property | int] = [
            Slots.BOUND,
            Slots.STEP_ERROR,
            Slots.STATE_ERROR,
            *(check.property for check in self.program.model.checks),
        ]
        return [number for event in events if (number := self.first(event)) is not None]

    def path(self, number: int) -> list[Packed]:
        if self._has_parents:
            return super().path(number)
        if number not in self._paths:
            self._find_paths([number, *self._reported()])
        return self._paths[number]

    def _find_paths(self, numbers: Iterable[int]) -> None:
        """In one pass for all of them."""
        backwards = {number: [self.state(number)] for number in numbers if number not in self._paths}
        for depth in range(max(map(self.depth_of, backwards), default=0), 0, -1):
            open_paths = [path for number, path in backwards.items() if self.depth_of(number) >= depth]
            parents = self._parents(depth - 1, {path[-1] for path in open_paths})
            for path in open_paths:
                if path[-1] not in parents:
                    raise InternalError(f"a stored state at depth {depth} has no parent")
                path.append(parents[path[-1]])
        self._paths |= {number: path[::-1] for number, path in backwards.items()}

    def _parents(self, depth: int, targets: set[Packed]) -> dict[Packed, Packed]:
        return self._rows.parents(self.span(depth), targets, next(iter(self.roots)))
