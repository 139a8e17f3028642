"""A model as a worker gets it: generated code and a few numbers, and nothing of the user's Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from checker.engines.native.jit import Library, Source
from checker.engines.native.program import Packed, Program


@dataclass
class Blueprint:
    text: str
    exported: dict[str, int]
    words: int
    moves: int
    memo_words: int
    report_words: int
    field_groups: Sequence[int]
    is_reduced: bool
    # An initial state.
    seed: Packed

    @classmethod
    def of(cls, program: Program, is_reduced: bool, seed: Packed) -> "Blueprint":
        sizes = program.words, program.moves, program.memo_words, program.report_words
        return cls(program.source.text, program.source.exported, *sizes, program.field_groups, is_reduced, seed)

    @cached_property
    def library(self) -> Library:
        """Each worker compiles for its own processor."""
        return Library(Source(self.text, self.exported), optimize=True)
