"""Gives a spec's processes their place in the state, and an action for each of their steps."""

import inspect
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from types import GenericAlias
from typing import Annotated, Any

from checker.ir import calls, intrinsics
from checker.ir.builder import Builder
from checker.ir.values import Group, Static, Value
from checker.language import limits
from checker.language.annotations import hints_of, record_shape
from checker.language.components import component_paths
from checker.language.config import Config
from checker.language.definition import Action, Definition, Function, Property, site_of
from checker.language.errors import ModelError, Site, suggest
from checker.language.hooks import names_in, reachable
from checker.language.markers import Range
from checker.language.parameters import names_after, parameters_of
from checker.language.records import Record
from checker.language.replacements import original
from checker.language.shapes import IntShape, RecordShape, ScalarShape, Shape
from checker.processes import lowered, seats
from checker.processes.describe import ProcessNarrator
from checker.processes.discovery import discover
from checker.processes.plan import COPY, FIELD, Move, Plan
from checker.processes.resumable import Stop, resumable
from checker.processes.steps import Declared, Step

assert lowered  # importing it attaches the lowered forms


class _Absent(Action):
    """A step that this configuration never reaches. A trace or a property can still name it."""

    def exists(self) -> bool:
        return False


def expand(processes: Sequence[Declared], declared: Definition, config: Config) -> Definition:
    if (known := config.shapes.get(declared)) is None:
        with config.activate():
            known = config.shapes[declared] = _expanded(processes, declared)
    definition: Definition = known
    return definition


def _expanded(processes: Sequence[Declared], declared: Definition) -> Definition:
    shape = record_shape(declared.state)
    limits.check_size(shape, [])  # before the steps are lowered, which a large queue makes slow
    if FIELD in shape.fields:
        raise ModelError(f"{shape} has a field {FIELD}, which is where its processes go", "Rename it.", declared.site)
    plans = [_plan(process, declared, shape) for process in processes]
    actions, named = _actions(plans, declared, shape)
    lanes = {name: declared.lanes.get(known.process, known.process) for name, known in actions.items() if known.process}

    def steps_of(on: Any, site: Site | None) -> list[Any]:
        key = on.name if isinstance(on, Step) else on
        if isinstance(key, str) and key not in named:
            names = [name for name in named if isinstance(name, str)]
            raise ModelError(f"{declared.name} has no step {key!r}", suggest(key, names), site)
        return named.get(key, [on])

    def resolved(known: Property) -> Property:
        return replace(known, clauses=tuple(replace(c, on=on) for c in known.clauses for on in steps_of(c.on, c.site)))

    for key, lane in declared.lanes.items():
        if key not in declared.actions or key in named:
            lanes |= {step.__name__: lane for step in steps_of(key, declared.site)}
    crew = _record("Goroutines", Record, {plan.name: _hint(plan) for plan in plans if plan.points})
    state = _record(declared.state.__name__, declared.state, {FIELD: crew})
    state._plans = {plan.function: plan for plan in plans}
    roots = tuple(plan for plan in plans if plan.points and not plan.declared.on_demand)
    return replace(
        declared,
        state=state,
        setups=(_function("start_processes", {}, seats.start_all, lambda _: [roots]), *declared.setups),
        actions=actions,
        lanes={**declared.lanes, **lanes},
        properties={name: resolved(known) for name, known in declared.properties.items()},
        signatures=tuple(
            replace(known, on=tuple(step for on in known.on for step in steps_of(on, site_of(known.predicate))))
            for known in declared.signatures
        ),
        narrator=ProcessNarrator(plans),
        expanded_from=declared,
    )


