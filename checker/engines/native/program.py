"""A model as native code."""

from array import array
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cached_property

from checker.engines.native import steps, table
from checker.engines.native.assembler import ONES, Code
from checker.engines.native.jit import Library, Source, optimized_earlier
from checker.engines.native.layout import Layout
from checker.engines.native.locality import combinations
from checker.engines.native.memory import Buffer
from checker.engines.native.probe import probe_function
from checker.engines.native.quartering import field_groups
from checker.engines.native.scanning import Packed, empty_report
from checker.engines.native.storing import storing_functions
from checker.engines.native.symmetry import canonical_functions
from checker.engines.native.threads import in_background
from checker.ir.cells import cells_of
from checker.ir.nodes import Model
from checker.language.errors import InternalError
from checker.language.records import Record
from checker.language.shapes import Domain

__all__ = ["Packed", "Program"]


class Program:
    """Starts unoptimised, because most searches end before an optimiser would."""

    # Whether a stored state may differ from a real one in fields that no step depends on.
    clears_fields = False

    def __init__(self, model: Model, sorts: Sequence[Domain]) -> None:
        self.model, self.layout, self.slots = model, Layout(model), steps.Slots(model)
        self.sorts, self.memo_words = sorts, steps.memo_words(model, self.layout)
        words = self.words = self.layout.words
        self.moves, self.report_words = sum(map(combinations, model.actions.values())), self.slots.count
        expand = steps.expand_function(model, self.layout, self.slots)
        *helpers, searched = self._successor_functions(expand)
        canonical = canonical_functions(model, self.layout, sorts) if sorts else None
        self.has_quick_keys = canonical is None or canonical.is_quick
        self._functions = [
            *helpers,
            searched,
            *([*canonical.helpers, canonical.exact, canonical.presort] if canonical else []),
            table.scan_function(words, searched, canonical),
            *storing_functions(words),
            probe_function(expand),
        ]
        if steps.fact_columns(model):
            self._functions += [table.steps_function(words, searched), steps.facts_function(model, self.layout)]
        self._quick = Library([*self._functions, steps.initial_function(model, self.layout)], optimize=False)
        self.source = Source.of(self._functions)
        self.library = optimized_earlier(self.source) or self._quick
        self.optimizing: Future[None] | None = None
        if self.library is not self._quick:
            self.optimizing = Future()
            self.optimizing.set_result(None)
        self._scratch = Buffer(words)

    @cached_property
    def field_groups(self) -> list[int]:
        return field_groups(self.layout, self.model.variables)

    def rewriting(self) -> object:
        """What is done to a successor beside symmetry, as plain data."""
        return None

    def _successor_functions(self, expand: Code) -> list[Code]:
        """The last gives the search and the graph their successors, and may call the others."""
        return [expand]

    def start_optimizing(self) -> None:
        """On a thread of its own, while searches go on with the code that they have.

        Only once: a second library would replace the first, and free its code under a running scan.
        """
        if self.optimizing is None:
            self.optimizing = in_background(self._optimize)

    def _optimize(self) -> None:
        with suppress(MemoryError):  # the search may still fit
            self.library = Library(self.source, optimize=True)

    @contextmanager
    def stopping(self) -> Iterator[None]:
        """Meanwhile every `scan` gives up at once, and its results mean nothing."""
        quick, current = self._quick.stop, self.library.stop
        try:
            quick.value = current.value = 1
            yield
        finally:
            quick.value = current.value = 0

    def initial(self, expected: Sequence[Record], reduced: bool) -> list[Packed]:
        """What the search stores for each initial state, once native code has built the same ones."""
        encoded = [self.layout.encode(cells_of(self.model, state)) for state in expected]
        built = Buffer(combinations(self.model.initial) * self.layout.words)
        words = self._quick["initial"](built.address) * self.layout.words
        if built.items[:words].tolist() != [word for state in encoded for word in state]:
            raise InternalError("native code and CPython start in different states")
        return [self.stored(state, reduced) for state in encoded]

    def key(self, state: Record, reduced: bool) -> Packed:
        """What the search stores for a state that CPython holds."""
        return self.stored(self.layout.encode(cells_of(self.model, state)), reduced)

    def moves_to(self, state: Record, key: Packed, reduced: bool) -> list[int]:
        """The numbers of the moves that native code takes from a state to one that is stored as `key`."""
        found = self.successors(self.layout.encode(cells_of(self.model, state)))
        return sorted(move for move, successor in found.items() if self.stored(successor, reduced) == key)

    def keys_between(self, source: Packed, target: Packed, reduced: bool) -> list[Packed]:
        """What would be stored for the states that the search passes from a stored state to its child."""
        return []

    def successors(self, state: Packed) -> dict[int, Packed]:
        """By the number of the move, and just as the step leaves them."""
        return self._probe(state)[0]

    def events(self, state: Packed) -> set[int]:
        """The slots of the report that the state marks."""
        return self._probe(state)[1]

    def _probe(self, state: Packed) -> tuple[dict[int, Packed], set[int]]:
        words = self.layout.words
        source, report = array("Q", state), array("Q", empty_report(self))
        out = Buffer((self.moves + 1) * (words + steps.EXTRA_WORDS))
        found = self._quick["probe"](source.buffer_info()[0], out.address, report.buffer_info()[0])
        records = (out.items[n * (words + steps.EXTRA_WORDS) :] for n in range(found))
        marked = {slot for slot, first in enumerate(report) if slot and first != ONES}
        return {record[words] >> 32: tuple(record[:words]) for record in records}, marked

    def stored(self, state: Packed, reduced: bool) -> Packed:
        self._scratch.items[:] = array("Q", state)
        if reduced:
            self._quick["canonical"](self._scratch.address)
        return tuple(self._scratch.items)
