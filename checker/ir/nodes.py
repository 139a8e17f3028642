"""The IR: structured code over flat arrays of small integers.

A member of an enum or a sort is its index, and None is the number of members.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from checker.language.definition import Action, Function, Property
from checker.language.errors import Site
from checker.language.shapes import BoolShape, ChoiceShape, Domain, IntShape, ScalarShape

Type = Domain | type[bool] | type[int]


def type_of(shape: ScalarShape) -> Type:
    if isinstance(shape, ChoiceShape):
        return shape.domain
    return bool if isinstance(shape, BoolShape) else int


def code_of(shape: ScalarShape, value: object) -> int:
    if isinstance(shape, ChoiceShape):
        return shape.domain.codes[value]
    assert isinstance(value, int)
    return int(value)


def code_range(shape: ScalarShape) -> range:
    if isinstance(shape, ChoiceShape):
        return range(len(shape.domain) + shape.optional)
    return range(shape.low, shape.high + 1) if isinstance(shape, IntShape) else range(2)


@dataclass(frozen=True)
class Const:
    value: int
    type: Type


@dataclass(frozen=True)
class Size:
    """A size of the run. Never folded, so that a proof can leave it open."""

    name: str
    value: int
    type: Type = int


@dataclass(frozen=True, eq=False)
class Temp:
    """Assigned once."""

    type: Type
    optional: bool = False
    name: str = ""


@dataclass(frozen=True)
class Op:
    """One of: not, and, or, ite, eq, lt, le, add, sub, mul, div, mod. Division rounds down."""

    name: str
    args: tuple["Expr", ...]
    type: Type


Expr = Const | Size | Temp | Op


class Storage(Enum):
    STATE = auto()
    TRANSIENT = auto()
    LOCAL = auto()


@dataclass(frozen=True, eq=False)
class Var:
    """An array of scalars. A dimension is a domain, or the number of slots in a queue."""

    name: str
    shape: ScalarShape
    dims: tuple[Domain | int, ...]
    start: int
    storage: Storage

    @property
    def extents(self) -> tuple[int, ...]:
        return tuple(dim if isinstance(dim, int) else len(dim) for dim in self.dims)

    @property
    def type(self) -> Type:
        return type_of(self.shape)


# The variables behind a value: one for a scalar or a set, or one subtree per field.
Tree = Var | dict[str, "Tree"]


class Load(NamedTuple):
    var: Var
    at: tuple[Expr, ...]
    before: bool = False  # in a step property: from the state before the step


class Let(NamedTuple):
    temp: Temp
    value: Expr | Load


class Store(NamedTuple):
    var: Var
    at: tuple[Expr, ...]
    value: Expr


class Declare(NamedTuple):
    """Sets every cell of a local variable to its start value."""

    var: Var


class If(NamedTuple):
    condition: Expr
    then: "Block"
    otherwise: "Block"


class For(NamedTuple):
    """Runs the body for each member of the temp's domain, in order."""

    temp: Temp
    body: "Block"
    site: Site | None

    @property
    def where(self) -> str:
        return self.site.short if self.site else "an unknown line"


class Scope(NamedTuple):
    label: object
    body: "Block"


@dataclass(frozen=True, eq=False)
class Comparison:
    """The label of a Scope that only sets `differ` if two parts of the state differ.

    An engine may use that to compare whole words instead. The parts are of the same variables.
    """

    variables: tuple[Var, ...]
    # For each part: its leading indexes, and whether it is in the state before the step.
    sides: tuple[tuple[tuple[Expr, ...], bool], ...]
    differ: Var


class Exit(NamedTuple):
    """Jumps to the end of the enclosing Scope with this label."""

    label: object


class Halt(Enum):
    DISABLED = auto()
    BOUND = auto()
    ERROR = auto()


class Stop(NamedTuple):
    """Abandons the step."""

    why: Halt
    # A parameter that the step has not read, nor any after it, and whose values still to come are disabled too.
    unread: Temp | None = None


class QueueCells(NamedTuple):
    """One queue: its variables, and the indexes that they share, such as its key in a dict.

    Each of `items` has one more index, the slot. Slots past the length hold the start value, so that equal queues
    have equal cells.
    """

    length: Var
    items: tuple[Var, ...]
    at: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class QueueChange:
    """It cannot fail: earlier statements stop the step if there is no room, or no item at the position.

    A queue is read with plain loads. Only an assignment of a whole queue writes it with plain stores.
    """

    queue: QueueCells

    @cached_property
    def expansion(self) -> "Block":
        """The same in loads and stores, for whatever has no rule of its own for queues."""
        # The length goes last, since it says where a pushed item goes.
        return [part for var in self.queue.items for part in self.on_items(var)] + self.on_length()

    @abstractmethod
    def on_items(self, var: Var) -> "Block":
        """The part of the expansion that writes one of the items' variables."""

    @abstractmethod
    def on_length(self) -> "Block": ...

    def _slot(self, number: int) -> tuple[Expr, ...]:
        return (*self.queue.at, Const(number, int))

    def _reset(self, var: Var, slot: int) -> Store:
        return Store(var, self._slot(slot), Const(var.start, var.type))

    def _count(self) -> Let:
        return Let(Temp(int), Load(self.queue.length, self.queue.at))

    def _recount(self, operator: str) -> "Block":
        count = self._count()
        return [count, Store(self.queue.length, self.queue.at, Op(operator, (count.temp, Const(1, int)), int))]


