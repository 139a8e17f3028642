"""The cache model against the graphs recorded from upstream's Go code, and at sizes that were not recorded."""

import json
from pathlib import Path

import pytest
from seeding import lengths

from checker.loading.selection import Selection, configure, load

DATA = Path(__file__).parents[1] / "data"
GRAPHS = ["v1.9.0", "master", "v1.9.0+3355", "master+3355", "fixed"]
# The recordings have no reference to compare with.
RECORDED = {
    *("assumed-visible", "unbound-unassigned", "views-agree", "inputs-unmodified"),
    *("state-covers-cached", "no-phantom-adoption", "orphan-coherent", "bound-stays-placed"),
}


def text(value):
    return json.dumps(value, sort_keys=True)


def recording(name):
    return json.loads((DATA / f"{name}.graph.json").read_text())


def cache(revision, added, size):
    [system], _ = configure(load("cache"), Selection(revision, added, sizes=size))
    return system


def search(system):
    """Breadth first in CPython. Yields the depth, source state, step and broken properties of each transition."""
    queue = [(0, system.initial())]
    seen = {text(system.state_json(system.initial()))}
    for depth, state in queue:
        for step in system.steps(state):
            yield depth, state, step, {broken.name for broken in system.broken(state, step)}
            if (key := text(system.state_json(step.state))) not in seen:
                seen.add(key)
                queue.append((depth + 1, step.state))


def native(cli, revision, added, size, *words):
    flags = [f"--with={change}" for change in added] + [f"--size={name}={number}" for name, number in size.items()]
    output = cli("--spec=cache", "--engine=explore", "--format=json", f"--revision={revision}", *flags, *words)
    return output.json["runs"][0]


@pytest.mark.parametrize("name", GRAPHS)
def test_cpython_takes_exactly_the_recorded_transitions(name):
    graph = recording(name)
    system, states = cache(graph["revision"], graph["with"], graph["size"]), graph["states"]
    recorded = [
        text([states[source], action, args, states[target], sorted(violated)])
        for source, action, args, target, violated in graph["transitions"]
    ]
    modelled = []
    for _, before, step, broken in search(system):
        move = [step.move.action.name, system.args_json(step.move)]
        modelled.append(
            text([system.state_json(before), *move, system.state_json(step.state), sorted(broken & RECORDED)])
        )
    assert system.state_json(system.initial()) == states[0]
    assert sorted(modelled) == sorted(recorded)


@pytest.mark.parametrize("name", GRAPHS)
def test_native_code_finds_the_recorded_graph(cli, name):
    graph = recording(name)
    run = native(cli, graph["revision"], graph["with"], graph["size"], "--no-symmetry")
    assert (run["states"], run["transitions"]) == (len(graph["states"]), len(graph["transitions"]))
    assert lengths(run).keys() & RECORDED == {name for *_, violated in graph["transitions"] for name in violated}


@pytest.mark.parametrize(("revision", "pods", "nodes"), [("v1.9.0", 1, 3), ("master", 2, 1)])
def test_native_code_agrees_with_cpython_at_other_sizes(cli, revision, pods, nodes):
    size = {"pods": pods, "nodes": nodes}
    system = cache(revision, [], size)
    states, transitions, shortest = set(), 0, {}
    for depth, before, step, broken in search(system):
        states |= {text(system.state_json(state)) for state in (before, step.state)}
        transitions += 1
        shortest = dict.fromkeys(broken, depth + 1) | shortest

    run = native(cli, revision, [], size, "--no-symmetry")
    assert (run["states"], run["transitions"], lengths(run)) == (len(states), transitions, shortest)
    assert lengths(native(cli, revision, [], size)) == shortest
