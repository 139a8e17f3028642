"""Derives a goroutine's steps by running its function once for each series of outcomes."""

import inspect
import sys
from collections import Counter
from collections.abc import Container, Hashable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from types import FrameType
from typing import Any, NamedTuple

from checker.goroutines import operations
from checker.goroutines.loops import LoopFinder, LoopWatcher, model_frames
from checker.goroutines.operations import GoObject, Operation, Panicking, Recovered, Verb
from checker.goroutines.primitives import Mutex, Start, identity_of
from checker.goroutines.surroundings import Surroundings
from checker.language.definition import site_of
from checker.language.errors import ModelError, Site, raised_in_model
from checker.sync.rules import MAX_READERS

MAX_NODES = 20_000
MAX_PATH = 1_000
_MAX_TURNS, _MAX_LINES = 5_000, 200_000
# A goroutine may lock again and again while others unlock. More write holds than this tell nothing new.
_MAX_WRITE_HOLDS = 3
_KEEP_LOCAL = "Keep what changes in local variables, or in a Variable or an Atomic."
_CAPTURED = "has an argument or a captured variable that changes after it is started"
_PASS_VALUES = f"Pass it values that stay as they are. {_KEEP_LOCAL}"
_ARGUMENTS = "an argument"


class Hold(NamedTuple):
    lock: Mutex
    is_read: bool


@dataclass(eq=False)
class Node:
    """A goroutine about to take a step. `following` has a node, or None for the end, for each exit."""

    operation: Operation
    function: str
    sites: tuple[Site, ...]
    holds: tuple[Hold, ...]
    following: list["Node | None"] = field(default_factory=list)


class Automaton(NamedTuple):
    # The first is where it starts. There is none if it takes no step.
    nodes: list[Node]
    # The Go objects that any run makes, and the most of each name that one run does.
    made: list[GoObject]
    most_made: Counter[str]
    # The Go objects that it can reach from its globals and its arguments.
    given: list[GoObject]


def automaton(start: Start) -> Automaton:
    entry = Node(Operation(Verb.LOCAL, ""), "", (), ())
    tree = _Tree(start)
    try:
        if identity_of(start.function, start.args) != start.identity:
            raise ModelError(f"the goroutine {start.name} {_CAPTURED}", _PASS_VALUES)
        tree.surroundings.watch((start.function, start.args), _ARGUMENTS)
    except ModelError as error:
        raise error._at(site_of(inspect.unwrap(start.function))) from None
    pending: list[list[Node]] = [[entry]]
    while pending:
        if tree.ranges:  # a turn is cut off by how late it is first met, so the early ways to it come first
            pending.sort(key=len, reverse=True)
        path = pending.pop()
        if len(path[-1].following) < path[-1].operation.exits:
            pending.append(path)
            pending += _Run(tree, path).extend()
    return Automaton(_minimal(list(_reachable(entry))[1:]), tree.made, tree.most_made, tree.surroundings.go_objects())


@dataclass
class _Tree:
    start: Start
    size: int = 0
    # Whether it has a `for` over a channel.
    ranges: bool = False
    loops: LoopFinder = field(default_factory=LoopFinder)
    surroundings: Surroundings = field(default_factory=Surroundings)
    made: list[GoObject] = field(default_factory=list)
    most_made: Counter[str] = field(default_factory=Counter)
    # For each state at the top of a loop: the node and the outcome whose step follows it.
    turns: dict[Hashable, tuple[Node, int]] = field(default_factory=dict)


class _Ended(BaseException):
    """Unwinds the goroutine's function, once the rest of the run is known."""


