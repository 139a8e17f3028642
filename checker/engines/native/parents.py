"""The parent of each state, in two bits.

In breadth-first order parents never decrease. So state n sets the bit n + parent, which is then the n-th that is set.
"""

from checker.engines.native.memory import Buffer

_BLOCK_WORDS = 512


class Parents:
    def __init__(self) -> None:
        self._bits = Buffer(1)

    @property
    def address(self) -> int:
        return self._bits.address

    def reserve(self, states: int) -> None:
        if (words := states // 32 + 1) > len(self._bits.items):
            larger = Buffer(words)
            larger.items[: len(self._bits.items)] = self._bits.items
            self._bits = larger

    def path_to(self, number: int, roots: int) -> list[int]:
        """It counts the bits once on the way to the state, and then goes back."""
        # The bits that are set in the blocks before this one.
        block, before = 0, 0
        while before + (inside := self._block(block).bit_count()) <= number:
            block, before = block + 1, before + inside
            if block * _BLOCK_WORDS >= len(self._bits.items):
                raise IndexError(number)
        path = [number]
        while (state := path[-1]) >= roots:
            while before > state:
                block -= 1
                before -= self._block(block).bit_count()
            path.append(block * _BLOCK_WORDS * 64 + _position(self._block(block), state - before) - state)
        return path[::-1]

    def _block(self, block: int) -> int:
        return int.from_bytes(self._bits.items[block * _BLOCK_WORDS : (block + 1) * _BLOCK_WORDS], "little")


def _position(bits: int, rank: int) -> int:
    """Of the set bit that has `rank` set bits below it."""
    position = 0
    while (half := bits.bit_length() // 2) > 0:
        low = bits & (1 << half) - 1
        if rank < low.bit_count():
            bits = low
        else:
            bits, rank, position = bits >> half, rank - low.bit_count(), position + half
    return position
