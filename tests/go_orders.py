"""Programs whose goroutines act on what they observe: as a spec, as Go, and under a vector-clock interpreter.

Goroutines are separated by `|`, and all run from the start. One ends early if a step in TESTS does not get its way.
There is one of each object, so a step is one word.
"""

import random

from checker.go import DEFAULT, Atomic, Channel, GoSpec, RWMutex, Variable, WaitGroup, go, select

# Each step in Go. `parked` and `next` only steer Go's scheduler. A spec also has `spawn`, which runs the rest by `go`.
STEPS = {
    "read": "use(x)",
    "write": "x = 1",
    "send0": "c <- 0",
    "send1": "c <- 1",
    "recv": "<-c",
    "close": "close(c)",
    "offer": "select { case c <- 0: default: }",
    "lock": "m.Lock()",
    "unlock": "m.Unlock()",
    "rlock": "m.RLock()",
    "runlock": "m.RUnlock()",
    "store": "f.Store(true)",
    "load": "f.Load()",
    "swap": "f.CompareAndSwap(false, true)",
    "add": "w.Add(1)",
    "done": "w.Done()",
    "wait": "w.Wait()",
    "parked": "untilParked()",
    "next": "pass()",
}
TESTS = {
    "full?": "select { case c <- 0: return; default: }",
    "empty?": "select { case <-c: return; default: }",
    "ready?": "select { case <-c: default: return }",
    "one?": "if <-c != 1 { return }",
    "closed?": "if _, ok := <-c; ok { return }",
    "set?": "if !f.Load() { return }",
}


def parsed(text):
    return [program.split() for program in text.split("|")]


def spec_of(text, capacity):
    x, c, m = Variable("x"), Channel("c", capacity, (0, 1)), RWMutex("m")
    f, w = Atomic("f", False), WaitGroup("w")
    steps = {
        "read": x.read,
        "write": x.write,
        "send0": lambda: c.send(0),
        "send1": lambda: c.send(1),
        "recv": c.recv,
        "close": c.close,
        "offer": lambda: select(c.sending(0), DEFAULT),
        **{name: getattr(m, name) for name in ("lock", "unlock", "rlock", "runlock")},
        "store": lambda: f.store(True),
        "load": f.load,
        "swap": lambda: f.compare_and_swap(False, True),
        "add": lambda: w.add(1),
        "done": w.done,
        "wait": w.wait,
        "parked": lambda: None,
        "next": lambda: None,
        "full?": lambda: select(c.sending(0), DEFAULT).case == DEFAULT,
        "empty?": lambda: select(c.receiving(), DEFAULT).case == DEFAULT,
        "ready?": lambda: select(c.receiving(), DEFAULT).case != DEFAULT,
        "one?": lambda: c.recv().value == 1,
        "closed?": lambda: not c.recv().ok,
        "set?": f.load,
    }
    programs = parsed(text)

    def run(number, first):
        for position in range(first, len(programs[number])):
            word = programs[number][position]
            if word == "spawn":
                go(run, number, position + 1)
                return
            result = steps[word]()
            if word in TESTS and not result:
                return

    spec = GoSpec("orders")
    for number in range(len(programs)):
        spec.goroutine(number, 0)(run)
    return spec


_GO = """package main

import ("os"; "runtime"; "strings"; "sync"; "sync/atomic"; "time")

var (x, turn int; c chan int; m sync.RWMutex; f atomic.Bool; w sync.WaitGroup)

//go:noinline
func use(int) {}

// The race detector does not see `turn`, so it orders the goroutines without synchronising them.
//go:norace
//go:noinline
func await(n int) { for turn < n { runtime.Gosched() } }

//go:norace
//go:noinline
func pass() { turn++ }

func untilParked() {
    dump := make([]byte, 1<<16)
    for !strings.Contains(string(dump[:runtime.Stack(dump, true)]), "sync.runtime_Semacquire") { runtime.Gosched() }
    runtime.Gosched() // a new time slice, so that the next steps are not preempted
}

func inTurn(turns int, programs ...func()) {
    for n, program := range programs {
        go func() { await(n); program(); pass(); time.Sleep(time.Hour) }()
    }
    await(turns)
}

func main() {
    runtime.GOMAXPROCS(1)
    switch os.Args[1] {
%s
    }
}
"""


def go_source(cases):
    """Given a case's number, the program runs its goroutines one after the other."""

    def body(words):
        return "\n".join((STEPS | TESTS)[word] for word in words)

    lines = []
    for number, (text, capacity) in enumerate(cases):
        functions = ", ".join(f"func() {{\n{body(words)}\n}}" for words in parsed(text))
        turns = len(parsed(text)) + text.count("next")
        lines.append(f'case "{number}":\nc = make(chan int, {capacity})\ninTurn({turns}, {functions})')
    return _GO % "\n".join(lines)


