"""One worker's share of the visited states, and the native search over it. One thread runs all of this."""

from collections.abc import Sequence
from pathlib import Path

from checker.engines.checkpoints.files import Part, part_name, read_part, write_part
from checker.engines.cluster.blueprint import Blueprint
from checker.engines.cluster.routing import Outboxes
from checker.engines.native.memory import Buffer, used_bytes
from checker.engines.native.program import Packed
from checker.engines.native.rows import Rows
from checker.engines.native.scanning import Scanner, chunk_states, empty_report, merged_reports, successor_words
from checker.engines.native.steps import EXTRA_WORDS
from checker.engines.native.visited import Visited

Batch = tuple[int, bytes]


class Share:
    """States are named by their number within the share."""

    def __init__(self, blueprint: Blueprint, share: int, shares: int, memory: int) -> None:
        self._blueprint, self._share, self._shares = blueprint, share, shares
        self._scanner = Scanner(blueprint, blueprint.seed, blueprint.is_reduced)
        self.visited = Visited(blueprint, [], memory, keeps_parents=False)
        self._rows = Rows(blueprint, self.visited, blueprint.is_reduced)
        self._chunk = chunk_states(blueprint)
        self._out = Buffer(successor_words(blueprint, self._chunk))
        most = len(self._out.items) // (blueprint.words + EXTRA_WORDS)
        self._outboxes = Outboxes(blueprint.seed, share, shares, most, memory)
        # Where each level starts, and where the last one that is closed ends.
        self._bounds = [0]
        self._next, self.report = 0, empty_report(blueprint)
        self.sent_bytes = self.received_bytes = 0

    def adopt(self, states: bytes) -> None:
        """Keeps its own, of states that every share is given."""
        self._rows.add(self._rows.block_of(states), self._share, self._shares)

    def load(self, paths: Sequence[Path]) -> None:
        for path in paths:
            for block in read_part(path, self._blueprint.words):
                self.adopt(block)

    def receive(self, states: bytes) -> None:
        self._rows.add(self._rows.block_of(states))
        self.received_bytes += len(states)

    def close_level(self) -> tuple[int, int, int, int, int]:
        """The share's states, their size in bytes, the bytes that it has sent and received, and the memory in use."""
        self._next, self.report = self._bounds[-1], empty_report(self._blueprint)
        self._bounds.append(self.visited.count)
        return self.visited.count, self.visited.size_in_bytes, self.sent_bytes, self.received_bytes, used_bytes()

    def _span(self, depth: int) -> tuple[int, int]:
        return self._bounds[depth], self._bounds[depth + 1]

    @property
    def left(self) -> int:
        """The states of the last closed level that are yet to be expanded."""
        return self._bounds[-1] - self._next

    def expand_some(self, expands: bool) -> list[Batch]:
        """The batches that are ready, each with its owner. The last call of a level gives all that remain."""
        span = self._next, self._next + min(self._chunk, self.left)
        found, report = self._scanner.scan(self.visited.table, span, self._out, expands)
        self._next, self.report = span[1], merged_reports(self.report, report)
        self.visited.insert(self._out, self._outboxes.route(self._out, found))
        self.visited.check_memory()
        batches = list(self._outboxes.batches(everything=not self.left))
        self.sent_bytes += sum(len(states) for _, states in batches)
        return batches

    def write(self, folder: Path, depth: int) -> Part | str:
        """Or why it cannot, which is no loss of the share."""
        blocks = (block.tobytes() for block in self._rows.blocks(self._span(depth)))
        try:
            return write_part(folder / part_name(depth, self._share), blocks, self._blueprint.words)
        except OSError as error:
            return str(error.strerror)

    def state(self, number: int) -> Packed:
        return self.visited.state(number)

    def numbers(self, states: Sequence[Packed]) -> list[int | None]:
        return self._rows.numbers(states)

    def parents(self, depth: int, targets: set[Packed]) -> dict[Packed, Packed]:
        return self._rows.parents(self._span(depth), targets, self._blueprint.seed)

    def foreign_successors(self, number: int) -> list[Packed]:
        """Those that this share lacks."""
        scanner = Scanner(self._blueprint, self._blueprint.seed, self._blueprint.is_reduced)
        return scanner.unknown_successors(self.visited.table, number)
