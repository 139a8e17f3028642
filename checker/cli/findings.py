"""The command that shows the known findings."""

import json
from argparse import Namespace
from collections.abc import Sequence

from checker.cli import destinations, output, selecting
from checker.language.definition import Definition
from checker.language.errors import UsageError, printable, suggest
from checker.language.findings import Finding, worst_first
from checker.loading import selection
from checker.presentation import findings as presentation
from checker.presentation.rendering import MARK
from checker.presentation.text import Line
from checker.presentation.wording import listing
from checker.results.verdicts import Status


def show_findings(arguments: Namespace) -> Status:
    loaded = selecting.load_specs(arguments, selection.installed_names)
    findings, specs = _selected(arguments, loaded), {spec.name: spec for spec in loaded}
    write = destinations.file_at(arguments.out)
    if arguments.format == "markdown":
        write(presentation.findings_page(findings, specs, destinations.command_of(arguments)))
    elif arguments.format == "json":
        write(json.dumps(({"comment": MARK} if arguments.out else {}) | presentation.findings_json(findings)) + "\n")
    elif arguments.out:
        write(printable("".join(f"{line.text}\n" for line in [Line(MARK), Line(), *_text(arguments, findings, specs)])))
    else:
        output.show(_text(arguments, findings, specs))
    return Status.OK


def _text(arguments: Namespace, findings: Sequence[Finding], specs: presentation.Specs) -> list[Line]:
    if not findings:
        subject = "No known finding" if arguments.id is None else f"No finding {arguments.id}"
        return [Line(f"{subject} affects {arguments.revision}." if arguments.revision else f"{subject} is listed.")]
    if arguments.id is None:
        return list(presentation.list_text(findings))
    return [line for known in findings for line in (Line(), *presentation.ticket_text(known, specs))][1:]


def _selected(arguments: Namespace, specs: Sequence[Definition]) -> list[Finding]:
    """An installed spec may also list findings that show best in another, which `--spec` leaves to that one."""
    listed = (
        known
        for spec in specs
        for known in spec.findings.values()
        if not arguments.spec or spec.path or known.spec == spec.name
    )
    findings = sorted(dict.fromkeys(listed), key=worst_first)
    if arguments.id is not None:
        findings = _with_id(arguments.id, findings)
    if arguments.revision is not None:
        selection.require_known("revision", [arguments.revision], [spec.revisions for spec in specs])
        findings = [known for known in findings if selection.among([arguments.revision], known.affects)]
    return findings


def _with_id(word: str, findings: Sequence[Finding]) -> list[Finding]:
    if ids := selection.among([word], [known.id for known in findings]):
        return [known for known in findings if known.id in ids]
    of_ticket = [known.id for known in findings if selection.among([word], known.tickets)]
    advice = f"For that ticket, see {listing(of_ticket)}." if of_ticket else suggest(word, [f.id for f in findings])
    raise UsageError(f"unknown finding {word!r}. {advice}")
