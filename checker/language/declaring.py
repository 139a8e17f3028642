"""Checks what a user passes to a declaration, so that a mistake is reported at its line."""

import inspect
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from checker.language.annotations import hints_of, is_domain
from checker.language.components import leading_parameters
from checker.language.config import Change
from checker.language.definition import Function, site_of
from checker.language.errors import ModelError

F = TypeVar("F", bound=Function)
T = TypeVar("T")


def checked_name(name: object, what: str) -> str:
    if inspect.isfunction(name):
        raise ModelError(f"{what} needs a name", 'Give it in parentheses, as in `@spec.always("name")`.')
    # Names end up in file names and in commands to paste.
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.+-]*", name, re.ASCII):
        raise ModelError(
            f"{name!r} cannot be the name of {what}", 'Give a name of letters, digits, ".", "_", "+" and "-".'
        )
    return name


def checked_function(function: F) -> F:
    if not inspect.isfunction(function):
        raise ModelError(f"{function!r} is not a plain function", "Define it with `def`.")
    return function


def checked_list(given: Sequence[T], kind: type, what: str) -> tuple[T, ...]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ModelError(f"`{what}` must be a list, not {given!r}")
    items = tuple(given)
    for item in items:
        check_type(item, kind, f"each of `{what}`")
    return items


def check_type(given: object, kind: type, what: str) -> None:
    if not isinstance(given, kind):
        raise ModelError(f"{what} must be a {kind.__name__}, not {given!r}")


def checked_sizes(sizes: Mapping[str, int]) -> dict[str, int]:
    check_type(sizes, Mapping, "`sizes`")
    for name, value in sizes.items():
        if type(value) is not int:
            raise ModelError(f"the size {name} must be a whole number, not {value!r}")
    return {checked_name(name, "a size"): value for name, value in sizes.items()}


def checked_revisions(revisions: Mapping[str, Sequence[Change]]) -> dict[str, tuple[Change, ...]]:
    check_type(revisions, Mapping, "`revisions`")
    return {name: checked_list(on, Change, "revisions") for name, on in revisions.items()}


def every_change(changes: Sequence[Change], revisions: Mapping[str, Sequence[Change]]) -> tuple[Change, ...]:
    return (*checked_list(changes, Change, "changes"), *(change for on in revisions.values() for change in on))


def checked_import(text: str) -> tuple[str, str]:
    found = re.fullmatch(r"(?:(\w+) )?([\w./~+-]+)", text, re.ASCII)
    if not found:
        raise ModelError(f"{text!r} is not a Go import", 'Give a path, or a name and a path: "v1 k8s.io/api/core/v1".')
    return found[1] or "", found[2]


def signature_member(function: Function) -> tuple[str, type] | None:
    """The name and the type of the parameter after the states, if there is one."""
    names = list(inspect.signature(function).parameters)
    if len(names) >= 2:
        others = names[len(leading_parameters(function, 2)) :]
        if not others:
            return None
        if len(others) == 1 and is_domain(cls := hints_of(function).get(others[0], object)):
            return others[0], cls
    advice = "Give it the states before and after, and perhaps one member of a Sort or an Enum."
    raise ModelError(f"{function.__name__} cannot be a signature", advice, site_of(function))


def is_strong(fair: object) -> bool:
    if fair not in ("weak", "strong"):
        raise ModelError(f"`fair` cannot be {fair!r}", 'Give "weak" or "strong". An environment action is never fair.')
    return fair == "strong"
