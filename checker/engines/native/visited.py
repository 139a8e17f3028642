"""The states found so far, in breadth-first order."""

from array import array
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from checker.engines.native.index import LOW_HALF
from checker.engines.native.memory import Buffer, address_room, require_addresses, used_bytes
from checker.engines.native.parents import Parents
from checker.engines.native.pool import Pool
from checker.engines.native.quartering import SAMPLE, quarter_masks
from checker.engines.native.scanning import Compiled, Packed
from checker.engines.native.steps import EXTRA_WORDS
from checker.engines.native.table import QUARTERS, can_be_split

_FIRST_BITS = 12
_MOST_ITEMS = 1 << 31
# How full a hash table gets, and by how much it then grows. Beside split states it is much of the memory.
_ROOMY, _DENSE = (0.5, 2.0), (0.8, 1.5)
# States are first split when there are so many. The choice is reviewed each time that they have multiplied.
_SPLIT_FROM, _REVIEW_FACTOR = 1 << 17, 6
# Halves and quarters that take no more bytes than this for each state are not worth a review.
_CHEAP_PARTS = 2.5
# Another way to store the states is adopted if it takes at most this share of the memory.
_WORTHWHILE = 0.95
# Short enough for Ctrl-C to be noticed at once.
_CHUNK = 1 << 19


@dataclass
class _Store:
    """Whole states; or split states, their halves and their quarters."""

    pools: list[Pool]
    masks: "array[int]"

    @property
    def table(self) -> tuple[int, int, int]:
        states, halves, quarters = self.pools if self.masks else self.pools * 3
        return states.address, halves.address, quarters.address

    @property
    def bytes_without_table(self) -> int:
        return sum(pool.size_in_bytes for pool in self.pools) - 4 * self.pools[0].size


