"""Go's rules, the built-in properties and the lock warnings."""

import pytest
from go_programs import litmus_spec, outcomes
from go_reference import interpret, random_program

from checker import Change, verify
from checker.go import (
    DEFAULT,
    NIL,
    TIMER,
    Atomic,
    Channel,
    GoSpec,
    Mutex,
    RWMutex,
    Service,
    Variable,
    WaitGroup,
    go,
    panic,
    select,
    work,
)

a, b, x, flag = Mutex("a"), RWMutex("b"), Variable("x"), Atomic("flag", False)
plain, buffered, group, service = Channel("plain"), Channel("buffered", 2, (0, 1, 2)), WaitGroup("group"), Service("s")


def spec_of(*functions, **options):
    spec = GoSpec("test", **options)
    for function in functions:
        spec.goroutine()(function)
    return spec


def broken(*functions, **options):
    verdicts = verify(spec_of(*functions, **options), engine="explore").verdicts
    return {name if verdict == "violated" else verdict for name, verdict in verdicts.items() if verdict != "holds"}


def programs(text):
    return [[word.strip() for word in program.split(",")] for program in text.split("|")]


AB, BA = "lock a, lock b, unlock b, unlock a", "lock b, lock a, unlock a, unlock b"
READ_B = "lock a, rlock b, runlock b, unlock a | rlock b, lock a, unlock a, runlock b"
ALL_READS = "rlock a, rlock b, runlock b, runlock a | rlock b, rlock a, runlock a, runlock b"
TWICE = "rlock a, rlock a, runlock a, runlock a"
ORDER, RECURSIVE = "consistent-lock-order", "no-recursive-lock"


@pytest.mark.parametrize(
    ("text", "warning", "deadlock"),
    [
        (f"go 1, {AB} | {BA}", ORDER, True),
        (f"go 1, lock g, {AB}, unlock g | lock g, {BA}, unlock g", ORDER, False),
        (f"{AB}, go 1 | {BA}", ORDER, False),
        (f"go 1, {READ_B}", ORDER, False),
        (f"go 1, go 2, {ALL_READS} | lock a, unlock a", ORDER, False),
        (f"go 1, go 2, {READ_B} | lock b, unlock b", ORDER, True),
        (f"go 1, {TWICE} | rlock a, runlock a", RECURSIVE, False),
        (f"go 1, {TWICE} | lock a, unlock a", RECURSIVE, True),
        ("lock a, lock a", RECURSIVE, True),
        ("lock a, go 1, lock a, unlock a | unlock a", RECURSIVE, False),
        (f"go 1, {AB} | {AB}", None, False),
        (f"go 1, {AB} | recv c, {BA}", None, True),
    ],
)
def test_a_warning_says_whether_a_deadlock_is_reachable(text, warning, deadlock):
    result = verify(litmus_spec(programs(text)), engine="explore")
    found = [(known["name"], known["deadlock_reachable"]) for known in result.json["warnings"]]
    assert found == ([(warning, deadlock)] if warning else [])
    assert result.ok is not deadlock


def test_a_short_search_does_not_dismiss_a_warning():
    spec = litmus_spec(programs(f"go 1, {TWICE} | read x, read x, read x, lock a, unlock a"))
    [warning] = verify(spec, engine="explore", depth=3).json["warnings"]
    assert warning["deadlock_reachable"] is None


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.slow_after(15)
def test_random_programs_agree_with_an_independent_interpreter(seed):
    program = random_program(seed)
    assert outcomes(litmus_spec(*program)) == interpret(*program), program


@pytest.mark.parametrize(
    ("text", "capacities"),
    [
        (", ".join(["send c"] * 16 + ["recv c"] * 16), {"c": 70}),
        (", ".join(["go 1"] * 2 + ["recv nil"] * 4) + " | go 2, go 2 | send nil", {}),
    ],
    ids=["many operations", "nested copies"],
)
def test_large_litmus_programs(text, capacities):
    assert not any(outcomes(litmus_spec(programs(text), capacities)).values())


def test_a_buffer_keeps_its_order_and_drains_after_close():
    def main():
        buffered.send(2)
        buffered.send(1)
        buffered.close()
        if [buffered.recv() for _ in range(3)] != [(2, True), (1, True), (0, False)]:
            panic("out of order")

    assert broken(main) == set()


@pytest.mark.parametrize(
    ("main", "expected"),
    [
        (NIL.recv, "no-deadlock"),
        (NIL.send, "no-deadlock"),
        (select, "no-deadlock"),
        (NIL.close, "no-panic"),
        (group.done, "no-panic"),
        (lambda: (group.add(1), group.wait()), "no-deadlock"),
        (lambda: select(plain.sending(), plain.receiving()), "no-deadlock"),
        (lambda: (plain.close(), select(plain.sending(), DEFAULT)), "no-panic"),
        (lambda: select(NIL.receiving(), plain.receiving(), TIMER), None),
        (lambda: plain.recv(idle=True), None),
        (lambda: (buffered.send(1), select(buffered.receiving(), DEFAULT).case == DEFAULT and panic("")), None),
        (lambda: (buffered.send(1), select(buffered.receiving(), TIMER).case == TIMER and panic("")), "no-panic"),
    ],
)
def test_one_goroutine(main, expected):
    assert broken(lambda: main()) == {expected} - {None}


