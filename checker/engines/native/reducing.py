"""A search that clears fields before it stores a state, and takes lone moves at once.

Every stored state is still expanded in full, so no move is put off for ever.
"""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from checker.engines.native.assembler import Array, Code
from checker.engines.native.layout import Layout, State
from checker.engines.native.lone_steps import LONE, is_among, lone_function, run_party_function
from checker.engines.native.program import Packed, Program
from checker.engines.native.steps import EXTRA_WORDS, Slots
from checker.ir.nodes import Model, Var, code_range
from checker.language.definition import Action
from checker.language.shapes import Domain
from checker.reductions.dead_fields import DeadField
from checker.reductions.footprints import Family, Footprints

# Lone moves can go round in a circle.
_MOST_IN_A_ROW = 32


@dataclass(frozen=True)
class Reductions:
    unused: Sequence[Var] = ()
    dead: Sequence[DeadField] = ()
    footprints: Footprints | None = None
    # The actions that are tried as lone moves. It needs the footprints.
    hurried: Sequence[Action] = ()


class ReducingProgram(Program):
    """`probe` sees real successors."""

    def __init__(self, model: Model, sorts: Sequence[Domain], reductions: Reductions) -> None:
        self.reductions = reductions
        self.clears_fields = bool(reductions.unused or reductions.dead)
        super().__init__(model, sorts)

    def rewriting(self) -> object:
        made = self.reductions
        dead = [(rule.var.name, rule.control.name, sorted(rule.values)) for rule in made.dead]
        return [var.name for var in made.unused], dead, [action.name for action in made.hurried], _MOST_IN_A_ROW

    def _successor_functions(self, expand: Code) -> list[Code]:
        clear, footprints = _clear_function(self.layout, self.reductions), self.reductions.footprints
        helpers, advance = [expand, clear], None
        if footprints:
            run_party = run_party_function(self.model, self.layout, footprints)
            lone = lone_function(self.layout, footprints, run_party)
            helpers += [run_party, lone]
            if hurried := [family for family in footprints.families if family.action in self.reductions.hurried]:
                advance = _advance_function(self.layout.words, self.slots, hurried, lone, clear)
                helpers.append(advance)
        return [*helpers, _expand_function(self.layout.words, expand, clear, advance)]

    def cleared(self, state: Packed) -> Packed:
        packed = array("Q", state)
        self._quick["clear"](packed.buffer_info()[0])
        return tuple(packed)

    def stored(self, state: Packed, reduced: bool) -> Packed:
        return super().stored(self.cleared(state), reduced)

    def lone(self, state: Packed, move: int) -> int:
        source, successor = array("Q", state), array("Q", state)
        return self._quick["lone"](source.buffer_info()[0], move, successor.buffer_info()[0])

    def keys_between(self, source: Packed, target: Packed, reduced: bool) -> list[Packed]:
        if not self.reductions.hurried:
            return []
        runs = (list(islice(self._run_from(state), _MOST_IN_A_ROW + 1)) for state in self.successors(source).values())
        shortest = min((run for run in runs if self.stored(run[-1], reduced) == target), key=len, default=[])
        return [self.stored(state, reduced) for state in shortest[:-1]]

    def _run_from(self, state: Packed) -> Iterator[Packed]:
        packed, report = array("Q", self.cleared(state)), array("Q", [0] * self.slots.count)
        yield tuple(packed)
        while self._quick["advance"](packed.buffer_info()[0], 0, report.buffer_info()[0]):
            yield tuple(packed)


def _clear_function(layout: Layout, reductions: Reductions) -> Code:
    """clear(state): gives the unused and the dead fields of a packed state their start values."""
    code = Code("clear", "p", exported=True)
    target, state = Array(code.arguments[0]), State(code, layout)
    row, shared = (
        region.masks(var for var in reductions.unused if var in region.fields) for region in (layout.row, layout.shared)
    )
    words = zip(layout.unpack(target.read(layout.words)), row * layout.rows + shared, layout.start(), strict=True)
    state.write([word & ~mask | start & mask for word, mask, start in words])
    for var, control, values in reductions.dead:
        for index in code.each(var.extents):
            held = state.holding(control).get(control, index[: len(control.dims)])
            is_dead = is_among(code, held, values, code_range(control.shape).start)
            state.holding(var).set(var, index, code.select(is_dead, var.start, state.holding(var).get(var, index)))
    target.write(layout.pack(state.read()))
    return code


def _advance_function(words: int, slots: Slots, hurried: Sequence[Family], lone: Code, clear: Code) -> Code:
    """advance(state, number, report): 1 if it has replaced the state by the successor of a lone move."""
    code = Code("advance", "pip", exported=True)
    state, number, report = Array(code.arguments[0]), code.arguments[1], Array(code.arguments[2])
    successor = code.array(words)
    for family in hurried:
        assert family.action is not None
        with (
            code.count(family.first, family.first + family.count) as move,
            code.when(code.equal(code.call(lone, state, move, successor), LONE)),
        ):
            code.call(clear, successor)
            with code.when(code.differ(successor.read(words), state.read(words))):
                state.write(successor.read(words))
                first = report[slots.of[family.action]]
                report[slots.of[family.action]] = code.select(code.below(first, number), first, number)
                report[Slots.TRANSITIONS] += 1
                code.give(1)
    return code


def _expand_function(words: int, expand: Code, clear: Code, advance: Code | None) -> Code:
    code = Code("expand_and_reduce", expand.signature)
    _, number, out, report, *_ = code.arguments
    found = code.call(expand, *(Array(known) if known.type == "ptr" else known for known in code.arguments))
    with code.count(0, found) as position:
        successor = Array(out).at(position * (words + EXTRA_WORDS))
        code.call(clear, successor)
        if advance:
            with code.block() as settled, code.count(0, _MOST_IN_A_ROW):
                code.jump_if(code.equal(code.call(advance, successor, number, Array(report)), 0), settled)
    code.give(found)
    return code
