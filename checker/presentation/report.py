"""One HTML page that needs no server and no network. Its scripts draw it from the data that is gathered here."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from checker.language.errors import printable
from checker.language.findings import Finding, worst_first
from checker.language.lifecycle import Lifecycle
from checker.language.shapes import label
from checker.presentation import frames, wording
from checker.presentation.rendering import render
from checker.results.verdicts import Outcome, Run, Verdict
from checker.runs.comparison import Comparison, causes
from checker.runs.effects import smallest_repairs, what_ifs_of

# Each distinct trace as JSON, with its place in the page's list. Many runs and properties share one.
_Traces = dict[str, int]


class Lane(NamedTuple):
    """One event's way into one state, with states given by their row in the diagram."""

    event: str
    sources: list[int]
    target: int


def report_page(comparisons: Sequence[Comparison]) -> str:
    return page_of(report_data(comparisons))


def report_data(comparisons: Sequence[Comparison]) -> dict[str, Any]:
    specs = [known.chosen.system.spec for known in comparisons]
    # Two specs may share a finding, or give one id to different findings.
    listed_by: dict[Finding, list[str]] = {}
    for spec in specs:
        for finding in spec.findings.values():
            listed_by.setdefault(finding, []).append(spec.name)
    lifecycles = {known._machine: known for spec in specs for known in spec.lifecycles}
    traces: _Traces = {}
    return {
        "specs": [_spec(known, traces) for known in comparisons],
        "findings": [{**asdict(known), "listedBy": listed_by[known]} for known in sorted(listed_by, key=worst_first)],
        "traces": list(map(json.loads, traces)),
        "diagrams": {machine.__name__: _diagram(known) for machine, known in lifecycles.items()},
    }


def page_of(data: dict[str, Any]) -> str:
    drawn_by_script = {name: value for name, value in data.items() if name != "diagrams"}
    return render("report.html.j2", data=_printable(drawn_by_script), diagrams=data["diagrams"])


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _printable(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_printable, value))
    return printable(value.expandtabs(1)) if isinstance(value, str) else value


def _spec(known: Comparison, traces: _Traces) -> dict[str, Any]:
    base, matrix = known.survey.base, known.survey.matrix
    spec, what_ifs = base.spec, what_ifs_of(base.spec)
    return {
        "name": spec.name,
        "summary": spec.summary,
        "sizes": wording.size_text(base.config.sizes),
        "assumptions": spec.assumptions,
        "opens": known.chosen.system.config.revision,
        "revisions": [{"name": name, "on": sorted(on)} for name, on in spec.revisions.items()],
        "changes": [
            {"name": name, "summary": change.summary, "isWhatIf": name in what_ifs}
            for name, change in spec.changes.items()
        ],
        "hasFindings": bool(spec.findings),
        "properties": [{"name": checked.name, "summary": checked.summary} for checked in base.properties],
        "runs": [_run(run, known, traces) for run in known.runs],
        "effects": list(wording.effects(matrix)) if matrix else [],
        "effectsOn": base.config.revision,
        "varied": matrix.varied if matrix else [],
    }


def _run(run: Run, known: Comparison, traces: _Traces) -> dict[str, Any]:
    config = run.system.config
    is_revision = any(run is other for other in known.survey.revisions)
    outcomes = [_outcome(run, outcome, traces) for outcome in run.outcomes]
    for position, outcome in enumerate(run.outcomes):
        if is_revision and outcome.verdict is Verdict.VIOLATED:
            repaired = smallest_repairs(run, position, known.runs)
            outcomes[position] |= {
                "repairedWith": sorted((other.system.config.changes for other in repaired), key=len),
                "causes": [finding.id for finding in causes(run.system, outcome.property.name, known.runs)],
            }
    return {
        "revision": config.revision,
        "added": config.added,
        "removed": config.removed,
        "on": config.changes,
        "isRevision": is_revision,
        "label": wording.revision_text(run.system),
        "depth": run.depth,
        "outcomes": outcomes,
        "remarks": [
            *([f"The search was cut short: {run.cut_short}."] if run.cut_short else []),
            *(f"For {names}: {reason}." for reason, names in wording.reasons(run).items()),
            *(f"Warning {w.name}: {'; '.join(w.requests)}. {wording.deadlock_text(w)}" for w in run.warnings),
            *run.notes,
        ],
    }


def _outcome(run: Run, outcome: Outcome, traces: _Traces) -> dict[str, Any]:
    found = {
        "verdict": outcome.verdict.value,
        "text": wording.verdict_text(run, outcome),
        "cell": wording.cell_text(outcome),
        "reason": outcome.reason,
        "finding": outcome.finding and outcome.finding.id,
        "command": wording.reproduction(run, [outcome]),
    }
    if outcome.trace is None:
        return found
    place = traces.setdefault(json.dumps(frames.trace_json(run.system, outcome.trace)), len(traces))
    return {**found, "trace": place, **frames.ending_json(run.system, outcome)}


def _diagram(lifecycle: Lifecycle[Any, Any]) -> tuple[list[str], int, list[Lane]]:
    states = [state.value for state in lifecycle._machine.states]
    sources: dict[tuple[Any, Any], list[int]] = {}
    for (source, event), target in lifecycle._table.items():
        sources.setdefault((event, target), []).append(states.index(source))
    lanes = [Lane(label(event), rows, states.index(target)) for (event, target), rows in sources.items()]
    events = [lane.event for lane in lanes]
    lanes.sort(key=lambda lane: events.index(lane.event))
    return list(map(label, states)), states.index(lifecycle.initial), lanes
