"""z3 keeps to the run's limits, and leaves the rest of the process alone."""

import _thread
import subprocess
import sys
import threading

import pytest
import z3
from engines.test_prove import MUTEX
from random_models import system_of, write_spec

from checker.engines.proof import induction
from checker.engines.proof.theory import Theory
from checker.engines.smt import watch
from checker.engines.smt.solver import Answer, Solver
from checker.engines.smt.watch import Stopped, Watch
from checker.ir.lower import lower
from checker.runs import cross_check

# In a process of its own, since it sets z3's global parameters.
CALLER = """
import sys, z3
from checker import verify
from checker.cli.main import main

def parameters():
    names = ["rlimit", "timeout", "memory_max_size", "model"] + ["ctrl_c"] * (z3.get_version() >= (4, 15))
    return {name: z3.get_param(name) for name in names}

def own_work():
    x, y = z3.BitVecs("x y", 16, z3.Context())
    solver = z3.Solver(ctx=x.ctx)
    solver.add(x * y == 1234, x > 1, y > 1)
    return solver.check()

for settings, expected in [({}, z3.sat), ({"rlimit": 5, "timeout": 654321, "model": False}, z3.unknown)]:
    z3.set_param(**settings)
    before = parameters()
    assert own_work() == expected
    assert verify(sys.argv[1], depth=3, engine="z3").ok
    assert main(["prove", "--spec", sys.argv[1]]) == 0
    assert (parameters(), own_work()) == (before, expected)
"""


def pigeonholes(solver, holes=14):
    """More than z3 can refute in hours."""
    bits = holes.bit_length()
    names = [f"p{number}" for number in range(holes + 1)]
    for name in names:
        solver.send(f"(declare-const {name} (_ BitVec {bits}))(assert (bvult {name} (_ bv{holes} {bits})))")
    solver.send(f"(assert (distinct {' '.join(names)}))")
    return solver


@pytest.fixture
def when_solving(monkeypatch):
    """Calls a function as z3 begins to solve."""

    def arrange(act):
        real = z3.Z3_solver_check_assumptions
        monkeypatch.setattr(z3, "Z3_solver_check_assumptions", lambda *arguments: (act(), real(*arguments))[1])

    return arrange


@pytest.fixture
def full_memory(monkeypatch):
    """Only z3's watch sees it, so the explorer goes on."""
    return lambda: monkeypatch.setattr(watch, "used_bytes", lambda: 1 << 60)


@pytest.fixture
def run(cli, tmp_path):
    def check(*words):
        result = cli("--spec", write_spec(tmp_path, MUTEX), "--depth=3", "--format=json", *words)
        return result.status, result.json["runs"][0]

    return check


def test_a_callers_own_z3_work_and_ours_leave_each_other_alone(tmp_path):
    done = subprocess.run([sys.executable, "-c", CALLER, write_spec(tmp_path, MUTEX)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("1 proven") == 2


def test_the_effort_bounds_one_question():
    solver = pigeonholes(Solver("QF_BV", Watch()))
    assert solver.check([], effort=20_000) is Answer.UNKNOWN
    assert solver.effort_spent >= 20_000
    solver.send("(declare-const never Bool)(assert (not never))")
    assert solver.check(["never"]) is Answer.UNSAT


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_z3_is_stopped_in_the_middle_of_a_question(when_solving, full_memory, error):
    when_solving(full_memory if error is MemoryError else _thread.interrupt_main)
    with pytest.raises(error):
        pigeonholes(Solver("QF_BV", Watch(memory=1 << 50))).check([])


def test_another_thread_can_cancel_it(when_solving):
    limits = Watch()
    when_solving(limits.cancel)
    with pytest.raises(Stopped):
        pigeonholes(Solver("QF_BV", limits)).check([])


def test_the_memory_limit_makes_z3_inconclusive(run):
    status, found = run("--engine=z3", "--max-memory=1M")
    assert (status, found["properties"][0]["verdict"]) == (3, "inconclusive")
    assert "memory limit" in found["properties"][0]["reason"]


def test_an_allocation_that_fails_in_z3_is_the_memory_limit(run, when_solving):
    def fail():
        raise z3.Z3Exception(b"out of memory")

    when_solving(fail)
    status, found = run("--engine=z3")
    assert status == 3
    assert "memory limit" in found["properties"][0]["reason"]


def test_a_step_too_large_for_the_budget_leaves_the_initial_states_to_cross_check(run, monkeypatch):
    _, whole = run()
    monkeypatch.setattr(cross_check, "MAX_STATEMENTS", 0)
    _, found = run()
    assert whole["z3_depth"] > found["z3_depth"] == 0
    assert found["properties"] == whole["properties"]


def test_the_memory_limit_ends_a_cross_check_with_a_note(run, full_memory):
    full_memory()
    status, found = run()
    assert status == 0
    assert any("z3" in note and "memory limit" in note for note in found["notes"])


@pytest.mark.parametrize(("engine", "expected"), [("z3", 3), ("both", 0)])
def test_a_thread_that_cannot_start_is_the_memory_limit(run, monkeypatch, engine, expected):
    class Unstartable(threading.Thread):
        def start(self):
            raise RuntimeError("can't start new thread")

    monkeypatch.setattr(watch, "Thread", Unstartable)
    status, found = run("--engine", engine)
    assert status == expected
    assert "memory limit" in str(found)


def test_the_memory_limit_ends_a_proof(tmp_path):
    system = system_of(tmp_path, MUTEX)
    with pytest.raises(MemoryError):
        induction.prove(Theory(lower(system), system.config.sizes), [], {}, None, memory=1)