def _actions(
    plans: Sequence[Plan], declared: Definition, shape: RecordShape
) -> tuple[dict[str, Action], dict[object, list[Function]]]:
    """With each process's steps in its place. Also what `on` can name: a process, or a step of any."""
    by_name = {plan.name: plan for plan in plans}
    steps = {plan.name: dict(_steps(plan, plans, declared, shape)) for plan in plans}
    uses = Counter(step for name in declared.actions for step in steps.get(name, [name]))
    actions: dict[str, Action] = {}
    named: dict[object, list[Function]] = {}
    for name, action in declared.actions.items():
        if (plan := by_name.get(name)) is None:
            actions[name] = action
            continue
        for step, stop in steps[name].items():
            known = _action(step if uses[step] == 1 else f"{name}.{step}", plan, plan.moves.get(step), stop)
            actions[known.name] = known
            for key in dict.fromkeys((plan.function, step, known.name)):
                named.setdefault(key, []).append(known.function)
    return actions, named


def _plan(process: Declared, declared: Definition, shape: RecordShape) -> Plan:
    function = process.action.function
    parts = component_paths(declared.state, function)
    parameters = parameters_of(function, names_after(function, len(parts)))
    members = {name: parameters.get(name) for name in (parameters if process.each is None else process.each)}
    for name, member in members.items():
        if member is None:
            raise ModelError(
                f"{function.__name__} has no parameter {name!r}", suggest(name, parameters), site_of(function)
            )
        if not isinstance(member, ScalarShape) or getattr(member, "optional", False):
            advice = "It must be a parameter of a Sort, an Enum, a bool or a bounded integer."
            raise ModelError(f"{function.__name__} cannot run once for each {name!r}", advice, site_of(function))
    given = {name: known for name, known in parameters.items() if name not in members}
    plan = Plan(process, parts, {name: parameters[name] for name in members}, given)
    if process.action.exists():
        discover(plan, shape)
    plan.is_crowd = process.at_most > 1 and not any(any(point.layout.stored()) for point in plan.points.values())
    return plan


def _steps(plan: Plan, plans: Sequence[Plan], declared: Definition, shape: RecordShape) -> Iterator[tuple[str, Stop]]:
    """Those that it takes here, and those that its source names."""
    stops: list[Stop] = []
    for function in _functions_of(plan, plans, declared, shape):
        if inspect.isgeneratorfunction(original(function)):
            with suppress(ModelError):  # it is found by its name alone, and may have nothing to do with the process
                stops += resumable(function).stops
    plan.words = frozenset(filter(None, (words for stop in stops for words in stop.words)))
    yield from ((name, move.points[0].own_stop) for name, move in plan.moves.items())
    yield from ((stop.step.name, stop) for stop in stops if stop.step and stop.step.name not in plan.moves)
    if not plan.moves:
        yield plan.name, resumable(plan.function).beginning


def _functions_of(plan: Plan, plans: Sequence[Plan], declared: Definition, shape: RecordShape) -> list[Function]:
    """That it may call, under any changes."""
    records = [known.cls for known in _records(shape)]
    # Those that it names, to start them or to ask about them, take their own steps.
    others = [other.function for other in plans if other is not plan]
    start = [plan.function]
    while True:
        found = list(reachable(map(original, start), (), records, skipped=others))
        names = {plan.name, *(name for function in found for name in names_in(function))}
        # A function that is replaced does not show its code, so the search goes on from its original.
        met = (known for known in declared.replacements if known.target.__name__ in names)
        more = [function for known in met for function in (known.target, known.function) if function not in start]
        if not more:
            return [*start, *found]
        start += more


def _records(shape: Shape) -> Iterator[RecordShape]:
    if isinstance(shape, RecordShape):
        yield shape
    for part in (*getattr(shape, "fields", {}).values(), getattr(shape, "item", None)):
        yield from _records(part) if part else ()


def _record(name: str, base: type, hints: dict[str, Any]) -> Any:
    return type(name, (base,), {"__annotations__": hints, "__module__": base.__module__})


