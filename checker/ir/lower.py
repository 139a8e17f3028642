"""Lowers a whole spec."""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial, reduce

from checker.ir import arguments, calls, exprs, loops, notes, operators, orders, places, sets
from checker.ir.builder import Builder, Join, usable
from checker.ir.independence import order_dependence
from checker.ir.nodes import (
    Block,
    Check,
    Const,
    Expr,
    For,
    Model,
    Routine,
    Storage,
    Temp,
    atoms_in,
    operands,
    walk,
)
from checker.ir.values import Binding, Place, Scalar, Static, Value, describe, is_none, scalar_type
from checker.language.annotations import domain_of
from checker.language.definition import Function, Kind, Signature, site_of
from checker.language.errors import ModelError
from checker.language.limits import capacity_sizes
from checker.language.orders import outside_step
from checker.language.parameters import Parameters, sizes_written_out
from checker.language.shapes import Domain
from checker.language.system import System


def lower(system: System, keeps_loops: bool = False) -> Model:
    """`keeps_loops` is only for a proof, as in `Builder`."""
    with system.config.activate():
        return _Lowering(system, keeps_loops).model()


class _Lowering:
    def __init__(self, system: System, keeps_loops: bool) -> None:
        self._system, self._keeps_loops = system, keeps_loops
        self._tree = places.allocate(system.shape, system.shape.zero(), Storage.STATE)
        self._fixed_sizes: set[str] = set()
        self._asymmetric: dict[Domain, str] = {}
        self._hurried: dict[Function, set[Function]] = {}
        self._orders: dict[Function, Parameters] = {}

    def model(self) -> Model:
        system, variables = self._system, list(places.leaves(self._tree))
        for name, count in Counter(var.name for var in variables).items():
            if count > 1:
                raise ModelError(f"two fields of the state are both shown as {name}", "Rename one, or drop Embedded.")
        model = Model(
            tree=self._tree,
            variables=[var for var in variables if var.storage is Storage.STATE],
            transients=[var for var in variables if var.storage is Storage.TRANSIENT],
            initial=self._initial(),
            actions={action: self._routine(action.function, None) for action in system.actions},
            checks=[
                Check(known, self._routine(clause.function, known.kind, guard=known.guard), clause.on, clause.function)
                for known in system.properties
                for clause in (known.predicates if known.kind.needs_graph else known.clauses)
            ],
            domains=[],
            asymmetric=self._asymmetric,
            fixed_sizes=self._fixed_sizes | system.config.fixed_sizes,
            changes_read=set(system.config.changes_read),
        )
        system.hurried.update({action: self._hurried[action.function] for action in system.actions})
        if not self._keeps_loops:
            system.set_orders({action: self._orders[action.function] for action in system.actions})
        _refuse_unwatched_callers(system)
        for shape in system.config.shapes.values():
            if isinstance(shape, Domain):
                model.domains.append(shape)
            else:
                model.fixed_sizes.update(capacity_sizes(shape))
        return model

    def _initial(self) -> Routine:
        routines = [self._routine(setup.function, None, setup.keys) for setup in self._system.setups.in_turn]
        return Routine(
            [parameter for routine in routines for parameter in routine.parameters],
            [statement for routine in routines for statement in routine.body],
            exprs.TRUE,
            frozenset(branch for routine in routines for branch in routine.branches),
        )

    def _parts(self, function: Function, of_step: bool) -> list[Value]:
        state = Place(self._system.shape, self._tree)
        states = [replace(state, before=True), state] if of_step else [state]
        paths = self._system.paths(function, len(states)).values()
        return [reduce(places.field, path, whole) for path, whole in zip(paths, itertools.cycle(states))]

    def _routine(
        self,
        function: Function,
        kind: Kind | None,
        keys: Mapping[str, str] | None = None,
        expects_none: bool = False,
        guard: Function | None = None,
    ) -> Routine:
        """`kind` is that of the property, or None for code that changes the state. `keys` are those of a `Setup`."""
        builder = Builder(pure=kind is not None, sees_transients=kind in (None, Kind.STEP), expects_none=expects_none)
        builder.keeps_loops = self._keeps_loops
        state = Place(self._system.shape, self._tree)
        states = self._parts(function, kind is Kind.STEP)
        known = self._system.parameters[function] if keys is None else self._system.setups.parameters
        names = {name: name for name in known} if keys is None else keys
        shapes = {key: known[key] for key in names.values()}
        scalars = arguments.declare(shapes)
        opening: Block = []
        body: Block = []
        result: Expr = exprs.TRUE
        try:
            with builder.inside(opening):
                given = {name: arguments.assemble(builder, key, shapes[key], scalars) for name, key in names.items()}
            with builder.inside(body):
                if kind is not None:
                    claim = partial(_claim, builder, function, states, given)
                    result = self._guarded(builder, guard, given, claim) if guard else claim()
                    if kind is Kind.SOMETIMES:
                        result = exprs.negate(result)  # an example is a counterexample to the opposite
                elif not is_none(value := calls.inline(builder, function, states, given, is_used=False)):
                    advice = "It changes the state in place. To disable an action, call require(...)."
                    raise ModelError(f"{function.__name__} returns {describe(value)}", advice)
                elif keys is None:
                    orders.require_none_if_unused(builder)
                    for signature, name in self._system.spec.marks.items():
                        if signature.watches(function):
                            _mark(builder, places.field(state, name), signature, self._parts(signature.predicate, True))
            if keys is not None and builder.orders:
                raise outside_step()
            notes.spare_loops(body)
            loops.check_unordered(builder)
        except ModelError as error:
            raise error._at(site_of(function)) from None
        except sets.NoneFound:
            return self._routine(function, kind, keys, expects_none=True, guard=guard)
        except RecursionError:
            raise ModelError(f"{function.__name__} nests too deeply", "Split it.", site_of(function)) from None
        self._fixed_sizes |= builder.fixed_sizes
        self._hurried[function] = builder.hurried
        self._fixed_sizes.update(size for shape in shapes.values() for size in sizes_written_out(shape))
        # The opening names every member, and favours none, since every value of a parameter is tried.
        _find_asymmetry(body, result, builder.impartial, self._asymmetric)
        turns = orders.parameters(builder)
        self._orders[function] = {turn.name: turn.shape for turn in turns}
        if len(self._orders[function]) < len(turns):
            problem = "any_order() is used on two classes that have the same name"
            raise ModelError(problem, "Rename one.", site_of(function))
        self._fixed_sizes.update(domain.size_name for domain in builder.orders if domain.size_name)
        opening += orders.declarations(builder)
        return Routine([*scalars.values(), *turns], opening + body, result, frozenset(builder.branches))

    def _guarded(self, builder: Builder, guard: Function, given: dict[str, Value], claim: Callable[[], Expr]) -> Expr:
        """`not guard(...) or claim()`."""

        def body(end: Join) -> dict[str, Binding]:
            own = {name: given[name] for name in self._system.parameters[guard]}
            is_owed = _claim(builder, guard, self._parts(guard, False), own)
            builder.when(exprs.negate(is_owed), partial(builder.jump, end, {"": Static(True)}))
            return {"": Scalar(claim())}

        return operators.truth(builder, usable(builder.scoped(body)[""], "the property"))


