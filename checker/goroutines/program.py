"""All the goroutines of one configuration, and the names that they and their objects have in the state."""

import keyword
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from checker.goroutines.automaton import Automaton, Node, automaton
from checker.goroutines.lifetimes import Context, Lifetime
from checker.goroutines.operations import Verb
from checker.goroutines.primitives import Start
from checker.goroutines.runtime import runtime_loops
from checker.goroutines.surroundings import Surroundings
from checker.language.errors import ModelError

MAX_GOROUTINES = 24
NOT_STARTED, FINISHED = "not started", "finished"


class Position(NamedTuple):
    """At a node, or within its step: a writer that has announced itself, or a reader or a Wait that is parked."""

    node: Node
    is_waiting: bool = False
    # A Wait that has been woken, and has yet to return.
    is_woken: bool = False
    # A cancel that has yet to reach all of the context's descendants.
    is_cancelling: bool = False


@dataclass(eq=False)
class Goroutine:
    """One copy of a kind of goroutine."""

    name: str
    start: Start
    nodes: list[Node]
    runs_at_first: bool
    is_spare: bool
    # Whether nothing else ever runs its function with its arguments, before, beside or after it.
    is_unique: bool
    # The WaitGroups that another goroutine adds to. A Wait for any other cannot be overtaken, and is one step.
    parks_in: frozenset[object]
    # The contexts that have children. Cancelling any other is one step.
    parents: frozenset[object] = frozenset()
    # Whether it is the loop that fires a timer, and none of the user's.
    is_runtime: bool = False

    @cached_property
    def positions(self) -> dict[Position, str]:
        """Each with its label in traces."""
        labels = {}
        for number, node in enumerate(self.nodes, 1):
            labels[Position(node)] = f"{number}: {node.operation.text}"
            parks = node.operation.verb is Verb.WAIT and node.operation.target in self.parks_in
            if parks or node.operation.verb in (Verb.LOCK, Verb.RLOCK):
                labels[Position(node, True)] = f"{number}: waiting in {node.operation.text}"
            if parks:
                labels[Position(node, is_woken=True)] = f"{number}: woken in {node.operation.text}"
            if node.operation.verb is Verb.CANCEL and node.operation.target in self.parents:
                labels[Position(node, is_cancelling=True)] = (
                    f"{number}: cancelling the children of {node.operation.target.name}"
                )
        return labels

    @property
    def idle_positions(self) -> list[Position]:
        return [Position(node) for node in self.nodes if node.operation.idle]

    def nodes_with(self, target: object, *verbs: Verb) -> list[Node]:
        return [node for node in self.nodes if node.operation.verb in verbs and node.operation.target == target]


class Program:
    def __init__(self, roots: Sequence[Start]) -> None:
        traced: dict[Start, Automaton] = {}
        automata: dict[Start, list[Node]] = {}
        pending = list(roots)
        while pending:
            if (start := pending.pop(0)) not in automata:
                traced[start] = automaton(start)
                automata[start] = traced[start].nodes
                pending += [node.operation.starts for node in automata[start] if node.operation.starts]
                _check_count(len(automata))
        names = _Identifiers()
        self.objects = {known: names.new(known.name) for known in _objects(automata.values())}
        parents = frozenset(known.parent for known in self.of_kind(Context))
        names, runs = _Identifiers(), _copies(automata, roots, beyond=1)
        self.goroutine_names = names
        self.goroutines = [
            Goroutine(
                names.new(start.name),
                start,
                automata[start],
                runs_at_first=copy < roots.count(start),
                is_spare=copy > 0,
                is_unique=runs[start] == 1,
                parks_in=_added_to(automata, start if runs[start] == 1 else None),
                parents=parents,
            )
            for start, count in _copies(automata, roots).items()
            for copy in range(count)
        ]
        self.goroutines += [
            Goroutine(names.new(start.name), start, [node], True, False, True, frozenset(), parents, is_runtime=True)
            for start, node in runtime_loops(self.objects, automata.values())
        ]
        _check_count(len(self.goroutines))
        counts = _instances(traced, runs, roots)
        # Those that stand for several of the user's objects.
        self.merged = [
            known
            for known in self.objects
            if counts[known.name] > 1 and not (isinstance(known, Lifetime) and known._is_made_by_step)
        ]

    def copies(self, start: Start) -> list[Goroutine]:
        return [known for known in self.goroutines if known.start == start]

    def of_kind(self, kind: type) -> list[Any]:
        return [known for known in self.objects if isinstance(known, kind)]

    def family(self, root: Lifetime) -> list[Any]:
        """It, and the descendants of a context."""
        return [root, *(known for known in self.of_kind(Context) if root in known._lineage[1:])]

    def users(self, made: Lifetime) -> set[Node]:
        """Where a goroutine may go on to use it, or start one that does, without first making a new one."""
        family, found = set(self.family(made)), set[Node | None]()
        entries = {known.start: known.nodes[0] for known in self.goroutines if known.nodes}
        nodes = {node for known in self.goroutines if not known.is_runtime for node in known.nodes}
        nodes -= {node for node in nodes if node.operation.verb is Verb.MAKE and node.operation.target == made}
        while more := {
            node
            for node in nodes - found
            if family.intersection(node.operation.objects)
            or found.intersection([*node.following, entries.get(node.operation.starts)])
        }:
            found |= more
        return nodes & found


