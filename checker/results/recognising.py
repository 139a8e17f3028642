"""Says which known finding a violation is. A trace is known by what happens in it, never by which changes are on."""

from dataclasses import replace

from checker.language.definition import Property, Signature
from checker.language.findings import Finding
from checker.language.records import Record
from checker.language.system import Arguments, Step, System
from checker.results.verdicts import Outcome


class Recogniser:
    """Follows a run step by step."""

    def __init__(self, system: System) -> None:
        self._system = system
        # The members that each signature has happened to. None stands for the run as a whole.
        self._struck: dict[Signature, set[object]] = {known: set() for known in system.spec.signatures}

    def see(self, before: Record, step: Step) -> None:
        for known, members in self._struck.items():
            members.update(self._system.struck(known, before, step.move, step.state))

    def explain(self, broken: Property, culprit: Arguments | None) -> Finding | None:
        """Of the findings that fit, the first that was declared, among those of this revision if there are any."""
        fitting = [
            known.finding for known in self._struck if broken.name in known.breaks and self._fits(known, culprit)
        ]
        return min(fitting, key=lambda finding: self._system.config.revision not in finding.affects, default=None)

    def _fits(self, known: Signature, culprit: Arguments | None) -> bool:
        if known.member and isinstance(member := (culprit or {}).get(known.member[0]), known.member[1]):
            return member in self._struck[known]
        return bool(self._struck[known])


def recognised(system: System, outcome: Outcome) -> Outcome:
    if outcome.trace is None or not system.spec.signatures:
        return outcome
    recogniser = Recogniser(system)
    for before, step in zip(outcome.trace.states, outcome.trace.steps, strict=False):
        recogniser.see(before, step)
    return replace(outcome, finding=recogniser.explain(outcome.property, outcome.culprit))
