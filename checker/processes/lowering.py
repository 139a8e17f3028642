"""Lowers one step of a process. `running.py` does the same on CPython."""

import ast
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from functools import reduce
from typing import Any, NoReturn

from checker.ir import calls, exprs, nodes, operators, orders, places, sets, statements
from checker.ir.builder import Builder, Join, usable
from checker.ir.frame import Frame
from checker.ir.nodes import Block, Expr, Halt, If, Temp
from checker.ir.source import definition_of
from checker.ir.values import (
    NONE,
    Binding,
    Carried,
    Group,
    Method,
    Place,
    Scalar,
    Static,
    Unusable,
    Value,
    Variant,
    as_scalar,
    describe,
    is_none,
    scalar_type,
    wrap,
)
from checker.language.annotations import shape_of
from checker.language.config import setting
from checker.language.definition import Function
from checker.language.errors import InternalError, ModelError
from checker.language.replacements import original
from checker.language.shapes import BoolShape, ChoiceShape, IntShape, MapShape, RecordShape, ScalarShape, Shape, Span
from checker.processes import keeping
from checker.processes.keeping import Address, Arrival, Constant, Copied, Held, Items, Kept, Layout, Pointer
from checker.processes.normal_form import RESULT
from checker.processes.plan import Move, Plan, Point
from checker.processes.resumable import Resumable, Stop, called
from checker.processes.running import outside_process

_current: ContextVar["Lowering | None"] = ContextVar("lowering", default=None)
# The innermost function that is being lowered without its pauses.
_unbroken: ContextVar[Resumable | None] = ContextVar("unbroken", default=None)
_frame: ContextVar[Frame] = ContextVar("frame")
Names = Mapping[str, Binding]


def in_process() -> "Lowering | None":
    return _current.get()


def current() -> "Lowering":
    if (lowering := _current.get()) is None:
        raise outside_process()
    return lowering


def _callee(
    function: Value, args: Sequence[Value], keywords: Mapping[str, Value], caller: Resumable | None
) -> tuple[Resumable, Names]:
    receiver, held = ([function.receiver], function.function) if isinstance(function, Method) else ([], function)
    held = held.value if isinstance(held, Static) else held
    if not callable(held):
        raise ModelError(f"{describe(function)} is not a function that pauses", "Call it without `yield`.")
    return called(held, caller), calls.bind(original(held), [*receiver, *args], dict(keywords))


def _run(builder: Builder, function: Function, names: Names) -> Value:
    if builder.calls >= calls.MAX_CALL_DEPTH:
        raise ModelError(f"{function.__name__} may call itself without end", "Use a `while` loop.")

    def body(end: Join) -> dict[str, Binding]:
        with setting(_frame, Frame(builder, function, dict(names), end)):
            statements.run(_frame.get(), definition_of(function).body)
        return {"": NONE}

    builder.calls += 1
    try:
        return usable(builder.scoped(body)[""], f"the result of {function.__name__}")
    finally:
        builder.calls -= 1


def forget(builder: Builder, *names: Static) -> None:
    known = _frame.get().names
    for name in names:
        if not isinstance(known.get(name.value), Carried):  # by a loop further out
            known.pop(name.value, None)


def atomically(builder: Builder, function: Value, /, *args: Value, **keywords: Value) -> Value:
    step = _current.get()
    callee, names = _callee(function, args, keywords, _unbroken.get() or (step.function if step else None))
    with setting(_unbroken, callee):
        return _run(builder, callee.whole, names)


def call(builder: Builder, number: Static, function: Value, /, *args: Value, **keywords: Value) -> Value:
    if number.value < 0:
        return atomically(builder, function, *args, **keywords)
    return current().call(number.value, function, args, keywords)


