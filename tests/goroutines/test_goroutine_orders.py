"""Races that a buffer hides, and the misuse of a WaitGroup, against Go and against vector clocks."""

import os
import subprocess

import pytest
from exporting import program
from go_orders import go_source, has_race, random_program, spec_of

from checker import verify
from checker.go import DEFAULT, Channel, GoSpec, Variable, go, select

RACE, PANIC = "no-data-race", "no-panic"
# The program, the channel's capacity, and what is violated. Go shows it when the goroutines run from left to right.
CASES = [
    ("write offer | full? read", 1, RACE),
    ("read offer | full? write", 1, RACE),
    ("write send0 | ready? read", 1, None),
    ("send0 send1 | write recv | one? read", 2, RACE),
    ("send0 close | write recv | closed? read", 1, RACE),
    ("send0 write recv close | closed? read", 1, None),
    ("write send0 | recv send0 | full? ready? read", 1, None),
    ("offer store | set? write recv | set? send0 read", 1, None),
    ("write send0 recv store | set? empty? read", 1, None),
    ("write lock unlock offer | full? lock unlock read", 1, None),
    ("write lock unlock offer | full? rlock runlock read", 1, None),
    ("write rlock runlock offer | full? lock unlock read", 1, None),
    ("write rlock runlock offer | full? rlock runlock read", 1, RACE),
    ("write store offer | full? load read", 1, None),
    ("write swap offer | full? swap read", 1, None),
    ("write load offer | full? load read", 1, RACE),
    ("write store offer | full? store load read", 1, RACE),
    ("add write done offer | full? wait read", 1, None),
    ("add add done write offer | full? done wait read", 1, RACE),
    ("add next send0 parked done add | recv wait", 0, PANIC),
    ("add next send0 parked done recv add done | recv wait send0", 0, None),
    ("add done wait add done wait", 0, None),
    ("done", 0, PANIC),
]


def violated(spec):
    verdicts = verify(spec, engine="explore", properties=[RACE, PANIC]).verdicts
    assert set(verdicts.values()) <= {"holds", "violated"}
    return {name for name, verdict in verdicts.items() if verdict == "violated"}


@pytest.mark.parametrize(("text", "capacity", "expected"), CASES)
def test_the_verdict(text, capacity, expected):
    assert violated(spec_of(text, capacity)) == {expected} - {None}


def test_go_does_the_same(tmp_path):
    (tmp_path / "main.go").write_text(go_source([case[:2] for case in CASES]), encoding="utf-8")
    program("gcc", "clang")  # for the race detector
    subprocess.run([program("go"), "build", "-race", "-o", "orders", "main.go"], cwd=tmp_path, check=True)
    found = []
    for number, (text, capacity, _) in enumerate(CASES):
        settings = os.environ | {"GORACE": "atexit_sleep_ms=0", "GODEBUG": "asyncpreemptoff=1"}
        run = subprocess.run(
            [tmp_path / "orders", str(number)], env=settings, capture_output=True, text=True, timeout=60
        )
        verdict = PANIC if "panic: sync: " in run.stderr else RACE if "DATA RACE" in run.stderr else None
        assert verdict or run.returncode == 0, run.stderr
        found.append((text, capacity, verdict))
    assert found == CASES


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_agree_with_vector_clocks(seed):
    case = random_program(seed)
    assert (RACE in violated(spec_of(*case))) == has_race(*case), case


def test_a_copy_that_is_used_again_races_with_its_earlier_run():
    x, token = Variable("x"), Channel("token", 1)

    def worker():
        x.write()
        token.send()

    def main():
        go(worker, at_most=1)
        if select(token.sending(), DEFAULT).case is DEFAULT:
            go(worker, at_most=1)

    spec = GoSpec("test")
    spec.goroutine()(main)
    result = verify(spec, properties=[RACE])
    assert result.verdicts == {RACE: "violated"}
    assert "worker held no lock and did write x" in result.text
