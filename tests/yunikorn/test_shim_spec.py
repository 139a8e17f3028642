"""The specs `tasks` and `shim` with all their properties: verdicts, past fixes and repairs."""

import json
import re
from pathlib import Path

import pytest
from seeding import lengths

from model.kubernetes import Node, Pod
from model.shim import context, task
from model.world import World

PHANTOM = {"no-phantom-allocation"}
NEVER_BOUND = {"bound-task-is-bound", "allocation-is-real", "no-leftover-assumption"}
REVIVED = {"terminated-is-final", "no-leaked-task"}
CACHE = {"cache-matches-cluster"}
UNCOUNTED = {"bound-pod-is-allocated"}
LEAKED = {"no-leaked-allocation", "gone-pod-is-released"}
STUCK = {"pending-pod-settles", "pending-pod-gets-bound"}
# These hold on every revision, so a switch or a seeded defect has to break them.
UNBROKEN = {"one-allocation-per-pod", "no-deadlock", "nodes-agree", "no-leaked-application"}
EVERY = PHANTOM | NEVER_BOUND | REVIVED | CACHE | UNCOUNTED | LEAKED | STUCK | UNBROKEN

WITH_3355 = "--revision master --with YUNIKORN-3355"
STATIC = "--nodes 1 --size removals=0"
QUIET = "--size touches=0 --size faults=0"
WHAT_IFS = "--with lost-reply --with assume-errors --with app-completion"


@pytest.fixture
def violated(cli):
    """The violated properties, among all or the one named. The others must hold, after a whole search."""

    def run(spec, flags, name=None):
        selection = [f"--property={name}"] if name else []
        words = ["--spec", spec, *([] if "--pods" in flags else ["--pods=1"]), *flags.split(), *selection]
        output = cli(*words, "--engine=explore", "--workers=1", "--format=json")
        assert output.status in (0, 1), output.err or output.out
        [result] = output.json["runs"]
        holding = {found["name"] for found in result["properties"] if found["verdict"] == "holds"}
        assert holding | lengths(result).keys() == ({name} if name else EVERY)
        vacuous = [note for note in result["notes"] if "vacuous" in note]
        assert all(note.startswith("no-deadlock is vacuous in tasks") for note in vacuous)
        return set(lengths(result))

    return run


