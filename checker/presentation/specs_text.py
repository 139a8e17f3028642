"""What `check list` prints."""

from collections.abc import Iterator, Sequence

from checker.language.definition import Action, Definition
from checker.presentation import wording
from checker.presentation.text import Line, paragraph

# More than these are only counted. `check findings --spec NAME` lists them.
_MOST_FINDINGS = 6


def overview_text(specs: Sequence[Definition]) -> Iterator[Line]:
    width = max((len(spec.name) for spec in specs), default=0)
    for spec in specs:
        listed = ", ".join(spec.findings) if len(spec.findings) <= _MOST_FINDINGS else f"{len(spec.findings)} in all"
        findings = f"; findings: {listed}" if spec.findings else ""
        about = f"{spec.summary} (revisions: {', '.join(spec.revisions)}{findings})".lstrip()
        yield from paragraph(f"{spec.name:<{width}}  {about}", hanging=width + 2)
    yield Line()
    yield Line("For a spec's sizes, changes, actions and properties: check list --spec NAME, or --verbose")
    yield Line("For the specs that model some Go files: check list --go PATH...")


def specs_text(specs: Sequence[Definition]) -> Iterator[Line]:
    for number, spec in enumerate(specs):
        if number:
            yield Line()
        yield from paragraph(f"{spec.name}: {spec.summary}".removesuffix(": "), 0, "bold", 2)
        if spec.size_summaries:
            sizes = {f"{name}={n}": spec.size_summaries.get(name, "") for name, n in spec.sizes.items()}
            yield from _table("sizes (--size NAME=N)", sizes)
        elif spec.sizes:
            yield Line(f"  sizes: {wording.size_text(spec.sizes)}")
        revisions = {
            name + " (default)" * (position == 0): ", ".join(n for n in spec.changes if n in on) or "no changes"
            for position, (name, on) in enumerate(spec.revisions.items())
        }
        yield from _table("revisions", revisions)
        in_revisions = {name for on in spec.revisions.values() for name in on}
        changes = {name: change.summary for name, change in spec.changes.items()}
        yield from _table("changes", {name: text for name, text in changes.items() if name in in_revisions})
        options = {name: text for name, text in changes.items() if name not in in_revisions}
        yield from _table("changes that are in no revision (--with NAME)", options)
        steps = spec.instantiate(spec.configure()).actions if spec.expander else spec.actions
        processes = {name: action for name, action in spec.actions.items() if steps.get(name) is not action}
        yield from _table("processes", {name: _action_text(action) for name, action in processes.items()})
        yield from _table("actions", {name: _action_text(action) for name, action in steps.items()})
        yield from _table("properties", {n: f"({p.kind.value}) {p.summary}" for n, p in spec.properties.items()})


def _action_text(action: Action) -> str:
    kind = "internal" if action.internal else "environment"
    step = f"a step of {action.process}" if action.process else ""
    return "; ".join(filter(None, [kind, "strongly fair" * action.is_strongly_fair, step, action.go]))


def _table(heading: str, rows: dict[str, str]) -> Iterator[Line]:
    if rows:
        yield Line(f"  {heading}:")
    width = max(map(len, rows), default=0)
    for name, text in rows.items():
        yield from paragraph(f"{name:<{width}}  {text}", 4, hanging=width + 2)