class _Run:
    """Follows a known path, takes the next untried outcome at its end, and then each first outcome."""

    def __init__(self, tree: _Tree, path: list[Node]) -> None:
        self._tree, self._known = tree, path
        self._path = path[:1]
        self._choices = [node.following.index(after) for node, after in pairwise(path)]
        self._choices.append(len(path[-1].following))
        self._holds: list[Hold] = []
        self.functions: list[str] = []
        self.made: list[GoObject] = []
        self.recovering: list[Recovered] = []
        self.ranging: set[FrameType] = set()
        self.constants: Container[int] = tree.surroundings.objects
        # What this run has shared with the goroutines that it started, and the names of their functions.
        self._shared, self._children = Surroundings(self.constants), frozenset[str]()
        self._line = "", 0
        self._has_ended, self._turns, self._lines = False, 0, 0
        self._refused: ModelError | None = None

    def extend(self) -> list[list[Node]]:
        """Returns the path to each new node."""
        self.root, token = sys._getframe(), operations.recorder.set(self)
        try:
            last = self._call()
            if not self._has_ended:
                self._link(last)
        except _Ended:
            pass
        finally:
            operations.recorder.reset(token)
        if self._refused:
            raise self._refused._at(site_of(inspect.unwrap(self._tree.start.function)))
        self._tree.made += self.made
        self._tree.most_made |= Counter(known.name for known in self.made if hasattr(known, "name"))
        return [self._path[: end + 1] for end in range(len(self._known), len(self._path))]

    def _call(self) -> Node | None:
        """If the function raises, returns a node for that, since no state may ever lead there."""
        start, tracer = self._tree.start, sys.gettrace()
        sys.settrace(LoopWatcher(self, self._tree.loops))
        try:
            start.function(*start.args)
        except Panicking as error:  # its recover() was in a generator, which it never passed through
            return Node(Operation(Verb.PANIC, error.args[0], outcomes=()), start.name, (), ())
        except (Exception, SystemExit) as error:
            failure = raised_in_model(error)._at(site_of(inspect.unwrap(start.function)))
            if isinstance(error, ModelError | NameError | AttributeError | TypeError) and not self._may_be_nil(error):
                self._has_ended, self._refused = True, self._refused or failure
            return Node(Operation(Verb.RAISE, "an error", failure, outcomes=()), start.name, (), ())
        finally:
            sys.settrace(tracer)
        return None

    def _may_be_nil(self, error: Exception) -> bool:
        """Whether it comes of using a None that was received or read. Perhaps no state leads to that one."""
        steps = zip(self._path, [*self._choices, *[0] * len(self._path)], strict=False)
        return "NoneType" in str(error) and any(_gives_nil(node.operation, exit) for node, exit in steps)

    @property
    def is_replaying(self) -> bool:
        return len(self._path) < len(self._known)

    def history(self) -> tuple[Node, int]:
        """The latest step and its outcome. Only one series of outcomes leads there."""
        depth = len(self._path) - 1
        return self._path[depth], self._choices[depth] if depth < len(self._choices) else 0

    def _link(self, node: Node | None) -> None:
        if self.is_replaying:
            raise self._unsteady()
        self._check_surroundings()
        self._path[-1].following.append(node)

    def _check_surroundings(self) -> None:
        """What a goroutine shares through Python is in no state, so a change to it would go unseen."""
        if name := self._tree.surroundings.changed():
            if name == _ARGUMENTS:
                raise self._refusal(_CAPTURED, _PASS_VALUES)
            raise self._refusal(f"changes the global `{name}`", _KEEP_LOCAL)
        if name := self._shared.changed():
            raise self._refusal(f"starts {name}, which {_CAPTURED}", _PASS_VALUES)

    def _unsteady(self) -> _Ended:
        return self._refusal("does something else when it is run again", _KEEP_LOCAL)

    def _endless(self) -> _Ended:
        advice = "Bound the loop, or let its local variables come back to the same values in a `while` block."
        return self._refusal("has too many steps, or a loop that never repeats itself", advice)

    def _refusal(self, problem: str, advice: str) -> _Ended:
        frame = next(model_frames(sys._getframe(), self.root), None)
        site = Site(frame.f_code.co_filename, frame.f_lineno) if frame else Site(*self._line) if self._line[1] else None
        self._refused = self._refused or ModelError(f"the goroutine {self._tree.start.name} {problem}", advice, site)
        self._has_ended = True
        return _Ended()

    def on_call(self, frame: FrameType) -> None:
        self._tree.surroundings.meet(frame)

    def on_error(self, error: ModelError, frame: FrameType) -> _Ended:
        self._refused = self._refused or error._at(Site(frame.f_code.co_filename, frame.f_lineno))
        self._has_ended = True
        return _Ended()

    def on_line(self, frame: FrameType) -> None:
        self._line = frame.f_code.co_filename, frame.f_lineno
        self._lines += 1
        if self._lines > _MAX_LINES:
            raise self._endless()

    def on_range(self) -> None:
        self._tree.ranges = True

    def on_turn(self, state: Hashable) -> None:
        if self._has_ended:
            raise _Ended
        self._turns += 1
        if self._turns > _MAX_TURNS:
            raise self._endless()
        key, here = (state, tuple(self._holds), tuple(self.functions), self._children), self.history()
        if key not in self._tree.turns:
            self._tree.turns[key] = here
            return
        node, outcome = self._tree.turns[key]
        if (node, outcome) == here:
            self._check_surroundings()
            raise self._refusal("loops for ever without taking a step", "Read something shared in the loop.")
        self._link(node.following[outcome])
        self._has_ended = True
        raise _Ended

    def perform(self, operation: Operation) -> Any:
        # None of this is the model's code, and it takes twice as long while it is traced.
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            return self._take(operation)
        finally:
            sys.settrace(tracer)

    def _take(self, operation: Operation) -> Any:
        if self._has_ended:
            raise _Ended
        if self.is_replaying:
            node = self._known[len(self._path)]
            if (node.operation.verb, node.operation.text) != (operation.verb, operation.text):
                raise self._unsteady()
        else:
            self._link(node := self._new_node(operation))
        self._path.append(node)
        if not operation.exits:
            self._has_ended = True
            raise _Ended
        if self.history()[1] == len(operation.outcomes):
            self.recovering[-1].message = operation.panic
            raise Panicking(operation.panic)
        outcome = operation.outcomes[self.history()[1]]
        self._track_holds(operation, outcome)
        if child := operation.starts:
            self._shared.watch((child.function, child.args), child.name)
            self._children |= {child.function.__qualname__}
        return outcome

    def _new_node(self, operation: Operation) -> Node:
        self._tree.size += 1
        if self._tree.size > MAX_NODES or len(self._path) > MAX_PATH:
            raise self._endless()
        frames = list(model_frames(sys._getframe(), self.root))
        sites = tuple(Site(frame.f_code.co_filename, frame.f_lineno) for frame in frames)
        innermost = frames[0].f_code.co_name if frames else self._tree.start.function.__qualname__
        function = self.functions[-1] if self.functions else innermost
        return Node(operation, function, sites, tuple(self._holds))

    def _track_holds(self, operation: Operation, outcome: object) -> None:
        hold = Hold(operation.target, operation.verb in (Verb.RLOCK, Verb.TRY_RLOCK, Verb.RUNLOCK))
        takes = (
            outcome if operation.verb in (Verb.TRY_LOCK, Verb.TRY_RLOCK) else operation.verb in (Verb.LOCK, Verb.RLOCK)
        )
        most = MAX_READERS if hold.is_read else _MAX_WRITE_HOLDS
        if takes and self._holds.count(hold) < most:
            self._holds.append(hold)
        elif operation.verb in (Verb.UNLOCK, Verb.RUNLOCK) and hold in self._holds:
            self._holds.remove(hold)


