"""Corners of Python in which the lowering could mean something else than CPython does."""

import textwrap

import pytest
from random_models import HEADER, system_of, write_spec
from reference_search import assert_engines_agree

WORLD = f"""{HEADER}
class World(Record):
    n: Annotated[int, Range(-9, 9, blocks=True)]
    leader: Pod | None
    ready: set[Pod]
    other: set[Pod]
    spare: Entry
    entries: dict[Pod, Entry]
    line: Annotated[Queue[Pod], Capacity(2, blocks=True)]
    touched: Annotated[bool, Transient]

spec = Spec("corner", World, sizes={{"pods": 2, "nodes": 1}})

def bump(w):
    w.n += 1
    return w.n
"""

# Each is the body of an action, with the value that it leaves in `n` on its first step.
CORNERS = {
    "division rounds down": ("w.n = (w.n - 7) // 2", -4),
    "a remainder is not negative": ("w.n = (w.n - 7) % 3", 2),
    "operands go left to right": ("w.n = w.n * 3 + bump(w) * 2 + w.n", 3),
    "+= reads its target first": ("w.n += bump(w) + 1", 2),
    "a chain computes its middle once": ("if 0 < bump(w) < 2: w.n += 4", 5),
    "or stops early": ("if w.n == 0 or bump(w): w.n += 2", 2),
    "any stops early": ("if any(bump(w) == 2 for _ in range(4)): w.n += 4", 6),
    "a name for a record is an alias": ("e = w.entries[p]\ne.on = True\nw.n = w.entries[p].on + 1", 2),
    "a copy is not": ("e = w.entries[p].copy()\ne.on = True\nw.n = w.entries[p].on + 1", 1),
    "assigning a record copies": ("w.spare = w.entries[p]\nw.spare.on = True\nw.n = w.entries[p].on + 1", 1),
    "an alias sees an assignment": ("e = w.spare\nw.spare = Entry(on=True)\nw.n = e.on + 1", 2),
    "assigning a set copies": ("w.other = w.ready\nw.ready.add(p)\nw.n = len(w.other) + 1", 1),
    "sets do not swap": ("w.ready.add(p)\nw.ready, w.other = w.other, w.ready\nw.n = len(w.other) + 1", 1),
    "an alias keeps its key": ("w.leader = p\ne = w.entries[w.leader]\nw.leader = None\ne.on = True\nw.n = 1", 1),
    "a comprehension hides a name": ("x = 5\nw.n = sum(x for x in range(3)) + x", 8),
    "a local outlives a break": ("x = 0\nfor q in Pod:\n    x += 3\n    break\nw.n = x", 3),
    "two names for a local set": ("a: set[Pod] = set()\nb = a\nb.add(p)\nw.n = len(a) + 1", 2),
    "a constant filter": ("a = {q for q in Pod if False}\na.add(p)\nw.n = len(a)", 1),
    "None is in no set": ("w.ready.discard(w.leader)\nw.n = 1 + (w.leader in w.ready)", 1),
    "a queue is first in, first out": ("for q in Pod: w.line.push(q)\nw.n = 1 + (w.line.pop() is p)", 2),
    "a transient starts afresh": ("w.n += 1 + w.touched\nw.touched = True", 1),
    "a key is read only if it is not None": (
        "x = w.leader\nw.n = 1 + (x is not None and w.entries[x if w.n > 0 else p].on)\nw.leader = p",
        1,
    ),
}


@pytest.mark.parametrize(("body", "first"), CORNERS.values(), ids=CORNERS)
def test_engines_follow_python(tmp_path, body, first):
    text = f"""{WORLD}
@spec.action()
def act(w: World, p: Pod):
{textwrap.indent(body, "    ")}

@spec.always("other-value")
def other_value(w: World):
    return w.n != {first}
"""
    assert assert_engines_agree(system_of(tmp_path, text), max_depth=3).lengths == {"other-value": 1}


def test_a_property_at_rest_is_not_run_in_other_states(tmp_path):
    text = f"""{WORLD}
@spec.action()
def elect(w: World, p: Pod):
    require(w.leader is None)
    w.leader = p

@spec.at_rest("leader-on")
def leader_on(w: World):
    return w.entries[w.leader].on
"""
    assert assert_engines_agree(system_of(tmp_path, text)).lengths == {"leader-on": 1}


DOOR = """
from enum import Enum

from statemachine import State, StateMachine

from checker import Lifecycle, Record, Spec, require

class Position(Enum):
    OPEN = "open"
    SHUT = "shut"
    LOCKED = "locked"

class Event(Enum):
    PUSH = "push"
    PULL = "pull"
    TURN = "turn"

class Door(StateMachine):
    open = State(value=Position.OPEN, initial=True)
    shut = State(value=Position.SHUT)
    locked = State(value=Position.LOCKED)
    push = open.to(shut)
    pull = shut.to(open)
    turn = shut.to(locked) | locked.to(shut)

DOOR = Lifecycle(Door, Position, Event)

class World(Record):
    door: Position = DOOR.initial

spec = Spec("door", World, lifecycles=[DOOR])

@spec.environment()
def send(w: World, event: Event):
    require(DOOR.can(w.door, event))
    w.door = DOOR.after(w.door, event)

@spec.step("stays-closed")
def stays_closed(old: World, w: World):
    return not (old.door is Position.LOCKED and w.door is Position.OPEN)
"""


def test_editing_a_transition_changes_the_verdict(tmp_path, cli):
    edited = DOOR.replace("pull = shut.to(open)", "pull = shut.to(open) | locked.to(open)")
    assert cli("--spec", write_spec(tmp_path, DOOR)).status == 0
    assert cli("--spec", write_spec(tmp_path, edited)).status == 1
    assert assert_engines_agree(system_of(tmp_path, edited)).lengths == {"stays-closed": 3}
