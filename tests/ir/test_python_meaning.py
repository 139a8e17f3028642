"""Python at the edge of the language either means what it does on CPython, or is refused at its line."""

import importlib
import linecache
import textwrap

import pytest
from random_models import HEADER, system_of, write_spec
from reference_search import assert_engines_agree

from checker import ModelError
from checker.engines.proof.unbounded import obstacle
from checker.ir.lower import lower

TEMPLATE = """{header}
import collections, enum, functools
from dataclasses import dataclass

from checker import Change, note

BUG, OTHER = Change("bug"), Change("other")
HUGE = 2**64 - 1

{top}

class World(Record):
    n: Annotated[int, Range(0, 2)]
    color: Color | None
    hit: bool
{world}

spec = Spec("edge", World, sizes={{"pods": 2, "nodes": 1}}, changes=[BUG])

@spec.environment()
def stir(w: World, n: Annotated[int, Range(0, 2)], color: Color | None):
    w.n, w.color, w.hit = n, color, False

@spec.action()
def act(w: World, c: Color):
{action}

@spec.always("never-hit")
def never_hit(w: World):
    return not w.hit
"""


def model(action, top="", world="pass"):
    world, action = (textwrap.indent(text, "    ") for text in (world, action))
    return TEMPLATE.format(header=HEADER, top=top, world=world, action=action)


def method(name, body, parameters="self", decorator="", indent="    "):
    return textwrap.indent(f"{decorator}\ndef {name}({parameters}):\n    {body}\n", indent)


def on_world(name, body, decorator="@property", parameters="self"):
    return method(name, body, parameters, decorator, indent="")


REPLY = "class Reply(NamedTuple):\n    ok: bool\n"
SUBCLASS = REPLY + "class Sub(Reply):\n"
LEVEL = "class Level(Enum):\n    LOW = 0\n    HIGH = 1\n"
LEVEL_FIELD, PICK_LEVEL = "level: Level", "w.level = Level.HIGH if w.n else Level.LOW\n"
SEEN_BEFORE = """
seen: set[Color] = set()
for pod in Pod:
    w.hit = w.color in seen
    seen.add(w.color)
"""
EVERY_CASE = """
def after(color) -> Color:
    match color:
        case Color.RED | Color.GREEN:
            return Color.BLUE
        case Color.BLUE:
            return Color.RED
"""