def test_default_may_be_taken_before_the_partner_waits():
    assert broken(lambda: select(plain.sending(), DEFAULT), lambda: plain.recv()) == {"no-deadlock"}


def test_two_selects_with_defaults_never_meet():
    def receiver():
        if select(plain.receiving(), DEFAULT).case != DEFAULT:
            panic("they met")

    assert broken(lambda: select(plain.sending(), DEFAULT), receiver) == set()


def test_a_wait_group_orders_accesses():
    def main():
        group.add(1)
        go(lambda: (x.write(), group.done()))
        group.wait()
        x.read()

    assert broken(main) == set()


def test_compare_and_swap_is_one_step_but_load_and_store_are_two():
    def swaps():
        if flag.compare_and_swap(False, True):
            x.write()

    def loads():
        if not flag.load():
            flag.store(True)
            x.write()

    assert broken(swaps, swaps) == set()
    assert broken(loads, loads) == {"no-data-race"}


def ticker():
    while True:
        with b.reading():
            work("tick")


def test_a_deadlock_is_found_beside_a_goroutine_that_runs_on():
    assert broken(ticker, lambda: (a.lock(), a.lock())) == {"no-deadlock"}
    assert broken(ticker, lambda: (b.lock(), b.unlock())) == set()


def test_a_panic_ends_the_run():
    assert broken(lambda: panic("stop"), lambda: plain.recv()) == {"no-panic"}


@pytest.mark.parametrize(("closes", "expected"), [(True, set()), (False, {"no-goroutine-leak"})])
def test_a_leak_is_found_beside_an_idle_goroutine(closes, expected):
    def main():
        go(lambda: plain.recv(idle=True), service=service)
        if closes:
            plain.close()
        service.stopped()

    assert broken(main, lambda: buffered.recv(idle=True), services=[service]) == expected


def test_more_copies_than_at_most_are_inconclusive():
    def worker():
        plain.recv(idle=True)

    def main():
        while True:
            go(worker, at_most=2)

    assert broken(main) == {"inconclusive"}


def test_a_finished_copy_is_used_again():
    def worker():
        x.write()
        plain.send()

    def main():
        while True:
            go(worker, at_most=1)
            plain.recv()

    assert broken(main) == set()


def test_each_declaration_has_its_own_condition():
    change = Change("change", "")
    spec = GoSpec("test", changes=[change])
    spec.goroutine(only_with=change)(lambda: work("nothing"))
    spec.goroutine(only_without=change)(lambda: panic("stop"))
    assert [verify(spec, revision=revision, engine="explore").ok for revision in ("default", "fixed")] == [False, True]


def test_a_property_may_name_what_only_another_configuration_has():
    change = Change("change", "")

    def extra():
        with a:
            work("slow")

    spec = spec_of(lambda: work("main"), changes=[change])
    spec.goroutine(only_with=change)(extra)

    @spec.always("not-slow")
    def not_slow(state):
        return not (state.is_at(extra, "slow") and state.holds(extra, a))

    assert [verify(spec, revision=revision, engine="explore").ok for revision in ("default", "fixed")] == [True, False]


def test_commands(cli, tmp_path):
    spec, trace = ("--spec", "queue-rlock"), tmp_path / "queue-rlock.no-deadlock.jsonl"
    found = cli(*spec, "--out", tmp_path)
    assert found.status == 1
    assert "writer holds no lock and waits in queue.Lock(), in Queue.incPendingResource" in found.out
    assert "for rest, which holds queue" in " ".join(cli("replay", trace).out.split())
    replayed = cli("replay", trace, "--format", "json").json
    assert replayed["conforms"]
    assert [(found["step"], found["property"]) for found in replayed["violations"]] == [
        (4, "no-deadlock"),
        (5, "no-deadlock"),
    ]
    assert cli("replay", trace, "--actions-only", "--revision", "fixed").status == 0
    assert verify("queue-rlock", engine="z3", depth=6).verdicts == {
        "no-data-race": "holds-to-depth",
        "no-panic": "holds-to-depth",
        "no-deadlock": "inconclusive",
    }
    assert set(verify("queue-rlock", revision="fixed", prove=True).verdicts.values()) == {"holds"}


def test_odd_names_stay_text():
    names = ["class", "copy", "_x_", "1", "", "é", "a b", "a-b", "'\"\n{x}#", "__init__", "value", "name", "None"]

    def main():
        for name in names:
            Atomic(name, False).store(True)
        panic('"); {x} \\')

    for name in ("name", "import", "é é"):
        main.__name__ = name
        result = verify(spec_of(main), engine="explore")
        assert result.verdicts["no-panic"] == "violated"
        assert 'panic: "); {x} \\' in result.text
