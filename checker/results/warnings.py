"""Warnings, from the hidden properties that a spec adds to a run."""

from checker.language.system import System
from checker.results.verdicts import Run, Verdict

_SETTLED = {Verdict.VIOLATED: False, Verdict.HOLDS: True}


def take_warnings(run: Run, selected: System) -> Run:
    """Leaves only the selected properties in the run."""
    outcomes = {outcome.property.name: outcome for outcome in run.outcomes}
    run.system, run.outcomes = selected, [outcomes[checked.name] for checked in selected.properties]
    examples = {name: outcome.example.last for name, outcome in outcomes.items() if outcome.example}
    holds = {name: _SETTLED[outcome.verdict] for name, outcome in outcomes.items() if outcome.verdict in _SETTLED}
    run.warnings += selected.spec.narrator.warnings(examples, holds)
    run.notes += selected.spec.notes
    return run
