"""Follows a walk that CPython takes, and says which moves are worth trying next."""

from array import array
from collections.abc import Collection

from checker.engines.native.assembler import ONES
from checker.engines.native.jit import Library
from checker.engines.native.layout import Layout
from checker.engines.native.memory import Buffer
from checker.engines.native.probe import probe_function
from checker.engines.native.steps import EXTRA_WORDS, Slots, expand_function
from checker.ir.cells import cells_of
from checker.ir.nodes import Model
from checker.language.errors import InternalError
from checker.language.records import Record


class EnabledMoves:
    def __init__(self, model: Model, moves: int) -> None:
        self._model, self._layout, self._slots, self._moves = model, Layout(model), Slots(model), moves
        expand = expand_function(model, self._layout, self._slots)
        self._library = Library([expand, probe_function(expand)], optimize=False)
        self._out = Buffer((moves + 1) * (self._layout.words + EXTRA_WORDS))
        self._state = array("Q")
        # By the number of each enabled move, where its successor is in `_out`.
        self._found: dict[int, int] = {}

    def start(self, state: Record) -> None:
        self._state = array("Q", self._layout.encode(cells_of(self._model, state)))

    def now(self) -> Collection[int]:
        """Their numbers. If the model fails in this state it is all of them, so that CPython can meet the error."""
        words, report = self._layout.words, array("Q", [0] + [ONES] * (self._slots.count - 1))
        count = self._library["probe"](self._state.buffer_info()[0], self._out.address, report.buffer_info()[0])
        places = range(0, count * (words + EXTRA_WORDS), words + EXTRA_WORDS)
        self._found = {self._out.items[place + words] >> 32: place for place in places}
        return self._found if report[Slots.STEP_ERROR] == ONES else range(self._moves)

    def take(self, move: int) -> None:
        if move not in self._found:
            raise InternalError("CPython takes a step that native code does not")
        self._state = array("Q", self._out.items[self._found[move] :][: self._layout.words])