EXACT = {
    "tuple-bool": ("w.hit = not Reply(w.n > 0)", REPLY + method("__bool__", "return self.ok")),
    "record-bool": ("w.hit = not w", "", on_world("__bool__", "return self.n == 1", "")),
    "enum-bool": (PICK_LEVEL + "w.hit = not w.level", LEVEL + method("__bool__", "return self.value > 0"), LEVEL_FIELD),
    "int-enum": (PICK_LEVEL + "w.hit = not w.level", LEVEL.replace("Enum", "enum.IntEnum"), LEVEL_FIELD),
    "member-attribute": (
        PICK_LEVEL + "w.hit = w.level.urgent",
        LEVEL + "Level.urgent = False\nLevel.HIGH.urgent = True",
        LEVEL_FIELD,
    ),
    "member-init": (
        PICK_LEVEL + "w.hit = w.level.twice == 2",
        LEVEL + method("__init__", "self.twice = 2 * value", "self, value"),
        LEVEL_FIELD,
    ),
    "own-value": (
        PICK_LEVEL + "w.hit = w.level.value == 7",
        LEVEL + method("value", "return 7", decorator="@property"),
        LEVEL_FIELD,
    ),
    "tuple-member": (
        PICK_LEVEL + "w.hit = w.level is Level.HIGH and Level.HIGH[0] == 1",
        "class Level(tuple, Enum):\n    LOW = (0, 0)\n    HIGH = (1, 0)",
        LEVEL_FIELD,
    ),
    "shadowed-field": ("w.hit = Sub(False).ok", SUBCLASS + method("ok", "return True", decorator="@property")),
    "classmethod": ("w.hit = w.big(w.n)", "", on_world("big", "return n > 1", "@classmethod", "cls, n")),
    "staticmethod": ("w.hit = w.big(w.n)", "", on_world("big", "return n > 1", "@staticmethod", "n")),
    "cached-constant": (
        "w.hit = w.n == LIMITS.top",
        "class Limits:" + method("top", "return 2", decorator="\n@functools.cached_property") + "LIMITS = Limits()",
    ),
    "full-defaultdict": ("w.hit = T[c] == w.n", "T = collections.defaultdict(int, {c: c.value for c in Color})"),
    "huge": ("w.hit = -HUGE < min(w.n, HUGE) < HUGE - 1 and w.n != HUGE + 2 and w.n not in (HUGE + 1, 2)",),
    "sixty-three-bits": ("w.hit = LOW < w.n < HIGH and w.n != WRAPS", "LOW, HIGH, WRAPS = -2**63, 2**63 - 1, 2**32"),
    "changes-in-a-table": ("w.hit = any(T[change] == w.n for change in T if not change)", "T = {BUG: 1, OTHER: 2}"),
    "keyword-require": ("require(condition=w.n == 1)\nw.hit = True",),
    "every-case": ("w.hit = after(c) is w.color", EVERY_CASE),
    "unused-result": ("mark(w)", "def mark(w) -> bool:\n    w.hit = True"),
    "none-in-literal": ("w.hit = None in {w.color, Color.RED} and c not in {None, w.color}",),
    "none-counted": ("s = {w.color for pod in Pod}\ns.add(c)\nw.hit = len(s) == 2",),
    "none-is-true": ("s = {w.color}\nt = s.copy()\ns.discard(None)\nw.hit = bool(t) and s != t",),
    "none-visited": ("w.hit = any(color is None for color in {c, w.color})",),
    "none-seen-before": (SEEN_BEFORE,),
    "bound-method": ("w.hit = big(w.n)", "class Rule:" + method("big", "return n > 1", "self, n") + "big = Rule().big"),
    "note-names-a-field": (
        'note(f"{w.reply.ok}")\nw.hit = True',
        REPLY,
        "reply: Reply" + on_world("ok", "self.n = 0", ""),
    ),
    "wide-sum": ("w.hit = sum(w.n * GIGABYTES for pod in Pod) == 4 * GIGABYTES", "GIGABYTES = 2**32"),
    "assert-disables": ("assert w.n, w.why\nw.hit = True", "", on_world("why", "require(False)")),
    "raise-disables": ("if w.n: raise ValueError(f'{w.why}')\nw.hit = True", "", on_world("why", "require(False)")),
    "pure-note": (
        'note(f"{w.label} {c.name:>8}" + "!")\nw.hit = True',
        "",
        on_world("label", 'parts = []; parts.append(str(self.n)); return ", ".join(parts)'),
    ),
}


@pytest.mark.parametrize("name", EXACT)
def test_it_means_what_it_does_on_cpython(tmp_path, name):
    system = system_of(tmp_path, model(*EXACT[name]))
    expected = assert_engines_agree(
        system, z3=name in ("huge", "wide-sum", "sixty-three-bits", "none-seen-before"), max_depth=3
    )
    assert "never-hit" in expected.lengths


