"""What some specs model, by Go file."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from checker.correspondence import names
from checker.correspondence.links import Link, ModelCode, files_meant, links_of, table_for
from checker.correspondence.tables import GoFile
from checker.language.definition import Definition
from checker.language.findings import Finding, worst_first
from checker.language.namesakes import PACKAGES

_INSTALLED = Path(__file__).parents[2]


class Use(NamedTuple):
    """Model code that stands for a Go function, or, if that is empty, for a part of a file that it does not name."""

    function: str
    link: Link


# By Go function, and then by model code: the specs.
Models = dict[str, dict[ModelCode, list[str]]]


class Atlas:
    def __init__(self, specs: Sequence[Definition]) -> None:
        self.specs = {spec.name: spec for spec in specs}
        self.table = table_for(specs)
        self.links = [link for spec in specs for link in links_of(spec, self.table)]
        self.users_links = [link for link in self.links if not _is_shipped(link.code.file)]
        self.uses: dict[GoFile, list[Use]] = defaultdict(list)
        findings = {known for spec in specs for known in spec.findings.values() if known.evidence != "refuted"}
        self._findings = {known: names.files_in(" ".join(known.go)) for known in sorted(findings, key=worst_first)}
        meant = {paths: files_meant(paths, self.table) for paths in {link.files for link in self.links}}
        for link in self.links:
            for target in link.targets:
                self.uses[target.file].append(Use(target.name, link))
            for file in () if link.name else meant[link.files]:
                self.uses[file].append(Use("", link))

    def unplaced(self) -> list[Use]:
        return [Use(link.name, link) for link in self.links if link.is_certain and not link.targets]

    def path_of(self, code: ModelCode) -> str:
        """A shipped model's is the same wherever it is installed."""
        folder = _INSTALLED if _is_shipped(code.file) else Path.cwd()
        return (code.file.relative_to(folder) if code.file.is_relative_to(folder) else code.file).as_posix()

    def findings_in(self, file: GoFile) -> list[Finding]:
        return [finding for finding, paths in self._findings.items() if any(map(file.ends_with, paths))]


@cache
def _is_shipped(file: Path) -> bool:
    return any(file.is_relative_to(_INSTALLED / package) for package in PACKAGES)


def models_of(uses: Iterable[Use]) -> Models:
    """Code that names only the file is left out for a spec that names a function in it."""
    uses = sorted(uses, key=lambda use: (use.function.lower(), use.function, use.link.code, use.link.spec))
    naming = {use.link.spec for use in uses if use.function}
    models: Models = {}
    for function, link in uses:
        if function or link.spec not in naming:
            specs = models.setdefault(function, {}).setdefault(link.code, [])
            specs += [link.spec] * (link.spec not in specs)
    return models


def specs_in(models: Iterable[dict[ModelCode, list[str]]]) -> list[str]:
    return sorted({spec for by_code in models for specs in by_code.values() for spec in specs})
