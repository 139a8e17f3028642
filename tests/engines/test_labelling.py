"""States whose members tie get one representative for each class, and no more than one."""

import itertools
import random

import pytest
from random_models import HEADER, system_of
from reference_search import frozen

from checker.engines.native import symmetry
from checker.engines.native.program import Program
from checker.ir.lower import lower
from checker.runs.checking import Engine, Options, check

TEMPLATE = """{header}
class World(Record):
    {fields}

spec = Spec("ties", World, sizes={sizes})

@spec.action()
def link(w: World, {parameters}):
    {body}

@spec.always("anything")
def anything(w: World):
    return True
"""
PEER, PEERS = "peer: dict[Pod, Pod | None]", "peers: dict[Pod, set[Pod]]"
TWO_SORTS = "node: dict[Pod, Node | None]; pod: dict[Node, Pod | None]"
SORTED_ROWS = "source: dict[Pod, Node | None]; target: dict[Pod, Node | None]"
FREE = "w.peer[p] is None and w.peer[q] is None"


def system_with(folder, fields, parameters="p: Pod", body="pass", **sizes):
    return system_of(
        folder, TEMPLATE.format(header=HEADER, fields=fields, sizes=sizes, parameters=parameters, body=body)
    )


# The numbers are those of unlabelled graphs, mappings and binary matrices (OEIS A000088, A001372 and A028657),
# and of partitions: 14 has 135.
FAMILIES = {
    "pairs": (PEER, "q: Pod", f"require(p is not q and {FREE}); w.peer[p] = q; w.peer[q] = p", {"pods": 16}, 9),
    "graphs": (PEERS, "q: Pod", "require(p is not q); w.peers[p].add(q); w.peers[q].add(p)", {"pods": 7}, 1044),
    "mappings": (PEER, "q: Pod", "w.peer[p] = None if p is q else q", {"pods": 8}, 951),
    "matrices": (
        "on: dict[Pod, set[Node]]; at: Pod | None",
        "n: Node",
        "w.on[p].add(n)",
        {"pods": 5, "nodes": 5},
        5624,
    ),
    "chains": (
        PEER + "; tail: set[Pod]",
        "q: Pod",
        f"require(p is not q and {FREE} and q not in w.tail); w.peer[p] = q; w.tail.add(q)",
        {"pods": 14},
        135,
    ),
}


@pytest.mark.parametrize(("fields", "other", "body", "sizes", "classes"), FAMILIES.values(), ids=FAMILIES)
def test_known_numbers_of_classes(tmp_path, fields, other, body, sizes, classes):
    system = system_with(tmp_path, fields, f"p: Pod, {other}", body, **sizes)
    assert check(system, Options(engine=Engine.EXPLORE)).counts.states == classes


def keys_and_sorts(system):
    model = lower(system)
    program = Program(model, list(model.sorts))
    return lambda state: program.key(state, True), {sort.name: list(sort.members) for sort in model.sorts}


def shuffled(chance, members):
    return chance.sample(members, len(members))


@pytest.mark.parametrize("fields", [TWO_SORTS, SORTED_ROWS, PEERS + "; node: dict[Pod, Node | None]"])
def test_keys_agree_with_trying_every_renaming(tmp_path, monkeypatch, fields):
    monkeypatch.setattr(symmetry, "_FEW_ORDERS", 1)
    system, chance = system_with(tmp_path, fields, pods=4, nodes=3), random.Random(0)
    key, sorts = keys_and_sorts(system)
    pods, nodes = sorts["Pod"], sorts["Node"]
    orders = itertools.product(itertools.permutations(pods), itertools.permutations(nodes))
    renamings = [dict(zip(pods + nodes, one + other, strict=True)) for one, other in orders]
    class_of, pairs = {}, set()
    for _ in range(300):
        state = system.initial()
        for name in state._shape.fields:
            cells, values = getattr(state, name), shuffled(chance, pods if name in ("pod", "peers") else [*nodes, None])
            for member, value in zip(list(cells), values, strict=False):
                cells[member] = {value} if name == "peers" else value
        if frozen(state, {}) not in class_of:
            class_of |= dict.fromkeys((frozen(state, renaming) for renaming in renamings), len(class_of))
        pairs.add((key(state), class_of[frozen(state, {})]))
    assert len({key for key, _ in pairs}) == len({number for _, number in pairs}) == len(pairs) > 1


def rings(*lengths):
    starts = itertools.accumulate(lengths, initial=0)
    return [
        (start + n, start + (n + 1) % size) for start, size in zip(starts, lengths, strict=False) for n in range(size)
    ]


def torus(*offsets):
    return [(4 * x + y, (x + dx) % 4 * 4 + (y + dy) % 4) for x in range(4) for y in range(4) for dx, dy in offsets]


def test_graphs_that_refinement_cannot_tell_apart(tmp_path):
    """The two on a torus are the Shrikhande graph and the rook's graph, which are strongly regular and alike."""
    shrikhande, rook = torus((0, 1), (1, 0), (1, 1)), torus((0, 1), (1, 0), (0, 2), (2, 0))
    graphs = [rings(32), rings(16, 16), rings(*[4] * 8), rings(3, 3, 4, 4, 5, 6, 7), rings(3, 3, 3, 5, 5, 6, 7)]
    for one, other in itertools.combinations_with_replacement((shrikhande, rook), 2):
        graphs.append(one + [(a + 16, b + 16) for a, b in other])
    system, chance = system_with(tmp_path, PEERS, pods=32), random.Random(0)
    key, sorts = keys_and_sorts(system)

    def renamed(edges):
        state, pods = system.initial(), shuffled(chance, sorts["Pod"])
        for a, b in edges:
            state.peers[pods[a]].add(pods[b])
            state.peers[pods[b]].add(pods[a])
        return state

    keys = [{key(renamed(edges)) for _ in range(3)} for edges in graphs]
    assert list(map(len, keys)) == [1] * len(graphs)
    assert len(set.union(*keys)) == len(graphs)


def test_the_search_for_an_order_can_be_stopped(tmp_path):
    system, chance = system_with(tmp_path, PEER, pods=8), random.Random(0)
    model = lower(system)
    program, states = Program(model, list(model.sorts)), [system.initial() for _ in range(5)]
    for state in states:
        pods = shuffled(chance, list(state.peer))
        for one, other in rings(8):
            state.peer[pods[one]] = pods[other]
    with program.stopping():
        assert len({program.key(state, True) for state in states}) > 1
    assert len({program.key(state, True) for state in states}) == 1
