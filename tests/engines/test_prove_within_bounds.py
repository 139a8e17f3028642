"""`check prove --within-bounds`. The search has one pod, so it cannot stop a wrong `proven`."""

import re
import textwrap

import pytest
from random_models import system_of, write_spec
from random_models.queue_loops import looping_source
from solvers import SOLVERS, answers, assert_confirmed

from checker.engines.proof.session import Session, Undecided
from checker.engines.proof.unaided import prove_unaided
from checker.engines.proof.within_bounds import WithinBounds
from checker.engines.smt.watch import Watch
from checker.ir.lower import lower
from checker.loading.selection import Selection, configure, load
from checker.results.verdicts import Verdict
from checker.runs import proving
from checker.runs.checking import check
from checker.runs.exploring import Engine, Options

HEADER = """\
from typing import Annotated
from checker import *

class Pod(Sort, size="pods"): ...
class World(Record):
    ready: set[Pod]
    served: set[Pod]
    line: Annotated[Queue[Pod], Capacity("room")]
    last: Pod | None
spec = Spec("mine", World, sizes={"pods": 1, "room": 6})

@spec.environment()
def arrive(w: World, pod: Pod):
    w.ready.add(pod)

@spec.action()
def serve(w: World):
    require(w.line)
    w.served.add(w.line.pop())

@spec.step("stays-ready")
def stays_ready(old: World, w: World, pod: Pod):
    return pod not in old.ready or pod in w.ready

@spec.always("one-is-served")
def one_is_served(w: World, pod: Pod, other: Pod):
    return pod is other or pod not in w.served or other not in w.served
"""
IN_A_LOOP = """
    @spec.action()
    def line_up(w: World):
        require(not w.line)
        for pod in any_order(w.ready):
            w.line.push(pod)
"""


@pytest.fixture
def prove(cli, tmp_path):
    def run(text):
        spec = write_spec(tmp_path, HEADER + textwrap.dedent(text))
        [result] = cli("prove", "--spec", spec, "--within-bounds", "--format=json", "--out", tmp_path).json["runs"]
        return {known["name"]: known for known in result["properties"]}

    return run


def proven(found):
    return {name for name, known in found.items() if known["verdict"] == "proven"}


def test_a_queue_that_a_loop_fills_may_hold_anything(prove, tmp_path):
    text = """
    @spec.always("short")
    def short(w: World):
        return len(w.line) < 2
    @spec.at_rest("none-is-ready")
    def none_is_ready(w: World):
        return not w.ready
    """
    found = prove(IN_A_LOOP + text)
    assert proven(found) == {"stays-ready"}
    assert "room=6" in found["stays-ready"]["reason"]
    assert "reads a queue" in found["short"]["reason"] and "about rest" in found["none-is-ready"]["reason"]
    assert "; Only for room=6" in (tmp_path / "mine.smt2").read_text()
    assert_confirmed(tmp_path / "mine.smt2")


def test_a_lemma_can_speak_of_another_queue(prove, tmp_path):
    text = """
    @spec.action()
    def line_up(w: World, pod: Pod):
        require(pod in w.ready and len(w.line) < size("room"))
        w.line.push(pod)
    @spec.always("served-is-ready")
    def served_is_ready(w: World, pod: Pod):
        return pod not in w.served or pod in w.ready
    """
    lemma = """
    @spec.lemma("queued-is-ready")
    def queued_is_ready(w: World, pod: Pod):
        return pod not in w.line or pod in w.ready
    """
    assert proven(prove(text)) == {"stays-ready"}
    assert proven(prove(text + lemma)) == {"stays-ready", "served-is-ready"}
    assert_confirmed(tmp_path / "mine.smt2")


def test_a_loop_whose_order_still_matters_stops_the_proof(prove):
    found = prove(IN_A_LOOP + "            w.last = pod\n")
    assert not proven(found) and "not interchangeable" in found["stays-ready"]["reason"]


