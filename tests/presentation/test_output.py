"""What a person reads, and what a CI system reads, about defects that are known and defects that are new."""

import re
import shlex
from xml.etree import ElementTree

import pytest

from checker import verify
from checker.go import Channel, GoSpec, Mutex, RWMutex
from checker.presentation import run_text

HOUSE = '''
from checker import Change, Finding, Record, Spec, note, require

LATCH = Change("latch", "The door locks.")
CAT = Change("cat", "A cat lives here.")

class World(Record):
    is_open: bool
    is_cold: bool
    is_dark: bool
    is_noisy: bool

spec = Spec("house", World, changes=[LATCH, CAT], revisions={"old": [], "new": [LATCH]})

@spec.action(go="Door.Open")
def open_door(world: World) -> None:
    """Someone tries the door."""
    require(not LATCH)
    note("it opens")
    note("needs a stall of 5 s: nobody shuts it")
    world.is_open = True

@spec.action()
def draught(world: World) -> None:
    """The wind blows."""
    require(world.is_open)
    world.is_cold = True

@spec.action()
def fuse(world: World) -> None:
    """A fuse blows."""
    world.is_dark = True

@spec.action(only_with=CAT)
def meow(world: World) -> None:
    """The cat turns off the light."""
    require(not world.is_noisy)
    world.is_noisy = True

@spec.always("shut")
def shut(world: World) -> bool:
    return not world.is_open

@spec.always("warm")
def warm(world: World) -> bool:
    return not world.is_cold

@spec.always("cosy")
def cosy(world: World) -> bool:
    """It is light and quiet."""
    return not world.is_dark and not world.is_noisy

@spec.always("quiet")
def quiet(world: World) -> bool:
    return not world.is_noisy

@spec.always("sound")
def sound(world: World) -> bool:
    return world.is_open or not world.is_cold

common = dict(effect="", evidence="model", spec="house")
FUSE = Finding(id="1", title="The fuse blows", severity="minor", property="cosy", affects=["old", "new"], **common)
DOOR = Finding(
    id="2", title="The door opens", severity="critical", property="shut", affects=["old"], tickets=["HOME-7"],
    go=["pkg/door.go: Door.Open"], **common,
)

@spec.signature(FUSE, breaks=["cosy"], on=[fuse])
def blows(before: World, after: World) -> bool:
    return after.is_dark

@spec.signature(DOOR, breaks=["shut", "warm"], on=[open_door])
def opens(before: World, after: World) -> bool:
    return after.is_open
'''


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "house.py").write_text(HOUSE)
    return path


@pytest.fixture
def house(cli, path):
    return lambda *words: cli("--spec", path, "--engine=explore", *words)


def flat(text):
    return " ".join(text.split())


def shown(text):
    return re.findall(r"^  (\S+) is violated", text, re.MULTILINE)


def test_the_summary_has_new_defects_and_then_the_worst_and_every_verdict(house):
    status, out, _ = house("--with=cat")
    assert status == 1
    assert out.splitlines()[2:10] == [
        "  New, not a known finding: quiet violated in 1 step",
        "  Finding 2 (critical, HOME-7): The door opens",
        "    Go: pkg/door.go: Door.Open",
        "    Violates: shut, warm",
        "  Finding 1 (minor): The fuse blows",
        "    Violates: cosy",
        "",
        "  Holds: sound",
    ]
    assert shown(out) == ["quiet", "shut", "cosy"]
    assert "quiet is violated (new)" in out
    assert "shut is violated (finding 2)" in out
    assert "    1. Someone tries the door: it opens; needs a stall of 5 s: nobody shuts it.\n" in out
    assert "→" not in out


def test_verbose_has_every_trace_with_its_changes_of_state(house):
    out = house("--verbose").out
    assert sorted(shown(out)) == ["cosy", "shut", "warm"]
    assert "warm   violated in 2 steps (finding 2)" in out
    assert "Go: Door.Open" in out
    assert "is_cold false → true" in out


def test_what_does_not_fit_is_named_with_the_way_to_see_it(house, cli, monkeypatch):
    monkeypatch.setattr(run_text, "_HEIGHT", 1)
    assert shown(house("--with=cat").out) == ["quiet"]
    out = house().out
    assert shown(out) == ["shut"]
    assert shown(cli(*shlex.split(re.search(r"    Finding 1: check (.*)", out)[1]), "--engine=explore").out) == ["cosy"]
    assert len(shown(house("--verbose").out)) == 3


