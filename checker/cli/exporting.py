"""The commands that write for other tools: export and conformance."""

import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from checker.cli import destinations, selecting
from checker.language.errors import UsageError
from checker.language.system import Step, System
from checker.presentation import coverage, exports, go_tests, text
from checker.results.verdicts import Status, Trace
from checker.runs import conformance
from checker.runs.walking import walks_of
from checker.traces.replay import replay

_WALKS, _STEPS = 10, 1000


def _go_writer(system: System, kind: str, arguments: Namespace) -> Callable[[dict[str, Any]], None]:
    go_tests.require_kind(system, kind)
    if go_tests.has_driver(system):
        write_bundle = destinations.checkout_at(arguments.out, system.spec.name)
        return lambda values: write_bundle(go_tests.bundle(system, kind, values))
    write = destinations.file_at(arguments.out)
    return lambda values: write(go_tests.single_file(system, kind, values))


def export(arguments: Namespace) -> Status:
    file, system = selecting.open_trace(arguments)
    write: Any = (
        _go_writer(system, "regression", arguments) if arguments.to == "go" else destinations.file_at(arguments.out)
    )
    steps: list[Step] = []
    entries = file.entries(system, not arguments.actions_only)
    result = replay(system, entries, lambda _, step: steps.append(step), file.loop, file.start(system))
    if result.mismatch:
        lines = [line.text for line in text.mismatch_text(result.mismatch)]
        print("\n".join([*lines, "Nothing was exported."]), file=sys.stderr)
        return Status.VIOLATED
    assert result.start is not None
    trace = Trace(result.start.state, tuple(steps), file.loop, result.start.args)
    if file.loop is not None and system.state_json(trace.states[file.loop]) != system.state_json(trace.last):
        raise UsageError(f'"loop" is {file.loop} in {file.path}, but the steps after it do not return to that state')
    if arguments.to in ("itf", "quint"):
        write(exports.itf(system, trace, for_quint=arguments.to == "quint"))
    elif arguments.to == "mermaid":
        write(exports.mermaid(system, trace, result.violations))
    else:
        broken = [violation.property.name for violation in result.violations]
        names = [checked.name for checked in system.properties] if arguments.properties else broken
        if file.property in broken and not arguments.properties:
            names = [file.property]
        if not names or not steps:
            raise UsageError(
                f"{file.path} has no step that violates a property. Choose what to assert with --property."
            )
        write(go_tests.regression_values(system, trace, names, result.violations))
    return Status.OK


def write_conformance(arguments: Namespace) -> Status:
    system = _only_bound(selecting.systems(arguments)[0])
    write = _go_writer(system, "conformance", arguments)
    values = go_tests.conformance_values(system, destinations.command_of(arguments))
    steps, seed = arguments.steps or _STEPS, arguments.seed or 0
    if go_tests.has_driver(system):
        walks = walks_of(system, arguments.walks or _WALKS, steps, seed)
        print("\n".join(line.text for line in coverage.coverage_text(walks)), file=sys.stderr)
        write(values | go_tests.walks_values(walks))
    elif arguments.walks is not None:
        write(values | go_tests.suite_values(system, conformance.random_walks(system, arguments.walks, steps, seed)))
    elif arguments.steps is None and arguments.seed is None:
        write(values | go_tests.suite_values(system, conformance.every_transition(system)))
    else:
        raise UsageError("--steps and --seed go with --walks")
    return Status.OK


def _only_bound(systems: list[System]) -> System:
    """Among several specs, one whose test is a single file goes first."""
    bound = [system for system in systems if system.spec.go_templates]
    usable = [system for system in bound if not go_tests.has_driver(system)] or bound
    if len(usable) > 1:
        raise UsageError("several of the selected specs have a Go export. Choose one with --spec.")
    return (usable or systems)[0]
