"""The commands that write for other people and tools: docs, report, export and conformance."""

import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from checker.cli import output, selecting
from checker.language.errors import UsageError
from checker.language.system import Step
from checker.presentation import exports, pages, report, text
from checker.presentation.rendering import MARK
from checker.results import conformance
from checker.results.replay import replay
from checker.results.survey import survey
from checker.results.verdicts import Status, Trace, report_status


@contextmanager
def _destination(path: Path | None) -> Iterator[Callable[[str], None]]:
    """Checked before the work as well as after it, so that a mistake costs no time."""

    def write(content: str) -> None:
        if path is None:
            output.show(map(text.Line, content.removesuffix("\n").split("\n")))
            return
        output.make_folder(path.parent)
        output.require_ours([path], MARK)
        output.write_files({path: content})
        print(f"Wrote {path}", file=sys.stderr)

    output.require_ours([path] if path else [], MARK)
    if path and (blocker := next((parent for parent in path.parents if os.path.isfile(parent)), None)):
        raise UsageError(f"cannot write {path}: {blocker} is a file, not a folder")
    yield write


def _command(arguments: Namespace) -> str:
    return shlex.join(["check", *arguments.words])


def write_docs(arguments: Namespace) -> Status:
    systems, _ = selecting.systems(arguments)
    with _destination(arguments.out) as write:
        with selecting.options(arguments) as options:
            surveys = [survey(system, options, arguments.revision is None, proving=True) for system in systems]
        write(pages.invariants_page(surveys, _command(arguments)))
    return report_status(run for known in surveys for run in known.runs)


def write_report(arguments: Namespace) -> Status:
    if arguments.prove and arguments.depth is not None:
        raise UsageError("--prove covers every depth, so it cannot go with --depth")
    systems, skipped = selecting.systems(arguments)
    with _destination(arguments.out / "index.html") as write:
        with selecting.options(arguments) as options:
            surveys = [survey(system, options, arguments.revision is None, arguments.prove) for system in systems]
        write(report.report_page(surveys))
    output.show(text.skipped_text(skipped))
    return report_status(run for known in surveys for run in known.runs)


def export(arguments: Namespace) -> Status:
    file, system = selecting.open_trace(arguments)
    if arguments.to == "go":
        exports.go_templates(system)
    with _destination(arguments.out) as write:
        steps: list[Step] = []
        result = replay(
            system, file.entries(system, not arguments.actions_only), lambda _, step: steps.append(step), file.loop
        )
        if result.mismatch:
            lines = [line.text for line in text.mismatch_text(result.mismatch)]
            print("\n".join([*lines, "Nothing was exported."]), file=sys.stderr)
            return Status.VIOLATED
        trace = Trace(system.initial(), tuple(steps), file.loop)
        if file.loop is not None and system.state_json(trace.states[file.loop]) != system.state_json(trace.last):
            raise UsageError(
                f'"loop" is {file.loop} in {file.path}, but the steps after it do not return to that state'
            )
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
            write(exports.regression_test(system, trace, names))
    return Status.OK


def write_conformance(arguments: Namespace) -> Status:
    systems, _ = selecting.systems(arguments)
    usable = [system for system in systems if system.spec.go_templates]
    if len(usable) > 1:
        raise UsageError("several of the selected specs have a Go export. Choose one with --spec.")
    system = (usable or systems)[0]
    exports.go_templates(system)
    if arguments.walks is None and (arguments.steps is not None or arguments.seed is not None):
        raise UsageError("--steps and --seed go with --walks")
    with _destination(arguments.out) as write:
        if arguments.walks is None:
            suite = conformance.every_transition(system)
        else:
            suite = conformance.random_walks(system, arguments.walks, arguments.steps or 1000, arguments.seed or 0)
        write(exports.conformance_test(suite, _command(arguments)))
    return Status.OK