@pytest.mark.parametrize(("flags", "extent"), [((), "at any depth"), (("--depth=2",), "to depth 2")])
def test_only_new_names_what_it_sets_aside_and_how_far_it_looked(house, tmp_path, flags, extent):
    status, out, _ = house("--only-new", "--out", tmp_path / "traces", *flags)
    assert (status, shown(out), list((tmp_path / "traces").iterdir())) == (0, [], [])
    assert "set aside: Finding 2 (critical, HOME-7): The door opens Finding 1 (minor): The fuse blows" in flat(out)
    known = "shut (finding 2), warm (finding 2), cosy (finding 1)"
    assert f"Known to be violated, and nothing new {extent}: {known}" in flat(out)
    assert re.findall(r"Holds.*: (.*)", out) == ["quiet, sound"]
    assert "Result: nothing new was found; 2 known findings set aside." in out


def test_only_new_shows_a_new_defect_behind_a_known_one_and_its_command_does_too(house, cli):
    status, out, _ = house("--only-new", "--with=cat", "--property=cosy")
    assert status == 1
    assert "Result: 1 new violation; 1 known finding set aside." in out
    again = cli(*shlex.split(re.search(r"Reproduce: check (.*)", out)[1]), "--engine=explore").out
    assert re.findall(r"\d\. (.*)", again) == ["The cat turns off the light."]


def test_only_new_says_that_a_finding_has_come_back(house):
    status, out, _ = house("--only-new", "--revision=new", "--without=latch")
    assert (status, shown(out)) == (1, ["shut"])
    assert "It has come back: it is a finding of old, not of new." in out
    assert "Result: finding 2 has come back;" in out


def test_an_inconclusive_search_does_not_say_that_nothing_is_new(cli):
    status, out, _ = cli("--spec=queue-rlock", "--revision=fixed", "--only-new", "--engine=z3", "--depth=1")
    assert status == 3
    assert "Result: the search for anything new is inconclusive" in out


def test_every_other_output_names_the_finding_or_says_new(house, cli, path, tmp_path):
    house("--with=cat", "--out", tmp_path)
    for name, tag in (("shut", "(finding 2)"), ("quiet", "(new)")):
        trace = tmp_path / f"house.{name}.jsonl"
        assert f"violates {name} {tag}" in cli("replay", trace, "--spec", path).out
        assert f"{name} is violated {tag}" in cli("export", trace, "--spec", path, "--to=mermaid").out
    matrix = flat(cli("matrix", "--spec", path, "--vary=cat").out)
    for part in ("warm 2 #2 2 #2", "quiet ok 1 new", "Finding 2 (critical, HOME-7): The door opens"):
        assert part in matrix
    assert "shut is violated (finding 2)" in cli("prove", "--spec", path, "--property=shut").out


def cases(output):
    """For each test case, the element that says how it ended."""
    return {case.get("name"): case[0] for case in ElementTree.fromstring(output.out).iter("testcase")}


def test_junit_has_a_case_for_each_property(house):
    output = house("--only-new", "--with=cat", "--format=junit")
    found, [suite] = cases(output), ElementTree.fromstring(output.out)
    assert output.status == 1
    assert suite.attrib == {"name": "house", "tests": "5", "failures": "2", "errors": "0", "skipped": "2"}
    assert [found[name].tag for name in ("shut", "cosy", "sound")] == ["skipped", "failure", "system-out"]
    assert "Finding 2 (critical, HOME-7)" in found["warm"].get("message")
    assert found["cosy"].get("message") == "violated in 1 step (new)"
    assert "1. The cat turns off the light." in found["cosy"].text


def test_junit_has_errors_and_skipped_specs(house):
    output = house("--spec=cache", "--revision=new", "--property=sound", "--simulate", "--steps=9", "--format=junit")
    assert output.status == 3
    assert {name: ending.tag for name, ending in cases(output).items()} == {"sound": "error", "cache": "skipped"}


def test_junit_of_a_proof(cli, path):
    output = cli("prove", "--spec", path, "--property=quiet", "--format=junit")
    assert (output.status, cases(output)["quiet"].text) == (0, "proven")


def test_junit_is_well_formed_whatever_the_text(house, path):
    nasty = r"]]></failure>&\"\x00\x1b\ud800\uffff é"
    path.write_text(HOUSE.replace("The door opens", nasty).replace("it opens", nasty))
    failure = cases(house("--format=junit"))["shut"]
    for text in (failure.text, failure.get("message")):
        assert r']]></failure>&"\x00\x1b\ud800\uffff é' in text


