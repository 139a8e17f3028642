"""`check matrix`: which change repairs what, and what it breaks."""

import pytest
from seeding import lengths
from yunikorn.test_cache_spec import FIXED, MASTER, MASTER_3355, SHORTEST, V190, V190_3355

A, B, REPAIR = "YUNIKORN-3374", "YUNIKORN-3355", "bind-clears-assumed"


def columns(result):
    return {frozenset(run["changes"]): lengths(run) for run in result.json["runs"]}


def test_each_combination_has_its_shortest_violations(cli):
    result = cli("matrix", "--spec=cache", "--format=json")
    found = columns(result)
    assert (result.status, len(found)) == (0, 8)
    known = {(): V190, (A,): MASTER, (B,): V190_3355, (A, B): MASTER_3355, (A, B, REPAIR): FIXED}
    for changes, configuration in known.items():
        assert found[frozenset(changes)] == SHORTEST[configuration]


def test_3374_breaks_bound_stays_placed(cli):
    shown = " ".join(cli("matrix", "--spec=cache", "--revision=v1.9.0", "--vary", A).out.split())
    assert "bound-stays-placed ok 3" in shown
    assert "breaks bound-stays-placed" in shown.rpartition(A)[2]


def test_changes_that_are_not_varied_stay_as_selected(cli):
    result = cli("matrix", "--spec=cache", "--revision=fixed", "--vary", REPAIR, "--format=json")
    assert columns(result) == {frozenset([A, B]): {"bound-stays-placed": 3}, frozenset([A, B, REPAIR]): {}}


@pytest.mark.parametrize("words", [["--vary=nothing"], ["--property=nothing"]])
def test_unknown_names_are_refused(cli, words):
    result = cli("matrix", "--spec=cache", *words)
    assert (result.status, result.out) == (2, "")
    assert "nothing" in result.err


def test_the_smallest_sets_that_repair_are_named(cli):
    shown = " ".join(cli("matrix", "--spec=cache").out.split())
    assert f"{B} repairs inputs-unmodified." in shown
    assert f"{A} and {B} together repair unbound-unassigned, matches-reference and no-phantom-adoption." in shown
    assert f"{A} breaks bound-stays-placed, which {REPAIR} repairs." in shown


def test_a_what_if_is_no_repair(cli, tmp_path):
    (tmp_path / "quiet.py").write_text("""
from checker import Change, Record, Spec
CALM, OTHER = Change("no-faults"), Change("other")
class World(Record):
    broken: bool
spec = Spec("quiet", World, changes=[CALM], revisions={"old": [], "fixed": [OTHER]}, matrix=[CALM, OTHER])
@spec.environment()
def fault(world: World) -> None:
    world.broken = not CALM
@spec.always("fine")
def fine(world: World) -> bool:
    return not world.broken
""")
    shown = " ".join(cli("matrix", "--spec", tmp_path / "quiet.py").out.split())
    assert "repairs" not in shown
    assert "No repair among these changes was found for fine. no-faults is a what-if" in shown
    assert shown.endswith("other changes no verdict.")
