"""What a run's verdicts do not say by themselves: lock warnings, and passes that may be empty."""

from collections.abc import Iterable, Iterator

from checker.language.definition import NEVER_RESTS, Kind
from checker.language.system import System
from checker.results.recognising import recognised
from checker.results.verdicts import Outcome, Run, Verdict

_SETTLED = {Verdict.VIOLATED: False, Verdict.HOLDS: True}


def take_warnings(run: Run, selected: System) -> Run:
    """Leaves only the selected properties in the run, each violation with its finding."""
    outcomes = {outcome.property.name: outcome for outcome in run.outcomes}
    searched, run.system = run.system, selected
    run.outcomes = [recognised(selected, outcomes[checked.name]) for checked in selected.properties]
    examples = {name: outcome.example.last for name, outcome in outcomes.items() if outcome.example}
    holds = {name: _SETTLED[outcome.verdict] for name, outcome in outcomes.items() if outcome.verdict in _SETTLED}
    run.warnings += selected.spec.narrator.warnings(examples, holds)
    run.notes += [*_restless(run, outcomes.get(NEVER_RESTS.name)), *_unlisted_changes(selected)]
    run.notes += [*_never_owed(run, outcomes.values()), *dict.fromkeys(_hidden_from_signatures(run, searched))]
    run.notes += [*(checked.caveat for checked in selected.properties if checked.caveat), *selected.spec.notes]
    return run


def _restless(run: Run, never_rests: Outcome | None) -> Iterator[str]:
    if never_rests and never_rests.verdict is not Verdict.VIOLATED:
        for outcome in run.outcomes:
            if outcome.property.kind is Kind.AT_REST and outcome.verdict is not Verdict.INCONCLUSIVE:
                yield (
                    f"{outcome.property.name} is vacuous: no state of this search is at rest, since some internal "
                    "action is always enabled. Does one lack a require(...) for when it has nothing to do?"
                )


def _never_owed(run: Run, with_probes: Iterable[Outcome]) -> Iterator[str]:
    unmet = {
        probe.property.clauses[0].function
        for probe in with_probes
        if probe.property.kind is Kind.SOMETIMES and not probe.example
    }
    for outcome in run.outcomes:
        guard = outcome.property.guard
        if guard and guard in unmet and not outcome.trace and outcome.verdict is not Verdict.INCONCLUSIVE:
            yield f"{outcome.property.name} is vacuous: no state of this search satisfies {guard.__name__}."


def _hidden_from_signatures(run: Run, searched: System) -> Iterator[str]:
    """A signature that misses a step excuses too little, so it matters only for a violation that has no finding."""
    for outcome in run.outcomes:
        taken = {step.move.action for step in outcome.trace.steps} if outcome.trace and not outcome.finding else set()
        for known in run.system.spec.signatures:
            for caller, step in searched.unwatched_callers(known.on).items():
                if caller in taken and outcome.property.name in known.breaks:
                    yield (
                        f"The signature {known.predicate.__name__} does not see the step {step.__name__} where `hurry` "
                        f"takes it within {caller.name}. If that is the finding, add {caller.name} to its `on`."
                    )


def _unlisted_changes(system: System) -> Iterator[str]:
    for name in sorted(system.config.changes_read - system.spec.changes.keys()):
        yield f"The model tests the change {name}, which is always off: it is not in the spec's `changes`."
