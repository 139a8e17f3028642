"""`tasks` and `shim` against what the real shim and core did. docs/lockstep.md says how the walks were recorded."""

import gzip
import json
from pathlib import Path

import pytest

from checker.loading.selection import Selection, configure, load
from checker.traces.replay import replay
from checker.traces.trace_file import TraceFile

WALKS = sorted((Path(__file__).parents[1] / "data" / "walks").glob("*.jsonl.gz"))
CONFIGURATIONS = [(spec, revision) for spec in ("tasks", "shim") for revision in ("v1.9.0", "master")]


def recorded(spec, revision):
    return [gzip.decompress(path.read_bytes()) for path in WALKS if path.name.startswith(f"{spec}.{revision}.")]


@pytest.fixture
def conforms(tmp_path):
    systems = {}

    def follow(walk, *without):
        (tmp_path / "walk.jsonl").write_bytes(walk)
        file, header = TraceFile(tmp_path / "walk.jsonl"), walk.splitlines()[0]
        if (header, without) not in systems:
            # Verdicts are not the point here, and one cheap property saves most of the time.
            systems[header, without] = file.system(None, Selection(removed=without, properties=["bound-task-is-bound"]))
        system = systems[header, without]
        return replay(system, file.entries(system, with_states=True), lambda *_: None).mismatch is None

    return follow


@pytest.mark.parametrize(("spec", "revision"), CONFIGURATIONS)
def test_the_model_does_what_the_code_did(conforms, spec, revision):
    walks = recorded(spec, revision)
    assert [number for number, walk in enumerate(walks) if not conforms(walk)] == []
    taken = {json.loads(line)["action"] for walk in walks for line in walk.splitlines()[1:]}
    [system], _ = configure(load(spec), Selection(revision, ["assume-errors"]))
    assert taken == {action.name for action in system.actions}


@pytest.mark.parametrize(
    ("revision", "ticket"),
    [("v1.9.0", ticket) for ticket in (2910, 2629, 2467, 2465, 2406, 45)]
    + [("master", ticket) for ticket in (3374, 2884, 3316)],
)
@pytest.mark.slow_after(3)
def test_a_model_without_a_past_fix_is_caught(conforms, revision, ticket):
    assert not all(conforms(walk, f"YUNIKORN-{ticket}") for walk in recorded("shim", revision))
