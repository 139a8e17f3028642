"""What each move and each property may read and write, in any state. The partial order rests on it.

A *party* is a move, or a property of states with its arguments. A set of parties is an integer with a bit for each.
A queue is one cell, named by its length. A push and a pop of it can be independent, so it has roles of its own.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from checker.ir.nodes import (
    Check,
    Const,
    Delete,
    Expr,
    Halt,
    If,
    Let,
    Load,
    Model,
    Op,
    Push,
    QueueChange,
    Routine,
    Statement,
    Storage,
    Store,
    Temp,
    Var,
    operands,
    walk,
)
from checker.language.definition import Action, Kind
from checker.reductions.paths import Content, Facts, Index, Paths, Values, every_value, is_small


class Role(Enum):
    USES = auto()
    # Of a queue: in another way than by a push or a pop.
    WRITES = auto()
    PUSHES = auto()
    POPS = auto()
    # One more item at the end, or one fewer at the front, may change what it does where it is not disabled.
    MINDS_PUSH = auto()
    MINDS_POP = auto()


class Sensitivity(NamedTuple):
    """The lengths from which pushes, or pops, can change the outcome of the tests of a queue's length."""

    to_pushes: Values
    to_pops: Values


@dataclass(frozen=True)
class Family:
    """The parties that differ only in their arguments."""

    first: int
    count: int
    routine: Routine
    action: Action | None
    # The step properties of an action, or the property itself.
    checks: Sequence[Check]


def queue_lengths(model: Model) -> dict[Var, Var]:
    """For the variables of each queue that some step changes, its length."""
    changes = (part for known in model.actions.values() for part in walk(known.body) if isinstance(part, QueueChange))
    queues = {change.queue for change in changes if change.queue.length.storage is Storage.STATE}
    return {var: queue.length for queue in queues for var in (queue.length, *queue.items)}


def role_of(change: QueueChange) -> Role:
    if isinstance(change, Push):
        return Role.PUSHES
    return Role.POPS if isinstance(change, Delete) and change.position == Const(0, int) else Role.WRITES


def families(model: Model) -> list[Family]:
    """Moves come first, with their own numbers."""
    found: list[Family] = []
    of_steps = [check for check in model.checks if check.property.kind is Kind.STEP]
    members: list[tuple[Routine, Action | None, list[Check]]] = [
        (routine, action, [check for check in of_steps if check.on in (None, action.function)])
        for action, routine in model.actions.items()
    ]
    members += [(c.routine, None, [c]) for c in model.checks if c.property.kind in (Kind.ALWAYS, Kind.SOMETIMES)]
    for routine, action, checks in members:
        count = sum(1 for _ in _arguments(routine))
        found.append(Family(found[-1].first + found[-1].count if found else 0, count, routine, action, checks))
    return found


def _arguments(routine: Routine) -> Iterator[tuple[int, ...]]:
    return itertools.product(*(parameter.codes for parameter in routine.parameters))


class Footprints:
    def __init__(self, model: Model) -> None:
        self.lengths, self.families = queue_lengths(model), families(model)
        self.parties = sum(family.count for family in self.families)
        self._by_cell: dict[tuple[Role, Var, tuple[int, ...]], int] = defaultdict(int)
        routines = (*model.actions.values(), *(check.routine for check in model.checks))
        accesses = {routine: _Accesses(self.lengths, routine) for routine in routines}
        # By the temp that a length is loaded into. One that is missing is sensitive to both at every length.
        self.sensitivity = {temp: known for found in accesses.values() for temp, known in found.sensitivity.items()}
        for family in self.families:
            names = [parameter.name for parameter in family.routine.parameters]
            checks = [(check.routine, bool(check.on)) for check in family.checks if family.action]
            for party, codes in enumerate(_arguments(family.routine), family.first):
                given = dict(zip(names, codes, strict=True))
                for routine, shares_arguments in [(family.routine, True), *checks]:
                    known: dict[Content | Temp, int] = {
                        p.temp: given[p.name] for p in routine.parameters if shares_arguments and p.name in given
                    }
                    self._enter(party, accesses[routine], known)

    def _enter(self, party: int, accesses: "_Accesses", arguments: dict[Content | Temp, int]) -> None:
        def choices(part: Expr, extent: int) -> Sequence[int]:
            value = accesses.value(part, arguments)
            return range(extent) if value is None else [value]

        for role, var, at in accesses.found:
            for cell in itertools.product(*map(choices, at, var.extents)):
                self._by_cell[role, var, cell] |= 1 << party

    def table(self, var: Var, *roles: Role) -> list[int]:
        """For each cell of the variable in order, the parties that may have one of these roles there."""
        table = []
        for cell in itertools.product(*map(range, var.extents)):
            parties = 0
            for role in roles:
                parties |= self._by_cell.get((role, var, cell), 0)
            table.append(parties)
        return table


