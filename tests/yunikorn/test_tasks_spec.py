"""The spec `tasks`: its verdicts, its traces, and that each property can fail."""

import json
import shlex

import pytest

from model.core import ledger
from model.core.ledger import CoreEntry, Holding
from model.kubernetes import Node, Pod
from model.kubernetes.api_server import Outcome
from model.shim import binder, callback, task
from model.shim.task import Task
from model.shim.task_state import TASK, TaskEvent, TaskState
from model.world import World

PHANTOM = "no-phantom-allocation"
ONE = "one-allocation-per-pod"
BOUND = "bound-task-is-bound"
REAL = "allocation-is-real"
LEFTOVER = "no-leftover-assumption"
FIVE = (PHANTOM, ONE, BOUND, REAL, LEFTOVER)

WITH_3355 = "--revision master --with YUNIKORN-3355"
ON_V190 = {PHANTOM: 7, BOUND: 7, REAL: 7, LEFTOVER: 5}
ON_MASTER = {BOUND: 6, REAL: 6, LEFTOVER: 5}


def command(flags, properties=FIVE, engine="explore", pods=1):
    selection = " ".join(f"--property {name}" for name in properties)
    return f"--spec tasks --pods {pods} --engine {engine} --workers 1 {selection} {flags}".split()


@pytest.fixture
def search(cli):
    """The trace of each violated property. The others must hold."""

    def run(flags, properties=FIVE, **options):
        output = cli(*command(flags, properties, **options), "--format", "json")
        assert output.status in (0, 1), output.err
        (result,) = output.json["runs"]
        assert sorted(found["name"] for found in result["properties"]) == sorted(properties)
        holds = "holds-to-depth" if "--depth" in flags else "holds"
        traces = {found["name"]: found["trace"] for found in result["properties"] if found["verdict"] != holds}
        assert output.status == (1 if traces else 0)
        return traces

    return run


def lengths(traces):
    return {name: len(trace) for name, trace in traces.items()}


def actions(trace):
    return [step["action"] for step in trace]


def of_pod(step, *parts):
    """What each part of the state holds about the only pod."""
    return [step["state"][part].get("pods", step["state"][part])["pod1"] for part in parts]


@pytest.mark.parametrize(
    ("flags", "violated"),
    [("--revision v1.9.0", ON_V190), ("--revision master", ON_MASTER), (WITH_3355, {}), ("--revision fixed", {})],
)
@pytest.mark.slow_after(2)
def test_verdicts(search, flags, violated):
    assert lengths(search(flags)) == violated


@pytest.mark.parametrize("symmetry", ["", "--no-symmetry"])
@pytest.mark.slow
def test_a_second_pod_changes_nothing_with_or_without_symmetry(search, symmetry):
    assert lengths(search(f"--size touches=1 --size faults=1 --size removals=1 {symmetry}", pods=2)) == ON_V190


@pytest.mark.parametrize(("revision", "violated"), [("v1.9.0", ON_V190), ("master", ON_MASTER)])
@pytest.mark.slow
def test_z3_finds_the_same_lengths(search, revision, violated):
    assert lengths(search(f"--revision {revision} --depth 7", engine="z3")) == violated


def test_a_failed_bind_and_an_update_give_the_phantom(search):
    trace = search("", [PHANTOM])[PHANTOM]
    assert actions(trace) == ["create_pod", "submit", "allocate", "bind", "sweep", "touch_pod", "submit"]
    assert trace[3]["args"]["outcome"] == "fault"


def test_a_node_that_returns_gives_the_phantom_without_a_fault(search):
    trace = search("--size faults=0", [PHANTOM])[PHANTOM]
    node = trace[2]["args"]["node"]
    seen = []
    for step in trace:
        held, cached, entry, real = of_pod(step, "tasks", "cache", "core", "cluster")
        assert real == {"life": "pending", "home": None}
        assert step["args"].get("node", node) == node
        in_cache = [flag for flag in ("assigned", "assumed", "orphan") if cached[flag]]
        seen.append((step["action"], held["state"], held["pod_node"], in_cache, entry["entry"]))
    assert seen == [
        ("create_pod", "New", None, [], None),
        ("submit", "Scheduling", None, [], "pending"),
        ("allocate", "Allocated", None, ["assigned", "assumed"], "placed"),
        ("delete_node", "Allocated", None, ["orphan"], "stale"),
        ("bind", "Failed", None, ["orphan"], None),
        ("sweep", None, None, ["orphan"], None),
        ("add_node", "New", node, ["assigned"], None),
        ("submit", "Bound", node, ["assigned", "assumed"], "placed"),
    ]


@pytest.mark.parametrize(("faults", "steps"), [(2, 7), (0, 8)])
@pytest.mark.slow
def test_depth_6_misses_the_phantom_and_points_to_a_command_that_finds_it(cli, faults, steps):
    bounded = cli(*command(f"--depth 6 --size faults={faults}", [PHANTOM]))
    assert bounded.status == 0
    assert "holds to depth 6" in bounded.out
    program, *words = shlex.split(bounded.out.partition("To search every depth:")[2].splitlines()[0])
    assert program == "check"
    exhaustive = cli(*words, "--engine", "explore", "--verbose")
    assert exhaustive.status == 1
    assert [PHANTOM, "violated", "in", str(steps), "steps"] in [
        line.split()[:5] for line in exhaustive.out.splitlines()
    ]


