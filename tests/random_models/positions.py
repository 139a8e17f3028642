"""Random specs that read, replace and delete the items of a queue by position."""

import random

_HEADER = """
from enum import Enum
from typing import Annotated, NamedTuple

from checker import Capacity, Queue, Range, Record, Sort, Spec, require

class Pod(Sort, size="pods"): ...

class Color(Enum):
    RED = 1
    GREEN = 2
    BLUE = 3

BIG = 2**24
Small = Annotated[int, Range(-1, 1)]
# Two fit in a machine word.
Wide = Annotated[int, Range(-BIG, BIG)]

class Pair(NamedTuple):
    color: Color
    number: Wide = 0

class Visit(NamedTuple):
    pod: Pod
    by: Small
"""
# Each type of item, with values for it. The last ones may not fit.
_ITEMS = {
    "bool": ["True", "False", "i > 0"],
    "Color": ["Color.RED", "Color.GREEN", "Color.BLUE if i else Color.GREEN"],
    "Pod": ["pod", "pod", "pod if i else None"],
    "Pod | None": ["pod", "None", "pod if i else None"],
    "Small": ["-1", "1", "i"],
    "Wide": ["-BIG", "BIG", "i * BIG"],
    "Pair | Visit": ["Pair(Color.BLUE, -5)", "Visit(pod, -1)", "Visit(pod, i) if i else Pair(Color.RED)"],
    "Visit | None": ["Visit(pod, 1)", "None", "Visit(pod, i) if i else None"],
    "Pair": ["Pair(Color.BLUE, -5)", "Pair(Color.RED, BIG)", "Pair(Color.GREEN, i * BIG)"],
}
_HOLDERS = {
    "{}": "w.line",
    "dict[Pod, {}]": "w.line[pod]",
    "dict[Color, {}]": "w.line[Color.GREEN if i else Color.RED]",
}
_INDEXES = ["i", "i", "i", "0", "1", "-1", "-2", "len(q) - 1", "i + 1"]
_CHANGES = [
    "del q[at]",
    "del q[at]",
    "q[at] = {item}",
    "q[at] = q[0]",
    "q[0], q[at] = q[at], q[0]",
    "x = q[at]; del q[at]; q.push(x)",
    "w.hit = q[at] == q.pop()",
    "w.hit = q[at] == q[-1]; q.clear()",
    "c = w.copy(); k = {copied}; del k[at]; k.push(q[at]); w.hit = k[0] != q[0]",
]


class Positions:
    edge = None
    effort = 1500

    def __init__(self, seed):
        self.random = random.Random(seed)

    def source(self):
        pick, chance = self.random.choice, lambda share: self.random.random() < share
        kind, holder, capacity = pick(list(_ITEMS)), pick(list(_HOLDERS)), pick([0, 1, 2, 3, 3, 4, 5])
        items, queue = _ITEMS[kind], f"Annotated[Queue[{kind}], Capacity({capacity}, blocks={chance(0.7)})]"
        fields = [f"line: {holder.format(queue)}", "hit: bool", "marked: set[Pod]"]
        self.random.shuffle(fields)
        lines = [_HEADER, "class World(Record):", *(f"    {field}" for field in fields)]
        lines.append(f'spec = Spec("random", World, sizes={{"pods": {pick([1, 2, 3])}}})')

        def action(name, *body):
            lines.extend(["@spec.action()", f"def {name}(w: World, pod: Pod, i: Annotated[int, Range(-2, 1)]):"])
            lines.extend(f"    {line}" for line in [f"q = {_HOLDERS[holder]}", *body])

        burst = [f"q.push({pick(items[:2])})" for _ in range(min(capacity, pick([2, 3, 4])))]
        action("fill", "require(not q)", *burst)
        action("send", f"q.push({pick(items)})")
        for number in range(2):
            guard = ["require(-len(q) <= at < len(q))"] * chance(0.9)
            change = pick(_CHANGES).format(item=pick(items), copied=_HOLDERS[holder].replace("w.", "c."))
            action(f"change{number}", f"at = {pick(_INDEXES)}", *guard, change)
        lines += ['@spec.always("never-hit")', "def never_hit(w: World):", "    return not w.hit"]
        return "\n".join(lines) + "\n"
