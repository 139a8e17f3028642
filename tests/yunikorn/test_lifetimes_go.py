"""The Go exports of `applications`, `gang` and `restart`. Only the last tests need upstream."""

import re
import subprocess
from collections import Counter

import pytest
from exporting import program, write_trace
from seeding import ROOT
from upstream import run_together, shim_checkout

from checker.loading.selection import load

DRIVER = ROOT / "specs" / "lifetimes_go" / "driver"
APP = {"app": "app1"}
STARTED = [("register_pods", {}), ("add_handlers", {}), ("finalize_pods", {}), ("pod_event", {}), ("pod_event", {})]
ANSWERED = [*STARTED, ("tick", APP), ("core_request", {}), ("callback", {}), ("dispatch", {})]
SIZE = {"pods": 2, "members": 0, "apps": 1}
CLUSTER = {"pending": ["pod1"], "bound": ["pod2"], "foreign": [], "second_app": [], "gang": "none"}

checkout = pytest.fixture(shim_checkout, name="checkout")


def export(cli, trace, out, *flags):
    done = cli("export", trace, "--to=go", "--out", out, *flags)
    assert done.status == 0, done.err
    return done.out


def restart(cli, tmp_path, out, queue):
    """The older pod is pending, so the application is not forced. The trace ends before the harm, if there is any."""
    trace = write_trace(
        tmp_path / "trace.jsonl", *ANSWERED, spec="restart", size=SIZE, start=CLUSTER | {"queue": queue}
    )
    return export(cli, trace, out, "--property=running-pod-survives")


def counterexample(cli, tmp_path, out, spec, name):
    assert (
        cli("--spec", spec, "--revision=v1.9.0", "--property", name, "--engine=explore", "--out", tmp_path).status == 1
    )
    return export(cli, tmp_path / f"{spec}.{name}.jsonl", out)


def walks(cli, spec, out, *flags):
    done = cli("conformance", "--spec", spec, "--walks=1", "--steps=1000", "--out", out, *flags)
    assert done.status == 0, done.err
    return done.out


def assert_formatted(out):
    formatted = subprocess.run([program("gofmt"), "-e", "-d", out], capture_output=True, text=True, check=False)
    assert (formatted.returncode, formatted.stdout, formatted.stderr) == (0, "", "")


def test_a_regression_test_starts_from_the_cluster_of_its_trace(cli, tmp_path):
    out = tmp_path / "checkout"
    [test] = re.findall(r"-run '\^(\w+)\$'", restart(cli, tmp_path, out, "gone"))
    [text] = [text for path in out.rglob("*.go") if f"func {test}(" in (text := path.read_text(encoding="utf-8"))]
    assert '{name: "pod2", app: "app1", role: "plain", rank: 1, life: "bound", home: "node1"},' in text
    assert re.search(r"hasQueue: +false,\s+isStarting: true,", text)
    assert_formatted(out)


@pytest.mark.slow
def test_exports_of_both_bindings_can_lie_in_one_checkout(cli, tmp_path):
    out = tmp_path / "checkout"
    for spec in ("tasks", "applications"):
        walks(cli, spec, out, "--pods=1", "--steps=100")
    restart(cli, tmp_path, out, "gone")
    declared = Counter()
    for path in (out / "pkg" / "cache").glob("*.go"):
        text = path.read_text(encoding="utf-8")
        assert path.name.startswith("shimcheck_")
        assert "\n//go:build shimcheck\n" in text
        assert "Licensed to the Apache Software Foundation" in text
        declared.update(re.findall(r"^(?:func|type|var|const) (\w+)", text, re.M))
    assert {name for name, count in declared.items() if count > 1} == {"init"}
    assert_formatted(out)


@pytest.mark.parametrize("name", ["applications", "gang", "restart"])
def test_the_driver_has_every_action_and_property(name):
    [spec] = load(name)
    text = "".join(path.read_text(encoding="utf-8") for path in DRIVER.rglob("*.go"))
    keys = set(re.findall(r'^\t+"([\w-]+)": ', text, re.M))
    assert {*spec.actions, *spec.properties} - keys == set()


def test_on_upstream_the_regression_tests_tell_right_from_wrong(cli, tmp_path, checkout):
    sound, harm, leak, panic = run_together(
        checkout,
        [
            restart(cli, tmp_path, checkout, "as large as a node"),
            restart(cli, tmp_path, checkout, "gone"),
            counterexample(cli, tmp_path, checkout, "gang", "no-leaked-room"),
            counterexample(cli, tmp_path, checkout, "applications", "no-crash"),
        ],
    )
    assert [verdict for verdict, _ in (sound, harm, leak, panic)] == ["PASS", "FAIL", "FAIL", "FAIL"]
    assert "pod2 was running on node1 when the scheduler started, and the shim has set its phase to Failed" in harm[1]
    assert "takes room on node1 in the core, but does not run there" in leak[1]
    assert re.search(r"the scheduler panics: .* nil pointer dereference, in \S+incPendingResource", panic[1])


def test_on_upstream_only_a_wrong_model_differs(cli, checkout):
    wrong_model, *conforming = run_together(
        checkout,
        [
            walks(cli, "gang", checkout, "--without=YUNIKORN-2953"),
            *(walks(cli, spec, checkout) for spec in ("applications", "gang", "restart")),
        ],
    )
    assert [verdict for verdict, _ in (wrong_model, *conforming)] == ["FAIL", "PASS", "PASS", "PASS"]
    assert re.search(r"core\.applications\.app1\.timed_out is \d in the code, and \d in the model", wrong_model[1])