def _gives_nil(operation: Operation, exit: int) -> bool:
    """Whether this way out of a step hands the goroutine a None where it could have had something else."""
    if exit >= len(operation.outcomes):
        return False
    outcome = operation.outcomes[exit]
    if operation.verb is Verb.SELECT:
        return outcome.case.kind == "receive" and outcome.value is None and len(outcome.case.channel.values) > 1
    return outcome is None and len(operation.outcomes) > 1


def _reachable(first: Node) -> Iterator[Node]:
    seen, pending = {first}, [first]
    while pending:
        node = pending.pop()
        yield node
        for after in reversed(node.following):
            if after is not None and after not in seen:
                seen.add(after)
                pending.append(after)


def _minimal(nodes: list[Node]) -> list[Node]:
    """Merge the nodes at one line that behave alike from there on."""

    def numbered(keys: list[Hashable]) -> dict[Node | None, int]:
        numbers: dict[Hashable, int] = {}
        return {None: -1} | {node: numbers.setdefault(key, len(numbers)) for node, key in zip(nodes, keys, strict=True)}

    groups = numbered([(node.operation, node.function, node.sites, node.holds) for node in nodes])
    while True:
        finer = numbered([(groups[node], *map(groups.__getitem__, node.following)) for node in nodes])
        if finer == groups:
            break
        groups = finer
    kept: dict[int, Node] = {}
    for node in nodes:
        kept.setdefault(groups[node], node)
    for node in kept.values():
        node.following = [kept.get(groups[after]) for after in node.following]
    return list(kept.values())
