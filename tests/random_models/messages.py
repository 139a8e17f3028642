"""Random models with unions of messages, sets of them, integer keys and the positions of a queue."""

import random
import re

from random_models.writer import indented, joined

HEADER = """from dataclasses import dataclass, replace
from enum import Enum
from typing import Annotated, NamedTuple

from checker import Capacity, Queue, Range, Record, Sort, Spec, require

class Pod(Sort, size="pods"): ...

class Node(Sort, size="nodes"): ...

class Color(Enum):
    RED = "red"
    BLUE = "blue"

Small = Annotated[int, Range({low}, {high}, blocks={blocks})]
"""
# The types that a field of a message can have, as they are annotated.
TYPES = {"Pod": "Pod", "Pod?": "Pod | None", "Color": "Color", "Color?": "Color | None", "bool": "bool", "int": "Small"}
FIELD_NAMES = {"Pod": "pod", "Pod?": "peer", "Color": "color", "Color?": "tint", "bool": "ok", "int": "n"}
TYPES["Node?"], FIELD_NAMES["Node?"] = "Node | None", "node"
STATE = {
    "slot": "Message | None",
    "line": "Annotated[Queue[Message], Capacity(2, blocks=True)]",
    "boxes": "dict[Pod, Message | None]",
    "sent": "set[Message]",
    "table": "dict[Small, Message | None]",
}
# <T> is a value of the type T. A template is used only if the state has each field that it names.
VALUES = {
    "Pod": ["p"],
    "Pod?": ["p", "None", "w.leader"],
    "Node?": ["w.host", "w.host", "None"],
    "Color": ["Color.RED", "Color.BLUE", "(Color.RED if w.flag else Color.BLUE)"],
    "Color?": ["None", "<Color>", "(Color.BLUE if w.flag else None)"],
    "bool": ["True", "w.flag", "(not w.flag)", "(w.leader is p)"],
    "int": ["1", "w.level", "w.level", "(w.level + 1)", "(1 - w.level)"],
    "message": ["<new>", "<new>", "(<new> if <bool> else <new>)", "pick(w, p)"],
    "held": ["w.slot", "w.boxes[p]", "w.table[w.level]", "(w.line[-1] if w.line else None)", "<message>"],
    "set": [
        *("w.sent", "w.seen", "{<message>}", "{<message>, <message>}", "(w.sent | {<message>})", "(w.sent - w.seen)"),
        *("{m for m in w.sent if <kind m>}", "{m for m in w.line}", "(w.seen ^ w.sent)", "(w.seen & w.sent)"),
    ],
    "numbers": ["w.used", "{<int>}", "{<int>, 0}", "{i for i in w.used if i > 0}", "(w.used | {<int>})"],
    "test": [
        *("<kind held>", "<held> is None", "<held> == <message>", "<held> != <held>", "<message> in w.line"),
        *("<held> in w.sent", "<message> in <set>", "any(<kind m> for m in w.sent)", "len(<set>) > 1"),
        *("all(<kind m> for m in w.line)", "<set> <= <set>", "<set> == <set>", "bool(<set>)", "weight(<held>) > 0"),
        *("sum(weight(m) for m in w.sent) > 1", "<message>.is_urgent()", "<held> in (<message>, <message>)"),
        *("any(<kind m> for m in w.table.values())", "<int> in w.used", "<numbers> <= w.used", "w.by[<bool>]"),
        *("max(w.used, default=0) > 0", "sum(i for i, m in w.table.items() if m is not None) > 0"),
        *("w.table.get(<int>) is None", "<int> in w.table"),
    ],
}
STEPS = [
    *("w.slot = <held>", "w.boxes[p] = <held>", "w.table[<int>] = <held>", "w.line.push(<message>)"),
    *("w.sent.add(<message>)", "w.sent.discard(<held>)", "w.sent |= <set>", "w.seen = <set>", "w.sent -= <set>"),
    *("w.seen &= <set>", "w.seen ^= <set>", "w.flag = <test>", "w.flag = <test>", "require(<test>)"),
    *("w.used.add(<int>)", "w.used.discard(<int>)", "w.used = <numbers>", "w.by[<bool>] = <test>"),
    *("if w.line: del w.line[-1]", "if len(w.line) > w.level >= 0: del w.line[w.level]"),
    *("if w.line: w.line[0] = <message>", "if w.line: w.slot = w.line.pop()", "w.level = <int>", "w.leader = <Pod?>"),
    *("for m in w.sent: w.seen.add(m)", "for m in w.sent: w.slot = m", "for i in w.used: w.level = i"),
    "last = None\nfor m in w.sent:\n    if <kind m>: last = m\nw.flag = <kind last>",
    "for m in w.sent:\n    match m:\n        case Ask() as found if <bool>: w.slot = found",
    "found = None\nfor m in w.sent:\n    match m:\n        case Ask() as found: break\nw.flag = found is None",
    *["<match>"] * 8,
]
RAISING = [
    "w.sent.remove(<message>)",
    "w.line.push(<held>)",
    "w.line[w.level] = <message>",
    "w.flag = <held>.is_urgent()",
]
FILLERS = {
    "slot": "w.slot = <message>",
    "line": "w.line.push(<message>)",
    "boxes": "w.boxes[p] = <message>",
    "sent": "w.sent.add(<message>)",
    "table": "w.table[w.level] = <message>",
}
SETTERS = {
    "Node?": "w.host = {}",
    "Pod": "w.leader = {}",
    "Pod?": "w.leader = {}",
    "bool": "w.flag = {}",
    "int": "w.level = {}",
}
CONSTANTS = {"Pod?": "None", "Color": "Color.RED", "Color?": "None | Color.BLUE", "bool": "True", "int": "0 | 1"}


