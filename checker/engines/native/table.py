"""Generates the code that reads the set of visited states.

States are kept in the order in which they were found, either whole or *split*. A split state is one word, the numbers
of its two halves. A half is the numbers of two quarters, and a quarter is the state with the bits outside a mask
cleared. Each distinct half and quarter is kept once. The hash is always that of the whole state, so only `insert`
looks up parts.

Any number of workers `scan` while one thread runs `insert`. A worker that misses a state which is
being inserted only passes on a candidate that `insert` then drops, so results never depend on timing.
"""

from checker.engines.native import recent
from checker.engines.native.assembler import ONES, Array, Code, Int, Reg, hash_of
from checker.engines.native.index import ITEMS, LOW_HALF, Index, pointer_in
from checker.engines.native.steps import CHANGES, EXTRA_WORDS, HASH, ONLY_CHECKS, Slots
from checker.engines.native.symmetry import Canonical

BATCH = 192
RECENT_BITS = recent.RECENT_BITS
QUARTERS = 4
# Narrower states would save too little for the time that it takes.
_SPLIT_FROM_WORDS = 4
# In place of the number of a state that has not been visited.
UNKNOWN = 0xFFFFFFFF
_GATHER = Code("gather", "pppip")


def can_be_split(words: int) -> bool:
    return words >= _SPLIT_FROM_WORDS


class Table(Index):
    """The first three arguments of every function here: the headers of the pools of states, halves and quarters.

    While states are whole, all three are the first.
    """

    SIGNATURE = "ppp"

    def __init__(self, code: Code, words: int, first_argument: int = 0) -> None:
        states, halves, quarters, *self.rest = code.arguments[first_argument:]
        super().__init__(states, words)
        self.words, self.halves, self.quarters = words, Array(halves), Array(quarters)
        if can_be_split(words):
            self.is_split = code.value(f"icmp ne ptr {states.name}, {halves.name}", "i1")
            self._parts = [Array(pointer_in(header, ITEMS)) for header in (self.halves, self.quarters)]

    def item(self, number: Int) -> Array:
        if not can_be_split(self.words):
            return super().item(number)
        code, gathered = self._code, self._code.array(self.words)
        with code.when(self.is_split):
            code.call(_GATHER, self.items, *self._parts, number, gathered)
        return Array(code.select(self.is_split, gathered.pointer, super().item(number).pointer, "ptr"))

    state = item

    def prefetch_state(self, hashed: Reg) -> None:
        code, slot = self._code, self._home(hashed)
        if not can_be_split(self.words):
            state = super().item((self._entries.load(slot, shared=True) & self._mask) - 1)
            # Three words can cross a line of the processor's cache.
            for word in (0, 2) if self.words == 3 else (0,):
                state.prefetch(word)
            return
        # This table is fuller, so an entry is often not at its home.
        tag, probed = self._tag(hashed), code.cell(slot)
        with code.forever() as done:
            entry = self._entries.load(probed.value, shared=True)
            code.jump_if(code.equal(entry, 0), done)
            with code.when(code.equal(entry & ~self._mask, tag)):
                self.items.prefetch(((entry & self._mask) - 1) * code.select(self.is_split, 1, self.words))
                code.jump(done)
            probed.value = self._after(probed.value)


def gather_function(words: int) -> Code:
    """gather(states, halves, quarters, number, out): writes a split state out in full."""
    code = Code(_GATHER.name, _GATHER.signature)
    states, halves, quarters = map(Array, code.arguments[:3])

    def pair(word: Reg) -> tuple[Reg, Reg]:
        return word & LOW_HALF, word >> 32

    a, b, c, d = (quarters.at(part * words) for half in pair(states[code.arguments[3]]) for part in pair(halves[half]))
    Array(code.arguments[4]).write([a[word] | b[word] | c[word] | d[word] for word in range(words)])
    return code


def scan_function(words: int, expand: Code, canonical: Canonical | None) -> Code:
    """scan(table..., first, last, candidates, recent, report, keep, reduce): how many successors may be new.

    `recent` is the worker's own cache of successors. Neighbouring states share many, and a hit there
    saves the canonical form and two cache misses. The worker's memo for `expand` follows it.
    Without `keep` the states are only checked. Once the stop flag is set, it gives up
    and its results mean nothing.
    """
    code = Code("scan", Table.SIGNATURE + "iipppii", exported=True)
    table = Table(code, words)
    first, last, out, own, report, keep, reduce = table.rest
    lines = recent.Recent(code, Array(own), words, last)
    number, kept = code.cell(first), code.cell(0)

    def candidate(position: Int) -> Array:
        return Array(out).at(position * (words + EXTRA_WORDS))

    with code.forever() as done, code.block() as again:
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
                code.select(code.nonzero(keep), CHANGES, ONLY_CHECKS),
                lines.memo,
            )
            number.value += 1
            code.jump_if(code.equal(number.value, last) | code.below(start + BATCH, found.value), full)
        code.jump_if(code.equal(keep, 0), again)
        # Each short pass over the batch can be vectorised, or waits for many lines of memory at once.
        if canonical is not None:
            with code.when(code.nonzero(reduce)), code.count(start, found.value) as position:
                code.call(canonical.presort, candidate(position))
        with code.count(start, found.value) as position:
            hashed = candidate(position)[words + HASH] = hash_of(candidate(position).read(words))
            lines.prefetch(hashed)
        fresh = code.cell(start)
        with code.count(start, found.value) as position:
            record = candidate(position).read(words + EXTRA_WORDS)
            line = lines.line(record[words + HASH])
            is_fresh = code.differ(line.read(words), record[:words])
            line.write(record[:words])
            candidate(fresh.value).write(record)
            fresh.value += code.widen(is_fresh)
        with code.count(start, fresh.value) as position:
            if canonical is not None:
                with code.when(code.nonzero(reduce)):
                    canonical.apply(code, candidate(position), position - start, words)
                    candidate(position)[words + HASH] = hash_of(candidate(position).read(words))
            table.prefetch_entry(candidate(position)[words + HASH])
        with code.count(start, fresh.value) as position:
            table.prefetch_state(candidate(position)[words + HASH])
        with code.count(start, fresh.value) as position, code.block() as known:
            record = candidate(position).read(words + EXTRA_WORDS)
            table.find(record[:words], record[words + HASH], known)
            candidate(kept.value).write(record)
            kept.value += 1
    code.give(kept.value)
    return code


def steps_function(words: int, expand: Code) -> Code:
    """steps(table..., first, last, scratch, report, out, unsure, states): how many (source, target, move) it wrote.

    `unsure` has a byte for each state, which is set if an internal step from it fails or leaves a bound.
    `states` gets the sources in full.
    """
    code = Code("steps", Table.SIGNATURE + "iippppp", exported=True)
    table = Table(code, words)
    first, last, scratch, report, out, unsure, states = table.rest
    written, problems = code.cell(0), Array(report)
    with code.count(first, last) as source:
        problems[Slots.UNSURE] = ONES
        whole = Array(states).at((source - first) * words)
        whole.write(table.state(source).read(words))
        found = code.call(expand, whole, source, Array(scratch), problems, 1, code.null)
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
