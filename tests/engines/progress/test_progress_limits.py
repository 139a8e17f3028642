"""Progress and deadlock where a depth, a bound, an error or an engine keeps the search from an answer."""

import pytest
from graph_specs import ACTORS, CHAIN, OUTSIDE, Claim, spec_text, verdicts
from random_models import write_spec

from checker.engines.native import cycles
from checker.engines.native.visited import Visited


def test_a_state_cut_off_by_the_depth_is_no_deadlock_and_not_at_rest(graph, check):
    path = graph(CHAIN, Claim({4}), Claim({1, 2, 3}, "no_deadlock"))
    assert verdicts(check(path, "--depth=2")) == ["holds-to-depth"] * 2
    assert verdicts(check(path, "--depth=3")) == ["violated"] * 2


def test_a_bound_beyond_the_depth_hides_no_violation_within_it(graph, check):
    path = graph(CHAIN, Claim({4}), Claim({3}, "no_deadlock"), overflow={3: OUTSIDE})
    assert verdicts(check(path, "--depth=3")) == ["violated"] * 2


def test_a_counterexample_longer_than_a_complete_search_is_not_lost(graph, check):
    run = check(graph(CHAIN, Claim({4}, when={1}), jump={0: 2}, leap={0: 3}), "--depth=2")
    assert (run["complete"], verdicts(run)) == (True, ["violated"])
    assert any("longer than the depth" in note for note in run["notes"])


@pytest.mark.parametrize("blocks", [False, True])
def test_a_full_queue_is_named(check, cli, tmp_path, blocks):
    text = f"""
class World(Record):
    line: Annotated[Queue[bool], Capacity("room", blocks={blocks})]

spec = Spec("line", World, sizes={{"room": 1}})

@spec.action()
def send(w: World):
    w.line.push(True)

@spec.eventually("two-sent")
def two_sent(w: World):
    return len(w.line) == 2

@spec.no_deadlock("no-deadlock")
def waits(w: World):
    return len(w.line) < 2
"""
    path = write_spec(tmp_path, ACTORS + text)
    run, shown = check(path), cli("--spec", path, "--engine=explore").out
    if blocks:
        assert (verdicts(run), run["bounds"]) == (["violated"] * 2, {"room": 1})
        assert "room=1" in shown
        assert verdicts(check(path, "--size=room=2")) == ["holds"] * 2
    else:
        assert (run["status"], verdicts(run)) == (3, ["inconclusive"] * 2)
        assert "past its bound" in " ".join(shown.split())


@pytest.fixture
def sound(graph):
    return graph(CHAIN, Claim({3}), Claim({1}, "no_deadlock"))


def test_z3_alone_is_inconclusive(sound, check):
    run = check(sound, "--depth=5", engine="z3")
    assert (run["status"], verdicts(run)) == (3, ["inconclusive"] * 2)


@pytest.mark.parametrize(
    "use",
    [
        'spec.eventually("claim")(fails)',
        'spec.eventually("claim", when=fails)(fine)',
        'spec.eventually("claim", assuming=fails)(fine)',
        'spec.no_deadlock("claim")(fails)',
        'spec.sometimes("claim")(fails)',
    ],
)
def test_a_raising_predicate_is_an_error_at_its_line(cli, tmp_path, use):
    text = spec_text(CHAIN, {}, []) + "def fine(w: World):\n    return True\ndef fails(w: World):\n"
    path = write_spec(tmp_path, f"{text}    assert w.at != 2\n    return False\n{use}\n")
    status, out, err = cli("--spec", path)
    assert (status, out) == (2, "")
    assert f"{path.name}:{len(text.splitlines()) + 1}" in err
    assert "after go(), go()" in err


@pytest.mark.parametrize(("error", "status"), [(MemoryError, 3), (KeyboardInterrupt, 130)])
@pytest.mark.parametrize(("stage", "first"), [("find_lasso", "inconclusive"), ("first_stuck", "holds")])
def test_a_cycle_search_that_is_cut_short_never_holds(sound, check, monkeypatch, error, status, stage, first):
    def fail(*_):
        raise error

    monkeypatch.setattr(cycles, stage, fail)
    run = check(sound)
    assert (run["status"], verdicts(run)) == (status, [first, "inconclusive"])
    assert "in the search for cycles" in run["cut_short"]


def test_no_room_for_the_graph_is_inconclusive(sound, check, monkeypatch):
    monkeypatch.setattr("checker.engines.native.graph._BYTES_PER_STEP", 1 << 50)
    run = check(sound)
    assert (run["status"], verdicts(run)) == (3, ["inconclusive"] * 2)


def test_no_room_for_the_search_without_symmetry_is_inconclusive(turns, check, monkeypatch):
    def check_memory(visited, wanted=0):
        if visited.count > 2:
            raise MemoryError

    monkeypatch.setattr(Visited, "check_memory", check_memory)
    run = check(turns)
    assert (run["status"], verdicts(run)) == (3, ["holds", "inconclusive", "inconclusive"])


def test_prove_never_calls_these_kinds_proven(graph, turns, cli):
    claims = [Claim({3}), Claim({4}), Claim({1}, "no_deadlock"), Claim({3}, "sometimes"), Claim({4}, "sometimes")]
    for path, expected in (
        (graph(CHAIN, *claims), ["holds", "violated", "holds", "holds", "violated"]),
        (turns, [None, "holds", "violated"]),
    ):
        output = cli("prove", "--spec", path, "--format=json")
        assert output.status == 1, output.err
        for entry, verdict in zip(output.json["runs"][0]["properties"], expected, strict=True):
            assert verdict in (None, entry["verdict"])
            assert verdict != "holds" or "no proof" in entry["reason"]