def _hint(plan: Plan) -> Any:
    labels: Counter[str] = Counter()
    values = {}
    for number, point in enumerate(plan.points.values()):
        labels[point.label] += 1
        values[f"P{number}"] = point.label + f" ({labels[point.label]})" * (labels[point.label] > 1)
    make_enum: Any = Enum
    pauses = make_enum(f"{plan.name}_pause", values)
    for point, code in zip(plan.points.values(), pauses, strict=True):
        point.code = code
    most = plan.declared.at_most
    if plan.is_crowd:
        count = _shaped(IntShape(f"at_most of {plan.name}", 0, most))
        hint = _record(plan.name, seats.Crowd, {"at": GenericAlias(dict, (pauses, count))})
    else:
        slots = {name: _shaped(shape) for name, shape in _slots(plan).items()}
        hint = _record(plan.name, seats.Seat, {"at": pauses | None, **slots})
    keys = [hints_of(plan.function)[name] for name in plan.members]
    for key in reversed([*keys, *[Annotated[int, Range(0, most - 1)]] * plan.has_copies]):
        hint = GenericAlias(dict, (key, hint))
    return hint


def _slots(plan: Plan) -> dict[str, Shape]:
    """Gives each kept local a field. Pauses share one that has the same name and type."""
    slots: dict[str, Shape] = {}
    for point in plan.points.values():
        for address, kept in point.layout.stored():
            base = "_".join([address[1].strip("_"), *(str(position) for position in address[2:] if position)])
            names = (base + f"_{number}" * (number > 1) for number in range(1, len(slots) + 3))
            taken = {"at", *dir(seats.Seat), *point.layout.slots.values()}
            shape = replace(kept.shape, name=base) if isinstance(kept.shape, IntShape) else kept.shape
            name = next(name for name in names if name not in taken and slots.get(name, shape) == shape)
            point.layout.slots[address], slots[name] = name, shape
    return slots


def _shaped(shape: Shape) -> Any:
    return Annotated[object, shape]


def _action(name: str, plan: Plan, move: Move | None, stop: Stop) -> Action:
    process, choices = plan.declared.action, move.choices if move else {}
    copies = len(move.points) if move and plan.is_crowd else plan.declared.at_most if plan.has_copies else 1
    parameters = {**plan.members, **({COPY: IntShape(COPY, 0, copies - 1)} if copies > 1 else {}), **choices}

    def arguments(given: Mapping[str, Any]) -> list[Any]:
        members, chosen = (tuple(given[name] for name in names) for names in (plan.members, choices))
        return [plan, move, members, given.get(COPY, 0), chosen]

    function = _function(name, parameters, seats.take_step, arguments)
    step = move.points[0].step if move else stop.step
    function.__doc__ = step.title if step else _title(plan, stop)
    go = (step and step.go) or stop.owner.go or process.go
    if move is None:
        return _Absent(name, function, process.internal, go, None, None, site=process.site, process=plan.name)
    move.function = function
    is_spare = all(point.own_stop is not point.stops[-1] and point.stops[-1].text for point in move.points)
    return replace(
        process, name=name, function=function, go=go, process=plan.name, is_spare=is_spare or bool(step and step.rare)
    )


def _title(plan: Plan, stop: Stop) -> str:
    """Of a step with no name. Its notes say the rest."""
    members = ", ".join(f"{{{name}}}" for name in plan.members)
    who = plan.name + f"({members})" * bool(members) + f", copy {{{COPY}}}" * plan.has_copies
    return who if stop.owner.name == plan.name else f"{who}, in {stop.owner.name}"


def _function(name: str, parameters: Mapping[str, Shape], target: Function, arguments: Any) -> Function:
    """A function of the state and these parameters, which calls `target` with the state and `arguments` of them."""

    def function(state: Record, **given: Any) -> None:
        target(state, *arguments(given))

    def lowered_value(held: Any) -> Value:
        if isinstance(held, Value):
            return held
        return Group(tuple, tuple(map(lowered_value, held))) if isinstance(held, tuple) else Static(held)

    def lower(builder: Builder, state: Value, **given: Value) -> None:
        calls.inline(builder, target, [state, *map(lowered_value, arguments(given))], {}, is_used=False)

    written: Any = function
    written.__name__ = written.__qualname__ = name
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    written.__signature__ = inspect.Signature([inspect.Parameter(known, kind) for known in ("state", *parameters)])
    written.__annotations__ = {known: _shaped(shape) for known, shape in parameters.items()}
    intrinsics.attach(function, lower)
    return function
