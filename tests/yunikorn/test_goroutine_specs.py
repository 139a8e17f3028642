"""The goroutine specs: every verdict and every lock warning, for each combination of switches that matters."""

import importlib
import json
from pathlib import Path

import pytest

from specs.findings import FINDINGS

RACE, PANIC, DEADLOCK, LEAK = "no-data-race", "no-panic", "no-deadlock", "no-goroutine-leak"
STALLED, NEGATIVE, REMOVED_ASK = "rest-not-stalled", "pending-not-negative", "no-allocation-for-removed-ask"
REMOVED, UNIQUE, FOLLOWS = "callback-removed", "unique-callback-id", "follows-config"
LOST = "no-lost-pod"
REVISIONS = ("v1.9.0", "master", "fixed")
ROOT = Path(__file__).parents[2]

# For each spec: the switches of `fixed`, and its properties besides the three that all have.
SPECS = {
    "pod-status-race": ("YUNIKORN-1874", []),
    "cache-map-race": ("YUNIKORN-2392", ["no-orphan-task"]),
    "rmproxy-lock-order": ("YUNIKORN-2543", []),
    "queue-rlock": ("YUNIKORN-2545", []),
    "queue-add-child": ("YUNIKORN-2545", []),
    "partition-lock": ("YUNIKORN-2550", []),
    "app-lock-scope": ("short-app-lock recheck-ask", [STALLED, NEGATIVE, REMOVED_ASK]),
    "event-system": ("YUNIKORN-3363 shutdown-flag", [LEAK, REMOVED, UNIQUE, FOLLOWS]),
    "task-fsm-lock": ("check-app-state mark-under-lock mark-only-scheduling", []),
    "app-map-race": ("lock-context-first", [LOST]),
}

# The changes of `v1.9.0` and of `master`. The code of cache-map-race is in neither.
UPSTREAM = {
    "pod-status-race": ("YUNIKORN-1874", "YUNIKORN-1874"),
    "rmproxy-lock-order": ("YUNIKORN-2543", "YUNIKORN-2543"),
    "queue-rlock": ("YUNIKORN-2545", "YUNIKORN-2545"),
    "queue-add-child": ("YUNIKORN-2545", "YUNIKORN-2545"),
    "partition-lock": ("YUNIKORN-2550", "YUNIKORN-2550"),
    "app-lock-scope": ("", ""),
    "event-system": ("before-YUNIKORN-3336", "before-YUNIKORN-3336"),
    "task-fsm-lock": ("before-YUNIKORN-2884", ""),
    "app-map-race": ("", ""),
}

# The spec, its switches, what is violated, and for the locks of each warning whether a deadlock is reachable.
ROWS = [
    ("pod-status-race", "", [RACE], {}),
    ("pod-status-race", "fixed", [], {}),
    ("cache-map-race", "", [RACE, "no-orphan-task"], {}),
    ("cache-map-race", "fixed", [], {}),
    ("rmproxy-lock-order", "", [], {"context proxy": False}),
    ("rmproxy-lock-order", "re-register", [DEADLOCK], {"context proxy": True}),
    ("rmproxy-lock-order", "fixed", [], {}),
    ("rmproxy-lock-order", "fixed re-register", [], {}),
    ("queue-rlock", "", [DEADLOCK], {"queue": True}),
    ("queue-rlock", "no-writer", [], {"queue": False}),
    ("queue-rlock", "fixed", [], {}),
    ("queue-rlock", "fixed no-writer", [], {}),
    ("queue-add-child", "", [RACE], {"child parent": False}),
    ("queue-add-child", "fixed", [], {}),
    ("partition-lock", "", [], {"app partition": False, "partition placement": False}),
    ("partition-lock", "early-ask", [DEADLOCK], {"app partition": True, "partition placement": False}),
    ("partition-lock", "fixed", [], {}),
    ("partition-lock", "fixed early-ask", [], {}),
    ("app-lock-scope", "", [STALLED], {}),
    ("app-lock-scope", "short-app-lock", [NEGATIVE, REMOVED_ASK], {}),
    ("app-lock-scope", "recheck-ask", [STALLED], {}),
    ("app-lock-scope", "fixed", [], {}),
    ("event-system", "", [LEAK, REMOVED, UNIQUE, FOLLOWS], {}),
    ("event-system", "late-reload", [LEAK, REMOVED, UNIQUE], {}),
    ("event-system", "YUNIKORN-3363 late-reload", [], {}),
    ("event-system", "YUNIKORN-3363", [LEAK, REMOVED], {}),
    ("event-system", "shutdown-flag", [REMOVED, UNIQUE, FOLLOWS], {}),
    ("event-system", "shutdown-flag late-reload", [REMOVED, UNIQUE], {}),
    ("event-system", "fixed", [], {}),
    ("event-system", "fixed late-reload", [], {}),
    ("event-system", "master", [LEAK, REMOVED, UNIQUE, FOLLOWS], {}),
    ("event-system", "master late-reload", [UNIQUE], {}),
    ("event-system", "master YUNIKORN-3363", [LEAK, REMOVED, FOLLOWS], {}),
    ("task-fsm-lock", "fixed", [], {"stateMu": False}),
    (
        "task-fsm-lock",
        "keep-task-lock mark-under-lock",
        [],
        {"app task": False, "app stateMu": False, "stateMu": False},
    ),
    ("app-map-race", "", [RACE, LOST], {}),
    ("app-map-race", "lock-in-flush", [DEADLOCK, LOST], {"app context": True}),
    ("app-map-race", "remove-after-unlock", [LOST], {}),
    ("app-map-race", "fixed", [], {}),
]


