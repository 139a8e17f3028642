"""Results for a person at a terminal."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from checker.language.definition import Definition
from checker.language.shapes import Record
from checker.language.system import Step, System
from checker.presentation import columns, wording
from checker.presentation.wording import count, listing
from checker.results.matrix import Matrix
from checker.results.replay import Mismatch, Replay
from checker.results.selection import Skipped
from checker.results.verdicts import Outcome, Run, Trace, Verdict

WIDTH = 100
_LEMMAS_SHOWN = 10
_STYLES = {Verdict.VIOLATED: "bold red", Verdict.INCONCLUSIVE: "yellow"}


class Line(NamedTuple):
    text: str = ""
    style: str = ""


def paragraph(text: str, indent: int = 0, style: str = "", hanging: int = 0) -> Iterator[Line]:
    first, rest = " " * indent, " " * (indent + hanging)
    wrapped = textwrap.wrap(
        text, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False, break_long_words=False
    )
    return (Line(part, style) for part in wrapped)


def _packed(parts: list[str], indent: int, style: str) -> Iterator[Line]:
    """Like a paragraph, but a line breaks only between two parts."""
    text = " " * indent + parts[0]
    for part in parts[1:]:
        if len(text) + len(part) + 3 > WIDTH:
            yield Line(f"{text},", style)
            text = " " * (indent + 2) + part
        else:
            text += f", {part}"
    yield Line(text, style)


def runs_text(runs: Sequence[Run], skipped: Sequence[Skipped]) -> Iterator[Line]:
    for run in runs:
        yield from run_text(run)
        yield Line()
    yield from skipped_text(skipped)
    totals = Counter(outcome.verdict for run in runs for outcome in run.outcomes)
    summary = ", ".join(f"{totals[verdict]} {verdict.value}" for verdict in Verdict if totals[verdict])
    yield Line(f"{'Interrupted' if any(run.interrupted for run in runs) else 'Result'}: {summary}", "bold")


def skipped_text(skipped: Sequence[Skipped]) -> Iterator[Line]:
    return (Line(f"Skipped {name}: {reason}.", "yellow") for name, reason in skipped)


def run_text(run: Run) -> Iterator[Line]:
    yield Line(wording.configuration_text(run.system), "bold")
    yield Line()
    width = max(len(outcome.property.name) for outcome in run.outcomes)
    for outcome in run.outcomes:
        row = f"  {outcome.property.name:<{width}}  {wording.verdict_text(run, outcome)}"
        yield Line(row, _STYLES.get(outcome.verdict, "green"))
    yield from warnings_text(run)
    for outcomes in by_trace(run):
        yield Line()
        yield from _counterexample(run, outcomes)
    yield Line()
    yield from _induction(run)
    yield from _coverage(run)


def warnings_text(run: Run) -> Iterator[Line]:
    for warning in run.warnings:
        yield Line()
        yield Line(f"  Warning: {warning.name}, for {listing(warning.locks)}", "yellow")
        for request in warning.requests:
            yield from paragraph(request, 4, hanging=2)
        yield Line(f"    {wording.deadlock_text(warning)}")


def by_trace(run: Run) -> list[list[Outcome]]:
    """The violations, grouped by the trace that shows them, shortest first."""
    groups: dict[tuple[str, ...], list[Outcome]] = {}
    for outcome in run.outcomes:
        if trace := outcome.trace:
            moves = [str(step.move) for step in trace.steps]
            if trace.loop is not None and trace.loop < len(moves):
                moves[trace.loop] += " repeats"
            groups.setdefault(tuple(moves), []).append(outcome)
    return [groups[moves] for moves in sorted(groups, key=len)]


def _counterexample(run: Run, outcomes: list[Outcome]) -> Iterator[Line]:
    for outcome in outcomes:
        yield Line(f"  {wording.violation_text(outcome.property, outcome.culprit)}", "bold red")
        if outcome.property.summary:
            yield from paragraph(f"Expected: {outcome.property.summary}", 4, hanging=2)
    yield Line()
    traces = [outcome.trace for outcome in outcomes if outcome.trace]
    yield from trace_text(run.system, max(traces, key=lambda trace: trace.loop is not None))
    for ending in dict.fromkeys(tuple(ending_text(run.system, outcome)) for outcome in outcomes):
        yield from ending
    yield Line()
    yield Line(f"    Reproduce: {wording.reproduction(run, outcomes)}")


def trace_text(system: System, trace: Trace, brief: bool = False) -> Iterator[Line]:
    if not trace.steps:
        yield Line("    It is false in the initial state.")
    elif system.spec.narrator.has_lanes:
        yield from (Line(f"  {row}", "bold" * is_heading) for row, is_heading in columns.rows(trace))
        if trace.loop is not None and trace.loop < len(trace.steps):
            yield Line(f"    The steps from {trace.loop + 1} on repeat for ever.", "yellow")
        return
    for number, (before, step) in enumerate(zip(trace.states, trace.steps, strict=False), 1):
        if number - 1 == trace.loop:
            yield Line("    From here on, these steps repeat for ever:", "yellow")
        yield from step_text(system, number, before, step, brief)
    if trace.loop == len(trace.steps):
        yield Line("    The system is now at rest, and can stay so for ever.", "yellow")


def ending_text(system: System, outcome: Outcome) -> Iterator[Line]:
    if outcome.trace:
        sentences = system.spec.narrator.ending(system, outcome.trace.last, outcome.property.name)
        yield from [Line(), Line("    At the end:")] if sentences else []
        for sentence in sentences:
            yield from paragraph(sentence, 6, "yellow", 2)


def step_text(system: System, number: int, before: Record, step: Step, brief: bool = False) -> Iterator[Line]:
    yield from paragraph(f"{number}. {wording.title(step.move)}", 5 - len(str(number)), "bold", len(str(number)) + 2)
    if step.move.action.go and not brief:
        yield Line(f"       Go: {step.move.action.go}", "dim")
    for remark in step.notes:
        yield from paragraph(f"- {remark}", 7, hanging=2)
    for change in [] if brief else wording.changes_between(system, before, step.state):
        yield from _packed(change.split(", "), 7, "cyan")


def _induction(run: Run) -> Iterator[Line]:
    if run.induction and run.induction.certificate:
        lemmas = run.induction.lemmas
        helped = f", with {count(len(lemmas), 'lemma')}:" if lemmas else "."
        yield Line(f"  Proven means at every depth and every size. The proof is by induction{helped}")
        for lemma in lemmas[:_LEMMAS_SHOWN]:
            yield from paragraph(lemma, 4, hanging=2)
        if len(lemmas) > _LEMMAS_SHOWN:
            yield Line(f"    and {len(lemmas) - _LEMMAS_SHOWN} more, which --format json and --out DIR give in full")
        actions = count(len(run.induction.satisfiable), "action")
        yield Line(f"  It is not empty: the initial state and {actions} are satisfiable under its assumptions.")
        yield Line()
    defeats = {id(outcome.defeat): outcome.defeat for outcome in run.outcomes if outcome.defeat}
    for defeat in defeats.values():
        names = listing(outcome.property.name for outcome in run.outcomes if outcome.defeat is defeat)
        step = f"{defeat.action}({', '.join(map(wording.value_text, defeat.args.values()))})"
        where = f"at {step} from" if defeat.action else "in" if defeat.state else "in the initial state, at some size."
        state = " this state, which is possibly unreachable:" if defeat.state else ""
        yield from paragraph(f"The induction for {names} is inconclusive. It fails {where}{state}", 2, "yellow")
        if defeat.state:
            yield from _packed([f"{cell} = {wording.value_text(value)}" for cell, value in defeat.state.items()], 4, "")
        yield Line()


def matrix_text(matrix: Matrix) -> Iterator[Line]:
    base, runs = matrix.base, matrix.runs
    yield Line(wording.configuration_text(base), "bold")
    rows = [("", [matrix.revision_of(run) for run in runs], "")]
    rows += [(name, ["on" if matrix.is_on(run, name) else "-" for run in runs], "bold") for name in matrix.varied]
    rows += [
        (checked.name, [wording.cell_text(run.outcomes[position]) for run in runs], "")
        for position, checked in enumerate(base.properties)
    ]
    first = max(len(name) for name, _, _ in rows)
    widths = [max(3, len(heading)) for heading in rows[0][1]]
    yield Line()
    for name, cells, style in rows:
        yield Line(f"  {name:<{first}}  {'  '.join(map(str.center, cells, widths))}".rstrip(), style)
    yield Line()
    yield from paragraph(wording.matrix_legend(matrix), 2)
    for sentence in wording.effects(matrix):
        yield from paragraph(sentence, 2, hanging=2)
    yield Line()


def _coverage(run: Run) -> Iterator[Line]:
    if counts := run.counts:
        renaming = f" (up to renaming each {listing(sorted(counts.symmetric))})" if counts.symmetric else ""
        yield Line(f"  Searched {count(counts.states, 'state')}{renaming}, {count(counts.transitions, 'transition')}.")
    if stats := run.stats:
        memory = f"{stats.visited_bytes / 2**20:,.1f} MiB, at {stats.state_bytes} bytes a packed state"
        yield Line(f"  The search itself took {stats.search_seconds:.2f} s and {memory}.")
    if walks := run.simulation:
        yield Line(
            f"  Took {count(walks.steps, 'random step')} in {count(walks.walks, 'walk')}, with seed {walks.seed}."
        )
        if any(outcome.trace for outcome in run.outcomes):
            yield Line("  A trace from a walk may not be a shortest one.")
    if run.audited_states:
        yield Line(f"  CPython agrees on a sample of {count(run.audited_states, 'state')}.")
    if run.z3_depth is not None and run.z3_depth >= 0:
        yield Line(f"  z3 {'agrees' if counts else 'searched'} to depth {run.z3_depth}.")
    if run.complete:
        yield Line("  The search was exhaustive: it covers every depth, at this size.")
    if (bounds := run.system.bounds) and any(outcome.verdict is not Verdict.PROVEN for outcome in run.outcomes):
        yield Line(f"  The search stays within the model's bounds: {wording.size_text(bounds)}.")
    if run.cut_short:
        yield from paragraph(f"Cut short: {run.cut_short}.", 2, "yellow")
    for reason, names in wording.reasons(run).items():
        yield from paragraph(f"For {names}: {reason}.", 2, "yellow", 2)
    for remark in run.notes:
        yield from paragraph(remark, 2)
    if run.depth is not None and not run.complete and not run.simulation:
        yield Line(f"  Not covered: traces longer than {count(run.depth, 'step')}, and other sizes.")
        yield Line(f"  To search every depth: {wording.command(run.system)}")


def replay_text(result: Replay, steps: Sequence[Sequence[Line]], compared_states: bool) -> Iterator[Line]:
    yield Line(wording.configuration_text(result.system), "bold")
    yield Line()
    broken: dict[int, list[Line]] = {}
    for step, violated, culprit, _ in result.violations:
        who = f" for {wording.culprit_text(culprit)}" if culprit else ""
        broken.setdefault(step, []).append(Line(f"       violates {violated.name}{who}", "bold red"))
    for number, lines in enumerate([[Line("    The initial state")] * (0 in broken), *steps]):
        yield from lines
        yield from broken.get(number, ())
    yield Line()
    if result.mismatch:
        yield from mismatch_text(result.mismatch)
    else:
        compared = "" if compared_states else " (states were not compared)"
        yield Line(f"Conforms: the model takes all {count(result.steps, 'step')}{compared}.", "bold")
    names = dict.fromkeys(violation.property.name for violation in result.violations)
    yield Line(f"Violated: {', '.join(names)}." if names else "No property is violated in the steps that ran.", "bold")


def mismatch_text(mismatch: Mismatch) -> Iterator[Line]:
    where = f"step {mismatch.step} (line {mismatch.line}), {wording.call_text(mismatch.move)},"
    yield Line(f"Does not conform: {where} {mismatch.reason}.", "bold red")
    for path, recorded, modelled in mismatch.fields:
        values = f"{wording.value_text(recorded)} in the trace, {wording.value_text(modelled)} in the model"
        yield Line(f"  {'.'.join(path)} is {values}")
    if mismatch.fields:
        yield Line("  To run the steps without comparing states, add --actions-only.")


def specs_text(specs: Sequence[Definition]) -> Iterator[Line]:
    for number, spec in enumerate(specs):
        if number:
            yield Line()
        yield from paragraph(f"{spec.name}: {spec.summary}".removesuffix(": "), 0, "bold", 2)
        if spec.sizes:
            yield Line(f"  sizes: {wording.size_text(spec.sizes)}")
        revisions = {
            name + " (default)" * (position == 0): ", ".join(n for n in spec.changes if n in on) or "no changes"
            for position, (name, on) in enumerate(spec.revisions.items())
        }
        actions = {
            name: "; ".join(filter(None, ["internal" if action.internal else "environment", action.go]))
            for name, action in spec.actions.items()
        }
        yield from _table("revisions", revisions)
        yield from _table("changes", {name: change.summary for name, change in spec.changes.items()})
        yield from _table("actions", actions)
        yield from _table("properties", {n: f"({p.kind.value}) {p.summary}" for n, p in spec.properties.items()})


def _table(heading: str, rows: dict[str, str]) -> Iterator[Line]:
    if rows:
        yield Line(f"  {heading}:")
    width = max(map(len, rows), default=0)
    for name, text in rows.items():
        yield from paragraph(f"{name:<{width}}  {text}", 4, hanging=width + 2)
