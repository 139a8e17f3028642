"""Surveys as Markdown: one page that stands alone, or an index and a page for each spec."""

import inspect
import re
import shlex
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from checker.goroutines.state import built_in_properties
from checker.language.definition import Property, site_of
from checker.language.findings import Finding
from checker.language.lifecycle import Lifecycle
from checker.language.system import System
from checker.presentation import text, wording
from checker.presentation.rendering import MARK, render
from checker.results.verdicts import Outcome, Run, Verdict
from checker.runs.survey import Survey

INDEX, FOLDER, FINDINGS = "invariants.md", "invariants", "findings.md"
_BUILT_IN = built_in_properties(has_services=True)
# The start of a spec's page, from which the index is made. So one page can be written again without the others' runs.
_HEAD = re.compile(
    rf"<!-- {re.escape(MARK)}.*\n# `(?P<name>.+)`\n\n(?:(?P<summary>.+)\n\n)?Verdicts: (?P<tally>.+)\.\n"
)


class _Violation(NamedTuple):
    """The revisions that break a property in the same way."""

    revisions: list[str]
    finding: Finding | None
    trace: str


def invariants_page(surveys: Sequence[Survey], command: str) -> str:
    has_goroutines = any(_has_goroutines(survey) for survey in surveys)
    return _render("invariants.md.j2", "", surveys=surveys, command=command, has_goroutines=has_goroutines)


def spec_page(survey: Survey, command: str, findings_page: str) -> str:
    """A violation whose finding is on `findings_page` is a link to it. Any other comes with its trace."""
    return _render("invariants_spec.md.j2", findings_page, survey=survey, command=command)


def index_page(spec_pages: Iterable[str]) -> str:
    heads = sorted(filter(None, map(_HEAD.match, spec_pages)), key=lambda head: head["name"])
    has_goroutines = any(f"{INDEX}#goroutine-specs" in head.string for head in heads)
    return _render("invariants_index.md.j2", "", heads=heads, has_goroutines=has_goroutines)


def page_command(system: System, every_revision: bool, folder: Path) -> str:
    """Writes this spec's page alone."""
    words = shlex.split(wording.command(system, subcommand="docs"))
    if every_revision:
        del words[(start := words.index("--revision")) : start + 2]
    if len(system.properties) < len(system.spec.properties):
        words += [word for checked in system.properties for word in ("--property", checked.name)]
    return shlex.join([*words, "--out", f"{folder.as_posix()}/"])


def _render(template: str, findings_page: str, **values: Any) -> str:
    def link(finding: Finding | None) -> str | None:
        if finding and re.search(rf"""(id|name)=["']finding-{re.escape(finding.id)}["']""", findings_page):
            return f"../{FINDINGS}#finding-{finding.id}"
        return None

    helpers = (_definitions, _diagram, _has_goroutines, _is_built_in, _outcome_of, _reasons, _tally, _violations)
    named = {helper.__name__: helper for helper in helpers}
    return render(template, link=link, built_in=_BUILT_IN.values(), index=INDEX, folder=FOLDER, **named, **values)


def _is_built_in(survey: Survey, checked: Property) -> bool:
    return _has_goroutines(survey) and checked.name in _BUILT_IN


def _has_goroutines(survey: Survey) -> bool:
    return survey.base.spec.compiled_from is not None


def _definitions(survey: Survey) -> str:
    functions = dict.fromkeys(clause.function for checked in survey.base.properties for clause in checked.predicates)
    written = [function for function in functions if not site_of(function).is_library]
    return "\n\n".join(textwrap.dedent(inspect.getsource(function)).rstrip() for function in written)


def _diagram(lifecycle: Lifecycle[Any, Any]) -> str:
    return format(lifecycle._machine, "mermaid").rstrip()


def _outcome_of(run: Run, checked: Property) -> Outcome:
    return next(outcome for outcome in run.outcomes if outcome.property.name == checked.name)


def _tally(run: Run) -> str:
    verdicts = [outcome.verdict for outcome in run.outcomes]
    words = {verdict: "hold" if verdict is Verdict.HOLDS else verdict.value for verdict in Verdict}
    counted = ((verdicts.count(verdict), verdict) for verdict in Verdict if verdict in verdicts)
    return ", ".join(f"{number} {words[verdict] if number > 1 else verdict.value}" for number, verdict in counted)


def _reasons(survey: Survey) -> dict[tuple[str, str], list[str]]:
    """Why a verdict is not stronger and for which properties, with the revisions. No goroutine spec has a proof."""
    groups: dict[tuple[str, str], list[str]] = {}
    for run in survey.revisions:
        for reason, names in wording.reasons(run).items():
            if not (_has_goroutines(survey) and reason.startswith("there is no proof for every size")):
                groups.setdefault((reason, names), []).append(run.system.config.revision)
    return groups


def _violations(survey: Survey, checked: Property) -> list[_Violation]:
    groups: dict[tuple[Finding | None, str], list[str]] = {}
    for run in survey.revisions:
        if (outcome := _outcome_of(run, checked)).trace:
            groups.setdefault((outcome.finding, _trace(run, outcome)), []).append(run.system.config.revision)
    return [_Violation(revisions, *key) for key, revisions in groups.items()]


def _trace(run: Run, outcome: Outcome) -> str:
    assert outcome.trace is not None
    lines = [*text.trace_text(run.system, outcome.trace, brief=True), *text.ending_text(run.system, outcome)]
    return textwrap.dedent("\n".join(line.text for line in lines))
