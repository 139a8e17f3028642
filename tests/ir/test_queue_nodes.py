"""The changes of a queue are nodes of the IR, and every stage understands them."""

import pytest
from random_models import system_of
from random_models.positions import Positions
from reference_search import assert_engines_agree

from checker import ModelError
from checker.engines.native.layout import Layout
from checker.engines.native.locality import locality
from checker.ir.lower import lower
from checker.ir.nodes import Clear, Const, Delete, Push, QueueChange, Replace, Store

MODEL = """
from typing import Annotated
from checker import Capacity, Queue, Range, Record, Sort, Spec, require

class Pod(Sort, size="pods"): ...

Line = Annotated[Queue[Annotated[int, Range(-1, 2)]], Capacity(3, blocks=True)]

class World(Record):
    shared: Line
    own: dict[Pod, Line]

spec = Spec("lines", World, sizes={{"pods": 3}})

@spec.action()
def act(w: World, pod: Pod):
    {}

@spec.always("claim")
def claim(w: World):
    {}
"""


def text_of(step, claim="return True"):
    return MODEL.format(step.replace("\n", "\n    "), claim)


@pytest.fixture
def lowered(tmp_path):
    return lambda *parts: lower(system_of(tmp_path, text_of(*parts)))


def test_each_change_names_its_queue_its_position_and_its_item(lowered):
    [routine] = lowered("q = w.own[pod]; q.push(2); q[1] = -1; del q[2]; q.pop(); q.clear()").actions.values()
    push, replace, delete, pop, _ = changes = [part for part in routine.body if isinstance(part, QueueChange | Store)]
    assert list(map(type, changes)) == [Push, Replace, Delete, Delete, Clear]
    assert {(part.queue.length.name, part.queue.at) for part in changes} == {
        ("own.length", (routine.parameters[0].temp,))
    }
    assert [part.position for part in (replace, delete, pop)] == [Const(n, int) for n in (1, 2, 0)]
    assert [*push.item.values(), *replace.item.values()] == [Const(2, int), Const(-1, int)]


@pytest.mark.parametrize("change", ["{}.push(1)", "{}.pop()", "{}.clear()", "{}[0] = 1", "del {}[-1]"])
def test_the_analyses_see_what_a_change_writes(lowered, change):
    own, shared = lowered(change.format("w.own[pod]")), lowered(change.format("w.shared"))
    assert [len(locality(model, Layout(model)).actions) for model in (own, shared)] == [1, 0]

    loop = "for p in Pod:\n    if w.own[p] and 1 not in w.shared:\n        "
    assert not lowered(loop + change.format("w.own[p]")).asymmetric
    assert lowered(loop + change.format("w.shared")).asymmetric

    with pytest.raises(ModelError, match="a property changes the state"):
        lowered("pass", change.format("w.shared") + "; return True")
    with pytest.raises(ModelError, match="this loop changes the Queue"):
        lowered("for _ in w.shared:\n    " + change.format("w.shared"))


def test_a_search_that_ends_by_clearing_a_queue_keeps_its_symmetry(lowered):
    assert not lowered("for p in Pod:\n    if w.own[p]:\n        w.shared.clear()\n        break").asymmetric


@pytest.mark.parametrize("index", ["pod", "True", "0:1"])
def test_an_index_is_one_integer(lowered, index):
    with pytest.raises(ModelError, match=r"spec0\.py:\d+"):
        lowered(f"del w.shared[{index}]")


@pytest.mark.parametrize(("claim", "verdict"), [("1 <= x", "proven"), ("x == 1", "violated")])
def test_a_proof_follows_the_items(cli, tmp_path, claim, verdict):
    step = "q = w.own[pod]\nif len(q) == 3:\n    q[-1] = 2; del q[len(q) - 2]\nelse:\n    q.push(1)"
    path = tmp_path / "lines.py"
    path.write_text(text_of(step, f"return all({claim} for p in Pod for x in w.own[p])"))
    assert cli("prove", "--spec", path, "--format=json").json["runs"][0]["properties"][0]["verdict"] == verdict


@pytest.mark.parametrize("seed", range(12))
def test_the_engines_follow_python(tmp_path, seed):
    assert_engines_agree(system_of(tmp_path, Positions(seed).source()), z3=seed < 4, max_depth=3, max_states=20)
