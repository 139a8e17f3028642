"""The search by sets of states, which `--reduce` turns to when there are many."""

import os
import signal

import pytest
import soak
from reference_search import Difference
from set_search import compare_sets

from checker import verify
from checker.engines.native.visited import Visited
from checker.engines.sets import cases, rules, search, steering
from checker.runs import reduced_search, reducing

DIALS = """
from typing import Annotated

from checker import Capacity, Queue, Range, Record, Sort, Spec, require

class Dial(Sort, size="dials"): ...

class World(Record):
    at: dict[Dial, Annotated[int, Range(0, 5)]]
    armed: bool
    log: Annotated[Queue[bool], Capacity(1)]

spec = Spec("dials", World, sizes={"dials": 20})

@spec.action()
def turn(w: World, dial: Dial) -> None:
    require(w.at[dial] < 5)
    w.at[dial] += 1

@spec.environment()
def arm(w: World) -> None:
    w.armed = True

@spec.always("in-range")
def in_range(w: World, dial: Dial) -> bool:
    return w.at[dial] <= 5

@spec.at_rest("never-armed-at-rest")
def never_armed_at_rest(w: World) -> bool:
    return not w.armed

@spec.sometimes("all-turned")
def all_turned(w: World) -> bool:
    return all(w.at[dial] == 5 for dial in Dial)
"""
FINALLY = """
@spec.action()
def finish(w: World) -> None:
    require(all(w.at[dial] == 5 for dial in Dial))
    {}
"""
QUEUES = """
from typing import Annotated, NamedTuple

from checker import Capacity, Queue, Range, Record, Sort, Spec, require

class Pod(Sort, size="pods"): ...

class Wide(NamedTuple):
    pod: Pod
    low: Annotated[int, Range(-19, 1)]
    high: Annotated[int, Range(-30, 300)]

class Box(Record):
    items: Annotated[Queue[Wide], Capacity(2, blocks=True)]

class World(Record):
    boxes: dict[Pod, Box]
    last: Annotated[int, Range(-50, 1)]

spec = Spec("queues", World, sizes={{"pods": 2}})

@spec.environment()
def send(w: World, pod: Pod, to: Pod) -> None:
    w.boxes[to].items.push(Wide(pod, -19, 20) if pod == to else Wide(pod, 1, 0))

@spec.action()
def change(w: World, pod: Pod, other: Pod) -> None:
    mine, theirs = w.boxes[pod].items, w.boxes[other].items
    {}

@spec.step("never-shrinks")
def never_shrinks(before: World, after: World, pod: Pod) -> bool:
    return len(after.boxes[pod].items) >= len(before.boxes[pod].items)

@spec.sometimes("lowest")
def lowest(w: World) -> bool:
    return w.last == -19
"""
IN_RANGE = """
@spec.always("in-range")
def in_range(w: World) -> bool:
    return w.last <= 1
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(reduced_search, "SETS_FROM", 50)
    monkeypatch.setattr(reducing, "_often_lone", lambda system, pilot: [])
    monkeypatch.setattr(steering, "_PILOTS", [2_000])

    def written(text):
        (file := tmp_path / "spec.py").write_text(text, encoding="utf-8")
        return file

    return written


def test_it_counts_more_states_than_any_table_could_hold_and_replays_what_it_finds(cli, write, tmp_path):
    output = cli("--spec", spec := write(DIALS), "--reduce", "--format=json", "--out", tmp_path)
    [run] = output.json["runs"]
    assert (output.status, run["complete"], run["symmetry"], run["reductions"][-1]) == (1, True, [], "sets")
    assert (run["states"], run["transitions"]) == (2 * 6**20, 2 * (6**20 + 20 * 5 * 6**19))
    assert [found["verdict"] for found in run["properties"]] == ["holds", "violated", "holds"]
    assert len(run["properties"][1]["trace"]) == 20 * 5 + 1
    assert cli("replay", tmp_path / "dials.never-armed-at-rest.jsonl", "--spec", spec).status == 1


def test_a_count_that_overflows_says_so(write):
    found = verify(write(DIALS), reduce=True, engine="explore", size={"dials": 26}, properties=["in-range"])
    assert found.ok and found.json["states"] == 2**63 - 1 and "Counting stops at" in found.text


def test_a_bound_that_only_the_sets_meet_leaves_no_pass(write):
    found = verify(write(DIALS + FINALLY.format("w.log.push(True)")), reduce=True, properties=["in-range"])
    assert found.verdicts == {"in-range": "inconclusive"} and not found.json["complete"]
    assert "finish() would take `log` past its bound" in found.json["properties"][0]["reason"]


def test_an_error_that_only_the_sets_meet_is_shown(cli, write):
    output = cli("--spec", write(DIALS + FINALLY.format("w.log.pop()")), "--reduce", "--engine=explore")
    assert output.status == 2 and "This happened in finish()" in output.err


def test_first_claims_nothing_else(write):
    spec = write(DIALS.replace("return not w.armed", "return w.armed"))
    found = verify(spec, reduce=True, first=True, engine="explore", size={"dials": 6})
    assert list(found.verdicts.values()) == ["inconclusive", "violated", "holds"] and not found.json["complete"]


def test_where_sets_are_no_quicker_the_plain_search_finishes(write, monkeypatch):
    monkeypatch.setattr(steering, "_FREE_WORK", 0)
    found = verify(write(DIALS), reduce=True, engine="explore", size={"dials": 4}, symmetry=False)
    assert found.json["complete"] and "sets" not in found.json["reductions"]
    assert found.json["notes"][-1] == "Sets of states were tried, but they were no quicker."


def leave_room_for(states, monkeypatch):
    def check_memory(visited, wanted=0):
        if visited.count > states:
            raise MemoryError

    monkeypatch.setattr(Visited, "check_memory", check_memory)


def test_slow_sets_get_a_second_turn_if_single_states_do_not_fit(write, monkeypatch):
    monkeypatch.setattr(steering, "_FREE_WORK", 0)
    leave_room_for(500, monkeypatch)
    found = verify(write(DIALS), reduce=True, engine="explore", size={"dials": 4}, symmetry=False)
    assert (found.json["complete"], found.json["states"]) == (True, 2 * 6**4)


def test_too_many_cases_leave_the_search_to_single_states(write, monkeypatch):
    monkeypatch.setattr(steering, "_MOST_CASES", 100)
    spec = write(DIALS.replace("return w.at[dial] <= 5", "return sum(w.at[other] for other in Dial) <= 20"))
    found = verify(spec, reduce=True, engine="explore", size={"dials": 4}, symmetry=False, properties=["in-range"])
    assert found.ok and "no quicker" in found.json["notes"][-1]


def test_a_queue_without_places_and_a_sort_of_many_members(write, monkeypatch):
    monkeypatch.setattr(reduced_search, "SETS_FROM", 2)
    text = DIALS.replace("Capacity(1)", 'Capacity("room")').replace('"dials": 20', '"dials": 171, "room": 0')
    text = text.replace("w.at[dial] < 5", "w.at[dial] > 5").replace("<= 5", "<= 5 + w.armed and not any(w.log)")
    found = verify(
        write(text + FINALLY.format("w.log.push(True)")), reduce=True, engine="explore", properties=["in-range"]
    )
    assert found.ok and (found.json["states"], found.json["reductions"][-1]) == (2, "sets")


def test_sets_that_do_not_fit_never_pass(cli, write):
    output = cli("--spec", write(DIALS), "--reduce", "--engine=explore", "--property=in-range", "--max-memory=1M")
    assert output.status == 3 and "they did not fit in memory" in " ".join(output.out.split())


def test_ctrl_c_ends_it_with_no_pass(cli, write, monkeypatch):
    def interrupted(self):
        os.kill(os.getpid(), signal.SIGINT)
        while True:
            self._pause(self)

    monkeypatch.setattr(search.SetSearch, "_settle", interrupted)
    output = cli("--spec", write(DIALS), "--reduce", "--engine=explore", "--format=json")
    assert output.status == 130
    assert {found["verdict"] for found in output.json["runs"][0]["properties"]} == {"inconclusive"}


def test_it_says_what_rules_sets_out(write):
    spec = write(DIALS.replace("Range(0, 5)", "Range(0, 5000)"))
    found = verify(spec, reduce=True, engine="explore", size={"dials": 4})
    assert found.json["complete"] and found.json["notes"][-1].endswith("sets of states: at has more than 1,000 values.")


def test_progress_is_checked_while_memory_lasts_and_then_only_the_rest(write, monkeypatch):
    spec = write(DIALS.replace("@spec.sometimes", "@spec.eventually"))
    flags = {"reduce": True, "engine": "explore", "size": {"dials": 4}}
    assert list(verify(spec, **flags).verdicts.values()) == ["holds", "violated", "holds"]

    leave_room_for(500, monkeypatch)
    assert list(verify(spec, **flags).verdicts.values()) == ["holds", "violated", "inconclusive"]


@pytest.mark.parametrize(
    "code",
    [
        "require(mine); theirs.push(mine.pop()); w.last = theirs[-1].low",
        "mine.push(Wide(other, 0, 7)); w.last = mine.pop().low; require(mine and mine[0].high == 7)",
        "require(len(mine) == 2); del mine[1]; theirs.push(mine[0])",
        "require(mine); mine[0] = Wide(other, -19, 3); w.last = mine.pop().low",
        "require(mine); mine.pop(); w.boxes[other] = w.boxes[pod]; mine.clear()",
        "require(not any(item.pod == other for item in mine)); w.last = -len(theirs)",
    ],
)
def test_each_change_of_a_queue_gives_the_states_of_the_plain_search(write, code):
    assert compare_sets(*soak.accept(write(QUEUES.format(code)), may_refuse=False), audit=True) == ["sets"]


SAFETY = ["no-phantom-allocation", "terminated-is-final", "no-leaked-task", "no-leaked-allocation", "no-deadlock"]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("revision", ["master", "fixed", "v1.9.0"])
def test_the_shim_has_the_states_and_verdicts_of_the_plain_search(write, revision):
    flags = {"revision": revision, "properties": SAFETY, "engine": "explore", "size": {"nodes": 1}}
    plain, by_sets = verify("shim", **flags), verify("shim", reduce=True, **flags)
    assert "sets" in by_sets.json["reductions"] and by_sets.verdicts == plain.verdicts
    assert all(by_sets.json[count] == plain.json[count] for count in ("states", "transitions"))


def forget_what_disables_a_move(monkeypatch):
    real = cases.Cases.of_move

    def of_move(*arguments):
        case = real(*arguments)
        return case if case.is_enabled else case._replace(allowed={})

    monkeypatch.setattr(cases.Cases, "of_move", of_move)


def pop_nothing(monkeypatch):
    real = rules.Rules._on_queue
    monkeypatch.setattr(
        rules.Rules,
        "_on_queue",
        lambda self, level, allowed, effect, rest: real(self, level, allowed, effect._replace(pops=0), rest),
    )


def stop_a_generation_early(monkeypatch):
    monkeypatch.setattr(search.SetSearch, "_environment", property(lambda self: self.store.empty))


@pytest.mark.parametrize("fault", [forget_what_disables_a_move, pop_nothing, stop_a_generation_early])
def test_the_soak_and_the_audit_each_meet_a_seeded_fault(cli, write, monkeypatch, fault):
    spec = write(QUEUES.format("require(mine); w.last = mine.pop().low").split("@spec.step")[0] + IN_RANGE)
    fault(monkeypatch)
    with pytest.raises(Difference):
        compare_sets(*soak.accept(spec, may_refuse=False))
    output = cli("--spec", spec, "--reduce", "--engine=explore", "--no-symmetry")
    assert output.status == 2 and "the audit on CPython finds that the search by sets" in output.err
