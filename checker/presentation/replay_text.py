"""A replay at a terminal."""

from collections.abc import Iterator, Sequence

from checker.language.definition import Kind
from checker.language.findings import worst_first
from checker.language.records import Record
from checker.presentation import wording
from checker.presentation.text import Line, last_state_text, mismatch_text, paragraph, start_text
from checker.presentation.wording import count
from checker.traces.replay import Replay


def replay_text(
    result: Replay, steps: Sequence[Sequence[Line]], last: Record | None, compared_states: bool
) -> Iterator[Line]:
    """`last` is where the last step led, if any was taken."""
    yield Line(wording.configuration_text(result.system), "bold")
    yield Line()
    broken: dict[int, list[Line]] = {}
    for step, violated, culprit, finding in result.violations:
        who = f" for {wording.culprit_text(culprit)}" if culprit else ""
        which = wording.finding_tag(result.system, finding)
        broken.setdefault(step, []).append(Line(f"       violates {violated.name}{who}{which}", "bold red"))
    start = [*start_text(result.system, result.start)] if result.start else []
    for number, lines in enumerate([start or [Line("    The initial state")] * (0 in broken), *steps]):
        yield from lines
        yield from broken.get(number, ())
    stuck = [known for step, known, _, _ in result.violations if step == len(steps) and known.kind is Kind.DEADLOCK]
    if stuck and result.start:
        yield from last_state_text(result.system, result.start.state if last is None else last, stuck[0].name)
    yield Line()
    if result.mismatch:
        yield from mismatch_text(result.mismatch)
    else:
        compared = "" if compared_states else " (states were not compared)"
        yield Line(f"Conforms: the model takes all {count(result.steps, 'step')}{compared}.", "bold")
    names = dict.fromkeys(violation.property.name for violation in result.violations)
    yield Line(f"Violated: {', '.join(names)}." if names else "No property is violated in the steps that ran.", "bold")
    for known in sorted({violation.finding for violation in result.violations if violation.finding}, key=worst_first):
        yield from paragraph(wording.finding_text(known), 2, hanging=2)
