"""The core's specs against what the real core did. docs/lockstep-core.md says how the walks were recorded."""

import gzip
import json
from pathlib import Path

import pytest

from checker.language.starts import INITIAL
from checker.language.system import Move
from checker.loading.selection import Selection, configure, load
from checker.traces.schema import flat

WALKS = Path(__file__).parents[1] / "data" / "core_walks"


def recorded(spec):
    text = gzip.decompress((WALKS / f"{spec}.v1.9.0.jsonl.gz").read_bytes())
    return [json.loads(line) for line in text.splitlines()]


def as_text(value):
    """As the driver writes a value."""
    if isinstance(value, list):
        return ",".join(sorted(map(as_text, value)))
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def key(action, args):
    return action, frozenset((name, as_text(value)) for name, value in (args or {}).items() if as_text(value))


def differences(spec, *without):
    """For each walk that the model does not follow: its number, the step, and the fields that differ."""
    [system], _ = configure(load(spec), Selection("v1.9.0", removed=without))
    moves = {key(move.action.name, system.args_json(move)): move for move in system.moves}
    starts = {key("initial", system.args_json(Move(INITIAL, start.args))): start.state for start in system.starts}
    for number, walk in enumerate(recorded(spec)):
        state, real = None, {}
        for step in walk:
            name = key(step["action"], step["args"])
            taken = state and name in moves and system.attempt(state, moves[name])
            state = taken.state if taken else starts.get(name)
            if state is None:
                yield number, step["action"], "the model cannot take the step"
                break
            real, model = real | step["changed"], flat(system.state_json(state))
            if wrong := {path: text for path, text in real.items() if text not in (None, as_text(model[path]))}:
                yield number, step["action"], wrong
                break


@pytest.mark.parametrize("spec", ["accounting", "reservations", "preemption"])
def test_the_model_does_what_the_code_did(spec):
    assert sum(map(len, recorded(spec))) > 200
    assert list(differences(spec)) == []


@pytest.mark.parametrize(("spec", "ticket"), [("accounting", 3239), ("reservations", 2976), ("preemption", 2806)])
@pytest.mark.slow_after(1)
def test_a_model_without_a_past_fix_is_caught(spec, ticket):
    assert next(differences(spec, f"YUNIKORN-{ticket}"), None)