def _claim(builder: Builder, predicate: Function, states: list[Value], given: dict[str, Value]) -> Expr:
    value = calls.inline(builder, predicate, states, given, is_used=False)
    if scalar_type(value) is not bool:
        problem = f"{predicate.__name__} returns {describe(value)}"
        raise ModelError(problem, "A property returns a bool.", site_of(predicate))
    return operators.truth(builder, value)


def _refuse_unwatched_callers(system: System) -> None:
    """A caller is not watched unasked: its step has other arguments, does more, and may hurry nothing."""
    for checked in system.properties:
        on = {clause.on: clause for clause in checked.clauses}
        if checked.name not in system.spec.probes and None not in on and (callers := system.unwatched_callers(on)):
            first, step = next(iter(callers.items()))
            names = ", ".join(caller.name for caller, hurried in callers.items() if hurried is step)
            written = f'"{first.name}"' if first.process else first.name
            raise ModelError(
                f"{checked.name} would miss the step {step.__name__} where `hurry` takes it within {names}",
                f'Cover each such action too, as in `@spec.step("{checked.name}", on={written})`, or leave `on` out. '
                "The property then sees the states before and after that whole action.",
                on[step].site,
            )


def _mark(builder: Builder, marks: Place, signature: Signature, states: list[Value]) -> None:
    """Sets a field of the state if the signature is true of the step that has just been lowered."""

    def mark_if_struck(flag: Place, *member: Value) -> None:
        builder.pure = True
        value = calls.inline(builder, signature.predicate, [*states, *member], {})
        builder.pure = False
        builder.when(operators.truth(builder, value), lambda: places.assign(builder, flag, Static(True)))

    if signature.member is None:
        mark_if_struck(marks)
        return
    with builder.loop(domain_of(signature.member[1])) as member:
        mark_if_struck(places.entry(marks, member), Scalar(member))
    builder.pure = False


def asymmetry_of(model: Model) -> dict[Domain, str]:
    """For a model that was changed after it was lowered."""
    found: dict[Domain, str] = {}
    for routine in model.routines():
        _find_asymmetry(routine.body, routine.result, set(), found)
    return found


def _find_asymmetry(body: Block, result: Expr, impartial: set[Temp], found: dict[Domain, str]) -> None:
    used = [result]
    for statement in walk(body):
        used.extend(operands(statement))
        if isinstance(statement, For) and statement.temp not in impartial:
            domain = statement.temp.type
            assert isinstance(domain, Domain)
            if domain.is_sort and domain not in found and (reason := order_dependence(statement)):
                found[domain] = f"the loop at {statement.where} {reason}"
    for atom in (atom for expr in used for atom in atoms_in(expr)):
        if isinstance(atom, Const) and isinstance(atom.type, Domain) and atom.type.is_sort:
            if atom.value < len(atom.type):
                found.setdefault(atom.type, f"the model names {atom.type.members[atom.value]}")
