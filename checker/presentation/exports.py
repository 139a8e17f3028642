"""A trace in the formats of other tools."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from checker.language.errors import printable
from checker.language.shapes import ChoiceShape, IntShape, QueueShape, SetShape
from checker.language.starts import INITIAL
from checker.language.system import Move, System
from checker.language.unions import UnionShape
from checker.language.value_sets import ValueSetShape
from checker.presentation import columns, wording
from checker.presentation.rendering import MARK
from checker.results.verdicts import Trace
from checker.traces.layouts import first_layout
from checker.traces.replay import Violation
from checker.traces.schema import Keyed, Schema, schema_of

_NOTE_WIDTH = 60
# itf-py can read neither the tag None nor an empty tuple in a variant, which is what Quint writes.
_NOTHING = {"tag": "Nothing", "value": {}}
_QUINT_NONE = {"tag": "None", "value": {"#tup": []}}


def itf(system: System, trace: Trace, for_quint: bool = False) -> str:
    """The Informal Trace Format. For Quint, it is as `quint run --mbt` writes it."""
    absent = _QUINT_NONE if for_quint else _NOTHING
    layout = first_layout(system)
    schema = layout.schema
    assert isinstance(schema, dict)
    metas: list[dict[str, Any]] = [
        {"action": INITIAL.name, "args": system.args_json(Move(INITIAL, trace.start))} if trace.start else {},
        *({"action": s.move.action.name, "args": system.args_json(s.move)} for s in trace.steps),
    ]
    states = [
        {"#meta": {"index": index, **meta}} | _itf_value(schema, layout.json(state), absent)
        for index, (meta, state) in enumerate(zip(metas, trace.states, strict=True))
    ]
    if for_quint:
        moves = [Move(INITIAL, trace.start), *(step.move for step in trace.steps)]
        states = [state | _action_taken(system, move) for state, move in zip(states, moves, strict=True)]
    description = f"{MARK} {wording.configuration_text(system)}"
    document = {
        "#meta": {"format": "ITF", "description": description, "source": system.spec.name},
        "vars": [name for name in states[0] if name != "#meta"] if for_quint else list(schema),
    }
    if trace.loop is None:
        return json.dumps(document | {"states": states}) + "\n"
    if for_quint and trace.loop < len(trace.steps):
        # The step that closes the loop is named only in the last state, so that stays, and the loop starts one later.
        return json.dumps(document | {"states": states, "loop": trace.loop + 1}) + "\n"
    # A loop returns to its first state, which ITF does not write again.
    return (
        json.dumps(document | {"states": states[:-1] if trace.loop < len(trace.steps) else states, "loop": trace.loop})
        + "\n"
    )


def _action_taken(system: System, move: Move) -> dict[str, Any]:
    """Quint lists the parameters of every action in each state. Those of the one that was taken are Some."""
    every = (*system.parameters.values(), system.setups.parameters, *map(system.turns, system.actions))
    picks: dict[str, Any] = {name: _QUINT_NONE for shapes in every for name in shapes}
    shapes = system.parameters_for(move.action)
    for name, value in system.args_json(move).items():
        picks[name] = {"tag": "Some", "value": _itf_value(schema_of(shapes[name]), value, _QUINT_NONE)}
    return {"mbt::actionTaken": "init" if move.action is INITIAL else move.action.name, "mbt::nondetPicks": picks}


def _itf_value(schema: Schema, value: Any, absent: object) -> Any:
    if isinstance(schema, Keyed):
        return {"#map": [[_itf_key(schema, key), _itf_value(schema[key], item, absent)] for key, item in value.items()]}
    if isinstance(schema, dict):
        return {name: _itf_value(schema[name], item, absent) for name, item in value.items()}
    if isinstance(schema, SetShape):
        return {"#set": value}
    if isinstance(schema, ValueSetShape):
        return {"#set": [_itf_value(schema.item, item, absent) for item in value]}
    if isinstance(schema, UnionShape):
        return absent if value is None else _itf_message(schema, value, absent)
    if isinstance(schema, QueueShape):
        return [_itf_value(schema_of(schema.item), item, absent) for item in value]
    if isinstance(schema, ChoiceShape) and schema.optional:
        return absent if value is None else {"tag": "Some", "value": value}
    return {"#bigint": str(value)} if isinstance(schema, IntShape) else value


def _itf_key(schema: Keyed, name: str) -> Any:
    key = schema.keys_by_label[name]
    return {"#bigint": name} if type(key) is int else key if type(key) is bool else name


def _itf_message(shape: UnionShape, value: Any, absent: object) -> Any:
    """A variant, whose tag is the name of the class."""
    (case,) = (case for case in shape.cases if str(case) in value)
    fields = _itf_value(schema_of(case), value[str(case)], absent)
    variant = {"tag": str(case), "value": {"#tup": []} if not fields and absent is _QUINT_NONE else fields}
    return {"tag": "Some", "value": variant} if shape.optional else variant


def mermaid(system: System, trace: Trace, violations: Sequence[Violation]) -> str:
    participants: dict[str, str] = {}

    def actor(name: str) -> str:
        return participants.setdefault(name, f"p{len(participants) + 1}")

    def arrows(number: int) -> Iterator[str]:
        step = trace.steps[number - 1]
        if system.spec.narrator.has_lanes:
            first, *others = columns.remarks(step)
            for remark in (first, *others):
                text = _escaped(f"{number}. {remark.text}") + "<br/>" + _escaped(remark.function)
                yield f"{actor(first.goroutine)}->>{actor(remark.goroutine)}: {text}"
            return
        action = step.move.action
        sender = None if action.internal else actor("Environment")
        receiver = actor(action.go.partition(".")[0] if "." in action.go else system.spec.name)
        lines = filter(None, [f"{number}. {wording.title(step.move)}", action.go])
        yield f"{sender or receiver}->>{receiver}: {'<br/>'.join(map(_escaped, lines))}"
        if details := [*step.notes, *wording.changes_between(system, states[number - 1], step.state)]:
            yield _note(receiver, details)

    states, broken = trace.states, dict[int, list[str]]()
    for step, checked, culprit, finding in violations:
        text = wording.violation_text(checked, culprit) + wording.finding_tag(system, finding)
        broken.setdefault(step, []).append(text)
    body: list[str] = []
    if trace.start:
        start = [wording.start_title(trace.start), *wording.changes_from_defaults(system, trace.initial)]
        body.append(_note(actor(system.spec.name), start))
    for number in range(len(states)):
        body += ["loop for ever"] * (number - 1 == trace.loop) + list(arrows(number) if number else ())
        if number in broken:
            first = next(iter(participants.values()), None) or actor(system.spec.name)
            body.append(f"Note over {first}: {'<br/>'.join(map(_escaped, broken[number]))}")
    body += ["end"] * (trace.loop is not None and trace.loop < len(trace.steps))
    head = [f"%% {MARK}", f"title {_escaped(wording.configuration_text(system))}"]
    head += [f"participant {short} as {_escaped(name)}" for name, short in participants.items()]
    return "\n    ".join(["sequenceDiagram", *head, *body]) + "\n"


def _note(actor: str, details: Sequence[str]) -> str:
    parts = (part for detail in details for part in textwrap.wrap(detail, _NOTE_WIDTH))
    return f"Note over {actor}: {'<br/>'.join(map(_escaped, parts))}"


def _escaped(text: str) -> str:
    """Anything that could mean something to Mermaid, or to the HTML it makes, becomes an entity code."""
    text = printable(" ".join(text.split()))
    # Mermaid reads `wrap:` as an option, and `style x:#...;` as a colour.
    text = re.sub(r"[^\w .,()=+/→:\[\]-]|:(?! )|(?<=wrap):", lambda found: f"#{ord(found[0])};", text)
    return text or "#32;"
