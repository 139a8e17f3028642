"""Symmetry reduction is exact, and is turned off for a sort whose order matters."""

import textwrap

import pytest
from random_models import HEADER, system_of, write_spec
from reference_search import assert_engines_agree

from checker.ir.lower import lower
from checker.runs.checking import Engine, Options, check

TEMPLATE = """{header}
class World(Record):
    ready: set[Pod]
    up: set[Node]
    peer: dict[Pod, Pod | None]
    leader: Pod | None
    n: Annotated[int, Range(0, 7, blocks=True)]
    line: Annotated[Queue[Pod], Capacity(3, blocks=True)]

spec = Spec("order", World, sizes={{"pods": 3, "nodes": 2}})

@spec.environment()
def arrive(w: World, p: Pod, node: Node):
    w.ready.add(p)
    w.up.add(node)

@spec.action()
def sweep(w: World):
{body}

@spec.step("leader-stays")
def leader_stays(old: World, w: World):
    return old.leader is None or w.leader is old.leader
"""

FIRST = "for p in w.ready:\n    w.leader = p\n    return"
DEPENDENT = {
    "first": FIRST,
    "last": "for p in w.ready:\n    w.leader = p",
    "last in a local": "x = None\nfor p in w.ready:\n    x = p\nw.leader = x",
    "push": "for p in w.ready:\n    w.line.push(p)",
    "previous": "x = None\nfor p in Pod:\n    w.peer[p] = x\n    x = p",
    "position": "x = 0\nfor p in Pod:\n    x += 1\n    if p in w.ready and x == 1:\n        w.n = 1",
    "prefix": "for p in Pod:\n    if p not in w.ready:\n        break\n    w.peer[p] = p",
    "count of a prefix": "x = 0\nfor p in Pod:\n    if p in w.ready:\n        break\n    x += 1\nw.n = x",
    "two values": "for p in Pod:\n    w.n = 1 if p in w.ready else 2",
    "another's cell": "for p in Pod:\n    if len(w.ready) > 1:\n        w.ready.discard(p)",
    "two ways out": "for p in Pod:\n    if p in w.ready:\n        return\n    require(False)",
}
INDEPENDENT = {
    "own cell": "for p in w.ready:\n    w.peer[p] = p",
    "flag": "for p in w.ready:\n    w.n = 1",
    "counter": "x = 0\nfor p in w.ready:\n    x += 2\nw.n = x",
    "search": "for p in w.ready:\n    if w.peer[p] is None:\n        return\nw.n = 1",
    "guard": "for p in Pod:\n    require(p in w.ready)\nw.n = 1",
    "nested": "for p in Pod:\n    if any(q is not p for q in w.ready):\n        w.peer[p] = p",
}


def text_of(body):
    return TEMPLATE.format(header=HEADER, body=textwrap.indent(body, "    "))


@pytest.mark.parametrize("name", DEPENDENT | INDEPENDENT)
def test_loops_are_judged_by_their_order(tmp_path, name):
    system = system_of(tmp_path, text_of((DEPENDENT | INDEPENDENT)[name]))
    assert [sort.name for sort in lower(system).asymmetric] == ["Pod"] * (name in DEPENDENT)
    assert_engines_agree(system, z3=False, max_depth=4)


def test_output_names_the_loop_that_turns_symmetry_off(tmp_path, cli):
    text = text_of(FIRST)
    path, line = write_spec(tmp_path, text), text.splitlines().index("    for p in w.ready:") + 1
    reduced, plain = (cli("--spec", path, *flags) for flags in ([], ["--no-symmetry"]))
    assert reduced.status == plain.status == 1
    words = "".join(reduced.out.split())
    assert f"SymmetryisoffforPod:theloopat{path.name}:{line}" in words
    assert "SymmetryisoffforNode" not in words
    # An earlier pod has to arrive after a later one leads.
    assert assert_engines_agree(system_of(tmp_path, text), max_states=200).lengths == {"leader-stays": 4}


# The numbers of mappings and of binary relations on unlabelled points are OEIS A001372 and A000595.
GRAPHS = {
    "mappings": ("dict[Pod, Pod | None]", "w.edges[p] = None if p is q else q", 5, 47),
    "relations": ("dict[Pod, set[Pod]]", "w.edges[p].add(q)", 3, 104),
}


@pytest.mark.parametrize(("annotation", "body", "pods", "classes"), GRAPHS.values(), ids=GRAPHS)
def test_graphs_are_counted_up_to_renaming(tmp_path, annotation, body, pods, classes):
    text = f"""{HEADER}
class World(Record):
    edges: {annotation}

spec = Spec("graphs", World, sizes={{"pods": {pods}}})

@spec.action()
def link(w: World, p: Pod, q: Pod):
    {body}

@spec.always("anything")
def anything(w: World):
    return True
"""
    assert check(system_of(tmp_path, text), Options(engine=Engine.EXPLORE)).counts.states == classes
