"""Random programs that leave `--reduce` much to do: stages with private variables, a few shared ones, and queues."""

import random

_HEAD = """from typing import Annotated

from checker import Capacity, Queue, Range, Record, Sort, Spec, require

Small = Annotated[int, Range(0, 2)]


class Pod(Sort, size="pods"): ...


class Stage(Record):
    at: Annotated[int, Range(0, 4)]
    held: Small
    kept: Small
    log: Small
    inbox: Annotated[Queue[Small], Capacity(2)]


class World(Record):
    first: Stage
    second: Stage
    pods: dict[Pod, Stage]
    shared: Small
    other: Small


spec = Spec("pipeline", World, sizes={{"pods": {pods}}})
"""
_STAGES = ("w.first", "w.second", "w.pods[pod]")


def source(seed):
    chance = random.Random(f"pipeline {seed}")
    parts = [_HEAD.format(pods=chance.choice([1, 2]))]
    for number, stage in enumerate(_STAGES):
        steps = chance.randint(2, 4)
        for at in range(steps):
            onward = 0 if at == steps - 1 and chance.random() < 0.3 else at + 1
            for twin in range(1 + (chance.random() < 0.15)):
                parts.append(_action(chance, f"step_{number}_{at}_{twin}", stage, at, onward))
    kinds = ["sometimes", "always", "at_rest", "at_rest", "step"] + ["eventually", "no_deadlock"] * (seed % 3 == 0)
    parts += [_property(chance, number, chance.choice(kinds)) for number in range(chance.randint(1, 4))]
    return "\n\n".join(parts)


def _action(chance, name, stage, at, onward):
    kind = chance.choice(["action()"] * 8 + ["environment()", 'action(fair="strong")'])
    lines = [f"me = {stage}", f"require(me.at == {at})"]
    for _ in range(chance.randint(1, 2)):
        lines += _statement(chance, "pod" in stage)
    body = "".join(f"    {line}\n" for line in [*lines, f"me.at = {onward}"])
    return f"@spec.{kind}\ndef {name}(w: World{', pod: Pod' * ('pod' in stage)}) -> None:\n{body}"


def _statement(chance, has_pod):
    value = chance.choice(["0", "1", "2", "1", "2", "me.held", "me.kept"])
    own, shared = chance.choice(["me.held", "me.kept"]), chance.choice(["w.shared", "w.other"])
    outbox = f"{chance.choice(_STAGES[: 2 + has_pod])}.inbox"
    options = [
        (4, [f"{own} = ({value} + 1) % 3"]),
        (2, [f"me.log = (me.log + {value}) % 3"]),
        (2, [f"{shared} = {value}"]),
        (2, [f"{own} = {shared}"]),
        (1, [f"require({shared} {chance.choice(['==', '!='])} {value})"]),
        (1, [f"if {own} == {chance.randrange(3)}:", f"    {shared} = 1"]),
        (5, [f"require(len({outbox}) < {chance.choice([1, 2, 2])})", f"{outbox}.push({value})"]),
        (1, [f"{outbox}.push({value})"]),
        (
            1,
            ["for other in Pod:", "    if len(w.pods[other].inbox) < 2:", f"        w.pods[other].inbox.push({value})"],
        ),
        (4, ["require(me.inbox)", f"{own} = me.inbox.pop()"]),
        (1, [f"if {outbox}:", f"    {own} = {outbox}.pop()"]),
        (1, [f"{own} = len({outbox})"]),
        (0.5, [f"require({outbox})", f"{own} = {outbox}[-1]"]),
        (0.5, [f"require(not {outbox})"]),
        (0.5, [f"require(not any(item == 1 for item in {outbox}))"]),
        (0.3, [f"{outbox}.clear()"]),
        (0.1, [f"assert {own} != 2"]),
    ]
    return chance.choices([lines for _, lines in options], [weight for weight, _ in options])[0]


def _fact(chance, state):
    stage = chance.choice(_STAGES).replace("w.", f"{state}.")
    value, at = chance.randrange(3), chance.randrange(4)
    return chance.choice(
        [
            f"{stage}.at == {at}",
            f"{stage}.at == {at} and {stage}.{chance.choice(['held', 'kept'])} == {value}",
            f"{stage}.kept == {value}",
            f"{state}.{chance.choice(['shared', 'other'])} == {value}",
            f"len({stage}.inbox) == {value}",
        ]
    )


def _property(chance, number, kind):
    states = ["before", "after"] if kind == "step" else ["w"]
    both = " and ".join(f"({_fact(chance, state)})" for state in (states * 2)[: chance.choice([1, 2, 2]) * len(states)])
    claim = both if kind in ("sometimes", "no_deadlock") or (kind == "eventually" and number % 2) else f"not ({both})"
    option = ", for_good=True" * (kind == "eventually" and chance.random() < 0.4)
    parameters = ", ".join([*(f"{state}: World" for state in states), "pod: Pod"])
    return f'@spec.{kind}("p{number}"{option})\ndef p{number}({parameters}) -> bool:\n    return {claim}\n'
