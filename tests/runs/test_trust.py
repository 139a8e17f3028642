"""Nothing that goes wrong during a check ends in exit status 0."""

import signal
import subprocess
import sys

import pytest
from random_models import write_spec

from checker.engines.native.search import Search
from checker.engines.smt.solver import Answer, Solver

ENGINES = pytest.mark.parametrize("engine", ["explore", "z3", "both"])
TEMPLATE = """
from typing import Annotated

from checker import Capacity, Queue, Range, Record, Spec, require

class World(Record):
    n: Annotated[int, Range(0, 3)]
    line: Annotated[Queue[bool], Capacity(1)]

spec = Spec("counter", World)

def fail(w):
    if w.n == 2:
        {failure}
    return True

@spec.action()
def count(w: World):
    require(w.n < 3 and {guard})
    w.n += 1
    {effect}

@spec.{kind}("claim")
def claim({states}):
    return {claim}
"""


@pytest.fixture
def run(tmp_path, cli):
    def run(engine, kind="always", **parts):
        parts = {"failure": "raise ValueError('oops')", "guard": "True", "effect": "", "claim": "w.n < 4"} | parts
        states = "old: World, w: World" if kind == "step" else "w: World"
        path = write_spec(tmp_path, TEMPLATE.format(kind=kind, states=states, **parts))
        return cli("--spec", path, "--engine", engine, "--depth", 5)

    return run


@ENGINES
def test_the_sound_model_passes(run, engine):
    assert run(engine).status == 0


@ENGINES
@pytest.mark.parametrize(
    ("failure", "shown"),
    [("raise ValueError('oops')", "ValueError: oops"), ("w.line.pop()", "IndexError"), ("raise SystemExit(0)", "Exit")],
)
def test_a_raising_guard_is_an_error(run, engine, failure, shown):
    result = run(engine, guard="fail(w)", failure=failure)
    assert result.status == 2
    assert shown in result.err
    assert "after count(), count()." in result.err


@ENGINES
@pytest.mark.parametrize("kind", ["always", "step", "at_rest"])
def test_a_raising_property_is_an_error(run, engine, kind):
    result = run(engine, kind, claim="fail(w)", guard="w.n < 2")
    assert result.status == 2
    assert "ValueError: oops" in result.err


@ENGINES
@pytest.mark.parametrize(("effect", "field"), [("w.line.push(True)", "`line`"), ("w.n += 1", "`n`")])
def test_leaving_a_bound_is_inconclusive(run, engine, effect, field):
    result = run(engine, effect=effect)
    assert result.status == 3
    assert field in result.out


def test_unknown_from_z3_is_inconclusive(run, monkeypatch):
    monkeypatch.setattr(Solver, "check", lambda *_, **__: Answer.UNKNOWN)
    result = run("z3")
    assert result.status == 3
    assert "z3 gave up" in result.out


def test_unknown_from_z3_leaves_the_explorers_verdict(run, monkeypatch):
    monkeypatch.setattr(Solver, "check", lambda *_, **__: Answer.UNKNOWN)
    assert "could not cross-check" in run("both").out
    assert run("both", claim="w.n < 2").status == 1


@pytest.mark.parametrize("blind", [(Solver, "check", Answer.UNSAT), (Search, "first", None)], ids=["z3", "explorer"])
def test_an_engine_that_misses_a_violation_is_an_error(run, monkeypatch, blind):
    owner, method, answer = blind
    monkeypatch.setattr(owner, method, lambda *_, **__: answer)
    # The audit would notice the blind explorer before z3 does.
    monkeypatch.setattr("checker.runs.exploring.audit", lambda *_: 0)
    result = run("both", claim="w.n < 2")
    assert result.status == 2
    assert "the engines disagree on claim" in result.err


@pytest.mark.parametrize(
    ("engine", "owner", "method"), [("both", Search, "_record"), ("both", Solver, "check"), ("z3", Solver, "check")]
)
def test_an_interrupt_gives_130(run, monkeypatch, engine, owner, method):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(owner, method, interrupt)
    assert run(engine).status == 130


# Says when the engine has begun a search that is far too long to end by itself.
ANNOUNCING = """
import signal, sys
from checker.cli.main import main
from checker.engines.native.search import Search
from checker.engines.smt.solver import Solver

def announce(owner, name):
    method = getattr(owner, name)
    def announced(*args, **keywords):
        setattr(owner, name, method)
        print("searching", flush=True)
        return method(*args, **keywords)
    setattr(owner, name, announced)

signal.signal(signal.SIGINT, signal.default_int_handler)
announce(Search, "_record")
announce(Solver, "check")
sys.exit(main())
"""


@pytest.mark.parametrize("engine", ["explore", "z3"])
def test_a_real_sigint_gives_130(engine):
    words = ["--spec", "cache", "--revision", "fixed", "--pods", "8", "--nodes", "4", "--depth", "60"]
    command = [sys.executable, "-c", ANNOUNCING, *words, "--engine", engine]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "searching\n"
            process.send_signal(signal.SIGINT)
            out, _ = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 130
    assert "interrupted" in out
