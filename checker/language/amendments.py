"""Keeps what a user adds to somebody else's spec out of the runs that did not ask for it."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from checker.language import namesakes
from checker.language.definition import Definition

# A spec's file imports the checker first, and then perhaps both its own `model` and ours.
namesakes.install()

_journal: ContextVar[dict["Amendable", Definition] | None] = ContextVar("journal", default=None)


class Amendable:
    """Holds a definition, and replaces it with each addition."""

    def _begin(self, definition: Definition) -> None:
        self._definition = definition
        # For each package, the definition as the import of that package left it. The author's comes first.
        self._by_package = dict.fromkeys(_packages_being_imported(), definition)

    def _amend(self, **fields: Any) -> None:
        if (journal := _journal.get()) is not None:
            journal.setdefault(self, self._definition)
        self._definition = replace(self._definition, **fields)
        self._by_package |= dict.fromkeys(_packages_being_imported(), self._definition)

    def _as_published_by(self, package: str) -> Definition:
        return self._by_package.get(package) or next(iter(self._by_package.values()), self._definition)


def _packages_being_imported() -> Iterator[str]:
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_code.co_name == "<module>":
            yield frame.f_globals.get("__name__", "").partition(".")[0]


@contextmanager
def undone_afterwards() -> Iterator[None]:
    journal: dict[Amendable, Definition] = {}
    token = _journal.set(journal)
    try:
        yield
    finally:
        _journal.reset(token)
        for spec, definition in journal.items():
            spec._definition = definition


@contextmanager
def kept() -> Iterator[None]:
    """Inside `undone_afterwards`, for code that will not run again."""
    token = _journal.set(None)
    try:
        yield
    finally:
        _journal.reset(token)
