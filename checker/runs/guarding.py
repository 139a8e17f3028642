"""`--only-new`: sets the known findings of a revision aside, and searches for anything else."""

from collections.abc import Sequence
from dataclasses import replace

from checker.language import marking
from checker.language.definition import Property, Signature
from checker.language.findings import worst_first
from checker.language.system import System
from checker.results.verdicts import Outcome, Run, Trace, Verdict
from checker.results.warnings import take_warnings
from checker.runs import confirm
from checker.runs.checking import check_hidden
from checker.runs.exploring import Options


def check_only_new(systems: Sequence[System], options: Options) -> list[Run]:
    set_aside = list(map(_set_aside, systems))
    runs = check_hidden(list(map(marking.marked, systems, set_aside)), options)
    return list(map(_unmarked, runs, systems, set_aside))


def _set_aside(system: System) -> list[Signature]:
    """A finding of another revision is not among them: if it shows here, it has come back."""
    selected, present = {checked.name for checked in system.properties}, {known.function for known in system.actions}
    return [
        known
        for known in system.spec.signatures
        if system.config.revision in known.finding.affects
        and not selected.isdisjoint(known.breaks)
        and not (known.on and present.isdisjoint(known.on))
    ]


def _unmarked(run: Run, system: System, signatures: Sequence[Signature]) -> Run:
    found = {outcome.property.name: outcome for outcome in run.outcomes}
    plain = {checked: found.get(marking.plain_name(checked)) for checked in system.properties}
    broken = {checked.name for checked, outcome in plain.items() if outcome and outcome.trace}
    met = [
        known.finding
        for position, known in enumerate(signatures)
        if found[marking.probe_name(position)].trace and not broken.isdisjoint(known.breaks)
    ]
    for checked in system.properties:
        found[checked.name] = _judged(system, checked, found[checked.name], plain[checked])
    run.outcomes, run.known = list(found.values()), sorted(set(met), key=worst_first)
    system.config.changes_read.update(run.system.config.changes_read)
    run.notes = list(dict.fromkeys(map(marking.without_plain_names, run.notes)))
    return take_warnings(run, system)


def _judged(system: System, checked: Property, excused: Outcome, plain: Outcome | None) -> Outcome:
    outcome = excused
    if plain and plain.trace and excused.verdict in (Verdict.HOLDS, Verdict.HOLDS_TO_DEPTH):
        outcome = replace(plain, verdict=Verdict.KNOWN)
    elif plain and plain.verdict is Verdict.INCONCLUSIVE and excused.verdict is not Verdict.VIOLATED:
        outcome = plain

    def retaken(trace: Trace | None) -> Trace | None:
        return trace and replace(confirm.trace_of(system, trace.moves), loop=trace.loop)

    return replace(outcome, property=checked, trace=retaken(outcome.trace), example=retaken(outcome.example))