def test_a_lost_reply_counts_the_pod_on_the_wrong_node(search):
    traces = search(f"{WITH_3355} --with lost-reply")
    assert set(traces) == {BOUND, REAL}
    assert "lost-reply" in [step["args"].get("outcome") for step in traces[REAL]]
    entry, real = of_pod(traces[REAL][-1], "core", "cluster")
    assert {entry["node"], real["home"]} == {"node1", "node2"}


@pytest.mark.parametrize(
    ("flags", "violated"),
    [
        ("--revision fixed --with assume-errors", {}),
        ("--revision master --with assume-errors", ON_MASTER),
        ("--revision master --without YUNIKORN-3316", ON_MASTER),
        ("--revision master --with assume-errors --without YUNIKORN-3316", {**ON_MASTER, PHANTOM: 8}),
    ],
)
@pytest.mark.slow_after(1)
def test_assume_errors_bring_the_phantom_back_only_without_3316(search, flags, violated):
    assert lengths(search(flags)) == violated


@pytest.mark.parametrize(
    ("flags", "mismatch"),
    [("--with assume-errors", None), ("--with assume-errors --without YUNIKORN-3316", 4), ("", 3)],
)
def test_only_3316_schedules_a_pod_again_after_an_assume_error(cli, tmp_path, flags, mismatch):
    lines = [
        {"format": 1, "spec": "tasks", "revision": "master", "with": [], "size": {"pods": 1}},
        {"action": "create_pod", "args": {"pod": "pod1"}},
        {"action": "submit", "args": {"pod": "pod1"}},
        {"action": "allocate_but_fail_to_assume", "args": {"pod": "pod1", "node": "node1"}},
        {"action": "allocate", "args": {"pod": "pod1", "node": "node2"}},
        {"action": "bind", "args": {"pod": "pod1", "outcome": "ok"}},
    ]
    path = tmp_path / "schedule.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    result = cli("replay", path, "--format", "json", *flags.split()).json
    assert (result["mismatch"] and result["mismatch"]["step"]) == mismatch


# eventDesc in pkg/cache/task_state.go: event, sources, destination.
EVENT_DESC = [
    ("InitTask", "New", "Pending"),
    ("SubmitTask", "Pending", "Scheduling"),
    ("TaskAllocated", "Scheduling", "Allocated"),
    ("TaskAllocated", "Completed", "Completed"),
    ("TaskBound", "Allocated", "Bound"),
    ("CompleteTask", "New Pending Scheduling Allocated Rejected Bound Killing Killed Failed Completed", "Completed"),
    ("KillTask", "Pending Scheduling Allocated Bound", "Killing"),
    ("TaskKilled", "Killing", "Killed"),
    ("TaskRejected", "New Pending Scheduling", "Rejected"),
    ("TaskFail", "New Pending Scheduling Rejected Allocated", "Failed"),
]


def test_the_task_machine_is_event_desc():
    table = {
        (event.value, state.value, TASK.after(state, event).value)
        for event in TaskEvent
        for state in TaskState
        if TASK.can(state, event)
    }
    assert table == {(event, source, to) for event, sources, to in EVENT_DESC for source in sources.split()}
    assert TASK.initial is TaskState.NEW


def reset_to_new_on_the_old_node(held: Task) -> None:
    held.state, held.pod_node = TaskState.NEW, held.node


def roll_back_but_keep_counting(held: CoreEntry) -> None:
    if held.entry is Holding.PLACED:
        held.entry, held.node = Holding.PENDING, None


def start_two_binds(world: World, pod: Pod, node: Node) -> None:
    world.dispatch(pod, TaskEvent.ALLOCATED, node)
    task.start_binder(world, pod)


def claim_to_have_bound(world: World, pod: Pod, outcome: Outcome) -> bool:
    return True


def do_nothing(world: World, pod: Pod) -> None:
    return


@pytest.mark.parametrize(
    ("name", "module", "function", "defect"),
    [
        (PHANTOM, task, "reset", reset_to_new_on_the_old_node),
        (ONE, ledger, "roll_back", roll_back_but_keep_counting),
        (ONE, callback, "decide", start_two_binds),
        (BOUND, binder, "call_bind", claim_to_have_bound),
        (REAL, task, "send_rollback", do_nothing),
        (LEFTOVER, task, "start_binder", do_nothing),
    ],
)
@pytest.mark.slow_after(2)
def test_each_property_catches_a_seeded_defect(search, monkeypatch, name, module, function, defect):
    """test_verdicts shows that the same revision holds without the defect."""
    monkeypatch.setattr(module, function, defect)
    assert set(search(WITH_3355, [name])) == {name}