def _check_count(count: int) -> None:
    if count > MAX_GOROUTINES:
        raise ModelError(
            f"this needs more than {MAX_GOROUTINES} goroutines", "Start fewer, or lower `at_most` in go()."
        )


def _objects(automata: Iterable[list[Node]]) -> Iterator[Any]:
    by_name: dict[str, object] = {}
    for node in (node for nodes in automata for node in nodes):
        used = node.operation.objects
        used += [ancestor for known in used if isinstance(known, Context) for ancestor in known._lineage[1:]]
        for known in used:
            if known.name not in by_name:
                yield by_name.setdefault(known.name, known)
            elif by_name[known.name] != known:
                raise ModelError(f"two different things are named {known.name!r}", "Rename one.", *node.sites[:1])


def _added_to(automata: dict[Start, list[Node]], left_out: Start | None) -> frozenset[object]:
    steps = (node.operation for start, nodes in automata.items() if start != left_out for node in nodes)
    return frozenset(step.target for step in steps if step.verb is Verb.ADD and (step.argument > 0 or step.panic))


def _instances(traced: dict[Start, Automaton], runs: dict[Start, int], roots: Sequence[Start]) -> Counter[str]:
    """How many objects have each name. One that is made again only because its goroutine is traced counts once."""
    arguments = Surroundings()  # equal starts are traced once, but each has arguments of its own
    arguments.watch([(start.function, start.args) for start in roots], "")
    given = [*arguments.go_objects(), *(known for found in traced.values() for known in found.given)]
    made = {id(known) for found in traced.values() for known in found.made}
    counts = Counter({id(known): known.name for known in given if id(known) not in made}.values())
    for start, found in traced.items():
        counts.update({name: count * runs[start] for name, count in found.most_made.items()})
    return counts


def _copies(automata: dict[Start, list[Node]], roots: Sequence[Start], beyond: int = 0) -> dict[Start, int]:
    """How many of each can be started, up to so many `beyond` its `at_most`."""
    statements = [node.operation.starts for nodes in automata.values() for node in nodes if node.operation.starts]
    limits = {
        start: max([0, *(known.at_most + beyond for known in statements if known == start)]) for start in automata
    }
    each = {
        (parent, child): _most_starts(nodes, child, limits[child])
        for parent, nodes in automata.items()
        for child in automata
    }
    # A parent that has reached its own limit may be started again and again.
    started = dict.fromkeys(automata, 0)
    while True:
        runs = {
            start: roots.count(start) + count * (MAX_GOROUTINES if count == limits[start] else 1)
            for start, count in started.items()
        }
        more = {
            child: min(limits[child], sum(runs[parent] * each[parent, child] for parent in automata))
            for child in automata
        }
        if more == started:
            return {start: roots.count(start) + count for start, count in started.items()}
        started = more


def _most_starts(nodes: list[Node], child: Start, limit: int) -> int:
    most: dict[Node | None, int] = dict.fromkeys([None, *nodes], 0)
    while True:
        before = dict(most)
        for node in reversed(nodes):
            own = node.operation.starts == child
            most[node] = min(limit, own + max(map(most.__getitem__, node.following), default=0))
        if most == before:
            return max(most.values())


class _Identifiers:
    """Only these, and never a user's own text, go into the generated source."""

    def __init__(self) -> None:
        self._taken = {"copy", "mro"}

    def new(self, wanted: str) -> str:
        base = re.sub(r"\W+", "_", str(wanted), flags=re.ASCII).strip("_")
        base = base if base[:1].isalpha() and not keyword.iskeyword(base) else f"go_{base}"
        name, number = base, 1
        while name in self._taken:
            number += 1
            name = f"{base}_{number}"
        self._taken.add(name)
        return name
