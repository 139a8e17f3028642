"""A worker's own memory: lines that hold its recent successors, and then the memo of `expand`.

Only the first lines start out with a known state. The others are zero, and that matches nothing: the state of all zeros
has the hash 0, and so the first line.
"""

from checker.engines.native.assembler import WORD, Array, Code, Int, Reg

RECENT_BITS = 14
# More lines pay once the table is far larger than the processor's caches.
_MOST_WORDS = 6 << 17
_MANY_STATES = 1 << 18


def _most_bits(words: int) -> int:
    return max(RECENT_BITS, (_MOST_WORDS // words).bit_length() - 1)


def further_words(words: int) -> int:
    """Between the first lines and the memo."""
    return (words << _most_bits(words)) - (words << RECENT_BITS)


class Recent:
    def __init__(self, code: Code, memory: Array, words: int, states: Int) -> None:
        self._memory, self._words = memory, words
        most = _most_bits(words)
        self._shift = code.select(code.below(states, _MANY_STATES), WORD - RECENT_BITS, WORD - most)
        self.memo = memory.at(words << most)

    def line(self, hashed: Reg) -> Array:
        return self._memory.at((hashed >> self._shift) * self._words)

    def prefetch(self, hashed: Reg) -> None:
        line = self.line(hashed)
        # Lines of one or two words never cross a line of the processor's cache.
        for word in sorted({*range(0, self._words, 8), self._words - 1} if self._words > 2 else {0}):
            line.prefetch(word)
