"""Ordinary Python at the edge of the language. Each construct must be refused, or mean just what it does in CPython.

In `steps` and `tests`, <T> is a random value of type T, as in `Writer.fill`.
"""

from collections.abc import Sequence
from typing import NamedTuple


class Construct(NamedTuple):
    declarations: str = ""
    # Expressions, of which one is used for its truth.
    tests: Sequence[str] = ()
    # Statements that come before it.
    steps: Sequence[str] = ()
    # Names from `writer.FIELDS`, each with an action that changes it.
    reads: Sequence[str] = ()
    # More fields of the state, more arguments of `Spec`, and definitions that need the spec.
    fields: Sequence[str] = ()
    options: str = ""
    rest: str = ""


def method(name, result, parameters="self", decorator=""):
    return f"    {decorator}\n" * bool(decorator) + f"    def {name}({parameters}):\n        return {result}\n"


def part(body, tests, before="", base="Record"):
    """A record or a named tuple in the state, with more in its class than the field `on`."""
    return Construct(
        f"{before}\nclass Part({base}):\n    on: bool\n{body}",
        tests,
        ["w.part.on = <@bool>" if base == "Record" else "w.part = Part(<@bool>)"],
        fields=["part: Part", "other: Part"],
    )


def mode(body, tests, base="Enum", before=""):
    """An enum in the state, with more in its class than two members."""
    return Construct(
        f"from enum import IntEnum\n{before}\nclass Mode({base}):\n    OFF = 0\n    ON = 1\n{body}",
        tests,
        ["w.mode = Mode.ON if <@bool> else Mode.OFF"],
        fields=["mode: Mode"],
    )


def changes(declarations, tests):
    head = 'from checker import Change\nON, OFF, UNLISTED = Change("on"), Change("off"), Change("unlisted")\n'
    return Construct(head + declarations, tests, options=', changes=[ON, OFF], revisions={"first": [ON]}')


def large(number):
    tests = ["<@int> < BIG", "<@int> >= BIG", "<@int> == BIG", "<@int> + BIG > BIG", "<@int> * BIG > 0"]
    tests += [
        "min(<@int>, BIG) == <@int>",
        "(<@int> - BIG) % 3 == 1",
        "<@int> // abs(BIG) == 0",
        "<@int> % abs(BIG) > 2",
    ]
    tests += ["(BIG if <@int> else 0) > 0", "<@int> in (BIG, 1)", "abs(<@int> - BIG) > 2", "-BIG < <@int>"]
    return Construct(f"BIG = {number}", tests, reads=["level"])


def forgetful(
    body, tests=("helper(w, pod)", "not helper(w, pod)", "helper(w, pod) is None", "helper(w, pod) == False")
):
    return Construct("def helper(w, pod):\n" + body, tests, reads=["ready"])


def noted(body, text, before=""):
    construct = part(body, ["w.part.on"], f"from checker import note\n{before}")
    return construct._replace(steps=[f"note({text})"], reads=["line"])


LIFECYCLE = """
from statemachine import State, StateMachine
from checker import Lifecycle

class Phase(Enum):
    NEW = "new"
    RUNNING = "running"
    DONE = "done"

class Event(Enum):
    START = "start"
    FINISH = "finish"

class Machine(StateMachine):
    new = State(value=Phase.NEW, initial=True)
    running = State(value=Phase.RUNNING{state})
    done = State(value=Phase.DONE, final=True)
    start = new.to(running{start})
    finish = running.to(done)

    def no(self):
        return False

    def veto(self):
        raise ValueError

    def go_on(self):
        self.send("finish")
{body}
JOB = Lifecycle(Machine, Phase, Event)

def really(phase, event):
    machine = Machine() if phase is Phase.NEW else Machine(start_value=phase)
    try:
        machine.send(event.value)
    except Exception:
        return phase
    return machine.current_state_value

# Where the library itself goes from the first state.
STARTED, FINISHED = really(Phase.NEW, Event.START), really(Phase.NEW, Event.FINISH)
"""
FOLLOWS_THE_LIBRARY = """
@spec.action()
def send(w: World, event: Event):
    if JOB.can(w.phase, event):
        w.phase = JOB.after(w.phase, event)

@spec.step("true-as-the-library", on=send)
def as_the_library(old: World, w: World, event: Event):
    return old.phase is not Phase.NEW or w.phase is (STARTED if event is Event.START else FINISHED)
"""


def lifecycle(start="", state="", body=""):
    declarations = LIFECYCLE.format(start=start, state=state, body=body)
    return Construct(declarations, ["w.phase is Phase.DONE"], fields=["phase: Phase"], rest=FOLLOWS_THE_LIBRARY)