HERE = "  # here"
EFFECT = "self.hit = True; return 'text'"
ALWAYS_EQUAL = method("__eq__", "return True", "self, other") + method("__hash__", "return 0")
CACHED_SIZE = "pods = functools.cache(lambda: len(Pod))\n"
DESCRIPTOR = "class Lazy:" + method("__get__", "return False", "self, owner, cls", "\n")
REFUSED = {
    "cached-property": (
        "plain @property",
        "w.hit = not w.up",
        "",
        on_world("up", "pass", "@functools.cached_property"),
    ),
    "descriptor": ("plain @property", "w.hit = not w.up", DESCRIPTOR, "up = Lazy()"),
    "cached-getter": ("no decorator", "w.hit = w.up", "", on_world("up", "pass", "@property\n@functools.cache")),
    "cached-size": (
        "is not a constant",
        "w.hit = LIMITS.top > 2",
        "class Limits:"
        + method("top", "return len(Pod)", decorator="\n@functools.cached_property")
        + "LIMITS = Limits()",
    ),
    "unsteady": (
        "has an effect",
        "w.hit = IDS.next > 2",
        "N = iter(range(9))\nclass Ids:" + method("__getattr__", "return next(N)", "self, name", "\n") + "IDS = Ids()",
    ),
    "clock": (
        "another value each time",
        "w.hit = CLOCK.now > 2",
        "N = iter(range(9))\nclass Clock:"
        + method("__getattr__", "return N.__next__()", "self, name")
        + "CLOCK = Clock()",
    ),
    "counting-bool": (
        "has an effect",
        "w.hit = bool(LATER)",
        "class Later:\n    n = 0" + method("__bool__", "self.n += 1; return self.n > 9") + "LATER = Later()",
    ),
    "note-typo": ("Did you mean color", 'note(f"{w.colour}")'),
    "tuple-len": ("defines __len__", "w.hit = not Reply(True)", REPLY + method("__len__", "return 0")),
    "tuple-eq": ("defines __eq__", "w.hit = Reply(True) in (Reply(False),)", REPLY + ALWAYS_EQUAL),
    "nested-eq": ("defines __eq__", "w.hit = w == w.copy()", REPLY + ALWAYS_EQUAL, "reply: Reply"),
    "tuple-contains": ("__contains__", "w.hit = True in Reply(False)", REPLY + method("__contains__", "return True")),
    "tuple-iter": ("defines __iter__", "(w.hit,) = Reply(False)", REPLY + method("__iter__", "yield True")),
    "tuple-getitem": ("__getitem__", "w.hit = Reply(False)[0]", REPLY + method("__getitem__", "return True")),
    "tuple-new": ("defines __new__", "w.hit = Sub(False).ok", SUBCLASS + method("__new__", "pass", "cls, ok")),
    "tuple-replace": ("_replace", "Sub(False)._replace(ok=True)", SUBCLASS + method("_replace", "pass", "self, ok")),
    "enum-eq": ("defines __eq__", "pass", LEVEL.replace(":", ":" + HERE) + ALWAYS_EQUAL, LEVEL_FIELD),
    "sort-bool": (
        "defines __bool__",
        "pass",
        f"class Job(Sort, size='pods'):{HERE}" + method("__bool__", "return False"),
        "job: Job | None",
    ),
    "record-new": ("defines __new__", "pass", f"class One(Record):{HERE}" + method("__new__", "pass"), "one: One"),
    "defaultdict": ("every key", "w.hit = T[c] == 0", "T = collections.defaultdict(int)"),
    "dict-subclass": ("__contains__", "w.hit = c in T", "class D(dict):" + method("__contains__", "pass") + "T = D()"),
    "change-equal": ("Change is compared", "w.hit = BUG == True"),
    "changes-equal": ("Change is compared", "w.hit = BUG != OTHER"),
    "change-in": ("Change is compared", "w.hit = True in (BUG, OTHER)"),
    "change-as-key": ("Change is compared", "w.n = T[BUG]", "T = {True: 1, False: 0}"),
    "changes-in-a-list": ("Change is compared", "w.hit = ON == ALL", "ON, ALL = [BUG], [True]"),
    "changes-as-truth": ("even if all are off", "require((BUG, OTHER))"),
    "huge-choice": ("beyond 64 bits", "w.hit = (HUGE if w.n else 0) > 1"),
    "huge-divisor": ("64 bits", "w.hit = w.n % HUGE == 1"),
    "huge-range": ("at most", "w.hit = w.n in range(HUGE)"),
    "bare-return": ("without returning", "w.hit = not lost(w)", "def lost(w):\n    return"),
    "huge-term": ("larger unit", "w.hit = sum(HUGE for pod in Pod) > 1"),
    "no-return": ("returning a bool", "w.hit = not lost(w)", f"def lost(w) -> bool:{HERE}\n    bool(w.n)"),
    "no-return-when-off": ("returning a bool", "w.hit = not f(w)", f"def f(w) -> bool:{HERE}\n    if BUG: return True"),
    "no-annotation": ("without returning", "w.hit = not lost(w)", "def lost(w):\n    bool(w.n)"),
    "missing-case": (
        "returning a Color",
        "w.hit = after(c) is c",
        EVERY_CASE.replace(" | Color.GREEN", "").replace("-> Color:", "-> Color:" + HERE),
    ),
    "note-property": ("has an effect", 'note(f"{w.label}")', "", on_world("label", EFFECT)),
    "note-format": ("has an effect", 'note(f"{w}")', "", on_world("__repr__", EFFECT, "")),
    "note-indirect": (
        "has an effect",
        'note("%s" % w.label)',
        "def check(w):\n    require(w.n)",
        on_world("label", "return check(self)"),
    ),
    "sort-members": ("not a constant", "w.hit = len(Pod._members) > 2"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_at_its_line(tmp_path, name):
    words, action, *others = REFUSED[name]
    text = model(action if HERE in "".join(others) else action + HERE, *others)
    [line] = [number for number, line in enumerate(text.splitlines(), 1) if line.endswith(HERE)]
    with pytest.raises(ModelError, match=rf"(?s)spec0\.py:{line}: .*{words}"):
        lower(system_of(tmp_path, text))


@pytest.mark.parametrize(
    ("action", "raises"),
    [
        ('note(f"{w.color.value}")', True),
        ('note("it is " + w.color.name)', True),
        ('note(f"{1 / w.n:.1f}")', True),
        ("note(w.color.name if w.n else 'none')", True),
        ('for pod in Pod:\n    note(f"{NEXT[w.color]}")', True),
        ("note(w.color.name if w.color else 'none')", False),
        ('note(f"{2 // w.n if w.n else 0}" + "%d" % w.n)', False),
    ],
)
def test_an_error_in_a_note_is_an_error_in_the_model(tmp_path, action, raises):
    assert assert_engines_agree(system_of(tmp_path, model(action)), z3=False).raises is raises


def test_a_note_does_not_turn_symmetry_off(tmp_path):
    action = 'for pod in Pod:\n    require(w.color is not None)\n    note(f"{w.color.value}")'
    assert not lower(system_of(tmp_path, model(action))).asymmetric


@pytest.mark.parametrize(
    "parts",
    [
        ("w.hit = bool(MANY)", "class Many:" + method("__bool__", "return len(Pod) > 2") + "MANY = Many()"),
        ("w.hit = MANY == 3", "class Many:" + method("__eq__", "return len(Pod) == n", "self, n") + "MANY = Many()"),
        ("w.hit = Level.LOW.many", LEVEL + method("many", "return len(Pod) > 2", decorator="@enum.property")),
        ("w.hit = not w.level", LEVEL + method("__bool__", "return len(Pod) < 3"), LEVEL_FIELD),
        ("w.hit = not w.level", CACHED_SIZE + LEVEL + method("__bool__", "return pods() < 3"), LEVEL_FIELD),
        ("w.hit = w.spare > 2", "", 'spare: "Annotated[int, Range(0, len(Pod))]"'),
    ],
)
def test_a_size_that_cpython_reads_is_not_left_open_in_a_proof(tmp_path, parts):
    system = system_of(tmp_path, model(*parts))
    list(system.steps(system.initial()))  # fills any cache
    assert "`pods`" in obstacle(lower(system))


def test_a_module_that_was_edited_after_its_import_is_refused(tmp_path, tmp_path_factory, monkeypatch):
    helper = tmp_path_factory.mktemp("elsewhere") / "edited_helper.py"
    helper.write_text("def is_big(n):\n    return n > 1\n")
    monkeypatch.syspath_prepend(helper.parent)
    importlib.invalidate_caches()
    system = system_of(tmp_path, model("w.hit = is_big(w.n)", "from edited_helper import is_big"))
    helper.write_text("def is_big(n):\n    # Only the positions differ.\n    return n>1\n")
    linecache.checkcache()
    lower(system)
    helper.write_text("def is_big(n):\n    return n > 10\n")
    linecache.checkcache()
    with pytest.raises(ModelError, match=r"edited_helper\.py:1: the source of is_big is not the code"):
        lower(system)


MACHINE = """
from enum import Enum
from statemachine import State, StateMachine
from checker import Lifecycle

Phase = Enum("Phase", "NEW RUNNING DONE")
Event = Enum("Event", {{"START": "start", "FINISH": "finish"}})

class Machine(StateMachine):
    new = State(value=Phase.NEW, initial=True)
    running = State(value=Phase.RUNNING{state})
    done = State(value=Phase.DONE, final=True)
    start = new.to(running{transition})
    finish = running.to(done)
{body}
    def log(self):
        self.timer.start()
    def go_on(self):
        self.send("finish")

Lifecycle(Machine, Phase, Event)
"""


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"transition": ', after="finish"'}, "sends the event 'finish'"),
        ({"transition": ', validators="log"'}, "a validator"),
        ({"transition": ', on="go_on"'}, "sends an event"),
        ({"transition": ", before=lambda machine: machine.finish()"}, "sends an event"),
        ({"state": ', enter="finish"'}, "sends the event 'finish'"),
        ({"state": ', invoke="log"'}, "invokes work"),
        ({"body": method("on_enter_running", "self.go_on()")}, "sends an event"),
        ({"body": method("chain", "self.finish()", decorator="@start.after")}, "sends an event"),
        ({"body": method("before_start", "raise ValueError")}, "by raising"),
        ({"transition": ', after="log"', "body": method("on_exit_new", "self.log()")}, "defines no spec"),
    ],
)
def test_only_a_callback_that_changes_where_the_machine_goes_is_refused(tmp_path, cli, parts, words):
    text = MACHINE.format(**{"state": "", "transition": "", "body": ""} | parts)
    status, _, err = cli("--spec", write_spec(tmp_path, text))
    assert status == 2
    assert words in err
