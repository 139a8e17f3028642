"""What progress, deadlock and reachability mean, on small graphs."""

import json

from graph_specs import ACTORS, CHAIN, RING, Claim, actions, verdicts
from random_models import write_spec


def test_a_loop_that_avoids_the_goal_is_shown_and_replays(graph, check, cli, tmp_path):
    path = graph(RING, Claim({3}))
    run = check(path, "--out", tmp_path / "out", engine="both")
    [found] = run["properties"]
    assert (run["status"], actions(found["trace"]), found["loop"]) == (1, ["enter", "spin", "spin"], 1)
    assert any("only the explorer checked claim0" in note for note in run["notes"])

    prefix, loop = cli("--spec", path, "--engine=explore").out.split("repeat for ever")
    assert "1. enter" in prefix.lower()
    assert loop.lower().count(". spin") == 2

    file = tmp_path / "out" / "graph.claim0.jsonl"
    lines = file.read_text().splitlines()
    assert json.loads(lines[0])["loop"] == 1
    replayed = cli("replay", file, "--spec", path, "--format=json")
    assert (replayed.status, replayed.json["conforms"]) == (1, True)
    assert replayed.json["violations"] == [{"step": 3, "property": "claim0", "finding": None}]

    # Neither a loop that does not close nor one that starves an action is a counterexample.
    with_exit = graph(RING | {"leave": {1: 3, 2: 3}}, Claim({3}))
    assert cli("replay", file, "--spec", with_exit).status == 0
    file.write_text("\n".join(lines[:-1]))
    assert cli("replay", file, "--spec", path).status == 0


def test_a_diamond_with_the_goal_on_one_arm(graph, check, cli):
    diamond = {"left": {0: 1}, "right": {0: 2}, "join": {1: 3, 2: 3}}
    path = graph(diamond, Claim({1}), Claim({1, 2}), Claim({3}))
    run = check(path)
    assert verdicts(run) == ["violated", "holds", "holds"]
    assert (actions(run["properties"][0]["trace"]), run["properties"][0]["loop"]) == (["right", "join"], 2)
    assert "at rest" in cli("--spec", path, "--engine=explore").out


def test_when_assuming_and_for_good(graph, check):
    expected = [
        (Claim({0}), "holds"),
        (Claim({0}, when={0}), "holds"),
        (Claim({0}, when={1}), "violated"),
        (Claim({2}, when={1}), "holds"),
        (Claim({3}, assuming={1, 2}), "violated"),
        (Claim({3}, assuming={0, 1}), "holds"),
        (Claim({2}, for_good=True), "violated"),
        (Claim({1, 2}, for_good=True), "holds"),
    ]
    run = check(graph(RING, *(claim for claim, _ in expected)))
    assert verdicts(run) == [verdict for _, verdict in expected]
    # No fair run stays in 0 and 1.
    assert [remark.partition(":")[0] for remark in run["notes"]] == ["claim5 is vacuous"]


def test_a_vacuous_trigger_or_assumption_is_reported(graph, check, cli):
    path = graph(RING, Claim({3}, when={4}), Claim({3}, assuming={4}), Claim({2}, when={1}))
    run = check(path)
    assert verdicts(run) == ["holds"] * 3
    assert [note.split(":")[0] for note in run["notes"]] == ["claim0 is vacuous", "claim1 is vacuous"]
    assert "claim0 is vacuous" in cli("--spec", path, "--engine=explore").out


def test_two_blocked_actors_beside_one_that_runs(check, tmp_path):
    text = """
class World(Record):
    first: Pod | None
    second: Pod | None
    tick: bool

spec = Spec("locks", World, sizes={"pods": 2})

@spec.action()
def run_on(w: World):
    w.tick = not w.tick

@spec.action()
def lock_first(w: World, pod: Pod):
    require(w.first is None)
    w.first = pod

@spec.action()
def lock_second(w: World, pod: Pod):
    require(w.second is None)
    w.second = pod

@spec.action()
def unlock(w: World, pod: Pod):
    require(w.first is pod and w.second is pod)
    w.first = w.second = None

@spec.no_deadlock("no-deadlock")
def waits(w: World, pod: Pod):
    return (w.first is pod) != (w.second is pod)
"""
    path = write_spec(tmp_path, ACTORS + text)
    [found] = check(path)["properties"]
    assert sorted(actions(found["trace"])) == ["lock_first", "lock_second"]
    assert len({step["args"]["pod"] for step in found["trace"]}) == 2
    assert verdicts(check(path, "--pods=1")) == ["holds"]


def test_sometimes(graph, check, tmp_path):
    path = graph(CHAIN, Claim({0}, "sometimes"), Claim({3}, "sometimes"), Claim({4}, "sometimes"))
    run = check(path, "--out", tmp_path / "out", engine="both")
    assert (run["status"], verdicts(run)) == (1, ["holds", "holds", "violated"])
    at_once, reached, never = run["properties"]
    assert (at_once["example"], actions(reached["example"]), never["trace"]) == ([], ["go"] * 3, None)
    for engine in ("explore", "z3"):
        run = check(path, "--depth=2", engine=engine)
        assert (run["status"], verdicts(run)) == (3, ["holds", "inconclusive", "inconclusive"])
        assert "within 2 steps" in run["properties"][1]["reason"]