QUEUED_IS_READY = """
    @spec.action()
    def line_up(w: World, pod: Pod):
        require(pod in w.ready and len(w.line) < size("room"))
        w.line.push(pod)
    @spec.always("queued-is-ready")
    def queued_is_ready(w: World, pod: Pod):
        return pod not in w.line or pod in w.ready
    @spec.lemma("served-is-ready")
    def served_is_ready(w: World, pod: Pod):
        return pod not in w.served or pod in w.ready
"""
PUSHES_STRAYS = """
    @spec.action()
    def push_strays(w: World):
        for pod in any_order(w.served):
            if pod not in w.ready:
                w.line.push(pod)
"""


def test_a_queue_is_kept_if_no_turn_changes_it(prove, tmp_path):
    assert proven(prove(QUEUED_IS_READY + PUSHES_STRAYS)) == {"stays-ready", "queued-is-ready"}
    certificate = (tmp_path / "mine.smt2").read_text()
    assert "; Kept: line." in certificate and "Forgotten" not in certificate
    assert "(set-logic QF_UFDTLIA)" in certificate
    assert_confirmed(tmp_path / "mine.smt2")


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_certificate_asks_whether_a_turn_changes_the_queue(prove, tmp_path, solver):
    prove(QUEUED_IS_READY + PUSHES_STRAYS)
    path = tmp_path / "mine.smt2"
    before, heading, section = path.read_text().partition("---- The action push_strays")
    path.write_text(before + heading + re.sub(r"\(property.served-is-ready [^()]*\)", "true", section))
    assert answers(solver, path)[-1] == "sat"


def test_a_queue_is_not_kept_by_a_lemma_that_two_pods_break(prove):
    text = """
    @spec.action()
    def serve_other(w: World, pod: Pod, other: Pod):
        require(pod in w.ready and other is not pod)
        w.served.add(other)
    """
    found = prove(QUEUED_IS_READY + PUSHES_STRAYS + text)
    assert proven(found) == {"stays-ready"} and "reads a queue" in found["queued-is-ready"]["reason"]


# Each needs two pods to push, and would be disabled if it did not push.
@pytest.mark.parametrize(
    "rest",
    [
        "    require(w.line)",
        "        else:\n            require(w.line)",
        "        for other in Pod:\n            require(w.line)",
    ],
    ids=["after the loop", "in another turn", "in an inner loop"],
)
def test_a_guard_that_the_change_itself_meets_does_not_hide_it(prove, tmp_path, rest):
    text = f"""
@spec.always("empty")
def empty(w: World):
    return not w.line
@spec.action()
def line_up(w: World, one: Pod):
    require(one in w.ready and not w.line)
    for pod in any_order(w.ready):
        if pod is not one:
            w.line.push(pod)
{rest}
"""
    found = prove(text)
    assert found["empty"]["verdict"] == "holds" and "reads a queue" in found["empty"]["reason"]
    outcomes = check(system_of(tmp_path, HEADER + text, pods=2), Options(4, Engine.EXPLORE)).outcomes
    assert {known.property.name: known.verdict for known in outcomes}["empty"] is Verdict.VIOLATED


def test_a_guard_before_the_loop_can_keep_the_queue(prove):
    text = """
    @spec.always("empty")
    def empty(w: World):
        return not w.line
    @spec.action()
    def line_up(w: World):
        require(not w.ready)
        for pod in any_order(w.ready):
            w.line.push(pod)
    """
    assert "empty" in proven(prove(text))


def test_two_members_that_exist_need_not_be_the_same(prove, tmp_path):
    text = """
    @spec.action()
    def note_one(w: World, pod: Pod):
        require(any(other in w.ready for other in Pod) and any(other not in w.ready for other in Pod))
        w.last = pod
    @spec.always("none-is-noted")
    def none_is_noted(w: World):
        return w.last is None
    @spec.always("one-was-ready")
    def one_was_ready(w: World):
        return w.last is None or any(pod in w.ready for pod in Pod)
    @spec.always("each-has-a-twin")
    def each_has_a_twin(w: World, pod: Pod):
        return any((other in w.ready) == (pod in w.ready) for other in Pod)
    @spec.always("all-are-alike")
    def all_are_alike(w: World, pod: Pod):
        return all((other in w.ready) == (pod in w.ready) for other in Pod)
    """
    found = prove(text)
    assert proven(found) == {"stays-ready", "one-was-ready", "each-has-a-twin"}
    assert_confirmed(tmp_path / "mine.smt2")


