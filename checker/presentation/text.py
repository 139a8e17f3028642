"""Lines for a person at a terminal, and a trace in such lines."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from checker.language.records import Record
from checker.language.starts import Start
from checker.language.system import Step, System
from checker.loading.selection import Skipped
from checker.presentation import columns, wording
from checker.results.verdicts import Outcome, Trace
from checker.traces.replay import Mismatch

WIDTH = 100


class Line(NamedTuple):
    text: str = ""
    style: str = ""


def paragraph(text: str, indent: int = 0, style: str = "", hanging: int = 0) -> Iterator[Line]:
    first, rest = " " * indent, " " * (indent + hanging)
    wrapped = textwrap.wrap(
        text, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False, break_long_words=False
    )
    return (Line(part, style) for part in wrapped)


def packed(parts: list[str], indent: int, style: str) -> Iterator[Line]:
    """Like a paragraph, but a line breaks only between two parts."""
    text = " " * indent + parts[0]
    for part in parts[1:]:
        if len(text) + len(part) + 3 > WIDTH:
            yield Line(f"{text},", style)
            text = " " * (indent + 2) + part
        else:
            text += f", {part}"
    yield Line(text, style)


def skipped_text(skipped: Sequence[Skipped]) -> Iterator[Line]:
    return (Line(f"Skipped {name}: {reason}.", "yellow") for name, reason in skipped)


def trace_text(system: System, trace: Trace, brief: bool = False) -> Iterator[Line]:
    """If brief, a step is one sentence, and goroutines have columns only where those fit."""
    yield from start_text(system, Start(trace.start, trace.initial), brief)
    if not trace.steps:
        yield Line("    It takes no step: this is so in the initial state.")
    elif system.spec.narrator.has_lanes:
        rows = [Line(f"  {row}", "bold" * is_heading) for row, is_heading in columns.rows(trace)]
        if not brief or all(len(row.text) <= WIDTH for row in rows):
            yield from rows
            if trace.loop is not None and trace.loop < len(trace.steps):
                yield Line(f"    The steps from {trace.loop + 1} on repeat for ever.", "yellow")
            return
    for number, (before, step) in enumerate(zip(trace.states, trace.steps, strict=False), 1):
        if number - 1 == trace.loop:
            yield Line("    From here on, these steps repeat for ever:", "yellow")
        yield from _numbered(number, _sentence(step)) if brief else step_text(system, number, before, step)
    if trace.loop == len(trace.steps):
        yield Line("    The system is now at rest, and can stay so for ever.", "yellow")


def start_text(system: System, start: Start, brief: bool = False) -> Iterator[Line]:
    """Nothing, where there is no choice of the initial state."""
    if start.args:
        yield from paragraph(wording.start_title(start.args), 4, "" if brief else "bold", 3)
        for change in [] if brief else wording.changes_from_defaults(system, start.state):
            yield from packed(change.split(", "), 7, "cyan")


def _sentence(step: Step) -> str:
    if columns.remarks(step):
        return "; ".join(step.notes)
    title = wording.title(step.move)
    if not step.notes:
        return title
    notes = "; ".join(remark.removesuffix(".") for remark in step.notes)
    return f"{title.removesuffix('.')}{';' if ': ' in title + step.notes[0] else ':'} {notes}."


def _numbered(number: int, text: str, style: str = "") -> Iterator[Line]:
    return paragraph(f"{number}. {text}", 5 - len(str(number)), style, len(str(number)) + 2)


def step_text(system: System, number: int, before: Record, step: Step) -> Iterator[Line]:
    yield from _numbered(number, wording.title(step.move), "bold")
    if step.move.action.go:
        yield Line(f"       Go: {step.move.action.go}", "dim")
    for remark in step.notes:
        yield from paragraph(f"- {remark}", 7, hanging=2)
    for change in wording.changes_between(system, before, step.state):
        yield from packed(change.split(", "), 7, "cyan")


def ending_text(system: System, outcome: Outcome) -> Iterator[Line]:
    if outcome.trace:
        yield from last_state_text(system, outcome.trace.last, outcome.property.name)


def last_state_text(system: System, state: Record, broken: str) -> Iterator[Line]:
    sentences = system.spec.narrator.ending(system, state, broken)
    yield from [Line(), Line("    At the end:")] if sentences else []
    for sentence in sentences:
        yield from paragraph(sentence, 6, "yellow", 2)


def mismatch_text(mismatch: Mismatch) -> Iterator[Line]:
    where = f"step {mismatch.step} (line {mismatch.line}), {wording.call_text(mismatch.move)},"
    yield Line(f"Does not conform: {where} {mismatch.reason}.", "bold red")
    for path, recorded, modelled in mismatch.fields:
        values = f"{wording.value_text(recorded)} in the trace, {wording.value_text(modelled)} in the model"
        yield Line(f"  {'.'.join(path)} is {values}")
    if mismatch.fields:
        yield Line("  To run the steps without comparing states, add --actions-only.")
