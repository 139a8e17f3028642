"""A model for a proof that keeps the model's bounds, such as the capacity of its queues.

It has every step that the model completes, and maybe more. So what is always true of it, in a state or of a step, is
true of the model. What is true of it at rest need not be.
  - A step that would raise an error or exceed a bound is not taken.
  - Where a loop over a sort changes a queue that its turns share, there is an error instead, the only kind that is
    left. The proof must show that no step raises it. Up to the first such change a step runs as in the model, so then
    no step of the model makes one.
  - If that cannot be shown, the queue is *forgotten*: nothing is written to it, and each read gives any value.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from checker.engines.proof.unbounded import obstacle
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
from checker.language.definition import Action, Kind
from checker.language.shapes import Domain

ANY = "any."


class WithinBounds:
    def __init__(self, model: Model, sizes: Mapping[str, int], changers: Collection[Action] = ()) -> None:
        """In `model`, a loop over any_order() of a sort is a plain loop. `obstacle` refuses it if its order matters.

        The queues that the loops of the `changers` change are forgotten.
        """
        self._given, self._changers = (model, sizes), changers
        # The initial state has no values to leave open.
        changes = {
            action: [
                change for change in _changes_in_loops(known.body) if not _reads(model.initial, _variables(change))
            ]
            for action, known in model.actions.items()
        }
        self._made = [change for action in changers for change in changes[action]]
        self._forgotten = {var for change in self._made for var in _variables(change)}
        self._denied = {
            change: action
            for action in changes
            for change in changes[action]
            if change.queue.length not in self._forgotten
        }
        self._stand_ins: list[Var] = []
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
        # An error that is never raised cannot depend on the order.
        silent = {action: replace(known, body=_without_errors(known.body)) for action, known in actions.items()}
        judged = replace(self.model, actions=silent)
        self.obstacle = obstacle(replace(judged, asymmetric=asymmetry_of(judged)))

    @property
    def suspects(self) -> set[Action]:
        """The actions of which the proof must show that their loops change no queue."""
        return set(self._denied.values())

    def forgetting(self, changers: Collection[Action]) -> "WithinBounds":
        return WithinBounds(*self._given, {*self._changers, *changers})

    @property
    def text(self) -> str:
        sizes = ", ".join(f"{name}={value}" for name, value in self.sizes.items())
        return f"for {sizes}, " * bool(sizes) + "until a step exceeds a bound or raises an error"

    @property
    def caveats(self) -> list[str]:
        """For the head of a certificate."""
        forgotten = [f"Forgotten: {name}. Each read of it is a function now.{ANY}*" for name in _names(self._made)]
        kept = [
            f"Kept: {name}. Where step.completes holds, no turn of a loop over a sort changes it"
            for name in _names(self._denied)
        ]
        return [f"Only {self.text}. Such a step counts as not enabled.", *forgotten, *kept]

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
            case QueueChange() if statement in self._denied:
                return Stop(Halt.ERROR)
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


def _without_errors(block: Block) -> Block:
    kept: Block = []
    for part in block:
        if isinstance(part, If):
            kept.append(If(part.condition, _without_errors(part.then), _without_errors(part.otherwise)))
        elif isinstance(part, For | Scope):
            kept.append(part._replace(body=_without_errors(part.body)))
        elif not (isinstance(part, Stop) and part.why is Halt.ERROR):
            kept.append(part)
    return kept


def _names(changes: Iterable[QueueChange]) -> list[str]:
    return sorted({change.queue.length.name.rpartition(".")[0] for change in changes})


def _variables(change: QueueChange) -> set[Var]:
    return {change.queue.length, *change.queue.items}


def _reads(routine: Routine, variables: set[Var]) -> bool:
    loads = (part.value for part in walk(routine.body) if isinstance(part, Let))
    return any(isinstance(load, Load) and load.var in variables for load in loads)
