"""A replay at a terminal."""

from collections.abc import Iterator, Sequence

from checker.language.findings import worst_first
from checker.presentation import wording
from checker.presentation.text import Line, mismatch_text, paragraph
from checker.presentation.wording import count
from checker.results.replay import Replay


def replay_text(result: Replay, steps: Sequence[Sequence[Line]], compared_states: bool) -> Iterator[Line]:
    yield Line(wording.configuration_text(result.system), "bold")
    yield Line()
    broken: dict[int, list[Line]] = {}
    for step, violated, culprit, finding in result.violations:
        who = f" for {wording.culprit_text(culprit)}" if culprit else ""
        which = wording.finding_tag(result.system, finding)
        broken.setdefault(step, []).append(Line(f"       violates {violated.name}{who}{which}", "bold red"))
    for number, lines in enumerate([[Line("    The initial state")] * (0 in broken), *steps]):
        yield from lines
        yield from broken.get(number, ())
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
