"""Puts a user's function in the place of a model's, in the runs of one spec alone.

A function may have been imported under any name, so it is the function itself that is diverted: while such a run is
active, its code only asks `chosen` what to call. The lowering asks the same.
"""

import inspect
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, update_wrapper
from types import CodeType, FunctionType
from typing import Any

from checker.language.config import Change, active, active_replacements
from checker.language.errors import ModelError, Site
from checker.language.hooks import codes_in
from checker.language.records import Record

_lock = threading.Lock()
# For each function that is diverted: a copy of it as it was, and the number of runs that need it so.
_originals: dict[Any, FunctionType] = {}
_runs: Counter[Any] = Counter()


@dataclass(frozen=True)
class Replacement:
    target: Callable[..., Any]
    function: Callable[..., Any]
    only_with: Change

    @contextmanager
    def diverting(self) -> Iterator[None]:
        target: Any = self.target
        with _lock:
            if not _runs[target]:
                _originals[target] = _copy_of(target)
                target.__signature__, target.__code__ = inspect.signature(target), _diversion(target)
            _runs[target] += 1
        try:
            yield
        finally:
            with _lock:
                _runs[target] -= 1
                if not _runs[target]:
                    target.__code__ = _originals[target].__code__
                    del target.__signature__, _originals[target], _runs[target]


def original(function: Any) -> Any:
    """With the code that it was written with."""
    return _originals.get(function, function)


def chosen(target: Any, caller: CodeType | None) -> Any:
    """What a call runs: the last replacement that is on. A call in that one's own body goes to the one before it."""
    found = original(target)
    for known in active_replacements():
        if known.target is target:
            active().targets_called.add(target)
            if any(caller is code for code in codes_in(known.function.__code__)):
                break
            if known.only_with:
                found = known.function
    return found


def _copy_of(function: FunctionType) -> FunctionType:
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    update_wrapper(copy, function)
    del vars(copy)["__wrapped__"]
    return copy


@cache
def _diversion(target: FunctionType) -> CodeType:
    def divert(args: Sequence[object], keywords: dict[str, object]) -> object:
        return chosen(target, sys._getframe(2).f_code)(*args, **keywords)

    # It runs with the target's globals and cells, so it needs as many cells, and holds `divert` as a constant.
    cells = ", ".join(target.__code__.co_freevars)
    text = (
        f"def outer({cells}):\n def diverted(*_args, **_keywords):\n  if False: ({cells})\n"
        "  _divert = ...\n  return _divert(_args, _keywords)"
    )
    *_, code = codes_in(compile(text, "<replaced>", "exec"))
    return code.replace(co_consts=tuple(divert if constant is ... else constant for constant in code.co_consts))


def check_target(target: Any, earlier: Iterable[Replacement]) -> None:
    if not inspect.isfunction(target) or Site(target.__code__.co_filename, 0).is_library:
        advice = "Write `@spec.replace(module.function, only_with=CHANGE)`. For a method, give `Class.method`."
        raise ModelError(f"{getattr(target, '__name__', target)!r} is not a function of a model", advice)
    if target.__name__.startswith("__"):
        raise ModelError(f"{target.__name__} is a special method, which cannot be replaced")
    for known in earlier:
        if known.function is target:
            raise ModelError(f"{target.__name__} is itself a replacement", f"Replace {known.target.__name__} again.")


def check_fit(new: Replacement, earlier: Iterable[Replacement]) -> None:
    name, wanted = new.target.__name__, _parameters(new.target)
    if any(new.function is known.target for known in (new, *earlier)):
        raise ModelError(f"{new.function.__name__} is itself replaced", "Write a new function, and call it from there.")
    if any(known.target is new.target and known.function.__code__ is new.function.__code__ for known in earlier):
        raise ModelError(f"{new.function.__name__} already replaces {name}")
    if (given := _parameters(new.function)) != wanted:
        problem = f"{new.function.__name__} takes {given}, but the {name} that it replaces takes {wanted}"
        raise ModelError(problem, "Give it the same parameters, with the same names and defaults.")
    for key, hint in new.function.__annotations__.items():
        other = new.target.__annotations__.get(key, hint)
        # The whole state may stand where the model names only the part that it needs.
        is_narrower = key != "return" and isinstance(hint, type) and other in hint.__mro__ and issubclass(hint, Record)
        if hint != other and not is_narrower and not isinstance(hint, str) and not isinstance(other, str):
            what, shown = "the result" if key == "return" else f"`{key}`", inspect.formatannotation
            raise ModelError(f"{what} is {shown(hint)} here, but {shown(other)} in the {name} that it replaces")


def _parameters(function: Callable[..., Any]) -> inspect.Signature:
    parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    return inspect.Signature([known.replace(annotation=known.empty) for known in parameters])
