"""The spec `preemption`: verdicts, past fixes and seeded defects."""

import pytest

QUOTA_ONLY = "--size asks=3 --size nodes=1 --with no-app-removal"


@pytest.fixture
def search(violations):
    return lambda flags, spec="preemption": violations(flags, spec)


def findings(violated):
    return {name: found["finding"] for name, found in violated.items()}


def actions(found):
    return [step["action"] for step in found["trace"]]


@pytest.mark.slow
def test_two_quota_changes_show_three_findings(search):
    expected = {"quota-no-excess": "44", "no-stall": "46", "quota-enforced": "47"}
    properties = " ".join(f"--property {name}" for name in expected)
    assert findings(search(f"--revision v1.9.0 {QUOTA_ONLY} --depth 12 {properties}")) == expected


@pytest.mark.slow
@pytest.mark.parametrize("revision", ["v1.9.0", "master"])
def test_verdicts(search, revision):
    assert findings(search(f"--revision {revision}")) == {
        "victim-once": "45",
        "preempting-matches": "42",
        "quota-no-excess": "44",
        "quota-enforced": "47",
        "no-stall": "40",
        "preemptor-placed": "41",
    }


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["fixed", "master --only-new"])
def test_nothing_else_is_violated(search, flags):
    assert search(f"--revision {flags}") == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ticket", "name", "action", "times"),
    [
        ("YUNIKORN-3190", "victim-once", "time_out", 1),
        ("YUNIKORN-3003", "victim-once", "quota_mark", 1),
        ("YUNIKORN-2806", "no-stall", "cycle", 1),
        ("YUNIKORN-3182", "quota-no-excess", "read_quota", 2),
        ("YUNIKORN-3193", "quota-waits", "set_quota", 2),
    ],
)
def test_a_past_fix_is_rediscovered(search, ticket, name, action, times):
    found = search(f"--revision master --only-new --without {ticket} --depth 18 --property {name}")[name]
    assert found["finding"] is None
    assert actions(found).count(action) == times


SEEDED = """
from checker import Change
from model.core import preemptor, quota
from model.core.objects import Core, Queue, QueueInfo
from specs import preemption

DEFECT = Change("defect", "a seeded defect")
spec = preemption.spec.extend("seeded", changes=[DEFECT])
"""
DEFECTS = {
    "guarantee-kept": """
@spec.replace(preemptor.remaining_guarantee, only_with=DEFECT)
def forget_the_victims(queue: QueueInfo) -> int:
    return queue.guaranteed - queue.allocated
""",
    "quota-waits": """
@spec.replace(quota.arm, only_with=DEFECT)
def arm_early(core: Core, name: Queue) -> None:
    quota.arm(core, name)
    core.queues[name].starts_in -= 1
""",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", DEFECTS)
def test_a_seeded_defect_is_caught(search, tmp_path, name):
    (file := tmp_path / "seeded.py").write_text(SEEDED + DEFECTS[name], encoding="utf-8")
    assert search(f"--revision fixed --size asks=4 --depth 12 --property {name}", file).keys() == {name}
