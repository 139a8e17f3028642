"""`check` and `check list`, as a user or a script runs them."""

import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from seeding import ROOT, lengths

from checker.cli.main import main
from checker.runs import checking

CACHE = ("--spec=cache", "--engine=explore", "--pods=1")
LAMP = """
from checker import Record, Spec

class World(Record):
    lit: bool

spec = Spec("lamp", World)

@spec.action()
def light(world: World) -> None:
    world.lit = True

@spec.always("stays-dark")
def stays_dark(world: World) -> bool:
    return not world.lit
"""


@pytest.fixture
def lamp(tmp_path):
    path = tmp_path / "my lamp.py"
    path.write_text(LAMP)
    return path


def reproductions(text):
    return [shlex.split(command)[1:] for command in re.findall(r"Reproduce: (check .*)", text)]


def counterexamples(text):
    """Each printed violation, from its heading to its command."""
    return re.findall(r"^  \S+ is violated.*?Reproduce: [^\n]*", text, re.MULTILINE | re.DOTALL)


def test_depth_6_shows_the_defects_and_each_command_reproduces_its_trace(cli):
    status, out, err = cli("--depth", 6, "--verbose")
    assert (status, err) == (1, "")
    assert re.findall(r"^(\w+) on v1.9.0 \(pods=2, nodes=2", out, re.MULTILINE) == ["cache", "tasks"]
    assert re.search(r"unbound-unassigned +violated in 3 steps", out)
    assert re.search(r"no-phantom-adoption +violated in 4 steps", out)
    assert "SchedulerCache.ForgetPod" in out
    assert "z3 agrees to depth" in " ".join(out.split())
    assert "Not covered: traces longer than 6 steps" in out
    assert "To search every depth: check --spec tasks" in out
    assert len(counterexamples(out)) >= 3
    for shown, words in zip(counterexamples(out), reproductions(out), strict=True):
        again = cli(*words, "--engine=explore", "--verbose")
        assert (again.status, counterexamples(again.out)) == (1, [shown])


def test_depth_6_passes_on_fixed(cli):
    output = cli("--depth", 6, "--revision", "fixed", "--format", "json")
    assert output.status == 0
    assert [run["spec"] for run in output.json["runs"]] == ["cache", "tasks"]


def test_a_command_keeps_the_changes_sizes_and_spec_file(cli, lamp):
    flags = ["--revision=master", "--with=YUNIKORN-3355", "--without=YUNIKORN-3374", "--property=no-phantom-adoption"]
    for words in ([*CACHE, *flags], ["--spec", lamp, "--engine=explore"]):
        first = cli(*words)
        [command] = reproductions(first.out)
        assert cli(*command, "--engine=explore") == first


def test_the_readme_shows_a_real_trace(cli):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    command, steps, shown = re.search(
        r"^check (.*?) --out.*?(\d+) steps.*?```text\n(.*?)```", readme, re.M | re.S
    ).groups()
    out = cli(*command.split(), "--engine=explore").out
    assert re.findall(r"^ +(\d+)\. ", out, re.MULTILINE)[-1] == steps
    assert f"At the end:\n{shown}" in out


def test_json_shape(cli):
    flags = ["--revision=master", "--with=YUNIKORN-3355", "--depth=6", "--no-symmetry", "--format=json"]
    status, _, err = output = cli("--spec=cache", "--engine=explore", *flags)
    [run] = output.json["runs"]
    expected = {
        "spec": "cache",
        "revision": "master",
        "with": ["YUNIKORN-3355"],
        "size": {"pods": 2, "nodes": 2},
        "depth": 6,
        "complete": False,
        "states": 1388,
        "transitions": 17652,
        "states_by_depth": [1, 13, 85, 319, 759, 1163, 1388],
        "warnings": [],
        "notes": [],
    }
    assert (status, err) == (1, "")
    assert {key: run[key] for key in expected} == expected
    assert {"name": "views-agree", "verdict": "holds-to-depth", "trace": None} in run["properties"]
    [trace] = [entry["trace"] for entry in run["properties"] if entry["name"] == "bound-stays-placed"]
    assert [list(step) for step in trace] == [["action", "args", "state"]] * 3


def test_a_violation_beyond_the_depth_is_not_called_holds(cli):
    output = cli(*CACHE, "--property=no-phantom-adoption", "--depth=3", "--format=json")
    assert output.status == 0
    assert output.json["runs"][0]["properties"][0]["verdict"] == "holds-to-depth"


def test_out_writes_a_trace_for_each_violation_and_each_replays(cli, tmp_path):
    folder = tmp_path / "new" / "traces"
    violated = lengths(cli(*CACHE, "--revision=master", "--out", folder, "--format=json").json["runs"][0])
    assert {path.name for path in folder.iterdir()} == {f"cache.{name}.jsonl" for name in violated} != set()
    for name, length in violated.items():
        replayed = cli("replay", folder / f"cache.{name}.jsonl", "--format=json")
        assert (replayed.status, replayed.json["conforms"], replayed.json["steps"]) == (1, True, length)
        assert (length, name) in [(found["step"], found["property"]) for found in replayed.json["violations"]]


