"""The commands that write for other people: docs and report."""

from argparse import Namespace

from checker.cli import destinations, output, selecting
from checker.language.errors import UsageError
from checker.presentation import pages, report, text
from checker.results.survey import survey
from checker.results.verdicts import Status, report_status


def write_docs(arguments: Namespace) -> Status:
    systems, _ = selecting.systems(arguments)
    write = destinations.file_at(arguments.out)
    with selecting.options(arguments) as options:
        surveys = [survey(system, options, arguments.revision is None, proving=True) for system in systems]
    write(pages.invariants_page(surveys, destinations.command_of(arguments)))
    return report_status(run for known in surveys for run in known.runs)


def write_report(arguments: Namespace) -> Status:
    if arguments.prove and arguments.depth is not None:
        raise UsageError("--prove covers every depth, so it cannot go with --depth")
    systems, skipped = selecting.systems(arguments)
    write = destinations.file_at(arguments.out / "index.html")
    with selecting.options(arguments) as options:
        surveys = [survey(system, options, arguments.revision is None, arguments.prove) for system in systems]
    write(report.report_page(surveys))
    output.show(text.skipped_text(skipped))
    return report_status(run for known in surveys for run in known.runs)
