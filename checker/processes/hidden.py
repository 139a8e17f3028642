"""What the pieces of a process call, with its meaning in CPython. `lowered.py` gives each its lowered form."""

import sys
from enum import Enum
from typing import Any

from checker.language.errors import ModelError
from checker.language.markers import Sort
from checker.processes import running
from checker.processes.normal_form import HIDDEN
from checker.processes.vocabulary import choose, in_order


def pause(number: int) -> None:
    running.current().pause(number, sys._getframe(1).f_locals)


def call(number: int, function: Any, /, *args: Any, **keywords: Any) -> Any:
    if number < 0:
        return running.atomically(function, args, keywords)
    return running.current().call(number, sys._getframe(1).f_locals, function, args, keywords)


def snapshot(items: Any) -> Any:
    """What a loop that pauses has left. Members of a sort or a set come in any order, as when Go ranges over a map."""
    if isinstance(items, set | frozenset) and None in items:
        raise ModelError("None is among the members")
    if isinstance(items, type):
        return tuple(items) if issubclass(items, Enum) else set(items) if issubclass(items, Sort) else items
    return set(items) if isinstance(items, set | frozenset | dict) else tuple(items)


def has_next(left: Any, turn: int) -> bool:
    return bool(left) if isinstance(left, set) else turn < len(left)


def next_item(left: Any, turn: int, name: str) -> Any:
    if not isinstance(left, set):
        return left[turn]
    member = choose(left, what=name)
    left.discard(member)
    return member


def next_turn(left: Any, turn: int) -> int:
    return 0 if isinstance(left, set) else turn + 1


def forget(*names: str) -> None:
    """Only the lowering has to."""


def has_options(options: Any) -> bool:
    return isinstance(options, type) or bool(options)


_ALL = (pause, call, snapshot, has_next, next_item, next_turn, has_options, forget, choose, in_order)
HIDDEN.update({f"_{known.__name__}_": known for known in _ALL})
