"""The page that maps Go code to the specs. It has no line numbers, so that few edits of a model change it."""

from collections.abc import Iterator
from typing import NamedTuple

from checker.correspondence.atlas import Atlas, Models, models_of, specs_in
from checker.correspondence.links import ModelCode
from checker.correspondence.tables import GoFile, Repository
from checker.presentation.rendering import render

NAME = "coverage.md"


class _File(NamedTuple):
    path: str
    models: Models
    # At the table's commits.
    named: list[str]
    unnamed: list[str]


class _Package(NamedTuple):
    path: str
    files: list[_File]

    @property
    def named(self) -> int:
        return sum(len(file.named) for file in self.files)

    @property
    def functions(self) -> int:
        return self.named + sum(len(file.unnamed) for file in self.files)

    @property
    def specs(self) -> list[str]:
        return specs_in(by_code for file in self.files for by_code in file.models.values())


def coverage_page(atlas: Atlas, command: str) -> str:
    def places(by_code: dict[ModelCode, list[str]]) -> list[str]:
        return sorted({f"{atlas.path_of(code)}: {code.name}" for code in by_code})

    repositories = [(known, list(_packages(known, atlas))) for known in atlas.table.repositories.values()]
    unplaced = models_of(atlas.unplaced())
    values = {"repositories": repositories, "unplaced": unplaced, "command": command}
    return render("coverage.md.j2", places=places, specs_in=specs_in, **values)


def _packages(repository: Repository, atlas: Atlas) -> Iterator[_Package]:
    packages: dict[str, list[_File]] = {}
    for file in sorted(file for file in atlas.table.files if file.repository == repository.name):
        packages.setdefault(file.package, []).append(_file(file, repository, atlas))
    return (_Package(*item) for item in sorted(packages.items()))


def _file(file: GoFile, repository: Repository, atlas: Atlas) -> _File:
    models, functions = models_of(atlas.uses.get(file, ())), repository.files.get(file.path, [])
    named = [name for name in functions if name in models]
    return _File(file.path, models, named, [name for name in functions if name not in models])
