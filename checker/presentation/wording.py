"""Steps, values and configurations in words."""

import itertools
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from checker.language.definition import Kind, LockWarning, Property, summary_of
from checker.language.findings import Finding
from checker.language.parameters import plain
from checker.language.records import Record
from checker.language.system import Arguments, Move, System
from checker.language.unions import Named, member_text
from checker.results.clauses import FalseClause
from checker.results.verdicts import Outcome, Run, Verdict
from checker.runs.effects import effects_of
from checker.runs.matrix import Matrix
from checker.traces.schema import Difference, differences


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def value_text(value: Any) -> str:
    """A value in its JSON form, or a member."""
    if isinstance(value, Named):
        return member_text(value.message)
    if isinstance(value, list):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, dict):
        return f"({' '.join(value_text(item) for item in value.values() if item is not None)})"
    return str(value).lower() if value is None or isinstance(value, bool) else member_text(value)


def call_text(move: Move) -> str:
    return f"{move.action.name}({', '.join(map(value_text, move.args.values()))})"


def title(move: Move) -> str:
    """The action's docstring, with its {parameters} filled in."""
    text = summary_of(move.action.function) or call_text(move)
    return re.sub(r"\{(\w+)\}", lambda name: value_text(move.args[name[1]]) if name[1] in move.args else name[0], text)


def start_title(args: Arguments) -> str:
    chosen = ", ".join(f"{name} = {value_text(value)}" for name, value in args.items())
    return f"The initial state, with {chosen}." if args else "The initial state."


def culprit_text(culprit: Arguments | None) -> str:
    parts = (
        text if (text := value_text(value)).startswith(name) else f"{name} {text}"
        for name, value in (culprit or {}).items()
    )
    return ", ".join(parts)


def culprit_json(culprit: Arguments) -> dict[str, Any]:
    return {name: plain(value) for name, value in culprit.items()}


def violation_text(broken: Property, culprit: Arguments | None) -> str:
    return f"{broken.name} is violated" + (f" for {culprit_text(culprit)}" if culprit else "")


def finding_text(finding: Finding) -> str:
    facts = [finding.severity, *["refuted"] * (finding.evidence == "refuted"), *finding.tickets]
    return f"Finding {finding.id} ({', '.join(facts)}): {finding.title}"


def finding_tag(system: System, finding: Finding | None) -> str:
    """To follow a violation. Where no finding is known at all, "new" would say nothing."""
    return f" (finding {finding.id})" if finding else " (new)" * bool(system.spec.findings)


def clause_text(clause: FalseClause) -> str:
    members = ", ".join(f"{name} = {value_text(value)}" for name, value in clause.bindings.items())
    return f"`{clause.source}`{f' with {members}' if members else ''}, at {clause.site.short}"


def changes_between(system: System, before: Record, after: Record) -> list[str]:
    """One line for each record that changed."""
    changed = differences(system.state_json(before), system.state_json(after))
    lines: list[str] = []
    for owner, fields in itertools.groupby(changed, lambda difference: ".".join(difference.path[:-1])):
        texts = map(_change_text, fields)
        lines += [f"{owner}: {', '.join(texts)}"] if owner else texts
    return lines


def changes_from_defaults(system: System, state: Record) -> list[str]:
    with system.config.activate():
        return changes_between(system, system.shape.zero(), state)


def _change_text(change: Difference) -> str:
    return f"{change.path[-1]} {value_text(change.old)} → {value_text(change.new)}"


def revision_text(system: System) -> str:
    config = system.config
    added = f" with {listing(config.added)}" if config.added else ""
    removed = f" without {listing(config.removed)}" if config.removed else ""
    return f"{config.revision}{added}{removed}"


