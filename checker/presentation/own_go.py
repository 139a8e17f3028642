"""The Go that a user gives for what they add to a spec, and the refusal to write a test without it."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from checker.language.definition import Action, Clause, Definition, GoCode, Kind, Property, site_of
from checker.language.errors import ModelError, Site, UsageError
from checker.language.namesakes import is_shipped
from checker.language.starts import Start
from checker.language.system import System
from checker.traces.schema import flat


def values(
    system: System, folder: Path, starts: Iterable[Start], actions: Iterable[Action], properties: Sequence[Property]
) -> dict[str, Any]:
    """For the templates of a test that begins in these states, takes these actions and asserts these properties."""
    spec = system.spec.compiled_from or system.spec
    if system.spec.compiled_from:
        # Whatever the trace, the steps of a goroutine that a user has added are part of every run.
        actions = spec.actions.values()
    elif spec.base and is_shipped(folder):
        _require_same_start(system, starts, spec.base)
    parts: dict[tuple[str, str], Sequence[Action | Clause]] = {("action", known.name): [known] for known in actions}
    for checked in properties:
        parts["property", checked.name] = spec.properties.get(checked.name, checked).clauses
        if checked.kind is Kind.SOMETIMES and ("property", checked.name) in spec.go_code:
            raise UsageError(f"a test cannot assert {checked.name}: no single run breaks a `sometimes` property")
    given: dict[tuple[str, str], GoCode] = {}
    for (kind, name), declarations in parts.items():
        code, added = spec.go_code.get((kind, name)), next(filter(_is_added, declarations), None)
        guide = folder / f"own_{kind}.txt"
        if code and guide.is_file():
            given[kind, name] = code
        elif code or (added and is_shipped(guide)):
            raise _unknown(f"the {kind} {name}", added or declarations[0], guide)
    return {
        "own_actions": {name: code.body for (kind, name), code in given.items() if kind == "action"},
        "own_properties": {name: code.body for (kind, name), code in given.items() if kind == "property"},
        "own_imports": sorted(
            {known for code in given.values() for known in code.imports}, key=lambda pair: pair[::-1]
        ),
        "refuse": _refuse,
    }


def arguments(system: System, action: str, args: dict[str, Any]) -> dict[str, Any]:
    """A user's Go gets every argument as text, and a set or a tuple as JSON."""
    if ("action", action) not in system.spec.go_code:
        return args
    return {name: json.dumps(value) if isinstance(value, int | list | dict) else value for name, value in args.items()}


def _require_same_start(system: System, starts: Iterable[Start], base: Definition) -> None:
    """From another state, the real code might take the same steps and never meet the defect."""
    config = system.config
    known = System(base, base.configure(config.revision, config.added, config.removed, config.sizes), [])
    for args, state in starts:
        inherited = known.start_with({name: args[name] for name in known.setups.parameters})
        if inherited is None:
            raise UsageError(f"a Go test starts as {base.name} does, which rules out a start of {system.spec.name}")
        ours, theirs = flat(known.state_json(inherited.state)), flat(system.state_json(state))
        if field := next((name for name, value in ours.items() if theirs.get(name, value) != value), None):
            raise UsageError(
                f"a Go test starts as {base.name} does, but {system.spec.name} starts with another value of {field}. "
                "Reach that state by actions, or export the trace --to mermaid."
            )


def _site(declared: Action | Clause) -> Site:
    return declared.site or site_of(declared.function)


def _is_added(declared: Action | Clause) -> bool:
    """A binding that is shipped knows only what is shipped."""
    return not _site(declared).is_library and not is_shipped(_site(declared).file)


def _unknown(subject: str, declared: Action | Clause, guide: Path) -> ModelError:
    if guide.is_file():
        call = f'`spec.go_code({declared.function.__name__}, """...""")`'
        advice = f"Give its Go after it, as {call}.\n{guide.read_text(encoding='utf-8-sig')}"
    else:
        advice = "This binding takes no Go of yours. Export the trace --to mermaid, and write the test from that."
    return ModelError(f"the Go binding {guide.parent.name} does not know {subject}", advice, _site(declared))


def _refuse(reason: str) -> NoReturn:
    raise UsageError(reason)
