"""Diagrams as Python objects, and the memory that they live in."""

import itertools
import random
from array import array
from collections.abc import Iterable, Sequence
from functools import cache
from weakref import WeakSet

from checker.engines.native.index import LOW_HALF
from checker.engines.native.jit import Library
from checker.engines.native.memory import Buffer, require_addresses, used_bytes
from checker.engines.sets import nodes, rewriting
from checker.engines.sets.nodes import ACCEPT, EMPTY, FAILED, FIRST_NODE, TOP

# In words. A name has 32 bits.
_LEAST_ROOM, _MOST_ROOM = 1 << 18, 1 << 32
_SCRATCH_WORDS, _LABEL_WORDS = 1 << 23, 1 << 21
# For each word of room: itself, half a slot of the table, and an eighth of a remembered result.
_BYTES_A_WORD = 8 + 4 + 2
# Collecting forgets every result, so it should be rare.
_ROOM_FOR_A_LIVE_WORD = 128


class Stopped(Exception):
    """Another thread has called `stop`."""


class Diagram:
    """Its name changes whenever the store is collected."""

    __slots__ = ("__weakref__", "_store", "name")

    def __init__(self, store: "Store", name: int) -> None:
        self._store, self.name = store, name

    def __bool__(self) -> bool:
        return self.name != EMPTY

    def is_same(self, other: "Diagram") -> bool:
        return self.name == other.name

    def __or__(self, other: "Diagram") -> "Diagram":
        return self._store.apply("union", self, other)

    def __sub__(self, other: "Diagram") -> "Diagram":
        return self._store.apply("difference", self, other)

    def image(self, rule: "Diagram") -> "Diagram":
        return self._store.apply("image", self, rule)

    def outside(self, guard: "Diagram") -> "Diagram":
        return self._store.apply("outside", self, guard)

    def leading_to(self, targets: "Diagram", rule: "Diagram") -> "Diagram":
        return self._store.apply("sources", self, targets, rule)

    def count(self) -> int:
        """At most MOST_COUNTED."""
        return self._store.call("count", self)

    def __contains__(self, word: Iterable[int]) -> bool:
        name = self.name
        for symbol in word:
            name = self._store.child(name, symbol)
        return name == ACCEPT

    def pick(self, chance: random.Random) -> list[int]:
        word, name, words = [], self.name, self._store.words
        while name != ACCEPT:
            edge = words[name + 1 + chance.randrange(words[name])]
            word.append(edge >> 32)
            name = edge & LOW_HALF
        return word


@cache
def _library() -> Library:
    return Library([function.code for function in rewriting.functions()], optimize=True)


class Store:
    """A MemoryError or Stopped may leave it unusable."""

    def __init__(self, memory_limit: int) -> None:
        self._library, self._memory_limit, self._is_stopped = _library(), memory_limit, False
        self._live = WeakSet[Diagram]()
        require_addresses(8 * (_SCRATCH_WORDS + _LABEL_WORDS))
        self._header, self._scratch = Buffer(nodes.HEADER_WORDS), Buffer(_SCRATCH_WORDS)
        self._labels = Buffer(_LABEL_WORDS)
        self._places: dict[tuple[int, ...], int] = {}
        self._next_place = rewriting.LABEL_WORDS
        self._header.items[nodes.LABELS] = self._labels.address
        self._header.items[nodes.SCRATCH_END] = self._scratch.address + 8 * (_SCRATCH_WORDS - 1)
        self._nodes, self._tables = Buffer(1), list[Buffer]()
        self._room = 0
        self._move_to(_LEAST_ROOM)
        self.empty, self.accept = Diagram(self, EMPTY), Diagram(self, ACCEPT)

    @property
    def words(self) -> memoryview:
        return self._nodes.items

    @property
    def work(self) -> int:
        """How many results have been worked out."""
        return self._header.items[nodes.WORK]

    @property
    def size_in_bytes(self) -> int:
        return 8 * (self._header.items[TOP] + sum(len(table.items) for table in self._tables))

    def stop(self) -> None:
        self._is_stopped = True
        self._header.items[FAILED] = 1

    def close(self) -> None:
        """Its diagrams refer to it and it to them, so the memory would not be freed at once."""
        self._nodes, self._tables = Buffer(1), []

    def place_of(self, *words: int) -> int:
        """Of a label, or of several symbols."""
        if (place := self._places.get(words)) is None:
            place = self._places[words] = self._next_place
            self._next_place += len(words)
            if self._next_place > _LABEL_WORDS:
                raise MemoryError
            self._labels.items[place : self._next_place] = array("Q", words)
        return place

    def node(self, *edges: tuple[int, Diagram]) -> Diagram:
        for attempt in itertools.count():
            present = [symbol << 32 | child.name for symbol, child in edges if child]
            self._scratch.items[: len(present)] = array("Q", present)
            name = self._run("gather", len(present))
            if not self._has_failed(attempt):
                break
        return self._kept(name)

    def chain(self, symbols: Sequence[int], last: Diagram) -> Diagram:
        for symbol in reversed(symbols):
            last = self.node((symbol, last))
        return last

    def child(self, name: int, symbol: int) -> int:
        return self._run("child", name, symbol)

    def apply(self, function: str, *operands: Diagram) -> Diagram:
        return self._kept(self.call(function, *operands))

    def call(self, function: str, *operands: Diagram) -> int:
        for attempt in itertools.count():
            result = self._run(function, *(operand.name for operand in operands))
            if not self._has_failed(attempt):
                break
        return result

    def _run(self, function: str, *operands: int) -> int:
        return self._library[function](self._header.address, self._scratch.address, *operands)

    def _kept(self, name: int) -> Diagram:
        self._live.add(diagram := Diagram(self, name))
        return diagram

    def _has_failed(self, attempt: int) -> bool:
        """If so, it makes room: by collecting, and the next time by growing."""
        if not self._header.items[FAILED]:
            return False
        earlier = self._room
        self._move_to(earlier)
        live = self._header.items[TOP]
        wanted = max(earlier << bool(attempt), 1 << (live * _ROOM_FOR_A_LIVE_WORD).bit_length() - 1)
        words = max(1, (self._memory_limit - used_bytes()) // _BYTES_A_WORD)
        if (room := min(wanted, 1 << words.bit_length() - 1, _MOST_ROOM)) > earlier:
            self._move_to(room)
        # With so little left, a search would do nothing but collect.
        elif attempt or 2 * live > earlier:
            raise MemoryError
        return True

    def _move_to(self, room: int) -> None:
        """Copies the live diagrams to new memory."""
        header, old = self._header.items, self._nodes
        self._tables.clear()
        require_addresses(room * _BYTES_A_WORD)
        sizes = room, room // 2, room // 4, 2 << rewriting.MATCH_BITS
        self._nodes, *self._tables = (Buffer(words).prefer_huge_pages() for words in sizes)
        for word, buffer in enumerate((self._nodes, *self._tables)):
            header[word] = buffer.address
        header[nodes.OLD_NODES], header[TOP], header[FAILED] = old.address, FIRST_NODE, 0
        # The merging of two nodes reads one word past the end of each.
        header[nodes.LIMIT], header[nodes.FREE_SLOTS] = room - 2, room * 3 // 8
        header[nodes.TABLE_MASK], header[nodes.RESULTS_MASK] = room // 2 - 1, room // 8 - 1
        self._room = room
        # In a fixed order, so that the work is the same in every run.
        for diagram in sorted(self._live, key=lambda diagram: diagram.name):
            diagram.name = self._run("move", diagram.name)
        if self._is_stopped:
            raise Stopped
        if header[FAILED]:
            raise MemoryError