TWO_INITIALS = """
@spec.initial
def first(w: World):
    w.one = True

@spec.initial
def second(w: World):
    w.two = True

@spec.always("true-both-ran")
def both_ran(w: World):
    return w.one and w.two
"""

READY = ["w.part.ready"]
GETTER = "class Getter:\n" + method("__get__", "part is not None and part.on", "self, part, owner")
NEGATING = "class Negating(property):\n" + method("__get__", "part is None or not part.on", "self, part, owner")
FUNCTOOLS = "from functools import cached_property, partialmethod, wraps"
WRAPPER = f"""{FUNCTOOLS}
def negated(function):
    @wraps(function)
    def wrapper(self):
        return not function(self)
    return wrapper
"""
TRUTHS = ["w.part", "not w.part", "w.part and <bool>", "w.other or w.part"]
EQUALS = ["w.part == w.other", "w.part != w.other", "w.part in (w.other,)", "w.part == Part(True)"]
MODES = ["w.mode", "not w.mode", "w.mode == Mode.ON", "w.mode != Mode.OFF", "w.mode in (Mode.ON,)"]
HEAVY = ["w.mode.heavy", "Mode.ON.heavy and <@bool>"]
SETS_ON = "        self.on = True\n        return {}\n"
NAMED = "class Base(NamedTuple):\n    on: bool"

