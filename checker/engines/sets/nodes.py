"""Generates the code that keeps diagrams.

A diagram is a set of words, as an automaton without loops. A node is its number of edges and then the edges, each a
symbol and a child, in the order of the symbols. It is named by its place, and kept once, so equal sets have one name.
Every function takes the header of the store, and free scratch memory.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from checker.engines.native.assembler import Array, Code, Int, Reg
from checker.engines.native.index import LOW_HALF, pointer_in

# The words of the header. The first are addresses.
NODES, TABLE, RESULTS, MATCHES, LABELS, SCRATCH_END, OLD_NODES = range(7)
TOP, LIMIT, FREE_SLOTS, TABLE_MASK, RESULTS_MASK, WORK, FAILED, HEADER_WORDS = range(7, 15)
# EMPTY has no word, and ACCEPT only the empty one. A remembered result is tagged with a node or a smaller number.
EMPTY, ACCEPT, FIRST_NODE = 0, 1, 8
UNION, DIFFERENCE, IMAGE, OUTSIDE, MATCH = range(1, 6)
MOST_COUNTED = (1 << 63) - 1


def symbol_of(edge: Reg) -> Reg:
    return edge >> 32


def child_of(edge: Reg) -> Reg:
    return edge & LOW_HALF


def mixed(value: Reg) -> Reg:
    product = value * 0x9E3779B97F4A7C15
    return product ^ product >> 32


class Function:
    """One that is being written. Once FAILED is set, results mean nothing, and neither do the remembered ones."""

    def __init__(self, name: str, operands: int) -> None:
        code = self.code = Code(name, "pp" + "i" * operands, exported=True)
        header, scratch, *self.operands = code.arguments
        self.header, self.scratch, self.pushed = Array(header), Array(scratch), code.cell(0)
        self._entry: tuple[Array, Reg, Int] | None = None

    def memory(self, word: int) -> Array:
        return Array(pointer_in(self.header, word))

    def node(self, name: Int) -> Array:
        return self.memory(NODES).at(name)

    def call(self, other: "Function", *operands: Int) -> Reg:
        return self.code.call(other.code, self.header, self.scratch.at(self.pushed.value), *operands)

    def call_with_pushed(self, other: "Function") -> Reg:
        return self.code.call(other.code, self.header, self.scratch, self.pushed.value)

    def give_if(self, flag: Reg, result: Int) -> None:
        with self.code.when(flag):
            self.code.give(result)

    def fail_if(self, flag: Reg) -> None:
        with self.code.when(flag):
            self.header[FAILED] = 1
            self.code.give(EMPTY)

    def end_if_failed(self) -> None:
        """Another thread may set it too."""
        self.give_if(self.code.nonzero(self.header.load(FAILED, shared=True)), EMPTY)

    def push(self, symbol: Int, child: Int) -> None:
        """Adds an edge to the scratch memory, unless it leads nowhere."""
        place = self.scratch.at(self.pushed.value)
        end = self.memory(SCRATCH_END)
        self.fail_if(self.code.value(f"icmp uge ptr {place.pointer.name}, {end.pointer.name}", "i1"))
        place[0] = symbol << 32 | child
        self.pushed.value += self.code.widen(self.code.nonzero(child))

    @contextmanager
    def edges(self, name: Int) -> Iterator[Reg]:
        node = self.node(name)
        with self.code.count(0, node[0]) as position:
            yield node[position + 1]

    def entry(self, key: Reg, tag: Int) -> Array:
        return self.memory(RESULTS).at((mixed(mixed(key) + tag) & self.header[RESULTS_MASK]) * 2)

    def recall(self, first: Reg, second: Reg, tag: Int, entry: Array | None = None) -> None:
        """Returns the result, if it is remembered."""
        code, key = self.code, first << 32 | second
        entry = entry or self.entry(key, tag)
        self._entry = entry, key, tag
        self.give_if(code.equal(entry[0], key) & code.equal(entry[1] >> 32, tag), entry[1] & LOW_HALF)
        self.end_if_failed()
        self.header[WORK] += 1

    def remember(self, result: Reg) -> None:
        assert self._entry
        entry, key, tag = self._entry
        entry.write([key, tag << 32 | result])
        self.code.give(result)

    def has_pushed(self, name: Int) -> Reg:
        """Whether the pushed edges are just this node's."""
        code, node, same = self.code, self.node(name), self.code.cell(0)
        with code.block() as differs:
            code.jump_if(~code.equal(node[0], self.pushed.value), differs)
            with code.count(0, self.pushed.value) as position:
                code.jump_if(~code.equal(node[position + 1], self.scratch[position]), differs)
            same.value = 1
        return code.nonzero(same.value)


