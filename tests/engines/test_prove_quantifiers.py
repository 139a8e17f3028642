"""Inductions that need "there is a member that ...", in a lemma, a property or a guard."""

import pytest
from random_models import write_spec
from solvers import answers, assert_confirmed

HEAD = """
from checker import Record, Sort, Spec, require

class Pod(Sort, size="pods"): ...
class Node(Sort, size="nodes"): ...
"""

# Any two pods share a node once the layout is frozen, so one cannot see only up nodes and another only down nodes.
SHARED = f"""{HEAD}
class World(Record):
    replicas: dict[Pod, set[Node]]
    up: set[Node]
    frozen: bool
    healthy: Pod | None
    alarm: bool

spec = Spec("made", World, sizes={{"pods": 2, "nodes": 1}})

def meet(w, p, q):
    return any(n in w.replicas[p] and n in w.replicas[q] for n in Node)

@spec.action()
def place(w: World, p: Pod, n: Node, up: bool):
    require(not w.frozen)
    w.replicas[p].add(n)
    if up:
        w.up.add(n)

@spec.action()
def freeze(w: World):
    require(all(meet(w, p, q) for p in Pod for q in Pod))
    w.frozen = True

@spec.action()
def praise(w: World, p: Pod):
    require(w.frozen and not w.alarm and all(n in w.up for n in w.replicas[p]))
    w.healthy = p

@spec.action()
def warn(w: World, p: Pod):
    require(w.frozen and not any(n in w.up for n in w.replicas[p]))
    w.alarm = True

@spec.always("claim")
def claim(w: World):
    return w.healthy is None or not w.alarm

@spec.lemma("all-up")
def all_up(w: World, p: Pod, n: Node):
    return w.healthy is not p or (w.frozen and (n not in w.replicas[p] or n in w.up))

@spec.lemma("pods-meet")
def pods_meet(w: World, p: Pod, q: Pod):
    return not w.frozen or meet(w, p, q)
"""
NESTED = SHARED.replace("World, p: Pod, q: Pod):", "World):").replace(
    "or meet(w, p, q)", "or all(meet(w, p, q) for p in Pod for q in Pod)"
)
AS_PROPERTIES = SHARED.replace("spec.lemma", "spec.always")
GUESSED = SHARED.replace('@spec.lemma("all-up")', "")

# Some pod has every node, and each node has a pod: there is, for all, there is.
ALTERNATING = f"""{HEAD}
class World(Record):
    wants: dict[Pod, set[Node]]
    serves: dict[Node, set[Pod]]
    ready: set[Pod]
    open: bool
    starved: bool

spec = Spec("made", World, sizes={{"pods": 1, "nodes": 2}})

def has_leader(w):
    return any(all(n in w.wants[p] and any(q in w.ready for q in w.serves[n]) for n in Node) for p in Pod)

@spec.action()
def link(w: World, p: Pod, n: Node):
    w.wants[p].add(n)
    w.serves[n].add(p)

@spec.action()
def start(w: World, p: Pod):
    w.ready.add(p)

@spec.action()
def begin(w: World):
    require(has_leader(w))
    w.open = True

@spec.action()
def starve(w: World):
    require(w.open and all(any(n not in w.wants[p] or not w.serves[n] for n in Node) for p in Pod))
    w.starved = True

@spec.always("claim")
def claim(w: World):
    return not w.starved

@spec.lemma("led")
def led(w: World):
    return not w.open or has_leader(w)
"""


@pytest.fixture
def verdict(cli, tmp_path):
    def run(text, *words):
        result = cli("prove", "--spec", write_spec(tmp_path, text), "--format=json", "--out", tmp_path, *words)
        assert result.status != 2, result.err
        return next(entry["verdict"] for entry in result.json["runs"][0]["properties"] if entry["name"] == "claim")

    return run


@pytest.mark.parametrize(
    "text",
    [SHARED, NESTED, AS_PROPERTIES, GUESSED, pytest.param(ALTERNATING, marks=pytest.mark.slow)],
    ids=["lemma", "nested", "properties", "guessed", "alternating"],
)
def test_it_is_proven_and_confirmed(verdict, tmp_path, text):
    assert verdict(text) == "proven"
    assert_confirmed(tmp_path / "made.smt2")


def test_what_holds_only_with_one_node_is_not_proven(verdict):
    each_alone = SHARED.replace("all(meet(w, p, q) for p in Pod for q in Pod)", "all(meet(w, p, p) for p in Pod)")
    assert verdict(each_alone) == "holds"
    assert verdict(each_alone, "--nodes=2") == "violated"


def test_the_hints_do_not_make_a_certificate_contradictory(verdict, tmp_path):
    assert verdict(SHARED) == "proven"
    path = tmp_path / "made.smt2"
    text = path.read_text()
    assert "try." in text
    path.write_text(text.replace("(check-sat)", "").replace("; No counterexample", "(check-sat)\n; No counterexample"))
    assert set(answers("z3", path)) == {"sat"}
