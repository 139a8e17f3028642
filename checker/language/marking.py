"""A system that remembers which known defects have happened, and excuses what they are known to break.

The search goes on past a known defect. Only the properties that its signature lists are excused, and only for
the member that it happened to. So a new defect behind the same property is still found.
"""

import hashlib
import itertools
import linecache
from collections.abc import Sequence
from dataclasses import replace
from types import GenericAlias
from typing import Any

from checker.language.annotations import hints_of
from checker.language.definition import Clause, Function, Kind, Property, Signature
from checker.language.system import System

_PLAIN = "_plain_"


def plain_name(checked: Property) -> str:
    """Of the probe that is the property with nothing excused."""
    return _PLAIN + checked.name


def without_plain_names(text: str) -> str:
    return text.replace(_PLAIN, "")


def probe_name(position: int) -> str:
    """Of the probe that is violated if a signature is ever true."""
    return f"_never_{position}"


def marked(system: System, signatures: Sequence[Signature]) -> System:
    spec, selected = system.spec, frozenset(checked.name for checked in system.properties)
    # Signatures that excuse the same share a field, since every combination of the fields multiplies the states.
    names: dict[object, str] = {}
    marks = {
        known: names.setdefault((selected.intersection(known.breaks), known.member), f"_known_{len(names)}")
        for known in signatures
    }
    hints = {name: GenericAlias(set, known.member[1]) if known.member else bool for known, name in marks.items()}
    state: Any = type(spec.state.__name__, (spec.state,), {"__annotations__": hints, "__module__": __name__})
    properties, probes = {}, dict(spec.probes)
    for checked in system.properties:
        properties[checked.name] = checked
        if excuses := {name: known for known, name in marks.items() if checked.name in known.breaks}:
            clauses = (
                replace(known, function=_excused(system, checked, known.function, excuses)) for known in checked.clauses
            )
            properties[checked.name] = replace(checked, clauses=tuple(clauses))
            probes[plain_name(checked)] = replace(checked, name=plain_name(checked))
    for position, known in enumerate(signatures):
        probes[probe_name(position)] = _never(system, probe_name(position), known)
    spec = replace(spec, state=state, properties=properties, probes=probes, marks=marks, signatures=())
    spec = replace(spec, compiler=None, expander=None)
    config = system.config
    own = spec.configure(config.revision, config.added, config.removed, config.sizes)
    own.shapes.update(config.shapes)  # the state of processes is written with these
    return System(spec, own)


def _parts(system: System, predicate: Function, states: list[str]) -> list[str]:
    """The source of the leading arguments of a call."""
    paths = system.paths(predicate, len(states)).values()
    return [".".join((state, *path)) for path, state in zip(paths, itertools.cycle(states))]


def _never(system: System, name: str, signature: Signature) -> Property:
    states, member = ["before", "after"], ["_member"] * bool(signature.member)
    arguments = ", ".join(_parts(system, signature.predicate, states) + member)
    function = _function(states + member, f"not _predicate({arguments})", {"_predicate": signature.predicate})
    function.__annotations__ = {"_member": signature.member[1]} if signature.member else {}
    return Property(name, Kind.STEP, "", tuple(Clause(function, on) for on in signature.on or [None]))


def _excused(system: System, checked: Property, predicate: Function, excuses: dict[str, Signature]) -> Function:
    states = ["_before", "_state"] if checked.kind is Kind.STEP else ["_state"]
    hints = {name: hint for name, hint in hints_of(predicate).items() if name in system.parameters[predicate]}
    parameters = list(system.parameters[predicate])
    tests = [
        f"{known.member[0]} in _state.{name}"
        if known.member and hints.get(known.member[0]) is known.member[1]
        else f"bool(_state.{name})"
        for name, known in excuses.items()
    ]
    arguments = [*_parts(system, predicate, states), *(f"{name}={name}" for name in parameters)]
    is_marked, call = " or ".join(tests), f"_predicate({', '.join(arguments)})"
    # The predicate of a deadlock property says that something waits.
    body = f"not ({is_marked}) and {call}" if checked.kind is Kind.DEADLOCK else f"{is_marked} or {call}"
    function = _function(states + parameters, body, {"_predicate": predicate})
    function.__annotations__ = hints
    return function


def _function(parameters: Sequence[str], body: str, names: dict[str, Any]) -> Function:
    text = f"def marked({', '.join(parameters)}):\n    return {body}\n"
    file = f"<marking {hashlib.sha256(text.encode()).hexdigest()[:16]}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    exec(compile(text, file, "exec"), names)
    function: Function = names["marked"]
    return function