def make_function() -> Function:
    """make(count): the node with the first edges of the scratch memory, which are in order."""
    make = Function("make", 1)
    code, header, (count,) = make.code, make.header, make.operands
    make.give_if(code.equal(count, 0), EMPTY)
    make.pushed.value = count
    hashed = code.cell(0)
    with code.count(0, count) as position:
        hashed.value = mixed(hashed.value ^ make.scratch[position])
    table, tag = make.memory(TABLE), mixed(hashed.value) >> 32
    slot = code.cell(tag & header[TABLE_MASK])
    with code.forever() as missing:
        entry = table[slot.value]
        code.jump_if(code.equal(entry, 0), missing)
        with code.when(code.equal(entry >> 32, tag)):
            make.give_if(make.has_pushed(entry & LOW_HALF), entry & LOW_HALF)
        slot.value = slot.value + 1 & header[TABLE_MASK]
    name = header[TOP]
    make.fail_if(~code.below(name + count, header[LIMIT]) | code.equal(header[FREE_SLOTS], 0))
    node = make.node(name)
    node[0] = count
    with code.count(0, count) as position:
        node[position + 1] = make.scratch[position]
    table[slot.value], header[TOP] = tag << 32 | name, name + count + 1
    header[FREE_SLOTS] -= 1
    code.give(name)
    return make


def union_function(make: Function) -> Function:
    union = Function("union", 2)
    code, (one, other) = union.code, union.operands
    union.give_if(code.equal(one, other) | code.equal(other, EMPTY), one)
    union.give_if(code.equal(one, EMPTY), other)
    is_first = code.below(one, other)
    names = code.select(is_first, one, other), code.select(is_first, other, one)
    nodes, taken = [union.node(name) for name in names], [code.cell(0), code.cell(0)]
    for node in nodes:
        node.prefetch(0)
    union.recall(*names, UNION)
    with code.forever() as merged:
        has_more = [code.below(position.value, node[0]) for position, node in zip(taken, nodes, strict=True)]
        code.jump_if(~(has_more[0] | has_more[1]), merged)
        edges = left, right = [code.select(has_more[side], nodes[side][taken[side].value + 1], -1) for side in (0, 1)]
        symbol = symbol_of(code.select(code.below(left, right), left, right))
        has_symbol = [code.equal(symbol_of(edge), symbol) for edge in edges]
        child = code.cell(child_of(code.select(has_symbol[0], left, right)))
        with code.when(has_symbol[0] & has_symbol[1] & ~code.equal(*edges)):
            child.value = union.call(union, *map(child_of, edges))
        union.push(symbol, child.value)
        for position, is_taken in zip(taken, has_symbol, strict=True):
            position.value += code.widen(is_taken)
    for name in names:
        with code.when(union.has_pushed(name)):
            union.remember(name)
    union.remember(union.call_with_pushed(make))
    return union


