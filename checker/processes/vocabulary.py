"""The functions that a process calls, with their meaning in CPython. `lowered.py` gives each its lowered form."""

import inspect
import sys
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, ParamSpec, TypeVar, overload

from checker.language.annotations import is_domain
from checker.language.effects import require
from checker.language.errors import ModelError
from checker.language.markers import Sort
from checker.language.records import Record
from checker.processes import resumable, running, seats
from checker.processes.plan import Move, Plan, plan_in
from checker.processes.steps import Process, Returning, Step, Steps

T = TypeVar("T")
P = ParamSpec("P")


@overload
def choose(options: type[T] | Iterable[T], /, *, what: str = "") -> T: ...
@overload
def choose(first: T, second: T, /, *others: T, what: str = "") -> T: ...
def choose(*options: Any, what: str = "") -> Any:
    """Any member of a sort, an enum, a set or a range, or any of several values. With none, the process waits."""
    values = list(options if len(options) > 1 else (False, True) if options[0] is bool else options[0])
    if None in values:
        raise ModelError("None is among the options")
    require(values)
    return running.current().choose(what or choice_name(type(values[0])), values)


def choice_name(cls: type) -> str:
    return cls.__name__.lower() if is_domain(cls) else "choice"


def go(process: Callable[P, Steps], /, *args: P.args, **keywords: P.kwargs) -> None:
    """The `go` statement, for a function that the spec lists with `spec.process(on_demand=True)`."""
    bound = inspect.signature(process).bind(*args, **keywords)
    bound.apply_defaults()
    run: Any = running.in_process()
    state: Any = run.state if run else next(iter(bound.arguments.values()), None)
    plan = started_plan(type(state), process)
    members, given = (tuple(bound.arguments[name] for name in names) for names in (plan.members, plan.given))
    seats.start(state, plan, members, given)


def started_plan(state: type, process: Any) -> Plan:
    plan = plan_in(state, process)
    if not plan.declared.on_demand:
        raise ModelError(f"{plan.name} runs from the start", "For `go`, list it with `spec.process(on_demand=True)`.")
    if not plan.declared.action.exists():
        raise ModelError(f"{plan.name} is started, but its `only_with` or `only_without` rules it out")
    return plan


def hurry(state: Record, process: Process, step: Step | str, *members: object) -> None:
    """If the process is about to take this step, it takes it now, as part of the step that calls this."""
    plan = plan_in(type(state), process)
    seats.hurry(state, plan, hurried_move(plan, step, len(members)), members)


def hurried_move(plan: Plan, step: Step | str, members: int) -> Move:
    points = plan.points_called(step)
    if members != len(plan.members) or any(plan.moves[plan.move_name(point)].choices for point in points):
        raise ModelError(f"hurry needs each member of {plan.name}, and a step that chooses nothing")
    return Move("", points)


def atomically(function: Callable[P, Returning[T]], /, *args: P.args, **keywords: P.kwargs) -> T:
    """Runs a function that pauses as part of this step. If it would have to wait, the whole step waits."""
    result: T = _to_the_end(function(*args, **keywords))
    return result


def _to_the_end(steps: Returning[Any]) -> Any:
    result = None
    try:
        while True:
            held = steps.send(result)
            call = held[-1] if isinstance(held, tuple) else held
            result = _to_the_end(call) if inspect.isgenerator(call) else None
    except StopIteration as end:
        return end.value


def is_running(state: Record, process: Process, *members: object) -> bool:
    """Whether it has started and not ended. Without its members, whether any is running."""
    plan = plan_in(type(state), process)
    return seats.any_is(state, plan, members, seats.is_there, tuple(plan.points.values()))


def is_at(state: Record, process: Process, pause: Step | str, *members: object) -> bool:
    """Whether it has paused there: before the step of that name, or at a `yield` with those words."""
    plan = plan_in(type(state), process)
    return seats.any_is(state, plan, members, seats.is_there, plan.points_called(pause))


def is_blocked(state: Record, process: Process, *members: object) -> bool:
    """Whether it waits for a lock, a channel or a `require` just after a `yield`, and cannot go on now."""
    plan = plan_in(type(state), process)
    return seats.any_is(state, plan, members, seats.is_stuck, waiting_points(plan))


def waiting_points(plan: Plan) -> tuple[Any, ...]:
    return tuple(point for point in plan.points.values() if point.stops[-1].guard)


def _pause(number: int) -> None:
    running.current().pause(number, sys._getframe(1).f_locals)


def _call(number: int, function: Any, /, *args: Any, **keywords: Any) -> Any:
    return running.current().call(number, sys._getframe(1).f_locals, function, args, keywords)


def _snapshot(items: Any) -> Any:
    """What a loop that pauses has left. Members of a sort or a set come in any order, as when Go ranges over a map."""
    if isinstance(items, type):
        return tuple(items) if issubclass(items, Enum) else set(items) if issubclass(items, Sort) else items
    return set(items) if isinstance(items, set | dict) else tuple(items)


def _has_next(left: Any, turn: int) -> bool:
    return bool(left) if isinstance(left, set) else turn < len(left)


def _next(left: Any, turn: int, name: str) -> Any:
    if not isinstance(left, set):
        return left[turn]
    member = choose(left, what=name)
    left.discard(member)
    return member


def _next_turn(left: Any, turn: int) -> int:
    return 0 if isinstance(left, set) else turn + 1


resumable.HIDDEN.update({known.__name__: known for known in (_pause, _call, _snapshot, _has_next, _next, _next_turn)})
resumable.HIDDEN["_choose"] = choose
