"""Surveys as a Markdown page."""

import inspect
import textwrap
from collections.abc import Sequence
from typing import Any

from checker.language.definition import Property, site_of
from checker.language.lifecycle import Lifecycle
from checker.presentation import text
from checker.presentation.rendering import render
from checker.results.survey import Survey
from checker.results.verdicts import Outcome, Run


def invariants_page(surveys: Sequence[Survey], command: str) -> str:
    helpers = (definition, diagram, outcome_of, violations, _trace)
    return render("invariants.md.j2", surveys=surveys, command=command, **{f.__name__: f for f in helpers})


def definition(checked: Property) -> str:
    functions = dict.fromkeys(clause.function for clause in checked.predicates)
    written = [function for function in functions if not site_of(function).is_library]
    return "\n\n".join(textwrap.dedent(inspect.getsource(function)).rstrip() for function in written)


def diagram(lifecycle: Lifecycle[Any, Any]) -> str:
    return format(lifecycle._machine, "mermaid").rstrip()


def outcome_of(run: Run, checked: Property) -> Outcome:
    return next(outcome for outcome in run.outcomes if outcome.property.name == checked.name)


def violations(survey: Survey, checked: Property) -> list[tuple[list[Run], Outcome]]:
    """The revisions that break a property, grouped by trace."""
    groups: dict[str, tuple[list[Run], Outcome]] = {}
    for run in survey.revisions:
        if (outcome := outcome_of(run, checked)).trace:
            groups.setdefault(_trace(run, outcome), ([], outcome))[0].append(run)
    return list(groups.values())


def _trace(run: Run, outcome: Outcome) -> str:
    assert outcome.trace is not None
    lines = [*text.trace_text(run.system, outcome.trace, brief=True), *text.ending_text(run.system, outcome)]
    return textwrap.dedent("\n".join(line.text for line in lines))
