"""Runs a spec file, and the modules beside it, as they are on disk now.

They become a package of their own, so no two folders share a module, and none replaces one of ours.
"""

import builtins
import hashlib
import importlib.util
import linecache
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, FileFinder, ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from checker.language import amendments
from checker.language.errors import UsageError, running_model_code
from checker.results import bundled

_PREFIX = "shimcheck_spec_"
# A file called queue.py must not replace the standard library's.
_NEVER_PRIVATE = {"checker", *sys.stdlib_module_names}


@contextmanager
def spec_file(given: Path) -> Iterator[ModuleType]:
    """What the file adds to an installed spec lasts only until the end of the block."""
    path = given.resolve()
    if path.suffix != ".py":
        raise UsageError(f"{given}: a spec file must end in .py")
    with amendments.undone_afterwards():
        yield _Package(path).run()


class _Package:
    def __init__(self, path: Path) -> None:
        self._path, self._name = path, _PREFIX + hashlib.sha256(bytes(path)).hexdigest()[:12]
        self._outer_path = list(sys.path)
        self._builtins = vars(builtins) | {"__import__": self._import}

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
        if not self._is_private(name, fromlist or ()):
            with amendments.kept(), bundled.reachable(name):
                return builtins.__import__(name, globals, locals, fromlist or ())
        try:
            module = builtins.__import__(f"{self._name}.{name}", globals, locals, fromlist or ())
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(str(error).replace(f"{self._name}.", "")) from None
        return module if fromlist else sys.modules[f"{self._name}.{name.partition('.')[0]}"]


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
