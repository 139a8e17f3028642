"""Traces that the last release wrote, in tests/data/released, still open and replay."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "data" / "released"
SPECS = ("cache", "tasks", "shim", "accounting")
TRACES = sorted(path for spec in SPECS for path in FOLDER.glob(f"{spec}.*.jsonl"))
# That release registered a completed application again at once, which the shim does not.
CORRECTED = {
    "tasks.app-completion.jsonl": (2, ["core.application"]),
    "shim.app-completion.jsonl": (4, ["queues.core_allocations"]),
}


def test_the_traces_are_there():
    assert {path.name for path in TRACES} > CORRECTED.keys()


@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.stem)
def test_a_released_trace_is_read_whole_and_breaks_its_property(cli, path):
    header, *steps = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    output = cli("replay", path, "--format=json")
    assert (output.status, output.err) == (1, "")
    result = output.json
    assert result["steps"] == len(steps)
    mismatch = result["mismatch"]
    assert (mismatch and (mismatch["step"], mismatch["fields"])) == CORRECTED.get(path.name)
    assert header["property"] in {violation["property"] for violation in result["violations"]}


def test_a_trace_with_no_order_takes_the_pods_in_their_own(cli):
    """A node adopts two pods, and reports both to the core."""
    output = cli("replay", FOLDER / "two-adopted-pods.jsonl", "--format=json")
    assert (output.err, output.json["steps"], output.json["mismatch"]) == ("", 34, None)
    assert "the order is pod1, pod2" in cli("replay", FOLDER / "two-adopted-pods.jsonl").out
