"""The states found so far, in breadth-first order."""

from array import array
from collections.abc import Sequence
from contextlib import suppress

from checker.engines.native.memory import Buffer, address_room, require_addresses, used_bytes
from checker.engines.native.program import Packed, Program
from checker.engines.native.steps import EXTRA_WORDS

_MAX_LOAD = 0.5
_FIRST_BITS, _MAX_BITS = 12, 32
# Short enough for Ctrl-C to be noticed at once.
_REFILL_CHUNK = 1 << 21


class Visited:
    def __init__(self, program: Program, initial: Sequence[Packed], memory_limit: int) -> None:
        """The initial states must differ, and keep their order."""
        self._program, self._words, self._memory_limit = program, program.layout.words, memory_limit
        self._room = min(memory_limit // (8 * self._words + 4) + 1, int(_MAX_LOAD * (1 << _MAX_BITS)))
        # Addresses for all the states are taken at once where that is free. Otherwise the states move as they grow.
        self._states, self._parents = self._arrays(min(self._room, 1 << _FIRST_BITS))
        if address_room() is None:
            with suppress(MemoryError):
                self._states, self._parents = self._arrays(self._room)
        self._entries, self._bits = Buffer(1 << _FIRST_BITS, "I"), _FIRST_BITS
        self.count = 0
        self.roots = len(initial)
        first = Buffer(self.roots * (self._words + EXTRA_WORDS))
        first.items[:] = array("Q", (word for state in initial for word in (*state, *[0] * EXTRA_WORDS)))
        self.insert(first, self.roots)

    def _arrays(self, states: int) -> tuple[Buffer, Buffer]:
        return Buffer(states * self._words), Buffer(states, "I")

    @property
    def table(self) -> tuple[int, int, int]:
        """Valid for as long as the current `buffers` are kept alive."""
        return self._states.address, self._entries.address, self._bits

    @property
    def buffers(self) -> tuple[Buffer, Buffer]:
        return self._states, self._entries

    def insert(self, candidates: Buffer, number: int) -> None:
        """Raises MemoryError, with nothing inserted, if there is no room."""
        if self.count + number > self._room:
            raise MemoryError
        if self.count + number > _MAX_LOAD * (1 << self._bits):
            self._grow(self.count + number)
        insert = self._program.library["insert"]
        self.count = insert(*self.table, self._parents.address, self.count, candidates.address, number)

    def check_memory(self, wanted: int = 0) -> None:
        require_addresses(wanted)
        if used_bytes() + wanted > self._memory_limit:
            raise MemoryError

    def _grow(self, states: int) -> None:
        bits = int(states / _MAX_LOAD).bit_length()
        self.check_memory(4 << bits)
        entries, stored, parents = Buffer(1 << bits, "I").prefer_huge_pages(), self._states, self._parents
        # States move only together with the table, so a worker's old table never leads beyond its old states.
        if (capacity := min(int(_MAX_LOAD * (1 << bits)), self._room)) > len(parents.items):
            require_addresses(capacity * (8 * self._words + 4))
            self.check_memory(self.count * (8 * self._words + 4))
            stored, parents = self._arrays(capacity)
        if bits > 20:
            stored.prefer_huge_pages()
        for first in range(0, self.count, _REFILL_CHUNK):
            last = min(first + _REFILL_CHUNK, self.count)
            if stored is not self._states:
                words = slice(first * self._words, last * self._words)
                stored.items[words], parents.items[first:last] = (
                    self._states.items[words],
                    self._parents.items[first:last],
                )
            self._program.library["refill"](stored.address, entries.address, bits, first, last)
        self._states, self._parents, self._entries, self._bits = stored, parents, entries, bits

    @property
    def size_in_bytes(self) -> int:
        return self.count * (8 * self._words + 4) + (4 << self._bits)

    @property
    def words(self) -> memoryview:
        return self._states.items[: self.count * self._words]

    def state(self, number: int) -> Packed:
        return tuple(self._states.items[number * self._words : (number + 1) * self._words])

    def path_to(self, number: int) -> list[int]:
        """The states of a shortest path, from an initial one."""
        path = [number]
        while path[-1] >= self.roots:
            path.append(self._parents.items[path[-1]])
        return path[::-1]
