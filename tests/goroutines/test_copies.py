"""Copies of one goroutine are merged, and that changes nothing but the counts."""

import json

import pytest
from go_copies import compare, program_spec, random_spec, searched, summary

from checker import verify
from checker.engines.native import merging
from checker.go import Atomic, Channel, Cond, GoSpec, Mutex, Service, Variable, WaitGroup, go, work
from checker.goroutines import copies
from checker.goroutines.operations import Verb
from checker.language.errors import InternalError
from checker.runs.merged_waits import MergedWaits


def workers(count, body=lambda: work("step")):
    spec = GoSpec("workers")

    def worker():
        body()

    for _ in range(count):
        spec.goroutine()(worker)
    return spec, worker


def test_ten_workers_take_as_many_states_as_there_are_ways_to_share_out_the_positions():
    mutex, total = Mutex("mutex"), Variable("total")

    def add():
        work("prepare")
        with mutex:
            total.write()

    result = verify(workers(10, add)[0], engine="explore")
    # Ten among three positions outside the lock, or nine of them and one in either of the two inside.
    assert result.json["states"] == 66 + 2 * 55
    assert result.ok and result.json["symmetry"] == ["worker"]
    assert "176 states (up to renaming each worker)" in result.text
    assert "Never enabled" not in result.text


def test_prove_merges_them_too():
    result = verify(workers(4)[0], prove=True)
    assert result.json["states"] == 5 and set(result.verdicts.values()) == {"holds"}


def test_without_symmetry_every_copy_counts():
    result = verify(workers(4)[0], engine="explore", symmetry=False)
    assert (result.json["states"], result.json["symmetry"]) == (2**4, [])


def test_a_trace_names_real_copies_and_z3_finds_it_as_short():
    spec, group, total = GoSpec("pool"), WaitGroup("group"), Variable("total")

    def worker():
        total.write()
        group.done()

    @spec.goroutine()
    def main():
        for _ in range(3):
            group.add(1)
            go(worker)
        group.wait()

    merged, plain = verify(spec), verify(spec, engine="explore", symmetry=False)
    assert merged.verdicts["no-data-race"] == "violated" and merged.json["z3_depth"] >= 4
    assert "worker_2" in json.dumps(merged.json["properties"])
    assert merged.json["properties"] == plain.json["properties"]


@pytest.mark.parametrize("seed", range(3))
def test_random_programs(seed):
    compare(random_spec(seed))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3, 100))
def test_more_random_programs(seed):
    compare(random_spec(seed))


def one_stuck_among_movers():
    """The others pass the stuck one's position on both sides, so it has no fixed place in their order."""
    is_taken, never = Atomic("is taken", False), Channel("never")

    def body():
        while True:
            work("before")
            if is_taken.compare_and_swap(False, True):
                never.recv()
            for _ in range(3):
                work("after")

    return workers(3, body)[0]


def test_a_copy_that_is_stuck_is_found_while_others_move():
    assert summary(compare(one_stuck_among_movers()))[0]["no-deadlock"][0] == "violated"


def test_the_comparison_catches_a_search_that_follows_places_in_the_order(monkeypatch):
    monkeypatch.setattr(MergedWaits, "_copy_in", lambda self, arguments: None)
    with pytest.raises(AssertionError):
        compare(one_stuck_among_movers())


def relay():
    """Some worker always runs, and each one ends."""
    service, baton = Service("relay"), Channel("baton")
    spec = GoSpec("relay", services=[service])

    def worker():
        baton.recv()
        go(worker, service=service)
        baton.send()

    @spec.goroutine()
    def main():
        go(worker, service=service)
        baton.send()
        service.stopped()

    return spec


def test_copies_that_take_turns_to_run_are_no_leak():
    run = compare(relay())
    assert run.counts.symmetric and summary(run)[0]["no-goroutine-leak"][0] == "holds"


def test_the_comparison_catches_a_search_that_believes_the_graph(monkeypatch):
    monkeypatch.setattr(MergedWaits, "_is_stuck", MergedWaits._waits)
    with pytest.raises(AssertionError):
        compare(relay())


