"""Programs whose goroutines act on what they observe: each step in Go and in a spec.

Goroutines are separated by `|`, and all run from the start. One ends early if a step in TESTS does not get its way.
There is one of each object, so a step is one word. An ending says of each goroutine where it stopped: `.` after
its last step, the number of the test that ended it, or `stuck`.
"""

from reference_search import frozen

from checker.go import (
    DEADLINE_EXCEEDED,
    DEFAULT,
    AfterFunc,
    Atomic,
    Channel,
    Cond,
    Context,
    GoSpec,
    Once,
    RWMutex,
    Ticker,
    Timer,
    Variable,
    WaitGroup,
    go,
    panic,
    recover,
    select,
)
from checker.language.system import System

# These only steer Go's scheduler and its clock.
STEERING = {"parked": "untilParked()", "next": "pass()", "hurry": "", "nap": "time.Sleep(20 * time.Millisecond)"}
# Each step in Go. A spec also has `spawn`, which runs the rest by `go`.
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
    "drain": "for range c {}",
    "sleep": "k.Wait()",
    "signal": "k.Signal()",
    "broadcast": "k.Broadcast()",
    "once": "o.Do(func() {})",
    "once-write": "o.Do(func() { x = 1 })",
    "once-recv": "o.Do(func() { <-c; f.Store(true) })",
    "once-panic": 'panics(func() { o.Do(func() { panic("") }) })',
    "locked-panic": 'panics(func() { m.Lock(); defer m.Unlock(); panic("") })',
    "cancel": "cancel()",
    "cancel-child": "cancelChild()",
    "ended": "<-parent.Done()",
    "child-ended": "<-child.Done()",
    "timed-ended": "<-timed.Done()",
    "arm": "t.Reset(delay())",
    "ring": "<-t.C",
    "wind": "ticker.Reset(delay())",
    "tick": "<-ticker.C",
    "halt": "ticker.Stop()",
    "plan": "a.Reset(delay())",
    "schedule": "time.AfterFunc(delay(), callback)",
}
TESTS = {
    "full?": "select { case c <- 0: return; default: }",
    "empty?": "select { case <-c: return; default: }",
    "ready?": "select { case <-c: default: return }",
    "one?": "if <-c != 1 { return }",
    "closed?": "if _, ok := <-c; ok { return }",
    "set?": "if !f.Load() { return }",
    "some?": "if len(c) == 0 { return }",
    "trylock?": "if !m.TryLock() { return }",
    "tryrlock?": "if !m.TryRLock() { return }",
    "busy?": "if m.TryLock() { return }",
    "send-panics?": "if !panics(func() { c <- 0 }) { return }",
    "close-panics?": "if !panics(func() { close(c) }) { return }",
    "done-panics?": "if !panics(w.Done) { return }",
    "first?": "{ ran := false; o.Do(func() { ran = true }); if !ran { return } }",
    "err?": "if parent.Err() == nil { return }",
    "child-err?": "if child.Err() == nil { return }",
    "live?": "select { case <-child.Done(): return; default: }",
    "expired?": "if timed.Err() != context.DeadlineExceeded { return }",
    "born-done?": "if late, _ := context.WithCancel(parent); late.Err() == nil { return }",
    "stop?": "if !t.Stop() { return }",
    "rearm?": "if !t.Reset(delay()) { return }",
    "due?": "select { case <-t.C: default: return }",
    "unplan?": "if !a.Stop() { return }",
}


def parsed(text):
    return [program.split() for program in text.split("|")]


def _panics(function, *args):
    with recover() as recovered:
        function(*args)
    return recovered


