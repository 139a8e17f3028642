"""`applications`, `gang` and `restart` against what the real code did. See docs/lockstep-applications.md."""

import gzip
import json
from pathlib import Path

import pytest

from checker.loading.selection import Selection, load
from checker.traces.replay import replay
from checker.traces.trace_file import TraceFile

WALKS = Path(__file__).parents[1] / "data" / "lifetime_walks"
# Verdicts are not the point here, and one cheap property saves most of the time.
CHEAPEST = {"applications": "no-crash", "gang": "no-crash", "restart": "running-pod-survives"}
PAST_FIXES = {
    "gang.v1.9.0": (1900, 528, 2926, 2953),
    "applications.v1.9.0": (45, 3089, 573),
    "restart.v1.9.0": (2406, 1597, 2772, 3228, 3317),
    "restart.master": (3332,),
}


def recorded(prefix):
    return [gzip.decompress(path.read_bytes()) for path in sorted(WALKS.glob(f"{prefix}.*.jsonl.gz"))]


@pytest.fixture
def conforms(tmp_path):
    systems = {}

    def follow(walk, *without):
        (tmp_path / "walk.jsonl").write_bytes(walk)
        file, header = TraceFile(tmp_path / "walk.jsonl"), json.loads(walk.splitlines()[0])
        key = json.dumps(header | {"start": None}), without
        if key not in systems:
            systems[key] = file.system(None, Selection(removed=without, properties=[CHEAPEST[header["spec"]]]))
        system = systems[key]
        entries = file.entries(system, with_states=True)
        return replay(system, entries, lambda *_: None, start=file.start(system)).mismatch is None

    return follow


@pytest.mark.parametrize("name", CHEAPEST)
def test_the_model_does_what_the_code_did(conforms, name):
    walks = recorded(name)
    assert [number for number, walk in enumerate(walks) if not conforms(walk)] == []
    [spec] = load(name)
    assert {json.loads(line)["action"] for walk in walks for line in walk.splitlines()[1:]} == set(spec.actions)


@pytest.mark.parametrize(
    ("prefix", "ticket"), [(key, ticket) for key, tickets in PAST_FIXES.items() for ticket in tickets]
)
@pytest.mark.slow_after(3)
def test_a_model_without_a_past_fix_is_caught(conforms, prefix, ticket):
    assert not all(conforms(walk, f"YUNIKORN-{ticket}") for walk in recorded(prefix))
