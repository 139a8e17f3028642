"""Contexts, timers, Cond, Once and recover as a model uses them. The tests of orders hold their rules against Go."""

import textwrap
from contextlib import suppress
from dataclasses import dataclass

import pytest

from checker import ModelError, verify
from checker.go import (
    CANCELED,
    NIL,
    AfterFunc,
    Atomic,
    Channel,
    Cond,
    Context,
    GoSpec,
    Mutex,
    Once,
    RWMutex,
    Service,
    Ticker,
    Timer,
    Variable,
    WaitGroup,
    choose,
    go,
    panic,
    recover,
    select,
    work,
)
from checker.goroutines.drawing import wait_cycle
from checker.language.system import System

RACE, PANIC, DEADLOCK, LEAK = "no-data-race", "no-panic", "no-deadlock", "no-goroutine-leak"
a, b, x, once, group = Mutex("a"), RWMutex("b"), Variable("x"), Once("once"), WaitGroup("group")
plain, jobs, root, changed = Channel("plain"), Channel("jobs", 2, (0, 1)), Context("root"), Cond("changed", a)


def spec_of(*functions, **options):
    spec = GoSpec("test", **options)
    for function in functions:
        spec.goroutine()(function)
    return spec


def checked(*functions, **options):
    return verify(spec_of(*functions, **options), engine="explore")


def broken(*functions, **options):
    verdicts = checked(*functions, **options).verdicts
    return {name if verdict == "violated" else verdict for name, verdict in verdicts.items() if verdict != "holds"}


def words(result):
    return " ".join(result.text.split())


def feed():
    while True:
        jobs.send(choose(0, 1))


def test_a_loop_over_a_channel_may_run_for_ever_and_keeps_its_locals():
    def main():
        total = 0
        for job in jobs:
            total = (total + job) % 3
            if total == 2:
                panic("reached")

    assert broken(feed, main) == {PANIC}


@pytest.mark.parametrize(("sent", "expected"), [(2, set()), (3, {PANIC}), (33, {"inconclusive"})])
def test_a_loop_that_counts_what_it_receives_is_followed_for_32_turns(sent, expected):
    def producer():
        for _ in range(sent):
            plain.send()
        plain.close()

    def main():
        count = 0
        for _ in plain:
            count += 1
        if count != 2:
            panic("another count")

    assert broken(producer, main) == expected


@pytest.mark.parametrize(("wanted", "expected"), [(36, set()), (35, {PANIC})])
def test_a_sum_of_what_is_received_is_cut_off_only_after_many_turns(wanted, expected):
    results = Channel("results", values=(0, 1, 18))

    def main():
        total = 0
        for result in results:
            total = min(total + result, 40)
        if total != wanted:
            panic("another sum")

    assert broken(lambda: (results.send(18), results.send(18), results.close()), main) == expected


def test_what_was_received_last_is_kept_if_it_is_read_after_the_loop():
    results = Channel("results", values=(0, 1, 2))

    def main():
        last = 0
        for last in results:  # noqa: B007
            pass
        if last == 2:
            panic("two")

    assert broken(lambda: (results.send(2), results.close()), main) == {PANIC}


def passed_on():
    for value in plain:
        work("pass it on")
        yield value


@pytest.mark.parametrize("count", [lambda: len(list(plain)), lambda: sum(1 for _ in passed_on())])
def test_a_channel_can_be_collected(count):
    assert broken(lambda: (plain.send(), plain.send(), plain.close()), lambda: count() == 2 or panic("wrong")) == set()


def test_collecting_too_much_is_inconclusive():
    wide = Channel("wide", values=range(17))
    assert broken(lambda: (wide.send(1), wide.send(1), wide.close()), lambda: sum(wide)) == {"inconclusive"}


def test_a_loop_over_a_list_at_the_same_line_is_not_closed():
    def main():
        jobs.close()
        for source in (jobs, [0, 0, 0]):
            for _ in source:
                work("turn")
        panic("reached")

    assert broken(main) == {PANIC}


def test_a_loop_with_a_hidden_count_is_not_closed():
    def main():
        for _ in zip((0, 0, 0), jobs, strict=False):
            _ = None
        panic("reached")

    assert broken(feed, main) == {PANIC}


@pytest.mark.parametrize(("idle", "expected"), [(True, set()), (False, {DEADLOCK})])
def test_a_loop_over_a_channel_and_a_cond_can_wait_idle(idle, expected):
    def worker():
        for _ in jobs.range(idle=idle):
            work("job")

    assert broken(worker) == broken(lambda: (a.lock(), changed.wait(idle=idle))) == expected


def test_a_channel_is_true_unless_it_is_nil():
    def main():
        if not jobs or not plain or NIL or len(NIL) or len(jobs):
            panic("wrong")

    assert broken(main) == set()


