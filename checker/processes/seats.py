"""Where each process stands, written in the modelling language so that it is written once.

The functions that only pass their call on are what CPython and the lowering each do in their own way.
"""

from collections.abc import Callable
from typing import Any

from checker.language.effects import require
from checker.language.records import Record
from checker.processes import running
from checker.processes.plan import Move, Plan, Point


class Seat(Record):
    """One process. A subclass adds `at`, and a slot for each local that it keeps."""

    def _is_at(self: Any, code: Any) -> bool:
        return self.at is code

    def _is_free(self: Any) -> bool:
        return self.at is None

    def _move(self: Any, old: Any, new: Any) -> None:
        self.at = new


class Crowd(Record):
    """Copies that differ only in where they are. A subclass adds `at`, with their number at each pause."""

    def _is_at(self: Any, code: Any) -> bool:
        return bool(self.at[code] > 0)

    def _is_free(self) -> bool:
        return True

    def _move(self: Any, old: Any, new: Any) -> None:
        if old is not None:
            self.at[old] -= 1
        if new is not None:
            self.at[new] += 1


def seats_of(state: Record, plan: Plan) -> Any:
    return running.seats_of(state, plan)


def begin(plan: Plan, state: Record, seat: Any, given: tuple[Any, ...]) -> None:
    running.Run(plan, state, seat).begin(given)


def resume(plan: Plan, point: Point, state: Record, seat: Any, move: Move, choices: tuple[Any, ...]) -> None:
    running.Run(plan, state, seat).resume(point, move, choices)


def can_pass(plan: Plan, point: Point, state: Record, seat: Any) -> bool:
    return running.Run(plan, state, seat).can_pass(point)


def exceed(plan: Plan) -> None:
    running.exceed(plan)


def _find(state: Record, plan: Plan, members: tuple[Any, ...]) -> Any:
    held = seats_of(state, plan)
    for member in members:
        held = held[member]
    return held


def take_step(
    state: Record, plan: Plan, move: Move, members: tuple[Any, ...], copy: int, choices: tuple[Any, ...]
) -> None:
    seat = _find(state, plan, members)
    if plan.has_copies:
        seat = seat[copy]
    for number, point in enumerate(move.points):
        if seat._is_at(point.code) and (not plan.is_crowd or copy == number):
            resume(plan, point, state, seat, move, choices)
            return
    require(False)


def start(state: Record, plan: Plan, members: tuple[Any, ...], given: tuple[Any, ...]) -> None:
    held = _find(state, plan, members)
    for copy in range(plan.declared.at_most if plan.has_copies else 1):
        seat = held[copy] if plan.has_copies else held
        if seat._is_free():
            begin(plan, state, seat, given)
            return
    exceed(plan)


def start_all(state: Record, plans: tuple[Plan, ...]) -> None:
    for plan in plans:
        _start_each(state, plan, seats_of(state, plan), len(plan.members))


def _start_each(state: Record, plan: Plan, held: Any, depth: int) -> None:
    if depth == 0:
        begin(plan, state, held, ())
        return
    for member in held:
        _start_each(state, plan, held[member], depth - 1)


def hurry(state: Record, plan: Plan, move: Move, members: tuple[Any, ...]) -> None:
    if not move.points:
        return
    held = _find(state, plan, members)
    if plan.is_crowd:
        _hurry_crowd(state, plan, move, held, held.copy())
        return
    for copy in range(plan.declared.at_most):
        seat = held[copy] if plan.has_copies else held
        for point in move.points:
            if seat._is_at(point.code) and can_pass(plan, point, state, seat):
                resume(plan, point, state, seat, move, ())
                break


def _hurry_crowd(state: Record, plan: Plan, move: Move, crowd: Any, before: Any) -> None:
    """Each copy takes one step, even if that brings it back."""
    for point in move.points:
        for copy in range(plan.declared.at_most):
            if copy < before.at[point.code] and can_pass(plan, point, state, crowd):
                resume(plan, point, state, crowd, move, ())


Test = Callable[[Plan, Point, Record, Any], bool]


def is_there(plan: Plan, point: Point, state: Record, seat: Any) -> bool:
    return bool(seat._is_at(point.code))


def is_stuck(plan: Plan, point: Point, state: Record, seat: Any) -> bool:
    return bool(seat._is_at(point.code)) and not can_pass(plan, point, state, seat)


def any_is(state: Record, plan: Plan, members: tuple[Any, ...], test: Test, points: tuple[Point, ...]) -> bool:
    if not points:
        return False
    depth = len(plan.members) - len(members) + (1 if plan.has_copies else 0)
    return _any_is(state, plan, _find(state, plan, members), depth, test, points)


def _any_is(state: Record, plan: Plan, held: Any, depth: int, test: Test, points: tuple[Point, ...]) -> bool:
    if depth == 0:
        return any(test(plan, point, state, held) for point in points)
    return any(_any_is(state, plan, held[member], depth - 1, test, points) for member in held)
