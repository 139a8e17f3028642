"""Tables of the Go functions in some repositories. A package of specs keeps its own, as `go_functions.toml`."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from checker.language.errors import UsageError

FILE_NAME = "go_functions.toml"


class GoFile(NamedTuple):
    # Empty for a file that is in no table.
    repository: str
    path: str

    @property
    def package(self) -> str:
        return str(PurePosixPath(self.path).parent)

    def ends_with(self, path: str) -> bool:
        return f"/{self.repository}/{self.path}".endswith(f"/{path}")


class GoFunction(NamedTuple):
    file: GoFile
    # `Type.method`, or `function`.
    name: str


@dataclass(frozen=True)
class Repository:
    name: str
    module: str
    # By revision. The last is the one that a pull request is made against.
    commits: Mapping[str, str]
    # By path, the functions that it has at any of the commits.
    files: Mapping[str, list[str]]
    # By path, functions that it has at none of them, and which a model of another commit names.
    at_other_commits: Mapping[str, list[str]]
    # For an interface, the type that implements it.
    interfaces: Mapping[str, str]
    # Methods that the code calls and a library declares.
    borrowed: list[str]


class Table:
    def __init__(self, repositories: Iterable[Repository]) -> None:
        self.repositories = {repository.name: repository for repository in repositories}
        self.files: dict[GoFile, list[str]] = {}
        self.borrowed = {name for repository in self.repositories.values() for name in repository.borrowed}
        self.types: set[str] = set()
        self._interfaces: dict[str, str] = {}
        self._spellings: dict[str, list[GoFunction]] = defaultdict(list)
        self._methods: dict[str, list[GoFunction]] = defaultdict(list)
        for repository in self.repositories.values():
            self._interfaces |= repository.interfaces
            for path in {**repository.files, **repository.at_other_commits}:
                file = GoFile(repository.name, path)
                self._add(file, [*repository.files.get(path, ()), *repository.at_other_commits.get(path, ())])

    def _add(self, file: GoFile, names: list[str]) -> None:
        self.files[file] = names
        package = file.package.rpartition("/")[2]
        for name in names:
            function = GoFunction(file, name)
            self._spellings[name].append(function)
            self._spellings[f"{package}.{name}"].append(function)
            receiver, _, method = name.rpartition(".")
            if receiver:
                self.types.add(receiver)
                self._methods[method].append(function)

    def named(self, name: str) -> list[GoFunction]:
        """The name may begin with its package, and a method may lack its type."""
        receiver, _, method = name.rpartition(".")
        if receiver in self._interfaces:
            name = f"{self._interfaces[receiver]}.{method}"
        return self._spellings.get(name) or self._methods.get(name, [])

    def files_at(self, path: str) -> list[GoFile]:
        return [file for file in self.files if file.ends_with(path)]

    def is_of_another_commit(self, function: GoFunction) -> bool:
        repository = self.repositories.get(function.file.repository)
        return repository is not None and function.name in repository.at_other_commits.get(function.file.path, ())


def table_in(folders: Iterable[Path]) -> Table:
    paths = dict.fromkeys((folder / FILE_NAME).resolve() for folder in folders)
    return Table(repository for path in paths if path.is_file() for repository in _read(path))


def _read(path: Path) -> list[Repository]:
    try:
        return [_repository(name, keys) for name, keys in tomllib.loads(path.read_text(encoding="utf-8-sig")).items()]
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None


def _repository(name: str, keys: Any) -> Repository:
    if not isinstance(keys, dict):
        raise ValueError(f"{name} must be the table of a repository, as in [{name}.files]")
    for key, value in keys.items():
        if key in ("module", "borrowed"):
            if not isinstance(value, str):
                raise ValueError(f"{name}.{key} must be a string")
        elif key not in ("commits", "files", "at_other_commits", "interfaces"):
            raise ValueError(f"{name} has the unknown key {key!r}")
        elif not isinstance(value, dict) or not all(isinstance(text, str) for text in value.values()):
            raise ValueError(f"{name}.{key} must be a table of strings. Put a key with a dot in quotes.")
    files, others = ({p: text.split() for p, text in keys.get(k, {}).items()} for k in ("files", "at_other_commits"))
    module, commits, borrowed = keys.get("module", ""), keys.get("commits", {}), keys.get("borrowed", "").split()
    return Repository(name, module, commits, files, others, keys.get("interfaces", {}), borrowed)
