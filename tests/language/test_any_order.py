"""`any_order`: every order is a move of its own, in each engine, and the sort stays symmetric."""

import itertools
import json
import textwrap

import pytest
from random_models import system_of, write_spec
from reference_search import assert_engines_agree

from checker import ModelError
from checker.ir.lower import lower

HEADER = """\
from typing import Annotated
from checker import *
from checker import any_order as shuffled
from checker.process import *

class Pod(Sort, size="pods"): ...
class World(Record):
    ready: set[Pod]
    line: Annotated[Queue[Pod], Capacity(3)]
    flag: bool
spec = Spec("mine", World, sizes={"pods": 3})

@spec.environment()
def arrive(w: World, pod: Pod):
    require(not w.line)
    w.ready.add(pod)

def line_up(w: World):
    require(not w.line)
    for pod in shuffled(w.ready):
        w.line.push(pod)

@spec.always("short")
def short(w: World):
    return len(w.line) < 2
"""
ACTION = "spec.action()(line_up)"
PROCESS = """
    @spec.process()
    def worker(w: World):
        yield Step("work")
        line_up(w)
"""
HURRIED = """
    @spec.process(on_demand=True)
    def worker(w: World):
        yield Step("work")
        line_up(w)
    @spec.action()
    def rush(w: World):
        require(not w.line)
        go(worker, w)
        hurry(w, worker, "work")
"""


def spec_text(text):
    return HEADER + textwrap.dedent(text)


@pytest.mark.parametrize("text", [ACTION, PROCESS, HURRIED], ids=["action", "process", "hurried"])
def test_each_order_is_tried_once(tmp_path, text):
    system = system_of(tmp_path, spec_text(text))
    state = system.initial()
    for count, move in enumerate((move for move in system.moves if move.action.name == "arrive"), 1):
        state = system.attempt(state, move).state
        lines = [tuple(step.state.line) for step in system.steps(state) if step.state.line]
        assert len(state.ready) == count and lines == list(itertools.permutations(state.ready))
    assert not lower(system).asymmetric
    assert assert_engines_agree(system, z3=text is ACTION, max_depth=5, max_states=500).lengths == {"short": 3}


def test_a_choice_that_only_a_later_order_makes_is_tried(tmp_path):
    text = """
        @spec.process()
        def worker(w: World):
            yield
            require(len(w.ready) == 1)
            for pod in any_order(Pod):
                w.line.push(pod)
            if w.line[0] not in w.ready:
                w.flag = choose(range(3)) == 2
    """
    found = assert_engines_agree(system_of(tmp_path, spec_text(text)), z3=False, max_depth=3, max_states=500)
    assert sum(state.flag for state in found.states) == 3 * 4


def test_a_trace_tells_the_order_and_may_leave_it_out(cli, tmp_path):
    spec, trace = write_spec(tmp_path, spec_text(ACTION)), tmp_path / "trace.jsonl"

    def replay(args, line):
        steps = [{"action": "arrive", "args": {"pod": pod}} for pod in ("pod1", "pod3")]
        steps.append({"action": "line_up", "args": args, "state": {"line": line}})
        trace.write_text("\n".join(map(json.dumps, [{"format": 1, "spec": "mine"}, *steps])))
        output = cli("replay", trace, "--spec", spec)
        return output.out + output.err

    assert "the order is pod1, pod2" in cli("--spec", spec, "--engine=explore").out
    for args, line in [({}, ["pod1", "pod3"]), ({"pod_1st": "pod3"}, ["pod3", "pod1"])]:
        text = replay(args, line)
        assert f"the order is {', '.join(line)}" in text and "different state" not in text
    assert "different state" in replay({}, ["pod3", "pod1"])
    assert "not enabled" in replay({"pod_1st": "pod2"}, [])
    assert "not enabled" in replay({"pod_1st": "pod3", "pod_2nd": "pod1"}, [])
    assert "pod_1st" in replay({"pod_1": "pod3"}, [])


def test_there_is_no_proof_from_one_size(cli, tmp_path):
    output = cli("prove", "--spec", write_spec(tmp_path, spec_text(ACTION)), "--pods=1")
    assert "no proof for every size" in output.out and "proven" not in output.out


def test_too_many_members_are_refused(cli, tmp_path):
    output = cli("--spec", write_spec(tmp_path, spec_text(PROCESS)), "--pods=7")
    assert output.status == 2 and "the limit is 6 members" in output.err


def test_two_orders_in_one_step_are_an_error(cli, tmp_path):
    text = """
        @spec.action()
        def twice(w: World):
            line_up(w)
            w.line.clear()
            line_up(w)
    """
    output = cli("--spec", write_spec(tmp_path, spec_text(text)), "--engine=explore")
    assert output.status == 2 and "in any order twice" in output.err


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("spec.initial(line_up)", "only an action or a step"),
        ('@spec.always("a")\ndef a(w: World):\n    return any(True for p in any_order(Pod))', "only an action"),
        ("@spec.action()\ndef a(w: World):\n    for p in any_order(w.line):\n        pass", "does not work on"),
        ("@spec.action()\ndef a(w: World, pod_1st: bool):\n    line_up(w)", "needs the name"),
        ("@spec.process()\ndef a(w: World):\n    for p in any_order(Pod):\n        yield", "a loop that pauses"),
    ],
)
def test_refusals(tmp_path, text, problem):
    with pytest.raises(ModelError, match=problem):
        lower(system_of(tmp_path, spec_text(text)))


@pytest.mark.parametrize(("up_to", "is_shuffled"), [(3, True), (2, False)])
def test_a_larger_sort_can_keep_its_own_order(tmp_path, up_to, is_shuffled):
    system = system_of(tmp_path, HEADER.replace("shuffled(w.ready)", f"shuffled(w.ready, up_to={up_to})") + ACTION)
    assert_engines_agree(system, z3=False)
    assert (len(system.moves) > 4, not lower(system).asymmetric) == (is_shuffled, is_shuffled)
