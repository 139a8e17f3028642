"""A plain breadth-first search in CPython, and the comparison of every engine with it."""

import itertools
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

from checker import ModelError, Queue, Record
from checker.engines.native.search import Search
from checker.engines.smt.bounded import BoundedSearch
from checker.ir.lower import lower
from checker.ir.nodes import Halt
from checker.language.definition import Kind
from checker.language.effects import BoundExceeded
from checker.language.errors import InternalError
from checker.language.messages import field_names, is_message
from checker.results.verdicts import Verdict
from checker.runs import confirm
from checker.runs.checking import check
from checker.runs.exploring import Engine, Options, conclude, start_search

_MEMORY = 2 << 30


class Difference(AssertionError):
    """An engine does not find what CPython does."""


@dataclass
class Reference:
    # The states first reached at each depth.
    levels: list = field(default_factory=list)
    # How deep an engine has to go to do the same work.
    depth: int = 0
    # For each broken property, the length of its shortest counterexample.
    lengths: dict = field(default_factory=dict)
    # For each state that was expanded, as `frozen` gives it, how many steps leave it.
    degrees: Counter = field(default_factory=Counter)
    complete: bool = False
    # The length of the shortest trace whose last step leaves a bound.
    bound_length: int | None = None
    raises: bool = False

    @property
    def leaves_bound(self):
        return self.bound_length is not None

    @property
    def transitions(self):
        return self.degrees.total()

    @property
    def states(self):
        return itertools.chain(*self.levels)

    @property
    def states_by_depth(self):
        return counts_by_depth(self.levels)

    def classes(self, sorts):
        """For each depth, one of all the states that are renamings of each other, found by trying every renaming."""
        if not sorts:
            return self.levels
        renamings, seen, levels = renamings_of(sorts), set(), []
        for level in self.levels:
            levels.append([])
            for state in level:
                if frozen(state, {}) not in seen:
                    seen.update(frozen(state, renaming) for renaming in renamings)
                    levels[-1].append(state)
        return levels

    def classes_by_depth(self, sorts):
        return counts_by_depth(self.classes(sorts))

    def verdict(self, checked, is_exhaustive):
        is_example = checked.kind is Kind.SOMETIMES
        if checked.name in self.lengths:
            return Verdict.HOLDS if is_example else Verdict.VIOLATED
        if self.leaves_bound:
            return Verdict.INCONCLUSIVE
        if self.complete and is_exhaustive:
            return Verdict.VIOLATED if is_example else Verdict.HOLDS
        return Verdict.INCONCLUSIVE if is_example else Verdict.HOLDS_TO_DEPTH


def counts_by_depth(levels):
    return list(itertools.accumulate(map(len, levels)))


def renamings_of(sorts):
    members = [member for sort in sorts for member in sort.members]
    orders = itertools.product(*(itertools.permutations(sort.members) for sort in sorts))
    return [dict(zip(members, itertools.chain(*order), strict=True)) for order in orders]


def has_hard_tie(state, sorts):
    """Whether two members look alike to any signature, and yet swapping just those two changes the state."""
    itself = frozen(state, {})
    alike = {pair for names in renamings_of(sorts) if frozen(state, names) == itself for pair in names.items()}
    return any(frozen(state, {one: other, other: one}) != itself for one, other in alike)


def frozen(value, renaming):
    if isinstance(value, Record):
        shape = value._shape
        return tuple(frozen(getattr(value, name), renaming) for name in shape.fields if name not in shape.transient)
    if isinstance(value, dict):
        return frozenset((renaming.get(key, key), frozen(item, renaming)) for key, item in value.items())
    if isinstance(value, set):
        return frozenset(frozen(member, renaming) for member in value)
    if is_message(type(value)):
        return type(value), *(frozen(getattr(value, name), renaming) for name in field_names(type(value)))
    if isinstance(value, Queue | tuple):
        return tuple(frozen(item, renaming) for item in value)
    return renaming.get(value, value)


def search(system, max_depth=5, max_states=60):
    """Whole levels, up to the first that reaches either limit."""
    starts = {frozen(start.state, {}): start.state for start in system.starts}
    found, seen = Reference([list(starts.values())]), set(starts)

    def judge(of_steps, state, step):
        for checked in system.properties:
            if (checked.kind is Kind.STEP) is of_steps and system.culprit(checked, state, step) is not None:
                found.lengths.setdefault(checked.name, found.depth)

    def successors(state):
        source = frozen(state, {})
        for move in system.moves:
            try:
                step = system.attempt(state, move)
            except BoundExceeded:
                found.bound_length = found.bound_length or found.depth
                continue
            if step is not None:
                found.degrees[source] += 1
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


