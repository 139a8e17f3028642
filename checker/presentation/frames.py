"""A trace as the report's viewer needs it: a frame for each state."""

from collections.abc import Container, Iterator
from dataclasses import asdict
from typing import Any

from checker.goroutines.drawing import wait_cycle
from checker.language.definition import Kind
from checker.language.errors import raised_in_model
from checker.language.records import Record
from checker.language.shapes import label
from checker.language.system import Step, System
from checker.presentation import columns, wording
from checker.presentation.messages import queues_of
from checker.results.clauses import false_clause
from checker.results.verdicts import Outcome, Trace
from checker.traces.schema import has_paths

_ENVIRONMENT, _SYSTEM = "environment", "system"


def ending_json(system: System, outcome: Outcome) -> dict[str, Any]:
    assert outcome.trace is not None
    last, broken = outcome.trace.last, outcome.property
    clause = false_clause(system, outcome)
    return {
        "clause": wording.clause_text(clause) if clause else "",
        "heading": wording.violation_text(broken, outcome.culprit),
        "culprits": [wording.value_text(value) for value in (outcome.culprit or {}).values()],
        "ending": system.spec.narrator.ending(system, last, broken.name),
        "cycle": [wait._asdict() for wait in wait_cycle(system, last)] if broken.kind is Kind.DEADLOCK else [],
    }


def trace_json(system: System, trace: Trace) -> dict[str, Any]:
    """A frame has only the fields that its step changed, by their place in `fields`."""
    queues = queues_of(system, trace)
    states = [list(_fields(system.state_json(state), queues)) for state in trace.states]
    frames = [
        {
            **(
                _step(system, step)
                if step
                else {"lanes": [], "title": wording.start_title(trace.start), "go": "", "notes": []}
            ),
            "changed": [[place, new[2]] for place, new in enumerate(after) if new != before[place]],
            "picture": _picture(system, step.state if step else trace.initial),
        }
        for step, before, after in zip((None, *trace.steps), (states[0], *states), states, strict=False)
    ]
    used = [lane for frame in frames for lane in frame["lanes"]]
    declared = [lane for lane in (_ENVIRONMENT, *system.spec.lanes.values()) if lane in used]
    return {
        "loop": trace.loop,
        "lanes": list(dict.fromkeys([*declared, *used])),
        "fields": states[0],
        "frames": frames,
        "queues": [name for name, _ in queues.values()],
        "messages": [asdict(message) for _, messages in queues.values() for message in messages],
    }


def _step(system: System, step: Step) -> dict[str, Any]:
    """A step on an unbuffered channel has two lanes: the sender's and the receiver's."""
    action = step.move.action
    if remarks := columns.remarks(step):
        lanes, (first, *others) = [remark.goroutine for remark in remarks], remarks
        return {"lanes": lanes, "title": first.text, "go": first.function, "notes": others}
    lane = system.spec.lanes.get(action.name, _SYSTEM if action.internal else _ENVIRONMENT)
    return {"lanes": [lane], "title": wording.title(step.move), "go": action.go, "notes": step.notes}


def _fields(
    document: dict[str, Any], queues: Container[tuple[str, ...]], path: tuple[str, ...] = ()
) -> Iterator[tuple[str, str, str]]:
    for name, value in document.items():
        if has_paths(value):
            yield from _fields(value, queues, (*path, name))
        elif (*path, name) not in queues:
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
