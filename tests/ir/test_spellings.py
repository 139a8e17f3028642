"""The other ways in which Python programmers write everyday things."""

import textwrap

import pytest
from random_models import HEADER, system_of
from reference_search import assert_engines_agree

from checker import ModelError
from checker.ir.lower import lower

TEMPLATE = """{header}
from typing import assert_never

WARM = {{Color.RED, Color.GREEN}}
Small = Annotated[int, Range(0, 3)]

class World(Record):
    load: dict[Pod, Small]
    links: dict[Pod, set[Pod]]
    peer: dict[Pod, Pod | None]
    ready: set[Pod]
    ring: dict[Small, bool]
    colors: set[Color]
    seen: set[Small]
    line: Annotated[Queue[Small], Capacity(2, blocks=True)]
    out: Annotated[int, Range(-999, 999, blocks=True)]

spec = Spec("spellings", World, sizes={{"pods": 2, "nodes": 1}})

@spec.environment()
def stir(w: World, p: Pod, up: bool):
    w.load[p] = 3 if up else 1
    w.ready.add(p)
    w.links[p] = w.ready
    w.seen.add(w.load[p])
    w.line.push(w.load[p])

def bump(w):
    w.out += 1
    return w.out

@spec.action()
def act(w: World, p: Pod):
{action}

@spec.always("claim")
def claim(w: World):
    return w.out < 3
"""
SYMMETRIC = [
    "a = set()\nb = a\nfor q in w.ready:\n    a |= w.links[q] - {p}\nw.ready = b",
    "a = set()\nif w.load[p] == 3:\n    return\nb = set()\nfor n in w.line:\n"
    "    w.out += p in a\n    a.add(p)\n    b.update(w.ready)\nw.out += len(b)",
    "w.ready = set().union(*w.links.values()) - set().union(*(w.links[q] for q in Pod if q is p))",
    "w.out = w.ready.issubset(q for q in Pod if w.load[q] > 1) + 2 * w.seen.isdisjoint(n + 2 for n in w.line)",
    "w.out = len([q for q in Pod if w.load[q]]) + 10 * max([n for n in w.line], default=-1)",
    "a = any([bump(w) for n in w.line])\nb = all([bump(w) > 3 for n in w.line])\nw.out += 10 * a + 20 * b",
    "for n in [1, w.load[p]]:\n    w.out += int(n in [0, 3]) + 2 * ((n > 0) ^ (n > 2))",
    "w.out = next((n for n in w.line if n > 1), 7) + 10 * next(n for n in range(4) if n not in w.seen)",
    "w.out = next(n for n in w.line)",
    "a, b = (w.load[p], 1), (3, len(w.line))\nw.out = (a < b) + 2 * (a <= b) + 4 * (a > b) + 8 * (a >= (3, 1, 0))",
    "for i, n in enumerate(sorted(w.seen)):\n    w.seen.discard(3)\n    w.out += (i + 1) * n",
    "for q in list(w.ready):\n    w.ready.discard(q)\nfor n in tuple(w.line):\n    w.out += n * w.line.pop(-1)",
    "for i, n in enumerate(w.line):\n    if n == 3:\n        del w.line[i]\n        break\n    w.out += n",
    "w.out = sum(c in w.colors for c in WARM)\nw.colors = WARM",
    "w.load = {q: w.load[p] - w.load[q] for q in Pod}\nw.links = {q: set() for q in w.links}",
    "w.ring = {i: not w.ring[(i - 1) % 4] and i != w.load[p] for i in range(4)}",
    "bump(w) if p in w.ready else None",
    "if w.load[p] == 1:\n    assert_never(p)",
    "q = p if p in w.ready else None\nw.out = (p in w.load) + 2 * (q not in w.links) + 4 * (None in w.load)",
    "w.out = max(w.line, key=lambda n: -n)",
    "w.out = min(w.line, key=lambda n: n % 2, default=7) + 10 * max(1, w.load[p], 2, key=lambda n: n % 2)",
    "w.out = max((n - 2 for n in w.line if n), key=abs, default=5) + 10 * min(range(4), key=lambda p: -w.ring[p])",
    "w.out = min(enumerate(w.line), key=lambda pair: pair[1], default=(5, 0))[0]",
    "w.out = sum(a * b for a, b in zip(w.line, (1, 10, 100)))",
    "for i, (a, c, b) in enumerate(zip(range(w.load[p]), Color, w.line, strict=False)):\n    w.out += i + a * b",
    "w.out = sum(a * b for a, b in zip(reversed((1, w.load[p])), [3, 5], strict=True))",
    "n = 9\nif (n := bump(w)) > 2 and n < 4:\n    w.out = -n\nelif not (k := (j := n + 1) % 2):\n    w.out += j + k",
    "require((n := w.load[p]) > 1)\nw.out = (k := n + 1) * k",
]
REFUSED = {
    "for n in w.line:\n    if n:\n        w.line.pop()\n        if w.out: continue\n        break": "runs over",
    "for n in w.line:\n    for k in range(2):\n        if n > k: w.line.clear(); break": "runs over",
    "w.out = w.seen.isdisjoint(bump(w) % 2 for n in w.line)": "unfinished",
    "w.out = w.seen.isdisjoint(3 // n for n in w.line)": "unfinished",
    "w.out = next((w.load[q] for q in w.ready - {p}), 0)": "no order",
    "for c in WARM:\n    w.out = int(c is Color.RED)": "no order",
    "w.load = {q: 0 for q in w.ready}": "exactly the keys",
    "w.ring = {i: True for i in range(3)}": "exactly the keys",
    "w.load = {q: bump(w) for q in Pod}": "changes something",
    "w.links = {q: w.links[p] for q in Pod}": "as its items",
    "a = set()\na.add(1)": "member type",
    "a = set(w.ready)\nfor q in Pod:\n    a = a | w.links[q]": r"a \|= ",
    "w.out = max(w.line, key=lambda n: bump(w))": "cannot change anything",
    "w.out = max((p for p in w.line), key=lambda n: n * w.load[p])": "Rename one",
    "w.out = max(w.line, key=lambda n: (n, 1))": "one integer",
    "w.ready.discard(max(w.ready - {p}, key=w.load.get))": "no order",
    "w.out = sum(a for a, b in zip(w.line, Pod))": "loop over the keys",
    "w.out = sum(a * b for a, b in zip(reversed(w.line), (1, 2)))": "loop over the keys",
    "w.out = sum(a * b for a, b in zip(w.line, (1, 2), strict=True))": "fixed lengths",
    "w.out = sum(a * b for a, b in zip((1,), (1, 2), strict=True))": "differ in length",
    "for a, b in zip((1, 2), w.line):\n    w.line.pop()": "runs over",
    "if w.out and (n := w.load[p]):\n    w.out = n": "line of its own",
    "w.out = sum((n := k) for k in w.line)": "line of its own",
    "w.out = len({(p, 1)})": "NamedTuple",
    "w.out = p in w.peer": "is not None",
}


def system(tmp_path, action):
    return system_of(tmp_path, TEMPLATE.format(header=HEADER, action=textwrap.indent(action, "    ")))


@pytest.mark.parametrize("action", SYMMETRIC)
def test_it_means_what_python_does(tmp_path, action):
    model = system(tmp_path, action)
    assert not lower(model).asymmetric
    assert_engines_agree(model, max_depth=3)


@pytest.mark.parametrize(
    "member",
    [
        "next((q for q in w.ready if w.load[q] > 1), None)",
        "max(w.ready, key=lambda q: w.load[q], default=None)",
        "min(w.load, key=w.load.get)",
        "max(w.load.items(), key=lambda pair: pair[1])[0]",
    ],
)
def test_the_first_member_that_fits_costs_symmetry(tmp_path, member):
    model = system(tmp_path, f"w.ready.discard({member})")
    assert lower(model).asymmetric
    assert_engines_agree(model, max_depth=3)


@pytest.mark.parametrize("action", REFUSED)
def test_what_is_not_exact_is_refused(tmp_path, action):
    with pytest.raises(ModelError, match=REFUSED[action]):
        lower(system(tmp_path, action))