def expect(what, found, expected):
    if found != expected:
        raise Difference(f"{what}: {found}, but CPython has {expected}")


def lengths_of(run):
    traces = {outcome.property.name: outcome.trace or outcome.example for outcome in run.outcomes}
    return {name: len(trace.steps) for name, trace in traces.items() if trace}


def compare_run(way, finish, expected, classes):
    """`finish()` gives an engine's run. `classes` are the levels that it should store, or None if it stores none."""
    try:
        run = finish()
    except InternalError as error:
        raise Difference(f"{way}: {error}") from None
    except ModelError as error:
        # These words are added only to an error that the engine itself has met.
        if expected.raises and "It is reached" in str(error):
            return
        problem = "it misses an error that its replay meets" if expected.raises else "CPython does not meet its error"
        raise Difference(f"{way}: {problem}: {error}") from None
    expect(f"{way}: an error in the model", False, expected.raises)
    expect(f"{way}: shortest lengths", lengths_of(run), expected.lengths)
    for outcome in run.outcomes:
        wanted = expected.verdict(outcome.property, is_exhaustive=classes is not None)
        expect(f"{way}: verdict of {outcome.property.name}", outcome.verdict, wanted)
    if classes is not None:
        expect(f"{way}: states by depth", run.counts.states_by_depth, counts_by_depth(classes))
        transitions = sum(expected.degrees[frozen(state, {})] for level in classes for state in level)
        expect(f"{way}: transitions", run.counts.transitions, transitions)


def compare_native(system, model, expected, classes):
    """With and without symmetry, from one compilation. The stored states themselves are compared too."""
    options = Options(expected.depth, Engine.EXPLORE, max_memory=_MEMORY, audit=False)
    first = start_search(system, model, options)
    program, searches = first.program, [(first, classes)]
    if first.is_reduced:
        plain = Search(program, system.starts, len(system.moves), options.limits(), reduced=False)
        searches.append((plain, expected.levels))
    for native, levels in searches:
        way = f"native code, symmetry {native.is_reduced}"
        native.run(lambda progress: None)
        compare_run(way, partial(conclude, system, native, options), expected, levels)
        if not expected.raises:
            stored = set(map(native.visited.state, range(native.visited.count)))
            if stored != {program.key(state, native.is_reduced) for state in expected.states}:
                raise Difference(f"{way}: it stores as many states as CPython finds, but other ones")


def compare_z3(system, model, expected, symmetric, depth, effort):
    """As deep as the effort goes. Returns that depth, which is -1 if even the first state was too much."""
    bounded = BoundedSearch(model, symmetric, min(depth, expected.depth), effort)
    bounded.run()
    covered, found = bounded.covered_depth, dict(bounded.found)
    if error := found.pop(Halt.ERROR, None):
        trace = confirm.trace_of(system, error.moves)
        compare_run("z3", partial(confirm.raise_error, system, trace), expected, None)
    elif expected.raises:
        expect("z3: an error in the model", False, covered == expected.depth)
    else:
        wanted = {checked: expected.lengths.get(checked.name) for checked in system.properties}
        for goal, length in (wanted | {Halt.BOUND: expected.bound_length}).items():
            if goal in found or (length is not None and length <= covered):
                expect(f"z3: shortest length for {goal.name}", found[goal].length if goal in found else None, length)
            if goal in found and goal is not Halt.BOUND:
                confirm.finding(system, goal, confirm.trace_of(system, found[goal].moves))
    return covered


def assert_engines_agree(system, *, z3=True, workers=1, **limits):
    """The explorer with and without symmetry, and z3, find just what CPython does. Returns that."""
    expected, model = search(system, **limits), lower(system)
    ways = [(Engine.EXPLORE, False), (Engine.EXPLORE, True), *[(Engine.Z3, False)] * z3]
    for engine, symmetry in ways:
        options = Options(expected.depth, engine, symmetry, workers, audit=False)
        classes = expected.classes(options.symmetric(model)) if engine is Engine.EXPLORE else None
        compare_run(f"{engine.value}, symmetry {symmetry}", partial(check, system, options), expected, classes)
    return expected
