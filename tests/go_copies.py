"""Seeded random programs with copies of goroutines, and the comparison of their merged and plain searches.

`python tests/go_copies.py FIRST LAST` compares a range of seeds.
"""

import random
import sys
from collections import Counter

import pytest

from checker.go import (
    DEFAULT,
    TIMER,
    AfterFunc,
    Atomic,
    Channel,
    Cond,
    Context,
    GoSpec,
    Once,
    RWMutex,
    Service,
    Ticker,
    Timer,
    Variable,
    WaitGroup,
    choose,
    go,
    recover,
    select,
    work,
)
from checker.language.progress import Watch
from checker.language.system import System
from checker.runs.checking import check
from checker.runs.exploring import Engine, Options

MOST_STATES = 5_000
SERVICE, FLAG, GROUP = Service("service"), Atomic("flag", False), WaitGroup("group")
A, B, X = RWMutex("a"), RWMutex("b"), Variable("x")
MEETING, BUFFER = Channel("meeting"), Channel("buffer", 2)
COND, ONCE, PARENT = Cond("cond", A), Once("once"), Context("parent")
CHILD, TIMED = PARENT.with_cancel("child"), PARENT.with_timeout("timed")
ALARM, TICKER = Timer("alarm", stopped=True), Ticker("ticker")


def callback():
    X.read()
    FLAG.store(False)


LATER = AfterFunc("later", callback, stopped=True)


def recovered(step):
    with recover():
        step()


def own_context():
    context = PARENT.with_timeout("own")
    select(context.done().receiving(), MEETING.receiving())
    context.cancel()


# A function that returns True ends its goroutine.
WORDS = {
    "lock a": lambda: A.lock(),
    "unlock a": lambda: A.unlock(),
    "rlock a": lambda: A.rlock(),
    "runlock a": lambda: A.runlock(),
    "lock b": lambda: B.lock(),
    "unlock b": lambda: B.unlock(),
    "read": lambda: X.read(),
    "write": lambda: X.write(),
    "send": lambda: MEETING.send(),
    "recv": lambda: not MEETING.recv()[1],
    "idle": lambda: not MEETING.recv(idle=True)[1],
    "swap": lambda: select(MEETING.sending(), MEETING.receiving()),
    "offer": lambda: select(MEETING.sending(), TIMER),
    "close": lambda: MEETING.close(),
    "put": lambda: BUFFER.send(),
    "take": lambda: BUFFER.recv(),
    "try put": lambda: select(BUFFER.sending(), DEFAULT).case == DEFAULT,
    "try take": lambda: select(BUFFER.receiving(), DEFAULT).case == DEFAULT,
    "add": lambda: GROUP.add(1),
    "done": lambda: GROUP.done(),
    "wait": lambda: GROUP.wait(),
    "claim": lambda: not FLAG.compare_and_swap(False, True),
    "release": lambda: FLAG.store(False),
    "maybe": lambda: choose(False, True),
    "work": lambda: work("work"),
    "stop": lambda: SERVICE.stopped(),
    "sleep": lambda: COND.wait(),
    "signal": lambda: COND.signal(),
    "broadcast": lambda: COND.broadcast(),
    "once": lambda: ONCE.do(X.write),
    "once recv": lambda: ONCE.do(MEETING.recv),
    "try lock": lambda: not A.try_lock(),
    "try rlock": lambda: not A.try_rlock(),
    "length": lambda: len(BUFFER) > 0,
    "safe close": lambda: recovered(MEETING.close),
    "safe send": lambda: recovered(MEETING.send),
    "cancel": lambda: PARENT.cancel(),
    "ended": lambda: CHILD.done().recv(),
    "expired": lambda: TIMED.done().recv(),
    "err": lambda: CHILD.err() is not None,
    "own context": own_context,
    "arm": lambda: ALARM.reset(),
    "disarm": lambda: ALARM.stop(),
    "ring": lambda: ALARM.c.recv(),
    "tick": lambda: TICKER.c.recv(),
    "halt": lambda: TICKER.stop(),
    "plan": lambda: LATER.reset(),
    "unplan": lambda: LATER.stop(),
}
THEMES = [
    ["lock a,write,unlock a", "rlock a,read,runlock a", "rlock a,rlock a,runlock a,runlock a", "read", "work"],
    ["lock a,lock b,unlock b,unlock a", "lock b,lock a,unlock a,unlock b", "lock a,send,unlock a", "recv", "maybe"],
    ["send", "recv", "idle", "swap", "offer", "swap", "close", "maybe", "work"],
    ["put", "take", "try put", "try take", "try put,write,take", "put,read,take", "write,put", "try take,read"],
    ["add,done", "add,work,done", "wait", "add", "done", "claim,write,release", "claim", "maybe"],
    ["lock a,sleep,unlock a", "lock a,sleep,write,unlock a", "signal", "signal", "broadcast", "lock a,signal,unlock a"],
    ["once", "once,read", "once recv", "try lock,write,unlock a", "try rlock,read,runlock a", "length,read", "put"],
    ["safe close", "safe send", "recv", "cancel", "write,cancel", "ended,read", "expired", "err", "own context"],
    ["arm", "disarm", "ring", "write,arm", "ring,read", "tick", "halt", "plan", "write,plan", "unplan"],
]


