"""A search that stores one state for all those that differ only in which of some alike groups of cells is which."""

from array import array
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from checker.engines.native.assembler import WORD, Array, Code, Int
from checker.engines.native.layout import Layout, Memory, State, bits_of
from checker.engines.native.program import Packed, Program
from checker.engines.native.steps import EXTRA_WORDS
from checker.engines.native.symmetry import sort_items
from checker.ir.nodes import Model, Var

# The codes of a member's first cell while it is not in use: before its first use, and after one.
UNUSED, USED = 0, 1


class Merging(NamedTuple):
    # For each kind, for each of its members: its cells, which are scalars that count from 0.
    kinds: Sequence[Sequence[Sequence[Var]]]
    # For a cell: values, each with the one that stands for it.
    synonyms: Mapping[Var, Mapping[int, int]]


class MergingProgram(Program):
    """Its `scan` and `steps` see only representatives, so the graph is one of classes. `probe` sees real successors."""

    def __init__(self, model: Model, merging: Merging) -> None:
        self._merging = merging
        super().__init__(model, [])

    def rewriting(self) -> object:
        kinds = [[[var.name for var in cells] for cells in kind] for kind in self._merging.kinds]
        return kinds, [(var.name, sorted(values.items())) for var, values in self._merging.synonyms.items()]

    def _successor_functions(self, expand: Code) -> list[Code]:
        merge = _merge_function(self.layout, self._merging)
        return [expand, merge, _expand_function(expand, merge, self.layout.words)]

    def stored(self, state: Packed, reduced: bool) -> Packed:
        packed = array("Q", super().stored(state, reduced))
        self._quick["merge"](packed.buffer_info()[0])
        return tuple(packed)


def _expand_function(expand: Code, merge: Code, words: int) -> Code:
    code = Code("expand_and_merge", expand.signature)
    arguments = [Array(known) if known.type == "ptr" else known for known in code.arguments]
    found = code.call(expand, *arguments)
    with code.count(0, found) as position:
        code.call(merge, Array(code.arguments[2]).at(position * (words + EXTRA_WORDS)))
    code.give(found)
    return code


def _merge_function(layout: Layout, merging: Merging) -> Code:
    """merge(state): rewrites a packed state as the representative of its class."""
    code = Code("merge", "p", exported=True)
    target, state = Array(code.arguments[0]), State(code, layout)
    state.write(layout.unpack(target.read(layout.words)))
    for members in merging.kinds:
        _forget_which_were_used(code, state.shared, [cells[0] for cells in members])
        _sort_members(code, state.shared, members)
    for var, synonyms in merging.synonyms.items():
        value = old = state.shared.get(var, ())
        for synonym, meaning in synonyms.items():
            value = code.select(code.equal(old, synonym), meaning, value)
        state.shared.set(var, (), value)
    target.write(layout.pack(state.read()))
    return code


def _forget_which_were_used(code: Code, memory: Memory, cells: Sequence[Var]) -> None:
    values = [memory.get(var, ()) for var in cells]
    free = code.select(code.differ(values, [UNUSED] * len(cells)), USED, UNUSED)
    for var, value in zip(cells, values, strict=True):
        memory.set(var, (), code.select(code.equal(value, UNUSED), free, value))


def _sort_members(code: Code, memory: Memory, members: Sequence[Sequence[Var]]) -> None:
    *shifts, width = accumulate(map(bits_of, members[0]), initial=0)
    assert width < WORD
    keys = code.array(len(members))
    for number, cells in enumerate(members):
        key: Int = 0
        for var, shift in zip(cells, shifts, strict=True):
            key |= memory.get(var, ()) << shift
        keys[number] = key
    sort_items(code, keys, len(members), 1)
    for number, cells in enumerate(members):
        for var, shift in zip(cells, shifts, strict=True):
            memory.set(var, (), keys[number] >> shift & (1 << bits_of(var)) - 1)
