"""Random walks, for sizes at which no search ends."""

import random
from array import array
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from checker.engines.native import steps
from checker.engines.native.assembler import ONES, Array, Code
from checker.engines.native.jit import Library
from checker.engines.native.layout import Layout
from checker.engines.native.memory import Buffer
from checker.engines.native.search import Cut, Progress
from checker.engines.native.steps import EXTRA_WORDS, Slots
from checker.engines.native.threads import BRIEF_MOVES, interruptible
from checker.ir.cells import cells_of
from checker.ir.nodes import Model
from checker.language.records import Record
from checker.language.starts import in_random_order

_OPTIMIZE_FROM_MOVES = 5_000_000
_MOVES_PER_CALL = 1 << 22
_ERRORS = (Slots.STEP_ERROR, Slots.STATE_ERROR)


class Plan(NamedTuple):
    seed: int
    steps: int
    length: int


class Walk(NamedTuple):
    """By the numbers of its initial state and of its moves."""

    start: int
    moves: list[int]


class Walks:
    """Every step out of each state on a walk is checked, not only the one that is taken."""

    def __init__(self, model: Model, starts: Sequence[Record], moves: int, plan: Plan) -> None:
        layout, self._plan, self._moves = Layout(model), plan, max(moves, 1)
        self.slots = Slots(model)
        expand = steps.expand_function(model, layout, self.slots)
        self._library = Library(
            [expand, _walk_function(layout.words, expand)], plan.steps * moves > _OPTIMIZE_FROM_MOVES
        )
        self._encoded = cache(lambda start: layout.encode(cells_of(model, starts[start])))
        self._starts = len(starts)
        self._scratch = Buffer((self._moves + 1) * (layout.words + EXTRA_WORDS))
        self.steps = self.walks = 0
        # By slot: the shortest walk to a state where its event happens.
        self.found: dict[int, Walk] = {}

    def run(self, on_progress: Callable[[Progress], None]) -> Cut | None:
        chance, plan = random.Random(self._plan.seed), self._plan
        starts = in_random_order(range(self._starts), chance)
        try:
            while starts and self.steps < plan.steps and self.found.keys().isdisjoint(_ERRORS):
                self.walks += 1
                if self._walk(
                    start := starts.popleft(), chance, min(plan.length, plan.steps - self.steps), on_progress
                ):
                    starts.append(start)
        except KeyboardInterrupt:
            return Cut.INTERRUPT
        return None

    def _walk(self, start: int, chance: random.Random, length: int, on_progress: Callable[[Progress], None]) -> int:
        state, path = array("Q", self._encoded(start)), array("Q")
        advance = interruptible(self._advance) if length * self._moves > BRIEF_MOVES else self._advance
        while True:
            wanted = min(length - len(path), max(1, _MOVES_PER_CALL // self._moves))
            report, moves = array("Q", [0] + [ONES] * (self.slots.count - 1)), array("Q", [0] * wanted)
            taken = advance((state, report, moves), chance.getrandbits(63), wanted)
            for slot, position in enumerate(report):
                known = self.found.get(slot)
                if (
                    slot != Slots.TRANSITIONS
                    and position != ONES
                    and (known is None or len(path) + position < len(known.moves))
                ):
                    self.found[slot] = Walk(start, [*path, *moves[:position]])
            path += moves[:taken]
            self.steps += taken
            on_progress(Progress(len(path), self.steps, self.steps))
            if taken < wanted or len(path) == length:
                return len(path)

    def _advance(self, arrays: "tuple[array[int], ...]", seed: int, length: int) -> int:
        return self._library["walk"](*(part.buffer_info()[0] for part in arrays), self._scratch.address, seed, length)


def _walk_function(words: int, expand: Code) -> Code:
    """walk(state, report, moves, scratch, seed, length): the steps taken. `state` is left at the end of them."""
    code = Code("walk", "ppppii", exported=True)
    state, report, moves, scratch = map(Array, code.arguments[:4])
    seed, length = code.arguments[4:]
    with code.count(0, length + 1) as position:
        found = code.call(expand, state, position, scratch, report, 0, code.null)
        with code.when(code.equal(found, 0) | code.equal(position, length)):
            code.give(position)
        # SplitMix64.
        bits = seed + position * 0x9E3779B97F4A7C15
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
        *following, parent = scratch.at(((bits >> 32) * found >> 32) * (words + EXTRA_WORDS)).read(words + 1)
        state.write(following)
        moves[position] = parent >> 32
    return code
