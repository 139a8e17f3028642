"""The spec `accounting`: verdicts, past fixes and seeded defects."""

import pytest

ONE = "--nodes 1 --size asks=1 --size apps=1"
ALWAYS_HOLD = {"node-balance", "root-max-matches"}


@pytest.fixture
def search(violations):
    """The finding of each violated property."""
    return lambda flags, spec="accounting": {name: found["finding"] for name, found in violations(flags, spec).items()}


def test_one_ask_and_one_event_leak_with_one_event_goroutine_too(search):
    found = search(f"--revision v1.9.0 --without YUNIKORN-3239 {ONE} --size events=1")
    assert found.items() >= {"queue-matches-apps": "26", "released-is-gone": "32", "no-lost-ask": "35"}.items()
    assert not found.keys() & ALWAYS_HOLD


@pytest.mark.slow
@pytest.mark.parametrize("revision", ["v1.9.0", "master"])
def test_verdicts(search, revision):
    found = search(f"--revision {revision}")
    assert found.keys() >= {"no-orphans", "queue-matches-apps", "user-matches-apps", "within-max", "released-is-gone"}
    assert None not in found.values() and not found.keys() & ALWAYS_HOLD


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["fixed", "master --only-new"])
def test_nothing_else_is_violated(search, flags):
    assert search(f"--revision {flags}") == {}


@pytest.mark.slow
@pytest.mark.parametrize("ticket", ["YUNIKORN-1993", "YUNIKORN-3036"])
def test_a_past_fix_is_rediscovered(search, ticket):
    flags = f"--revision master --only-new --without {ticket} {ONE} --property queue-matches-apps"
    assert search(flags) == {"queue-matches-apps": None}


SEEDED = """
from checker import Change
from checker.process import Steps
from model.core import node, partition
from model.core.objects import Core, NodeInfo
from model.kubernetes import Node
from specs.accounting import spec as shipped

DEFECT = Change("defect", "two totals are not updated")
spec = shipped.extend("seeded", changes=[DEFECT])

@spec.replace(node.add_foreign, only_with=DEFECT)
def leaves_available(node: NodeInfo) -> None:
    node.occupied += 1

@spec.replace(partition.add_node, only_with=DEFECT)
def leaves_root_max(core: Core, node: Node) -> Steps:
    core.partition.nodes.add(node)
    yield partition.SET_ROOT_MAX
"""


@pytest.mark.slow
def test_the_properties_that_always_hold_catch_seeded_defects(search, tmp_path):
    (file := tmp_path / "seeded.py").write_text(SEEDED, encoding="utf-8")
    assert search(f"--revision fixed {ONE} --size events=1", file) == dict.fromkeys(ALWAYS_HOLD)
