"""Random specs with processes. Each has a twin that plain CPython can run as generators: see `process_reference.py`.

The two differ only where a line is written «for the spec¦for the twin»: in the heads of loops, and in decorators.
"""

import random
import re
from contextlib import contextmanager

from random_models.writer import indented, joined

HEADER = """\
from enum import Enum
from typing import Annotated, NamedTuple

from checker import Change, Range, Record, Sort, Spec, require
from checker.process import Channel, Mutex, RWMutex, Returning, Steps
from checker.process import atomically, choose, go, hurry, in_order, is_at, is_blocked, is_running

FIX = Change("fix")
Small = Annotated[int, Range(0, 2)]

class Node(Sort, size="nodes"): ...

class Color(Enum):
    RED = 1
    GREEN = 2

class Put(NamedTuple):
    node: Node
    amount: Small

class Stop(NamedTuple): ...

class Mail(Channel[Put | Stop], capacity={capacity}): ...

class Tally(Record):
    count: Small
    seen: set[Node]

class Cell(Record):
    lock: Mutex
    level: Small

    def bump(self, by: int = 1) -> Returning[int]:
        yield self.lock.lock()
        try:
            before = self.level
            yield "the cell is half done"
            self.level = (before + by) % 3
            return before
        finally:
            self.lock.unlock()

class World(Record):
    flag: bool
    level: Small
    color: Color
    owner: Node | None
    seen: set[Node]
    cells: dict[Node, Cell]
    slots: dict[Annotated[int, Range(1, 3)], Tally]
    table: RWMutex
    mail: Mail
    started: Small

spec = Spec("random", World, sizes={{"nodes": {nodes}}}, changes=[FIX], revisions={{"default": {changes}}})
"""

SWEEPER = """\
«@spec.process()¦@process(is_eager=True)»
def sweeper(w: World) -> Steps:
    turns = 0
    while True:
        yield "sweep"
        require(w.flag)
        turns = (turns + 1) % 3
        w.level, w.flag = turns, False

def pick(w: World) -> Returning[Color]:
    yield
    color = choose(Color)
    yield
    w.flag = color is w.color
    return color
"""

# For each local: how it starts, what can be done with it, and its expressions by type.
LOCALS = {
    "n": (["n = 0"], ["n = <int>", "n = (n + 1) % 3"], {"int": ["n"]}),
    "b": (["b = False"], ["b = <bool>", "b = not b"], {"bool": ["b"]}),
    "c": (["c = Color.GREEN"], ["c = w.color", "c, w.color = w.color, c"], {"bool": ["(c is w.color)"]}),
    "o": (
        ["o = None"],
        ["o = w.owner", "o = <node>", "o = None", "w.owner = o"],
        {"bool": ["(o is None)", "(o is me)"], "node": ["(o or me)"]},
    ),
    "m": (
        ["m = Stop()"],
        ["m = Put(<node>, <int>)", "m = Stop()"],
        {"bool": ["isinstance(m, Put)", "(m == Put(me, 1))"]},
    ),
    "t": (["t = (1, me)"], ["t = (<int>, <node>)", "w.level, w.owner = t"], {"int": ["t[0]"], "node": ["t[1]"]}),
    "s": (
        ["s: set[Node] = set()", "same = s"],
        ["s.add(<node>)", "same.add(<node>)", "same.discard(<node>)", "w.seen = s"],
        {"bool": ["(<node> in s)", "bool(same)", "any(w.cells[x].level for x in s)"]},
    ),
    "r": (
        ["r = Tally()"],
        ["r.count = <int>", "r.seen.add(<node>)", "w.slots[<int> + 1] = r"],
        {"int": ["r.count"], "bool": ["(<node> in r.seen)"]},
    ),
    "p": (["p = w.cells[me]"], ["p = w.cells[<node>]", "p.level = <int>"], {"int": ["p.level"]}),
    "q": (
        ["q = w.slots[2].seen"],
        ["q = w.slots[<int> + 1].seen", "q.add(<node>)"],
        {"bool": ["(<node> in q)"]},
    ),
}
EFFECTS = ["w.flag = <bool>", "w.level = <int>", "w.level = <int>", "w.owner = <node>", "w.seen.add(<node>)"]
VALUES = {
    "int": ["1", "2", "w.level", "((<int> + 1) % 3)", "w.cells[<node>].level"],
    "bool": ["w.flag", "(not w.flag)", "(<int> == 1)", "(<int> < <int>)", "(<node> in w.seen)"],
    "node": ["me", "(w.owner or me)"],
}
QUESTIONS = ['is_at(w, first, "one")', "is_running(w, child)", "is_running(w, first, me)", "bool(FIX)"]
PAUSES = ["yield", "yield", 'yield "one"', 'yield "two"', 'yield "in between"']