@pytest.mark.parametrize("nil", [NIL, None])
def test_a_variable_holds_channels(nil):
    field = Atomic("field", nil, values=(nil, plain))
    spec = spec_of(lambda: (field.store(plain), field.load().close()))

    @spec.always("never-set")
    def never_set(state):
        return state.has_value(field, nil)

    result = verify(spec, engine="explore")
    assert {name for name, verdict in result.verdicts.items() if verdict != "holds"} == {"never-set"}
    assert "field.Store(plain)" in result.text


@dataclass(frozen=True)
class Request:
    reply: Channel


def test_a_message_holds_a_channel_and_its_nil_is_an_error_only_if_it_arrives():
    requests = Channel("requests", values=(None, Request(plain)))

    def server():
        requests.recv().value.reply.send()

    assert broken(server, lambda: (requests.send(Request(plain)), plain.recv())) == set()
    with pytest.raises(ModelError, match="NoneType"):
        checked(server, lambda: requests.close())


class Server:
    def __init__(self, name):
        self.name, self.lock = name, Mutex(f"{name} lock")

    def start(self):
        go(self.run)

    def run(self):
        with self.lock:
            x.write()


def test_methods_are_goroutines_and_a_property_names_one_or_all():
    one, other = Server("one"), Server("other")
    spec = spec_of(one.start, other.start)

    @spec.always("only-one")
    def only_one(state):
        return state.is_running(one.run) or not state.is_running(Server.run)

    @spec.always("own-lock")
    def own_lock(state):
        return not state.holds(one.run, other.lock)

    result = verify(spec, engine="explore")
    assert {name for name, verdict in result.verdicts.items() if verdict != "holds"} == {RACE, "only-one"}
    assert "other_run holds other lock" in words(result)


def test_a_method_of_the_library_is_a_goroutine():
    assert "group_wait holds no lock and waits in group.Wait(), in WaitGroup.wait" in words(
        checked(lambda: (group.add(1), go(group.wait)))
    )
    assert broken(root.cancel, root.done().recv) == set()


def test_a_try_lock_is_no_request_but_what_it_takes_is_held():
    def forward():
        with a, b:
            pass

    def backs_off():
        with b:
            if a.try_lock():
                a.unlock()

    def goes_on():
        if b.try_rlock():
            with a:
                b.runlock()

    assert checked(forward, backs_off).json["warnings"] == []
    assert [(w["name"], w["deadlock_reachable"]) for w in checked(forward, goes_on).json["warnings"]] == [
        ("consistent-lock-order", True)
    ]


def test_a_cond_on_the_read_side_lets_a_writer_in():
    ready, cond = Variable("ready", False), Cond("cond", b, reading=True)

    def waiter():
        with b.reading():
            while not ready.read():
                cond.wait()

    assert broken(waiter, waiter, lambda: (b.lock(), ready.write(True), b.unlock(), cond.broadcast())) == set()
    assert broken(waiter, waiter, lambda: (b.lock(), ready.write(True), b.unlock(), cond.signal())) == {DEADLOCK}


@pytest.mark.parametrize(
    ("cause", "message"),
    [
        (lambda: panic("mine"), "mine"),
        (lambda: (plain.close(), plain.send()), "send on closed channel"),
        (lambda: (plain.close(), plain.close()), "close of closed channel"),
        (NIL.close, "close of nil channel"),
        (group.done, "negative WaitGroup counter"),
    ],
)
def test_a_panic_is_recovered_after_the_finally_blocks(cause, message):
    def main():
        with recover() as recovered, a, suppress(Exception):
            cause()
        if recovered.message != message or not a.try_lock():
            panic("wrong")

    assert broken(main) == set()


@pytest.mark.parametrize("cause", [a.unlock, b.runlock, changed.wait])
def test_a_fatal_error_is_not_recovered(cause):
    assert broken(recover()(lambda: cause())) == {PANIC}


def test_a_recover_covers_neither_another_goroutine_nor_what_follows_it():
    def again():
        with recover() as recovered:
            panic("first")
        panic(f"{recovered.message} again")

    assert broken(recover()(lambda: go(panic, "child"))) == {PANIC}
    assert "panic: first again" in checked(again).text


def test_a_loop_recovers_in_each_turn():
    def main():
        plain.close()
        while True:
            with recover():
                plain.send()

    assert broken(main) == set()


def test_a_cancel_reaches_a_grandchild_and_no_sibling():
    def main():
        child, sibling = root.with_cancel("child"), root.with_cancel("sibling")
        grandchild = child.with_cancel("grandchild")
        child.cancel()
        if (root.err(), sibling.err(), grandchild.err()) != (None, None, CANCELED):
            panic("wrong")

    assert broken(main) == set()


def test_a_context_that_is_made_in_a_loop_is_new_each_time():
    def main():
        while True:
            with root.with_cancel("attempt") as attempt:
                if attempt.err():
                    panic("it is the old one")

    assert broken(main) == set()


