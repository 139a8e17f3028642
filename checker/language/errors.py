"""Errors that are shown to the user as a message, without a traceback."""

import difflib
import linecache
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).parent.parent
_STANDARD_LIBRARY = Path(linecache.__file__).parent
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class CheckError(Exception):
    """Anything that ends a command with exit status 2."""


class UsageError(CheckError):
    """A bad flag or input file."""


class InternalError(CheckError):
    """The engines contradict each other or CPython, so no verdict can be trusted."""

    def __str__(self) -> str:
        return f"internal error, please report it: {self.args[0]}"


class Site(NamedTuple):
    """A line of a model."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def short(self) -> str:
        """The same wherever the model is installed, as a result has to be."""
        return f"{Path(self.file).name}:{self.line}"

    @property
    def is_library(self) -> bool:
        """Whether it is in the checker, or in a library that the model only calls."""
        return _is_library(self.file)


@cache
def _is_library(file: str) -> bool:
    path = Path(file)
    if path.is_relative_to(_PACKAGE) or file.startswith("<") or "statemachine" in path.parts:
        return True
    return path.is_relative_to(_STANDARD_LIBRARY) and "site-packages" not in path.parts


class ModelError(CheckError):
    """A mistake in a model or a spec."""

    def __init__(self, problem: str, advice: str = "", site: Site | None = None) -> None:
        super().__init__(problem)
        self._problem, self._advice, self._site = problem, advice, site

    def _at(self, site: Site | None) -> "ModelError":
        """Keep the innermost line that the user wrote."""
        if self._site is None and site is not None and not site.is_library:
            self._site = site
        return self

    def _noting(self, remark: str) -> "ModelError":
        self._advice = f"{self._advice} {remark}".strip()
        return self

    def __str__(self) -> str:
        lines = [self._problem]
        if self._site is not None:
            lines = [f"{self._site}: {self._problem}", f"    {linecache.getline(*self._site).strip()}"]
        return "\n".join([*lines, self._advice]).rstrip()


def printable(text: str) -> str:
    """With an escape in place of each character that could steer a terminal or reorder a line. Newlines stay."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def calling_site() -> Site | None:
    """The line of a model that is calling the checker now."""
    sites = (Site(frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(sys._getframe()))
    return next((site for site in sites if not site.is_library), None)


def raised_in_model(error: BaseException, context: str = "") -> ModelError:
    """Turn an exception from a model's own code into an error that points at its line."""
    sites = [Site(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    site = next((site for site in reversed(sites) if not site.is_library), None)
    if isinstance(error, ModelError):
        return error._at(site)
    problem = f"{type(error).__name__}: {error}".removesuffix(": ")
    return ModelError(problem, _call_advice(error) or context, site)


@contextmanager
def running_model_code(file: Path | None = None) -> Iterator[None]:
    """For an import: whatever goes wrong becomes an error that points at the line."""
    try:
        yield
    except SyntaxError as error:
        where = error.filename or file
        site = Site(str(where), error.lineno or 1) if where else None
        raise ModelError(f"{type(error).__name__}: {error.msg}", site=site) from None
    except (Exception, SystemExit) as error:
        raise raised_in_model(error) from None


def _call_advice(error: BaseException) -> str:
    """Python's words for a misused decorator count `self`, and do not say what to write."""
    match = re.match(r"Spec\.(\w+)\(\) (takes 1 positional|missing 1 required positional)", str(error))
    if not isinstance(error, TypeError) or not match:
        return ""
    arguments = {"action": "()", "environment": "()", "process": "()", "initial": "", "picture": ""}.get(
        match[1], '("name")'
    )
    return "" if match[1] == "__init__" else f"Write `@spec.{match[1]}{arguments}`."


def suggest(word: str, known: Iterable[str]) -> str:
    """The valid names nearest to a misspelt one, as a sentence."""
    names = {name.lower(): name for name in known}
    near = difflib.get_close_matches(word.lower(), names, n=3)
    if near:
        return f"Did you mean {' or '.join(names[name] for name in near)}?"
    return f"Choose from: {', '.join(names.values())}." if names else "There are none."


def find_name(word: str, known: Iterable[str]) -> str | None:
    """The name that was meant, whatever the letter case and surrounding space."""
    names = known if isinstance(known, Mapping) else list(known)
    if word in names:
        return word
    return next((name for name in names if name.lower() == word.strip().lower()), None)
