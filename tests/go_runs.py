"""Runs the programs of go_orders.py on Go, all from one build with the race detector."""

import os
import subprocess

from exporting import program
from go_orders import STEERING, STEPS, TESTS, parsed

_GO = """package main

import ("context"; "fmt"; "math/rand/v2"; "os"; "runtime"; "strconv"; "strings"; "sync"; "sync/atomic"; "time")

var turn int

//go:noinline
func use(...any) {}

func panics(function func()) (did bool) {
    defer func() { did = recover() != nil }()
    function()
    return
}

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

// A goroutine calls `at` before each step, and with "." after the last.
type goroutine func(at func(string))
type maker func(delay func() time.Duration) []goroutine

func inTurn(turns int, delay time.Duration, build maker) {
    for n, run := range build(func() time.Duration { return delay }) {
        go func() { await(n); run(func(string) {}); pass(); time.Sleep(time.Hour) }()
    }
    await(turns)
}

// Runs many instances with random pauses and delays, and prints the ending of each.
func atRandom(first int, instances int) {
    const longest = 4 * time.Millisecond
    var progress atomic.Int64
    delay := func() time.Duration { progress.Add(1); return longest >> rand.IntN(12) }
    var all [][]atomic.Value
    for _, build := range programs[first:] {
        for range instances {
            runs := build(delay)
            ends := make([]atomic.Value, len(runs))
            all = append(all, ends)
            for n, run := range runs {
                ends[n].Store("stuck")
                go func() {
                    last := ""
                    run(func(step string) {
                        if last = step; rand.IntN(4) == 0 { time.Sleep(delay()) }
                        for rand.IntN(2) == 0 { progress.Add(1); runtime.Gosched() }
                        progress.Add(1)
                    })
                    ends[n].Store(last)
                }()
            }
            runtime.Gosched()
        }
    }
    // There is one processor. So once every timer is past and all have had their turns, nothing will move again.
    for seen := int64(-1); seen != progress.Load(); {
        seen = progress.Load()
        for range 3 { time.Sleep(2 * longest); for range 100 { runtime.Gosched() } }
    }
    for n, ends := range all {
        fmt.Print(n / instances)
        for goroutine := range ends { fmt.Print(" ", ends[goroutine].Load()) }
        fmt.Println()
    }
}

func main() {
    runtime.GOMAXPROCS(1)
    number := func(n int) int { found, _ := strconv.Atoi(os.Args[n]); return found }
    if os.Args[1] == "random" {
        atRandom(number(2), number(3))
    } else {
        inTurn(number(3), time.Duration(number(4)) * time.Millisecond, programs[number(2)])
    }
}

var programs = []maker{
%s
}
"""
_PROGRAM = """func(delay func() time.Duration) []goroutine {
    var (x int; m sync.RWMutex; f atomic.Bool; w sync.WaitGroup; o sync.Once)
    c, k := make(chan int, %d), sync.NewCond(&m)
    parent, cancel := context.WithCancel(context.Background())
    child, cancelChild := context.WithCancel(parent)
    timed, _ := context.WithTimeout(parent, delay())
    callback := func() { use(x); f.Store(true) }
    t, ticker, a := time.NewTimer(time.Hour), time.NewTicker(time.Hour), time.AfterFunc(time.Hour, callback)
    t.Stop(); ticker.Stop(); a.Stop()
    use(c, k, &w, &o, cancel, child, cancelChild, timed)
    return []goroutine{%s}
},"""


def _source(text, capacity):
    def function(words):
        steps = (f'at("{position}")\n{(STEERING | STEPS | TESTS)[word]}\n' for position, word in enumerate(words))
        return f'func(at func(string)) {{\n{"".join(steps)}at(".")\n}}'

    return _PROGRAM % (capacity, ", ".join(map(function, parsed(text))))


class Build:
    """Each case is a program with its channel's capacity."""

    def __init__(self, folder, in_turn, at_random):
        self._binary, self._in_turn, self._at_random = folder / "orders", in_turn, at_random
        source = _GO % "\n".join(_source(*case) for case in [*in_turn, *at_random])
        (folder / "main.go").write_text(source, encoding="utf-8")
        program("gcc", "clang")  # for the race detector
        subprocess.run([program("go"), "build", "-race", "-o", "orders", "main.go"], cwd=folder, check=True)

    def _run(self, *arguments):
        settings = os.environ | {"GORACE": "atexit_sleep_ms=0", "GODEBUG": "asyncpreemptoff=1"}
        command = [self._binary, *map(str, arguments)]
        return subprocess.run(command, env=settings, capture_output=True, text=True, timeout=60)

    def in_turn(self, text, capacity):
        """Runs its goroutines one after the other. No timer fires, unless it says `hurry`."""
        turns = len(parsed(text)) + text.count("next")
        return self._run("turns", self._in_turn.index((text, capacity)), turns, 1 if "hurry" in text else 3_600_000)

    def at_random(self, instances):
        """Each case with an ending that it had."""
        run = self._run("random", len(self._in_turn), instances)
        assert run.returncode == 0, run.stderr
        lines = (line.split(maxsplit=1) for line in run.stdout.splitlines())
        return {(self._at_random[int(number)], ending) for number, ending in lines}
