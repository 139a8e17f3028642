"""Unions of messages, sets of them, integer keys and positions in a queue mean the same in all three executions."""

import re
import textwrap

import pytest
from random_models import system_of
from random_models.messages import Messages
from reference_search import assert_engines_agree
from seeding import ROOT

from checker import ModelError
from checker.ir import inferring, places
from checker.ir.builder import Builder
from checker.ir.lower import lower

TEMPLATE = """
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Annotated, NamedTuple

from checker import Capacity, Queue, Range, Record, Sort, Spec, require

class Pod(Sort, size="pods"): ...

Small = Annotated[int, Range(0, 2)]

{head}class Ask{base}:
    pod: Pod
    def weight(self): return 1

{head}class Release{base}:
    pod: Pod
    def weight(self): return 2

{head}class Count{base}:
    n: Small
    ok: bool = True

{head}class Stop{base}: ...

Message = Ask | Release | Count | Stop
{top}

class World(Record):
    hit: bool
{fields}

spec = Spec("messages", World, sizes={{"pods": 2, "top": 2}})

@spec.action()
def act(w: World, p: Pod{more}):
{action}

@spec.always("claim")
def claim(w: World):
    return {claim}
"""
STYLES = {"tuple": {"head": "", "base": "(NamedTuple)"}, "dataclass": {"head": "@dataclass(frozen=True)\n", "base": ""}}
SLOT, SENT = "slot: Message | None", "sent: set[Message]"
LINE = "line: Annotated[Queue[Message], Capacity(2, blocks=True)]"


def text_of(fields, action, claim="not w.hit", top="", more="", style="tuple"):
    fields, action = (textwrap.indent(textwrap.dedent(part).strip(), "    ") for part in (fields, action))
    return TEMPLATE.format(fields=fields, action=action, claim=claim, top=top, more=more, **STYLES[style])


@pytest.fixture
def build(tmp_path):
    return lambda *parts, **named: system_of(tmp_path, text_of(*parts, **named))


def states(system):
    found = assert_engines_agree(system, max_depth=8, max_states=200)
    assert found.complete and not found.raises and not found.lengths
    return found.states_by_depth[-1]


@pytest.mark.parametrize("style", STYLES)
def test_classes_with_equal_items_stay_apart(build, style):
    action = """
        w.sent.add(Ask(p) if asks else Release(p))
        w.hit = Ask(p) == Release(p) or len({Ask(p), Release(p)}) != 2
    """
    assert states(build(SENT, action, more=", asks: bool", style=style)) == 16


@pytest.mark.parametrize("style", STYLES)
def test_a_slot_forgets_what_its_last_message_held(build, style):
    action = """
        match w.slot:
            case None:
                w.slot = Ask(p)
            case Ask(pod) if pod is p:
                w.slot = Release(pod)
            case Ask(pod=pod) | Release(pod):
                w.slot = Count(w.slot.weight(), pod is p)
            case Count(1 | 2 as n, ok=True):
                w.slot = Count(n - 1, False)
            case other:
                w.hit = not isinstance(other, Count | Stop)
                w.slot = Stop()
    """
    # None, two of Ask, two of Release, Count(2, true or false), Count(1, false) and Stop.
    assert states(build(SLOT, action, style=style)) == 9


def test_classes_share_slots(build):
    model = lower(build(LINE, "w.line.push(Ask(p))"))
    assert [var.name for var in model.variables if "items" in var.name] == [
        f"line.items.{slot}" for slot in ("class", "pod", "n", "ok")
    ]


def test_a_test_of_the_class_narrows_a_local(build):
    top = "class Flag(NamedTuple):\n    n: bool"
    action = """
        m = w.slot
        if isinstance(m, Flag):
            w.slot = Count(2 if m.n else 0)
        elif m is not None:
            w.slot = Flag(m.n > 0)
        else:
            w.slot = Flag(True)
    """
    assert states(build("slot: Flag | Count | None", action, top=top)) == 3


