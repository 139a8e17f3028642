"""A survey, and searches that try the known repairs on the revision that the reader cares about."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from checker.language.findings import Finding, worst_first
from checker.language.system import System
from checker.results.verdicts import Outcome, Run, Verdict
from checker.runs.checking import check
from checker.runs.effects import smallest_repairs, what_ifs_of
from checker.runs.exploring import Engine, Options
from checker.runs.survey import Survey, survey

# Each is a whole search.
MAX_TRIALS = 8
_USUAL_REVISION = "master"


@dataclass(frozen=True)
class Comparison:
    survey: Survey
    # The run of the revision that was named, or else of the usual one.
    chosen: Run
    # The chosen revision, with the repairs of all the findings that can break one property.
    trials: Sequence[Run]

    @property
    def runs(self) -> list[Run]:
        """One for each revision, and for each other set of changes."""
        return list({id(run): run for run in (*self.survey.runs, *self.trials)}.values())


def comparison(base: System, options: Options, is_named: bool, proving: bool) -> Comparison:
    """Raises KeyboardInterrupt rather than return part of one."""
    found = survey(base, options, every_revision=not is_named, proving=proving)
    by_name = {run.system.config.revision: run for run in found.revisions}
    chosen = by_name[base.config.revision if is_named or _USUAL_REVISION not in by_name else _USUAL_REVISION]
    trials: list[Run] = []
    while len(trials) < MAX_TRIALS and (untried := dict(_untried(chosen, [*found.runs, *trials]))):
        on = min(untried.values(), key=len)
        targets = [name for name, wanted in untried.items() if wanted == on]
        trials.append(_trial(chosen.system.with_changes(on), targets, options))
    return Comparison(found, chosen, trials)


def _trial(system: System, targets: Sequence[str], options: Options) -> Run:
    """Progress doubles the time of a search, so it is checked only where the trial is meant to repair it."""
    names = [checked.name for checked in system.properties if checked.name in targets or not checked.kind.needs_graph]
    run = check(System(system.spec, system.config, names), replace(options, engine=Engine.EXPLORE))
    if run.interrupted:
        raise KeyboardInterrupt
    found = {outcome.property.name: outcome for outcome in run.outcomes}
    skipped = "it was not checked with these changes"
    run.outcomes = [
        found.get(checked.name) or Outcome(checked, Verdict.INCONCLUSIVE, reason=skipped)
        for checked in system.properties
    ]
    return run


def causes(system: System, broken: str, runs: Iterable[Run]) -> list[Finding]:
    """The findings of this revision that can break a property, but for those that seem to need a what-if."""
    spec = system.spec
    able = {known.finding.id for known in spec.signatures if broken in known.breaks}
    able |= {known.id for known in spec.findings.values() if (known.spec, known.property) == (spec.name, broken)}
    seen = {outcome.finding for run in runs for outcome in run.outcomes}
    off = what_ifs_of(spec).difference(system.config.changes)
    present = (
        known
        for known in spec.findings.values()
        if system.config.revision in known.affects and (known in seen or off.isdisjoint((known.command or "").split()))
    )
    return sorted((known for known in present if known.id in able and known.evidence != "refuted"), key=worst_first)


def _untried(chosen: Run, runs: Sequence[Run]) -> Iterator[tuple[str, set[str]]]:
    """For each violated property, the changes that should repair it, unless some of them are known to."""
    system = chosen.system
    real = set(system.spec.changes) - what_ifs_of(system.spec)
    for position, outcome in enumerate(chosen.outcomes):
        if outcome.verdict is Verdict.VIOLATED:
            repairs = (name for known in causes(system, outcome.property.name, runs) for name in known.repair)
            on = real.intersection(repairs).union(system.config.changes)
            is_settled = any(
                on.issuperset(run.system.config.changes) for run in smallest_repairs(chosen, position, runs)
            )
            if not is_settled and all(on != set(run.system.config.changes) for run in runs):
                yield outcome.property.name, on
