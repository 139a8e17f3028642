"""The locks and channels of processes give the same outcomes as those of a GoSpec, on random programs."""

import random

import pytest
from random_models import system_of
from random_models.writer import indented, joined
from reference_search import frozen

from checker import ModelError
from checker.go import Atomic

# Each operation in a GoSpec, and in a process.
OPERATIONS = {
    "lock": ("table.lock()", "yield w.table.lock()"),
    "unlock": ("table.unlock()", "w.table.unlock()"),
    "rlock": ("table.rlock()", "yield w.table.rlock()"),
    "runlock": ("table.runlock()", "w.table.runlock()"),
    "enter": ("mutex.lock()", "yield w.mutex.lock()"),
    "leave": ("mutex.unlock()", "w.mutex.unlock()"),
    "stray": ("table.unlock()", "yield; w.table.unlock()"),
    "send": ("pipe.send({me})", "yield w.pipe.send({me})"),
    "recv": ("value, ok = pipe.recv()", "value, ok = yield w.pipe.recv()"),
    "keep": ("got = (got * 4 + value + ok) % 16", "got = (got * 4 + value + (1 if ok else 0)) % 16"),
    "close": ("pipe.close()", "yield; w.pipe.close()"),
    "stamp": ("last.store({me})", "yield; w.last = {me}"),
    "peek": ("got = (got * 4 + last.load()) % 16", "yield; got = (got * 4 + w.last) % 16"),
}
GO = """\
from checker.go import *
spec = GoSpec("program")
table, mutex, pipe = RWMutex("table"), Mutex("mutex"), Channel("pipe", {capacity}, values=range(4))
last = Atomic("last", 0, range(4))
ends = [Atomic(f"end{{n}}", 0, range(17)) for n in range(3)]
"""
PROCESSES = """\
from typing import Annotated
from checker import *
from checker.process import *
class Pipe(Channel[Annotated[int, Range(0, 3)]], capacity={capacity}): ...
class World(Record):
    table: RWMutex
    mutex: Mutex
    pipe: Pipe
    last: Annotated[int, Range(0, 3)]
    ends: dict[Annotated[int, Range(0, 2)], Annotated[int, Range(0, 16)]]
spec = Spec("program", World)
@spec.always("true")
def true(w: World): return True
"""


def operations(rng, uses_channel, depth=2):
    plain = [["stamp"], ["peek"]]
    if uses_channel:
        plain += [["send"], ["recv", "keep"]] * 3 + [["close"]]
    if depth == 0 or rng.random() < (0.7 if uses_channel else 0.25):
        return rng.choice(plain) + ["stray"] * (rng.random() < 0.03)
    first, last = rng.choice([("lock", "unlock"), ("rlock", "runlock"), ("rlock", "runlock"), ("enter", "leave")])
    return [first, *operations(rng, uses_channel, depth - 1), last]


def sources(seed):
    rng, uses_channel = random.Random(seed), seed % 2
    capacity = rng.choice([0, 0, 1, 2])
    go, processes = [[GO.format(capacity=capacity)]], [[PROCESSES.format(capacity=capacity)]]
    for n in range(3):
        names = [name for _ in range(1 + uses_channel * rng.randrange(2)) for name in operations(rng, uses_channel)]
        one, other = ([OPERATIONS[name][side].format(me=n + 1) for name in names] for side in (0, 1))
        go.append(["@spec.goroutine()", f"def g{n}():", *indented(["got = 0", *one, f"ends[{n}].store(got + 1)"])])
        body = ["got = 0", *other, f"w.ends[{n}] = got + 1"]
        processes.append(["@spec.process()", f"def g{n}(w: World):", *indented(body)])
    return joined(go), joined(processes)


def outcomes(system, view, has_panicked):
    """What the goroutines have seen when none can go on, with 0 for one that is stuck, and whether any can panic."""
    found, pending, seen = set(), [system.initial()], set()
    while pending:
        state, is_last = pending.pop(), True
        for move in system.moves:
            try:
                step = system.attempt(state, move)
            except ModelError as error:
                assert "closed channel" in str(error) or "of unlocked" in str(error)
                found.add("panic")
                is_last = False
                continue
            is_last &= step is None
            if step and has_panicked(step.state):
                found.add("panic")
            elif step and (key := frozen(step.state, {})) not in seen:
                seen.add(key)
                pending.append(step.state)
        if is_last:
            with system.config.activate():
                found.add(view(state))
    return found


def both_outcomes(folder, seed):
    go, processes = (system_of(folder, text) for text in sources(seed))
    ends = [Atomic(f"end{n}", 0, range(17)) for n in range(3)]
    no_panic = go.spec.properties["no-panic"]
    return (
        outcomes(go, lambda state: tuple(map(state.value, ends)), lambda s: go.culprit(no_panic, s, None) is not None),
        outcomes(processes, lambda state: tuple(state.ends.values()), lambda state: False),
    )


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 100))])
def test_the_outcomes_are_those_of_a_go_spec(tmp_path, seed):
    expected, found = both_outcomes(tmp_path, seed)
    assert found == expected
