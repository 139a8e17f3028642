"""Steps of a model, with the state that each must end in, for a test of the real code."""

import itertools
import json
import random
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from checker.language.errors import UsageError
from checker.language.records import Record
from checker.language.starts import INITIAL, Start, in_random_order
from checker.language.system import Move, Step, System
from checker.traces.layouts import Layout, first_layout

MAX_STEPS = 50_000


class Case(NamedTuple):
    # The number of the case that comes just before, or -1 at the start.
    after: int
    action: str
    args: dict[str, Any]
    state: int


@dataclass
class Suite:
    system: System
    states: list[dict[str, Any]] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    # With parameters on `@spec.initial`: for each case that begins a run, their arguments and the state's number.
    starts: dict[int, dict[str, Any]] = field(default_factory=dict)
    _numbers: dict[str, int] = field(default_factory=dict)

    @cached_property
    def _layout(self) -> Layout:
        return first_layout(self.system)

    def number(self, state: Record) -> int:
        document = self._layout.json(state)
        number = self._numbers.setdefault(json.dumps(document), len(self.states))
        if number == len(self.states):
            self.states.append(document)
        return number

    def add(self, after: int, step: Step, start: Start) -> int:
        if after < 0 and start.args:
            args = self.system.args_json(Move(INITIAL, start.args))
            self.starts[len(self.cases)] = {"args": args, "state": self.number(start.state)}
        self.cases.append(Case(after, step.move.action.name, self.system.args_json(step.move), self.number(step.state)))
        return len(self.cases) - 1


def every_transition(system: System) -> Suite:
    """Each is reached by a shortest path, so the first difference is a short one."""
    suite, pending = Suite(system), list[tuple[int, Record, Start]]()
    for start in system.starts:
        if suite.number(start.state) == len(pending):
            pending.append((-1, start.state, start))
    for after, state, start in pending:
        for step in system.steps(state):
            known = len(suite.states)
            case = suite.add(after, step, start)
            if len(suite.states) > known:
                pending.append((case, step.state, start))
        if len(suite.cases) > MAX_STEPS:
            raise UsageError(f"this model has more than {MAX_STEPS:,} transitions. Make it smaller, or use --walks.")
    return suite


def random_walks(system: System, walks: int, steps: int, seed: int) -> Suite:
    if walks * steps > MAX_STEPS:
        raise UsageError(f"{walks:,} walks of {steps:,} steps are more than the limit of {MAX_STEPS:,} steps in all")
    suite, chance = Suite(system), random.Random(seed)
    for start in itertools.islice(itertools.cycle(in_random_order(system.starts, chance)), walks):
        after, state = -1, start.state
        for _ in range(steps):
            step = next(system.steps(state, chance.sample(system.moves, len(system.moves))), None)
            if step is None:
                break
            after, state = suite.add(after, step, start), step.state
    return suite
