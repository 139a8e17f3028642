"""Parameters on `@spec.initial`: several initial states."""

import json
from typing import Annotated

import pytest
from reference_search import assert_engines_agree

from checker import Finding, ModelError, Range, Record, Sort, Spec, require, verify
from checker.language.errors import UsageError
from checker.language.system import System
from checker.runs import conformance
from checker.runs.walking import walks_of

Level = Annotated[int, Range(0, 3)]


class Pod(Sort, size="pods"): ...


class World(Record):
    leader: Pod | None
    ready: set[Pod]
    level: Annotated[int, Range(0, 4, blocks=True)]
    first: Level


def start(w: World, leader: Pod, ready: set[Pod], level: Level):
    require(leader in ready and level != 1)
    w.leader, w.ready, w.level, w.first = leader, ready, level, level


def climb(w: World):
    require(w.first > 0)
    w.level += 1


def is_low(w: World):
    return w.level < 4 or w.first == 3


def declared(name="starts"):
    spec = Spec(name, World, sizes={"pods": 2})
    spec.initial(start)
    spec.action()(climb)
    spec.always("low")(is_low)
    return spec


spec = declared()
START = {"leader": "pod1", "ready": ["pod1"], "level": 2}


def system_of(spec, **sizes):
    return System(spec._definition, spec._definition.configure(sizes=sizes))


def test_every_engine_starts_from_every_initial_state():
    found = assert_engines_agree(system_of(spec))
    assert (found.states_by_depth[0], found.lengths) == (2 * 2 * 3, {"low": 2})


def test_a_result_says_where_its_trace_starts():
    result = verify(spec)
    assert result.json["states_by_depth"][0] == 2 * 3
    assert result.json["properties"][0]["start"] == {"args": START, "state": START | {"first": 2}}
    assert "The initial state, with leader = pod1, ready = [pod1], level = 2." in result.text


def test_violations_in_different_initial_states_are_shown_apart():
    two = declared()

    @two.always("not-two")
    def not_two(w: World):
        return w.first != 2

    @two.always("not-three")
    def not_three(w: World):
        return w.first != 3

    text = verify(two, engine="explore", properties=["not-two", "not-three"]).text
    assert "level = 2." in text
    assert "level = 3." in text


@pytest.mark.parametrize("flags", [[], ["--engine", "z3", "--depth", 2], ["--simulate", "--steps", 30]])
def test_a_trace_file_replays_from_its_start(cli, tmp_path, flags):
    assert cli("--spec", __file__, *flags, "--out", tmp_path).status == 1
    [trace] = tmp_path.rglob("*.jsonl")
    assert json.loads(trace.read_text().splitlines()[0])["start"]["level"] == 2
    replayed = cli("replay", trace, "--spec", __file__, "--format", "json").json
    assert (replayed["conforms"], [known["step"] for known in replayed["violations"]]) == (True, [2])


def trace_file(folder, **header):
    records = [{"format": 1, "spec": "starts", **header}, {"action": "climb"}]
    (path := folder / "trace.jsonl").write_text("\n".join(map(json.dumps, records)))
    return path


@pytest.mark.parametrize(
    ("header", "status", "message"),
    [
        ({}, 2, 'has several initial states, and the header has no "start"'),
        ({"start": 3}, 2, "must be an object of arguments"),
        ({"start": {"level": 2}}, 2, '"start" in the header lacks leader, ready'),
        ({"start": START | {"level": 1}}, 1, "step 0 (line 1), initial(pod1, [pod1], 1), is ruled out"),
        ({"start": START}, 0, "The initial state, with leader = pod1"),
    ],
)
def test_the_start_of_a_trace_file(cli, tmp_path, header, status, message):
    output = cli("replay", trace_file(tmp_path, **header), "--spec", __file__)
    assert (output.status, message in output.out + output.err) == (status, True)


def test_exports_begin_at_the_start(cli, tmp_path):
    def export(to):
        return cli("export", trace_file(tmp_path, start=START), "--spec", __file__, "--to", to)

    first = export("quint").json["states"][0]
    assert (first["#meta"]["args"], first["level"]) == (START, {"#bigint": "2"})
    assert first["mbt::nondetPicks"]["leader"] == {"tag": "Some", "value": "pod1"}
    assert "with leader = pod1" in export("mermaid").out


