"""The Go tests that the goroutine specs export. Running them needs upstream, so here they are only read."""

import re
import subprocess
from pathlib import Path

import pytest
from exporting import program

SPECS = Path(__file__).parents[2] / "specs"
SUBMITTED = 'schedule() resume("checkPodPVCs") resume("SubmitTask") allocate()'
COMPLETING = 'endPod() resume("CompleteTask")'
# The spec's file, its flags, and the driver's calls that the test starts with.
EXPORTS = {
    "initialised": (
        "task_fsm_lock",
        "--with=no-bound-pods --with=no-bind-failure --property=no-deadlock",
        f'schedule() {COMPLETING} dropTaskLock() resume("checkPodPVCs")',
    ),
    "marked": (
        "task_fsm_lock",
        "--with=no-bind-failure --with=late-delete --property=no-deadlock",
        f'{SUBMITTED} {COMPLETING} dropTaskLock() resume("FSM.SetState")',
    ),
    "reset": (
        "task_fsm_lock",
        "--with=no-bound-pods --with=late-delete --property=no-deadlock",
        f'{SUBMITTED} resume("TaskAllocated") {COMPLETING} dropTaskLock() resume("postTaskAllocated")',
    ),
    "race": ("app_map_race", "--property=no-data-race", "accept() assertNoDataRace()"),
    "lost": (
        "app_map_race",
        "--property=no-lost-pod",
        "accept() addPod() removeApplication() assertNoDeadlock() assertNoLostPod()",
    ),
    "reload under way": (
        "event_system",
        "--revision=master --property=no-goroutine-leak",
        "flipTracking() system.Stop() finishReloads() finishReloads() assertNoGoroutineLeak()",
    ),
    "late reload": (
        "event_system",
        "--with=late-reload --property=no-goroutine-leak",
        "system.Stop() flipTracking() finishReloads() finishReloads() assertNoGoroutineLeak()",
    ),
    "queue": ("queue_add_child", "--property=no-data-race", ""),
}
SLOW = ("initialised", "marked", "reset")


def assert_formatted(folder):
    done = subprocess.run([program("gofmt"), "-d", folder], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_the_driver_of_the_slow_exports_is_formatted_go():
    assert_formatted(SPECS / "task_fsm_lock_go" / "driver")


@pytest.mark.parametrize(
    ("name", "flags", "calls"),
    [pytest.param(*export, id=key, marks=[pytest.mark.slow] * (key in SLOW)) for key, export in EXPORTS.items()],
)
def test_an_export_is_formatted_go_in_the_order_of_its_trace(cli, tmp_path, name, flags, calls):
    spec, checkout = SPECS / f"{name}.py", tmp_path / "checkout"
    assert cli("--spec", spec, *flags.split(), "--engine=explore", "--out", tmp_path).status == 1
    [trace] = tmp_path.glob("*.jsonl")
    output = cli("export", trace, "--spec", spec, "--to=go", "--out", checkout)
    assert output.status == 0, output.err

    sources = {path: path.read_text(encoding="utf-8") for path in checkout.rglob("*") if path.is_file()}
    for path, text in sources.items():
        assert re.fullmatch(r"shimcheck_\w+_test\.go", path.name)
        assert "Licensed to the Apache Software Foundation" in text
    package, test = re.search(r"go test \./(\S+) .*'\^(\w+)\$'", output.out + output.err).groups()
    assert {path.parent for path in sources} == {checkout / package}
    [text] = [text for text in sources.values() if f"func {test}(" in text]
    assert " ".join(re.findall(r"^\t(?:shim|run)\.(?!expectIn)(.*)", text, flags=re.MULTILINE)).startswith(calls)
    assert_formatted(checkout)
