"""A matrix at a terminal."""

from collections.abc import Iterator

from checker.language.findings import worst_first
from checker.presentation import wording
from checker.presentation.text import Line, paragraph
from checker.results.verdicts import Outcome, Verdict
from checker.runs.matrix import Matrix


def matrix_text(matrix: Matrix) -> Iterator[Line]:
    base, runs = matrix.base, matrix.runs
    has_findings = bool(base.spec.findings)
    yield Line(wording.configuration_text(base), "bold")
    rows = [("", [matrix.revision_of(run) for run in runs], "")]
    rows += [(name, ["on" if matrix.is_on(run, name) else "-" for run in runs], "bold") for name in matrix.varied]
    rows += [
        (checked.name, [_cell(run.outcomes[position], has_findings) for run in runs], "")
        for position, checked in enumerate(base.properties)
    ]
    first = max(len(name) for name, _, _ in rows)
    widths = [max(3, *(len(cells[column]) for _, cells, _ in rows)) for column in range(len(runs))]
    yield Line()
    for name, cells, style in rows:
        yield Line(f"  {name:<{first}}  {'  '.join(map(str.center, cells, widths))}".rstrip(), style)
    yield Line()
    yield from paragraph(wording.matrix_legend(matrix), 2)
    violations = [outcome for run in runs for outcome in run.outcomes if outcome.verdict is Verdict.VIOLATED]
    if has_findings and violations:
        yield Line("  After the number, # marks the known finding that the trace shows; new is none of them.")
    for finding in sorted({outcome.finding for outcome in violations if outcome.finding}, key=worst_first):
        yield from paragraph(wording.finding_text(finding), 4, hanging=2)
    for sentence in wording.effects(matrix):
        yield from paragraph(sentence, 2, hanging=2)
    yield Line()


def _cell(outcome: Outcome, has_findings: bool) -> str:
    if not has_findings or outcome.verdict is not Verdict.VIOLATED:
        return wording.cell_text(outcome)
    return f"{wording.cell_text(outcome)} {f'#{outcome.finding.id}' if outcome.finding else 'new'}"