def test_an_extension_chooses_after_what_it_inherits():
    extension = declared().extend("more")

    @extension.initial
    def lower(w: World, level: Level, by: int = 1):
        require(level + by == w.level)
        w.level = level

    system = system_of(extension, pods=1)
    assert [(args["level"], args["level_2"], state.level) for args, state in system.starts] == [(2, 1, 1), (3, 2, 2)]
    assert assert_engines_agree(system).lengths == {"low": 3}


@pytest.mark.parametrize("flags", [{}, {"engine": "z3", "depth": 1}, {"prove": True}])
def test_no_initial_state_is_an_error(flags):
    empty = declared().extend("empty")

    @empty.initial
    def never(w: World):
        require(w.level == 1)

    with pytest.raises(ModelError, match="empty has no initial state: every choice of leader, ready, level is ruled"):
        verify(empty, **flags)


def test_an_error_names_the_arguments():
    failing = declared().extend("failing")

    @failing.initial
    def overflow(w: World):
        w.first += 1

    with pytest.raises(ModelError, match=r"cannot be built for leader=pod1, ready=\[pod1\], level=3"):
        verify(failing, engine="z3", depth=0)


def test_too_many_initial_states_are_refused():
    with pytest.raises(UsageError, match="the initial state has 8,912,896 choices"):
        system_of(spec, pods=17)


def test_progress_is_owed_from_every_initial_state():
    live = declared()

    @live.eventually("rises")
    def rises(w: World):
        return w.level > 0

    # The one initial state that never gets there is not the first.
    @live.eventually("passes-two")
    def passes_two(w: World):
        return w.level in (0, 2)

    # It is false only in states that no run starts in.
    @live.eventually("starts")
    def starts(w: World):
        return w.level == w.first

    @live.no_deadlock("unstuck")
    def waits(w: World):
        return w.first == 3

    found = {known["name"]: known for known in verify(live, engine="explore").json["properties"]}
    levels = {name: known["start"]["args"]["level"] for name, known in found.items() if "start" in known}
    assert levels == {"low": 2, "rises": 0, "passes-two": 3, "unstuck": 3}
    assert found["starts"]["verdict"] == "holds"


def test_a_known_finding_keeps_the_start_of_its_trace():
    known = declared()
    texts = {"title": "t", "effect": "e", "severity": "minor", "evidence": "model"}

    @known.signature(Finding(id="1", spec="starts", property="low", affects=["default"], **texts), breaks=["low"])
    def tops(before: World, after: World):
        return after.level == 4

    [low] = verify(known, engine="explore", only_new=True).json["properties"]
    assert (low["verdict"], low["start"]["args"]) == ("known", START)


def test_a_proof_covers_every_initial_state_at_every_size():
    led = Spec("led", World, sizes={"pods": 1})
    led.action()(climb)

    @led.initial
    def elect(w: World, leader: Pod, other: Pod, level: Level):
        require(level != 1)
        w.leader, w.ready, w.level, w.first = leader, {leader, other}, level, level

    @led.always("never-one")
    def never_one(w: World):
        return w.first != 1 and w.leader in w.ready

    # Only a second pod breaks it.
    @led.always("alone")
    def alone(w: World, pod: Pod):
        return pod not in w.ready or pod is w.leader

    result = verify(led, prove=True)
    assert result.verdicts == {"never-one": "proven", "alone": "holds"}
    assert result.json["properties"][1]["failed_induction"]["args"].keys() == {"leader", "other", "level"}


def test_no_proof_is_tried_from_every_subset_of_a_sort():
    holding = declared()

    @holding.always("led")
    def is_led(w: World):
        return w.leader in w.ready

    [outcome] = verify(holding, prove=True, properties=["led"]).json["properties"]
    assert (outcome["verdict"], "`ready: set[Pod]` is written out" in outcome["reason"]) == ("holds", True)


def test_thousands_of_initial_states():
    result = verify(spec, size={"pods": 8}, symmetry=False, engine="explore")
    assert result.json["states_by_depth"][0] == 8 * 2**7 * 3


def test_conformance_runs_say_where_they_start():
    system = system_of(spec, pods=1)
    for suite in (conformance.every_transition(system), conformance.random_walks(system, 3, 5, 0)):
        assert list(suite.starts) == [number for number, case in enumerate(suite.cases) if case.after < 0]
        assert sorted(suite.states[known["state"]]["level"] for known in suite.starts.values()) == [2, 3]
    walks = walks_of(system, 1, 6, 0)
    firsts = {stride.walk: stride.changed["level"] for stride in reversed(walks.strides)}
    assert {(walks.starts[walk].state.level, level) for walk, level in firsts.items()} == {(2, 3), (3, 4)}
