"""Go tests, from a spec's own templates: one file, or a driver and the files that use it."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from checker.language.errors import InternalError, ModelError, UsageError
from checker.language.starts import INITIAL, Start
from checker.language.system import Move, System
from checker.presentation import columns, own_go, wording
from checker.presentation.rendering import MARK, MARK_WITHIN, go_name, render, template_error
from checker.results.verdicts import Trace
from checker.runs import confirm
from checker.runs.conformance import Suite
from checker.runs.walking import Walks
from checker.traces.layouts import first_layout
from checker.traces.replay import Violation
from checker.traces.schema import flat
from checker.traces.trace_file import configuration_json, steps_json

_COMMAND, _DRIVER, _USES = "command.j2", "driver", "uses.txt"


class Bundle(NamedTuple):
    # By their paths in a checkout.
    files: dict[Path, str]
    command: str


def folder_of(system: System) -> Path:
    if system.spec.go_templates is None:
        raise UsageError(f"{system.spec.name} has no Go export. Its traces can be exported --to itf or --to mermaid.")
    return Path(system.spec.go_templates)


def has_driver(system: System) -> bool:
    return (folder_of(system) / _COMMAND).is_file()


def require_kind(system: System, kind: str) -> None:
    wanted = folder_of(system) / (kind if has_driver(system) else f"{kind}.go.j2")
    if not wanted.exists():
        raise UsageError(f"{system.spec.name} has no Go {kind} test: there is no template {wanted}")


def regression_values(
    system: System, trace: Trace, names: Sequence[str], violations: Sequence[Violation]
) -> dict[str, Any]:
    layout = first_layout(system)
    steps = [
        step
        | {"args": own_go.arguments(system, step["action"], step["args"])}
        | {"title": wording.title(taken.move), "notes": list(taken.notes), "remarks": columns.remarks(taken)}
        for step, taken in zip(steps_json(system, trace, layout), trace.steps, strict=True)
    ]
    for step, (old, new) in zip(steps, pairwise(flat(layout.json(state)) for state in trace.states), strict=True):
        step["changed"] = {path: value for path, value in new.items() if value != old[path]}
    asserted = [checked for checked in system.properties if checked.name in names]
    culprits = {broken.name: wording.culprit_json(culprit) for _, broken, culprit, _ in reversed(violations)}
    return {
        "steps": steps,
        "properties": {checked.name: checked.summary for checked in asserted},
        "kinds": {checked.name: checked.kind.value for checked in asserted},
        "culprits": {checked.name: culprits.get(checked.name, {}) for checked in asserted},
        "loop": trace.loop,
        "initial": layout.json(trace.initial),
        "start": system.args_json(Move(INITIAL, trace.start)),
        "states_with": partial(_states_with, system, trace),
        **own_go.values(
            system,
            folder_of(system),
            [Start(trace.start, trace.initial)],
            [step.move.action for step in trace.steps],
            asserted,
        ),
    }


def _states_with(system: System, trace: Trace, *changes: str, satisfying: str | None = None) -> list[dict[str, Any]]:
    """If it is a user's replacements that break the property, the states are those without them."""
    for spec in (system.spec, replace(system.spec, replacements=())):
        other = System(spec, system.config, [satisfying] if satisfying else [])
        other = other.with_changes({*system.config.changes, *changes})
        with suppress(InternalError):  # a step is not enabled there
            taken = confirm.trace_of(other, trace.moves)
            if not any(map(other.broken, taken.states, taken.steps)):
                return list(map(first_layout(other).json, taken.states[1:]))
    wanted = f" and satisfy {satisfying}" if satisfying else ""
    raise UsageError(f"the test needs the model with {', '.join(changes)} to follow the trace{wanted}, and it does not")


def conformance_values(system: System, command: str) -> dict[str, Any]:
    """Those that are known before the walks are taken."""
    return {"command": command, **own_go.values(system, folder_of(system), system.starts, system.actions, [])}


def suite_values(system: System, suite: Suite) -> dict[str, Any]:
    cases = [case._replace(args=own_go.arguments(system, case.action, case.args)) for case in suite.cases]
    return {"states": suite.states, "cases": cases, "starts": suite.starts}