def program_spec(bodies, roots, at_most=3, in_service=False):
    """Each body is a tuple of words. One that starts with `loop` repeats, and `go` starts a worker."""

    def perform(word):
        if word == "go":
            return go(worker, service=SERVICE if in_service else None, at_most=at_most)
        return WORDS[word]()

    def run(body):
        while True:
            for position in range(body[0] == "loop", len(body)):
                if perform(body[position]) is True:
                    return
            if body[0] != "loop":
                return

    def main():
        run(bodies[0])

    def worker():
        run(bodies[1])

    spec = GoSpec("copies", services=[SERVICE])
    for function, count in zip((main, worker), roots, strict=True):
        for _ in range(count):
            spec.goroutine()(function)

    @spec.sometimes("finishes")
    def finishes(state):
        return state.has_finished(worker) and state.is_running(main)

    @spec.step("stays-finished")
    def stays_finished(before, after):
        return after.has_finished(worker) or not before.has_finished(worker)

    @spec.no_deadlock("never-all-blocked")
    def all_blocked(state):
        return state.is_blocked(worker) and not state.is_running(main)

    return spec


def random_spec(seed):
    chance = random.Random(seed)
    phrases = [phrase for theme in chance.sample(THEMES, chance.choice([1, 1, 2])) for phrase in theme]

    def some(least, most):
        return [chance.choice(phrases) for _ in range(chance.randint(least, most))]

    main, worker = some(1, 2), some(1, 3)
    roots = chance.choice([(1, 0), (1, 0), (1, 0), (2, 0), (1, 1), (1, 2), (1, 3), (2, 2)])
    starts = 0 if roots[1] > 1 else chance.randint(2, 3) if roots[0] == 1 else 1
    for _ in range(starts):
        main.insert(chance.randint(0, len(main)), "go")
    main.insert(chance.choice([0, len(main)]), "stop")
    worker += ["go"] * (bool(starts) and chance.random() < 0.15)
    main[:0], worker[:0] = ["loop"] * (chance.random() < 0.2), ["loop"] * (chance.random() < 0.35)
    if starts and chance.random() < 0.15:
        # A semaphore keeps the workers within `at_most`, however many are started.
        main, worker = ["loop", "put", "go"], [*(word for word in worker if word not in ("loop", "go")), "take"]
    bodies = tuple(tuple(",".join(body).split(",")) for body in (main, worker))
    return program_spec(bodies, roots, in_service=not roots[1])


def searched(spec, symmetry, **options):
    system = System(spec._definition, spec._definition.configure())
    return check(system, Options(engine=Engine.EXPLORE, symmetry=symmetry, max_memory=2 << 30, **options))


def summary(run):
    found = {}
    for outcome in run.outcomes:
        trace = outcome.trace or outcome.example
        found[outcome.property.name] = outcome.verdict.value, trace and len(trace.steps)
    warnings = [(known.name, known.locks, known.deadlock_reachable) for known in run.warnings]
    return found, warnings, run.complete


def compare(spec, **options):
    """The merged run, once it has been held against the plain one and against what a deadlock means in CPython."""
    merged = searched(spec, True, **options)
    if merged.counts.symmetric and merged.counts.states > MOST_STATES:
        pytest.skip("the plain search would take too long")
    plain = searched(spec, False, **options)
    assert summary(merged) == summary(plain)
    assert merged.counts.states <= plain.counts.states
    for outcome in merged.outcomes:
        if outcome.trace and outcome.property.kind.needs_graph:
            assert Watch(merged.system, outcome.property).see(outcome.trace.last) == outcome.culprit
    return merged


if __name__ == "__main__":
    seen = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        print(seed, end=" ", flush=True)
        try:
            run = compare(random_spec(seed))
        except pytest.skip.Exception:
            seen["skipped"] += 1
            continue
        seen.update(f"{outcome.property.name} {outcome.verdict.value}" for outcome in run.outcomes)
        seen.update(["merged" if run.counts.symmetric else "plain", *(known.name for known in run.warnings)])
    print(*sorted(seen.items()), sep="\n")
