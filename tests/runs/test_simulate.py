import shlex

import pytest

LARGE = ("--spec", "cache", "--pods", 8, "--nodes", 4, "--simulate", "--steps", 2000)

COUNTER = """
from typing import Annotated
from checker import Range, Record, Spec, require

class World(Record):
    count: Annotated[int, Range(0, 30)]
    noise: bool

spec = Spec("counter", World)

@spec.action()
def up(world):
    require(world.count < 30)
    world.count += 1
    assert world.count != {raises_at}

@spec.action()
def flip(world):
    world.noise = not world.noise

@spec.always("small")
def small(world):
    return world.count < 20

@spec.sometimes("moves")
def moves(world):
    return world.count == 1

@spec.eventually("ends")
def ends(world):
    return world.count == 30
"""


@pytest.fixture
def counter(tmp_path):
    def write(raises_at=-1):
        path = tmp_path / "counter.py"
        path.write_text(COUNTER.format(raises_at=raises_at))
        return path

    return write


def verdicts(output):
    return {entry["name"]: entry for entry in output.json["runs"][0]["properties"]}


def test_a_walk_finds_the_defects_and_its_shrunk_traces_replay(cli, tmp_path):
    output = cli(*LARGE, "--seed", 1, "--format", "json", "--out", tmp_path)
    assert output.status == 1
    found = verdicts(output)
    assert [step["action"] for step in found["no-phantom-adoption"]["trace"]] == [
        "update_pod",
        "assume",
        "remove_node",
        "add_node",
    ]
    assert len(found["unbound-unassigned"]["trace"]) == 3
    replayed = cli("replay", tmp_path / "cache.no-phantom-adoption.jsonl", "--format", "json").json
    assert replayed["conforms"]
    assert (4, "no-phantom-adoption") in [(found["step"], found["property"]) for found in replayed["violations"]]


def test_a_walk_never_says_holds(cli):
    output = cli(*LARGE, "--revision", "fixed", "--format", "json")
    assert output.status == 3
    assert {entry["verdict"] for entry in verdicts(output).values()} == {"inconclusive"}
    run = output.json["runs"][0]
    assert not run["complete"]
    assert run["simulation"]["steps"] == 2000


def test_the_seed_alone_decides_the_walks(cli):
    words = (*LARGE, "--property", "inputs-unmodified", "--format", "json")
    first = cli(*words, "--seed", 5, "--workers", 1).json
    assert cli(*words, "--seed", 5, "--workers", 2).json == first
    assert any(verdicts(cli(*words, "--seed", seed)) != verdicts(cli(*words, "--seed", 5)) for seed in (6, 7))


def test_the_printed_command_gives_the_same_trace(cli):
    def trace(text):
        return text[text.index("    1. ") : text.index("Reproduce: ")]

    text = cli(*LARGE, "--seed", 3, "--property", "no-phantom-adoption").out
    command = text.split("Reproduce: ")[1].splitlines()[0]
    assert trace(cli(*shlex.split(command)[1:]).out) == trace(text)


def test_shrinking_drops_every_step_that_does_not_matter(cli, counter):
    found = verdicts(cli("--spec", counter(), "--simulate", "--steps", 200, "--format", "json"))
    assert [step["action"] for step in found["small"]["trace"]] == ["up"] * 20
    assert found["moves"]["verdict"] == found["ends"]["verdict"] == "inconclusive"


def test_depth_is_the_length_of_a_walk(cli, counter):
    output = cli("--spec", counter(), "--simulate", "--steps", 190, "--depth", 19, "--format", "json")
    assert output.status == 3
    assert output.json["runs"][0]["simulation"]["walks"] == 10


def test_an_error_on_a_walk_is_an_error_in_the_model(cli, counter):
    output = cli("--spec", counter(raises_at=7), "--simulate")
    assert output.status == 2
    assert "assert world.count != 7" in output.err


@pytest.mark.parametrize(
    "words", [["--seed=1"], ["--steps=5"], ["--simulate", "--steps=0"], ["--simulate", "--engine=z3", "--depth=3"]]
)
def test_flags_that_do_not_go_together_are_refused(cli, words):
    output = cli(*words)
    assert (output.status, output.out) == (2, "")
    assert output.err.count("\n") == 1