EDGES = {
    "descriptors": [
        part(method("ready", "self.on", decorator="@cached_property"), READY, FUNCTOOLS),
        part(method("ready", "not self.on", decorator="@property"), READY),
        part(method("ready", "self.on", decorator="@Negating"), READY, NEGATING),
        part("    ready = Getter()", READY, GETTER),
        part("    ready = Getter()", READY, GETTER, "NamedTuple"),
        part(method("ready", "not on", "on", "@staticmethod"), ["w.part.ready(<@bool>)", "Part.ready(<@bool>)"]),
        part(method("ready", "not on", "cls, on", "@classmethod"), ["w.part.ready(<@bool>)", "Part.ready(<@bool>)"]),
        part(method("ready", "self.on", decorator="@negated"), ["w.part.ready()"], WRAPPER),
        part(method("ready", "self.on"), ["w.part.ready", "w.part.ready()"]),
        part(method("eq", "self.on == x", "self, x") + "    ready = partialmethod(eq, True)", READY, FUNCTOOLS),
    ],
    "special methods": [
        *(part(method("__bool__", "self.on"), TRUTHS, base=base) for base in ("Record", "NamedTuple")),
        *(
            part(method("__len__", "1 if self.on else 0"), [*TRUTHS, "len(w.part) == 1"], base=base)
            for base in ("Record", "NamedTuple")
        ),
        part(method("__eq__", "self.on", "self, other") + "    __hash__ = tuple.__hash__", EQUALS, base="NamedTuple"),
        *(part(method("__ne__", "self.on", "self, other"), EQUALS, base=base) for base in ("Record", "NamedTuple")),
        part(method("__contains__", "self.on", "self, item"), ["False in w.part"], base="NamedTuple"),
        part(
            method("__new__", "Base.__new__(cls, not on)", "cls, on"), ["w.part.on", "Part(<bool>).on"], NAMED, "Base"
        ),
        mode(method("__bool__", "self is Mode.ON"), MODES),
        mode(method("__len__", "self.value"), MODES),
        mode(method("__eq__", "True", "self, other") + "    __hash__ = Enum.__hash__", MODES),
        mode("", [*MODES, "w.mode == 1", "w.mode + 1 == 2"], "IntEnum"),
        mode("", [*MODES, "w.mode == 1"], "int, Enum"),
    ],
    "enum attributes": [
        mode("    def __init__(self, number):\n        self.heavy = number > 0", HEAVY),
        mode("    def __init__(self, number):\n        self.heavy = number > 0\n" + method("heavy", "0"), HEAVY),
        mode("Mode.OFF.heavy, Mode.ON.heavy = False, True", HEAVY),
        mode("Mode.heavy = False\nMode.ON.heavy = True", HEAVY),
        mode(method("heavy", "self is Mode.ON", decorator="@property"), HEAVY),
        mode(method("heavy", "self is Mode.ON", decorator="@cached_property"), HEAVY, before=FUNCTOOLS),
        mode(method("value", "5 if self is Mode.OFF else 0", decorator="@property"), ["w.mode.value > 0"]),
        mode("    UP = 1", ["w.mode is Mode.UP", "w.mode.name == 'ON'", "w.mode._value_ == 1", "w.mode == Mode(1)"]),
    ],
    "changes as values": [
        changes("", [f"{name} {test}" for name in ("ON", "OFF") for test in ("== True", "!= False", "is True")]),
        changes("", ["ON == <@bool>", "<@bool> != OFF", "ON == OFF", "ON is ON", "OFF is None", "ON == Change('on')"]),
        changes("", ["True in (ON, OFF)", "OFF in (ON, OFF)", "<@bool> in (ON,)", "(OFF or ON) == True", "UNLISTED"]),
        changes(
            "BOTH = (ON, OFF)", ["any(c for c in BOTH)", "all(c for c in BOTH)", "BOTH[1]", "BOTH == (True, False)"]
        ),
        changes("BY = {True: ON, False: OFF}", ["BY[<@bool>]", "BY[<@bool>] == True", "BY[False]"]),
        changes("", ["(ON if <@bool> else OFF)", "(ON if <@bool> else OFF) == True", "(<@bool> and ON) is True"]),
    ],
    "large constants": [
        large(number)
        for number in ("2**31", "2**62", "2**63 - 1", "2**63", "-(2**63)", "2**64 - 1", "2**64", "-(2**70)")
    ],
    "forgotten returns": [
        forgetful("    any(p in w.ready for p in Pod)"),
        forgetful("    if pod in w.ready:\n        return True"),
        forgetful("    if pod in w.ready:\n        return\n    return False"),
        forgetful("    for p in w.ready:\n        return False"),
        forgetful("    if w.ready:\n        return len(w.ready)", ["helper(w, pod)", "helper(w, pod) == 0"]),
        forgetful("    if pod in w.ready:\n        return pod", ["helper(w, pod)", "helper(w, pod) is pod"]),
    ],
    "effects in notes": [
        noted("    @property\n    def next(self):\n" + SETS_ON.format(1), text)
        for text in ('f"{w.part.next}"', 'f"{1:{w.part.next}}"', '"id %d" % w.part.next', 'text=f"{w.part.next}"')
    ]
    + [
        noted("    def __str__(self):\n" + SETS_ON.format("''"), 'f"{w.part}"'),
        noted("    def __repr__(self):\n" + SETS_ON.format("''"), 'f"{w.part!r}"'),
        noted("    def __format__(self, how):\n" + SETS_ON.format("''"), 'f"{w.part}"'),
        noted("    @property\n    def next(self):\n        require(self.on)\n        return 1", 'f"{w.part.next}"'),
        noted("", 'f"{w.line.pop() if w.line else None}"'),
        noted("", 'f"{1 // w.hit}"'),
        noted("", 'f"{w.tint.name}"')._replace(reads=["tint"]),
        noted("", 'f"{pod} of {w.line}"'),
    ],
    "sizes read while lowering": [
        Construct(
            "def count():\n    return len(Pod)\nLIMITS = {1: 0, 2: 1, 3: 5}",
            [
                *("len(w.ready) == count()", "len(w.ready) > LIMITS[len(Pod)]", "len(w.ready) * 2 > size('pods')"),
                *("sum(1 for _ in range(len(Pod))) == len(w.ready)", "len(tuple(Pod)) > 2", "len(list(Pod)) > 2"),
                *("(False, True, False, True)[len(Pod)]", "len(Pod) ** 2 > 4", "len(w.ready) % len(Pod) == 1"),
            ],
            reads=["ready"],
        )
    ],
    "None in sets": [
        Construct(
            "", ["<Color> in {w.tint, Color.RED}", "w.tint in {None, Color.RED}", "len({w.tint}) == 1"], (), ["tint"]
        ),
        Construct("", ["None in w.seen", "w.tint in w.seen", "w.tint not in w.seen"], reads=["tint", "seen"]),
        Construct("", ["None in w.ready", "pod in {w.leader}", "w.leader in {pod, None}"], reads=["leader", "ready"]),
        Construct("EARLY = {None, Color.RED}", ["w.tint in EARLY", "w.tint not in EARLY"], reads=["tint"]),
        Construct("", ["len({w.peer[p] for p in Pod}) == 1", "None in {w.peer[p] for p in Pod}"], reads=["peer"]),
        *(Construct("", ["w.seen"], [f"w.seen.{verb}(w.tint)"], ["tint", "seen"]) for verb in ("add", "discard")),
    ],
    "lifecycle options": [
        lifecycle(),
        *(lifecycle(f', {option}="no"') for option in ("cond", "unless", "on")),
        *(lifecycle(f', {option}="veto"') for option in ("validators", "before")),
        *(lifecycle(f', after="{name}"') for name in ("finish", "go_on")),
        lifecycle(', on="finish"'),
        lifecycle(state=', enter="finish"'),
    ],
    "two initials": [Construct(fields=["one: bool", "two: bool"], rest=TWO_INITIALS)],
}
