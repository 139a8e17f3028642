"""Generates the code that adds to the set of visited states. Only one thread runs it."""

from collections.abc import Sequence

from checker.engines.native.assembler import Array, Code, Int, Reg, hash_of
from checker.engines.native.index import CAPACITY, COUNT, LOW_HALF, Index
from checker.engines.native.steps import EXTRA_WORDS, HASH, PARENT
from checker.engines.native.table import QUARTERS, Table, can_be_split, gather_function

_LOOK_AHEAD = 16
_REFILL_BATCH = 64


def storing_functions(words: int) -> list[Code]:
    split = _split_function(words) if can_be_split(words) else None
    refill = Code("refill", Table.SIGNATURE + "ii", exported=True)
    functions = [_insert_function(words, split), _refill(refill, Table(refill, words), words)]
    if split:
        halves = Code("refill_halves", refill.signature, exported=True)
        functions += [split, gather_function(words), _copy_function(words, split)]
        functions.append(_refill(halves, Index(halves.arguments[0], 1), 1))
    return functions


def _split_function(words: int) -> Code:
    """split(halves, quarters, masks, state): the word that stands for the state. It adds the parts that are new."""
    code = Code("split", "pppp")
    halves, quarters = Index(code.arguments[0], 1), Index(code.arguments[1], words)
    masks, state = map(Array, code.arguments[2:])
    numbers = code.array(QUARTERS)

    def intern(pool: Index, item: Sequence[Reg]) -> Reg:
        hashed = hash_of(item)
        with code.block() as known:
            slot, number = pool.find(item, hashed, known)
            new = number[0] = pool.header[COUNT]
            pool.item(new).write(item)
            pool.publish(slot, hashed, new)
            pool.header[COUNT] = new + 1
        return number[0]

    with code.count(0, QUARTERS) as part:
        mask = masks.at(part * words)
        numbers[part] = intern(quarters, [state[word] & mask[word] for word in range(words)])
    with code.count(0, 2) as part:
        numbers[part] = intern(halves, [numbers[2 * part] | numbers[2 * part + 1] << 32])
    code.give(numbers[0] | numbers[1] << 32)
    return code


def _append(code: Code, table: Table, split: Code | None, masks: Reg, state: Array, position: Int) -> Reg:
    """The state's number. If a pool is full, the function returns `position` instead."""
    number = table.header[COUNT]
    with code.when(code.equal(number, table.header[CAPACITY])):
        code.give(position)
    with code.block() as stored:
        if split:
            with code.when(table.is_split):
                for pool in (table.halves, table.quarters):
                    with code.when(code.below(pool[CAPACITY], pool[COUNT] + QUARTERS)):
                        code.give(position)
                table.items[number] = code.call(split, table.halves, table.quarters, Array(masks), state)
                code.jump(stored)
        table.items.at(number * table.words).write(state.read(table.words))
    table.header[COUNT] = number + 1
    return number


def _insert_function(words: int, split: Code | None) -> Code:
    """insert(table..., masks, parents, candidates, first, last): the first candidate that there was no room for.

    `parents` may be null. Otherwise it is as `Parents` describes.
    """
    code = Code("insert", Table.SIGNATURE + "pppii", exported=True)
    table, stride = Table(code, words), words + EXTRA_WORDS
    masks, parents, candidates, first, last = table.rest
    keeps_parents = code.value(f"icmp ne ptr {parents.name}, null", "i1")
    with code.count(first, last) as position, code.block() as known:
        with code.when(code.below(position + _LOOK_AHEAD, last)):
            table.prefetch_entry(Array(candidates)[(position + _LOOK_AHEAD) * stride + words + HASH])
        candidate = Array(candidates).at(position * stride)
        state = candidate.read(words)
        hashed = hash_of(state)
        slot, _ = table.find(state, hashed, known)
        number = _append(code, table, split, masks, candidate, position)
        with code.when(keeps_parents):
            bit = number + (candidate[words + PARENT] & LOW_HALF)
            Array(parents, 8)[bit >> 3] |= 1 << (bit & 7)
        table.publish(slot, hashed, number)
    code.give(last)
    return code


def _copy_function(words: int, split: Code) -> Code:
    """copy(table..., masks, other table..., last): appends the other's states up to `last`, while there is room."""
    code = Code("copy", Table.SIGNATURE + "p" + Table.SIGNATURE + "i", exported=True)
    table = Table(code, words)
    other = Table(code, words, len(Table.SIGNATURE) + 1)
    with code.count(table.header[COUNT], other.rest[0]) as number:
        _append(code, table, split, table.rest[0], other.state(number), number)
    return code


def _refill(code: Code, index: Index, words: int) -> Code:
    """refill(table..., first, last): enters items that are stored already into a new table."""
    first, last = code.arguments[-2:]
    start, hashes = code.cell(first), code.array(_REFILL_BATCH)
    with code.forever() as done:
        left = last - start.value
        code.jump_if(code.equal(left, 0), done)
        size = code.select(code.below(left, _REFILL_BATCH), left, _REFILL_BATCH)
        with code.count(0, size) as position:
            hashed = hashes[position] = hash_of(index.item(start.value + position).read(words))
            index.prefetch_entry(hashed)
        with code.count(0, size) as position:
            index.publish(index.free_slot(hashes[position]), hashes[position], start.value + position)
        start.value += size
    return code
