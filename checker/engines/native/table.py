"""Generates the code for the set of visited states.

States are kept whole, in the order in which they were found. The open-addressed table holds 32-bit
entries: a state's number plus one, and spare bits of its hash that save most comparisons.

Any number of workers `scan` while one thread runs `insert`. A worker that misses a state which is
being inserted only passes on a candidate that `insert` then drops, so results never depend on timing.
"""

from collections.abc import Sequence

from checker.engines.native.assembler import ONES, Array, Code, Int, Reg, hash_of
from checker.engines.native.steps import EXTRA_WORDS, HASH, PARENT, Slots
from checker.engines.native.symmetry import Canonical

BATCH = 192
RECENT_BITS = 14
_LOOK_AHEAD = 16
# In place of the number of a state that has not been visited.
UNKNOWN = 0xFFFFFFFF


class Table:
    """The first three arguments of every function here: the states, the entries, and log2 of their number."""

    SIGNATURE = "ppi"

    def __init__(self, code: Code, words: int) -> None:
        self._code, self._words = code, words
        self._states, self._entries = Array(code.arguments[0]), Array(code.arguments[1], 32)
        self._bits = code.arguments[2]
        self._mask = (1 << self._bits) - 1
        self.rest = code.arguments[3:]

    def state(self, number: Int) -> Array:
        return self._states.at(number * self._words)

    def _home(self, hashed: Reg) -> Reg:
        return hashed >> 64 - self._bits

    def _tag(self, hashed: Reg) -> Reg:
        return hashed >> 8 & 0xFFFFFFFF & ~self._mask

    def prefetch_entry(self, hashed: Reg) -> None:
        self._entries.prefetch(self._home(hashed))

    def prefetch_state(self, hashed: Reg) -> None:
        entry = self._entries.load(self._home(hashed), shared=True)
        self._states.prefetch((entry & self._mask) * self._words - self._words)

    def find(self, state: Sequence[Reg], hashed: Reg, found: str) -> tuple[Reg, Array]:
        """Jumps to `found`, or returns the free slot. The array then holds the state's number."""
        code, tag = self._code, self._tag(hashed)
        slot, number = code.cell(self._home(hashed)), code.array(1)
        with code.forever() as missing:
            entry = self._entries.load(slot.value, shared=True)
            code.jump_if(code.equal(entry, 0), missing)
            with code.when(code.equal(entry & ~self._mask, tag)):
                number[0] = (entry & self._mask) - 1
                code.jump_if(~code.differ(self.state(number[0]).read(self._words), state), found)
            slot.value = slot.value + 1 & self._mask
        return slot.value, number

    def publish(self, slot: Reg, hashed: Reg, number: Int) -> None:
        self._entries.store(slot, self._tag(hashed) | number + 1, shared=True)


def scan_function(words: int, expand: Code, canonical: Canonical | None) -> Code:
    """scan(table..., first, last, candidates, recent, report, keep, reduce): how many successors may be new.

    `recent` is the worker's own cache of successors. Neighbouring states share many, and a hit there
    saves the canonical form and two cache misses. The worker's memo for `expand` follows it.
    Without `keep` the states are only checked. Once the stop flag is set, it gives up
    and its results mean nothing.
    """
    code = Code("scan", Table.SIGNATURE + "iipppii", exported=True)
    table = Table(code, words)
    first, last, out, recent, report, keep, reduce = table.rest
    number, kept = code.cell(first), code.cell(0)

    def candidate(position: Int) -> Array:
        return Array(out).at(position * (words + EXTRA_WORDS))

    with code.forever() as done:
        code.jump_if(code.equal(number.value, last), done)
        start = kept.value
        found = code.cell(start)
        with code.forever() as full:
            code.jump_if(code.is_stopped(), done)
            found.value += code.call(
                expand,
                table.state(number.value),
                number.value,
                candidate(found.value),
                Array(report),
                0,
                Array(recent).at(words << RECENT_BITS),
            )
            number.value += 1
            code.jump_if(code.equal(number.value, last) | code.below(start + BATCH, found.value), full)
        fresh = code.cell(start)
        with code.when(code.nonzero(keep)), code.count(start, found.value) as position:
            if canonical is not None:
                with code.when(code.nonzero(reduce)):
                    code.call(canonical.presort, candidate(position))
            *state, parent = candidate(position).read(words + 1)
            line = Array(recent).at((hash_of(state) >> 64 - RECENT_BITS) * words)
            is_fresh = code.differ(line.read(words), state)
            line.write(state)
            candidate(fresh.value).write([*state, parent])
            fresh.value += code.widen(is_fresh)
        with code.count(start, fresh.value) as position:
            if canonical is not None:
                with code.when(code.nonzero(reduce)):
                    code.call(canonical.exact, candidate(position))
            hashed = candidate(position)[words + HASH] = hash_of(candidate(position).read(words))
            table.prefetch_entry(hashed)
        with code.count(start, fresh.value) as position:
            table.prefetch_state(candidate(position)[words + HASH])
        with code.count(start, fresh.value) as position, code.block() as known:
            record = candidate(position).read(words + EXTRA_WORDS)
            table.find(record[:words], record[words + HASH], known)
            candidate(kept.value).write(record)
            kept.value += 1
    code.give(kept.value)
    return code


