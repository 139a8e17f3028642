"""Generates the code that looks items up in a pool: an array of distinct items, and a hash table over it.

The open-addressed table holds 32-bit entries: an item's number plus one, and spare bits of its hash that save most
comparisons.
"""

from collections.abc import Sequence

from checker.engines.native.assembler import Array, Int, Reg

# The words of a pool's header. Only the count ever changes.
ITEMS, ENTRIES, SIZE, MASK, CAPACITY, COUNT, HEADER_WORDS = range(7)
LOW_HALF = 0xFFFFFFFF


def pointer_in(header: Array, word: int) -> Reg:
    return header.pointer.code.value(f"inttoptr i64 {header[word].name} to ptr", "ptr")


class Index:
    def __init__(self, header: Reg, words: int) -> None:
        self._code, self._words, self.header = header.code, words, Array(header)
        self.items = Array(pointer_in(self.header, ITEMS))
        self._entries = Array(pointer_in(self.header, ENTRIES), 32)
        self._size, self._mask = self.header[SIZE], self.header[MASK]

    def item(self, number: Int) -> Array:
        return self.items.at(number * self._words)

    def _home(self, hashed: Reg) -> Reg:
        return (hashed >> 32) * self._size >> 32

    def _after(self, slot: Reg) -> Reg:
        return self._code.select(self._code.equal(slot + 1, self._size), 0, slot + 1)

    def _tag(self, hashed: Reg) -> Reg:
        return hashed & LOW_HALF & ~self._mask

    def prefetch_entry(self, hashed: Reg) -> None:
        self._entries.prefetch(self._home(hashed))

    def find(self, item: Sequence[Reg], hashed: Reg, found: str) -> tuple[Reg, Array]:
        """Jumps to `found`, or returns the free slot. The array then holds the item's number."""
        code, tag = self._code, self._tag(hashed)
        slot, number = code.cell(self._home(hashed)), code.array(1)
        with code.forever() as missing:
            entry = self._entries.load(slot.value, shared=True)
            code.jump_if(code.equal(entry, 0), missing)
            with code.when(code.equal(entry & ~self._mask, tag)):
                number[0] = (entry & self._mask) - 1
                code.jump_if(~code.differ(self.item(number[0]).read(self._words), item), found)
            slot.value = self._after(slot.value)
        return slot.value, number

    def free_slot(self, hashed: Reg) -> Reg:
        code = self._code
        slot = code.cell(self._home(hashed))
        with code.forever() as free:
            code.jump_if(code.equal(self._entries[slot.value], 0), free)
            slot.value = self._after(slot.value)
        return slot.value

    def publish(self, slot: Reg, hashed: Reg, number: Int) -> None:
        self._entries.store(slot, self._tag(hashed) | number + 1, shared=True)
