"""Surveys as one HTML page that needs no server and no network."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from checker.language.errors import raised_in_model
from checker.language.lifecycle import Lifecycle
from checker.language.shapes import Record, label
from checker.language.system import Step, System
from checker.presentation import columns, wording
from checker.presentation.rendering import render
from checker.results.survey import Survey
from checker.results.verdicts import Outcome, Run


class Lane(NamedTuple):
    """One event's way into one state, with states given by their row in the diagram."""

    event: str
    sources: list[int]
    target: int


def report_page(surveys: Sequence[Survey]) -> str:
    traces: list[dict[str, Any]] = []
    numbers: dict[int, int] = {}
    for run in (run for known in surveys for run in known.runs):
        for outcome in run.outcomes:
            if outcome.trace and id(outcome) not in numbers:
                numbers[id(outcome)] = len(traces)
                traces.append(_trace(run, outcome))
    lifecycles = {known._machine: known for survey in surveys for known in survey.base.spec.lifecycles}
    diagrams = {machine.__name__: _diagram(known) for machine, known in lifecycles.items()}
    return render(
        "report.html.j2",
        surveys=surveys,
        traces=traces,
        trace_of=lambda outcome: numbers.get(id(outcome)),
        diagrams=diagrams,
    )


def _diagram(lifecycle: Lifecycle[Any, Any]) -> tuple[list[str], int, list[Lane]]:
    states = [state.value for state in lifecycle._machine.states]
    sources: dict[tuple[Any, Any], list[int]] = {}
    for (source, event), target in lifecycle._table.items():
        sources.setdefault((event, target), []).append(states.index(source))
    lanes = [Lane(label(event), rows, states.index(target)) for (event, target), rows in sources.items()]
    events = [lane.event for lane in lanes]
    lanes.sort(key=lambda lane: events.index(lane.event))
    return list(map(label, states)), states.index(lifecycle.initial), lanes


def _trace(run: Run, outcome: Outcome) -> dict[str, Any]:
    system, trace = run.system, outcome.trace
    assert trace is not None
    narrator = system.spec.narrator
    return {
        "heading": wording.violation_text(outcome.property, outcome.culprit),
        "configuration": wording.configuration_text(system),
        "expected": outcome.property.summary,
        "culprits": [wording.value_text(value) for value in (outcome.culprit or {}).values()],
        "command": wording.reproduction(run, [outcome]),
        "loop": trace.loop,
        "lanes": columns.lanes(trace) if narrator.has_lanes else [],
        "ending": narrator.ending(system, trace.last, outcome.property.name),
        "frames": [_frame(system, state, step) for state, step in zip(trace.states, (None, *trace.steps), strict=True)],
    }


def _frame(system: System, state: Record, step: Step | None) -> dict[str, Any]:
    remarks = columns.remarks(step) if step else []
    return {
        "title": wording.title(step.move) if step else "The initial state.",
        "go": step.move.action.go if step else "",
        "notes": step.notes if step else [],
        "cells": [[remark.goroutine, remark.text, remark.function] for remark in remarks],
        "fields": list(_fields(system.state_json(state))),
        "picture": _picture(system, state),
    }


def _fields(document: dict[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[str, str, str]]:
    for name, value in document.items():
        if isinstance(value, dict):
            yield from _fields(value, (*path, name))
        else:
            yield ".".join(path), name, wording.value_text(value)


def _picture(system: System, state: Record) -> list[Any]:
    if system.spec.picture is None:
        return []
    try:
        with system.config.activate():
            return [
                [
                    str(title),
                    [
                        [label(box.name), bool(box.present), [list(map(label, item)) for item in box.items.items()]]
                        for box in boxes
                    ],
                ]
                for title, boxes in system.spec.picture(state.copy()).items()
            ]
    except Exception as error:
        raise raised_in_model(error, "This happened in the spec's picture.") from None
