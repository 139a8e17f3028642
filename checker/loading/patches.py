"""Refuses a spec file that assigns to a shipped module.

That would reach other specs in the process, and would miss the modules that have imported the name.
"""

import linecache
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from checker.language import namesakes
from checker.language.errors import ModelError, Site

_ABSENT = object()
# Undoes the changes to one object, and gives their names.
Undo = Callable[[], list[str]]


@contextmanager
def refused(file: Path) -> Iterator[None]:
    undos: list[Undo] = []

    def watch(module: ModuleType) -> None:
        undos.extend(_watch(module, module.__name__, module.__name__))

    for module in namesakes.loaded():
        watch(module)
    namesakes.observers.append(watch)
    try:
        yield
    finally:
        namesakes.observers.remove(watch)
        patched = [name for undo in undos for name in undo()]
    if patched:
        raise ModelError(
            f"{file.name} changes {patched[0]}, which other specs use too",
            "To change a function for one spec, write `@spec.replace(FUNCTION, only_with=CHANGE)` above your own.",
            _assignment(file, patched[0].rpartition(".")[2]),
        )


def _watch(owner: ModuleType | type, path: str, module: str) -> Iterator[Undo]:
    names = dict(vars(owner))
    yield partial(_undo_names, owner, path, names)
    for name, value in names.items():
        if isinstance(value, FunctionType) and value.__module__ == module:
            yield partial(_undo_code, value, f"{path}.{name}", (value.__code__, value.__defaults__))
        elif isinstance(value, type) and f"{value.__module__}.{value.__qualname__}" == f"{path}.{name}":
            yield from _watch(value, f"{path}.{name}", module)
        elif type(value) in (dict, list, set) and not name.startswith("_"):
            yield partial(_undo_contents, value, f"{path}.{name}", value.copy())


def _undo_names(owner: ModuleType | type, path: str, before: dict[str, Any]) -> list[str]:
    now, patched = dict(vars(owner)), []
    for name in sorted(before.keys() | now.keys()):
        old, new = before.get(name, _ABSENT), now.get(name, _ABSENT)
        # Python and the checker keep notes of their own under such names, and a package gains its modules.
        is_note = name.startswith("_") and not isinstance(new, FunctionType) and not isinstance(old, FunctionType)
        if old is not new and not is_note and not (old is _ABSENT and isinstance(new, ModuleType)):
            patched.append(f"{path}.{name}")
            if old is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, old)
    return patched


def _undo_code(function: FunctionType, path: str, before: tuple[Any, Any]) -> list[str]:
    if function.__code__ is before[0] and function.__defaults__ is before[1]:
        return []
    function.__code__, function.__defaults__ = before
    return [path]


def _undo_contents(table: Any, path: str, before: Any) -> list[str]:
    if table == before:
        return []
    table.clear()
    (table.extend if isinstance(table, list) else table.update)(before)
    return [path]


def _assignment(file: Path, name: str) -> Site | None:
    pattern = re.compile(rf"\b{name}\b(\.\w+|\[.*\])? *[|+]?=(?!=)|attr\(.*[\"']{name}[\"']")
    lines = enumerate(linecache.getlines(str(file)), 1)
    return next((Site(str(file), number) for number, line in lines if pattern.search(line)), None)
