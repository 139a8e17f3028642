"""Seeded walks of a model on CPython, for a driver of the real code. They favour what they have not yet covered."""

import random
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NamedTuple

from checker.engines.native.enabled import EnabledMoves
from checker.ir.lower import lower
from checker.ir.nodes import Branch
from checker.language.definition import Action
from checker.language.effects import BoundExceeded
from checker.language.errors import Site, UsageError
from checker.language.records import Record
from checker.language.starts import Start, in_random_order
from checker.language.system import Step, System
from checker.traces.layouts import first_layout
from checker.traces.schema import flat

MAX_STEPS = 1_000_000
# Each walk gives each action a weight of its own between these powers of ten, so that some walks go deep.
_INTERNAL_WEIGHTS, _ENVIRONMENT_WEIGHTS = (-0.5, 1.0), (-3.0, 0.0)
_REUSED_SHARE = 0.85
# How much less likely a move is in a state from which it has been taken.
_REPEAT_WEIGHT = 0.2


class Stride(NamedTuple):
    walk: int
    action: str
    args: dict[str, Any]
    changed: dict[str, Any]


@dataclass
class Walks:
    system: System
    strides: list[Stride] = field(default_factory=list)
    # By the number of a walk.
    starts: list[Start] = field(default_factory=list)
    taken: Counter[Action] = field(default_factory=Counter)
    # Different pairs of a state and a move.
    transitions: int = 0
    branches: set[Branch] = field(default_factory=set)
    covered: set[Branch] = field(default_factory=set)


def walks_of(system: System, walks: int, steps: int, seed: int) -> Walks:
    """A walk that comes to an end begins again, under a new number, until it has taken its steps."""
    if walks * steps > MAX_STEPS:
        raise UsageError(f"{walks:,} walks of {steps:,} steps are more than the limit of {MAX_STEPS:,} steps in all")
    walker = _Walker(system, random.Random(seed))
    for _ in range(walks):
        left = steps
        while left and (taken := walker.walk(left)):
            left -= taken
    if not walker.result.strides:
        raise UsageError(f"{system.spec.name} can take no step from its initial state")
    return walker.result


class _Walker:
    def __init__(self, system: System, chance: random.Random) -> None:
        self._system, self._chance, self._walk = system, chance, 0
        self._layout = first_layout(system)
        model = lower(system)
        self._enabled, routines = EnabledMoves(model, len(system.moves)), model.actions.values()
        branches = {branch for routine in routines for branch in routine.branches}
        self.result = Walks(system, branches={branch for branch in branches if not Site(branch.file, 0).is_library})
        self._tracer = _BranchTracer(self.result.branches)
        self._positions = {id(move): position for position, move in enumerate(system.moves)}
        # By the hash of a state: a bit for each move that has been taken from it. A collision only misleads the choice.
        self._taken: dict[int, int] = {}
        self._starts = in_random_order(system.starts, chance)
        self._led_to: dict[Action, dict[Action, float]] = {}

    def walk(self, length: int) -> int:
        """How many steps it took, from the next initial state that has any left to take."""
        for _ in range(len(self._starts)):
            self.result.starts.append(self._starts[0])
            self._starts.rotate(-1)
            if taken := self._walk_from(self.result.starts[-1].state, length):
                return taken
        return 0

    def _walk_from(self, state: Record, length: int) -> int:
        system, result, weights = self._system, self.result, self._weights()
        by_move = [weights[move.action] for move in system.moves]
        start = len(result.strides)
        self._enabled.start(state)
        fields = flat(self._layout.json(state))
        while len(result.strides) - start < length and (step := self._step(state, hash(repr(fields)), by_move)):
            state, old, fields = step.state, fields, flat(self._layout.json(step.state))
            self._enabled.take(self._positions[id(step.move)])
            changed = {path: value for path, value in fields.items() if value != old[path]}
            result.strides.append(Stride(self._walk, step.move.action.name, system.args_json(step.move), changed))
            result.taken[step.move.action] += 1
            self._led_to[step.move.action] = weights
        self._walk += 1
        return len(result.strides) - start

    def _weights(self) -> dict[Action, float]:
        """New ones, or for the most part those that last led to an action that is rare."""
        chance, known = self._chance, list(self._led_to)
        weights = {
            action: 10 ** chance.uniform(*_INTERNAL_WEIGHTS if action.internal else _ENVIRONMENT_WEIGHTS)
            for action in self._system.actions
        }
        if known and chance.random() < _REUSED_SHARE:
            [rare] = chance.choices(known, [self.result.taken[action] ** -2 for action in known])
            weights |= {action: old for action, old in self._led_to[rare].items() if chance.random() < _REUSED_SHARE}
        return weights

    def _step(self, state: Record, key: int, weights: list[float]) -> Step | None:
        """None at the end: nothing is enabled, or only steps that change nothing and have been taken."""
        system, known = self._system, self._taken.get(key, 0)

        delays = [
            self._chance.expovariate(weight * _REPEAT_WEIGHT if known >> position & 1 else weight)
            for position, weight in enumerate(weights)
        ]
        # Most moves are disabled, which native code finds out far sooner.
        order = sorted(self._enabled.now(), key=delays.__getitem__)
        for step in system.steps(state, (system.moves[position] for position in order)):
            bit = 1 << self._positions[id(step.move)]
            if not known & bit:
                self._taken[key] = known | bit
                self.result.transitions += 1
                with self._tracer.adding_to(self.result.covered), suppress(BoundExceeded):
                    system.attempt(state, step.move)
                return step
            if step.state != state:
                return step
        return None


class _BranchTracer:
    """Sees which way each `if` goes, from the line that runs after its test."""

    def __init__(self, branches: set[Branch]) -> None:
        self._tests: dict[str, dict[int, Branch]] = {}
        for branch in branches:
            self._tests.setdefault(branch.file, {}).update(dict.fromkeys(branch.test, branch))

    @contextmanager
    def adding_to(self, covered: set[Branch]) -> Iterator[None]:
        def on_call(called: FrameType, *_: object) -> Any:
            tests = self._tests.get(called.f_code.co_filename)
            last: Branch | None = None

            def on_line(frame: FrameType, event: str, _: object) -> Any:
                nonlocal last
                line = frame.f_lineno if event == "line" else 0
                if last and line not in last.test:
                    covered.add(last._replace(is_true=line in last.body))
                last = tests.get(line) if tests else None
                return on_line

            # A generator expression in a test has a frame of its own.
            return on_line if tests and not called.f_code.co_name.startswith("<") else None

        outer = sys.gettrace()
        sys.settrace(on_call)
        try:
            yield
        finally:
            sys.settrace(outer)
