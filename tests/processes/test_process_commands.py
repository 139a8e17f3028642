"""A spec with processes goes through every command."""

import json

import pytest
from random_models import write_spec

PLACING = """\
from typing import Annotated
from checker import *
from checker.process import *

FIX = Change("fix")
class Worker(Sort, size="workers"): ...
class Node(Sort, size="nodes"): ...
class Info(Record):
    lock: Mutex
    pods: Annotated[int, Range(0, 2)]
class Cluster(Record):
    nodes: dict[Node, Info]
class Flags(Record):
    on: bool
class World(Record):
    cluster: Cluster
    flags: Flags

spec = Spec("placing", World, sizes={"workers": 2, "nodes": 2}, changes=[FIX])
ADD = Step("add", "{worker} adds a pod.")

@spec.initial
def start(flags: Flags, on: bool) -> None:
    flags.on = on

def add(info: Info) -> Steps:
    yield ADD, info.lock.lock()
    if FIX:
        yield "again"
    if not FIX or info.pods == 0:
        info.pods += 1
    info.lock.unlock()

@spec.process(fair="strong")
def place(cluster: Cluster, flags: Flags, worker: Worker) -> Steps:
    node = choose({name for name in Node if cluster.nodes[name].pods == 0})
    yield from add(cluster.nodes[node])
    flags.on = True

@spec.process(only_with=FIX)
def extra(flags: Flags) -> Steps:
    yield
    flags.on = True

@spec.always("one-pod")
def one_pod(cluster: Cluster, node: Node) -> bool:
    return cluster.nodes[node].pods <= 1

@spec.step("grows", on=ADD)
def grows(old: World, new: World, worker: Worker) -> bool:
    return is_at(old, place, ADD, worker) and not is_at(new, place, ADD, worker)

@spec.step("extra-ends", on=extra)
def extra_ends(old: World, new: World) -> bool:
    return not is_running(new, extra)

@spec.eventually("done")
def done(w: World) -> bool:
    return w.flags.on and not is_running(w, extra)
"""

KNOWN = """
TWICE = Finding(
    id="1", title="t", effect="e", severity="minor", evidence="model", spec="placing", property="one-pod",
    affects=["default"],
)

@spec.signature(TWICE, breaks=["one-pod"], on=[ADD])
def twice(old: World, new: World, node: Node) -> bool:
    return old.cluster.nodes[node].pods == 1 and new.cluster.nodes[node].pods == 2
"""

EXTENDED = """
CAREFUL = Change("careful")
spec = spec.extend("mine", changes=[CAREFUL])

@spec.replace(add, only_with=CAREFUL)
def careful_add(info: Info) -> Steps:
    yield "look"
    if info.pods == 0:
        atomically(add, info)

@spec.process(environment=True)
def evict(w: World, node: Node) -> Steps:
    yield w.cluster.nodes[node].lock.lock()
    w.cluster.nodes[node].pods = 0
    w.cluster.nodes[node].lock.unlock()
"""
EXPLORE = ("--engine", "explore")


def verdicts(output):
    [run] = output.json["runs"]
    return {known["name"]: known["verdict"] for known in run["properties"]}


@pytest.fixture
def placing(tmp_path):
    return write_spec(tmp_path, PLACING)


def test_a_trace_is_told_stored_replayed_and_exported(cli, placing, tmp_path):
    found = cli("--spec", placing, "--property", "one-pod", *EXPLORE, "--out", tmp_path)
    assert "1. place(worker1): node = node1; runs to" in found.out and "4. worker2 adds a pod." in found.out
    trace = tmp_path / "placing.one-pod.jsonl"
    assert cli("replay", trace, "--spec", placing).status == 1
    repaired = cli("replay", trace, "--spec", placing, "--revision", "fixed")
    assert not repaired.err and "add" in repaired.out
    assert "worker2 adds a pod" in cli("export", trace, "--spec", placing, "--to", "mermaid").out
    assert len(json.loads(cli("export", trace, "--spec", placing, "--to", "itf").out)["states"]) == 5


def test_the_repair_holds(cli, placing):
    found = cli("--spec", placing, "--revision", "fixed", *EXPLORE, "--format", "json")
    assert verdicts(found) == {"one-pod": "holds", "grows": "holds", "extra-ends": "holds", "done": "holds"}


def test_a_walk_finds_the_defect(cli, placing):
    assert cli("--spec", placing, "--property", "one-pod", "--simulate", "--steps", 300).status == 1


def test_the_list_has_processes_and_steps(cli, placing):
    listed = cli("list", "--spec", placing).out
    assert "processes:\n    place " in listed and "add    internal; strongly fair; a step of place" in listed


def test_the_report_has_a_lane_for_each_process(cli, tmp_path):
    placing = write_spec(tmp_path, PLACING + 'spec.lane("adder", "add")')
    cli("report", "--spec", placing, *EXPLORE, "--out", tmp_path / "report")
    page = (tmp_path / "report" / "index.html").read_text().replace(" ", "")
    assert '"lanes":["place"]' in page and '"lanes":["adder"]' in page


def test_a_signature_can_be_on_a_step(cli, tmp_path):
    path = write_spec(tmp_path, PLACING + KNOWN)
    assert cli("--spec", path, "--property", "one-pod", "--only-new", *EXPLORE).status == 0


@pytest.mark.parametrize(("flags", "status"), [((), 1), (("--with", "careful"), 0)])
def test_an_extension_adds_a_process_and_replaces_a_function(cli, tmp_path, flags, status):
    found = cli("--spec", write_spec(tmp_path, PLACING + EXTENDED), "--property", "one-pod", *EXPLORE, *flags)
    assert (found.status, found.err) == (status, "")
