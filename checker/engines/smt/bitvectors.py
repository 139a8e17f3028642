"""Writes formulas over finite domains as SMT-LIB bit-vectors."""

import itertools
from collections.abc import Callable, Iterable, Mapping

from checker.engines.smt.terms import Term, bottom_up
from checker.ir.exprs import FOLD
from checker.ir.nodes import Type
from checker.language.shapes import Domain

_OPERATORS = {"eq": "=", "lt": "bvslt", "le": "bvsle", "add": "bvadd", "sub": "bvsub", "mul": "bvmul", "mod": "bvsmod"}


class BitVectors:
    """Integers all get one width, enough for any value that the formulas can compute."""

    def __init__(self, roots: Iterable[Term], ranges: Mapping[Term, range], look: Callable[[], None]) -> None:
        self._look = look
        spans: dict[Term, tuple[int, int]] = {}
        for term in bottom_up(roots):
            look()
            if term.type is int:
                spans[term] = _span(term, spans, ranges)
        ends = [*itertools.chain(*spans.values()), *(end for known in ranges.values() for end in (known[0], known[-1]))]
        # A sign, and room for the subtraction in a division.
        self.int_bits = max(map(abs, ends), default=0).bit_length() + 2

    def bits(self, kind: Type) -> int:
        return len(kind).bit_length() if isinstance(kind, Domain) else self.int_bits

    def sort(self, kind: Type) -> str:
        return "Bool" if kind is bool else f"(_ BitVec {self.bits(kind)})"

    def decode(self, value: int, kind: Type) -> int:
        return value - (value >> self.int_bits - 1 << self.int_bits) if kind is int else value

    def definitions(self, named: Mapping[str, Term], prefix: str) -> str:
        """Defines each name. Shared parts are defined once, under names that start with the prefix."""
        texts: dict[Term, str] = {}
        lines: list[str] = []
        for term in bottom_up(named.values()):
            self._look()
            text = self._text(term, [texts[argument] for argument in term.args])
            if term.args:
                lines.append(f"(define-fun {prefix}{len(lines)} () {self.sort(term.type)} {text})")
                text = f"{prefix}{len(lines) - 1}"
            texts[term] = text
        for name, term in named.items():
            lines.append(f"(declare-const {name} {self.sort(term.type)})(assert (= {name} {texts[term]}))")
        return "\n".join(lines)

    def _text(self, term: Term, args: list[str]) -> str:
        if term.op == "symbol":
            return str(term.data)
        if term.value is not None:
            if term.type is bool:
                return "true" if term.value else "false"
            return f"(_ bv{term.value % (1 << self.bits(term.type))} {self.bits(term.type)})"
        if term.op == "div":
            return f"(bvsdiv (bvsub {args[0]} (bvsmod {args[0]} {args[1]})) {args[1]})"
        return f"({_OPERATORS.get(term.op, term.op)} {' '.join(args)})"


def _span(term: Term, spans: Mapping[Term, tuple[int, int]], ranges: Mapping[Term, range]) -> tuple[int, int]:
    if term.value is not None:
        return term.value, term.value
    if term.op == "symbol":
        return ranges[term][0], ranges[term][-1]
    left, right = (spans[argument] for argument in term.args[-2:])
    if term.op == "mod":
        return 0, right[1]
    ends = [*left, *right] if term.op == "ite" else [FOLD[term.op](one, other) for one in left for other in right]
    return min(ends), max(ends)