def test_a_default_of_another_class_than_the_first(build):
    assert states(build("slot: Message = Count(2)", "w.slot = Ask(p) if isinstance(w.slot, Count) else Count(2)")) == 3


def test_replace_and_constants_of_a_dataclass(build):
    action = "w.slot = FIRST if w.slot is None or w.slot == Count(2) else replace(w.slot, n=w.slot.n + 1)"
    assert states(build("slot: Count | None", action, top="FIRST = Count(0)", style="dataclass")) == 4


def test_a_loop_carries_a_message_out(build):
    action = """
        w.sent.add(Ask(p))
        w.sent.add(Count(1))
        last = None
        for m in w.sent:
            last = m
        w.hit = last != Count(1)
    """
    assert states(build(SENT, action)) == 4


def test_a_capture_in_a_loop_outlives_it(build):
    action = """
        w.sent.add(Count(2))
        n = 0
        for m in w.sent:
            match m:
                case Count(n):
                    pass
        w.hit = n != 2
    """
    assert states(build(SENT, action)) == 2


def test_a_loop_over_a_set_of_messages_keeps_symmetry(build):
    action = """
        w.sent.add(Ask(p))
        for m in w.sent.copy():
            match m:
                case Ask(pod) if pod is not p:
                    w.sent.add(Release(pod))
    """
    system = build(SENT, action, claim="all(Ask(m.pod) in w.sent for m in w.sent if isinstance(m, Release))")
    assert states(system) == 6 and not lower(system).asymmetric


def test_symmetry_of_messages_between_members(tmp_path):
    top = "class Link(NamedTuple):\n    source: Pod\n    yes: bool\n    target: Pod"
    action = "require(p is not q and not any(m.source is p for m in w.sent))\nw.sent.add(Link(p, True, q))"
    system = system_of(tmp_path, text_of("sent: set[Link]", action, top=top, more=", q: Pod"), pods=4)
    assert assert_engines_agree(system, z3=False, max_states=300).states_by_depth[-1] == 4**4


def test_integer_keys_and_members(build):
    fields = 'on: dict[Annotated[int, Range(-1, "top")], bool]\nused: set[Small]'
    claim = "w.used == {i + 1 for i, on in w.on.items() if on} and len(w.on) == 4"
    system = build(fields, "w.on[i - 1] = True\nw.used.add(i)", claim, more=", i: Small")
    assert states(system) == 8 and lower(system).fixed_sizes == {"top"}


def test_positions_in_a_queue(build):
    action = """
        if len(w.line) < 2:
            w.line.push(Ask(p))
        elif w.line[-1] == Stop():
            del w.line[0]
        else:
            w.line[1] = Stop()
    """
    assert states(build(LINE, action)) == 13


@pytest.mark.parametrize(
    ("fields", "action"),
    [
        (SLOT, "w.slot = Count(1) if w.slot is None else Ask(w.slot.pod)"),
        (SLOT, "w.hit = w.slot.weight() > 0"),
        (SLOT + "\n" + LINE, "w.line.push(w.slot)"),
        (SENT, "w.sent.remove(Ask(p))"),
        (SENT + "\nleader: Pod | None", "w.sent |= {Ask(w.leader)}"),
        ("on: dict[Small, bool]\nn: Small", "w.on[w.n - 1] = True"),
        (LINE, "del w.line[0]"),
    ],
)
def test_errors_in_the_model(build, fields, action):
    assert assert_engines_agree(build(fields, action), z3=False).raises


@pytest.mark.parametrize("action", ["w.sent.add(Count(3))", "w.sent.update({Count(3)})", "w.sent = {Count(3)}"])
def test_a_member_outside_its_range_leaves_the_bound(build, action):
    assert assert_engines_agree(build(SENT, action), z3=False).leaves_bound


