"""A run's violations, grouped by what causes them."""

from collections.abc import Iterable
from typing import NamedTuple

from checker.language.findings import Finding, worst_first
from checker.results.verdicts import Outcome, Run, Verdict


class Defect(NamedTuple):
    # None if it is new. Nothing says which new traces share a cause, so each is a defect of its own.
    finding: Finding | None
    # The violations that share a trace, for each of its traces, shortest first.
    traces: list[list[Outcome]]
    # Whether it is a finding that this revision is known to have, in a run that does not set those aside.
    is_expected: bool

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for outcomes in self.traces for outcome in outcomes]

    @property
    def urgency(self) -> tuple[object, ...]:
        """A key to sort by: what is new, what has come back, and then the worst."""
        return self.is_expected, worst_first(self.finding) if self.finding else ()


def defects_of(run: Run) -> list[Defect]:
    violations = [outcome for outcome in run.outcomes if outcome.verdict is Verdict.VIOLATED]
    defects = []
    for finding in dict.fromkeys(outcome.finding for outcome in violations):
        traces = by_trace(outcome for outcome in violations if outcome.finding == finding)
        if finding is None:
            defects += [Defect(None, [outcomes], False) for outcomes in traces]
        else:
            defects.append(Defect(finding, traces, run.known is None and not has_come_back(run, finding)))
    return sorted(defects, key=lambda defect: defect.urgency)


def has_come_back(run: Run, finding: Finding) -> bool:
    return run.system.config.revision not in finding.affects


def by_trace(violations: Iterable[Outcome]) -> list[list[Outcome]]:
    """Shortest first. A violation that has no trace stands alone."""
    groups: dict[tuple[str, ...], list[Outcome]] = {}
    for outcome in violations:
        moves = [outcome.property.name]
        if trace := outcome.trace:
            moves = list(map(str, trace.moves))
            if trace.loop is not None and trace.loop < len(trace.steps):
                moves[trace.loop - len(trace.steps)] += " repeats"
        groups.setdefault(tuple(moves), []).append(outcome)
    return [groups[moves] for moves in sorted(groups, key=len)]