class Messages:
    edge = None
    effort = 500

    def __init__(self, seed):
        self.random = random.Random(seed)
        pick, chance = self.random.choice, self.chance
        self.is_dataclass = chance(0.35)
        # Whether each pod has a state of its own, as the row memo wants it.
        self.has_rows = chance(0.3)
        types = [kind for kind in TYPES if not (self.has_rows and kind.startswith("Pod"))]
        self.classes = {}
        for name in ["Ask", "Tell", "Stop"][: pick([1, 2, 2, 3, 3])]:
            kinds = self.random.sample(types, pick([0, 1, 1, 2]))
            self.classes[name] = {FIELD_NAMES[kind]: kind for kind in kinds}
        self.members = list(self.classes)
        if chance(0.25):
            self.classes["Wrap"] = {"inner": "inner"}
            self.members.append("Wrap")
        self.state = {name: STATE[name] for name in self.random.sample(list(STATE), pick([1, 2, 2]))}
        self.state |= {"seen": "set[Message]"} if "sent" in self.state else {}
        self.state |= {"used": "set[Small]"} if chance(0.3) else {}
        self.state |= {"by": "dict[bool, bool]"} if chance(0.15) else {}
        self.state |= {"flag": "bool", "level": "Small", "host": "Node | None"}
        self.state |= {} if self.has_rows else {"leader": "Pod | None"}
        self.steps = STEPS + RAISING * chance(0.15)

    def chance(self, probability):
        return self.random.random() < probability

    def one_of(self, templates):
        usable = [text for text in templates if set(re.findall(r"\bw\.(\w+)", text)) <= set(self.state)]
        return self.fill(self.random.choice(usable))

    def fill(self, template):
        return re.sub(r"<(\w+\??)(?: (\w+))?>", lambda hole: self.value(*hole.groups()), template)

    def value(self, kind, subject=None):
        if kind in ("new", "inner"):
            name = self.random.choice([name for name in self.members if kind == "new" or name != "Wrap"])
            return f"{name}({', '.join(map(self.value, self.classes[name].values()))})"
        if kind == "kind":
            subject = self.value(subject) if subject in VALUES else subject
            return f"isinstance({subject}, {' | '.join(self.some_classes())})"
        return self.match() if kind == "match" else self.one_of(VALUES[kind])

    def some_classes(self):
        return self.random.sample(self.members, min(len(self.members), self.random.choice([1, 1, 2])))

    def pattern(self, name, captured):
        parts = []
        for field, kind in self.classes[name].items():
            if kind == "inner":
                part = self.pattern(self.random.choice(self.members[:-1]), captured)
            elif kind in CONSTANTS and self.chance(0.3):
                part = CONSTANTS[kind]
            else:
                part = f"its_{field}"
                captured[part] = kind
            parts.append((field, part))
        by_name = self.chance(0.3)
        return f"{name}({', '.join(f'{field}={part}' if by_name else part for field, part in parts)})"

    def match(self):
        is_pair, cases = self.chance(0.2), []
        for name in self.random.choices(self.members, k=self.random.choice([1, 2, 3])):
            captured = {}
            if self.chance(0.2):
                pattern = f"({' | '.join(f'{name}()' for name in self.some_classes())}) as whole"
                body = "w.flag = whole.is_urgent()"
            else:
                pattern = self.pattern(name, captured)
                uses = [SETTERS.get(kind, "w.flag = {} is Color.RED").format(part) for part, kind in captured.items()]
                body = "; ".join(uses) or "w.flag = not w.flag"
            guard = f" if {self.value('bool')}" * self.chance(0.25)
            cases.append((f"({pattern}), {self.random.choice(['True', '_'])}" if is_pair else pattern, guard, body))
        cases += [("None", "", "w.level = 0")] * (not is_pair and self.chance(0.4))
        cases += [("other", "", "w.flag = other is None")] * self.chance(0.3)
        lines = [f"case {pattern}{guard}: {body}" for pattern, guard, body in cases]
        return "\n".join([f"match {self.value('held')}{', w.flag' * is_pair}:", *indented(lines)])

    def declaration(self, name):
        inner = " | ".join(self.members[:-1])
        fields = [f"{field}: {TYPES.get(kind, inner)}" for field, kind in self.classes[name].items()]
        result = "self.ok" if "ok" in self.classes[name] else self.chance(0.5)
        head = f"@dataclass(frozen=True)\nclass {name}:" if self.is_dataclass else f"class {name}(NamedTuple):"
        return [head, *indented([*fields, f"def is_urgent(self): return {result}"])]

    def helpers(self):
        weights = [
            f"if isinstance(m, {name}): return {'m.n' if 'n' in self.classes[name] else number}"
            for number, name in enumerate(self.members)
        ]
        choices = [self.fill("if <bool>: return <new>"), self.fill("return <new>")]
        return [["def weight(m):", *indented([*weights, "return 0"])], ["def pick(w, p):", *indented(choices)]]

    def action(self, name, lines, more=""):
        return ["@spec.action()", f"def {name}(w: World, p: Pod{more}):", *indented("\n".join(lines).splitlines())]

    def source(self):
        pick = self.random.choice
        header = HEADER.format(low=pick([0, 0, -1]), high=pick([1, 2, '"top"']), blocks=self.chance(0.8))
        parts = [[header], *map(self.declaration, self.classes), [f"Message = {' | '.join(self.members)}"]]
        own = [name for name in self.state if self.has_rows and name not in ("boxes", "level", "host")]
        fields = (
            f"{name}: dict[Pod, {hint}]" if name in own else f"{name}: {hint}" for name, hint in self.state.items()
        )
        parts += [["class World(Record):", *indented(fields)]]
        sizes = {"pods": 3 if self.has_rows else pick([1, 2, 2, 3]), "nodes": 2, "top": 1}
        parts += [[f'spec = Spec("random", World, sizes={sizes})'], *self.helpers()]
        parts.append(self.action("fill", [self.one_of(FILLERS.values())]))
        parts.append(self.action("stir", [self.one_of(["w.flag = not w.flag", "w.level += 1", "w.leader = p"])]))
        if any("node" in fields for fields in self.classes.values()):
            parts.append(self.action("move", ["w.host = node"], ", node: Node"))
        for name in ("one", "two")[: pick([1, 2])]:
            parts.append(self.action(name, [self.one_of(self.steps) for _ in range(pick([1, 2, 2]))]))
        if self.chance(0.3) and "Wrap" not in self.members:
            test = self.one_of(["got in w.sent", "got in w.line", "got != <held>", "got == w.slot"])
            use = self.one_of(["w.sent.discard(got)", "w.slot = got", "w.flag = weight(got) > 0"])
            parts.append(
                self.action("receive", [f"require({test})", use], f", got: Message{' | None' * self.chance(0.3)}")
            )
        claim = f"    return not w.flag or {self.value('test')}"
        text = joined([*parts, ['@spec.always("claim")', "def claim(w: World, p: Pod):", claim]])
        return re.sub(r"\bw\.(\w+)", lambda field: field[0] + "[p]" * (field[1] in own), text)
