"""What `check` and `check prove` print: the defects, as many of their traces as fit, and the result."""

from collections import Counter
from collections.abc import Iterator, Sequence

from checker.language.findings import Finding
from checker.loading.selection import Skipped
from checker.presentation import wording
from checker.presentation.defects import Defect, by_trace, defects_of, has_come_back
from checker.presentation.scope_text import scope_text, warnings_text
from checker.presentation.text import WIDTH, Line, ending_text, packed, paragraph, skipped_text, trace_text
from checker.presentation.wording import count, listing
from checker.results.clauses import false_clause
from checker.results.verdicts import Outcome, Run, Status, Verdict, status_of

# Traces of known findings are left out until the whole output has no more lines than this.
_HEIGHT = 120
_STYLES = {Verdict.VIOLATED: "bold red", Verdict.KNOWN: "yellow", Verdict.INCONCLUSIVE: "yellow"}


def runs_text(runs: Sequence[Run], skipped: Sequence[Skipped], verbose: bool = False) -> list[Line]:
    return _fitted(runs, [Line(), *skipped_text(skipped), *_result(runs)], verbose)


def run_text(run: Run, verbose: bool = False) -> list[Line]:
    return _fitted([run], [], verbose)


def _fitted(runs: Sequence[Run], closing: list[Line], verbose: bool) -> list[Line]:
    """What is not expected always has its trace, and so has the most urgent defect."""
    sections = [_Section(run, verbose) for run in runs]
    ranked = sorted(((known, defect) for known in sections for defect in known.defects), key=lambda p: p[1].urgency)
    optional = [] if verbose else [(section, defect) for section, defect in ranked[1:] if defect.is_expected]
    while True:
        lines = [line for section in sections for line in (Line(), *section.lines())][1:] + closing
        if not optional or sum(max(1, -(-len(line.text) // WIDTH)) for line in lines) <= _HEIGHT:
            return lines
        section, defect = optional.pop()
        section.left_out.insert(0, defect)


class _Section:
    """The lines about one run."""

    def __init__(self, run: Run, verbose: bool) -> None:
        self._run, self._verbose = run, verbose
        self.defects = defects_of(run)
        self.left_out: list[Defect] = []
        if verbose:
            groups = by_trace(outcome for outcome in run.outcomes if outcome.verdict is Verdict.VIOLATED)
        else:
            groups = [defect.traces[0][: 1 if defect.is_expected else None] for defect in self.defects]
        self._traces = [(group[0], list(counterexample(run, group, verbose))) for group in groups if group[0].trace]

    def lines(self) -> Iterator[Line]:
        run = self._run
        yield from paragraph(wording.configuration_text(run.system), 0, "bold", 2)
        yield Line()
        # Without findings to name, the table of verdicts is the summary.
        is_by_defect = bool(run.system.spec.findings and (self.defects or run.known))
        if is_by_defect:
            yield from _summary(run, self.defects)
        yield from _verdicts_together(run) if is_by_defect and not self._verbose else _verdict_table(run)
        hidden = [defect.outcomes[0] for defect in self.left_out]
        for outcome, lines in self._traces:
            yield from [] if outcome in hidden else [Line(), *lines]
        yield from warnings_text(run)
        yield Line()
        yield from self._how_to_see_more()
        yield from scope_text(run)

    def _how_to_see_more(self) -> Iterator[Line]:
        yield from [Line("  To fit the screen, these traces are left out:")] * bool(self.left_out)
        for outcome in (defect.outcomes[0] for defect in self.left_out):
            assert outcome.finding is not None
            yield Line(f"    Finding {outcome.finding.id}: {wording.reproduction(self._run, [outcome])}")
        if not self._verbose and (self.left_out or any(len(defect.traces) > 1 for defect in self.defects)):
            yield Line("  Add --verbose for every trace, with its changes of state.")


def _summary(run: Run, defects: Sequence[Defect]) -> Iterator[Line]:
    for defect in defects:
        names = [outcome.property.name for outcome in defect.outcomes]
        if finding := defect.finding:
            yield from paragraph(wording.finding_text(finding), 2, "bold red", 4)
            if has_come_back(run, finding):
                yield from paragraph(comeback_text(run, finding), 4, "bold red", 2)
            if finding.go:
                yield from paragraph(f"Go: {finding.go[0]}", 4, "dim", 2)
            yield from paragraph(f"Violates: {', '.join(names)}", 4, hanging=2)
        else:
            verdict = wording.verdict_text(run, defect.outcomes[0])
            yield from paragraph(f"New, not a known finding: {listing(names)} {verdict}", 2, "bold red", 4)
    yield from [Line()] * bool(defects)
    if run.known:
        yield Line("  Known, and set aside:")
        for finding in run.known:
            yield from paragraph(wording.finding_text(finding), 4, hanging=2)
        yield Line()


def comeback_text(run: Run, finding: Finding) -> str:
    revision = run.system.config.revision
    if not finding.affects:
        return f"It is not expected on {revision}, or on any other revision."
    news = "is not expected here" if run.known is None else "has come back"
    return f"It {news}: it is a finding of {listing(finding.affects)}, not of {revision}."


def _verdict_table(run: Run) -> Iterator[Line]:
    width = max(len(outcome.property.name) for outcome in run.outcomes)
    for outcome in run.outcomes:
        row = f"  {outcome.property.name:<{width}}  {wording.verdict_text(run, outcome)}{_which(run, outcome)}"
        yield Line(row, _STYLES.get(outcome.verdict, "green"))


def _verdicts_together(run: Run) -> Iterator[Line]:
    """Of the properties that the summary has not named."""
    groups: dict[tuple[str, str], list[str]] = {}
    for outcome in sorted(run.outcomes, key=lambda outcome: list(Verdict).index(outcome.verdict)):
        if outcome.verdict is not Verdict.VIOLATED:
            verdict = "holds" if outcome.example else wording.verdict_text(run, outcome)
            name = outcome.property.name + _which(run, outcome)
            groups.setdefault((verdict, _STYLES.get(outcome.verdict, "green")), []).append(name)
    for (verdict, style), names in groups.items():
        yield from packed([f"{verdict.capitalize()}: {names[0]}", *names[1:]], 2, style)


def _which(run: Run, outcome: Outcome) -> str:
    is_broken = outcome.verdict in (Verdict.VIOLATED, Verdict.KNOWN)
    return wording.finding_tag(run.system, outcome.finding) if is_broken else ""


def counterexample(run: Run, outcomes: Sequence[Outcome], verbose: bool) -> Iterator[Line]:
    """Of violations that share a trace."""
    system = run.system
    for outcome in outcomes:
        heading = wording.violation_text(outcome.property, outcome.culprit)
        yield from paragraph(heading + wording.finding_tag(system, outcome.finding), 2, "bold red", 2)
        if outcome.property.summary:
            yield from paragraph(f"Expected: {outcome.property.summary}", 4, hanging=2)
        if clause := false_clause(system, outcome):
            yield from paragraph(f"False: {wording.clause_text(clause)}", 4, hanging=2)
    gap = [Line()] * verbose
    if traces := [outcome.trace for outcome in outcomes if outcome.trace]:
        yield from gap
        yield from trace_text(system, max(traces, key=lambda trace: trace.loop is not None), brief=not verbose)
    for ending in dict.fromkeys(tuple(ending_text(system, outcome)) for outcome in outcomes):
        yield from ending if verbose else ending[1:]
    yield from gap
    yield Line(f"    Reproduce: {wording.reproduction(run, outcomes)}")


def _result(runs: Sequence[Run]) -> Iterator[Line]:
    totals = Counter(outcome.verdict for run in runs for outcome in run.outcomes)
    summary = ", ".join(f"{totals[verdict]} {verdict.value}" for verdict in Verdict if totals[verdict])
    defects = [(run, defect) for run in runs for defect in defects_of(run)]
    if any(run.known is not None for run in runs):
        summary = f"{_news(runs, defects)}. Properties: {summary}"
    elif any(defect.finding for _, defect in defects):
        yield Line("To read about a finding: check findings ID. To search past the known ones: --only-new.")
    heading = "Interrupted" if any(run.interrupted for run in runs) else "Result"
    yield from paragraph(f"{heading}: {summary}", 0, "bold", 2)


def _news(runs: Sequence[Run], defects: Sequence[tuple[Run, Defect]]) -> str:
    """What --only-new found."""
    new = sum(defect.finding is None for _, defect in defects)
    parts = [count(new, "new violation")] * bool(new)
    for run, (finding, _, _) in defects:
        if finding:
            is_back = finding.affects and has_come_back(run, finding)
            parts.append(f"finding {finding.id} {'has come back' if is_back else 'shows, and is not set aside'}")
    if not parts:
        is_settled = status_of(runs) is Status.OK
        parts = ["nothing new was found" if is_settled else "the search for anything new is inconclusive"]
    known = len({finding.id for run in runs for finding in run.known or ()})
    return "; ".join(dict.fromkeys(parts + [f"{count(known, 'known finding')} set aside"] * bool(known)))