def test_the_memory_limit_is_inconclusive(cli):
    output = cli(*CACHE[:2], "--revision=fixed", "--pods=4", "--no-symmetry", "--max-memory=1M", "--format=json")
    assert output.status == 3
    for entry in output.json["runs"][0]["properties"]:
        assert entry["verdict"] == "inconclusive"
        assert "memory limit" in entry["reason"]


def test_an_interrupt_keeps_what_was_found_and_never_passes(cli, monkeypatch, lamp):
    lower = checking.lower

    def interrupt_lamp(system):
        if system.spec.name == "lamp":
            raise KeyboardInterrupt
        return lower(system)

    monkeypatch.setattr(checking, "lower", interrupt_lamp)
    output = cli(*CACHE, "--spec", lamp, "--revision=fixed", "--format=json")
    assert output.status == 130
    assert [run["spec"] for run in output.json["runs"]] == ["cache"]
    assert output.json["skipped"] == [{"spec": "lamp", "reason": "interrupted"}]
    assert cli("--spec", lamp).status == 130


@pytest.mark.parametrize(
    ("flag", "reason"),
    [
        ("--revision=master", "it has no revision master"),
        ("--property=views-agree", "it has none of the selected properties"),
    ],
)
def test_a_spec_that_is_skipped_is_named(cli, lamp, flag, reason):
    assert f"Skipped lamp: {reason}." in cli(*CACHE, "--spec", lamp, flag).out


def test_a_change_or_size_applies_to_the_specs_that_have_it(cli, lamp):
    runs = cli(*CACHE, "--spec", lamp, "--with=YUNIKORN-3355", "--format=json").json["runs"]
    assert [(run["with"], run["size"]) for run in runs] == [(["YUNIKORN-3355"], {"pods": 1, "nodes": 2}), ([], {})]


def test_names_match_in_any_letter_case(cli):
    names = ["cache", "master", "YUNIKORN-3355", "YUNIKORN-3374", "views-agree"]

    def run(spell):
        flags = zip(["--spec", "--revision", "--with", "--without", "--property"], map(spell, names), strict=True)
        return cli(*(word for pair in flags for word in pair), "--engine=explore", "--pods=1")

    assert run(str.swapcase) == (0, run(str).out, "")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--depth -1", "--depth: expected a whole number, 0 or more, not '-1'"),
        ("--depth six", "--depth: expected a whole number"),
        ("--pods 0", "--pods: expected a whole number, 1 or more, not '0'"),
        ("--size pods=0", "pods must be between 1 and 1,000, not 0"),
        ("--pods 100000", "pods must be between 1 and 1,000"),
        ("--pods 1000 --nodes 1000", "too large"),
        ("--pods 2 --size pods=3", "both 2 and 3"),
        ("--size pods", "expected NAME=N"),
        ("--size pod=1", "unknown size 'pod'. Did you mean pods"),
        ("--spec cach", "unknown spec 'cach'. Did you mean cache"),
        ("--spec missing.py", "missing.py: no such spec file"),
        ("--revision v1.9", "unknown revision 'v1.9'. Did you mean v1.9.0"),
        ("--with YUNIKORN-3356", "unknown change 'YUNIKORN-3356'. Did you mean YUNIKORN-3355"),
        ("--without nothing", "unknown change 'nothing'"),
        ("--with YUNIKORN-3355 --without yunikorn-3355", "both --with and --without"),
        ("--property view-agree", "unknown property 'view-agree'. Did you mean views-agree"),
        ("--engine z3", "--engine z3 needs --depth"),
        ("--max-memory lots", "such as 500M"),
        ("--workers 0", "--workers: expected a whole number"),
        ("--frobnicate", "--frobnicate"),
        ("lsit", "unknown command 'lsit'. Did you mean list"),
    ],
)
def test_bad_usage_gives_one_message(cli, words, message):
    status, out, err = cli(*words.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_out_must_be_a_folder(cli, lamp):
    assert cli(*CACHE, "--out", lamp) == (2, "", f"error: cannot make the folder {lamp}: a file has that name\n")


def test_list_names_revisions_changes_actions_and_properties(cli):
    status, out, _ = cli("list", "--verbose", "--spec=cache", "--spec=tasks")
    assert status == 0
    for word in ("cache:", "tasks:", "v1.9.0 (default)", "bind-clears-assumed", "remove_node", "views-agree"):
        assert word in out
    assert all("fixed" in spec["revisions"] for spec in cli("list", "--format=json").json["specs"])


@pytest.mark.parametrize(
    ("terminal", "no_color", "coloured"), [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_colour_only_on_a_terminal(monkeypatch, lamp, terminal, no_color, coloured):
    class Stream(io.StringIO):
        def isatty(self):
            return terminal

    monkeypatch.setattr(sys, "stdout", stream := Stream())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert main(["--spec", str(lamp), "--engine=explore"]) == 1
    assert ("\x1b[" in stream.getvalue()) == coloured


@pytest.mark.parametrize("program", ["check", "shimcheck"])
def test_the_installed_programs_run(program):
    command = [Path(sys.executable).with_name(program), "--help"]
    assert "--depth N" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
