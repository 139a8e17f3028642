"""Trace files: JSON Lines, with a header and then one step a line."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from checker.language import namesakes
from checker.language.definition import Definition
from checker.language.errors import UsageError, find_name, suggest
from checker.language.parameters import Parameters, Subset
from checker.language.starts import INITIAL
from checker.language.system import Arguments, Move, System
from checker.loading import selection
from checker.loading.selection import Selection
from checker.results.verdicts import Trace
from checker.traces.layouts import Layout, StateReader
from checker.traces.schema import read_fields, read_object, shown

FORMAT = 1
MAX_STEPS = 1_000_000
MAX_BYTES = 512 << 20

_HEADER = {
    "format": int,
    "spec": str,
    "revision": str,
    "with": list,
    "without": list,
    "changes": list,
    "size": dict,
    "start": dict,
    "loop": int,
    "property": str,
    "file": str,
}
_STEP = ("action", "args", "state", "violated")


def configuration_json(system: System) -> dict[str, Any]:
    config = system.config
    return {
        "spec": system.spec.name,
        "revision": config.revision,
        "with": list(config.added),
        "without": list(config.removed),
        "changes": list(config.changes),
        "size": dict(config.sizes),
    }


def steps_json(system: System, trace: Trace, layout: Layout) -> list[dict[str, Any]]:
    return [
        {"action": step.move.action.name, "args": system.args_json(step.move), "state": layout.json(step.state)}
        for step in trace.steps
    ]


def start_json(system: System, trace: Trace, layout: Layout) -> dict[str, Any]:
    return {"args": system.args_json(Move(INITIAL, trace.start)), "state": layout.json(trace.initial)}


def text_of(system: System, trace: Trace, broken: str) -> str:
    steps = steps_json(system, trace, Layout(system))
    for record, before, step in zip(steps, trace.states, trace.steps, strict=False):
        record["violated"] = [checked.name for checked in system.broken(before, step)]
    header = {"format": FORMAT, **configuration_json(system), "property": broken}
    if trace.start:
        header["start"] = system.args_json(trace.moves[0])
    if trace.loop is not None:
        header["loop"] = trace.loop
    spec = system.spec
    # By its name alone, the trace would be taken for one of the installed spec.
    if spec.path and not namesakes.is_shipped(spec.path) and find_name(spec.name, selection.installed_names()):
        header["file"] = Path(spec.path).name
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in (header, *steps))


class Entry(NamedTuple):
    line: int
    move: Move
    # The fields that the file gives, and the layout that it gives them in.
    state: tuple[dict[str, Any], Layout] | None


class TraceFile:
    """Read line by line, so that a long trace is never in memory as a whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._records = self._read()
        self._header_line, record = next(self._records, (0, None))
        if not self._header_line:
            raise UsageError(f"{path} is empty. A trace starts with a header line.")
        with self._at(self._header_line):
            self._header = _read_header(record)
        self.spec_name: str = self._header["spec"]
        self.property: str | None = self._header.get("property")
        self.loop: int | None = self._header.get("loop")

    @contextmanager
    def _at(self, line: int) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            raise UsageError(f"{self.path}:{line}: {error}") from None

    def _read(self) -> Iterator[tuple[int, Any]]:
        try:
            if self.path.stat().st_size > MAX_BYTES:
                raise UsageError(f"{self.path} is larger than the limit of {MAX_BYTES >> 20} MiB")
            with self.path.open(encoding="utf-8-sig") as file:
                if file.seekable():
                    if sum(not line.isspace() for line in file) > MAX_STEPS + 1:
                        raise UsageError(f"{self.path} has more than the limit of {MAX_STEPS:,} steps")
                    file.seek(0)
                for number, line in enumerate(file, 1):
                    if not line.isspace():
                        yield number, self._parse(number, line)
        except OSError as error:
            raise UsageError(f"cannot read {self.path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise UsageError(f"{self.path} is not UTF-8 text. Save it as UTF-8.") from None

    def _parse(self, number: int, line: str) -> Any:
        with self._at(number):
            try:
                return json.loads(line.strip(), object_pairs_hook=_without_repeats)
            except json.JSONDecodeError as error:
                hint = "Each line is one whole JSON object, with no comments. Is this one cut short or mistyped?"
                raise UsageError(f"not valid JSON at column {error.colno} ({error.msg}). {hint}") from None
            except (RecursionError, ValueError):
                raise UsageError("this line is nested too deeply, or holds too long a number") from None

    def system(self, spec: Definition | None, flags: Selection) -> System:
        """The header's configuration. A revision among the flags replaces its repairs; --with adds to them."""
        header, is_chosen = self._header, spec is not None
        with self._at(self._header_line):
            if "file" in header and not is_chosen:
                raise UsageError(
                    f"this trace is of {self.spec_name} as the file {header['file']!r} defines it, not as it is "
                    "installed. Give that file as --spec FILE."
                )
            spec = spec or selection.load_installed(self.spec_name)
            chosen = Selection(sizes=header.get("size", {}))
            if flags.revision is None:
                chosen = Selection(
                    header.get("revision"), header.get("with", ()), header.get("without", ()), chosen.sizes
                )
            config = selection.config_of(spec, chosen)
            on = set(config.changes)
            if "changes" in header and flags.revision is None:
                on = set(selection.config_of(spec, Selection(added=header["changes"])).added)
        flagged = replace(flags, revision=flags.revision or config.revision, sizes=config.sizes)
        asked = selection.config_of(spec, flagged)
        if self.property is not None and not (is_chosen and flags.properties):
            self._require_property(self.property, spec, is_chosen)
        base = spec.revisions[asked.revision]
        if flags.revision:
            # A change that is in no revision is a what-if, and the trace's steps may need it.
            named = selection.among(header.get("changes", header.get("with", ())), spec.changes)
            on = set(named).difference(*spec.revisions.values()).union(base)
        on = on.union(asked.added).difference(asked.removed)
        added, removed = ([name for name in spec.changes if name in names] for names in (on - base, base - on))
        # Only the header gives sizes, so one that is too large is its fault.
        with self._at(self._header_line):
            return selection.configure([spec], replace(flagged, added=added, removed=removed))[0][0]

    def _require_property(self, name: str, spec: Definition, is_chosen: bool) -> None:
        """Without it, the replay of a counterexample would pass."""
        if find_name(name, [*spec.properties, *spec.lemmas]) is None:
            advice = "Give the file that adds it as --spec FILE"
            advice += ", or choose other properties with --property." if is_chosen else "."
            with self._at(self._header_line):
                raise UsageError(f"this trace is about the property {name!r}, which {spec.name} lacks. {advice}")

    def start(self, system: System) -> Entry:
        """The choice of the initial state."""
        shapes = system.setups.parameters
        with self._at(self._header_line):
            if "start" in self._header:
                args = _read_arguments(shapes, self._header["start"], '"start" in the header', "start")
            else:
                (args, first), *others = system.starts
                if any(other.state != first for other in others):
                    example = json.dumps(system.args_json(Move(INITIAL, args)), separators=(",", ":"))
                    problem = f'{system.spec.name} has several initial states, and the header has no "start"'
                    raise UsageError(f'{problem}. Give the arguments of `@spec.initial`, such as "start":{example}')
        return Entry(self._header_line, Move(INITIAL, args), None)

    def entries(self, system: System, with_states: bool) -> Iterator[Entry]:
        reader = StateReader(system)
        steps = 0
        for steps, (line, record) in enumerate(self._records, 1):  # noqa: B007
            with self._at(line):
                step = read_object(record, _STEP, "a step")
                state = step.get("state") if with_states else None
                entry = Entry(line, _read_move(system, step), None if state is None else reader.read(state))
            yield entry
        if self.loop is not None and not 0 <= self.loop <= steps:
            problem = f'"loop" is {self.loop}, but the trace has {steps} steps. Is it cut short?'
            raise UsageError(f"{self.path}:{self._header_line}: {problem}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        names = [name for name, _ in pairs]
        raise UsageError(f"the key {next(name for name in names if names.count(name) > 1)!r} is given twice")
    return result


def _read_header(record: Any) -> dict[str, Any]:
    example = f'{{"format":{FORMAT},"spec":"NAME"}}'
    keys = {word.strip().lower(): value for word, value in record.items()} if isinstance(record, dict) else {}
    if "action" in keys or not keys:
        raise UsageError(f"the first line must be a header, such as {example}")
    if type(keys.get("format")) is int and keys["format"] != FORMAT:
        raise UsageError(f"this is trace format {keys['format']}, and this release reads format {FORMAT}")
    header = read_object(record, _HEADER, "the header")
    for name in ("format", "spec"):
        if name not in header:
            raise UsageError(f'the header has no "{name}". The shortest header is {example}')
    for name, value in header.items():
        is_valid = type(value) is _HEADER[name]
        if is_valid and isinstance(value, list | dict) and name != "start":
            items, kind = (value, str) if isinstance(value, list) else (value.values(), int)
            is_valid = all(type(item) is kind for item in items)
        if not is_valid:
            wanted = {int: "a whole number", str: "a name", list: "a list of names", dict: "an object of whole numbers"}
            kind_wanted = "an object of arguments" if name == "start" else wanted[_HEADER[name]]
            raise UsageError(f'"{name}" in the header is {shown(value)}, but must be {kind_wanted}')
    return header


def _read_arguments(shapes: Parameters, given: Any, owner: str, path: str) -> Arguments:
    values = read_fields(shapes, given, owner, path)
    return {name: Subset(value) if isinstance(value, set) else value for name, value in values.items()}


def _read_move(system: System, step: dict[str, Any]) -> Move:
    actions, word = system.spec.actions, step.get("action")
    if not isinstance(word, str):
        raise UsageError('a step needs an "action", given by its name')
    name = find_name(word, actions)
    if name is None:
        raise UsageError(f"{system.spec.name} has no action {word!r}. {suggest(word, actions)}")
    action, given, owner = actions[name], step.get("args", {}), f'"args" of {name}'
    shapes = system.parameters[action.function]
    if isinstance(given, dict) and not all(find_name(word, shapes) for word in given):
        # The order may be left out, as it is where there was no choice.
        given = dict.fromkeys(system.turns(action)) | read_object(given, system.parameters_for(action), owner)
        args = _read_arguments(system.parameters_for(action), given, owner, "args")
        return Move(action, {key: value for key, value in args.items() if key in shapes or value is not None})
    return Move(action, _read_arguments(shapes, given, owner, "args"))