@pytest.mark.parametrize(
    ("spec", "flags", "expected"),
    [
        ("tasks", "--revision v1.9.0", PHANTOM | NEVER_BOUND | UNCOUNTED | {"pending-pod-gets-bound"}),
        ("tasks", "--revision master", NEVER_BOUND | REVIVED | CACHE | UNCOUNTED | STUCK),
        ("tasks", WITH_3355, REVIVED | CACHE | UNCOUNTED | STUCK),
        ("tasks", f"{WITH_3355} --with bind-clears-assumed", REVIVED | UNCOUNTED | STUCK),
        pytest.param("shim", "--revision v1.9.0", EVERY - UNBROKEN, marks=pytest.mark.slow),
        ("shim", "--revision master", EVERY - UNBROKEN),
        pytest.param("shim", WITH_3355, REVIVED | CACHE | UNCOUNTED | LEAKED | STUCK, marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow_after(2)
def test_verdicts(violated, spec, flags, expected):
    assert violated(spec, flags) == expected


@pytest.mark.parametrize(
    ("spec", "flags"),
    [
        ("tasks", ""),
        ("tasks", WHAT_IFS),
        ("shim", ""),
        pytest.param("shim", f"{WHAT_IFS} --size removals=0", marks=pytest.mark.slow),
        pytest.param("shim", f"{WHAT_IFS} --nodes 1 --size touches=0 --size events=2", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow_after(1)
def test_fixed_holds(violated, spec, flags):
    assert violated(spec, f"--revision fixed {flags}") == set()


@pytest.mark.parametrize(
    ("ticket", "baseline", "name"),
    [
        (3374, f"{WITH_3355} --nodes 1 {QUIET}", "no-leftover-assumption"),
        (2884, f"{WITH_3355} {STATIC}", "pending-pod-gets-bound"),
        (2910, STATIC, "cache-matches-cluster"),
        (2629, f"--nodes 1 {QUIET}", "no-deadlock"),
        (2467, STATIC, "no-leaked-allocation"),
        (2465, f"{STATIC} --size touches=0 --with no-bound-pods", "no-leaked-task"),
        (2406, f"{STATIC} --size faults=0", "bound-pod-is-allocated"),
        (2406, f"--revision master {STATIC} {QUIET}", "bound-pod-is-allocated"),
        (45, STATIC, "no-leaked-allocation"),
    ],
)
@pytest.mark.slow
def test_taking_out_a_past_fix_brings_its_defect_back(violated, ticket, baseline, name):
    assert violated("shim", baseline, name) == set()
    assert violated("shim", f"{baseline} --without YUNIKORN-{ticket}", name) == {name}


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ("--without restore-on-return --with report-on-adoption", UNCOUNTED),
        ("--without mark-checks-node --with lost-reply", {"allocation-is-real"}),
    ],
)
def test_tasks_misses_the_races_that_make_these_repairs_necessary(violated, flags, names):
    """tests/yunikorn/test_findings.py shows that the same changes break the same property in `shim`."""
    assert not violated("tasks", f"--revision fixed {flags}") & names


@pytest.mark.parametrize(
    ("spec", "what_if", "repair", "names"),
    [
        ("shim", "app-completion --without recreate-missing-task", "keep-live-application", STUCK | UNCOUNTED),
        ("tasks", "app-completion", "complete-unused-application", {"no-leaked-application"}),
        ("tasks", "relist --pods 2", "delete-replaced-pod", CACHE | LEAKED | {"no-leaked-task"}),
    ],
)
@pytest.mark.slow
def test_a_what_if_needs_its_repair(violated, spec, what_if, repair, names):
    flags = f"--revision fixed {STATIC} {QUIET} --with {what_if}"
    assert violated(spec, flags) == set()
    assert violated(spec, f"{flags} --without {repair}") >= names


def test_recreating_tasks_does_not_replace_keeping_the_application(violated):
    flags = f"--revision fixed {STATIC} {QUIET} --with app-completion --without keep-live-application --depth 20"
    assert violated("shim", flags, "no-leaked-application")


def never_enable(world: World, node: Node) -> None:
    return


START_BINDER = task.start_binder


def start_two_binders(world: World, pod: Pod) -> None:
    START_BINDER(world, pod)
    START_BINDER(world, pod)


@pytest.mark.parametrize("spec", ["tasks", "shim"])
@pytest.mark.parametrize(
    ("name", "module", "function", "defect"),
    [
        ("nodes-agree", context, "enable_node", never_enable),
        ("one-allocation-per-pod", task, "start_binder", start_two_binders),
    ],
)
@pytest.mark.slow_after(1)
def test_a_seeded_defect_is_caught(violated, monkeypatch, spec, name, module, function, defect):
    monkeypatch.setattr(module, function, defect)
    assert violated(spec, f"--revision fixed --nodes 1 {QUIET}", name) == {name}


ALLOCATED = {
    "tasks": "create_pod pod1, submit pod1, allocate pod1 node1",
    "shim": "create_pod pod1, pod_event, init_task pod1, dispatch, core_alloc_event, core_allocate pod1 node1, "
    "core_notify, callback, callback_decide, dispatch",
}
LOST = "bind_start pod1, bind_call pod1 lost-reply"


@pytest.fixture
def replayed(cli, tmp_path):
    """What `check replay` prints for an allocation on master and the given steps after it."""

    def run(spec, steps):
        lines = [{"format": 1, "spec": spec, "revision": "master", "with": ["lost-reply", "app-completion"]}]
        for action, *values in map(str.split, f"{ALLOCATED[spec]}, {steps}".split(", ")):
            args = {value[:-1] if value[-1].isdigit() else "outcome": value for value in values}
            lines.append({"action": action, "args": args})
        path = tmp_path / "steps.jsonl"
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        assert cli("replay", path, "--format=json").json["conforms"]
        return " ".join(cli("replay", path).out.split())

    return run


@pytest.mark.parametrize(
    ("spec", "steps", "stalls"),
    [
        ("tasks", "delete_pod pod1, bind pod1 ok", ["31"]),
        ("tasks", "delete_pod pod1, sweep pod1, bind pod1 ok", []),
        ("tasks", "bind pod1 fault", []),
        ("shim", "delete_pod pod1, pod_event, dispatch, bind_start pod1, bind_call pod1 ok", ["31"]),
        ("shim", f"{LOST}, bind_reset pod1, bind_forget pod1", ["16"]),
        ("shim", f"{LOST}, pod_event, bind_reset pod1, bind_forget pod1", []),
        ("shim", "delete_node node1, node_event, core_node_event, complete_application", ["30"]),
        ("shim", "delete_node node1, node_event, core_node_event, callback_forget pod1, complete_application", []),
    ],
)
@pytest.mark.slow_after(3)
def test_a_step_that_needs_a_stall_says_how_long(replayed, spec, steps, stalls):
    assert re.findall(r"needs a stall of (\d+) s", replayed(spec, steps)) == stalls


def test_a_completed_task_is_revived_without_a_stall_if_it_completes_as_the_retries_end(replayed):
    steps = "bind_start pod1, delete_pod pod1, pod_event, bind_call pod1 ok, dispatch, bind_reset pod1"
    printed = replayed("shim", steps)
    assert "violates terminated-is-final" in printed
    assert "needs a stall" not in printed


@pytest.mark.parametrize(
    ("name", "repair"),
    [
        ("tasks.deferred-release", "complete-unused-application"),
        ("shim.removed-early", "keep-live-application"),
        ("tasks.replaced-pod", "delete-replaced-pod"),
    ],
)
def test_a_what_if_agrees_with_a_recording_of_v190_until_it_is_repaired(cli, name, repair):
    path = Path(__file__).parents[1] / "data" / "what_ifs" / f"{name}.jsonl"
    assert cli("replay", path, "--format=json").json["conforms"]
    assert not cli("replay", path, "--with", repair, "--format=json").json["conforms"]
