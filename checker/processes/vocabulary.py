"""The functions that a process calls, with their meaning in CPython. `lowered.py` gives each its lowered form."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar, overload

from checker.language.annotations import domain_of, is_domain
from checker.language.effects import require
from checker.language.errors import ModelError
from checker.language.records import Record
from checker.language.shapes import SetShape
from checker.processes import running, seats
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


def in_order(members: type[T] | Iterable[T], /) -> Iterable[T]:
    """For a loop that takes the members of a sort, an enum, a set or a dict in their own order.

    A turn that does not pause flows into the next, in the same step.
    """
    listed: list[Any] = list(members)  # type: ignore[arg-type]
    if None in listed:
        raise ModelError("None is among the members")
    ordered: Iterable[T] = SetShape(domain_of(type(listed[0]))).clone(listed) if listed else set()
    return ordered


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
    """If the process is about to take this step and is not blocked, it takes it now, within the caller's step."""
    plan = plan_in(type(state), process)
    seats.hurry(state, plan, hurried_move(plan, step, len(members)), members)


def hurried_move(plan: Plan, step: Step | str, members: int) -> Move:
    points = plan.points_called(step)
    if members != len(plan.members) or any(plan.moves[plan.move_name(point)].choices for point in points):
        raise ModelError(f"hurry needs each member of {plan.name}, and a step that chooses nothing")
    return Move("", points)


def atomically(function: Callable[P, Returning[T]], /, *args: P.args, **keywords: P.kwargs) -> T:
    """Runs a function that pauses as part of this step. If it would have to wait, the whole step waits."""
    result: T = running.atomically(function, args, keywords)
    return result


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
    return seats.any_is(state, plan, members, seats.is_stuck, plan.waiting_points)
