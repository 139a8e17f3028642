"""Runs a trace file on the model."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from checker.language.definition import Property
from checker.language.effects import BoundExceeded
from checker.language.findings import Finding
from checker.language.progress import Watch
from checker.language.records import Record
from checker.language.starts import Start
from checker.language.system import Arguments, Move, Step, System
from checker.results.recognising import Recogniser
from checker.results.verdicts import Status
from checker.traces.schema import Difference, differences
from checker.traces.trace_file import Entry


class Mismatch(NamedTuple):
    step: int
    line: int
    move: Move
    reason: str
    # From the file's value to the model's.
    fields: list[Difference]


class Violation(NamedTuple):
    step: int  # 0 is the initial state
    property: Property
    culprit: Arguments
    finding: Finding | None


@dataclass
class Replay:
    system: System
    # None if the model rules it out.
    start: Start | None
    steps: int = 0
    mismatch: Mismatch | None = None
    violations: list[Violation] = field(default_factory=list)

    @property
    def status(self) -> Status:
        return Status.VIOLATED if self.mismatch or self.violations else Status.OK


def replay(
    system: System,
    entries: Iterable[Entry],
    on_step: Callable[[Record, Step], None],
    loop: int | None = None,
    start: Entry | None = None,
) -> Replay:
    """The model stops at the first mismatch, but the whole file is read, so that a mistake in it is reported.

    Without `start`, it begins in the first initial state.
    """
    result = Replay(system, system.start_with(start.move.args) if start else system.starts[0])
    if result.start is None:
        assert start is not None
        result.mismatch = Mismatch(0, start.line, start.move, "is ruled out", [])
        result.steps = sum(1 for _ in entries)
        return result
    state = result.start.state
    watches = {checked: Watch(system, checked) for checked in system.properties if checked.kind.needs_graph}
    repeated: list[Step] = []
    recogniser = Recogniser(system)
    loop_start = state

    def look(step: Step | None) -> None:
        culprits = {checked: watch.see(step.state if step else state) for checked, watch in watches.items()}
        record(system.broken(state, step) | culprits)

    def record(culprits: Mapping[Property, Arguments | None]) -> None:
        for broken, who in culprits.items():
            if who is not None:
                result.violations.append(Violation(result.steps, broken, who, recogniser.explain(broken, who)))

    look(None)
    for entry in entries:
        result.steps += 1
        if result.mismatch:
            continue
        try:
            step, reason = system.attempt(state, entry.move, fills_order=True), "is not enabled"
        except BoundExceeded as error:
            step, reason = None, f"takes `{error}` past its bound"
        if step is None:
            result.mismatch = Mismatch(result.steps, entry.line, entry.move, reason, [])
            continue
        on_step(state, step)
        recogniser.see(state, step)
        look(step)
        if loop is not None and result.steps > loop:
            repeated.append(step)
        else:
            loop_start = step.state
        state = step.state
        if entry.state and (fields := list(differences(entry.state[0], entry.state[1].json(state)))):
            result.mismatch = Mismatch(result.steps, entry.line, entry.move, "ends in a different state", fields)
    if repeated and not result.mismatch:
        known = {violation.property for violation in result.violations if violation.step == result.steps}
        record(
            {checked: watch.repeat(loop_start, repeated) for checked, watch in watches.items() if checked not in known}
        )
    return result
