"""Joins the model functions of a spec to the Go functions that they name."""

import inspect
import sys
from collections.abc import Iterator, Sequence
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from checker.correspondence import names
from checker.correspondence.reach import Reach
from checker.correspondence.tables import GoFile, GoFunction, Table, table_in
from checker.language import namesakes
from checker.language.definition import Definition, site_of


class ModelCode(NamedTuple):
    """A Python function, or the class of a lifecycle."""

    file: Path
    line: int
    name: str
    module: str


class Link(NamedTuple):
    spec: str
    code: ModelCode
    # As the model spells it. Empty if it names only a file.
    name: str
    # What the table has by that name: one function, if all is well.
    targets: tuple[GoFunction, ...]
    # The Go files that are named at the top of its module, and beside it.
    files: tuple[str, ...]
    # Whether it is a mistake if there is no target.
    is_certain: bool
    word: str = ""  # see `Name`


class _Source(NamedTuple):
    code: ModelCode
    docstring: str
    module_docstring: str
    labels: Sequence[str]


def table_for(specs: Sequence[Definition]) -> Table:
    """Of the installed packages of specs, and beside the files of these specs."""
    packages = {entry.module.partition(".")[0] for entry in entry_points(group="shimcheck.specs")}
    folders = []
    for package in sorted(packages):
        with namesakes.reachable(package):
            found = find_spec(package)
        folders += [Path(folder) for folder in (found and found.submodule_search_locations) or ()]
    return table_in([*folders, *(Path(spec.path).parent for spec in specs if spec.path)])


def links_of(spec: Definition, table: Table) -> list[Link]:
    return list(dict.fromkeys(link for source in _sources(spec) for link in _links(spec.name, source, table)))


def _sources(spec: Definition) -> Iterator[_Source]:
    reach = Reach(spec)
    for function, body in reach.functions.items():
        site = site_of(function)
        code = ModelCode(Path(site.file), site.line, function.__qualname__, function.__module__)
        labels = [*(action.go for action in spec.actions.values() if action.function is function), *body.labels]
        yield _Source(code, inspect.getdoc(function) or "", function.__globals__.get("__doc__") or "", labels)
    for machine in reach.machines:
        try:
            file, line = inspect.getfile(machine), _line_of(machine)
        except (OSError, TypeError):  # its module is no longer loaded
            file, line = spec.path or "", 1
        code = ModelCode(Path(file), line, machine.__qualname__, machine.__module__)
        yield _Source(code, machine.__doc__ or "", getattr(sys.modules.get(code.module), "__doc__", "") or "", ())


def _line_of(cls: type) -> int:
    lines = enumerate(Path(inspect.getfile(cls)).read_bytes().splitlines(), 1)
    return next((number for number, line in lines if f"class {cls.__name__}(".encode() in line), 1)


def _links(spec: str, source: _Source, table: Table) -> Iterator[Link]:
    at_top = names.files_in(source.module_docstring)
    texts = [(source.docstring, names.in_prose), *((label, names.in_label) for label in source.labels)]
    for text, names_in in texts:
        # The module says which package's file is meant by a name such as `state.go`.
        files = tuple(dict.fromkeys([*at_top, *names.files_in(text)]))
        for name, is_certain, word in names_in(text):
            targets = _nearest(candidates(name, word, table), [files, names.files_in(text)], table)
            is_certain = is_certain or name.rpartition(".")[0] in table.types
            # Any word that is not spelled as a method must be one function's name, and no other's.
            if is_certain or len(targets) == 1 or (name[0].isupper() and "." in name):
                if name not in table.borrowed:
                    yield Link(spec, source.code, name, targets, files, is_certain, word)
        if files:
            yield Link(spec, source.code, "", (), files, False)


def candidates(name: str, word: str, table: Table) -> list[GoFunction]:
    return table.named(name) or [function for function in table.named(word) if function.name == word]


def _nearest(found: list[GoFunction], hints: Sequence[Sequence[str]], table: Table) -> tuple[GoFunction, ...]:
    """Of several of a name, those in the files that the model names, or else in their repository."""
    for paths in hints if len(found) > 1 else ():
        files = files_meant(paths, table)
        repositories = {file.repository for file in files}
        in_files = [function for function in found if function.file in files]
        found = in_files or [known for known in found if known.file.repository in repositories] or found
    return tuple(found)


def files_meant(paths: Sequence[str], table: Table) -> list[GoFile]:
    """In `pkg/cache/task.go and context.go`, the second is in the package of the first."""
    meant: list[GoFile] = []
    for path in paths:
        found = table.files_at(path)
        beside = [
            file for file in found if any((file.repository, file.package) == (o.repository, o.package) for o in meant)
        ]
        meant += beside or found
    return meant
