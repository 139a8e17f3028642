"""Dict views, set operators, min and max, ranges and division mean what they do on CPython."""

import textwrap

import pytest
from random_models import HEADER, system_of, write_spec
from reference_search import assert_engines_agree

from checker.engines.proof.unbounded import obstacle
from checker.ir.lower import lower

TEMPLATE = """{header}
WARM = frozenset({{Color.RED, Color.GREEN}})

class World(Record):
    load: dict[Pod, Annotated[int, Range(-3, 3)]]
    ready: set[Pod]
    line: Annotated[Queue[Annotated[int, Range(-3, 3)]], Capacity(2, blocks=True)]
    spent: Annotated[int, Range(0, "budget", blocks=True)]
    out: Annotated[int, Range(-999, 999, blocks=True)]

spec = Spec("everyday", World, sizes={{"pods": 2, "nodes": 1, "budget": 2}})

@spec.environment()
def stir(w: World, p: Pod, up: bool):
    w.load[p] = 3 if up else -2
    w.ready.add(p)
    w.line.push(w.load[p])

@spec.action()
def act(w: World, p: Pod):
{action}

@spec.always("claim")
def claim(w: World):
    return {claim}
"""
SYMMETRIC = [
    "for q, n in w.load.items():\n    w.load[q] = -n",
    "w.out = sum(w.load.values(), 5) + 10 * (3 in w.load.values()) + 100 * len(w.load.keys())",
    "w.out = max(w.load.values()) + 10 * min((w.load[q] for q in w.ready), default=7)",
    "w.out = max(n * 99 + 1 for n in w.load.values()) + min(n * 41 for n in w.load.values())",
    "w.out = max(w.load[q] for q in w.ready)",
    "w.out = min(w.line, default=9) + 10 * max(1, w.load[p], 2) + 100 * all(w.line)",
    "w.out = 7 // (w.load[p] or 1) + 10 * (7 % (w.load[p] or -4)) + 100 * (-5 % len(Pod))",
    "w.out = 6 // w.load[p]",
    "w.out = sum(i * n for i, n in enumerate(reversed(range(w.load[p], 3, 2)), 1))",
    "w.out = sum(range(w.load[p], -3, -2)) + 10 * sum(i * n for i, n in enumerate(w.line))",
    "w.out = w.line[-1] + 10 * w.line[0] if w.line else 0",
    "alias = w.ready\nalias ^= {p}\nw.out = (w.ready < set(Pod)) + 2 * w.ready.isdisjoint({p})",
    "w.ready -= w.ready",
    "a = frozenset(w.ready)\nb = a\nb |= {p}\nw.out = len(a) + 10 * len(b) + 100 * len(WARM - {Color.RED})",
    "a = {p, None}\na ^= w.ready | {None}\nw.out = len(a) + 10 * (a <= w.ready)",
    "found: set[Pod] = set()\nfor q in w.ready:\n    found |= {q} - {p}\nw.ready = found",
]


def text(action, claim="w.out < 3"):
    return TEMPLATE.format(header=HEADER, action=textwrap.indent(action, "    "), claim=claim)


@pytest.mark.parametrize("action", SYMMETRIC)
def test_it_means_what_python_does_and_keeps_symmetry(tmp_path, action):
    system = system_of(tmp_path, text(action))
    assert not lower(system).asymmetric
    assert_engines_agree(system, max_depth=3)


def test_a_wide_generator_that_changes_the_state_runs_once(tmp_path):
    assert_engines_agree(
        system_of(tmp_path, text("w.out = max(50 * w.line.pop() for q in w.ready if w.line)")), max_depth=3
    )


@pytest.mark.parametrize(
    "action",
    [
        "w.out = max(w.spent for q in Pod)",
        "w.out = len(range(w.spent))",
        "n = w.spent + 1\nif w.ready:\n    w.out = 5 // n",
        'w.out = 5 % size("budget")',
    ],
)
def test_no_proof_leaves_open_a_size_that_is_built_in(tmp_path, action):
    assert "`budget`" in obstacle(lower(system_of(tmp_path, text(action))))


@pytest.mark.parametrize(("pick", "status"), [("min", 0), ("max", 1)])
def test_a_proof_can_use_min_and_max(tmp_path, cli, pick, status):
    action = f"w.out = {pick}(w.load.values()) - w.load[p]"
    assert cli("prove", "--spec", write_spec(tmp_path, text(action, "w.out <= 0")))[0] == status
