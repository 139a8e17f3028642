"""Reads a matrix: the smallest sets of changes that repair a property, or break one."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from checker.language.definition import Definition
from checker.results.verdicts import Run, Verdict
from checker.runs.matrix import Matrix

Changes = tuple[str, ...]


class Break(NamedTuple):
    change: str
    # The changes that must be on for it to break the property, and the smallest sets that then repair it.
    others: Changes
    repairs: tuple[Changes, ...]


@dataclass
class Effects:
    """Each dictionary gives names of properties."""

    repairs: dict[Changes, list[str]] = field(default_factory=dict)
    breaks: dict[Break, list[str]] = field(default_factory=dict)
    # By a what-if, which alters the question instead of the system.
    hidden: dict[str, list[str]] = field(default_factory=dict)
    unrepaired: list[str] = field(default_factory=list)
    # Changes that make no difference.
    idle: list[str] = field(default_factory=list)


def passes(verdict: Verdict) -> bool:
    return verdict in (Verdict.HOLDS, Verdict.HOLDS_TO_DEPTH, Verdict.PROVEN)


def what_ifs_of(spec: Definition) -> frozenset[str]:
    return frozenset(spec.changes).difference(*spec.revisions.values())


def smallest_repairs(broken: Run, position: int, runs: Iterable[Run]) -> list[Run]:
    """Of the runs that only add real changes to `broken`, those in which the property at this position first passes."""
    on, what_ifs = frozenset(broken.system.config.changes), what_ifs_of(broken.system.spec)
    passing = {frozenset(run.system.config.changes): run for run in runs if passes(run.outcomes[position].verdict)}
    return [passing[more] for more in _least(more for more in passing if more > on and what_ifs.isdisjoint(more - on))]


def _least(sets: Iterable[frozenset[str]]) -> list[frozenset[str]]:
    every = list(sets)
    return [on for on in every if not any(less < on for less in every)]


def effects_of(matrix: Matrix) -> Effects:
    what_ifs = what_ifs_of(matrix.base.spec)
    found, active = Effects(), set[str]()

    def smallest(sets: Iterable[frozenset[str]]) -> list[Changes]:
        return [tuple(filter(on.__contains__, matrix.varied)) for on in _least(sets)]

    for position, checked in enumerate(matrix.base.properties):
        verdicts = {
            frozenset(run.system.config.changes).intersection(matrix.varied): run.outcomes[position].verdict
            for run in matrix.runs
        }
        violated = [on for on, verdict in verdicts.items() if verdict is Verdict.VIOLATED]
        passing = [on for on, verdict in verdicts.items() if passes(verdict)]
        if frozenset() in violated:
            real = [on for on in passing if on.isdisjoint(what_ifs)]
            for changes in smallest(real):
                found.repairs.setdefault(changes, []).append(checked.name)
            found.unrepaired += [checked.name] * (not real)
        for change in matrix.varied:
            for others in smallest(on for on in passing if on | {change} in violated):
                broken = {change, *others}
                repairs = smallest(on - broken for on in passing if on > broken and what_ifs.isdisjoint(on - broken))
                found.breaks.setdefault(Break(change, others, tuple(repairs)), []).append(checked.name)
            if change in what_ifs and any(on | {change} in passing for on in violated):
                found.hidden.setdefault(change, []).append(checked.name)
            if any(verdict is not verdicts.get(on | {change}) for on, verdict in verdicts.items()):
                active.add(change)
    found.repairs = dict(sorted(found.repairs.items(), key=lambda entry: len(entry[0])))
    found.idle = [change for change in matrix.varied if change not in active]
    return found
