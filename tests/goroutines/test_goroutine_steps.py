"""How a goroutine's Python becomes steps, and how mistakes in it are refused."""

import textwrap
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from go_programs import outcomes

from checker.go import Atomic, GoSpec, Mutex, choose, go, panic, work

lock, flag = Mutex("lock"), Atomic("flag", False)


def panics(function):
    spec = GoSpec("test")
    spec.goroutine()(function)
    return outcomes(spec)["panic"]


def spin():
    while choose(True, False):
        work("spin")


def repeated_values():
    for _ in (0, 0, 0):
        spin()
    spin()
    panic("reached")


def mutable_locals():
    @dataclass(slots=True)
    class Box:
        items: list

    box = Box([])
    while True:
        work("turn")
        box.items.append(0)
        if len(box.items) == 3:
            panic("reached")


def a_closure():
    def counter():
        count = 0

        def more():
            nonlocal count
            count += 1
            return count

        return more

    more = counter()
    while more() < 4:
        work("turn")
    panic("reached")


def a_bound_method():
    pop = [0, 1, 1, 1].pop
    while pop():
        work("turn")
    panic("reached")


def aliases():
    one, other = [], []
    while True:
        work("turn")
        one.append(0)
        if other:
            panic("reached")
        one.clear()
        other = one


def a_loop_in_a_generator():
    def forever():
        while True:
            yield

    for _ in zip((0, 0, 0), forever(), strict=False):
        work("turn")
    panic("reached")


def loops_in_finally_and_with():
    @contextmanager
    def spinning():
        spin()
        yield
        spin()

    try:
        with spinning():
            spin()
    finally:
        while choose(True, False):
            continue
        panic("reached")


def nested_loops():
    outer = 0
    while True:
        while True:
            if choose(True, False):
                break
        outer = (outer + 1) % 4
        if outer == 3:
            panic("reached")


def a_long_condition():
    # fmt: off
    while (
        choose(True, False)
        and any(choose(True, False) for _ in (0, 1))
    ):
        work("turn")
    # fmt: on
    panic("reached")


def a_range_that_takes_a_step():
    last = 0
    for turn in range(choose(1, 2, 3)):
        work("turn")
        last = turn
    if last == 2:
        panic("reached")


def a_range_whose_variable_is_overwritten():
    for _ in range(20):
        _ = choose(0, 1)
        _ = 0
    panic("reached")


def decorated_twice():
    def then(action):
        def decorate(function):
            def wrapper():
                function()
                action()

            wrapper.__wrapped__ = function
            return wrapper

        return decorate

    go(then(spin)(spin))
    go(then(lambda: panic("reached"))(spin))


def keyword_defaults():
    for value in (False, True):

        def child(*, fails=value):
            if fails:
                panic("reached")

        go(child)


def lists_as_values():
    go(lambda items: items and panic("reached"), choose([], [1]))


@pytest.mark.parametrize(
    "function",
    [
        repeated_values,
        mutable_locals,
        a_closure,
        a_bound_method,
        aliases,
        a_loop_in_a_generator,
        loops_in_finally_and_with,
        nested_loops,
        a_long_condition,
        a_range_that_takes_a_step,
        a_range_whose_variable_is_overwritten,
        decorated_twice,
        keyword_defaults,
        lists_as_values,
    ],
)
def test_no_path_is_lost(function):
    assert panics(function)


def test_an_exception_that_no_state_leads_to_is_no_error():
    def main():
        if flag.load():
            raise ValueError

    assert not panics(main)


HEAD = """\
import itertools, random
from checker.go import *
spec = GoSpec("mine")
lock, flag, untracked = Mutex("lock"), Atomic("flag", False), Variable("untracked")
count, log, numbers, lok, flga = 0, [], itertools.count(), Mutex("lok"), Atomic("flga", False)
def helper():
    work("help")
@spec.goroutine()
def main():
"""


def refusal(cli, tmp_path, source):
    (tmp_path / "mine.py").write_text(HEAD + source + "\n", encoding="utf-8")
    result = cli("--spec", tmp_path / "mine.py", "--engine", "explore")
    assert (result.status, result.out) == (2, "")
    assert result.err.count("error:") == 1
    return result.err


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("work('a')\n1 / 0", 11, "ZeroDivisionError"),
        ("lck.lock()", 10, "lck"),
        ("lock.rlock()", 10, "rlock"),
        ("flag.store(1)", 10, "cannot hold 1"),
        ("work(3)", 10, "not a text"),
        ("if flag:\n    pass", 10, "not its value"),
        ("flag == True", 10, "not its value"),
        ("choose([1, 2])", 10, "each option"),
        ("go(helper())", 10, "cannot be a goroutine"),
        ("go(helper, at_most=0)", 10, "at_most"),
        ("go(helper, service=Service('s'))", 3, "does not list the service"),
        ("lock.lock()\nRWMutex('lock').lock()", 11, "two different things"),
        ("while True:\n    pass", 10, "without taking a step"),
        ("while True: pass", 10, "on one line"),
        ("for _ in itertools.count(): pass", 10, "too many steps"),
        ("n = 0\nwhile True:\n    n += 1\n    work('a')", 13, "never repeats"),
        ("it = iter([1, 2])\nwhile next(it):\n    work('a')", 11, "`it` holds a list_iterator"),
        ("global count\nwhile count < 3:\n    work('a')\n    count += 1", 11, "changes the global `count`"),
        ("log.append(1)\nwork('a')\nlog.pop()", 11, "changes the global `log`"),
        ("while next(numbers) < 3:\n    work('a')", 8, "`numbers` holds a count"),
        ("random.random()", 8, "cannot use `random`"),
        ("for n in (1, 2):\n    go(lambda: work(str(n)))", 11, "captured variable"),
        ("try:\n    work('a')\nexcept:\n    pass", 12, "cannot catch everything"),
        ("work('a')\nmain.late = 1\nwork('b')", 12, "changes"),
    ],
)
def test_a_mistake_in_a_goroutine(cli, tmp_path, body, line, words):
    message = refusal(cli, tmp_path, textwrap.indent(body, "    "))
    assert f"mine.py:{line}: " in message
    assert words in message


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("state.is_running(helper)", "helper is never started"),
        ("state.is_blocked('main')", "Pass the function itself"),
        ("state.is_at(main, 'slwo')", "Did you mean slow?"),
        ("state.holds(main, lok)", "Did you mean lock?"),
        ("state.value(flga)", "Did you mean flag?"),
        ("state.value(untracked)", "not followed"),
        ("flag", "not its value"),
        ("flag.load()", "flag.load()"),
    ],
)
def test_a_mistake_in_a_property(cli, tmp_path, question, words):
    body = "    lock.lock(), work('slow'), flag.load(), untracked.read()\n"
    message = refusal(cli, tmp_path, f"{body}@spec.always('p')\ndef p(state):\n    return not {question}")
    assert "mine.py:13: " in message
    assert words in message


def test_an_operation_outside_a_goroutine(cli, tmp_path):
    assert "mine.py:11: this can only be done by a goroutine" in refusal(cli, tmp_path, "    pass\nlock.lock()")