def walks_values(walks: Walks) -> dict[str, Any]:
    shared = _shared_values(walks.system)
    header = {"comment": MARK, "spec": shared["base"]} | {key: shared[key] for key in ("revision", "changes", "size")}
    system, records = walks.system, [header | {"initial": flat(shared["initial"])}]
    layout = first_layout(system)
    for step in walks.strides:
        record = step._asdict() | {"args": own_go.arguments(system, step.action, step.args)}
        args, state = walks.starts[step.walk]
        if args and records[-1].get("walk") != step.walk:
            record |= {"start": system.args_json(Move(INITIAL, args)), "initial": flat(layout.json(state))}
        records.append(record)
    return {"walks": "\n".join(json.dumps(record, separators=(",", ":")) for record in records)}


def single_file(system: System, kind: str, values: Mapping[str, Any]) -> str:
    shared = _shared_values(system) | {"suffix": _suffix(system, values)}
    return _filled(folder_of(system), Path(f"{kind}.go.j2"), shared | dict(values))


def bundle(system: System, kind: str, values: Mapping[str, Any]) -> Bundle:
    folder, suffix = folder_of(system), _suffix(system, values)
    subject = f"{system.spec.name} {next(iter(values.get('properties', ())), kind)}"
    name = "_".join("".join(c if c.isalnum() else " " for c in f"{subject} {suffix}").lower().split())
    values = _shared_values(system) | {
        "kind": kind,
        "name": name,
        "test": f"TestShimcheck{go_name(subject)}_{suffix}",
        **values,
    }
    files: dict[Path, str] = {}
    for owner in (*_used_bindings(folder), folder):
        for path, text in (*_files(owner, _DRIVER, {}), *_files(owner, kind, values, with_named=owner is folder)):
            if files.setdefault(Path(path.as_posix().replace("NAME", name)), text) != text:
                raise ModelError(f"{owner} and a binding that it uses both write {path}", "Rename one of the files.")
    return Bundle(files, " ".join(_filled(folder, Path(_COMMAND), values).split("\n")).strip())


def _used_bindings(folder: Path) -> Iterator[Path]:
    listing = folder / _USES
    for number, line in enumerate(_read(listing).splitlines() if listing.is_file() else (), 1):
        if name := line.strip():
            if not (folder / name / _DRIVER).is_dir():
                raise UsageError(f"{listing}:{number}: {name!r} is no binding with a folder `{_DRIVER}`")
            yield folder / name


def _files(folder: Path, part: str, values: Mapping[str, Any], with_named: bool = True) -> Iterator[tuple[Path, str]]:
    for source in sorted((folder / part).rglob("*")):
        path = source.relative_to(folder / part)
        if not source.is_file() or any(step.startswith((".", "__pycache__")) for step in path.parts):
            continue
        if "NAME" in path.as_posix() and not with_named:
            continue
        if source.suffix == ".j2":
            path, text = path.with_suffix(""), _filled(folder, part / path, values)
        else:
            text = _read(source)
        if MARK.encode() not in text.encode()[:MARK_WITHIN]:
            if path.suffix != ".go":
                advice = "Make it a template, and put {{ mark }} near its start."
                raise ModelError(f"{source} lacks the mark by which shimcheck knows its own files", advice)
            text = f"// {MARK}\n\n{text}"
        yield path, text


def _read(source: Path) -> str:
    try:
        return source.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"cannot read {source} as UTF-8 text: {error}") from None


def _shared_values(system: System) -> dict[str, Any]:
    initial = first_layout(system).json(system.initial())
    described = {"initial": initial, "configuration": wording.configuration_text(system)}
    pauses = [action for action in system.actions if action.process]
    described |= {
        "processes": {action.name: action.process for action in pauses},
        "functions": {action.name.removeprefix(f"{action.process}."): action.go for action in pauses},
    }
    return configuration_json(system) | described | {"base": (system.spec.base or system.spec).name}


def _suffix(system: System, values: Mapping[str, Any]) -> str:
    """So that tests for different traces or properties can stand in one package."""
    steps = values.get("steps") and [
        {key: step[key] for key in ("action", "args", "state", "title")} for step in values["steps"]
    ]
    content = [configuration_json(system), steps, values.get("cases") or values.get("walks"), values.get("properties")]
    content += filter(None, [values.get("start"), values.get("starts")])
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:6]


def _filled(folder: Path, template: Path, values: Mapping[str, Any]) -> str:
    try:
        return render(template.as_posix(), folder, **values)
    except Exception as error:
        raise template_error(error, folder / template) from None
