"""One step of a process on CPython. `lowering.py` does the same on symbolic values."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from functools import cached_property, reduce
from typing import Any, NoReturn

from checker.language.config import setting
from checker.language.effects import BoundExceeded, note, require
from checker.language.errors import ModelError, raised_in_model
from checker.language.records import Record
from checker.language.shapes import label
from checker.processes.keeping import Address, Constant, Copied, Held, Items, Kept, Layout, Path, Pointer
from checker.processes.plan import FIELD, Move, Plan, Point
from checker.processes.resumable import Resumable, Stop, called

_current: ContextVar["Run | None"] = ContextVar("process", default=None)
# The innermost function that runs without its pauses.
_unbroken: ContextVar[Resumable | None] = ContextVar("unbroken", default=None)


def in_process() -> "Run | None":
    return _current.get()


def current() -> "Run":
    if (run := _current.get()) is None:
        raise outside_process()
    return run


def outside_process() -> ModelError:
    return ModelError("only a process can choose", "In an action or a property, make the choice a parameter.")


def chosen_twice(name: str) -> ModelError:
    advice = 'Pause between them, or give one another name, as in `choose(..., what="other")`.'
    return ModelError(f"one step makes two choices called {name!r}", advice)


def seats_of(state: Record, plan: Plan) -> Any:
    return getattr(getattr(state, FIELD), plan.name)


def exceed(plan: Plan) -> NoReturn:
    raise BoundExceeded(f"at_most of {plan.name}")


def _callee(function: Any, args: Sequence[Any], keywords: Any, caller: Resumable | None) -> tuple[Resumable, list[Any]]:
    if inspect.ismethod(function):
        function, args = function.__func__, [function.__self__, *args]
    callee = called(function, caller)
    bound = callee.signature.bind(*args, **keywords)
    bound.apply_defaults()
    return callee, list(bound.arguments.values())


def atomically(function: Any, args: Sequence[Any], keywords: Any) -> Any:
    run = _current.get()
    callee, values = _callee(function, args, keywords, _unbroken.get() or (run.function if run else None))
    with setting(_unbroken, callee):
        return callee.whole(*values)


class _Paused(BaseException):
    """Leaves the functions of the process, past any `except`."""


class Run:
    def __init__(self, plan: Plan, state: Record, seat: Any) -> None:
        self._plan, self.state, self._seat = plan, state, seat
        self._callers: list[tuple[Stop, Mapping[str, Any]]] = []
        self._functions: list[Resumable] = []
        self._choices: dict[str, Any] = {}
        self._used: set[str] = set()
        self._end: Point | None = None
        # A step without a name is told by what it does.
        self._is_told = False

    @property
    def function(self) -> Resumable:
        """The innermost that is running."""
        return self._functions[-1]

    @cached_property
    def _members(self) -> list[Any]:
        depth = len(self._plan.members) + self._plan.has_copies
        return next(_keys_to(self._seat, seats_of(self.state, self._plan), (None,) * depth, by_position=False))

    def begin(self, given: Sequence[Any]) -> None:
        plan = self._plan
        names = {name: reduce(getattr, path, self.state) for name, path in plan.parts.items()}
        names |= dict(zip(plan.members, self._members, strict=False))
        for (name, shape), value in zip(plan.given.items(), given, strict=True):
            names[name] = _own(shape.assign(shape.zero(), value))
        function = called(plan.function)
        self._functions = [function]
        try:
            with setting(_current, self), setting(_unbroken, None):
                function.start(**names) if plan.is_eager else self._arrive(function.beginning, names)
        except _Paused:
            pass
        self._seat._move(None, self._end and self._end.code)

    def resume(self, point: Point, move: Move, choices: Sequence[Any]) -> None:
        self._choices = dict(zip(move.choices, choices, strict=True))
        frames = self._restored(point)
        for name in point.layout.slots.values():
            vars(self._seat)[name] = self._seat._shape.start(name)
        self._is_told = point.step is None
        opening = _call_text(point, frames[-1][1], self.state)
        if opening and not (point.step and point.step.title):
            note(f"goes on in {opening}" if point.stops[-1].text else opening)
        result = None
        try:
            with setting(_current, self), setting(_unbroken, None):
                while frames:
                    stop, names = frames.pop()
                    self._callers, self._functions = list(frames), [stop.owner]
                    result = stop.after(result, **names)
        except _Paused:
            pass
        except (AssertionError, ModelError) as error:  # it may be inside a lock or a channel
            raise raised_in_model(error, f"This happened in {self._plan.name}.")._at(point.own_stop.site) from None
        for name, shape in move.choices.items():
            require(name in self._used or self._choices[name] == shape.values()[0])
        self._seat._move(point.code, self._end and self._end.code)
        if self._end and self._end.stops[-1].text:
            note(self._end.stops[-1].text)
        elif self._is_told and not opening:
            note(f"runs to {self._end.own_stop.site.short}" if self._end else "ends")

    def can_pass(self, point: Point) -> bool:
        stop, names = self._restored(point)[-1]
        return stop.guard is None or bool(stop.guard(None, **names))

    def waits_at(self, point: Point) -> str:
        call = _call_text(point, self._restored(point)[-1][1], self.state)
        return call or point.text or (point.step.name if point.step else "a `yield`")

    def choose(self, name: str, options: Sequence[Any]) -> Any:
        name = self._plan.choice_name(name)
        require(self._choices[name] in options)
        if name in self._used:
            raise chosen_twice(name)
        self._used.add(name)
        if self._is_told:
            note(f"{name} = {label(self._choices[name])}")
        return self._choices[name]

    def call(self, number: int, names: Mapping[str, Any], function: Any, args: Sequence[Any], keywords: Any) -> Any:
        caller = self.function
        callee, values = _callee(function, args, keywords, caller)
        self._callers.append((caller.stops[number].twin, dict(names)))
        self._functions.append(callee)
        result = callee.start(*values)
        del self._callers[-1], self._functions[-1]
        return result

    def pause(self, number: int, names: Mapping[str, Any]) -> NoReturn:
        self._arrive(self.function.stops[number].twin, names)

    def _arrive(self, stop: Stop, names: Mapping[str, Any]) -> NoReturn:
        stops, frames = zip(*self._callers, (stop, names), strict=True)
        self._end = self._plan.points[stops]
        for address, kept in self._end.layout.kept.items():
            self._save(self._end.layout, address, kept, frames[address[0]].get(address[1]))
        raise _Paused

    def _save(self, layout: Layout, address: Address, kept: Kept, value: Any) -> None:
        if isinstance(kept, Items | Pointer):
            parts = next(_keys_to(value, self.state, kept.path)) if isinstance(kept, Pointer) else _items_of(value)
            for position, (part, item) in enumerate(zip(kept.parts, parts, strict=True)):
                self._save(layout, (*address, position), part, item)
        elif isinstance(kept, Held) and value is None and not kept.is_optional:
            raise ModelError(f"`{address[1]}` is None, which its annotation rules out")
        elif address in layout.slots:
            setattr(self._seat, layout.slots[address], value)

    def _restored(self, point: Point) -> list[tuple[Stop, Mapping[str, Any]]]:
        layout = point.layout
        values: dict[Address, Any] = {(None, n): member for n, member in enumerate(self._members)}

        def restore(address: Address, kept: Kept) -> Any:
            if isinstance(kept, Held | Copied):
                if (origin := layout.origin(address)) not in values:
                    values[origin] = _own(kept.shape.clone(getattr(self._seat, layout.slots[origin])))
                return values[origin]
            if isinstance(kept, Items | Pointer):
                parts = [restore((*address, position), part) for position, part in enumerate(kept.parts)]
                if isinstance(kept, Pointer):
                    return _follow(self.state, kept.path, parts)
                return tuple(parts) if kept.cls is tuple else kept.cls(*parts)
            return kept.value.value if isinstance(kept, Constant) else None

        return [
            (stop, {name: restore((depth, name), layout.kept[depth, name]) for name in stop.kept})
            for depth, stop in enumerate(point.stops)
        ]


def _call_text(point: Point, names: Mapping[str, Any], state: Record) -> str:
    """The operation on a lock or a channel that it has paused in, with the path that the state has for that."""
    kept = point.layout.kept.get((len(point.stops) - 1, "self"))
    if point.own_stop is point.stops[-1] or not isinstance(kept, Pointer):
        return ""
    keys = iter(next(_keys_to(names["self"], state, kept.path, by_position=False)))
    path = "".join(f".{name}" if name else f"[{label(next(keys))}]" for name in kept.path)
    return f"{path[1:]}.{point.stops[-1].owner.name}()"


def _own(value: Any) -> Any:
    """A local set is a plain one."""
    return set(value) if isinstance(value, set) else value


def _items_of(value: Any) -> Sequence[Any]:
    return value if isinstance(value, tuple) else list(vars(value).values())


def _keys_to(target: object, held: Any, path: Path, by_position: bool = True) -> Iterator[list[Any]]:
    """The keys that lead to this very object."""
    if not path:
        yield from [[]] if held is target else []
    elif path[0] is not None:
        yield from _keys_to(target, getattr(held, path[0]), path[1:], by_position)
    else:
        for position, (key, item) in enumerate(held.items()):
            for keys in _keys_to(target, item, path[1:], by_position):
                yield [position if by_position and type(key) in (int, bool) else key, *keys]


def _follow(held: Any, path: Path, keys: Sequence[Any]) -> Any:
    remaining = iter(keys)
    for name in path:
        key: Any = name or next(remaining)
        held = getattr(held, key) if name else held[list(held)[key] if type(key) is int else key]
    return held