CLAUSES = """
from checker import Record, Sort, Spec

class Pod(Sort, size="pods"): ...

class World(Record):
    seen: set[Pod]
    yes: bool = True
    no: bool = False

spec = Spec("clauses", World, sizes={"pods": 2})

@spec.action()
def see(world: World, pod: Pod) -> None:
    world.seen.add(pod)

def unseen(world: World, pod: Pod) -> bool:
    return world.yes and pod not in world.seen

@spec.always("claim")
def claim(world: World) -> bool:
    """


@pytest.mark.parametrize(
    ("body", "source", "line", "bindings"),
    [
        ("return world.yes and not world.seen and not world.no", "not world.seen", 22, {}),
        ("return (world.yes\n and len(world.seen) < 1)", "len(world.seen) < 1", 23, {}),
        ("return world.no or (world.yes and not world.seen)", "not world.seen", 22, {}),
        ("return world.no or not world.seen", "world.no or not world.seen", 22, {}),
        ("return not (world.no or len(world.seen) > 0)", "not (len(world.seen) > 0)", 22, {}),
        ("return all(world.yes and p not in world.seen for p in Pod)", "p not in world.seen", 22, {"p": "pod1"}),
        ("return not any(p in world.seen for p in Pod)", "not (p in world.seen)", 22, {"p": "pod1"}),
        ("return all(unseen(world, pod=p) for p in Pod)", "pod not in world.seen", 18, {"p": "pod1"}),
        ("return world.no if world.seen else True", "world.no", 22, {}),
        ("n = len(world.seen)\nif n == 1:\n    return False\nreturn True", "not (n == 1)", 23, {}),
        (
            "for p in Pod:\n    if not unseen(world, p):\n        return False\nreturn True",
            "pod not in world.seen",
            18,
            {"p": "pod1"},
        ),
    ],
)
def test_the_clause_that_is_false(tmp_path, body, source, line, bindings):
    (path := tmp_path / "clauses.py").write_text(CLAUSES + body.replace("\n", "\n    ") + "\n")
    result = verify(path, engine="explore")
    assert result.json["properties"][0]["clause"] == {
        "source": source,
        "file": "clauses.py",
        "line": line,
        "with": bindings,
    }
    assert f"False: `{source}`" in result.text
    assert "(new)" not in result.text


def test_the_clause_of_a_step_property_is_that_of_the_action_taken():
    [entry] = verify("cache", properties=["matches-reference"], size={"pods": 1}, engine="explore").json["properties"]
    assert entry["clause"]["source"] == "new.pods[pod] == expected"


a, b, nobody = Mutex("a"), RWMutex("b"), Channel("nobody")


def one():
    with a, b:
        pass


def other():
    with b, a:
        pass


def reads_twice():
    with b.reading(), b.reading():
        pass


def twice():
    with a, a:
        pass


def forgets():
    a.lock()


def listens():
    nobody.recv()


def deadlock(*functions):
    spec = GoSpec("test")
    for function in functions:
        spec.goroutine()(function)
    return flat(verify(spec, properties=["no-deadlock"], engine="explore").text)


@pytest.mark.parametrize(
    ("functions", "parts"),
    [
        ((one, other), ["in one, for other, which holds b", "in other, for one, which holds a"]),
        ((reads_twice, one), ["for one, which is ahead of it to write-lock b", "for reads_twice, which holds b"]),
        ((twice,), ["for itself, which holds a"]),
        ((forgets, one), ["for a goroutine that has ended without unlocking a"]),
        ((listens,), ["violated: stuck in the initial state", "listens holds no lock and waits in <-nobody"]),
    ],
)
def test_a_deadlock_says_who_waits_for_whom(functions, parts):
    text = deadlock(*functions)
    assert [part for part in parts if part not in text] == []
    assert "0 steps" not in text


def test_the_list_fits_a_screen(cli):
    lines = cli("list").out.splitlines()
    assert len(lines) <= 50
    assert max(map(len, lines)) <= 100
    names = {spec["name"] for spec in cli("list", "--format=json").json["specs"]}
    assert names <= {line.split(" ")[0] for line in lines}


@pytest.mark.slow
@pytest.mark.parametrize("revision", ["v1.9.0", "master"])
def test_the_defects_of_the_shim_fit_a_screen(cli, revision):
    status, out, _ = cli("--spec=shim", "--revision", revision, "--nodes=1", "--engine=explore")
    assert status == 1
    assert len(out.splitlines()) <= 120
    assert max(map(len, out.splitlines())) <= 100
    [spec] = cli("list", "--spec=shim", "--format=json").json["specs"]
    assert [known["name"] for known in spec["properties"] if known["name"] not in out] == []