def test_a_lemma_is_assumed_of_a_member_deep_in_a_queue_if_need_be(prove, tmp_path):
    text = """
    @spec.action()
    def line_up(w: World, pod: Pod):
        require(pod in w.ready and len(w.line) < size("room"))
        w.line.push(pod)
    @spec.lemma("queued-is-ready")
    def queued_is_ready(w: World, pod: Pod):
        return pod not in w.line or pod in w.ready
    @spec.lemma("slots-are-filled")
    def slots_are_filled(w: World):
        return all(any(queued is pod for pod in Pod) for queued in w.line)
    @spec.step("serves-only-the-ready", on=serve)
    def serves_only_the_ready(old: World, w: World):
        return len(old.line) < 3 or bool(old.ready)
    """
    assert "serves-only-the-ready" in proven(prove(text))
    assert "(set-logic QF_UFDTLIA)" in (tmp_path / "mine.smt2").read_text()
    assert_confirmed(tmp_path / "mine.smt2")


@pytest.mark.parametrize("most_goals, expected", [(1, {"stays-ready", "queued-is-ready"}), (0, set())])
def test_goals_that_are_too_hard_together_are_asked_apart(prove, monkeypatch, most_goals, expected):
    real = Session.failing

    def failing(session, invariants, goals):
        if len(goals) > most_goals:
            raise Undecided
        return real(session, invariants, goals)

    monkeypatch.setattr(Session, "failing", failing)
    assert proven(prove(QUEUED_IS_READY + PUSHES_STRAYS)) == expected


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.slow_after(3)
def test_what_is_proven_of_a_random_loop_holds_with_more_pods(tmp_path, seed):
    text = looping_source(seed)
    run = proving.prove(system_of(tmp_path, text, pods=1), Options(), within_bounds=True)
    claimed = {outcome.property.name for outcome in run.outcomes if outcome.verdict is Verdict.PROVEN}
    for pods in (2, 3):
        outcomes = check(system_of(tmp_path, text, pods=pods), Options(engine=Engine.EXPLORE)).outcomes
        assert not claimed & {known.property.name for known in outcomes if known.verdict is Verdict.VIOLATED}
    if claimed:
        (tmp_path / "random.smt2").write_text(run.induction.certificate)
        assert_confirmed(tmp_path / "random.smt2")


SHIM = {"no-phantom-allocation", "terminated-is-final", "one-allocation-per-pod", "bound-task-is-bound"}


def prove_shim(cli, *flags):
    flags = ["--within-bounds", "--format=json", *flags, *(f"--property={name}" for name in SHIM)]
    [result] = cli("prove", "--spec=shim", "--revision=fixed", *flags).json["runs"]
    return {known["name"]: known for known in result["properties"]}


@pytest.mark.slow
def test_the_shim(cli, tmp_path):
    assert proven(prove_shim(cli, "--out", tmp_path)) == SHIM
    assert_confirmed(tmp_path / "shim.smt2", ["cvc5"])


@pytest.mark.slow
def test_the_induction_alone_refuses_the_shim_without_a_repair():
    """No search goes first, so nothing but the induction stands between the defect and `proven`."""
    selection = Selection("fixed", ["lost-reply"], ["mark-checks-node"], properties=["bound-task-is-bound"])
    [system], _ = configure(load("shim"), selection)
    [outcome] = check(system, Options(engine=Engine.EXPLORE)).outcomes
    assert outcome.verdict is Verdict.VIOLATED
    extended = system.extended(lemmas=True)
    bounded = WithinBounds(lower(extended, keeps_loops=True), system.config.sizes)
    proof = prove_unaided(bounded, system.config.sizes, extended.properties, Watch())
    assert proof.failed[outcome.property][0] == "the induction fails"
