"""Specs whose states and steps are a given graph."""

from typing import NamedTuple

# A step to here leaves the state's range.
OUTSIDE = 10
HEADER = f"""
from typing import Annotated

from checker import Capacity, Queue, Range, Record, Sort, Spec, require

class World(Record):
    at: Annotated[int, Range(0, {OUTSIDE - 1})]

spec = Spec("graph", World)
"""
ACTION = """
{name}_to = {targets}

@spec.{kind}({options})
def {name}(w: World):
    require({name}_to[w.at] >= 0)
    w.at = {name}_to[w.at]
"""
ACTORS = """
from typing import Annotated

from checker import Capacity, Queue, Record, Sort, Spec, require

class Pod(Sort, size="pods"): ...
"""
RING = {"enter": {0: 1}, "spin": {1: 2, 2: 1}}
CHAIN = {"go": {0: 1, 1: 2, 2: 3}}


class Claim(NamedTuple):
    """Each predicate is the set of states in which it is true."""

    states: set
    kind: str = "eventually"
    when: set | None = None
    assuming: set | None = None
    for_good: bool = False


def spec_text(internal, environment, claims, strong=()):
    """An action is a dict from state to state. `strong` names those that are strongly fair."""

    def predicate(name, states):
        return f"def {name}(w: World):\n    return w.at in {(-1, *sorted(states))}\n"

    parts = [HEADER]
    for kind, actions in (("action", internal), ("environment", environment)):
        for name, steps in actions.items():
            targets, options = tuple(steps.get(n, -1) for n in range(OUTSIDE)), 'fair="strong"' * (name in strong)
            parts.append(ACTION.format(kind=kind, name=name, targets=targets, options=options))
    for n, claim in enumerate(claims):
        options = ", for_good=True" * claim.for_good
        for option in ("when", "assuming"):
            if (states := getattr(claim, option)) is not None:
                parts.append(predicate(f"{option}{n}", states))
                options += f", {option}={option}{n}"
        parts.append(f'@spec.{claim.kind}("claim{n}"{options})\n{predicate(f"claim{n}", claim.states)}')
    return "\n".join(parts)


def verdicts(run):
    return [entry["verdict"] for entry in run["properties"]]


def actions(steps):
    return [step["action"] for step in steps]