@dataclass(frozen=True, eq=False)
class Push(QueueChange):
    item: dict[Var, Expr]

    def on_items(self, var: Var) -> "Block":
        count = self._count()
        return [count, Store(var, (*self.queue.at, count.temp), self.item[var])]

    def on_length(self) -> "Block":
        return self._recount("add")


@dataclass(frozen=True, eq=False)
class Replace(QueueChange):
    position: Expr
    item: dict[Var, Expr]

    def on_items(self, var: Var) -> "Block":
        return [Store(var, (*self.queue.at, self.position), self.item[var])]

    def on_length(self) -> "Block":
        return []


@dataclass(frozen=True, eq=False)
class Delete(QueueChange):
    """Later items move up. A pop deletes at the constant 0."""

    position: Expr

    def on_items(self, var: Var) -> "Block":
        block: Block = []
        position, last = self.position, var.extents[-1] - 1
        for slot in range(position.value if isinstance(position, Const) else 0, last):
            later = Temp(var.type, isinstance(var.shape, ChoiceShape) and var.shape.optional)
            move: Block = [Let(later, Load(var, self._slot(slot + 1))), Store(var, self._slot(slot), later)]
            block += (
                move if isinstance(position, Const) else [If(Op("le", (position, Const(slot, int)), bool), move, [])]
            )
        return [*block, self._reset(var, last)]

    def on_length(self) -> "Block":
        return self._recount("sub")


@dataclass(frozen=True, eq=False)
class Clear(QueueChange):
    def on_items(self, var: Var) -> "Block":
        return [self._reset(var, slot) for slot in range(var.extents[-1])]

    def on_length(self) -> "Block":
        return [Store(self.queue.length, self.queue.at, Const(0, int))]


Statement = Let | Store | Declare | If | For | Scope | Exit | Stop | QueueChange
Block = list[Statement]


def children(statement: Statement) -> list[Block]:
    """A change of a queue has its expansion, so that no analysis can miss what it reads and writes."""
    if isinstance(statement, QueueChange):
        return [statement.expansion]
    if isinstance(statement, If):
        return [statement.then, statement.otherwise]
    return [statement.body] if isinstance(statement, For | Scope) else []


def walk(block: Block) -> Iterator[Statement]:
    pending = block[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        for child in reversed(children(statement)):
            pending.extend(reversed(child))


def operands(statement: Statement) -> tuple[Expr, ...]:
    if isinstance(statement, Store):
        return (*statement.at, statement.value)
    if isinstance(statement, Let):
        return statement.value.at if isinstance(statement.value, Load) else (statement.value,)
    return (statement.condition,) if isinstance(statement, If) else ()


def atoms_in(expr: Expr) -> Iterator[Const | Size | Temp]:
    if isinstance(expr, Op):
        for argument in expr.args:
            yield from atoms_in(argument)
    else:
        yield expr


class Parameter(NamedTuple):
    name: str
    temp: Temp
    shape: ScalarShape

    @property
    def codes(self) -> list[int]:
        return [code_of(self.shape, value) for value in self.shape.values()]


class Branch(NamedTuple):
    """One way out of an `if`, with the lines of its test and of its body."""

    file: str
    test: range
    body: range
    is_true: bool


@dataclass(frozen=True, eq=False)
class Routine:
    """A lowered function. For a predicate, `result` is its value once the body has run."""

    parameters: list[Parameter]
    body: Block
    result: Expr
    # Those that no constant rules out.
    branches: frozenset[Branch] = frozenset()


@dataclass(frozen=True, eq=False)
class Check:
    """One clause of a property."""

    property: Property
    routine: Routine
    on: Function | None
    function: Function


@dataclass(eq=False)
class Model:
    tree: Tree
    variables: list[Var]
    transients: list[Var]
    initial: Routine
    actions: dict[Action, Routine]
    checks: list[Check]
    # Every enum and sort that the model mentions.
    domains: list[Domain]
    # Sorts whose members are not interchangeable, and why.
    asymmetric: dict[Domain, str] = field(default_factory=dict)
    # Sizes whose value is built into the code, so that it means nothing at another size.
    fixed_sizes: set[str] = field(default_factory=set)
    # The name of every change that the model tests, whether or not its spec lists it.
    changes_read: set[str] = field(default_factory=set)

    def routines(self) -> list[Routine]:
        return [self.initial, *self.actions.values(), *(check.routine for check in self.checks)]

    @property
    def sorts(self) -> list[Domain]:
        """The sorts that occur in the state."""
        used = (part for var in self.variables for part in (*var.dims, var.type))
        return list(dict.fromkeys(part for part in used if isinstance(part, Domain) and part.is_sort))
