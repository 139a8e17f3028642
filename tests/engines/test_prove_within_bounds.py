"""`check prove --within-bounds`. The search has one pod, so it cannot stop a wrong `proven`."""

import textwrap

import pytest
from random_models import write_spec
from solvers import assert_confirmed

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


@pytest.mark.slow
def test_the_shim(cli, tmp_path):
    names = {"no-phantom-allocation", "terminated-is-final"}
    flags = ["--within-bounds", "--format=json", "--out", tmp_path, *(f"--property={name}" for name in names)]
    [result] = cli("prove", "--spec=shim", "--revision=fixed", *flags).json["runs"]
    assert proven({known["name"]: known for known in result["properties"]}) == names
    assert_confirmed(tmp_path / "shim.smt2", ["cvc5"])
