"""Specs with a loop over the pods that may change a queue. Many of their properties need two pods to fail."""

from random import Random

_HEAD = """\
from typing import Annotated
from checker import *

class Pod(Sort, size="pods"): ...
class World(Record):
    red: set[Pod]
    big: set[Pod]
    seen: set[Pod]
    line: Annotated[Queue[Pod], Capacity(2, blocks=True)]
spec = Spec("loops", World, sizes={"pods": 1})
"""
_OF_A_POD = ["pod in w.red", "pod not in w.red", "pod in w.big", "pod not in w.big"]
_OF_ALL = [
    "w.line",
    "not w.line",
    "not w.big",
    "any(other is not one and other in w.red for other in Pod)",
    "all(other is one or other in w.big for other in Pod)",
]
_CHANGES = ["w.line.push(pod)", "w.line.push(pod)", "w.line.push(one)", "w.line.clear()"]
_CLAIMS = [
    "not w.line",
    "len(w.line) < 2",
    "pod not in w.line or pod in w.red",
    "pod not in w.line or pod in w.big",
    "pod not in w.seen",
    "pod not in w.seen or pod in w.red",
    "pod not in w.big or pod in w.red",
    "pod not in w.seen or any(other in w.big for other in Pod)",
    "pod not in w.big or all(other in w.red for other in Pod)",
]


def looping_source(seed):
    random = Random(seed)

    def test(count):
        return " and ".join(random.sample(_OF_A_POD, count))

    def sometimes(line):
        return [line] * (random.random() < 0.4)

    turn = [f"        if pod is not one and {test(random.choice([1, 2]))}:", f"            {random.choice(_CHANGES)}"]
    turn += random.choice(
        [
            [],
            ["            break"],
            ["            w.seen.add(pod)"],
            ["        else:", f"            require({random.choice(_OF_ALL[:3])})"],
            ["        if w.line:", "            w.seen.add(pod)"],
        ]
    )
    lines = [
        *_action("paint", "pod", "    w.red.add(pod)"),
        *_action("grow", "pod", f"    require({test(1)})", "    w.big.add(pod)"),
        *_action("serve", "pod", "    require(w.line)", "    w.seen.add(w.line.pop())"),
        *_action("join", "pod", f"    require({test(2)})", "    w.line.push(pod)"),
        *_action(
            "sweep",
            "one",
            *sometimes(f"    require({random.choice(_OF_ALL)})"),
            "    for pod in any_order(Pod):",
            *turn,
            *sometimes(f"    require({random.choice(_OF_ALL)})"),
        ),
    ]
    for number, claim in enumerate(_CLAIMS):
        lines += [f'@spec.always("claim-{number}")', f"def claim{number}(w: World, pod: Pod):", f"    return {claim}"]
    return "\n".join([_HEAD, *lines, ""])


def _action(name, parameter, *body):
    return ["@spec.environment()", f"def {name}(w: World, {parameter}: Pod):", *body]