TWINS = "class One(NamedTuple):\n    ok: bool\nclass Two(NamedTuple):\n    ok: bool"
REFUSED = [
    (SLOT, "w.hit = bool(w.slot)", "", "Stop has no fields, so Python takes it for false"),
    (SLOT, "w.hit = w.slot.pdo is p", "", "Did you mean pod?"),
    (SLOT, "w.hit = w.slot == (p,)", "", "Python takes a Ask for a tuple"),
    (SLOT, "a, b = w.slot", "", "Take it apart with `match`"),
    (SLOT, "match w.slot:\n    case Ask(a, b): pass", "", "gives 2 fields by position, and Ask takes 1"),
    (SLOT, "match w.slot:\n    case {'pod': a}: pass", "", "A `case` takes"),
    (SLOT, "w.slot = One(True)", TWINS, "but got One"),
    ("", "w.hit = (One(True) if w.hit else Two(True)) == One(True)", TWINS, "list both NamedTuples in a union"),
    ("", "w.hit = len({One(True), Two(True)}) > 1", TWINS, "list both NamedTuples in a union"),
    ("", "seen: set[One | Two] = set()", TWINS, "list both NamedTuples in a union"),
    ("n: Small", "seen: set[Count] = set()\nseen.add(Count(w.n + 1))", "", "may not fit the local set"),
    (SENT + "\n" + SLOT, "for m in w.sent.copy():\n    w.slot = m", "", "a local set no order"),
    (SENT, "for m in w.sent:\n    w.sent.discard(m)", "", "changes the set"),
    ("slot: Ask | Release", "pass", "", "has no start value"),
    ("slot: Ask | Pod", "pass", "", "A union is of NamedTuples"),
    ("sent: set[Ask | None]", "pass", "", "never None"),
    ("used: set[Annotated[int, Range(0, 5000)]]", "pass", "", "5,001 possible members here, and the limit is 4,096"),
    ("on: dict[Annotated[int, Range(0, 5000)], bool]", "pass", "", "5,001 keys"),
    ("on: dict[Ask, bool]", "pass", "", "A key is one of those"),
    ("slot: Chain | None", "pass", "class Chain(NamedTuple):\n    rest: 'Chain | None'", "contains itself"),
    ("slot: Odd", "pass", "@dataclass(frozen=True, eq=False)\nclass Odd: ...", "does not have the __eq__"),
    (
        "slot: Odd",
        "pass",
        "@dataclass(frozen=True)\nclass Odd:\n    a: bool = field(compare=False)",
        "not a plain field",
    ),
    ("slot: Odd", "pass", "@dataclass(frozen=True)\nclass Odd:\n    def __post_init__(self): ...", "__post_init__"),
    ("slot: Odd | Stop", "pass", "class Odd(NamedTuple):\n    def __eq__(self, other): ...", "defines __eq__"),
]


@pytest.mark.parametrize(("fields", "action", "top", "message"), REFUSED, ids=[case[-1] for case in REFUSED])
def test_refusals(build, fields, action, top, message):
    with pytest.raises(ModelError, match=re.escape(message)) as caught:
        lower(build(fields, action, top=top))
    assert re.match(r".*spec0\.py:\d+: ", str(caught.value))


def test_the_shape_for_a_message_holds_it(build):
    system = build(SLOT, "pass")
    with system.config.activate():
        builder = Builder(pure=False, sees_transients=True, expects_none=False)
        message = places.read(builder, places.new_local(builder, system.shape.fields["slot"]))
        kept = places.new_local(builder, inferring.shape_for(message))
        places.assign(builder, kept, message)
        assert inferring.shape_for(places.read(builder, kept)) == kept.shape
    assert str(kept.shape) == "Ask | Release | Count | Stop | None"


def test_the_example_in_the_manual(tmp_path):
    example = re.findall(r"```python\n(.*?)```", (ROOT / "docs/messages.md").read_text(), re.DOTALL)[0]
    assert not assert_engines_agree(system_of(tmp_path, example), z3=False).lengths


@pytest.mark.parametrize("seed", range(4))
def test_random_models(tmp_path, seed):
    assert assert_engines_agree(system_of(tmp_path, Messages(seed).source()), z3=False).states_by_depth
