"""Finds where a process can pause and what it keeps there, by lowering each of its steps until nothing new turns up."""

from collections.abc import Sequence
from dataclasses import replace

from checker.ir import places, sets
from checker.ir.builder import Builder
from checker.ir.nodes import Block, Declare, Exit, Let, Load, Scope, Storage, Temp, type_of, walk
from checker.ir.values import Place, Scalar, Value
from checker.language.definition import site_of
from checker.language.errors import ModelError
from checker.language.shapes import ChoiceShape, IntShape, RecordShape, ScalarShape, Shape
from checker.processes.keeping import Address, Copied, Held, Layout
from checker.processes.lowering import Lowering, Names, copy_of
from checker.processes.plan import Move, Plan, Point
from checker.processes.resumable import Stop

MAX_POINTS = 2_000


class Probe(Lowering):
    """Lowers a step before the state has a place for the process, only to see where it ends."""

    def __init__(self, builder: Builder, plan: Plan, state: Place) -> None:
        super().__init__(builder, plan, state, None)
        self.reached: list[Point] = []
        self.choices: dict[str, tuple[ScalarShape, Value]] = {}
        # The choices that every path makes.
        self.certain: set[str] = set()
        self.has_asked = False
        self.block: Block = []

    def lower(self, point: Point | None) -> None:
        builder = self.builder
        with builder.inside(self.block):
            if point:
                self.resume(point, Move(""), ())
            else:
                self.begin([any_value(builder, shape) for shape in self.plan.given.values()])
            values = {name: value for name, (_, value) in self.choices.items() if isinstance(value, Scalar)}
            self.certain = {name for name, value in values.items() if value.expr in builder.not_none}

    def _members(self) -> list[Value]:
        return [any_value(self.builder, shape) for shape in self.plan.members.values()]

    def _given(self, shape: Shape, value: Value) -> Value:
        return value

    def _slot(self, layout: Layout, address: Address, kept: Held | Copied) -> Place:
        return places.new_local(self.builder, kept.shape)

    def _move(self, to: Point | None) -> None:
        pass

    def _keep(self, stops: tuple[Stop, ...], frames: Sequence[Names]) -> Point:
        arrival, points = self.arrival(stops, frames), self.plan.points
        if stops not in points:
            points[stops] = Point(stops, Layout(arrival))
            self.reached.append(points[stops])
        elif points[stops].layout.admit(arrival):
            self.reached.append(points[stops])
        return points[stops]

    def choice(self, name: str, shape: ScalarShape) -> Value:
        known, value = self.choices.get(name) or (shape, any_value(self.builder, shape))
        self.choices[name] = _either(name, known, shape), value
        return value

    def use(self, name: str) -> None:
        pass


def any_value(builder: Builder, shape: Shape) -> Value:
    if isinstance(shape, IntShape):
        return Scalar(Temp(int), magnitude=max(-shape.low, shape.high), ends=(shape.low, shape.high))
    if isinstance(shape, ScalarShape):
        optional = isinstance(shape, ChoiceShape) and shape.optional
        return Scalar(Temp(type_of(shape), optional), optional)
    return copy_of(builder, places.new_local(builder, shape))


def _either(name: str, one: ScalarShape, other: ScalarShape) -> ScalarShape:
    if type_of(one) is not type_of(other):
        advice = 'Give one another name, as in `choose(..., what="other")`.'
        raise ModelError(f"in one step, the choice {name!r} is both a {one} and a {other}", advice)
    if isinstance(one, IntShape) and isinstance(other, IntShape):
        return replace(one, low=min(one.low, other.low), high=max(one.high, other.high))
    return one


def discover(plan: Plan, shape: RecordShape) -> None:
    state = Place(shape, places.allocate(shape, shape.zero(), Storage.STATE))
    pending = _first_points(plan, state)
    probes: dict[Point, Probe] = {}
    while pending:
        point = pending.pop(0)
        probes[point] = _probed(plan, state, point)
        pending = list(dict.fromkeys([*pending, *probes[point].reached]))
        if len(plan.points) > MAX_POINTS:
            problem = f"{plan.name} has more than {MAX_POINTS:,} places to pause, counting each way to call them"
            raise ModelError(problem, "Split it, or take out some pauses.", site_of(plan.function))
    for point in plan.points.values():
        move = plan.moves.setdefault(plan.move_name(point), Move(plan.move_name(point)))
        move.points += (point,)
    for move in plan.moves.values():
        _name_choices(move, [probes[point] for point in move.points])


def _first_points(plan: Plan, state: Place) -> list[Point]:
    """Also decides whether the code before them is a step."""
    plan.is_eager = True
    first = _probed(plan, state, None)
    if first.choices or first.has_asked or len(plan.points) != 1 or not all(map(_touches_nothing, walk(first.block))):
        plan.is_eager, plan.points = False, {}
        first = _probed(plan, state, None)
    return first.reached


def _probed(plan: Plan, state: Place, point: Point | None, expects_none: bool = False) -> Probe:
    """The step from this pause, or else the start."""
    probe = Probe(Builder(pure=False, sees_transients=True, expects_none=expects_none), plan, state)
    try:
        probe.lower(point)
    except sets.NoneFound:
        again = _probed(plan, state, point, expects_none=True)
        again.reached += probe.reached
        return again
    except ModelError as error:
        raise error._at(site_of(plan.function)) from None
    return probe


def _touches_nothing(statement: object) -> bool:
    if isinstance(statement, Let):
        return not isinstance(statement.value, Load) or statement.value.var.storage is Storage.LOCAL
    var = getattr(statement, "var", None)
    return isinstance(statement, Scope | Exit | Declare) or (var is not None and var.storage is Storage.LOCAL)


def _name_choices(move: Move, probes: Sequence[Probe]) -> None:
    """A member of a sort that some path does not choose is None there, since no member is special."""
    for name in dict.fromkeys(name for found in probes for name in found.choices):
        first, *others = (found.choices[name][0] for found in probes if name in found.choices)
        for other in others:
            try:
                first = _either(name, first, other)
            except ModelError as error:
                raise error._at(move.points[0].own_stop.site) from None
        if isinstance(first, ChoiceShape) and first.domain.is_sort:
            first = replace(first, optional=not all(name in found.certain for found in probes))
        move.choices[name] = first