def insert_function(words: int) -> Code:
    """insert(table..., parents, count, candidates, number of candidates): the new count."""
    code = Code("insert", Table.SIGNATURE + "pipi", exported=True)
    table = Table(code, words)
    parents, before, candidates, total = table.rest
    count, stride = code.cell(before), words + EXTRA_WORDS
    with code.count(0, total) as position, code.block() as known:
        with code.when(code.below(position + _LOOK_AHEAD, total)):
            table.prefetch_entry(Array(candidates)[(position + _LOOK_AHEAD) * stride + words + HASH])
        record = Array(candidates).at(position * stride).read(words + 1)
        hashed = hash_of(record[:words])
        slot, _ = table.find(record[:words], hashed, known)
        table.state(count.value).write(record[:words])
        Array(parents, 32)[count.value] = record[words + PARENT]
        table.publish(slot, hashed, count.value)
        count.value += 1
    code.give(count.value)
    return code


def steps_function(words: int, expand: Code) -> Code:
    """steps(table..., first, last, scratch, report, out, unsure): how many (source, target, move) it wrote.

    `unsure` has a byte for each state, which is set if an internal step from it fails or leaves a bound.
    """
    code = Code("steps", Table.SIGNATURE + "iipppp", exported=True)
    table = Table(code, words)
    first, last, scratch, report, out, unsure = table.rest
    written, problems = code.cell(0), Array(report)
    with code.count(first, last) as source:
        problems[Slots.UNSURE] = ONES
        found = code.call(expand, table.state(source), source, Array(scratch), problems, 1, code.null)
        Array(unsure, 8)[source] = code.widen(code.below(problems[Slots.UNSURE], ONES))
        with code.count(0, found) as position:
            table.prefetch_entry(hash_of(Array(scratch).at(position * (words + EXTRA_WORDS)).read(words)))
        with code.count(0, found) as position:
            *state, parent = Array(scratch).at(position * (words + EXTRA_WORDS)).read(words + 1)
            with code.block() as known:
                _, target = table.find(state, hash_of(state), known)
                target[0] = UNKNOWN
            Array(out, 32).at(3 * written.value).write([source, target[0], parent >> 32])
            written.value += 1
    code.give(written.value)
    return code


def refill_function(words: int) -> Code:
    """refill(table..., first, last): enter states that are stored already into a new table."""
    code = Code("refill", Table.SIGNATURE + "ii", exported=True)
    table = Table(code, words)
    first, last = table.rest
    with code.count(first, last) as number, code.block() as known:
        with code.when(code.below(number + _LOOK_AHEAD, last)):
            table.prefetch_entry(hash_of(table.state(number + _LOOK_AHEAD).read(words)))
        state = table.state(number).read(words)
        hashed = hash_of(state)
        table.publish(table.find(state, hashed, known)[0], hashed, number)
    return code
