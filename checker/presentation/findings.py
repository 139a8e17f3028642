"""The known findings: as a list, as the text of a ticket, as JSON and as a page."""

import itertools
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Any

import jinja2

from checker.language.definition import Definition
from checker.language.findings import Finding
from checker.presentation.rendering import render
from checker.presentation.text import Line, paragraph
from checker.presentation.wording import count

Specs = Mapping[str, Definition]

EVIDENCE = {
    "reproduced": "an exported test fails on the real code",
    "reported": "upstream knows it, and it has not been run on that code here",
    "model": "found in the model only",
    "refuted": "it was suspected, and does not happen",
}


def findings_json(findings: Sequence[Finding]) -> dict[str, Any]:
    return {"findings": list(map(asdict, findings))}


def list_text(findings: Sequence[Finding]) -> Iterator[Line]:
    for (severity, evidence), found in itertools.groupby(findings, lambda known: (known.severity, known.evidence)):
        group = list(found)
        yield Line(f"{severity}, {evidence}", "bold")
        width = max(len(known.id) for known in group)
        for known in group:
            affects = f" ({', '.join(known.affects)})" if known.affects else ""
            yield from paragraph(f"{known.id:<{width}}  {known.title}{affects}", 2, hanging=width + 2)
        yield Line()
    yield Line(f"{count(len(findings), 'finding')}. For one in full: check findings {findings[0].id}")


def ticket_text(finding: Finding, specs: Specs) -> Iterator[Line]:
    """A paragraph is one line, since a ticket keeps the line breaks that are pasted into it."""
    yield Line(f"Finding {finding.id}: {_one_line(finding.title)}", "bold")
    yield from _prose(finding.effect)
    yield Line()
    yield Line(f"Severity: {finding.severity}")
    yield Line(f"Evidence: {finding.evidence} ({EVIDENCE[finding.evidence]})")
    for label, names in facts(finding):
        yield Line(f"{label}: {', '.join(names)}")
    for heading, words in sections(finding):
        yield from _prose(f"{heading}: {words}")
    blocks = {"Go": finding.go, "To see it": commands(finding, specs), "Trace": numbered_steps(finding)}
    for heading, lines in blocks.items():
        if lines:
            yield from (Line(), Line(f"{heading}:", "bold"), *(Line(f"    {line}") for line in lines))


def findings_page(findings: Sequence[Finding], specs: Specs, command: str) -> str:
    helpers = {known.__name__: known for known in (facts, sections, commands, numbered_steps, paragraphs, spans)}
    return render("findings.md.j2", findings=findings, specs=specs, command=command, evidence=EVIDENCE, **helpers)


def facts(finding: Finding) -> list[tuple[str, Sequence[str]]]:
    named = {
        "Affects": finding.affects,
        "Tickets": finding.tickets,
        "Spec and property": (finding.spec, finding.property),
        "Repaired by": finding.repair,
    }
    return [(label, names) for label, names in named.items() if names]


def sections(finding: Finding) -> list[tuple[str, str]]:
    named = {
        "Cause": finding.cause,
        "What it takes": finding.conditions,
        "Repair": finding.remedy,
        "On the real code": finding.tested,
    }
    return [(heading, words.strip()) for heading, words in named.items() if words.strip()]


def numbered_steps(finding: Finding) -> list[str]:
    return [f"{number:>2} {step}" for number, step in enumerate(finding.steps, 1)]


def commands(finding: Finding, specs: Specs) -> list[str]:
    """From the model to a failing Go test, if the spec has an export."""
    if finding.command is None:
        return []
    folder = specs[finding.spec].go_templates if finding.spec in specs else None
    if folder is None or finding.evidence == "refuted":
        return [finding.command]
    if (Path(folder) / "command.j2").is_file():
        out, run = "", _driver_command(Path(folder))
    else:
        package = PurePosixPath(finding.go[0].partition(":")[0] if finding.go else "").parent
        name = re.sub(r"\W", "_", finding.id.lower())
        out = "/" + shlex.quote(str(package / f"shimcheck_{name}_test.go"))
        run = shlex.join(["go", "test", f"./{package}", "-run", "Shimcheck"])
    trace = shlex.quote(f"traces/{finding.spec}.{finding.property}.jsonl")
    return [
        "# CHECKOUT is a checkout of the Go code, at a revision that is affected.",
        f"{finding.command} --out traces",
        f'check export {trace} --to go --out "${{CHECKOUT:?}}"{out}',
        f'(cd "$CHECKOUT" && {run})' if run else "# In the checkout, run the command that the export prints.",
    ]


def _driver_command(folder: Path) -> str | None:
    """For every exported test, since the name of one depends on its trace. None if the template needs more."""
    try:
        return _one_line(render("command.j2", folder, test="TestShimcheck.*"))
    except (jinja2.TemplateError, ValueError, OSError):
        return None


def paragraphs(words: str) -> list[str]:
    return [_one_line(part) for part in re.split(r"\n\s*\n", words) if part.strip()]


def spans(words: str) -> list[tuple[str, str, str]]:
    """Runs of text. Each has the space before it, and then either its `code` or its plain words."""
    return re.findall(r"(\s*)(?:`([^`]+)`|([^`]*[^`\s]|`))", words)


def _prose(words: str) -> Iterator[Line]:
    for part in paragraphs(words):
        yield from (Line(), Line(part))


def _one_line(words: str) -> str:
    return " ".join(words.split())