class Body:
    """The statements of one function. A wait always follows a `yield`, so that `is_blocked` sees each."""

    def __init__(self, writer, result=None, is_child=False):
        self.writer, self.result, self.is_child, self.pick = writer, result, is_child, writer.random.choice
        self.names = writer.random.sample(list(LOCALS), self.pick([1, 2, 3]))
        self.values = {kind: list(options) for kind, options in VALUES.items()}
        self.values["bool"].append(self.pick(QUESTIONS))
        self.effects = list(EFFECTS)
        for name in self.names:
            self.effects += LOCALS[name][1] * 2
            for kind, options in LOCALS[name][2].items():
                self.values[kind] += options * 3

    def start(self):
        return [line for name in self.names for line in LOCALS[name][0]]

    def fill(self, text):
        return re.sub(r"<(int|bool|node)>", lambda found: self.fill(self.pick(self.values[found[1]])), text)

    def block(self, depth, in_loop=False, **given):
        """`given` has further names that are set here, by their type."""
        outer = self.values
        self.values = {
            kind: options + [given[kind]] * 4 * (kind in given) if kind in given else options
            for kind, options in outer.items()
        }
        # Many turns of a loop should not pause.
        forms = [self.effect] * (6 if in_loop else 2) + [self.pause, self.pause, self.call, self.call]
        forms += [self.branch, self.loop, self.loop, self.deferring, self.choosing, self.matching] * (depth > 0)
        lines = [line for _ in range(self.pick([1, 2, 2])) for line in self.pick(forms)(depth - 1, in_loop)]
        jumps = ["break", "continue"] * 2 * in_loop + [f"return {self.result or ''}"]
        lines += [self.fill("if <bool>:"), "    " + self.fill(self.pick(jumps))] * self.writer.chance(
            0.4 if in_loop else 0.12
        )
        lines += self.effect(0, in_loop)
        self.values = outer
        return lines

    @contextmanager
    def keeping_pointers(self):
        """A loop in order cannot carry a pointer or a tuple from turn to turn."""
        effects = self.effects
        self.effects = [line for line in effects if line[:3] not in ("p =", "q =", "t =")]
        yield
        self.effects = effects

    def inner(self, depth, in_loop, **given):
        return indented(self.block(depth, in_loop, **given))

    def effect(self, depth, in_loop):
        return [self.fill(self.pick(self.effects))]

    def pause(self, depth, in_loop):
        waits = [[], [], [], ["require(<bool> or w.flag)"], ["now = w.level", "if now != 1:", "    require(w.flag)"]]
        return [self.pick(PAUSES), *map(self.fill, self.pick(waits)), *self.effect(depth, in_loop)]

    def call(self, depth, in_loop):
        options = [
            ["w.level = yield from w.cells[<node>].bump(by=<int>)"],
            ['yield "two", w.table.lock()', "yield", "w.table.unlock()"],
            ["yield w.table.rlock()", "yield", "w.table.runlock()"],
            ["yield w.mail.send(Put(<node>, <int>))"],
            ["letter, ok = yield w.mail.recv()", "yield", "w.flag = letter == Put(me, 1)"],
            ["yield", "w.color = atomically(pick, w)"],
            ['hurry(w, sweeper, "sweep")'],
        ]
        options += (
            [["if w.started < MOST:", "    w.started += 1", "    go(child, w, <node>, <int>)"]]
            * 2
            * (not self.is_child)
        )
        for helper in self.writer.helpers:
            call = f"{helper}(w, <node>, <int>, {'s' if 's' in self.names else 'w.seen'})"
            options += [[f"yield {call}"], [f"w.level = yield from {call}"]] * 2
            options += [[f"if (yield from {call}) == 1:", "    w.flag = not w.flag"]] * 2
        return list(map(self.fill, self.pick(options)))

    def branch(self, depth, in_loop):
        otherwise = ["else:", *self.inner(depth, in_loop)] * self.writer.chance(0.5)
        return [self.fill("if <bool>:"), *self.inner(depth, in_loop), *otherwise]

    def matching(self, depth, in_loop):
        node, amount = self.writer.fresh("node"), self.writer.fresh("amount")
        subject = "m" if "m" in self.names else self.fill("Put(<node>, <int>) if <bool> else Stop()")
        cases = [f"case Put({node}, {amount}) if {amount} != 2:", *self.inner(depth, in_loop, node=node, int=amount)]
        cases += ["case Stop():", *self.inner(0, in_loop)] * self.writer.chance(0.5)
        return [f"match {subject}:", *indented(cases)]

    def deferring(self, depth, in_loop):
        with self.keeping_pointers():
            final = self.pick([self.effect, self.effect, self.pause])(0, False)
        # A generator also runs it when it is dropped, or when its step turns out not to be taken.
        final = ["if «True¦not exception()»:", *indented(final)]
        return ["try:", *self.inner(depth, in_loop), "finally:", *indented(final)]

    def choosing(self, depth, in_loop):
        name = self.writer.fresh("chosen")
        kind, options = self.pick(
            [("node", "Node"), ("node", "w.seen"), ("bool", "bool"), ("int", "range(1, 3)"), ("int", "0, <int>")]
        )
        return ["yield", self.fill(f"{name} = choose({options})"), *self.block(0, in_loop, **{kind: name})]

    def loop(self, depth, in_loop):
        name, turns = self.writer.fresh("each"), self.writer.fresh("turns")
        pause = [self.fill("if <bool>:"), "    yield"] if self.writer.chance(0.8) else [self.pick(PAUSES)]
        if self.writer.chance(0.35):
            test = self.fill(self.pick(["<bool>", "<bool>", "w.flag", "not w.flag"]))
            head = [f"«¦{turns} = Turns()»", f"while «¦(yield from {turns}.next()) and »{test}:"]
            return [*head, *indented(pause * self.writer.chance(0.7)), *self.inner(depth, True)]
        if self.writer.chance(0.4):
            source = self.pick(["Node", "w.seen", "s" if "s" in self.names else "Node"])
            with self.keeping_pointers():
                return [f"for {name} in in_order({source}):", *indented(pause), *self.inner(depth, True, node=name)]
        kind, source, target = self.pick(
            [
                *[("node", source, name) for source in ("Node", "w.seen", "s" if "s" in self.names else "w.cells")],
                *[("int", source, name) for source in ("range(2)", "range(1, 1 + <int>)", "(<int>, 2)")],
                ("node", "w.cells.items()", f"{name}, {name}_cell"),
            ]
        )
        source = self.fill(source)
        head = [f"«¦{turns} = Turns({source})»", f"«for {target} in {source}¦while (yield from {turns}.next())»:"]
        body = [f"«¦{target} = {turns}.take()»", *pause, *[f"{name}_cell.level = 1"] * (target != name)]
        # One step cannot make a choice twice.
        return [*["yield"] * (kind == "node"), *head, *indented(body), *self.inner(depth, True, **{kind: name})]