def gather_function(make: Function, union: Function) -> Function:
    """gather(count): like `make`, for edges in any order and with repeated symbols."""
    gather = Function("gather", 1)
    code, edges, (count,) = gather.code, gather.scratch, gather.operands
    gather.pushed.value = count
    gap = code.cell(count)
    with code.forever() as is_sorted:
        code.jump_if(code.below(gap.value, 2), is_sorted)
        gap.value = code.select(code.below(gap.value, 12), 1, gap.value // 3 | 1)
        with code.count(gap.value, count) as position:
            edge, hole = edges[position], code.cell(position)
            with code.forever() as placed:
                code.jump_if(code.below(hole.value, gap.value), placed)
                code.jump_if(~code.below(edge, edges[hole.value - gap.value]), placed)
                edges[hole.value] = edges[hole.value - gap.value]
                hole.value -= gap.value
            edges[hole.value] = edge
    kept = code.cell(code.widen(code.nonzero(count)))
    with code.count(1, count) as position, code.block() as joined:
        edge, last = edges[position], edges[kept.value - 1]
        with code.when(code.equal(symbol_of(edge), symbol_of(last))):
            edges[kept.value - 1] = symbol_of(edge) << 32 | gather.call(union, child_of(last), child_of(edge))
            code.jump(joined)
        edges[kept.value] = edge
        kept.value += 1
    gather.pushed.value = kept.value
    code.give(gather.call_with_pushed(make))
    return gather


def child_function() -> Function:
    """child(node, symbol), or EMPTY."""
    child = Function("child", 2)
    code, (name, symbol) = child.code, child.operands
    node = child.node(name)
    low, high = code.cell(1), code.cell(node[0] + 1)
    with code.forever():
        child.give_if(code.equal(low.value, high.value), EMPTY)
        middle = (low.value + high.value) >> 1
        child.give_if(code.equal(symbol_of(node[middle]), symbol), child_of(node[middle]))
        is_below = code.below(symbol_of(node[middle]), symbol)
        low.value, high.value = code.select(is_below, middle + 1, low.value), code.select(is_below, high.value, middle)
    return child


def difference_function(make: Function, child: Function) -> Function:
    difference = Function("difference", 2)
    code, (kept, removed) = difference.code, difference.operands
    difference.give_if(code.equal(kept, removed) | code.equal(kept, EMPTY), EMPTY)
    difference.give_if(code.equal(removed, EMPTY), kept)
    difference.recall(kept, removed, DIFFERENCE)
    with difference.edges(kept) as edge:
        below = difference.call(child, removed, symbol_of(edge))
        difference.push(symbol_of(edge), difference.call(difference, child_of(edge), below))
    difference.remember(difference.call_with_pushed(make))
    return difference


def count_function() -> Function:
    """count(node): its words, or MOST_COUNTED. No other remembered result has 0 as its second operand."""
    count = Function("count", 1)
    code, (name,) = count.code, count.operands
    count.give_if(code.below(name, FIRST_NODE), name)
    entry, total = count.entry(name << 32, 0), code.cell(0)
    count.give_if(code.equal(entry[0], name << 32), entry[1])
    count.end_if_failed()
    with count.edges(name) as edge:
        more = total.value + count.call(count, child_of(edge))
        total.value = code.select(code.below(more, MOST_COUNTED), more, MOST_COUNTED)
    entry.write([name << 32, total.value])
    code.give(total.value)
    return count


def move_function(make: Function) -> Function:
    """move(old node): its name in the new store. The old one keeps that name above its count."""
    move = Function("move", 1)
    code, (name,) = move.code, move.operands
    move.give_if(code.below(name, FIRST_NODE), name)
    old = move.memory(OLD_NODES).at(name)
    move.give_if(code.nonzero(old[0] >> 32), old[0] >> 32)
    move.end_if_failed()
    with code.count(0, old[0]) as position:
        move.push(symbol_of(old[position + 1]), move.call(move, child_of(old[position + 1])))
    new = move.call_with_pushed(make)
    old[0] |= new << 32
    code.give(new)
    return move
