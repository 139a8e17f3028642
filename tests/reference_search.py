"""A plain breadth-first search in CPython, and the comparison of every engine with it."""

import itertools
from dataclasses import dataclass, field

import pytest

from checker import ModelError, Queue, Record
from checker.ir.lower import lower
from checker.language.definition import Kind
from checker.language.effects import BoundExceeded
from checker.results.checking import Engine, Options, check
from checker.results.verdicts import Verdict


@dataclass
class Reference:
    # The states first reached at each depth.
    levels: list = field(default_factory=list)
    # How deep an engine has to go to do the same work.
    depth: int = 0
    transitions: int = 0
    # For each broken property, the length of its shortest counterexample.
    lengths: dict = field(default_factory=dict)
    complete: bool = False
    leaves_bound: bool = False
    raises: bool = False

    @property
    def states_by_depth(self):
        return list(itertools.accumulate(map(len, self.levels)))

    def classes_by_depth(self, sorts):
        """Counts the states that are not renamings of each other, by trying every renaming."""
        members = [member for sort in sorts for member in sort.members]
        orders = itertools.product(*(itertools.permutations(sort.members) for sort in sorts))
        renamings = [dict(zip(members, itertools.chain(*order), strict=True)) for order in orders]
        seen, count, counts = set(), 0, []
        for level in self.levels:
            for state in level:
                if frozen(state, {}) not in seen:
                    seen.update(frozen(state, renaming) for renaming in renamings)
                    count += 1
            counts.append(count)
        return counts


def frozen(value, renaming):
    if isinstance(value, Record):
        shape = value._shape
        return tuple(frozen(getattr(value, name), renaming) for name in shape.fields if name not in shape.transient)
    if isinstance(value, dict):
        return frozenset((renaming.get(key, key), frozen(item, renaming)) for key, item in value.items())
    if isinstance(value, set):
        return frozenset(renaming.get(member, member) for member in value)
    if isinstance(value, Queue | tuple):
        return tuple(frozen(item, renaming) for item in value)
    return renaming.get(value, value)


def search(system, max_depth=5, max_states=60):
    """Whole levels, up to the first that reaches either limit."""
    found = Reference([[system.initial()]])
    seen = {frozen(found.levels[0][0], {})}

    def judge(of_steps, state, step):
        for checked in system.properties:
            if (checked.kind is Kind.STEP) is of_steps and system.culprit(checked, state, step) is not None:
                found.lengths.setdefault(checked.name, found.depth)

    def successors(state):
        for move in system.moves:
            try:
                step = system.attempt(state, move)
            except BoundExceeded:
                found.leaves_bound = True
                continue
            if step is not None:
                found.transitions += 1
                judge(True, state, step)
                if (key := frozen(step.state, {})) not in seen:
                    seen.add(key)
                    yield step.state

    try:
        while True:
            for state in found.levels[-1]:
                judge(False, state, None)
            if found.depth == max_depth or len(seen) > max_states:
                return found
            found.depth += 1
            level = [after for state in found.levels[-1] for after in successors(state)]
            if not level:
                found.complete = True
                return found
            found.levels.append(level)
    except ModelError:
        found.raises, found.depth = True, len(found.levels)
        return found


def lengths_of(run):
    return {outcome.property.name: len(outcome.trace.steps) for outcome in run.outcomes if outcome.trace}


def assert_engines_agree(system, *, z3=True, workers=1, **limits):
    """The explorer with and without symmetry, and z3, find just what CPython does. Returns that."""
    expected = search(system, **limits)
    ways = [(Engine.EXPLORE, False), (Engine.EXPLORE, True), *[(Engine.Z3, False)] * z3]
    for engine, symmetry in ways:
        way, options = f"{engine.value}, symmetry {symmetry}", Options(expected.depth, engine, symmetry, workers)
        if expected.raises:
            with pytest.raises(ModelError, match="This happened in"):
                check(system, options)
            continue
        run = check(system, options)
        assert lengths_of(run) == expected.lengths, way
        unbroken = Verdict.HOLDS if expected.complete and engine is Engine.EXPLORE else Verdict.HOLDS_TO_DEPTH
        verdicts = {outcome.verdict for outcome in run.outcomes if not outcome.trace}
        assert verdicts <= {Verdict.INCONCLUSIVE if expected.leaves_bound else unbroken}, way
        if symmetry:
            sorts = [sort for sort in lower(system).sorts if sort.name in run.counts.symmetric]
            assert run.counts.states_by_depth == expected.classes_by_depth(sorts), way
        elif run.counts:
            assert run.counts.states_by_depth == expected.states_by_depth, way
            assert run.counts.transitions == expected.transitions, way
    return expected
