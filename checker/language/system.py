"""A spec in one configuration, run by CPython. This is the meaning that the engines must match."""

import copy
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from checker.language import limits, orders
from checker.language.annotations import domain_of, record_shape
from checker.language.components import Path, component_paths, parts_of
from checker.language.config import Config
from checker.language.definition import (
    NEVER_RESTS,
    Action,
    Definition,
    Function,
    Kind,
    Property,
    Signature,
    guard_probes,
    site_of,
)
from checker.language.effects import BoundExceeded, Disabled, narration
from checker.language.errors import ModelError, raised_in_model
from checker.language.parameters import (
    Arguments,
    Parameters,
    assembled,
    assignments,
    copied,
    names_after,
    parameters_of,
    scalars_of,
)
from checker.language.records import Record
from checker.language.replacements import original
from checker.language.shapes import Domain, RecordShape
from checker.language.starts import INITIAL, Setups, Start

__all__ = ["Arguments", "Move", "Step", "System", "assignments"]


class Move(NamedTuple):
    """An action with its arguments."""

    action: Action
    args: Arguments

    def __str__(self) -> str:
        return f"{self.action.name}({', '.join(map(str, self.args.values()))})"


@dataclass(frozen=True)
class Step:
    move: Move
    state: Record
    notes: tuple[str, ...]


def _call_on_copies(function: Function, parameters: Parameters, /, *parts: Record, **args: Any) -> Any:
    return function(*parts, **copied(parameters, args))


