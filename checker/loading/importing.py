"""Runs a spec file, and the modules beside it, as they are on disk now.

They become a package of their own, so no two folders share a module, and none replaces one of ours.
"""

import builtins
import hashlib
import importlib.util
import linecache
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, FileFinder, ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from checker.language import amendments, namesakes
from checker.language.errors import ModelError, UsageError, running_model_code
from checker.loading import patches

_PREFIX = "shimcheck_spec_"
# A file called queue.py must not replace the standard library's.
_NEVER_PRIVATE = {"checker", *sys.stdlib_module_names}


class SpecFile(NamedTuple):
    module: ModuleType
    # About the imports that could have meant either the user's module or ours.
    notes: list[str]


@contextmanager
def spec_file(given: Path) -> Iterator[SpecFile]:
    """What the file adds to an installed spec lasts only until the end of the block."""
    path = given.resolve()
    if path.suffix != ".py":
        raise UsageError(f"{given}: a spec file must end in .py")
    with amendments.undone_afterwards():
        package = _Package(path)
        try:
            with patches.refused(path):
                module = package.run()
        except ModelError as error:
            raise error._noting(" ".join(package.ambiguities())) from None
        yield SpecFile(module, package.ambiguities())


class _Package:
    def __init__(self, path: Path) -> None:
        self._path, self._name = path, _PREFIX + hashlib.sha256(bytes(path)).hexdigest()[:12]
        self._outer_path = list(sys.path)
        self._builtins = vars(builtins) | {"__import__": self._import}
        self._uses_ours = False
        # The names that we ship too, and that were taken from the user's module: each with its file or folder.
        self._overlaps: dict[str, str] = {}

    def ambiguities(self) -> list[str]:
        return [
            f"{name} is taken from {place}, but shimcheck has a {name} too, and its own specs use that one. "
            "To import shimcheck's, rename yours."
            for name, place in self._overlaps.items()
            if self._uses_ours
        ]

    def run(self) -> ModuleType:
        for name in [name for name in sys.modules if name.partition(".")[0] == self._name]:
            del sys.modules[name]
        sys.modules[self._name] = importlib.util.module_from_spec(ModuleSpec(self._name, None, is_package=True))
        loader = self._loader(f"{self._name}.__spec_file__", str(self._path))
        found = importlib.util.spec_from_loader(loader.name, loader)
        assert found is not None
        module = sys.modules[loader.name] = importlib.util.module_from_spec(found)
        by_name = _ByName(self)
        sys.meta_path[:] = [self, *sys.meta_path, by_name]
        try:
            with running_model_code(self._path):
                loader.exec_module(module)
        finally:
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder not in (self, by_name)]
            sys.modules[self._name].__path__ = self.folders()
            sys.path[:] = self._outer_path
            for name in [name for name in sys.modules if name.partition(".")[0] in by_name.found]:
                del sys.modules[name]
        return module

    def folders(self) -> list[str]:
        """The file's own, and those that it puts on `sys.path`."""
        added = [str(folder) for folder in sys.path if folder not in self._outer_path]
        return list(dict.fromkeys([*added, str(self._path.parent), *sys.modules[self._name].__path__]))

    def _loader(self, name: str, file: str) -> "_FreshLoader":
        return _FreshLoader(name, file, self._builtins)

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        return self.find(name, path if "." in rest else None) if package == self._name else None

    def find(self, name: str, inside: Sequence[str] | None = None) -> ModuleSpec | None:
        loaders: Any = [(ExtensionFileLoader, EXTENSION_SUFFIXES), (self._loader, [".py"])]
        found = (FileFinder(folder, *loaders).find_spec(name) for folder in inside or self.folders())
        return min(filter(None, found), key=lambda known: known.loader is None, default=None)

    def _is_private(self, name: str, members: Sequence[str]) -> bool:
        top, *below = name.split(".")
        found = None if top in _NEVER_PRIVATE else self.find(top)
        if found is None or found.origin == str(self._path):
            return False
        if found.loader is not None:
            return True
        # A plain folder, which may only happen to have a library's name.
        inside = found.submodule_search_locations
        return any(self.find(member, inside) for member in below[:1] or members)

    def _import(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if level:
            return builtins.__import__(name, globals, locals, fromlist or (), level)
        members = list(fromlist or ())
        if not self._is_private(name, members):
            return self._import_public(name, members)
        top, *below = name.split(".")
        ours = [member for member in below[:1] or members if self._is_only_ours(top, member, bool(below))]
        if not ours:
            return self._import_private(name, members)
        if below or ours == members:
            return self._import_public(name, members)
        both = ModuleType(name)
        vars(both).update(vars(self._import_private(name, [member for member in members if member not in ours])))
        vars(both).update({member: getattr(self._import_public(name, ours), member) for member in ours})
        return both

    def _is_only_ours(self, package: str, member: str, must_be_module: bool) -> bool:
        """For a package of ours that has a namesake beside the file. That one is not run just to find this out."""
        theirs = self.find(package) if namesakes.is_ours(f"{package}.{member}") else None
        if theirs is None:
            return False
        inside = theirs.submodule_search_locations
        if inside and (module := self.find(member, inside)):
            place = module.origin or inside[0]
        elif not must_be_module and theirs.origin and _may_define(theirs.origin, member):
            place, names = theirs.origin, vars(self._import_private(package, []))
            if member not in names or getattr(names[member], "__name__", "") == f"{package}.{member}":
                return True
        else:
            return True
        self._overlaps[f"{package}.{member}"] = place
        return False

    def _import_public(self, name: str, members: Sequence[str]) -> ModuleType:
        self._uses_ours |= namesakes.is_ours(name)
        with amendments.kept(), namesakes.reachable(name):
            return builtins.__import__(name, None, None, members)

    def _import_private(self, name: str, members: Sequence[str]) -> ModuleType:
        try:
            module = builtins.__import__(f"{self._name}.{name}", None, None, members)
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(str(error).replace(f"{self._name}.", "")) from None
        return module if members else sys.modules[f"{self._name}.{name.partition('.')[0]}"]


def _may_define(file: str, name: str) -> bool:
    return re.search(rb"\b%b\b|import +\*" % name.encode(), Path(file).read_bytes()) is not None


class _ByName:
    """The last resort of importlib.import_module, which does not go through `__import__`."""

    def __init__(self, package: _Package) -> None:
        self._package = package
        self.found: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        known = None if path is not None else self._package.find(name)
        if known:
            self.found.add(name)
        return known


class _FreshLoader(SourceFileLoader):
    """Cached bytecode, and the cache of source lines, can both miss an edit made within the same second."""

    def __init__(self, name: str, path: str, names: dict[str, Any]) -> None:
        super().__init__(name, path)
        self._builtins = names

    def exec_module(self, module: ModuleType) -> None:
        source = Path(self.path).read_bytes()
        code = compile(source, self.path, "exec", dont_inherit=True)
        lines = [f"{line}\n" for line in importlib.util.decode_source(source).split("\n")]
        # With no time of change, the lines stay as they are even if the file is edited during the check.
        linecache.cache[self.path] = (len(source), None, lines, self.path)
        vars(module)["__builtins__"] = self._builtins
        exec(code, vars(module))