class Processes:
    edge = None
    effort = 6_000

    def __init__(self, seed):
        self.random, self.helpers, self._names = random.Random(f"processes {seed}"), [], 0
        self._text = joined(self._parts())

    def chance(self, probability):
        return self.random.random() < probability

    def fresh(self, stem):
        self._names += 1
        return f"{stem}{self._names}"

    def source(self):
        return re.sub(r"«(.*?)¦.*?»", r"\1", self._text)

    def twin(self):
        """The functions alone, to be run with the spec's other names."""
        return re.sub(r"«.*?¦(.*?)»", r"\1", self._text.partition("# Functions")[2].partition("# Claims")[0])

    def _parts(self):
        pick = self.random.choice
        header = HEADER.format(capacity=pick([0, 1]), nodes=pick([1, 2, 2]), changes=pick(["[]", "[FIX]"]))
        most = pick([1, 2])
        parts = [[header, f"MOST = {most}", "# Functions", SWEEPER]]
        parts += [self._helper() for _ in range(pick([0, 1, 1, 2]))]
        return [*parts, self._child(most), self._first(), self._outside(), ["# Claims"], *self._claims()]

    def _helper(self):
        body, name = Body(self, "<int>", is_child=True), self.fresh("helper")
        body.effects.append("given.add(<node>)")
        body.values["bool"].append("(<node> in given)")
        lines = [*body.start(), *body.block(1, int="amount"), body.fill("if <bool>:"), "    yield"]
        self.helpers.append(name)
        head = f"def {name}(w: World, me: Node, amount: int, given: set[Node]) -> Returning[int]:"
        return [head, *indented([*lines, body.fill("return (amount + <int>) % 3")])]

    def _process(self, head, options, start, lines):
        is_eager = self.chance(0.6)
        opening = ["yield"] if is_eager else ["w.flag = not w.flag"]
        decorator = f"«@spec.process({options})¦@process(is_eager={is_eager}, {options})»"
        return [decorator, head, *indented([*start, *opening, *lines, *["yield"] * (not is_eager)])]

    def _child(self, most):
        body, each = Body(self, is_child=True), self.random.choice([[], ["me"]])
        is_counted = self.chance(0.3)
        start, lines = (
            ([], ["w.flag = not w.flag", 'yield "one"']) if is_counted else (body.start(), body.block(1, int="amount"))
        )
        lines = ["try:", *indented(lines), "finally:", "    w.started -= 1"]
        options = f"on_demand=True, each={each}, at_most={most}"
        lines = self._process(
            "def child(w: World, me: Node, amount: Small) -> Steps:", options, start, ["yield", *lines]
        )
        return lines[:-1] if lines[-1].strip() == "yield" else lines

    def _first(self):
        body = Body(self)
        lines = [
            *body.block(2),
            *body.block(1),
            'yield "one"',
            *(line for _ in range(2) for line in body.effect(0, False)),
        ]
        return self._process("def first(w: World, me: Node) -> Steps:", "", body.start(), lines)

    def _outside(self):
        effects = ["w.flag = True", 'w.flag = True; hurry(w, sweeper, "sweep")', "w.flag = not w.flag"]
        return ["«@spec.environment()¦@action»", "def outside(w: World) -> None:", "    " + self.random.choice(effects)]

    def _claims(self):
        tests = ["is_blocked(w, first, me)", "is_blocked(w, child)", 'is_at(w, first, "one", me)', "w.level == 2"]
        one, other = self.random.sample([*tests, "w.owner is me", "is_running(w, child)", "me in w.seen"], 2)
        kind = self.random.choice(["always", "sometimes", "at_rest"])
        claim = f"{one} and {other}" if kind == "sometimes" else f"not ({one} and {other})"
        return [[f'@spec.{kind}("claim")', "def claim(w: World, me: Node) -> bool:", f"    return {claim}"]]