class System:
    def __init__(self, spec: Definition, config: Config, names: Iterable[str] | None = None) -> None:
        self.spec, self.config = spec.instantiate(config), config
        # By a predicate and its bound parameters: every value of the others.
        self._choices: dict[tuple[object, ...], list[Arguments]] = {}
        self._paths: dict[Function, dict[str, Path]] = {}
        self._taking_whole: set[Function] = set()
        self._guard_probes = guard_probes(self.spec.properties.values())
        # The steps of processes that each action can take by `hurry`. The lowering finds them.
        self.hurried: dict[Action, set[Function]] = {}
        # The hidden parameters that any_order() gives each action. The lowering finds them too.
        self._orders: dict[Action, Parameters] = {}
        self._select(names)

    def _select(self, names: Iterable[str] | None) -> None:
        spec, config = self.spec, self.config
        wanted = set(spec.properties if names is None else names)
        every = {**spec.properties, **spec.lemmas, **spec.probes, NEVER_RESTS.name: NEVER_RESTS}
        every |= {probe.name: probe for probe in self._guard_probes.values()}
        self.properties = [known for name, known in every.items() if name in wanted]
        with config.activate():
            self.shape = record_shape(spec.state)
            self.actions = [action for action in spec.actions.values() if action.exists()]
            self._existing = set(self.actions)
            self.setups = Setups(spec)
            self.parameters = {
                action.function: self._parameters(action.function, 1) for action in spec.actions.values()
            }
            for known in self.properties:
                for clause in known.predicates:
                    states = 2 if known.kind is Kind.STEP else 1
                    self.parameters[clause.function] = self._parameters(clause.function, states)
                    if clause.on is not None:
                        self._check_shared_parameters(clause.function, clause.on)
                for condition in filter(None, (known.when, known.assuming)):
                    self._check_shared_parameters(condition, known.clauses[0].function, complete=True)
        limits.check_size(self.shape, [scalars_of(shapes).values() for shapes in self.parameters.values()])
        self._on_copies = {
            function: partial(_call_on_copies, function, shapes)
            for function, shapes in self.parameters.items()
            if not all(shape.is_immutable for shape in shapes.values())
        }

    def _parameters(self, function: Function, states: int) -> Parameters:
        return parameters_of(function, names_after(function, len(self.paths(function, states))))

    def paths(self, function: Function, states: int) -> dict[str, Path]:
        """The part of the state that each leading parameter of a function stands for."""
        if function not in self._paths:
            with self.config.activate():
                self._paths[function] = component_paths(self.spec.state, function, states)
            if list(self._paths[function].values()) == [()] * states:
                self._taking_whole.add(function)
        return self._paths[function]

    def parts(self, function: Function, states: Sequence[Record]) -> Sequence[Record]:
        """What a function is called with before its other arguments."""
        return states if function in self._taking_whole else parts_of(states, self.paths(function, len(states)))

    def parameters_for(self, action: Action) -> Parameters:
        return self.setups.parameters if action is INITIAL else self.parameters[action.function] | self.turns(action)

    def turns(self, action: Action) -> Parameters:
        """The hidden parameters that give the order of members in its step. A move leaves out those that are None."""
        if not self._orders:
            self._find_orders()
        return self._orders.get(action, {})

    def _find_orders(self) -> None:
        from checker.ir.lower import lower  # which imports this module

        self._orders.update({action: {} for action in self.actions})
        declared = self.spec.expanded_from or self.spec
        functions = [action.function for action in declared.actions.values()]
        functions += [function for known in declared.replacements for function in (known.target, known.function)]
        records = [part.cls for part in limits.parts_in(self.shape) if isinstance(part, RecordShape)]
        if orders.may_be_used(map(original, functions), records):
            with suppress(ModelError):  # CPython can run more than can be lowered, and a search reports it
                lower(self)

    def set_orders(self, found: dict[Action, Parameters]) -> None:
        hidden = {name for turns in found.values() for name in turns}
        for function, shapes in self.parameters.items():
            for name in hidden & shapes.keys():
                raise ModelError(
                    f"any_order() needs the name of the parameter {name!r}", "Rename it.", site_of(function)
                )
        if hidden and self.spec.compiled_from:
            raise ModelError("a GoSpec cannot use any_order()", "Use `choose`.", self.spec.site)
        if hidden:
            turns = {action.function: shapes for action, shapes in found.items()}
            every = (shapes | turns.get(function, {}) for function, shapes in self.parameters.items())
            limits.check_size(self.shape, [scalars_of(shapes).values() for shapes in every])
        if found != self._orders:
            self._orders.update(found)
            vars(self).pop("moves", None)

    def _move(self, action: Action, args: Arguments) -> Move:
        turns = self._orders.get(action, ())
        return Move(action, {name: value for name, value in args.items() if value is not None or name not in turns})

    def whole(self, move: Move) -> Move:
        """From a move that an engine gives by its scalars."""
        shapes = self.parameters_for(move.action)
        given = dict.fromkeys(self.turns(move.action)) | move.args
        return self._move(move.action, {name: assembled(name, shape, given) for name, shape in shapes.items()})

    def _check_shared_parameters(self, predicate: Function, action: Function, complete: bool = False) -> None:
        for name, shape in self.parameters[predicate].items():
            if complete and name not in self.parameters[action]:
                raise ModelError(f"{action.__name__} has no parameter {name!r}", "Add it there.", site_of(predicate))
            if self.parameters[action].get(name, shape) != shape:
                problem = f"the parameter {name!r} has another type than in {action.__name__}"
                raise ModelError(problem, "Give both one annotation, or rename it.", site_of(predicate))

    def extended(self, lemmas: bool = False) -> "System":
        """With the spec's hidden properties selected too."""
        extras = [*self.spec.probes, *(self.spec.lemmas if lemmas else ())]
        extras += [NEVER_RESTS.name] * any(known.kind is Kind.AT_REST for known in self.properties)
        extras += [self._guard_probes[known.guard].name for known in self.properties if known.guard]
        if not extras:
            return self
        system = copy.copy(self)
        system._select([*(known.name for known in self.properties), *extras])
        return system

    def is_hidden(self, checked: Property) -> bool:
        """Whether it only serves a note or a warning, so that its violation is none of the user's."""
        return checked.name in self.spec.probes or checked is NEVER_RESTS or checked in self._guard_probes.values()

    def with_changes(self, on: set[str]) -> "System":
        """The same selection, with exactly these changes on."""
        spec, config = self.spec, self.config
        base = spec.revisions[config.revision]
        added, removed = ([name for name in spec.changes if name in names] for names in (on - base, base - on))
        changed = spec.configure(config.revision, added, removed, config.sizes)
        return System(spec, changed, [known.name for known in self.properties])

    @cached_property
    def moves(self) -> list[Move]:
        """Every move, in the order in which the engines number them."""
        return [
            self._move(action, args) for action in self.actions for args in assignments(self.parameters_for(action))
        ]

    @property
    def bounds(self) -> dict[str, int]:
        """The limits that belong to the model: its sizes that count no sort, and its blocking fields."""
        sorts = {shape.size_name for shape in self.config.shapes.values() if isinstance(shape, Domain)}
        budgets = {name: value for name, value in self.config.sizes.items() if name not in sorts}
        return budgets | limits.blocking_bounds(self.shape)

    @cached_property
    def starts(self) -> list[Start]:
        """Every initial state, in the order of the arguments. Some may be equal."""
        with self.config.activate():
            return self.setups.every()

    def initial(self) -> Record:
        """The first of the initial states."""
        return self.starts[0].state.copy()

    def start_with(self, args: Arguments) -> Start | None:
        """None if the arguments are ruled out."""
        with self.config.activate():
            state = self.setups.build(args)
        return None if state is None else Start(args, state)

    def attempt(self, state: Record, move: Move, fills_order: bool = False) -> Step | None:
        """Take a move on a copy of the state. None if it is not enabled; may raise BoundExceeded.

        With `fills_order`, any_order() takes members in their own order where the move gives none.
        """
        if move.action not in self._existing:
            return None
        return self._take(state, self._fresh(state), move, fills_order)

    def _fresh(self, state: Record) -> Record:
        copied = state.copy()
        with self.config.activate():
            self.shape.reset_transients(copied)
        return copied

    def _take(self, before: Record, after: Record, move: Move, fills_order: bool = False) -> Step | None:
        notes: list[str] = []
        function, args, turns = move.action.function, move.args, {}
        if len(args) > len(own := self.parameters[function]):
            turns = {name: value for name, value in args.items() if name not in own}
            args = {name: args[name] for name in own}
        order = orders.Order(turns, fills_order)
        token, order_token = narration.set(notes), orders.current.set(order)
        try:
            with self.config.activate():
                self._on_copies.get(function, function)(*self.parts(function, [after]), **args)
            order.finish()
        except Disabled:
            return None
        except BoundExceeded:
            raise
        except (Exception, SystemExit) as error:
            raise raised_in_model(error, f"This happened in {move}.") from None
        finally:
            narration.reset(token)
            orders.current.reset(order_token)
        if order.taken != turns:
            move = Move(move.action, args | order.taken)
        for signature, name in self.spec.marks.items():
            if members := self.struck(signature, before, move, after):
                setattr(after, name, {*getattr(after, name), *members} if signature.member else True)
        return Step(move, after, tuple(notes))

    def struck(self, signature: Signature, before: Record, move: Move, after: Record) -> list[Any]:
        """The members to which a known finding happens in a step. For one that is not about a member, [None]."""
        if not signature.watches(move.action.function):
            return []
        parts = self.parts(signature.predicate, [before, after])
        try:
            with self.config.activate():
                if signature.member is None:
                    return [None] * bool(signature.predicate(*parts))
                members = domain_of(signature.member[1]).members
                return [member for member in members if signature.predicate(*parts, member)]
        except (Exception, SystemExit) as error:
            raise raised_in_model(error, f"This happened in {signature.predicate.__name__}, at {move}.") from None

    def steps(self, state: Record, moves: Iterable[Move] | None = None) -> Iterator[Step]:
        """Every step from a state that stays within the model's bounds."""
        return (step for _, step in self.outcomes(state, self.moves if moves is None else moves) if step)

    def outcomes(self, state: Record, moves: Iterable[Move]) -> Iterator[tuple[Move, Step | None]]:
        """Each of the moves that is enabled, with its step, or with None if it leaves a bound."""
        start = self._fresh(state)
        scratch = start.copy()
        for move in moves:
            try:
                if step := self._take(state, scratch, move):
                    yield move, step
                # Most disabled moves write nothing, and comparing is cheaper than copying.
                elif scratch == start:
                    continue
            except BoundExceeded:
                yield move, None
            scratch = start.copy()

    def is_at_rest(self, state: Record) -> bool:
        return not any(self.outcomes(state, (move for move in self.moves if move.action.internal)))

    def culprit(self, checked: Property, before: Record, step: Step | None) -> Arguments | None:
        """Arguments for which the property is false after the step, or in `before` if there is none.

        For `sometimes` it is those for which it is true. For a property of whole runs, see `progress`.
        """
        state = step.state if step else before
        if checked.kind.needs_graph or (checked.kind is Kind.AT_REST and not self.is_at_rest(state)):
            return None
        return self.evaluate(checked, before, step)

    def evaluate(self, checked: Property, before: Record, step: Step | None) -> Arguments | None:
        """Like `culprit`, for a caller who knows that the property applies here."""
        state = step.state if step else before
        if checked.kind is not Kind.STEP:
            return self.find(checked.clauses[0].function, checked.kind is Kind.SOMETIMES, [state], guard=checked.guard)
        for clause in checked.clauses:
            if step and clause.on in (None, step.move.action.function):
                found = self.find(clause.function, False, [before, state], step.move.args if clause.on else {})
                if found is not None:
                    return found
        return None

    def broken(self, before: Record, step: Step | None) -> dict[Property, Arguments]:
        """The properties that are false after the step, each with its culprit."""
        kinds = [Kind.ALWAYS, Kind.STEP]
        if any(checked.kind is Kind.AT_REST for checked in self.properties):
            if self.is_at_rest(step.state if step else before):
                kinds.append(Kind.AT_REST)
        culprits = {
            checked: self.evaluate(checked, before, step) for checked in self.properties if checked.kind in kinds
        }
        return {checked: culprit for checked, culprit in culprits.items() if culprit is not None}

    def find(
        self,
        predicate: Function,
        wanted: bool,
        states: list[Record],
        given: Arguments | None = None,
        guard: Function | None = None,
    ) -> Arguments | None:
        """The first arguments, agreeing with `given`, for which any guard is true and the predicate as wanted."""
        parameters = self.parameters[predicate]
        bound = {name: value for name, value in (given or {}).items() if name in parameters}
        key = (predicate, *bound)
        if key not in self._choices:
            self._choices[key] = list(assignments({name: parameters[name] for name in parameters if name not in bound}))
        choices = self._choices[key]
        if guard:
            choices = [args for args in choices if self.find(guard, True, states, bound | args) is not None]
        parts, call = self.parts(predicate, states), self._on_copies.get(predicate, predicate)
        try:
            with self.config.activate():
                # No early exit: an error must not depend on which member comes first.
                found = [args for args in choices if bool(call(*parts, **bound, **args)) is wanted]
        except (Exception, SystemExit) as error:
            raise raised_in_model(error, f"This happened in {predicate.__name__}.") from None
        return bound | found[0] if found else None

    def unwatched_callers(self, on: Collection[Function | None]) -> dict[Action, Function]:
        """The actions that are not in `on` but can hurry a step that is, each with such a step."""
        steps = [action.function for action in self.actions if action.function in on]
        return {
            caller: step
            for caller, hurried in self.hurried.items()
            for step in steps
            if step in hurried and caller.function not in on
        }

    def state_json(self, state: Record) -> dict[str, Any]:
        document: dict[str, Any] = self.shape.to_json(state)
        return document

    def args_json(self, move: Move) -> dict[str, Any]:
        shapes = self.parameters_for(move.action)
        return {name: shapes[name].to_json(value) for name, value in move.args.items()}
