"""Which runs count: weak and strong fairness, and the environment."""

import pytest
from graph_specs import ACTORS, CHAIN, RING, Claim, actions, verdicts
from random_models import write_spec

FLICKERING = RING | {"leave": {2: 3}}


def test_an_idle_action_neither_starves_another_nor_hides_a_standstill(graph, check):
    run = check(graph(CHAIN | {"idle": {n: n for n in range(4)}}, Claim({3}), Claim({4}), Claim({3}, "no_deadlock")))
    assert verdicts(run) == ["holds", "violated", "violated"]
    assert actions(run["properties"][1]["trace"]) == ["go", "go", "go", "idle"]


def test_fairness_is_weak_by_default(graph, check):
    assert verdicts(check(graph(RING | {"leave": {1: 3, 2: 3}}, Claim({3})))) == ["holds"]
    flickering = graph(FLICKERING, Claim({3}), Claim({0, 1, 2}, "no_deadlock"))
    assert verdicts(check(flickering)) == ["violated", "holds"]


def test_the_environment_owes_nothing(graph, check):
    run = check(graph({"go": {0: 1}}, Claim({2}), Claim({1}, "no_deadlock"), Claim({2}, "sometimes"), rescue={1: 2}))
    assert verdicts(run) == ["violated", "violated", "holds"]


def test_fairness_is_owed_to_each_member_despite_symmetry(turns, check):
    run = check(turns)
    assert (run["symmetry"], verdicts(run)) == (["Pod"], ["holds", "holds", "violated"])
    found = run["properties"][2]
    assert {step["args"]["pod"] for step in found["trace"][found["loop"] :]} == {"pod1", "pod2", "pod3"}


def test_strong_fairness_forces_an_exit_that_is_enabled_again_and_again(graph, check, cli):
    path = graph(FLICKERING, Claim({3}), Claim({4}), strong={"leave"})
    run = check(path)
    assert verdicts(run) == ["holds", "violated"]
    assert actions(run["properties"][1]["trace"]) == ["enter", "spin", "leave"]
    assert any("assumes strong fairness of leave:" in note for note in run["notes"])
    assert "strongly fair" in cli("list", "--spec", path).out


def test_a_loop_may_keep_away_from_a_strongly_fair_action(graph, check):
    """Without state 2, which enables `leave`, state 1 cannot take `up`. Only the third round finds the loop."""
    ladder = {"down": {1: 0, 2: 1}, "leave": {2: 3}, "up": {1: 2}, "spin": {0: 4, 4: 0}, "climb": {0: 1}}
    [found] = check(graph(ladder, Claim({3}), strong={"leave", "up"}))["properties"]
    assert (actions(found["trace"]), found["loop"]) == (["spin", "spin"], 0)
    assert verdicts(check(graph(ladder, Claim({3}), strong={"leave", "up", "climb"}))) == ["holds"]


def test_a_loop_takes_the_strongly_fair_actions_that_its_own_detours_enable(graph, check):
    petals = {"spin": {0: 1, 1: 0}, "out": {1: 2}, "further": {2: 3}, "back": {2: 0, 3: 0}}
    [found] = check(graph(petals, Claim({4}), strong={"out", "further", "back"}))["properties"]
    assert set(actions(found["trace"][found["loop"] :])) == set(petals)


def test_replay_rejects_a_loop_that_is_only_weakly_fair(graph, check, cli, tmp_path):
    weak = graph(FLICKERING, Claim({3}))
    check(weak, "--out", tmp_path / "out")
    file = tmp_path / "out" / "graph.claim0.jsonl"
    assert cli("replay", file, "--spec", weak).status == 1
    assert cli("replay", file, "--spec", graph(FLICKERING, Claim({3}), strong={"leave"})).status == 0


def test_an_assumption_that_only_a_weakly_fair_run_keeps_to_is_vacuous(graph, check):
    run = check(graph(FLICKERING, Claim({4}, assuming={1, 2}), strong={"leave"}))
    assert (verdicts(run), run["notes"][0].partition(":")[0]) == (["holds"], "claim0 is vacuous")


@pytest.mark.parametrize(("fair", "verdict"), [("weak", "violated"), ("strong", "holds")])
def test_strong_fairness_is_owed_to_each_choice_of_arguments(check, tmp_path, fair, verdict):
    text = f"""
class World(Record):
    holder: Pod | None

spec = Spec("lock", World, sizes={{"pods": 3}})

@spec.action(fair="{fair}")
def lock(w: World, pod: Pod):
    require(w.holder is None)
    w.holder = pod

@spec.action()
def unlock(w: World):
    require(w.holder is not None)
    w.holder = None

@spec.eventually("gets-the-lock")
def holds(w: World, pod: Pod):
    return w.holder is pod
"""
    assert verdicts(check(write_spec(tmp_path, ACTORS + text))) == [verdict]
