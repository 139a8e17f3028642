"""The spec `reservations`: verdicts, past fixes and seeded defects."""

import pytest

TINY = "--size asks=2 --size changes=0"
THREE_NODES = "--nodes 3 --size spare=1"
RACES = {"no-stale-reservation": "36", "views-agree": "38", "count-exact": "39"}


@pytest.fixture
def search(violations):
    return lambda flags, spec="reservations": violations(flags, spec)


def findings(violated):
    return {name: found["finding"] for name, found in violated.items()}


@pytest.mark.slow
def test_one_waiting_ask_shows_three_findings(search):
    assert findings(search(f"--revision v1.9.0 {TINY}")) == RACES


@pytest.mark.slow
@pytest.mark.parametrize("revision", ["v1.9.0", "master"])
def test_verdicts(search, revision):
    expected = RACES | {"placed-once": "37", "no-stall": "40", "ask-served": "40"}
    assert findings(search(f"--revision {revision}")) == expected


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["fixed", f"fixed {THREE_NODES}", "master --only-new"])
def test_nothing_else_is_violated(search, flags):
    assert search(f"--revision {flags}") == {}


@pytest.mark.slow
def test_moving_a_reservation_panics_without_its_repair(search):
    flags = f"--revision fixed --without recheck-reserved-node {THREE_NODES} --depth 18 --property no-stall"
    assert findings(search(flags)) == {"no-stall": "50"}


def told(found):
    return [" ".join([step["action"], *map(str, step["args"].values())]) for step in found["trace"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ticket", "names", "words"),
    [
        ("YUNIKORN-3092", {"ask-served"}, "may preempt"),
        ("YUNIKORN-3219", {"ask-served"}, "lose_headroom"),
        ("YUNIKORN-2976", {"ask-served", "count-exact"}, "requires the first node"),
    ],
)
def test_a_past_fix_is_rediscovered(search, ticket, names, words):
    violated = search(f"--revision master --only-new --without {ticket}")
    assert violated.keys() == names
    assert all(any(words in step for step in told(found)) for found in violated.values())


SEEDED = """
from checker import Change
from model.core import node as nodes
from model.core import pick, queue
from model.core.objects import Ask, Core, NodeInfo
from model.kubernetes import Node
from specs import reservations

DEFECT = Change("defect", "a seeded defect")
spec = reservations.spec.extend("seeded", changes=[DEFECT])
"""
SHARED_NODE = """
@spec.replace(pick.open_nodes, only_with=DEFECT)
def also_reserved(core: Core) -> set[Node]:
    return {node for node in core.partition.nodes if core.nodes[node].schedulable}

@spec.replace(nodes.reserve, only_with=DEFECT)
def never_refuse(core: Core, node: NodeInfo, ask: Ask) -> bool:
    node.reservations.add(ask)
    return True
"""
UNCOUNTED = """
@spec.replace(queue.add_to_count, only_with=DEFECT)
def never_count(core: Core, amount: int) -> None:
    return
"""
DEFECTS = {"node-exclusive": SHARED_NODE, "count-covers": UNCOUNTED}


@pytest.mark.slow
@pytest.mark.parametrize("name", DEFECTS)
def test_a_seeded_defect_is_caught(search, tmp_path, name):
    (file := tmp_path / "seeded.py").write_text(SEEDED + DEFECTS[name], encoding="utf-8")
    assert search(f"--revision fixed --size changes=0 --size events=0 --property {name}", file).keys() == {name}