def random_program(seed):
    """Accesses follow tests, and precede what others can observe, since otherwise nearly every program races."""
    chance = random.Random(seed)
    signals = "send0,send0,send1,offer,recv,send0 recv,send0 send1 recv,send1 close,store,swap,add done,spawn send0"
    others = "lock unlock,rlock runlock,load,store,swap,wait,recv,send0,add done"

    def some(choices, least, most):
        return [chance.choice(choices) for _ in range(chance.randint(least, most))]

    extra = chance.sample(others.split(","), 2)
    first = ["write", *some(extra, 0, 1), *some(signals.split(","), 1, 2)]
    last = [*some(list(TESTS), 1, 2), *some(extra, 0, 2), chance.choice(["read", "write"])]
    third = some([*TESTS, *signals.split(","), *extra], 0, 3)
    return " | ".join(" ".join(words) for words in (first, third, last)), chance.choice([0, 1, 1, 2, 2])


def has_race(text, capacity):
    """Tries every schedule. A clock is the set of accesses that happen before; the rules are go.dev/ref/mem's."""
    programs, none = parsed(text), frozenset()
    start = {"at": (0,) * len(programs), "clocks": (none,) * len(programs), "accesses": none, "closed": None}
    start |= {"buffer": (), "places": (none,) * capacity, "set": False, "count": 0, "readers": 0, "writer": False}
    start |= dict.fromkeys(["f", "w", "unlocks", "runlocks"], none)
    pending, seen = [start], set()
    while pending:
        state = pending.pop()
        if (key := tuple(state.values())) in seen:
            continue
        seen.add(key)
        words = [program[at] if at < len(program) else "" for program, at in zip(programs, state["at"], strict=True)]
        for number, word in enumerate(words):
            unordered = state["accesses"] - state["clocks"][number]
            if word in ("read", "write") and any("write" in (word, earlier) for earlier, *_ in unordered):
                return True
            for changes, *moves in _steps(state, words, number, capacity):
                at, clocks = list(state["at"]), list(state["clocks"])
                for moved, clock, goes_on in moves:
                    at[moved], clocks[moved] = at[moved] + 1 if goes_on else len(programs[moved]), clock
                pending.append(state | changes | {"at": tuple(at), "clocks": tuple(clocks)})
    return False


_SENDS = {"send0": 0, "send1": 1, "offer": 0, "full?": 0}
_RECEIVES = ("recv", "empty?", "ready?", "one?", "closed?")
_DEFAULTS = ("offer", "full?", "empty?", "ready?")


def _accepts(word, value, ok):
    return {"empty?": False, "one?": value == 1, "closed?": not ok}.get(word, True)


def _steps(state, words, me, capacity):
    """The changes, then each goroutine that moves with its clock and whether it goes on. A panic has no step."""
    word, clock = words[me], state["clocks"][me]
    buffer, places, closed = state["buffer"], state["places"], state["closed"]
    if word in _DEFAULTS and closed is None and not (places if word in _SENDS else buffer):
        yield {}, (me, clock, word != "ready?")
    if word in _SENDS and closed is None:
        if places:
            changes = {"buffer": (*buffer, (_SENDS[word], clock)), "places": places[1:]}
            yield changes, (me, clock | places[0], word != "full?")
        for other, theirs in enumerate(words):
            if not capacity and theirs in _RECEIVES and not (word in _DEFAULTS and theirs in _DEFAULTS):
                both = clock | state["clocks"][other]
                yield {}, (me, both, word != "full?"), (other, both, _accepts(theirs, _SENDS[word], True))
    elif word in _RECEIVES and buffer:
        changes = {"buffer": buffer[1:], "places": (*places, clock)}
        yield changes, (me, clock | buffer[0][1], _accepts(word, buffer[0][0], True))
    elif word in _RECEIVES and closed is not None:
        yield {}, (me, clock | closed, _accepts(word, 0, False))
    access = {(word, me, state["at"][me])}
    # For each other step: whether it is enabled, its changes, and what it comes to know.
    enabled, changes, learnt = {
        "read": (True, {"accesses": state["accesses"] | access}, access),
        "write": (True, {"accesses": state["accesses"] | access}, access),
        "spawn": (True, {}, set()),
        "close": (closed is None, {"closed": clock}, set()),
        "lock": (not state["writer"] and not state["readers"], {"writer": True}, state["unlocks"] | state["runlocks"]),
        "unlock": (True, {"writer": False, "unlocks": state["unlocks"] | clock}, set()),
        "rlock": (not state["writer"], {"readers": state["readers"] + 1}, state["unlocks"]),
        "runlock": (True, {"readers": state["readers"] - 1, "runlocks": state["runlocks"] | clock}, set()),
        "store": (True, {"set": True, "f": clock}, set()),
        "load": (True, {}, state["f"]),
        "set?": (True, {}, state["f"]),
        "swap": (True, {} if state["set"] else {"set": True, "f": clock | state["f"]}, state["f"]),
        "add": (True, {"count": state["count"] + 1}, set()),
        "done": (state["count"] > 0, {"count": state["count"] - 1, "w": state["w"] | clock}, set()),
        "wait": (state["count"] == 0, {}, state["w"]),
    }.get(word, (False, {}, set()))
    if enabled:
        yield changes, (me, clock | learnt, word != "set?" or state["set"])
