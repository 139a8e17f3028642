"""The Go exports of `tasks` and `shim`. Only the last tests need upstream, and they take a checkout as it is."""

import re
import subprocess

import pytest
from exporting import program, write_trace
from seeding import ROOT
from upstream import run_together, shim_checkout

from checker.loading.selection import Selection, configure, load

POD = {"pod": "pod1"}
PLACE = {**POD, "node": "node1"}
BOUND = [("create_pod", POD), ("submit", POD), ("allocate", PLACE), ("bind", {**POD, "outcome": "ok"})]
NODE_RETURNS = [("delete_node", {"node": "node1"}), ("add_node", {"node": "node1"})]
DRIVER = ROOT / "specs" / "scheduling_go" / "driver"


def export(cli, tmp_path, out, steps):
    trace = write_trace(tmp_path / "trace.jsonl", *steps, spec="tasks")
    done = cli("export", trace, "--to=go", "--property=bound-pod-is-allocated", "--out", out)
    assert done.status == 0, done.err
    return done.out


def walks(cli, spec, out, *flags):
    done = cli("conformance", "--spec", spec, "--walks=1", "--out", out, *flags)
    assert done.status == 0, done.err
    return done.out


def test_exports_are_formatted_go_that_upstream_builds_only_with_the_tag(cli, tmp_path):
    out = tmp_path / "checkout"
    commands = [export(cli, tmp_path, out, [*BOUND, *NODE_RETURNS]), walks(cli, "shim", out, "--steps=20")]
    sources = {path: path.read_text(encoding="utf-8") for path in out.rglob("*.go")}
    for path, text in sources.items():
        assert path.name.startswith("shimcheck_")
        assert "\n//go:build shimcheck\n" in text
        assert "Licensed to the Apache Software Foundation" in text
    for command in commands:
        [test] = re.findall(r"^go test -tags shimcheck \./pkg/cache -run '\^(\w+)\$'", command)
        assert sum(f"func {test}(t *testing.T)" in text for text in sources.values()) == 1
    formatted = subprocess.run([program("gofmt"), "-e", "-d", out], capture_output=True, text=True, check=False)
    assert (formatted.returncode, formatted.stdout, formatted.stderr) == (0, "", "")


@pytest.mark.parametrize("name", ["tasks", "shim"])
def test_the_driver_has_every_action_and_property(name):
    [spec] = specs = load(name)
    every_change = list(spec.changes)
    [system], _ = configure(specs, Selection("fixed", every_change))
    text = "".join(path.read_text(encoding="utf-8") for path in DRIVER.rglob("*.go"))
    keys = set(re.findall(r'"([\w-]+)"(?::|\] =) ', text))
    assert {action.name for action in system.actions} - keys == set()
    assert {checked.name for checked in system.properties} - keys == set()


checkout = pytest.fixture(shim_checkout, name="checkout")


def test_on_upstream_the_exports_tell_right_from_wrong(cli, tmp_path, checkout):
    sound, defect, wrong_model, *conforming = run_together(
        checkout,
        [
            export(cli, tmp_path, checkout, BOUND),
            export(cli, tmp_path, checkout, [*BOUND, *NODE_RETURNS]),
            walks(cli, "tasks", checkout, "--steps=300", "--without=YUNIKORN-2467"),
            *(walks(cli, spec, checkout, "--steps=300") for spec in ("tasks", "shim")),
        ],
    )
    assert [verdict for verdict, _ in (sound, *conforming)] == ["PASS"] * 3
    assert defect[0] == wrong_model[0] == "FAIL"
    assert "pod1 is bound to node1, but the core has no allocation for it there" in defect[1]
    assert '.entry is null in the code, and "stale" in the model' in wrong_model[1]
