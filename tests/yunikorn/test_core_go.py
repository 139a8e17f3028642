"""The Go exports of the core's specs. Only the last test needs upstream, and it takes a checkout as it is."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from exporting import program, write_trace
from seeding import ROOT

from checker.loading.selection import load

DRIVER = ROOT / "specs" / "core_go" / "driver"
RELEASE = [
    ("add_ask", {"ask": "ask1", "app": "app1"}),
    ("cycle", {"node": None}),
    ("try_application", {"node": "node1"}),
    ("add_to_node", {}),
    ("release", {"ask": "ask1"}),
    ("handle_alloc_event.delete_tracker", {}),
]
FREE, COMMIT = [("handle_alloc_event.free_node", {})], [("commit", {}), ("set_node", {})]


def export(cli, tmp_path, out, steps):
    trace = write_trace(tmp_path / "trace.jsonl", *steps, spec="accounting", start={"late": None})
    done = cli("export", trace, "--to=go", "--property=no-orphans", "--out", out)
    assert done.status == 0, done.err
    return done.out


def walks(cli, out, *flags):
    done = cli("conformance", "--spec=accounting", "--walks=2", "--steps=100", "--out", out, *flags)
    assert done.status == 0, done.err
    return done.out


def test_exports_are_formatted_go_that_upstream_builds_only_with_the_tag(cli, tmp_path):
    out = tmp_path / "checkout"
    commands = [export(cli, tmp_path, out, RELEASE), walks(cli, out)]
    sources = [path.read_text(encoding="utf-8") for path in out.rglob("*.go")]
    assert all("\n//go:build shimcheck\n" in text for text in sources)
    for command in commands:
        [test] = re.findall(r"^go test -tags shimcheck \./pkg/scheduler -run '\^(\w+)\$'", command)
        [text] = [text for text in sources if f"func {test}(t *testing.T)" in text]
        assert r"\"add_to_node\": \"Node.TryAddAllocation\"" in text
    [regression] = out.rglob("*no_orphans*")
    step = re.search(r'Action: "add_to_node", Process: "schedule", .*\n.*', regression.read_text(encoding="utf-8"))
    assert r"\"nodes.node1.allocations\": [\"ask1\"]" in step[0]
    assert "nodes.node2" not in step[0]
    formatted = subprocess.run([program("gofmt"), "-e", "-d", out], capture_output=True, text=True, check=False)
    assert (formatted.returncode, formatted.stdout, formatted.stderr) == (0, "", "")


@pytest.mark.parametrize("name", ["accounting", "reservations", "preemption"])
def test_the_driver_has_every_property(name):
    [spec] = load(name)
    text = (DRIVER / "pkg" / "scheduler" / "shimcheck_properties_test.go").read_text(encoding="utf-8")
    assert set(spec.properties) - set(re.findall(r'"([\w-]+)": +{', text)) == set()


def test_the_real_core_fails_only_the_race_and_takes_the_walks(cli, tmp_path):
    if not os.environ.get("SHIMCHECK_CORE"):
        pytest.skip("SHIMCHECK_CORE does not name a checkout of yunikorn-core v1.9.0 that builds")
    checkout = Path(os.environ["SHIMCHECK_CORE"])
    before = set((checkout / "pkg").rglob("*"))
    try:
        commands = [export(cli, tmp_path, checkout, RELEASE + rest) for rest in (FREE + COMMIT, COMMIT + FREE)]
        race, in_order, conformance = (
            subprocess.run(shlex.split(command), cwd=checkout, capture_output=True, text=True, check=False)
            for command in (*commands, walks(cli, checkout))
        )
    finally:
        for path in sorted(set((checkout / "pkg").rglob("*")) - before, reverse=True):
            path.rmdir() if path.is_dir() else path.unlink()
    assert race.returncode == 1
    assert "no-orphans: node1 holds ask1, and no listed application does" in race.stdout
    assert in_order.returncode == 0, in_order.stdout
    assert "After each step, the core was in the model's state." in in_order.stdout
    assert conformance.returncode == 0, conformance.stdout
    assert int(re.search(r"(\d+) steps agree", conformance.stdout)[1]) >= 200
