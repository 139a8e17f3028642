"""`--only-new` sets known findings aside, and finds everything else."""

from typing import Annotated

import pytest

from checker import Change, Finding, ModelError, Range, Record, Sort, Spec, require, verify

SLOW_LEAK, SPREADS, CRASHES, REPAIR = (Change(name) for name in ("slow-leak", "spreads", "crashes", "repair"))
DROP = Finding(
    id="1", title="t", effect="e", severity="minor", evidence="model", spec="toy", property="kept", affects=["old"]
)


class Pod(Sort, size="pods"): ...


class World(Record):
    lost: set[Pod]
    age: Annotated[int, Range(0, 3, blocks=True)]
    crashed: bool


spec = Spec(
    "toy", World, sizes={"pods": 2}, changes=[SLOW_LEAK, SPREADS, CRASHES], revisions={"old": [], "new": [REPAIR]}
)


@spec.environment()
def drop(world: World, pod: Pod) -> None:
    require(not REPAIR and not world.lost)
    world.lost.add(pod)


@spec.environment()
def wait(world: World, pod: Pod) -> None:
    world.age += 1
    if (SLOW_LEAK and world.age == 3) or (SPREADS and world.lost):
        world.lost.add(pod)
    if CRASHES and world.lost:
        world.crashed = True


@spec.always("kept")
def kept(world: World, pod: Pod) -> bool:
    return pod not in world.lost


@spec.eventually("kept-in-the-end", for_good=True)
def kept_in_the_end(world: World, pod: Pod) -> bool:
    return pod not in world.lost


@spec.no_deadlock("found-again")
def is_lost(world: World, pod: Pod) -> bool:
    return pod in world.lost


@spec.step("not-dropped")
def not_dropped(before: World, after: World, pod: Pod) -> bool:
    return pod in before.lost or pod not in after.lost


@spec.always("alive")
def alive(world: World) -> bool:
    return not world.crashed


BROKEN = ["kept", "kept-in-the-end", "found-again", "not-dropped"]


@spec.signature(DROP, breaks=BROKEN, on=[drop])
def is_dropped(before: World, after: World, pod: Pod) -> bool:
    return pod in after.lost


def outcomes(subject, **flags):
    result = verify(subject, **{"engine": "explore", **flags})
    return result, {found["name"]: (found["verdict"], found.get("finding")) for found in result.json["properties"]}


@pytest.mark.parametrize("engine", ["explore", "both"])
def test_a_known_violation_passes_and_is_never_said_to_hold(engine):
    result, found = outcomes(spec, only_new=True, engine=engine)
    assert (result.ok, result.json["known"]) == (True, ["1"])
    assert found == dict.fromkeys(BROKEN, ("known", "1")) | {"alive": ("holds", None)}
    assert set(result.json["properties"][0]["trace"][0]["state"]) == {"lost", "age", "crashed"}


@pytest.mark.parametrize(("change", "length"), [(SLOW_LEAK, 3), (SPREADS, 2)], ids=["longer", "to another pod"])
def test_a_new_defect_behind_the_same_property(change, length):
    assert outcomes(spec, with_changes=[change])[1]["kept"] == ("violated", "1")
    result, found = outcomes(spec, only_new=True, with_changes=[change])
    assert [found[name] for name in BROKEN] == [("violated", None)] * 4
    assert (result.ok, len(result.json["properties"][0]["trace"])) == (False, length)


def test_a_new_defect_that_only_a_known_one_leads_to():
    assert outcomes(spec, only_new=True, with_changes=[CRASHES])[1]["alive"] == ("violated", None)


def test_a_finding_of_another_revision_has_come_back():
    result, found = outcomes(spec, only_new=True, revision="new", without_changes=[REPAIR])
    assert (result.ok, result.json["known"], found["kept"]) == (False, [], ("violated", "1"))


def test_a_repaired_finding_is_not_met():
    result, found = outcomes(spec, only_new=True, with_changes=[REPAIR])
    assert (result.json["known"], set(found.values())) == ([], {("holds", None)})


def test_a_search_that_is_cut_short_is_inconclusive(cli):
    result = cli("--spec=cache", "--revision=master", "--only-new", "--max-memory=1M", "--format=json")
    assert (result.status, {found["verdict"] for found in result.json["runs"][0]["properties"]}) == (
        3,
        {"inconclusive"},
    )


def test_a_signature_cannot_change_the_model():
    extension = spec.extend("meddling")

    @extension.signature(DROP, breaks=["alive"], on=[wait])
    def meddles(before: World, after: World) -> bool:
        after.crashed = False
        return False

    with pytest.raises(ModelError, match="changes the state"):
        verify(extension, only_new=True)


def test_a_signature_names_properties_that_exist():
    with pytest.raises(ModelError, match="Did you mean kept"):
        spec.extend("misspelt").signature(DROP, breaks=["kep"])


SMALL = {"cache": {"pods": 1}, "tasks": {"pods": 1}, "shim": {"nodes": 1, "touches": 0, "faults": 0}}


@pytest.mark.parametrize("revision", ["v1.9.0", "master"])
@pytest.mark.parametrize("name", ["cache", "tasks"])
@pytest.mark.slow_after(2)
def test_nothing_is_new_in_a_released_revision(name, revision):
    result, found = outcomes(name, only_new=True, revision=revision, size=SMALL[name])
    assert result.ok
    assert all(finding for verdict, finding in found.values() if verdict == "known")


@pytest.mark.slow
@pytest.mark.parametrize("revision", ["v1.9.0", "master"])
def test_nor_in_any_spec_at_its_default_size(cli, revision):
    assert cli("--all", "--only-new", "--revision", revision, "--engine=explore").status == 0


@pytest.mark.parametrize(
    ("name", "ticket", "broken", "finding"),
    [
        ("cache", 3374, "no-phantom-adoption", "2"),
        ("tasks", 2884, "pending-pod-gets-bound", "YUNIKORN-2884"),
        ("tasks", 2467, "no-leaked-allocation", None),
        ("tasks", 2465, "no-leaked-task", None),
        ("tasks", 2406, "bound-pod-is-allocated", None),
        ("tasks", 45, "no-leaked-allocation", None),
        ("shim", 2910, "cache-matches-cluster", None),
        ("shim", 2629, "no-deadlock", None),
    ],
)
@pytest.mark.slow_after(3)
def test_a_past_fix_that_is_taken_out_of_master_shows(name, ticket, broken, finding):
    flags = {"revision": "master", "size": SMALL[name], "without_changes": [f"YUNIKORN-{ticket}"]}
    assert outcomes(name, only_new=True, properties=[broken], **flags)[1] == {broken: ("violated", finding)}
