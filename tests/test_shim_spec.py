"""The specs `tasks` and `shim` with all fifteen properties: verdicts, past fixes and repairs."""

import pytest
from seeding import lengths

from model import context, task
from model.kubernetes import Node, Pod
from model.world import World

PHANTOM = {"no-phantom-allocation"}
NEVER_BOUND = {"bound-task-is-bound", "allocation-is-real", "no-leftover-assumption"}
REVIVED = {"terminated-is-final", "no-leaked-task"}
CACHE = {"cache-matches-cluster"}
UNCOUNTED = {"bound-pod-is-allocated"}
LEAKED = {"no-leaked-allocation", "gone-pod-is-released"}
STUCK = {"pending-pod-settles", "pending-pod-gets-bound"}
# These hold on every revision, so a switch or a seeded defect has to break them.
UNBROKEN = {"one-allocation-per-pod", "no-deadlock", "nodes-agree"}
FIFTEEN = PHANTOM | NEVER_BOUND | REVIVED | CACHE | UNCOUNTED | LEAKED | STUCK | UNBROKEN

WITH_3355 = "--revision master --with YUNIKORN-3355"
STATIC = "--nodes 1 --size removals=0"
QUIET = "--size touches=0 --size faults=0"
WHAT_IFS = "--with lost-reply --with assume-errors --with app-completion"


@pytest.fixture
def violated(cli):
    """The violated properties, among all or the one named. The others must hold, after a whole search."""

    def run(spec, flags, name=None):
        selection = [f"--property={name}"] if name else []
        words = ["--spec", spec, "--pods=1", *flags.split(), *selection]
        output = cli(*words, "--engine=explore", "--workers=1", "--format=json")
        assert output.status in (0, 1), output.err or output.out
        [result] = output.json["runs"]
        holding = {found["name"] for found in result["properties"] if found["verdict"] == "holds"}
        assert holding | lengths(result).keys() == ({name} if name else FIFTEEN)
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
        ("shim", "--revision v1.9.0", FIFTEEN - UNBROKEN),
        ("shim", "--revision master", FIFTEEN - UNBROKEN),
        ("shim", WITH_3355, REVIVED | CACHE | UNCOUNTED | LEAKED | STUCK),
    ],
)
def test_verdicts(violated, spec, flags, expected):
    assert violated(spec, flags) == expected


@pytest.mark.parametrize(
    ("spec", "flags"),
    [
        ("tasks", ""),
        ("tasks", WHAT_IFS),
        ("shim", ""),
        ("shim", f"{WHAT_IFS} --size removals=0"),
        ("shim", f"{WHAT_IFS} --nodes 1 --size touches=0 --size events=2"),
    ],
)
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
        (45, STATIC, "no-leaked-allocation"),
    ],
)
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
    """tests/test_findings.py shows that the same changes break the same property in `shim`."""
    assert not violated("tasks", f"--revision fixed {flags}") & names


def test_recreating_tasks_does_not_replace_keeping_the_application(violated):
    flags = f"--revision fixed {STATIC} {QUIET} --with app-completion --without keep-live-application --depth 20"
    assert violated("shim", flags, "no-leaked-allocation")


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
def test_a_seeded_defect_is_caught(violated, monkeypatch, spec, name, module, function, defect):
    monkeypatch.setattr(module, function, defect)
    assert violated(spec, f"--revision fixed --nodes 1 {QUIET}", name) == {name}