def flags(switches):
    return [f"--revision={word}" if word in REVISIONS else f"--with={word}" for word in switches.split()]


def file_of(spec):
    return ROOT / "specs" / f"{spec.replace('-', '_')}.py"


def case(row):
    is_long = row[0] == "task-fsm-lock" and row[1] not in ("master", "fixed")
    return pytest.param(*row, id=f"{row[0]} {row[1]}", marks=[pytest.mark.slow] * is_long)


@pytest.mark.parametrize(("spec", "switches", "violated", "warnings"), list(map(case, ROWS)))
@pytest.mark.slow_after(12)
def test_verdicts_and_warnings(cli, spec, switches, violated, warnings):
    output = cli("--spec", file_of(spec), *flags(switches), "--engine=explore", "--format=json")
    assert output.status == (1 if violated else 0), output.err
    [run] = output.json["runs"]
    repairs, properties = SPECS[spec]
    assert run["revision"] == next((word for word in switches.split() if word in REVISIONS), "before-fix")
    changes = switches.replace("fixed", repairs).replace("master", UPSTREAM.get(spec, ("", ""))[1])
    assert set(run["changes"]) == set(changes.split())
    assert {found["name"]: found["verdict"] for found in run["properties"]} == {
        name: "violated" if name in violated else "holds" for name in [RACE, PANIC, DEADLOCK, *properties]
    }
    assert {(w["name"], " ".join(sorted(w["locks"]))): w["deadlock_reachable"] for w in run["warnings"]} == {
        ("consistent-lock-order" if " " in locks else "no-recursive-lock", locks): is_reachable
        for locks, is_reachable in warnings.items()
    }


@pytest.mark.parametrize("spec", UPSTREAM)
def test_the_revisions_of_upstream(spec):
    revisions = importlib.import_module(f"specs.{file_of(spec).stem}").spec._definition.revisions
    assert list(revisions) == ["before-fix", *REVISIONS]
    assert (" ".join(revisions["v1.9.0"]), " ".join(revisions["master"])) == UPSTREAM[spec]


@pytest.mark.parametrize(
    "name",
    [
        "queue-add-child.finding-14",
        "event-system.finding-15",
        "task-fsm-lock.finding-16",
        "task-fsm-lock.keep-task-lock",
    ],
)
def test_a_trace_of_the_last_release_replays_whole(cli, name):
    path = ROOT / "tests" / "data" / "released" / f"{name}.jsonl"
    header, *steps = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    result = cli("replay", path, "--format=json").json
    assert (result["steps"], result["mismatch"]) == (len(steps), None)
    assert header["property"] in {violation["property"] for violation in result["violations"]}


def ending(cli, switches):
    """Who holds and who waits for what, at the end of the shortest deadlock of task-fsm-lock."""
    output = cli("--spec=task-fsm-lock", *flags(switches), "--property", DEADLOCK, "--engine=explore")
    assert output.status == 1, output.err
    return " ".join(output.out.partition("At the end:")[2].partition("Reproduce:")[0].split())


