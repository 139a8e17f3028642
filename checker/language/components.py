"""Finds the parts of the state that a function asks for by their Record types."""

import dis
import inspect
import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Annotated, Any, get_args, get_origin

from checker.language.annotations import hints_of
from checker.language.definition import Function, site_of
from checker.language.errors import ModelError
from checker.language.hooks import codes_in
from checker.language.records import Record
from checker.language.replacements import original

# The fields that lead from the state to a record. With none, it is the state itself.
Path = tuple[str, ...]


def component_paths(state: type[Record], function: Function, states: int = 1) -> dict[str, Path]:
    """For each leading parameter, the part of the state that it stands for.

    With two `states`, those before and after a step, the parameters are of each in turn.
    """
    try:
        wanted = leading_parameters(function, states)
        is_alone = len(wanted) == states
        paths: dict[str, Path] = {}
        for position, (name, cls) in enumerate(wanted.items()):
            if (
                cls is None
                or (position < states and issubclass(state, cls))
                or (is_alone and _is_used_as_state(state, cls, _attributes_used(function, name)))
            ):
                paths[name] = ()
            else:
                paths[name] = _path_to(state, cls, name)
        further = list(paths.values())[states:]
        if states == 2 and further[::2] != further[1::2]:
            advice = "Take each part twice, as in `(before: Cache, after: Cache, old: Tasks, new: Tasks)`."
            raise ModelError(f"{function.__name__} must take its records in pairs, before and after the step", advice)
    except ModelError as error:
        raise error._at(site_of(function)) from None
    return paths


def leading_parameters(function: Function, states: int) -> dict[str, type[Record] | None]:
    """The first `states` parameters and the records that follow them, each with its Record class if it names one."""
    parameters = inspect.signature(function).parameters
    if len(parameters) < states:
        first = "the state" if states == 1 else "the states before and after"
        raise ModelError(f"{function.__name__} must take {first} first")
    try:
        hints = hints_of(function)
    except ModelError:  # the state needs no annotation, and whoever reads another parameter's says what is wrong
        hints = {}
    records = [(name, _record_class(hints.get(name))) for name in parameters]
    return dict([*records[:states], *itertools.takewhile(lambda named: named[1], records[states:])])


def parts_of(states: Sequence[Record], paths: Mapping[str, Path]) -> list[Record]:
    """The leading arguments of a call."""
    return [reduce(getattr, path, state) for path, state in zip(paths.values(), itertools.cycle(states))]


def _record_class(hint: Any) -> type[Record] | None:
    cls = get_args(hint)[0] if get_origin(hint) is Annotated else hint
    return cls if isinstance(cls, type) and issubclass(cls, Record) else None


def _records_in(cls: type[Record], outer: tuple[type, ...] = ()) -> Iterator[tuple[Path, type[Record]]]:
    for name, hint in hints_of(cls).items():
        if (inner := _record_class(hint)) and inner not in outer:
            yield (name,), inner
            yield from (((name, *path), deeper) for path, deeper in _records_in(inner, (*outer, inner)))


def _path_to(state: type[Record], cls: type[Record], parameter: str) -> Path:
    found = [path for path, known in _records_in(state) if issubclass(known, cls)]
    if len(found) > 1:
        raise ModelError(
            f"the parameter {parameter!r} could be any {cls.__name__} of {state.__name__}: "
            + ", ".join(map(".".join, found)),
            "Give each field a subclass of its own, or take the record that holds them.",
        )
    if not found and not issubclass(state, cls):
        others = ", ".join(f"{'.'.join(path)}: {known.__name__}" for path, known in _records_in(state))
        raise ModelError(
            f"{state.__name__} has no field of type {cls.__name__} for the parameter {parameter!r}",
            f"Add one, outside any dict. Its fields are {', '.join(_fields(state)) or 'none'}"
            + (f", and its records are {others}." if others else "."),
        )
    return found[0] if found else ()


def _fields(cls: type[Record]) -> list[str]:
    return [name for name in hints_of(cls) if not name.startswith("_")]


def _is_used_as_state(state: type[Record], cls: type[Record], used: set[str]) -> bool:
    """A function that was written for one state may serve another, under an annotation that does not fit."""

    def fits(owner: type[Record]) -> bool:
        return used <= {*hints_of(owner), *dir(owner)}

    return fits(state) and not any(issubclass(known, cls) and fits(known) for _, known in _records_in(state))


def _attributes_used(function: Function, parameter: str) -> set[str]:
    code = original(function).__code__
    return {
        then.argval
        for inner in codes_in(code)
        if inner is code or parameter in inner.co_freevars
        for first, then in itertools.pairwise(dis.get_instructions(inner))
        if first.opname in ("LOAD_FAST", "LOAD_DEREF") and first.argval == parameter
        if then.opname in ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR")
    }