def size_text(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={number}" for name, number in sizes.items())


def configuration_text(system: System) -> str:
    sizes = f" ({size_text(system.config.sizes)})" if system.config.sizes else ""
    return f"{system.spec.name} on {revision_text(system)}{sizes}"


def verdict_text(run: Run, outcome: Outcome) -> str:
    if outcome.verdict is Verdict.HOLDS_TO_DEPTH:
        return f"holds to depth {run.depth}"
    if outcome.verdict is Verdict.KNOWN:
        extent = "at any depth" if run.complete or run.depth is None else f"to depth {run.depth}"
        return f"known to be violated, and nothing new {extent}"
    if outcome.trace is not None and outcome.verdict is Verdict.VIOLATED:
        if outcome.trace.steps:
            return f"violated in {count(len(outcome.trace.steps), 'step')}"
        return f"violated{': stuck' * (outcome.property.kind is Kind.DEADLOCK)} in the initial state"
    if outcome.example:
        return f"holds: reached in {count(len(outcome.example.steps), 'step')}"
    return str(outcome.verdict.value)


def deadlock_text(warning: LockWarning) -> str:
    if warning.deadlock_reachable is None:
        return "This search does not settle whether that can deadlock."
    return "A deadlock there is reachable." if warning.deadlock_reachable else "No deadlock there is reachable."


def cell_text(outcome: Outcome) -> str:
    """A verdict in a matrix."""
    if outcome.trace is not None:
        return str(len(outcome.trace.steps))
    return {Verdict.INCONCLUSIVE: "?", Verdict.VIOLATED: "never"}.get(outcome.verdict, "ok")


def reasons(run: Run) -> dict[str, str]:
    """Each reason why a verdict is not stronger, with the properties that it applies to."""
    groups: dict[str, list[str]] = {}
    for outcome in run.outcomes:
        if outcome.reason and outcome.reason != run.cut_short:
            groups.setdefault(outcome.reason, []).append(outcome.property.name)
    unbroken = sum(outcome.verdict is not Verdict.VIOLATED for outcome in run.outcomes)
    return {
        reason: "every property not violated" if len(names) == unbroken > 2 else listing(names)
        for reason, names in groups.items()
    }


def matrix_legend(matrix: Matrix) -> str:
    depth = "at every depth" if matrix.runs[0].depth is None else f"to depth {matrix.runs[0].depth}"
    return f"A number is the length of the shortest violation; ok holds {depth}; ? is inconclusive."


def effects(matrix: Matrix) -> Iterator[str]:
    """The smallest sets of changes that repair each property, and those that break one."""
    found = effects_of(matrix)
    depth = "" if matrix.runs[0].depth is None else f", to depth {matrix.runs[0].depth}"
    for changes, names in found.repairs.items():
        yield f"{_repairing(changes)} {listing(names)}{depth}."
    for (change, others, repairs), names in found.breaks.items():
        condition = f"With {listing(others)} on, " if others else ""
        remedy = f", which {', or '.join(map(_repairing, repairs))}{depth}" if repairs else ""
        yield f"{condition}{change} breaks {listing(names)}{remedy}."
    if found.unrepaired:
        yield f"No repair among these changes was found for {listing(found.unrepaired)}."
    for change, names in found.hidden.items():
        yield f"{change} is a what-if, in no revision, and no repair. It can hide the violation of {listing(names)}."
    if found.idle:
        yield f"{listing(found.idle)} {'changes' if len(found.idle) == 1 else 'change'} no verdict."


def _repairing(changes: Sequence[str]) -> str:
    return f"{listing(changes)} together repair" if len(changes) > 1 else f"{changes[0]} repairs"


def command(system: System, *extra: str, subcommand: str = "") -> str:
    """A command that selects the same configuration."""
    spec, config = system.spec, system.config
    words = ["check", *subcommand.split(), "--spec", spec.path or spec.name, "--revision", config.revision]
    words += [word for name in config.added for word in ("--with", name)]
    words += [word for name in config.removed for word in ("--without", name)]
    for name, number in config.sizes.items():
        if number != spec.sizes[name]:
            words += ["--size", f"{name}={number}"]
    return shlex.join([*words, *extra])


def reproduction(run: Run, outcomes: Iterable[Outcome]) -> str:
    """A command that finds these violations again."""
    words = [word for outcome in outcomes for word in ("--property", outcome.property.name)]
    words += ["--only-new"] * (run.known is not None)
    words += ["--reduce"] * (run.reductions is not None)
    if walks := run.simulation:
        words += ["--simulate", "--seed", str(walks.seed), "--steps", str(walks.steps_asked)]
    return command(run.system, *words, *([] if run.depth is None else ["--depth", str(run.depth)]))
