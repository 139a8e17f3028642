"""The commands that write for other people: docs and report."""

import os
import shlex
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

from checker.cli import destinations, output, selecting
from checker.correspondence.atlas import Atlas
from checker.language.errors import UsageError
from checker.language.system import System
from checker.loading import selection
from checker.presentation import coverage_page, pages, report, text
from checker.results.verdicts import Status, report_status
from checker.runs.comparison import comparison
from checker.runs.survey import Survey, survey


def write_docs(arguments: Namespace) -> Status:
    out = None if arguments.out is None else Path(arguments.out)
    folder = out if out and (arguments.out.endswith(("/", os.sep)) or os.path.isdir(arguments.out)) else None
    if arguments.coverage:
        if arguments.revision or arguments.added or arguments.removed or arguments.size or arguments.properties:
            raise UsageError("--coverage is of whole specs, so it takes no revision, change, size or property")
        _write_coverage(arguments, folder / coverage_page.NAME if folder else out)
        return Status.OK
    systems, _ = selecting.systems(arguments)
    if folder:
        write = _pages_at(folder, systems, arguments.revision is None)
        if arguments.all:
            _write_coverage(arguments, folder / coverage_page.NAME)
    else:
        write = _page_at(out, destinations.command_of(arguments))
    with selecting.options(arguments) as options:
        surveys = [survey(system, options, arguments.revision is None, proving=True) for system in systems]
    write(surveys)
    return report_status(run for known in surveys for run in known.runs)


def _write_coverage(arguments: Namespace, path: Path | None) -> None:
    write = destinations.file_at(path)
    specs = selecting.load_specs(arguments, selection.installed_names)
    words = ["--all"] * bool(arguments.all and arguments.spec) + [w for s in arguments.spec for w in ("--spec", s)]
    command = shlex.join(["check", "docs", "--coverage", *words, *(["--out", path.as_posix()] if path else [])])
    write(coverage_page.coverage_page(Atlas(specs), command))


def _page_at(path: Path | None, command: str) -> Callable[[Sequence[Survey]], None]:
    write = destinations.file_at(path)
    return lambda surveys: write(pages.invariants_page(surveys, command))


def _pages_at(folder: Path, systems: Sequence[System], every_revision: bool) -> Callable[[Sequence[Survey]], None]:
    """The index lists these specs and those that have a page already."""
    paths = [folder / pages.FOLDER / f"{system.spec.name}.md" for system in systems]
    write_index, *writers = map(destinations.file_at, [folder / pages.INDEX, *paths])
    findings_page = _read(folder / pages.FINDINGS)

    def write(surveys: Sequence[Survey]) -> None:
        for write_page, known in zip(writers, surveys, strict=True):
            write_page(pages.spec_page(known, pages.page_command(known.base, every_revision, folder), findings_page))
        write_index(pages.index_page(map(_read, (folder / pages.FOLDER).glob("*.md"))))

    return write


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def write_report(arguments: Namespace) -> Status:
    if arguments.prove and arguments.depth is not None:
        raise UsageError("--prove covers every depth, so it cannot go with --depth")
    systems, skipped = selecting.systems(arguments)
    write = destinations.file_at(arguments.out / "index.html")
    with selecting.options(arguments) as options:
        found = [comparison(system, options, arguments.revision is not None, arguments.prove) for system in systems]
    write(report.report_page(found))
    output.show(text.skipped_text(skipped))
    return report_status(run for known in found for run in known.survey.runs)