def test_copies_that_take_turns_in_a_cond_are_no_deadlock():
    """One is woken only when both wait, so some copy always does."""
    mutex, waiting = Mutex("mutex"), Atomic("waiting", 0, range(3))
    cond = Cond("cond", mutex)

    def body():
        while True:
            with mutex:
                waiting.update(lambda count: min(count + 1, 2))
                cond.wait()

    spec, _ = workers(2, body)

    @spec.goroutine()
    def signaller():
        while True:
            with mutex:
                if waiting.compare_and_swap(2, 1):
                    cond.signal()

    run = compare(spec)
    assert run.counts.symmetric and summary(run)[0]["no-deadlock"][0] == "holds"


def test_a_verb_that_is_not_known_to_be_anonymous_keeps_the_copies_apart(monkeypatch):
    monkeypatch.setattr(copies, "_ANONYMOUS", set(Verb) - {Verb.LOCAL})
    assert "kept apart: step may tell them apart" in verify(workers(2)[0], engine="explore").text


def test_a_deadlock_beside_endless_starts_is_searched_plain():
    spec = program_spec((("loop", "put", "go"), ("take",)), (1, 0))

    @spec.goroutine()
    def stuck():
        Channel("never").recv()

    run = compare(spec)
    assert not run.counts.symmetric and any("started again and again" in note for note in run.notes)


def watched():
    return program_spec((("work",), ("try put", "write", "take")), (1, 3))


def test_watched_accesses_are_merged_too():
    run = compare(watched())
    assert "worker_watched" in run.system.spec.actions and run.counts.symmetric


def test_the_audit_catches_a_field_that_is_left_behind(monkeypatch):
    monkeypatch.setattr(copies, "Copy", lambda name, fields, real=copies.Copy: real(name, fields[:1]))
    with pytest.raises(InternalError, match="merging the copies changes"):
        searched(watched(), True)


def test_the_audit_catches_a_merge_that_forgets_that_a_copy_has_run(monkeypatch):
    monkeypatch.setattr(merging, "UNUSED", 1)
    monkeypatch.setattr(merging, "USED", 0)
    with pytest.raises(InternalError):
        searched(program_spec((("go", "go", "work"), ("work",)), (1, 0)), True)


def test_progress_keeps_the_copies_apart():
    spec, worker = workers(3)

    @spec.eventually("ends")
    def ends(state):
        return state.has_finished(worker)

    result = verify(spec, engine="explore")
    assert result.ok and result.json["states"] == 2**3
    assert "kept apart: ends is about progress" in result.text
    assert verify(spec, engine="explore", properties=["no-deadlock"]).json["states"] == 4


def test_a_property_that_names_a_copy_keeps_them_apart():
    spec, worker = workers(3)

    @spec.step("third-rests")
    def third_rests(before, after):
        if after.is_running(worker) and not after.is_blocked(worker):
            return before.goroutines.worker_3 == after.goroutines.worker_3
        return True

    result = verify(spec, engine="explore")
    assert result.verdicts["third-rests"] == "violated" and "kept apart: third-rests reads" in result.text


def test_a_depth_is_kept_to():
    compare(one_stuck_among_movers(), depth=3)


def test_every_initial_state_is_searched():
    spec, _ = workers(3)

    @spec.initial
    def start(state, is_lost: bool):
        state.panicked = is_lost

    run = compare(spec)
    assert summary(run)[0]["no-panic"] == ("violated", 0) and run.counts.states == 4 + 1


def test_copies_that_run_from_the_start_are_merged_with_those_that_go_starts():
    spec, worker = workers(1)

    @spec.goroutine()
    def main():
        go(worker)

    # Before the `go`, one worker runs or none. After it, up to two.
    assert compare(spec).counts.states == 2 + 3


@pytest.mark.slow
def test_twenty_copies_can_be_lowered():
    first, second, total = Mutex("first"), Mutex("second"), Variable("total")

    def body():
        for _ in range(8):
            with first, second:
                total.write()
        with second, first:
            pass

    result = verify(workers(20, body)[0], engine="explore", depth=3)
    assert set(result.verdicts.values()) == {"holds-to-depth"}
