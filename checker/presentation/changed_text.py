"""What `check list --go` prints."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from checker.correspondence.atlas import Atlas, specs_in
from checker.correspondence.changed import Changed, Status
from checker.correspondence.links import ModelCode
from checker.correspondence.tables import GoFunction
from checker.presentation.text import Line, paragraph

_WITHOUT_MODELS = {
    Status.NOT_MODELLED: "No spec models",
    Status.UNKNOWN: "No spec names these, and no table of Go files has them (new, renamed, or of another project)",
    Status.TEST: "Tests, which no spec models",
    Status.NOT_GO: "Not Go files",
}


def changed_text(changed: Sequence[Changed], atlas: Atlas) -> Iterator[Line]:
    for known in changed:
        if known.models:
            yield from _file_text(known, atlas)
    for status, heading in _WITHOUT_MODELS.items():
        if files := [known for known in changed if known.status is status]:
            yield Line(f"{heading}:", "bold")
            for known in files:
                yield Line(f"  {_title(known)}")
                yield from _findings_text(known, 4)
            yield Line()
    if commands := _commands(changed, atlas):
        yield Line("The specs do not read Go. Make the same change to the model functions above, and then run:")
        yield from (Line(f"  {command}", "bold") for command in commands)
    else:
        yield Line("No spec models any of these files." if changed else "No files were given, so no spec is concerned.")


def _title(known: Changed) -> str:
    file = known.file
    if not file.repository:
        return known.path
    return f"{known.path} ({file.repository}{'' if known.path.endswith(file.path) else f': {file.path}'})"


def _file_text(known: Changed, atlas: Atlas) -> Iterator[Line]:
    yield Line(_title(known), "bold")
    yield from paragraph(f"specs: {', '.join(specs_in(known.models.values()))}", 2, hanging=2)
    yield from _findings_text(known, 2)
    for function, by_code in known.models.items():
        is_other = atlas.table.is_of_another_commit(GoFunction(known.file, function))
        yield Line(f"  {function or 'the file, with no function named'}{' (at another commit)' * is_other}")
        for code, specs in by_code.items():
            yield from paragraph(f"{atlas.path_of(code)}:{code.line} {code.name} ({', '.join(specs)})", 4, "dim", 4)
    yield Line()


def _findings_text(known: Changed, indent: int) -> Iterator[Line]:
    if known.findings:
        yield from paragraph(f"known findings: {', '.join(found.id for found in known.findings)}", indent, hanging=2)


def _specs(changed: Sequence[Changed]) -> list[str]:
    return specs_in(by_code for known in changed for by_code in known.models.values())


def _commands(changed: Sequence[Changed], atlas: Atlas) -> list[str]:
    """On the revision that a pull request is made against. The specs that lack it get a command of their own."""
    latest = [name for known in atlas.table.repositories.values() for name in list(known.commits)[-1:]]
    groups: dict[str, list[str]] = {}
    for spec in (atlas.specs[name] for name in _specs(changed)):
        revision = next((name for name in latest if name in spec.revisions), "")
        groups.setdefault(revision, []).append(spec.path or spec.name)
    commands = []
    for revision, words in groups.items():
        specs = [part for word in dict.fromkeys(words) for part in ("--spec", word)]
        commands.append(shlex.join(["check", "--only-new", *["--revision", revision] * bool(revision), *specs]))
    return commands


def changed_json(changed: Sequence[Changed], atlas: Atlas) -> dict[str, Any]:
    def model(code: ModelCode, specs: list[str]) -> dict[str, Any]:
        return {"function": code.name, "file": atlas.path_of(code), "line": code.line, "specs": specs}

    files = [
        {
            "path": known.path,
            "status": known.status.value,
            "repository": known.file.repository or None,
            "file": known.file.path,
            "specs": specs_in(known.models.values()),
            "functions": [
                {"go": function or None, "models": [model(*item) for item in by_code.items()]}
                for function, by_code in known.models.items()
            ],
            "findings": [finding.id for finding in known.findings],
        }
        for known in changed
    ]
    return {"files": files, "specs": _specs(changed), "commands": _commands(changed, atlas)}
