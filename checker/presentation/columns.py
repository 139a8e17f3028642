"""A trace of goroutines, with a column for each."""

import itertools
import textwrap
from collections.abc import Iterator

from checker.goroutines.remarks import Remark
from checker.language.system import Step
from checker.results.verdicts import Trace

_WIDTH, _NARROWEST, _WIDEST = 96, 24, 44


def remarks(step: Step) -> list[Remark]:
    return [remark for remark in step.notes if isinstance(remark, Remark)]


def lanes(trace: Trace) -> list[str]:
    return list(dict.fromkeys(remark.goroutine for step in trace.steps for remark in remarks(step)))


def rows(trace: Trace) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is a heading. A Go function is named when a goroutine enters it."""
    names = lanes(trace)
    width = max(_NARROWEST, min(_WIDEST, _WIDTH // len(names)))

    def row(margin: str, cells: dict[str, str]) -> str:
        return (f"{margin:>4} " + "".join(cells.get(name, "").ljust(width - 2) + "  " for name in names)).rstrip()

    def wrapped(text: str) -> list[str]:
        return textwrap.wrap(text, width - 2, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)

    yield row("", {name: name for name in names}), True
    functions: dict[str, str] = {}
    for number, step in enumerate(trace.steps, 1):
        for remark in remarks(step):
            if functions.get(remark.goroutine) != remark.function:
                functions[remark.goroutine] = remark.function
                yield row("", {remark.goroutine: f"[{remark.function}]"}), False
        cells = {remark.goroutine: wrapped(remark.text) for remark in remarks(step)}
        for line, parts in enumerate(itertools.zip_longest(*cells.values(), fillvalue="")):
            yield row("" if line else f"{number}.", dict(zip(cells, parts, strict=True))), False
