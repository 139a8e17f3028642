"""z3's answer is kept for a second run, which still compares the explorer with it. Nothing else gets that answer."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from checker.engines.native import code_cache
from checker.engines.native.search import Search
from checker.engines.smt.bounded import BoundedSearch
from checker.engines.smt.solver import Answer, Solver
from checker.runs import cross_check, opinions

PROGRAMS = opinions._programs.__wrapped__
FILES = {
    "limits.py": "TOP = 3\n\ndef grown(count):\n    return count + 1\n",
    "counter.py": """
from typing import Annotated
from checker import Change, Range, Record, Sort, Spec, require
from limits import TOP, grown

FAST = Change("fast")

class Pod(Sort, size="pods"):
    pass

class World(Record):
    count: Annotated[int, Range(0, 9)] = 0
    seen: set[Pod]

spec = Spec("counter", World, sizes={"pods": 2}, changes=[FAST])

@spec.action()
def step(w: World, pod: Pod) -> None:
    require(w.count < TOP)
    w.count = grown(w.count) + (1 if FAST else 0)
    w.seen.add(pod)

@spec.action()
def reset(w: World, pod: Pod) -> None:
    w.count = 0

@spec.always("small")
def small(w: World) -> bool:
    return w.count < 3

@spec.step("grows", on=step)
def grows(old: World, new: World) -> bool:
    return new.count > old.count

@spec.at_rest("bounded")
def bounded(w: World) -> bool:
    return w.count < 8
""",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(code_cache.VARIABLE, str(tmp_path / "cache"))
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / "cache"


@pytest.fixture
def run(folder, cli, monkeypatch):
    """The output, and whether z3 searched."""
    searches, real = [], BoundedSearch.run
    monkeypatch.setattr(BoundedSearch, "run", lambda search: searches.append(1) or real(search))

    def run(*flags):
        searches.clear()
        return cli("--spec", folder.parent / "counter.py", "--format=json", *flags), bool(searches)

    return run


def edit(folder, old, new):
    [name] = (name for name, text in FILES.items() if old in text)
    (folder.parent / name).write_text(FILES[name].replace(old, new), encoding="utf-8")


def entries(folder):
    return sorted(folder.glob("*-z3.*"))


@pytest.mark.parametrize("flags", [(), ("--depth=2",), ("--reduce",)], ids=str)
def test_a_second_run_says_the_same_without_z3(run, flags):
    first, searched = run(*flags)
    assert searched and first.json["runs"][0]["z3_depth"] >= 2
    assert run(*flags) == (first, False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("TOP = 3", "TOP = 2"),
        ("return count + 1", "return count + 2"),
        ("w.count < 3", "w.count <= 3"),
        ("Range(0, 9)", "Range(0, 2)"),
        ("9)] = 0", "9)] = 1"),
        ("on=step", "on=reset"),
        (", on=step", ""),
        ('always("small")', 'sometimes("small")'),
        ('always("small")', 'always("tiny")'),
        ("action()\ndef step", "environment()\ndef step"),
    ],
)
def test_an_edit_gets_an_answer_of_its_own(folder, run, old, new):
    run()
    edit(folder, old, new)
    output, searched = run()
    assert searched and output.status != 2, output.err


@pytest.mark.parametrize("flag", ["--depth=2", "--pods=3", "--with=fast", "--no-symmetry", "--property=small"])
def test_another_question_gets_an_answer_of_its_own(run, flag):
    run()
    assert [run(flag)[1], run()[1]] == [True, False]


def test_another_budget_gets_an_answer_of_its_own(run, monkeypatch):
    run()
    monkeypatch.setattr(cross_check, "EFFORT", 1)
    assert run()[1]


def test_a_comment_keeps_the_answer(folder, run):
    run()
    edit(folder, "FAST = ", "# A remark.\nFAST = ")
    assert not run()[1]


@pytest.mark.parametrize("changed", ["checker/engines/smt/terms.py", "z3/lib/libz3.so"])
def test_another_checker_or_z3_gets_an_answer_of_its_own(run, tmp_path, monkeypatch, changed):
    shutil.copytree(opinions._CHECKER / "engines/smt", tmp_path / "checker/engines/smt")
    (tmp_path / "z3/lib").mkdir(parents=True)
    (tmp_path / "z3/lib/libz3.so").touch()
    monkeypatch.setattr(opinions, "_programs", PROGRAMS)
    monkeypatch.setattr(opinions, "_CHECKER", tmp_path / "checker")
    monkeypatch.setattr(opinions, "find_spec", lambda _: SimpleNamespace(origin=str(tmp_path / "z3/__init__.py")))
    assert [run()[1], run()[1]] == [True, False]
    with (tmp_path / changed).open("ab") as file:
        file.write(b"\n")
    assert run()[1]


def test_a_kept_answer_still_catches_a_blind_explorer(run, monkeypatch):
    run()
    monkeypatch.setattr(Search, "first", lambda *_: None)
    monkeypatch.setattr("checker.runs.exploring.audit", lambda *_: 0)
    output, searched = run()
    assert not searched and output.status == 2 and "the engines disagree on small" in output.err


def test_an_answer_that_stops_short_of_the_explorer_is_not_enough(folder, run):
    first, _ = run()
    [key] = (entry.stem for entry in entries(folder))
    opinions.keep(key, opinions.Opinion(1, 1, {}, False, False))
    assert [run(), run()] == [(first, True), (first, False)]


@pytest.mark.parametrize("fault", [MemoryError, KeyboardInterrupt, Answer.UNSAT], ids=str)
def test_an_answer_that_is_cut_off_or_wrong_is_not_kept(folder, run, monkeypatch, fault):
    def check(*_, **__):
        if isinstance(fault, Answer):
            return fault
        raise fault

    monkeypatch.setattr(Solver, "check", check)
    assert run()[1] and not entries(folder)


@pytest.mark.parametrize("damage", ["cut off", "another question's", "another user's"])
def test_a_damaged_or_foreign_answer_is_not_used(folder, run, monkeypatch, damage):
    run("--with=fast")
    [other] = entries(folder)
    first, _ = run()
    [entry] = set(entries(folder)) - {other}
    if damage == "another user's":
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    else:
        entry.write_bytes(entry.read_bytes()[:-3] if damage == "cut off" else other.read_bytes())
    assert run() == (first, True)


def test_without_a_folder_z3_searches_each_time(run, monkeypatch):
    monkeypatch.setenv(code_cache.VARIABLE, "off")
    assert [run()[1], run()[1]] == [True, True]


def test_processes_share_an_answer_and_a_later_one_loads_little(folder):
    script = "import sys; from checker.cli.main import main; main(); print(*sys.modules, file=sys.stderr)"

    def start(seed):
        return subprocess.Popen(
            [sys.executable, "-c", script, "--spec=cache", "--depth=2"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            cwd=Path(__file__).parents[2],
            env=os.environ | {"PYTHONHASHSEED": seed},
        )

    (one, _), (other, _) = (process.communicate() for process in [start("1"), start("2")])
    later, modules = start("3").communicate()
    assert one == other == later and "z3 agrees to depth 2" in later and len(entries(folder)) == 1
    assert "llvmlite" in modules.split()
    assert {"z3", "numpy", "jinja2", "checker.goroutines.rules", "model.world"}.isdisjoint(modules.split())
