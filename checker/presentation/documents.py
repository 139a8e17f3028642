"""Results as JSON, for scripts."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from checker.language.definition import Definition
from checker.loading.selection import Skipped
from checker.presentation.wording import culprit_json
from checker.results.clauses import false_clause
from checker.results.verdicts import Outcome, Run, Verdict
from checker.traces.layouts import first_layout
from checker.traces.replay import Replay
from checker.traces.trace_file import configuration_json, start_json, steps_json

Document = dict[str, Any]


def runs_json(runs: Sequence[Run], skipped: Sequence[Skipped]) -> Document:
    return {"runs": list(map(_run_json, runs)), "skipped": [entry._asdict() for entry in skipped]}


def _run_json(run: Run) -> Document:
    document = configuration_json(run.system) | {"depth": run.depth, "complete": run.complete}
    if counts := run.counts:
        document.update(
            states=counts.states,
            transitions=counts.transitions,
            states_by_depth=counts.states_by_depth,
            symmetry=counts.symmetric,
        )
    if run.known is not None:
        document["known"] = [finding.id for finding in run.known]
    if run.resumed_at_depth is not None:
        document["resumed_at_depth"] = run.resumed_at_depth
    if run.shares:
        document["cluster"] = asdict(run.shares)
    if run.stats:
        document["stats"] = asdict(run.stats)
    if run.simulation:
        document["simulation"] = asdict(run.simulation)
    if proof := run.induction:
        document.update(lemmas=proof.lemmas, hand_written_lemmas=proof.hand_written, satisfiable=proof.satisfiable)
    return document | {
        "reductions": run.reductions or [],
        "bounds": run.system.bounds,
        "covered_depth": run.covered_depth if run.covered_depth >= 0 else None,
        "cut_short": run.cut_short or None,
        "z3_depth": run.z3_depth,
        "audited_states": run.audited_states,
        "properties": [_outcome_json(run, outcome) for outcome in run.outcomes],
        "warnings": list(map(asdict, run.warnings)),
        "notes": run.notes,
    }


def _outcome_json(run: Run, outcome: Outcome) -> Document:
    layout = first_layout(run.system)
    document: Document = {
        "name": outcome.property.name,
        "verdict": outcome.verdict.value,
        "trace": steps_json(run.system, outcome.trace, layout) if outcome.trace else None,
    }
    if (shown := outcome.trace or outcome.example) and shown.start:
        document["start"] = start_json(run.system, shown, layout)
    if outcome.trace and outcome.trace.loop is not None:
        document["loop"] = outcome.trace.loop
    if outcome.verdict in (Verdict.VIOLATED, Verdict.KNOWN):
        document["finding"] = outcome.finding and outcome.finding.id
    if outcome.example:
        document["example"] = steps_json(run.system, outcome.example, layout)
    if outcome.culprit is not None:
        document["culprit"] = culprit_json(outcome.culprit)
    if clause := false_clause(run.system, outcome):
        place = {"file": clause.site.short.rpartition(":")[0], "line": clause.site.line}
        document["clause"] = {"source": clause.source, **place, "with": culprit_json(clause.bindings)}
    if outcome.reason:
        document["reason"] = outcome.reason
    if outcome.defeat:
        document["failed_induction"] = outcome.defeat._asdict() | {"possibly_unreachable": True}
    return document


def replay_json(result: Replay) -> Document:
    mismatch = None
    if found := result.mismatch:
        mismatch = {
            "step": found.step,
            "line": found.line,
            "action": found.move.action.name,
            "reason": found.reason,
            "fields": [".".join(field.path) for field in found.fields],
            "differences": [{"field": ".".join(path), "trace": old, "model": new} for path, old, new in found.fields],
        }
    return {
        "conforms": mismatch is None,
        "steps": result.steps,
        "mismatch": mismatch,
        "violations": [
            {"step": step, "property": broken.name, "finding": finding and finding.id}
            for step, broken, _, finding in result.violations
        ],
    }


def specs_json(specs: Sequence[Definition]) -> Document:
    return {"specs": list(map(_spec_json, specs))}


def _spec_json(spec: Definition) -> Document:
    return {
        "name": spec.name,
        "summary": spec.summary,
        "size": dict(spec.sizes),
        "size_summaries": {name: spec.size_summaries.get(name, "") for name in spec.sizes},
        "default_revision": spec.default_revision,
        "revisions": {name: [n for n in spec.changes if n in on] for name, on in spec.revisions.items()},
        "changes": [{"name": name, "summary": change.summary} for name, change in spec.changes.items()],
        "actions": [{"name": n, "internal": action.internal, "go": action.go} for n, action in spec.actions.items()],
        "properties": [{"name": n, "kind": p.kind.value, "summary": p.summary} for n, p in spec.properties.items()],
    }
