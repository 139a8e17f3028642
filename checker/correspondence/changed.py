"""From the paths of changed files to the models of each."""

import codecs
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from checker.correspondence.atlas import Atlas, Models, Use, models_of
from checker.correspondence.tables import GoFile, Table
from checker.language.findings import Finding

_FUNCTION = re.compile(r"^func\s+(?:\(\s*(?:\w+\s+)?\*?\s*(\w+)[^)]*\)\s*)?(\w+)", re.MULTILINE)
_MODULE = re.compile(r'^\s*module\s+"?([^\s"]+)', re.MULTILINE)


class Status(Enum):
    MODELLED = "modelled"
    NOT_MODELLED = "not-modelled"
    # It is in no table, so it may be new, renamed or mistyped.
    UNKNOWN = "unknown"
    TEST = "test"
    NOT_GO = "not-go"


class Changed(NamedTuple):
    path: str
    status: Status
    file: GoFile
    models: Models
    findings: list[Finding]


def paths_in(texts: Iterable[str]) -> list[str]:
    """Each text is a path, or lines of them. Git puts a path with unusual bytes in quotes, with C's escapes."""
    lines = (line.strip(" \t\ufeff") for text in texts for line in re.split(r"[\r\n\0]", text))
    return list(dict.fromkeys(filter(None, map(_unquoted, lines))))


def _unquoted(line: str) -> str:
    if line.startswith('"') and line.endswith('"') and re.fullmatch(r'([^\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*', line):
        return os.fsdecode(codecs.decode(os.fsencode(line[1:-1]), "unicode_escape").encode("latin-1"))
    return line.strip("\"'")


def changed_files(paths: Iterable[str], atlas: Atlas) -> Iterator[Changed]:
    """A path that can be in several repositories comes once for each."""
    for given in dict.fromkeys(inner for path in paths for inner in _files_under(path, atlas.table)):
        path = posixpath.normpath(given.replace("\\", "/"))
        nowhere = GoFile("", path)
        if path.endswith("_test.go") or not path.endswith(".go"):
            yield Changed(given, Status.TEST if path.endswith(".go") else Status.NOT_GO, nowhere, {}, [])
            continue
        source = _text_of(given)
        for file in _known_files(path, source is not None, atlas.table) or [nowhere]:
            models = models_of([*atlas.uses.get(file, ()), *_uses_without_table(file, source, atlas)])
            status = Status.MODELLED if models else Status.NOT_MODELLED if file.repository else Status.UNKNOWN
            yield Changed(given, status, file, models, atlas.findings_in(file) if file.repository else [])


def _files_under(path: str, table: Table) -> list[str]:
    """A folder stands for its Go files. Git prints one for a submodule."""
    if os.path.isdir(path):
        found = [file.as_posix() for file in Path(path).rglob("*.go")]
    else:
        folder = posixpath.normpath(path.replace("\\", "/")) + "/"
        spellings = (spelling for file in table.files for spelling in (file.path, f"{file.repository}/{file.path}"))
        found = [spelling for spelling in spellings if spelling.startswith(folder)]
    return sorted(file for file in found if not file.endswith("_test.go")) or [path]


def _known_files(path: str, exists: bool, table: Table) -> list[GoFile]:
    whole = Path(os.path.abspath(path)).as_posix() if exists else path
    files = [file for file in table.files if f"/{whole}".endswith(f"/{file.path}")] or table.files_at(whole)
    longest = max((len(file.path) for file in files if f"/{whole}".endswith(f"/{file.path}")), default=0)
    files = [file for file in files if len(file.path) >= longest]
    return [file for file in files if _is_in(whole.removesuffix(file.path) if longest else "", file.repository, table)]


def _is_in(root: str, repository: str, table: Table) -> bool:
    """Whether the folder may be a checkout of the repository: by its go.mod, or else by its name."""
    module = _MODULE.search(_text_of(os.path.join(root, "go.mod")) or "")
    name = posixpath.basename(root.rstrip("/")).partition("@")[0]
    # A path that is not in the working folder may come from another checkout's diff, whatever module this one is.
    if module and root and table.repositories[repository].module:
        # A fork may have another owner.
        return posixpath.basename(module[1]) == posixpath.basename(table.repositories[repository].module)
    if name in table.repositories:
        return name == repository
    return "vendor" not in root.split("/")


def _uses_without_table(file: GoFile, source: str | None, atlas: Atlas) -> Iterator[Use]:
    """A user's spec may be of code that no table has. Then the file itself is read, or the model must name it."""
    declared = {".".join(filter(None, found)) for found in _FUNCTION.findall(source or "")}
    whole = os.path.abspath(file.path).replace(os.sep, "/") if source is not None and not file.repository else file.path
    # A `Queue.Reserve` of some other project is not the one that the shipped models mean.
    for link in atlas.users_links:
        if link.targets and file.repository:
            continue
        is_named = not file.repository and any(f"/{whole}".endswith(f"/{path}") for path in link.files)
        if not link.name:
            yield from [Use("", link)] * is_named
        elif source is not None:
            yield from (
                Use(name, link) for name in declared if name == link.word or _is_spelled(name, link.name, whole)
            )
        elif is_named and link.is_certain:
            yield Use(link.name, link)


def _is_spelled(declared: str, name: str, path: str) -> bool:
    package = posixpath.basename(posixpath.dirname(path))
    return name in (declared, f"{package}.{declared}", declared.rpartition(".")[2])


def _text_of(path: str) -> str | None:
    with suppress(OSError):
        if os.path.isfile(path):
            return Path(path).read_text(encoding="utf-8-sig", errors="replace")
    return None