def spec_of(text, capacity, marks_ends=False):
    x, c, m = Variable("x"), Channel("c", capacity, (0, 1)), RWMutex("m")
    f, w = Atomic("f", False), WaitGroup("w")
    k, o, parent = Cond("k", m), Once("o"), Context("parent")
    child, timed = parent.with_cancel("child"), parent.with_timeout("timed")

    def callback():
        x.read()
        f.store(True)

    t, ticker, a = (
        Timer("t", stopped=True),
        Ticker("ticker", stopped=True),
        AfterFunc("a", callback, stopped=True, at_most=8),
    )

    def drain():
        for _ in c:
            pass

    def locked_panic():
        with m:
            panic("")

    def is_first():
        ran = []
        o.do(ran.append, True)
        return ran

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
        **dict.fromkeys(STEERING, lambda: None),
        "drain": drain,
        "sleep": k.wait,
        "signal": k.signal,
        "broadcast": k.broadcast,
        "once": is_first,
        "once-write": lambda: o.do(x.write),
        "once-recv": lambda: o.do(lambda: (c.recv(), f.store(True))),
        "once-panic": lambda: _panics(o.do, panic, ""),
        "locked-panic": lambda: _panics(locked_panic),
        "cancel": parent.cancel,
        "cancel-child": child.cancel,
        "ended": parent.done().recv,
        "child-ended": child.done().recv,
        "timed-ended": timed.done().recv,
        "arm": t.reset,
        "ring": t.c.recv,
        "wind": ticker.reset,
        "tick": ticker.c.recv,
        "halt": ticker.stop,
        "plan": a.reset,
        "schedule": lambda: AfterFunc("new", callback),
        "full?": lambda: select(c.sending(0), DEFAULT).case == DEFAULT,
        "empty?": lambda: select(c.receiving(), DEFAULT).case == DEFAULT,
        "ready?": lambda: select(c.receiving(), DEFAULT).case != DEFAULT,
        "one?": lambda: c.recv().value == 1,
        "closed?": lambda: not c.recv().ok,
        "set?": f.load,
        "some?": lambda: len(c) > 0,
        "trylock?": m.try_lock,
        "tryrlock?": m.try_rlock,
        "busy?": lambda: not m.try_lock(),
        "send-panics?": lambda: _panics(c.send, 0),
        "close-panics?": lambda: _panics(c.close),
        "done-panics?": lambda: _panics(w.done),
        "first?": is_first,
        "err?": parent.err,
        "child-err?": child.err,
        "live?": lambda: select(child.done().receiving(), DEFAULT).case == DEFAULT,
        "expired?": lambda: timed.err() is DEADLINE_EXCEEDED,
        "born-done?": lambda: parent.with_cancel("late").err(),
        "stop?": t.stop,
        "rearm?": t.reset,
        "due?": lambda: select(t.c.receiving(), DEFAULT).case != DEFAULT,
        "unplan?": a.stop,
    }
    programs = parsed(text)

    def end(mark):
        if marks_ends:
            Channel(f"end {mark}").recv(idle=True)

    def run(number, first):
        for position in range(first, len(programs[number])):
            word = programs[number][position]
            if word == "spawn":
                return go(run, number, position + 1)
            result = steps[word]()
            if word in TESTS and not result:
                return end(position)
        end(".")

    spec = GoSpec("orders")
    for number in range(len(programs)):
        spec.goroutine(number, 0)(run)
    return spec


def endings(text, capacity):
    """Those of the spec's runs that do not panic, from a plain search in CPython."""
    spec = spec_of(text, capacity, marks_ends=True)._definition
    system, found = System(spec, spec.configure()), set()
    pending, seen = [system.initial()], set()
    while pending:
        state = pending.pop()
        if state.panicked or (key := frozen(state, {})) in seen:
            continue
        seen.add(key)
        after = [
            step.state
            for _, step in system.outcomes(state, [m for m in system.moves if "watched" not in m.action.name])
        ]
        pending += after
        if not after:
            labels = [getattr(state.goroutines, f"run_{number}_0").value for number in range(len(parsed(text)))]
            found.add(" ".join(label.partition("<-end ")[2] or "stuck" for label in labels))
    return found
