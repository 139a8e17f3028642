"""What a run's verdicts do not say by themselves: lock warnings, and passes that may be empty."""

from collections.abc import Iterator

from checker.language.definition import NEVER_RESTS, Kind
from checker.language.system import System
from checker.results.recognising import recognised
from checker.results.verdicts import Outcome, Run, Verdict

_SETTLED = {Verdict.VIOLATED: False, Verdict.HOLDS: True}


def take_warnings(run: Run, selected: System) -> Run:
    """Leaves only the selected properties in the run, each violation with its finding."""
    outcomes = {outcome.property.name: outcome for outcome in run.outcomes}
    run.system = selected
    run.outcomes = [recognised(selected, outcomes[checked.name]) for checked in selected.properties]
    examples = {name: outcome.example.last for name, outcome in outcomes.items() if outcome.example}
    holds = {name: _SETTLED[outcome.verdict] for name, outcome in outcomes.items() if outcome.verdict in _SETTLED}
    run.warnings += selected.spec.narrator.warnings(examples, holds)
    run.notes += [*_restless(run, outcomes.get(NEVER_RESTS.name)), *_unlisted_changes(selected)]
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


def _unlisted_changes(system: System) -> Iterator[str]:
    for name in sorted(system.config.changes_read - system.spec.changes.keys()):
        yield f"The model tests the change {name}, which is always off: it is not in the spec's `changes`."