@pytest.mark.parametrize(("waits", "expected"), [(True, set()), (False, {"inconclusive"})])
def test_making_it_again_while_another_goroutine_has_the_old_one_is_inconclusive(waits, expected):
    def worker(ctx):
        ctx.done().recv()
        jobs.send(0)

    def main():
        for _ in range(2):
            with root.with_timeout("attempt") as attempt:
                go(worker, attempt)
            if waits:
                jobs.recv()

    assert broken(main) == expected


def test_an_after_func_can_reset_itself():
    def beat():
        x.write()
        timer.reset()

    timer = AfterFunc("timer", beat, stopped=True)
    assert broken(lambda: timer.reset()) == set()
    assert broken(lambda: (timer.reset(), timer.stop(), x.read())) == {RACE}


def test_a_second_after_func_of_one_name_is_not_lost():
    assert broken(lambda: (AfterFunc("timer", work, "a"), AfterFunc("timer", work, "a"))) == {"inconclusive"}


@pytest.mark.parametrize(("cancels", "expected"), [(True, set()), (False, {LEAK})])
def test_a_ticker_loop_leaks_unless_its_context_is_cancelled(cancels, expected):
    service = Service("service")

    def loop(ctx):
        ticker = Ticker("ticker")
        while select(ticker.c.receiving(), ctx.done().receiving()).case == ticker.c.receiving():
            work("tick")

    def main():
        root.with_timeout("unrelated")
        go(loop, root, service=service)
        if cancels:
            root.cancel()
        service.stopped()

    assert broken(main, services=[service]) == expected


@pytest.mark.parametrize(
    ("main", "sentence"),
    [
        (lambda: (a.lock(), changed.wait()), "holds no lock and waits in changed.Wait(), in <lambda>, for a Signal or"),
        (lambda: once.do(once.do, work, ""), "for itself, which is running the function of once"),
        (lambda: root.done().recv(), "waits in <-root.Done(), in <lambda>, for root to be cancelled"),
        (lambda: Timer("t", stopped=True).c.recv(), "for t, which is not running"),
    ],
)
def test_a_deadlock_says_what_is_awaited(main, sentence):
    assert sentence in words(checked(main))


def test_the_cycle_of_a_deadlock_goes_through_a_cond_a_once_and_a_context():
    def first():
        once.do(root.done().recv)

    def second():
        a.lock(), changed.wait(), root.cancel()

    def third():
        once.do(work, "never"), changed.signal()

    spec = spec_of(first, second, third)._definition
    system = System(spec, spec.configure())
    state = system.initial()
    while step := next(system.steps(state), None):
        state = step.state
    assert {wait.goroutine: wait.needs for wait in wait_cycle(system, state)} == {
        "first": "to cancel root",
        "second": "to signal changed",
        "third": "to return from the function of once",
    }


def test_z3_finds_the_same_panic():
    def main():
        timer, ctx = Timer("timer"), root.with_timeout("ctx")
        if a.try_lock() and timer.stop() and ctx.err():
            once.do(panic, "late")

    assert verify(spec_of(main), engine="z3", depth=9, properties=[PANIC]).verdicts == {PANIC: "violated"}


HEAD = """\
from checker.go import *
spec, root, c = GoSpec("mine"), Context("root"), Channel("c")
@spec.goroutine()
def main():
"""


@pytest.mark.parametrize(
    ("body", "line", "text"),
    [
        ("root.done().send()", 5, "receive-only"),
        ("Timer('t').c.close()", 5, "receive-only"),
        ("root.with_timeout(5)", 5, "no durations"),
        ("Context('child', c)", 5, "not a Context"),
        ("Cond('cond', c)", 5, "needs a Mutex"),
        ("Once('once').do(None)", 5, "without calling it"),
        ("Variable('v', NIL, values=(NIL,)).write(c)", 5, "cannot hold c"),
        ("Variable('v', NIL, values=c)", 5, "must be a tuple"),
        ("old = Timer('t')\nTimer('t')\nold.c.recv()", 7, "used after another has been made"),
        ("old = Context('p').with_cancel('c')\nContext('p')\nold.err()", 7, "this p is used after"),
        ("AfterFunc('t', work, 'a').stop()\nAfterFunc('t', work, 'b')", 6, "two different functions"),
        ("with recover():\n    try:\n        panic('a')\n    finally:\n        return", 5, "was dropped"),
        ("for _ in c: pass", 5, "on one line"),
        ("pass\n\bAfterFunc('t', main)", 6, "only a goroutine can start t"),
    ],
)
def test_a_mistake(cli, tmp_path, body, line, text):
    source = HEAD + textwrap.indent(body, "    ").replace("    \b", "")
    (tmp_path / "mine.py").write_text(source + "\n", encoding="utf-8")
    result = cli("--spec", tmp_path / "mine.py", "--engine", "explore")
    assert (result.status, result.out) == (2, "")
    assert f"mine.py:{line}: " in result.err
    assert text in result.err
