"""What the language does not support is refused with the file, the line, its text and advice."""

import textwrap

import pytest
from random_models import HEADER, write_spec

MARK = "  # here"
TEMPLATE = """{header}
from enum import StrEnum

from checker import note

class One(StrEnum):
    A = "a"

class Two(StrEnum):
    A = "a"

{top}

class World(Record):
    n: Annotated[int, Range(0, 3)]
    leader: Pod | None
    ready: set[Pod]
    entries: dict[Pod, Entry]
    touched: Annotated[bool, Transient]
{field}

spec = Spec("refused", World, sizes={{"pods": 2, "nodes": 1}})

@spec.action()
def act(w: World, p: Pod):
{action}

@spec.always("claim")
def claim(w: World):
{claim}
    return True

{bottom}
"""

FIRST_OF_LOCAL_SET = """
def first(w):
    for q in w.ready.copy():  # here
        return q
    return None
"""
BAD_DEFAULT = """
class Count(NamedTuple):
    n: Annotated[int, Range(0, 1)] = 5  # here
"""
OTHER_TYPE = """
@spec.step("typed", on=act)  # here
def typed(old: World, w: World, p: Node):
    return True
"""

CASES = [
    ({"action": "while w.n:  # here\n    w.n -= 1"}, "has no bound"),
    ({"action": "try:  # here\n    pass\nfinally:\n    pass"}, "Return an error value"),
    ({"action": "for q in Pod:  # here\n    pass\nelse:\n    pass"}, "Set a flag"),
    ({"action": "x = [p]  # here"}, "Use a tuple"),
    ({"action": "x = lambda: p  # here"}, "with `def`"),
    ({"action": "del w.entries[p]  # here"}, "always has every key"),
    ({"action": "print(p)  # here"}, "can call its own functions"),
    ({"action": "w.n == 1  # here"}, "Did you mean `=`"),
    ({"action": "w.leeder = p  # here"}, "Did you mean leader?"),
    ({"action": "w.n = max(1, 2, key=abs, default=0)  # here"}, "one collection and a default"),
    ({"action": "x = enumerate((1, 2))  # here"}, "where it is looped over"),
    ({"action": "for i, q in enumerate(Pod):  # here\n    pass"}, "on a queue, a tuple or range()"),
    ({"action": "for i in range(0, 3, w.n):  # here\n    pass"}, "a constant other than 0"),
    ({"action": "b = EMPTY\nb |= w.ready  # here", "top": "EMPTY = set()"}, "is a constant"),
    ({"action": "frozenset(w.ready).add(p)  # here"}, "frozen set has no method"),
    ({"action": "w.ready.isdisjoint(q for q in Pod if 1 // w.n)  # here"}, "Write a set comprehension"),
    ({"action": "for q in w.ready | {p}:  # here\n    w.leader = q"}, "Loop over Pod and test"),
    ({"action": "w.n = w.n / 2  # here"}, "Integers have"),
    ({"action": "w.ready += w.ready  # here"}, "Sets have | & - ^"),
    ({"action": "require(p == Color.RED)  # here"}, "values of one type"),
    ({"action": "require(One.A is Two.A)  # here"}, "values of one type"),
    ({"action": "require(w.entries[p])  # here"}, "Test one of its fields"),
    ({"action": "for i in range(w.n * 10_000):  # here\n    pass"}, "loop to a constant"),
    ({"action": "for q in w.ready:  # here\n    w.ready.discard(q)"}, "Loop over list(...)"),
    ({"action": "if w.n:\n    x = 1\nw.n = x  # here"}, "a value on every path"),
    ({"action": "act(w, p)  # here"}, "Use a `for` loop"),
    ({"action": "note(text=w.ready.add(p))  # here"}, "a line of its own"),
    ({"action": "w.leader = first(w)", "top": FIRST_OF_LOCAL_SET}, "a local set no order"),
    ({"action": "a = b = set()\nc: set[Pod] = a\nc.add(p)  # here"}, "found: set[Pod] = set()"),
    ({"field": "odd: Odd", "top": "class Odd(Record):  # here\n    def __setattr__(self, *_): ..."}, "Remove it"),
    ({"claim": "w.n = 1  # here"}, "record.copy()"),
    ({"claim": "require(w.n)  # here"}, "Return True where"),
    ({"claim": "x = w.touched  # here"}, "in a step property"),
    ({"field": "count: int  # here"}, "Range(0, 3)"),
    ({"field": "name: str  # here"}, "Use bool, an Enum"),
    ({"field": "owner: Pod  # here"}, "`Pod | None`"),
    ({"field": "line: Queue[Pod]  # here"}, "Capacity(3)"),
    ({"field": "count: Count", "top": BAD_DEFAULT}, "out of range"),
    ({"bottom": OTHER_TYPE}, "Give both one annotation"),
]


@pytest.mark.parametrize(("parts", "advice"), CASES, ids=[advice for _, advice in CASES])
def test_refusal(tmp_path, cli, parts, advice):
    nested = {name: textwrap.indent(parts.get(name, "pass"), "    ") for name in ("field", "action", "claim")}
    text = TEMPLATE.format(header=HEADER, top=parts.get("top", ""), bottom=parts.get("bottom", ""), **nested)
    [(number, line)] = [(n, line) for n, line in enumerate(text.splitlines(), 1) if line.endswith(MARK)]
    path = write_spec(tmp_path, text)
    status, out, err = cli("--spec", path)
    assert (status, out) == (2, "")
    assert err.startswith(f"error: {path}:{number}: ")
    assert err.splitlines()[1].strip() == line.strip()
    assert advice in err