class Visited:
    def __init__(
        self, program: Compiled, initial: Sequence[Packed], memory_limit: int, keeps_parents: bool = True
    ) -> None:
        """The initial states must differ, and keep their order. Parents can be kept only if they never decrease."""
        self._program, self._words, self._memory_limit = program, program.words, memory_limit
        self._store = _Store([self._new_pool(self._words, 1 << _FIRST_BITS - 1, _ROOMY[0])], array("Q"))
        self._parents = Parents() if keeps_parents else None
        self._review_at = _SPLIT_FROM
        self.roots = len(initial)
        if initial:
            first = Buffer(self.roots * (self._words + EXTRA_WORDS))
            first.items[:] = array("Q", (word for state in initial for word in (*state, *[0] * EXTRA_WORDS)))
            self.insert(first, self.roots)

    @property
    def count(self) -> int:
        return self._store.pools[0].count

    @property
    def table(self) -> tuple[int, int, int]:
        """Valid for as long as the current `buffers` are kept alive."""
        return self._store.table

    def without_entries(self) -> tuple[tuple[int, int, int], object]:
        """A table with the same states, in which no look-up finds one, and what has to be kept alive for it."""
        states, *parts = self._store.pools
        blind = _Store([Pool(states.words, states.items, states.count, 1, 1), *parts], self._store.masks)
        return blind.table, blind

    @property
    def buffers(self) -> object:
        return tuple(self._store.pools)

    @property
    def size_in_bytes(self) -> int:
        return sum(pool.size_in_bytes for pool in self._store.pools) + (self.count // 4 if self._parents else 0)

    @property
    def words(self) -> list[memoryview]:
        """Of the whole states; or of the split states, the halves and the quarters."""
        return [pool.items.items[: pool.count * pool.words] for pool in self._store.pools]

    def state(self, number: int) -> Packed:
        if not self._store.masks:
            return tuple(self._store.pools[0][number])
        states, halves, quarters = self._store.pools
        parts = (quarters[part] for half in _pair(states[number][0]) for part in _pair(halves[half][0]))
        return tuple(map(sum, zip(*parts, strict=True)))

    def path_to(self, number: int) -> list[int]:
        """The states of a shortest path, from an initial one."""
        assert self._parents
        return self._parents.path_to(number, self.roots)

    def insert(self, candidates: Buffer, number: int) -> None:
        """Raises MemoryError if there is no room for them all. After Ctrl-C, states can be read but not looked up."""
        done = 0
        while True:
            store, parents = self._store, self._parents
            if parents:
                parents.reserve(store.pools[0].capacity)
            buffers = store.masks.buffer_info()[0], parents.address if parents else 0, candidates.address
            if (done := self._program.library["insert"](*store.table, *buffers, done, number)) == number:
                return
            self._make_room()

    def check_memory(self, wanted: int = 0) -> None:
        require_addresses(wanted)
        if used_bytes() + wanted > self._memory_limit:
            raise MemoryError

    def _make_room(self) -> None:
        states, *parts = self._store.pools
        is_full = states.count == states.capacity
        # Items move only together with the table of states, so a worker's old table never leads beyond its old items.
        if not is_full and not any(_is_nearly_full(pool) and self._must_move(pool) for pool in parts):
            self._grow_parts(self._store)
            return
        load, growth = _DENSE if parts else _ROOMY
        larger = self._larger(states, load, growth if is_full else 1)
        # A worker that misses a state in the old table only passes on a candidate too many.
        states.entries.release()
        self._store = _Store([larger, *parts], self._store.masks)
        del states, larger
        try:
            self._grow_parts(self._store)
            if is_full and can_be_split(self._words) and self.count >= self._review_at:
                self._review()
        except MemoryError:
            self._refill("refill", self.table, self.count)
            raise
        self._refill("refill", self.table, self.count)

    def _grow_parts(self, store: _Store) -> None:
        for position, refill in zip(range(1, len(store.pools)), ("refill_halves", "refill"), strict=False):
            if _is_nearly_full(pool := store.pools[position]):
                larger = self._larger(pool, *_DENSE, spare=QUARTERS)
                pool.entries.release()
                self._refill(refill, (larger.address,) * 3, larger.count)
                store.pools[position] = larger

    def _refill(self, function: str, table: tuple[int, ...], count: int) -> None:
        for first in range(0, count, _CHUNK):
            self._program.library[function](*table, first, min(first + _CHUNK, count))

    def _review(self) -> None:
        """Stores the states in another way if that is smaller. The table of states is empty meanwhile."""
        count = self.count
        self._review_at = count * _REVIEW_FACTOR
        if self._store.masks and self._store.bytes_without_table <= (8 + _CHEAP_PARTS) * count:
            return
        sample = [self.state(number) for number in range(0, count, count // SAMPLE | 1)]
        masks = array("Q", quarter_masks(self._program.field_groups, sample))
        for way in [array("Q")] * self._is_wasteful() + [masks] * (masks != self._store.masks):
            with suppress(MemoryError):  # the search may still fit as it is
                self._store = self._copied(way) or self._store

    def _is_wasteful(self) -> bool:
        """Whether whole states would take less."""
        return self._store.bytes_without_table * _WORTHWHILE > 8 * self._words * self.count

    def _copied(self, masks: "array[int]") -> _Store | None:
        count, most = self.count, self._store.bytes_without_table * _WORTHWHILE
        load, growth = _DENSE if masks else _ROOMY
        pools = [self._new_pool(1 if masks else self._words, int(count * growth) + 1, load)]
        if masks:
            pools += [self._new_pool(words, QUARTERS + count // 256, load) for words in (1, self._words)]
        store = _Store(pools, masks)
        while pools[0].count < count:
            self._grow_parts(store)
            last = min(pools[0].count + _CHUNK, count)
            self._program.library["copy"](*store.table, masks.buffer_info()[0], *self.table, last)
            self.check_memory()
            if store.bytes_without_table > most:
                return None
        # Its table is yet to be filled.
        self.check_memory(4 * pools[0].size - self._store.bytes_without_table)
        return store

    def _most(self, words: int) -> int:
        return min(self._memory_limit // (8 * words) + 1, _MOST_ITEMS)

    def _new_pool(self, words: int, capacity: int, load: float) -> Pool:
        """Addresses for all the items are taken at once where that is free. Otherwise the items move as they grow."""
        capacity = min(capacity, _MOST_ITEMS)
        if address_room() is None:
            with suppress(MemoryError):
                return Pool(words, Buffer(max(capacity, self._most(words)) * words), 0, capacity, load)
        require_addresses(capacity * 8 * (words + 1))
        return Pool(words, Buffer(capacity * words), 0, capacity, load)

    def _capacity_after(self, pool: Pool, growth: float, spare: int) -> int:
        return max(pool.capacity, min(int(pool.capacity * growth) + spare, self._most(pool.words)))

    def _must_move(self, part: Pool) -> bool:
        return self._capacity_after(part, _DENSE[1], QUARTERS) * part.words > len(part.items.items)

    def _larger(self, pool: Pool, load: float, growth: float, spare: int = 0) -> Pool:
        """With an empty hash table, which the caller fills once it has released the old one."""
        capacity, words, items = self._capacity_after(pool, growth, spare), pool.words, pool.items
        if capacity < pool.count + max(spare, 1):
            raise MemoryError
        table = 4 * int(capacity / load)
        require_addresses(table)
        self.check_memory(table - 4 * pool.size)
        if capacity * words > len(items.items):
            # Each move of a part costs a new table of states, so parts move seldom.
            room = capacity * words * (4 if spare else 1)
            require_addresses(8 * room + table)
            self.check_memory(8 * words * pool.count)
            items = Buffer(room)
            for first in range(0, pool.count * words, _CHUNK):
                span = slice(first, min(first + _CHUNK, pool.count * words))
                items.items[span] = pool.items.items[span]
        return Pool(words, items, pool.count, capacity, load)


def _is_nearly_full(part: Pool) -> bool:
    return part.count + QUARTERS > part.capacity


def _pair(word: int) -> tuple[int, int]:
    return word & LOW_HALF, word >> 32
