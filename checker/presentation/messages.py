"""The messages of a trace: what each step pushed to the state's queues, and popped from them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from checker.goroutines.drawing import channels
from checker.language.shapes import ChoiceShape, MapShape, QueueShape, RecordShape, Shape, TupleShape, label
from checker.language.system import System
from checker.presentation import wording
from checker.results.verdicts import Trace


@dataclass
class Message:
    queue: str
    name: str
    # Steps. 0 is the initial state, and None says that it is still waiting at the end.
    sent: int
    taken: int | None = None


class _Found(NamedTuple):
    path: tuple[str, ...]
    shape: QueueShape
    items: list[Any]
    # Whether its path goes through a dict.
    is_keyed: bool = False


def queues_of(system: System, trace: Trace) -> dict[tuple[str, ...], tuple[str, list[Message]]]:
    """By its path in the state: each queue's name, and all that went through it."""
    histories = list(zip(*(_queues(system.shape, state, ()) for state in trace.states), strict=True))
    endings = [history[0].path[-1] for history in histories]
    named, queues = channels(system), {}
    for history in histories:
        path, shape, _, is_keyed = history[0]
        name = path[-1] if endings.count(path[-1]) == 1 and not is_keyed else ".".join(path)
        name, describe = named.get(path) or (name, partial(_name, shape.item))
        queues[path] = name, _follow(name, describe, [found.items for found in history])
    return queues


def _queues(shape: Shape, value: Any, path: tuple[str, ...]) -> Iterator[_Found]:
    if isinstance(shape, QueueShape):
        yield _Found(path, shape, list(value))
    elif isinstance(shape, MapShape):
        for key, item in value.items():
            yield from (found._replace(is_keyed=True) for found in _queues(shape.item, item, (*path, label(key))))
    elif isinstance(shape, RecordShape):
        for name, field in shape.fields.items():
            if name not in shape.transient:
                yield from _queues(field, getattr(value, name), path if name in shape.embedded else (*path, name))


def _follow(queue: str, describe: Callable[[Any], str], contents: Sequence[list[Any]]) -> list[Message]:
    messages: list[Message] = []
    before: list[Any] = []
    for step, after in enumerate(contents):
        waiting, gone = [message for message in messages if message.taken is None], _taken(before, after)
        for position in gone:
            waiting[position].taken = step
        messages += [Message(queue, describe(item), step) for item in after[len(before) - len(gone) :]]
        before = after
    return messages


def _taken(before: list[Any], after: list[Any]) -> range:
    """The positions of what a step took from the front, or else of the one item that it deleted."""
    popped = next(count for count in range(len(before) + 1) if _begins_with(after, before[count:]))
    if popped > 1 and len(after) == len(before) - 1:
        for position in range(1, len(before)):
            if _begins_with(after, before[:position] + before[position + 1 :]):
                return range(position, position + 1)
    return range(popped)


def _begins_with(items: list[Any], start: list[Any]) -> bool:
    """Copies of a state share their messages, so one that is sent again is told from the equal one that was taken."""
    return len(start) <= len(items) and all(one is other for one, other in zip(items, start, strict=False))


def _name(shape: Shape, item: Any) -> str:
    """Such as `Ask(pod1)`, if the first field is a member of an enum, or else `PodEvent(pod1, no phase)`."""
    if not isinstance(shape, TupleShape):
        return wording.value_text(shape.to_json(item))
    fields = [(name, field, getattr(item, name)) for name, field in shape.fields.items()]
    has_kind = bool(fields) and _is_enum(fields[0][1]) and fields[0][2] is not None
    details = ", ".join(filter(None, (_detail(*field) for field in fields[has_kind:])))
    return (label(item[0]) if has_kind else str(shape)) + (f"({details})" if details else "")


def _detail(name: str, shape: Shape, value: Any) -> str:
    if value is None:
        return f"no {name}" if _is_enum(shape) else ""
    return f"{name}={wording.value_text(value)}" if type(value) in (bool, int) else _name(shape, value)


def _is_enum(shape: Shape) -> bool:
    return isinstance(shape, ChoiceShape) and not shape.domain.is_sort
