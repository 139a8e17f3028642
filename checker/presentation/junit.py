"""Results as JUnit XML, for a CI system."""

import textwrap
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, indent, tostring

from checker.language.errors import printable
from checker.loading.selection import Skipped
from checker.presentation import wording
from checker.presentation.defects import has_come_back
from checker.presentation.run_text import comeback_text, counterexample
from checker.presentation.scope_text import scope_text, warnings_text
from checker.presentation.text import Line
from checker.results.verdicts import Outcome, Run, Verdict

# Each total, with the element that it counts.
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_xml(runs: Sequence[Run], skipped: Sequence[Skipped]) -> str:
    root = _element("testsuites", [*map(_suite, runs), *map(_skipped_suite, skipped)], name="shimcheck")
    for parent in (root, *root):
        parent.attrib.update({total: str(len(parent.findall(f".//{tag}"))) for total, tag in _TOTALS.items()})
    indent(root)
    # In ASCII, with character references, it survives any locale.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "us-ascii").decode()}'


def _suite(run: Run) -> Element:
    name = run.system.spec.name
    facts = {"configuration": wording.configuration_text(run.system)}
    if run.known is not None:
        facts["known"] = ", ".join(finding.id for finding in run.known)
    properties = _element("properties", [_element("property", name=key, value=text) for key, text in facts.items()])
    cases = [_element("testcase", [_verdict(run, o)], name=o.property.name, classname=name) for o in run.outcomes]
    scope = _element("system-out", lines=[*scope_text(run), *warnings_text(run)])
    return _element("testsuite", [properties, *cases, scope], name=name)


def _skipped_suite(skipped: Skipped) -> Element:
    case = _element(
        "testcase", [_element("skipped", message=skipped.reason)], name=skipped.spec, classname=skipped.spec
    )
    return _element("testsuite", [case], name=skipped.spec)


def _verdict(run: Run, outcome: Outcome) -> Element:
    verdict, finding = wording.verdict_text(run, outcome), outcome.finding
    message = f"{verdict}. {wording.finding_text(finding)}" if finding else verdict
    if outcome.verdict is Verdict.KNOWN:
        return _element("skipped", message=message)
    if outcome.verdict is Verdict.INCONCLUSIVE:
        return _element("error", message=f"{verdict}: {outcome.reason or run.cut_short}", type=verdict)
    if outcome.verdict is not Verdict.VIOLATED:
        return _element("system-out", lines=[Line(verdict)])
    lines = list(counterexample(run, [outcome], verbose=False))
    if finding is None:
        message += wording.finding_tag(run.system, None)
    elif has_come_back(run, finding):
        lines.insert(0, Line(f"  {comeback_text(run, finding)}"))
    return _element("failure", lines=lines, message=message, type=outcome.verdict.value)


def _element(tag: str, children: Iterable[Element] = (), lines: Iterable[Line] = (), **attributes: str) -> Element:
    element = Element(tag, {name: _legal(text) for name, text in attributes.items()})
    element.text = _legal(textwrap.dedent("\n".join(line.text for line in lines)))
    element.extend(children)
    return element


def _legal(text: str) -> str:
    """XML has no way to write a control character, a lone surrogate, U+FFFE or U+FFFF."""
    return printable(text).translate({code: f"\\u{code:x}" for code in (0xFFFE, 0xFFFF)})
