"""Sorts successors by the share that owns them, and drops those that were sent before."""

from array import array
from collections.abc import Iterator
from functools import cache

from checker.engines.native.assembler import Array, Code, hash_of
from checker.engines.native.jit import Library
from checker.engines.native.memory import Buffer
from checker.engines.native.program import Packed
from checker.engines.native.rows import owner_of
from checker.engines.native.steps import EXTRA_WORDS, HASH

# Dask moves large messages best. All of a worker's outboxes together stay within a share of its memory.
_BATCH_BYTES, _SMALLEST_BATCH, _OUTBOX_SHARE = 16 << 20, 1 << 16, 1 / 64
_SENT_BYTES, _SENT_SHARE = 128 << 20, 1 / 16
_LOOK_AHEAD = 16


class Outboxes:
    def __init__(self, seed: Packed, share: int, shares: int, most_at_once: int, memory: int) -> None:
        self._words, self._share, self._shares = len(seed), share, shares
        row = 8 * self._words
        self._batch = max(_SMALLEST_BATCH, min(_BATCH_BYTES, int(memory * _OUTBOX_SHARE) // shares)) // row
        self._room = self._batch + most_at_once
        self._boxes, self._fills = Buffer(shares * self._room * self._words), Buffer(shares)
        # Each line holds a state that its owner has, or will have by the end of the level.
        self._bits = max(1, min(_SENT_BYTES, int(memory * _SENT_SHARE)) // row * (shares > 1)).bit_length() - 1 or 1
        self._sent = Buffer(self._words << self._bits).prefer_huge_pages()
        # An empty line looks like the state of all zeros, whose hash leads to the first.
        self._sent.items[: self._words] = array("Q", seed)

    def route(self, candidates: Buffer, count: int) -> int:
        """How many are the share's own. They stay in `candidates`."""
        boxes = self._boxes.address, self._room, self._fills.address, self._sent.address, self._bits
        return _library(self._words)["route"](candidates.address, count, self._share, self._shares, *boxes)

    def batches(self, everything: bool) -> Iterator[tuple[int, bytes]]:
        """Empties the outboxes that are full, or all of them."""
        for owner, fill in enumerate(self._fills.items.tolist()):
            if fill >= (1 if everything else self._batch):
                start, self._fills.items[owner] = owner * self._room * self._words, 0
                yield owner, self._boxes.items[start : start + fill * self._words].tobytes()


@cache
def _library(words: int) -> Library:
    code, stride = Code("route", "piiipippi", exported=True), words + EXTRA_WORDS
    candidates, count, share, shares, boxes, room, fills, sent, bits = code.arguments
    kept = code.cell(0)
    with code.count(0, count) as position, code.block() as done:
        with code.when(code.below(position + _LOOK_AHEAD, count)):
            Array(sent).prefetch(
                (Array(candidates)[(position + _LOOK_AHEAD) * stride + words + HASH] >> 64 - bits) * words
            )
        record = Array(candidates).at(position * stride).read(stride)
        hashed = hash_of(record[:words])
        owner = owner_of(hashed, shares)
        with code.when(code.equal(owner, share)):
            Array(candidates).at(kept.value * stride).write(record)
            kept.value += 1
            code.jump(done)
        line = Array(sent).at((hashed >> 64 - bits) * words)
        with code.when(code.differ(line.read(words), record[:words])):
            line.write(record[:words])
            Array(boxes).at((owner * room + Array(fills)[owner]) * words).write(record[:words])
            Array(fills)[owner] += 1
    code.give(kept.value)
    return Library([code], optimize=True)