class _Accesses(Paths):
    def __init__(self, lengths: dict[Var, Var], routine: Routine) -> None:
        super().__init__()
        self._lengths = lengths
        self.found: set[tuple[Role, Var, Index]] = set()
        # For each length that is read: its tests, or None if it is used as a number.
        self._tests: dict[Content, set[Expr] | None] = {}
        # The values that it can have had in a step that is not disabled.
        self._lasting: dict[Content, set[object]] = defaultdict(set)
        self._slots: list[tuple[Content, int | None]] = []
        self.run(routine.body)
        self._note_uses(routine.result)
        self.sensitivity: dict[Temp, Sensitivity] = {}
        self._judge_queues()

    def visit(self, statement: Statement, facts: Facts) -> None:
        match statement:
            case Let(_, Load(var, at, before)) if var in self._lengths:
                length = self._lengths[var]
                content = self.content(Load(length, at[: len(length.dims)], before), facts)
                self.found.add((Role.USES, length, content.at))
                facts.marks[content] = facts.marks.get(content, frozenset()) | facts.of(content)
                if var is length:
                    self._tests.setdefault(content, set() if is_small(var) else None)
                else:
                    self._slots.append((content, self.value(at[len(length.dims)], {})))
            case Let(_, Load(var, at)) if var.storage is Storage.STATE:
                self.found.add((Role.USES, var, self.index(at)))
            case Store(var, at) if var.storage is Storage.STATE:
                self._changes(Role.WRITES, self._lengths.get(var, var), at)
            case QueueChange(queue) if queue.length in self._lengths:
                self._changes(role_of(statement), queue.length, queue.at)
        if isinstance(statement, QueueChange):
            for expr in (expr for part in walk(statement.expansion) for expr in operands(part)):
                self._note_uses(expr)
        elif isinstance(statement, If | Store) or (isinstance(statement, Let) and isinstance(statement.value, Load)):
            for expr in operands(statement):
                self._note_uses(expr)

    def _changes(self, role: Role, var: Var, at: Index) -> None:
        minds = {Role.PUSHES: [Role.MINDS_PUSH], Role.POPS: [Role.MINDS_POP]}.get(role, [])
        self.found.update((each, var, self.index(at[: len(var.dims)])) for each in (Role.USES, role, *minds))

    def _note_uses(self, expr: Expr) -> None:
        sources = self.sources(expr)
        lengths = [content for content in sources if isinstance(content, Content) and content in self._tests]
        meaning = self.meanings.get(expr, expr) if isinstance(expr, Temp) else expr
        if not lengths:
            return
        if len(sources) == 1 and expr.type is bool:
            if (tests := self._tests[lengths[0]]) is not None:
                tests.add(expr)
        elif isinstance(meaning, Content):
            self._tests[meaning] = None
        else:
            for part in meaning.args if isinstance(meaning, Op) else [meaning]:
                self._note_uses(part)

    def narrowed(self, content: Content, facts: Facts) -> None:
        if content in facts.marks:
            facts.marks[content] &= facts.of(content)

    def end(self, facts: Facts, why: Halt | None) -> None:
        if why is not Halt.DISABLED:
            self.end_turn(facts, facts)

    def end_turn(self, facts: Facts, start: Facts) -> None:
        for content, values in facts.marks.items():
            assert isinstance(content, Content)
            self._lasting[content] |= values

    def _judge_queues(self) -> None:
        by_content = {}
        for content, tests in self._tests.items():
            lengths = sorted(every_value(content.var))
            outcomes = [[self.value(test, {content: length}) for test in tests or ()] for length in lengths]
            # The lengths at which one more item may change an outcome.
            edges = [n for n in lengths[:-1] if tests is None or None in outcomes[n] or outcomes[n] != outcomes[n + 1]]
            for role, steps in ((Role.MINDS_PUSH, edges), (Role.MINDS_POP, [edge + 1 for edge in edges])):
                if not self._lasting[content].isdisjoint(steps):
                    self.found.add((role, content.var, content.at))
            by_content[content] = Sensitivity(
                frozenset(n for n in lengths if any(n <= edge for edge in edges)),
                frozenset(n for n in lengths if any(n > edge for edge in edges)),
            )
        for content, slot in self._slots:
            self.found.add((Role.MINDS_POP, content.var, content.at))
            if slot is None or not self._lasting[content].isdisjoint(range(slot + 1)):
                self.found.add((Role.MINDS_PUSH, content.var, content.at))
        for temp, meaning in self.meanings.items():
            if isinstance(meaning, Content) and meaning in by_content and is_small(meaning.var):
                self.sensitivity[temp] = by_content[meaning]
