"""Each happens-before edge, present and absent, and each way to end, against Go and against vector clocks."""

import pytest
from go_clocks import interpret, random_program, wider_program
from go_orders import endings, spec_of
from go_programs import outcomes
from go_runs import Build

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
    ("write send0 | some? read", 1, RACE),
    ("write send0 close | drain read", 1, None),
    ("write lock | busy? read", 0, RACE),
    ("lock write unlock | trylock? read", 0, None),
    ("write lock unlock send0 | some? tryrlock? read", 1, None),
    ("write rlock runlock send0 | some? trylock? read", 1, None),
    ("write rlock runlock send0 | some? tryrlock? read", 1, RACE),
    ("write close-panics? | close-panics? read", 0, RACE),
    ("write locked-panic send0 | some? lock read", 1, None),
    ("once-write | once read", 0, None),
    ("write once-panic send0 | some? once read", 1, None),
    ("once write once send0 | some? once read", 1, RACE),
    ("lock next sleep read unlock | lock write signal unlock nap", 0, None),
    ("lock next sleep read unlock | signal write nap", 0, RACE),
    ("write cancel | ended read", 0, None),
    ("write cancel | child-ended read", 0, None),
    ("write cancel | child-err? read", 0, None),
    ("write cancel | born-done? read", 0, None),
    ("write cancel send0 | some? cancel read", 1, None),
    ("cancel write cancel send0 | some? ended read", 1, RACE),
    ("cancel-child write cancel send0 | some? child-ended read", 1, RACE),
    ("write err? | hurry timed-ended read", 0, RACE),
    ("write arm | hurry ring read", 0, None),
    ("write wind | hurry tick read", 0, None),
    ("arm write | hurry ring read", 0, RACE),
    ("write arm | stop? read", 0, RACE),
    ("hurry write plan nap", 0, None),
    ("hurry write schedule nap", 0, None),
    ("hurry plan write nap", 0, RACE),
    ("plan unplan? write nap", 0, None),
]
# The documentation of sync.Cond says that these synchronise.
UNSEEN_BY_THE_DETECTOR = [(f"lock next sleep read unlock | write {wake} nap", 0) for wake in ("signal", "broadcast")]
# Every way that a program can end. Go allows those with `~`, but does not show them on one processor, if at all.
ENDINGS = [
    ("lock unlock | trylock? unlock", 0, ". ., . 0"),
    ("rlock | tryrlock? trylock?", 0, ". 1"),
    ("rlock send0 | recv lock | tryrlock?", 0, ". stuck ., . stuck 0"),
    ("lock sleep unlock | signal", 0, ". ., stuck ."),
    ("lock sleep unlock", 0, "stuck"),
    ("signal broadcast lock sleep", 0, "stuck"),
    ("lock send0 sleep unlock | recv lock unlock signal", 0, ". ."),
    ("lock send0 sleep unlock | lock send0 sleep unlock | recv recv lock signal unlock", 0, ". stuck ., stuck . ."),
    ("lock send0 sleep unlock | lock send0 sleep unlock | recv recv lock broadcast unlock", 0, ". . ."),
    ("lock send0 sleep | recv lock signal", 0, "stuck ."),
    ("first? | first?", 0, ". 0, 0 ."),
    ("once-recv | first?", 0, "stuck stuck, . ."),
    ("once-recv | once set? | send0", 0, ". . ., . 1 stuck"),
    ("once-panic first?", 0, "1"),
    ("locked-panic | lock unlock", 0, ". ."),
    ("send0 | some? recv some?", 1, ". 0, . 2"),
    ("send0 | some?", 0, "stuck 0"),
    ("send0 send1 close | drain", 1, ". ."),
    ("send0 | drain", 0, ". stuck"),
    ("close-panics? | close-panics?", 0, ". 0, 0 ."),
    ("close send-panics?", 0, "."),
    ("done-panics? wait", 0, "stuck"),
    ("done-panics? add wait", 0, "."),
    ("cancel cancel child-err? | child-ended err?", 0, ". ."),
    ("cancel | ended child-err?", 0, ". ., ~. 1"),
    ("cancel-child err? | ended | live?", 0, "1 stuck ., 1 stuck 0"),
    ("cancel | born-done?", 0, ". ., . 0"),
    ("cancel | timed-ended expired?", 0, ". ., . 1"),
    ("timed-ended cancel expired?", 0, "."),
    ("timed-ended err?", 0, "1"),
    ("arm ring ring", 0, "stuck"),
    ("arm ring stop?", 0, "2"),
    ("arm timed-ended stop? due?", 0, "3"),
    ("arm timed-ended rearm? ring rearm?", 0, "4"),
    ("arm due?", 0, "., 1"),
    ("arm stop? | ring", 0, ". stuck, 1 ."),
    ("wind tick tick timed-ended halt tick", 0, "stuck"),
    ("plan unplan? timed-ended set?", 0, "1, 3"),
    ("schedule set?", 0, "., 1"),
]


def violated(spec):
    verdicts = verify(spec, engine="explore", properties=[RACE, PANIC]).verdicts
    assert set(verdicts.values()) <= {"holds", "violated"}
    return {name for name, verdict in verdicts.items() if verdict == "violated"}


@pytest.mark.parametrize(("text", "capacity", "expected"), CASES)
def test_the_verdict(text, capacity, expected):
    assert violated(spec_of(text, capacity)) == {expected} - {None}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return Build(
        tmp_path_factory.mktemp("go"),
        [case[:2] for case in CASES] + UNSEEN_BY_THE_DETECTOR,
        [case[:2] for case in ENDINGS],
    )


def verdict_of(run):
    verdict = PANIC if "panic: sync: " in run.stderr else RACE if "DATA RACE" in run.stderr else None
    assert verdict or run.returncode == 0, run.stderr
    return verdict


def test_go_does_the_same(build):
    assert [(text, capacity, verdict_of(build.in_turn(text, capacity))) for text, capacity, _ in CASES] == CASES


@pytest.mark.parametrize("case", UNSEEN_BY_THE_DETECTOR)
def test_the_order_that_a_cond_promises_is_unknown_to_the_race_detector(build, case):
    assert (violated(spec_of(*case)), verdict_of(build.in_turn(*case))) == (set(), RACE)


@pytest.mark.parametrize(("text", "capacity", "expected"), ENDINGS)
def test_the_endings(text, capacity, expected):
    assert endings(text, capacity) == set(expected.replace("~", "").split(", "))


def test_go_has_the_same_endings(build):
    allowed = {(case[:2], ending) for case in ENDINGS for ending in case[2].replace("~", "").split(", ")}
    unseen = {(case[:2], ending) for case in ENDINGS for ending in case[2].split(", ") if "~" not in ending}
    for _ in range(40):
        seen = build.at_random(60)
        assert seen - allowed == set()
        if not (unseen := unseen - seen):
            break
    assert unseen == set()


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_agree_with_vector_clocks(seed):
    case = random_program(seed)
    assert (RACE in violated(spec_of(*case))) == interpret(*case).has_race, case


@pytest.mark.parametrize("seed", [*range(7), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(7, 140))])
def test_wider_random_programs_have_the_interpreters_races_deadlocks_and_endings(seed):
    case = wider_program(seed)
    found, expected = outcomes(spec_of(*case)), interpret(*case)
    assert (found["race"], endings(*case)) == expected, case
    assert found["deadlock"] == any("stuck" in ending for ending in expected.endings), case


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