TASK_DEADLOCKS = [
    ("no-bound-pods no-bind-failure", "scheduler holds task and waits in eventMu.Lock()"),
    ("no-bound-pods late-delete", "binder holds task"),
    ("no-bind-failure late-delete", "callback holds no lock and waits in stateMu.Lock()"),
    # Neither repair is enough alone.
    ("check-app-state no-bind-failure late-delete", "callback holds no lock and waits in stateMu.Lock()"),
    ("keep-task-lock no-bind-failure late-delete", "callback holds no lock and waits in stateMu.Lock()"),
    ("mark-under-lock no-bind-failure late-delete", "callback holds task"),
]


@pytest.mark.parametrize(("switches", "waiting"), TASK_DEADLOCKS)
@pytest.mark.slow
def test_each_deadlock_of_the_task_happens_by_itself(cli, switches, waiting):
    assert waiting in ending(cli, switches)


@pytest.mark.parametrize("no_reset", ["no-bind-failure", pytest.param("v1.9.0", marks=pytest.mark.slow)])
def test_the_task_has_no_fourth_deadlock(cli, no_reset):
    switches = flags(f"no-bound-pods {no_reset} late-delete")
    assert cli("--spec=task-fsm-lock", *switches, "--engine=explore").status == 0


def findings_of(spec, revision):
    return {known.id for known in FINDINGS.values() if known.spec == spec and revision in known.affects}


GUARDED = [
    pytest.param(spec, revision, marks=[pytest.mark.slow] * (spec == "task-fsm-lock" or revision == "v1.9.0"))
    for spec in SPECS
    for revision in ["before-fix", *(["v1.9.0", "master"] if spec in UPSTREAM else [])]
]


@pytest.mark.parametrize(("spec", "revision"), GUARDED)
@pytest.mark.slow_after(6)
def test_only_new_meets_the_findings_of_the_revision_and_nothing_else(cli, spec, revision):
    output = cli("--spec", spec, "--revision", revision, "--only-new", "--engine=explore", "--format=json")
    [run] = output.json["runs"]
    assert output.status == 0
    # On before-fix, 15 needs the ticket's proposal: without it Stop never removes the callback.
    assert set(run["known"]) == findings_of(spec, revision) - ({"15"} if revision == "before-fix" else set())
    assert all(found["finding"] in run["known"] for found in run["properties"] if found["verdict"] != "holds")


@pytest.mark.parametrize(
    ("spec", "switches", "finding"),
    [
        ("pod-status-race", "--revision=master --without=YUNIKORN-1874", "YUNIKORN-1874"),
        ("cache-map-race", "--revision=fixed --without=YUNIKORN-2392", "YUNIKORN-2392"),
        ("queue-rlock", "--revision=master --without=YUNIKORN-2545", "YUNIKORN-2545"),
        ("queue-add-child", "--revision=master --without=YUNIKORN-2545", "14"),
        ("rmproxy-lock-order", "--revision=master --without=YUNIKORN-2543 --with=re-register", "YUNIKORN-2543"),
        ("partition-lock", "--revision=master --without=YUNIKORN-2550 --with=early-ask", "YUNIKORN-2550"),
        ("event-system", "--revision=master --without=before-YUNIKORN-3336", "YUNIKORN-3363"),
        pytest.param("task-fsm-lock", "--revision=v1.9.0 --without=before-YUNIKORN-2884", "18", marks=pytest.mark.slow),
        # The defects of wrong repairs are new, even behind a property that a known finding breaks.
        ("app-map-race", "--revision=master --with=remove-after-unlock", None),
        ("app-map-race", "--revision=master --with=lock-in-flush", None),
        ("app-lock-scope", "--revision=master --with=short-app-lock", None),
    ],
)
@pytest.mark.slow_after(4)
def test_only_new_shows_a_defect_that_the_revision_does_not_have(cli, spec, switches, finding):
    output = cli("--spec", spec, *switches.split(), "--only-new", "--engine=explore", "--format=json")
    [run] = output.json["runs"]
    assert output.status == 1
    assert {found["finding"] for found in run["properties"] if found["verdict"] == "violated"} == {finding}
