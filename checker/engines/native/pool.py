"""The memory of a pool, whose code is in `index.py`."""

import math
from array import array

from checker.engines.native.index import COUNT, HEADER_WORDS
from checker.engines.native.memory import Buffer

_HUGE_PAGES_FROM_ITEMS = 1 << 19


class Pool:
    """Its size is fixed, so a worker can go on with it while a larger one takes its place."""

    def __init__(self, words: int, items: Buffer, count: int, capacity: int, load: float) -> None:
        """The hash table starts empty, even if there are items."""
        self.words, self.items, self.capacity = words, items, capacity
        self.size = math.ceil(capacity / load)
        self.entries, self._header = Buffer(self.size, "I").prefer_huge_pages(), Buffer(HEADER_WORDS)
        mask = (1 << capacity.bit_length()) - 1
        self._header.items[:] = array("Q", [items.address, self.entries.address, self.size, mask, capacity, count])
        self.address = self._header.address
        if capacity > _HUGE_PAGES_FROM_ITEMS:
            items.prefer_huge_pages()

    @property
    def count(self) -> int:
        return self._header.items[COUNT]

    @property
    def size_in_bytes(self) -> int:
        return 8 * self.words * self.count + 4 * self.size

    def __getitem__(self, number: int) -> memoryview:
        return self.items.items[number * self.words : (number + 1) * self.words]