class Lowering:
    def __init__(self, builder: Builder, plan: Plan, state: Place, seat: Place | None) -> None:
        self.builder, self.plan, self.state, self._seat = builder, plan, state, seat
        self._callers: list[tuple[Stop, Names]] = []
        self._functions: list[Resumable] = []
        self._choices: dict[str, tuple[Value, Place]] = {}
        self._from: Point | None = None
        self.members = self._members()

    @property
    def function(self) -> Resumable:
        """The innermost that is being lowered."""
        return self._functions[-1]

    def _members(self) -> list[Value]:
        assert self._seat is not None
        return [
            key if not isinstance(shape, IntShape | BoolShape) else self._key_at(key, shape)
            for key, shape in zip(keeping.keys_of(self._seat), self.plan.members.values(), strict=False)
        ]

    def _key_at(self, position: Value, shape: ScalarShape) -> Value:
        table = [(Static(n), Static(key)) for n, key in enumerate(shape.values())]
        return self.builder.name(operators.lookup(self.builder, list(table), position, is_complete=True))

    def begin(self, given: Sequence[Value]) -> None:
        plan = self.plan
        names: dict[str, Binding] = {name: reduce(places.field, path, self.state) for name, path in plan.parts.items()}
        names |= dict(zip(plan.members, self.members, strict=True))
        for (name, shape), value in zip(plan.given.items(), given, strict=True):
            try:
                names[name] = self._given(shape, value)
            except ModelError as error:
                raise error._noting(f"This is for {name!r} of {plan.name}.") from None
        function = called(plan.function)
        self._functions = [function]
        if plan.is_eager:
            self._step(lambda: _run(self.builder, function.start, names))
        else:
            self._step(lambda: self._arrive(function.beginning, names))

    def _given(self, shape: Shape, value: Value) -> Value:
        """A copy that fits the parameter's annotation, which is all that discovery knew of it."""
        place = places.new_local(self.builder, shape)
        places.assign(self.builder, place, value)
        return copy_of(self.builder, place)

    def resume(self, point: Point, move: Move, choices: Sequence[Value]) -> None:
        builder, self._from = self.builder, point
        for name, value in zip(move.choices, choices, strict=True):
            self._choices[name] = value, places.new_local(builder, BoolShape())
        try:
            self._step(lambda: self._go_on(point))
        except ModelError as error:  # it may be inside a lock or a channel
            raise error._at(point.own_stop.site) from None
        self._require_first_if_unused(move)

    def _require_first_if_unused(self, move: Move) -> None:
        """Otherwise each value of a choice that was not made would be a move of its own."""
        builder = self.builder
        are_used = [places.load(builder, self._choices[name][1]).expr for name in move.choices]
        for position, (name, shape) in enumerate(move.choices.items()):
            if isinstance(shape, ChoiceShape) and shape.domain.is_sort and not shape.optional:
                continue  # every path chooses it
            value = self._choices[name][0]
            assert isinstance(value, Scalar) and isinstance(value.expr, Temp)
            is_first = operators.equal(builder, value, Static(shape.values()[0]))
            is_later_used = exprs.any_of([*are_used[position + 1 :], *orders.are_taken(builder)])
            stop: Block = [If(is_later_used, [nodes.Stop(Halt.DISABLED)], [nodes.Stop(Halt.DISABLED, value.expr)])]
            builder.emit(If(exprs.negate(exprs.any_of([are_used[position], is_first])), stop, []))

    def _go_on(self, point: Point) -> None:
        frames = self._restored(point)
        for address, kept in point.layout.stored():
            places.clear(self.builder, self._slot(point.layout, address, kept))
        result: Value = NONE
        while frames:
            stop, names = frames.pop()
            self._callers, self._functions = list(frames), [stop.owner]
            result = _run(self.builder, stop.after, {RESULT: result, **names})

    def _step(self, lower: Callable[[], object]) -> None:
        def body(end: Join) -> dict[str, Binding]:
            self._end = end
            lower()
            self._move(None)
            return {}

        with setting(_current, self), setting(_unbroken, None):
            self.builder.scoped(body)

    def _move(self, to: Point | None) -> None:
        assert self._seat is not None and isinstance(self._seat.shape, RecordShape)
        codes = [wrap(point and point.code) for point in (self._from, to)]
        calls.inline(self.builder, vars(self._seat.shape.cls.__base__)["_move"], [self._seat, *codes], {}, False)

    def can_pass(self, point: Point) -> Value:
        stop, names = self._restored(point, is_asking=True)[-1]
        if stop.guard is None:
            return Static(True)
        was_pure, self.builder.pure = self.builder.pure, True
        try:
            with setting(_current, None):
                return _run(self.builder, stop.guard, {RESULT: NONE, **names})
        except ModelError as error:
            raise error._noting("`is_blocked` and `hurry` ask this condition, so it may only read.") from None
        finally:
            self.builder.pure = was_pure

    def choice(self, name: str, shape: ScalarShape) -> Value:
        return self._choices[name][0]

    def use(self, name: str) -> None:
        is_used = self._choices[name][1]
        self.builder.stop_if(places.load(self.builder, is_used).expr, Halt.ERROR)
        places.assign(self.builder, is_used, Static(True))

    def call(self, number: int, function: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        caller = self.function
        callee, names = _callee(function, args, keywords, caller)
        if any(callee is known for known in (caller, *(stop.owner for stop, _ in self._callers))):
            raise ModelError(f"{callee.name} pauses, so it cannot call itself", "Use a `while` loop.")
        self._callers.append((caller.stops[number].twin, _frame.get().names))
        self._functions.append(callee)
        try:
            return _run(self.builder, callee.start, names)
        finally:
            del self._callers[-1], self._functions[-1]

    def pause(self, number: int) -> NoReturn:
        self._arrive(self.function.stops[number].twin, _frame.get().names)

    def _arrive(self, stop: Stop, names: Names) -> NoReturn:
        stops, frames = zip(*self._callers, (stop, names), strict=True)
        self._move(self._keep(stops, list(map(self._kept, stops, frames))))
        self.builder.jump(self._end, {})
        raise AssertionError("a jump ends its path")

    def _kept(self, stop: Stop, names: Names) -> Names:
        found = {name: names[name] for name in stop.kept if name in names}
        return found | {
            n: places.read(self.builder, held.place) for n, held in found.items() if isinstance(held, Carried)
        }

    def _keep(self, stops: tuple[Stop, ...], frames: Sequence[Names]) -> Point:
        if stops not in self.plan.points:
            raise InternalError(f"{self.plan.name} reaches the pause at {stops[-1].site.short}, which was not foreseen")
        point = self.plan.points[stops]
        for address, kept in point.layout.kept.items():
            if not isinstance(kept, Unusable):
                self._save(point.layout, address, kept, usable(frames[address[0]][address[1]], f"`{address[1]}`"))
        return point

    def arrival(self, stops: tuple[Stop, ...], frames: Sequence[Names]) -> Arrival:
        members = [member.expr if isinstance(member, Scalar) else exprs.TRUE for member in self.members]
        arrival = Arrival(self.builder, self.state, members)
        for depth, (stop, names) in enumerate(zip(stops, frames, strict=True)):
            for name in stop.kept:
                held, is_own = names.get(name), name not in self.plan.members or depth > 0
                is_integer = held is not None and scalar_type(held) is int
                arrival.add((depth, name), held, _range_of(stop, name) if is_own and is_integer else None)
        return arrival

    def _slot(self, layout: Layout, address: Address, kept: Held | Copied) -> Place:
        assert self._seat is not None
        return places.field(self._seat, layout.slots[address])

    def _save(self, layout: Layout, address: Address, kept: Kept, value: Value) -> None:
        if isinstance(kept, Items | Pointer):
            assert isinstance(value, Group | Place)
            parts = keeping.keys_of(value) if isinstance(value, Place) else value.items
            for position, (part, item) in enumerate(zip(kept.parts, parts, strict=True)):
                self._save(layout, (*address, position), part, item)
        elif isinstance(kept, Held | Copied):
            if isinstance(kept, Held) and not kept.is_optional:
                self.builder.stop_if(_is_none(self.builder, value), Halt.ERROR)
            if address in layout.slots:
                places.assign(self.builder, self._slot(layout, address, kept), value)

    def _restored(self, point: Point, is_asking: bool = False) -> list[tuple[Stop, Names]]:
        layout, stored = point.layout, dict(point.layout.stored())
        values: dict[Address, Value] = {(None, n): member for n, member in enumerate(self.members)}

        def restore(address: Address, kept: Kept) -> Binding:
            if isinstance(kept, Held | Copied):
                if (origin := layout.origin(address, stored)) not in values:
                    values[origin] = self._read(self._slot(layout, origin, stored[origin]), stored[origin], is_asking)
                return values[origin]
            if isinstance(kept, Items | Pointer):
                parts = [restore((*address, position), part) for position, part in enumerate(kept.parts)]
                items = tuple(part for part in parts if isinstance(part, Value))
                if len(items) < len(parts):
                    return next(part for part in parts if isinstance(part, Unusable))
                return self._follow(kept.path, items) if isinstance(kept, Pointer) else Group(kept.cls, items)
            return kept.value if isinstance(kept, Constant) else kept

        return [
            (stop, {name: restore((depth, name), layout.kept[depth, name]) for name in stop.kept})
            for depth, stop in enumerate(point.stops)
        ]

    def _read(self, slot: Place, kept: Held | Copied, is_asking: bool) -> Value:
        builder = self.builder
        if isinstance(kept, Copied):
            return copy_of(builder, slot)
        value = places.read(builder, slot)
        if kept.is_optional:
            return value
        # No run gets here with None. Saying so spares a proof the lemma.
        builder.stop_if(_is_none(builder, value), Halt.ERROR if is_asking else Halt.DISABLED)
        if isinstance(value, Variant):
            cases = tuple(case for case in value.cases if not is_none(case.value))
            return Variant(cases) if len(cases) > 1 else cases[0].value
        return replace(value, optional=False) if isinstance(value, Scalar) else value

    def _follow(self, path: keeping.Path, keys: Sequence[Value]) -> Place:
        place, remaining = self.state, iter(keys)
        for name in path:
            if name is None:
                assert isinstance(place.shape, MapShape)
                kind = int if isinstance(place.shape.key, Span) else place.shape.key
                place = places.entry(place, as_scalar(next(remaining), kind).expr)
            else:
                place = places.field(place, name)
        return place


def copy_of(builder: Builder, place: Place) -> Value:
    if sets.is_set(place):
        return sets.copy(builder, place)
    return places.read(builder, place) if place.shape.is_immutable else places.copy(builder, place)


def _is_none(builder: Builder, value: Value) -> Expr:
    return operators.compare(builder, ast.Is(), value, NONE)


def _range_of(stop: Stop, name: str) -> Shape | None:
    hint: Any = stop.owner.annotation(name)
    return shape_of(hint, name) if getattr(hint, "__origin__", None) is int else None
