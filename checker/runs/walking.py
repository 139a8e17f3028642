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
from checker.ir.nodes import Branch, Model
from checker.language.definition import Action
from checker.language.effects import BoundExceeded
from checker.language.errors import Site, UsageError
from checker.language.records import Record
from checker.language.starts import Start, in_random_order
from checker.language.system import Step, System
from checker.processes import seats
from checker.processes.plan import Plan, Point
from checker.results.verdicts import Trace
from checker.runs.reaching import Reached, reach
from checker.traces.layouts import first_layout
from checker.traces.schema import flat

MAX_STEPS = 1_000_000
# Each walk gives each action a weight of its own between these powers of ten, so that some walks go deep.
_INTERNAL_WEIGHTS, _ENVIRONMENT_WEIGHTS = (-0.5, 1.0), (-3.0, 0.0)
_REUSED_SHARE = 0.85
# How much less likely a move is in a state from which it has been taken.
_REPEAT_WEIGHT = 0.2
# The search for what the walks missed may store this many states for each step that was asked for.
_STATES_PER_STEP = 200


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
    # For each step of a process that `hurry` took: the actions within which it did.
    hurried: dict[Action, set[Action]] = field(default_factory=dict)
    # The actions that the random walks missed, and for which a walk was added.
    directed: list[Action] = field(default_factory=list)
    # None if the random walks took every action.
    search: Reached | None = None


def walks_of(system: System, walks: int, steps: int, seed: int) -> Walks:
    """A walk that comes to an end begins again, under a new number, until it has taken its steps.

    Then each action that they missed gets a shortest walk of its own, if a search finds one.
    """
    if walks * steps > MAX_STEPS:
        raise UsageError(f"{walks:,} walks of {steps:,} steps are more than the limit of {MAX_STEPS:,} steps in all")
    model = lower(system)
    walker = _Walker(system, model, random.Random(seed))
    for _ in range(walks):
        left = steps
        while left and (taken := walker.walk(left)):
            left -= taken
    result = walker.result
    if not result.strides:
        raise UsageError(f"{system.spec.name} can take no step from its initial state")
    if missed := [action for action in system.actions if not result.taken[action]]:
        result.search = reach(system, model, missed, walks * steps * _STATES_PER_STEP)
        # The longest first, since it may take some of the others on its way.
        for action, trace in sorted(result.search.traces.items(), key=lambda found: -len(found[1].steps)):
            if not result.taken[action]:
                walker.follow(trace)
        result.directed = list(result.search.traces)
    return result


class _Walker:
    def __init__(self, system: System, model: Model, chance: random.Random) -> None:
        self._system, self._chance, self._walk = system, chance, 0
        self._layout = first_layout(system)
        self._enabled, routines = EnabledMoves(model, len(system.moves)), model.actions.values()
        branches = {branch for routine in routines for branch in routine.branches}
        self.result = Walks(system, branches={branch for branch in branches if not Site(branch.file, 0).is_library})
        self._tracer = _Tracer(self.result)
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
        while len(result.strides) - start < length and (step := self._step(state, _key(fields), by_move)):
            state, fields = step.state, self._record(step, fields)
            self._enabled.take(self._positions[id(step.move)])
            self._led_to[step.move.action] = weights
        self._walk += 1
        return len(result.strides) - start

    def follow(self, trace: Trace) -> None:
        """Adds it as one more walk."""
        del self.result.starts[self._walk :]
        self.result.starts.append(Start(trace.start, trace.initial))
        fields = flat(self._layout.json(trace.initial))
        for state, step in zip(trace.states, trace.steps, strict=False):
            self._is_new(state, _key(fields), step)
            fields = self._record(step, fields)
        self._walk += 1

    def _record(self, step: Step, old: dict[str, Any]) -> dict[str, Any]:
        """Gives the fields of the state after it."""
        fields = flat(self._layout.json(step.state))
        changed = {path: value for path, value in fields.items() if value != old[path]}
        self.result.strides.append(
            Stride(self._walk, step.move.action.name, self._system.args_json(step.move), changed)
        )
        self.result.taken[step.move.action] += 1
        return fields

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
            if self._is_new(state, key, step) or step.state != state:
                return step
        return None

    def _is_new(self, state: Record, key: int, step: Step) -> bool:
        """If this move has not been taken from this state, it also notes what the step covers."""
        known, bit = self._taken.get(key, 0), 1 << self._positions[id(step.move)]
        if known & bit:
            return False
        self._taken[key] = known | bit
        self.result.transitions += 1
        with self._tracer.watching(step.move.action), suppress(BoundExceeded):
            self._system.attempt(state, step.move)
        return True


def _key(fields: dict[str, Any]) -> int:
    return hash(repr(fields))


class _Tracer:
    """Sees which way each `if` goes, from the line that runs after its test, and which steps are hurried."""

    def __init__(self, result: Walks) -> None:
        self._result = result
        # An action has its process in its name only if several have that step.
        self._steps = {(a.process, a.name.removeprefix(f"{a.process}.")): a for a in result.system.actions if a.process}
        self._tests: dict[str, dict[int, Branch]] = {}
        for branch in result.branches:
            self._tests.setdefault(branch.file, {}).update(dict.fromkeys(branch.test, branch))

    def _resumed(self, plan: Plan, point: Point, caller: Action) -> None:
        action = self._steps[plan.name, plan.move_name(point).removeprefix(f"{plan.name}.")]
        if action is not caller:
            self._result.hurried.setdefault(action, set()).add(caller)

    @contextmanager
    def watching(self, action: Action) -> Iterator[None]:
        covered, resume = self._result.covered, seats.resume.__code__

        def on_call(called: FrameType, *_: object) -> Any:
            if called.f_code is resume:
                self._resumed(called.f_locals["plan"], called.f_locals["point"], action)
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
