"""A model for a proof that keeps the model's bounds, such as the capacity of its queues.

It has every step that the model completes, and maybe more. So what is always true of it, in a state or of a step, is
true of the model. What is true of it at rest need not be.
  - A step that would raise an error or exceed a bound is not taken.
  - A queue that a loop over a sort changes is *forgotten*: nothing is written to it, and each read gives any value.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from checker.ir.lower import asymmetry_of
from checker.ir.nodes import (
    Block,
    For,
    Halt,
    If,
    Let,
    Load,
    Model,
    QueueChange,
    Routine,
    Scope,
    Statement,
    Stop,
    Storage,
    Store,
    Temp,
    Var,
    walk,
)
from checker.language.definition import Kind
from checker.language.shapes import Domain

ANY = "any."


class WithinBounds:
    def __init__(self, model: Model, sizes: Mapping[str, int]) -> None:
        """In `model`, a loop over any_order() of a sort is a plain loop. `obstacle` refuses it if its order matters."""
        changes = [change for routine in model.actions.values() for change in _changes_in_loops(routine.body)]
        # The initial state has no values to leave open.
        changes = [change for change in changes if not _reads(model.initial, _variables(change))]
        self._forgotten = {var for change in changes for var in _variables(change)}
        self._stand_ins: list[Var] = []
        self._queues = sorted({change.queue.length.name.rpartition(".")[0] for change in changes})
        counted = {domain.size_name for domain in model.domains}
        self.sizes = {name: value for name, value in sizes.items() if name in model.fixed_sizes - counted}
        beyond = {
            check.property
            for check in model.checks
            if check.property.kind not in (Kind.ALWAYS, Kind.STEP) or _reads(check.routine, self._forgotten)
        }
        actions = {action: replace(known, body=self._block(known.body)) for action, known in model.actions.items()}
        self.model = replace(
            model,
            variables=[*(var for var in model.variables if var not in self._forgotten), *self._stand_ins],
            actions=actions,
            checks=[check for check in model.checks if check.property not in beyond],
            fixed_sizes=model.fixed_sizes - self.sizes.keys(),
        )
        self.model.asymmetric = asymmetry_of(self.model)

    @property
    def text(self) -> str:
        sizes = ", ".join(f"{name}={value}" for name, value in self.sizes.items())
        return f"for {sizes}, " * bool(sizes) + "until a step exceeds a bound or raises an error"

    @property
    def caveats(self) -> list[str]:
        """For the head of a certificate."""
        forgotten = [f"Forgotten: {name}. Each read of it is a function now.{ANY}*" for name in self._queues]
        return [f"Only {self.text}. Such a step counts as not enabled.", *forgotten]

    def _block(self, block: Block, members: tuple[Temp, ...] = ()) -> Block:
        return [kept for statement in block if (kept := self._statement(statement, members)) is not None]

    def _statement(self, statement: Statement, members: tuple[Temp, ...]) -> Statement | None:
        """`members` are those of the loops around it."""
        match statement:
            case Stop():
                return Stop(Halt.DISABLED)
            case Store(var) if var in self._forgotten:
                return None
            case QueueChange() if statement.queue.length in self._forgotten:
                return None
            case Let(temp, Load(var)) if var in self._forgotten:
                return Let(temp, Load(self._stand_in(var, members), members))
            case If(condition, then, otherwise):
                return If(condition, self._block(then, members), self._block(otherwise, members))
            case For(member, body, site):
                return For(member, self._block(body, (*members, member)), site)
            case Scope(label, body):
                return Scope(label, self._block(body, members))
        return statement

    def _stand_in(self, var: Var, members: tuple[Temp, ...]) -> Var:
        """For one read, with a cell for each turn. No invariant speaks of it, so an induction tries every value."""
        dims = tuple(member.type for member in members if isinstance(member.type, Domain))
        self._stand_ins.append(replace(var, name=f"{ANY}{len(self._stand_ins) + 1}.{var.name}", dims=dims))
        return self._stand_ins[-1]


def _changes_in_loops(block: Block) -> Iterator[QueueChange]:
    for loop in walk(block):
        if isinstance(loop, For) and isinstance(loop.temp.type, Domain) and loop.temp.type.is_sort:
            for part in walk(loop.body):
                if isinstance(part, QueueChange) and part.queue.length.storage is Storage.STATE:
                    if loop.temp not in part.queue.at:
                        yield part


def _variables(change: QueueChange) -> set[Var]:
    return {change.queue.length, *change.queue.items}


def _reads(routine: Routine, variables: set[Var]) -> bool:
    loads = (part.value for part in walk(routine.body) if isinstance(part, Let))
    return any(isinstance(load, Load) and load.var in variables for load in loads)
