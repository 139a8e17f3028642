"""The packages of models that are installed with the checker, beside a user's modules of the same names.

Where Python finds the user's `model.py` first, `model` is theirs, and our modules can still be imported from it:
`from model import scheduler_cache`. While one of ours is imported, theirs make way.

A package's moved.toml lists the modules that have another path than they were released with. Both give the same module.
"""

import sys
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

_ROOT = Path(__file__).resolve().parents[2]
# Each is known by one of its modules.
PACKAGES = {"model": "shim/scheduler_cache", "specs": "cache"}
# Each is called with every module of ours, as its import leaves it.
observers: list[Callable[[ModuleType], None]] = []
# Our modules, while a user's have their names.
_set_aside: dict[str, ModuleType] = {}
# The packages for which a user's modules are making way now.
_cleared: set[str] = set()


def has_models(folder: Path) -> bool:
    """Whether it is the installation, or a clone."""
    return all((folder / package / f"{module}.py").is_file() for package, module in PACKAGES.items())


def is_shipped(file: str | Path) -> bool:
    return any(folder.name in PACKAGES and has_models(folder.parent) for folder in Path(file).resolve().parents)


def is_ours(module: str) -> bool:
    """Whether we ship a module of this full name."""
    path = _ROOT.joinpath(*module.split("."))
    package = module.partition(".")[0]
    return package in PACKAGES and (path.with_suffix(".py").is_file() or path.is_dir() or module in _moved(package))


@cache
def _moved(package: str) -> dict[str, str]:
    table = _ROOT / package / "moved.toml"
    names = tomllib.loads(table.read_text(encoding="utf-8")) if table.is_file() else {}
    return {f"{package}.{old}": f"{package}.{new}" for old, new in names.items()}


def loaded() -> list[ModuleType]:
    modules = [*_named(PACKAGES).values(), *_set_aside.values()]
    return [module for module in modules if _is_our_module(module)]


@contextmanager
def reachable(module: str) -> Iterator[None]:
    """While a module of ours is imported, a user's modules of the same names make way."""
    names = PACKAGES if module.partition(".")[0] in PACKAGES else ()
    theirs = {name: found for name in names if name not in _cleared and (found := _namesake(name))}
    displaced = {name: sys.modules.pop(name) for name, known in _named(theirs).items() if not _is_our_module(known)}
    sys.modules.update({name: _set_aside.pop(name) for name in list(_set_aside) if name.partition(".")[0] in theirs})
    _cleared.update(theirs)
    try:
        for name in theirs:
            import_module(name)
        yield
    finally:
        _cleared.difference_update(theirs)
        for name in _named(theirs):
            package, _, rest = name.partition(".")
            if not rest or PathFinder.find_spec(rest.partition(".")[0], _own_folders(theirs[package])):
                _set_aside[name] = sys.modules.pop(name)
        sys.modules.update(displaced)


def _named(packages: Any) -> dict[str, ModuleType]:
    modules = list(sys.modules.items()) if packages else []
    return {name: module for name, module in modules if name.partition(".")[0] in packages}


def _is_our_module(module: ModuleType) -> bool:
    file = getattr(module, "__file__", None)
    return isinstance(file, str) and is_shipped(file)


def _namesake(package: str) -> ModuleSpec | None:
    """The user's module of this name, if an import would give that."""
    found = getattr(sys.modules.get(package), "__spec__", None) or PathFinder.find_spec(package)
    return found if found and not (found.origin and is_shipped(found.origin)) else None


def _own_folders(theirs: ModuleSpec) -> list[str]:
    return list(theirs.submodule_search_locations or ())


class _Namesake(ModuleType):
    """A user's module, through which ours can be imported too. Its own names come first, and are never overwritten."""

    def __getattr__(self, name: str) -> Any:
        if name == "__path__":
            return _own_folders(self.__spec__) if self.__spec__ else []
        if name.isidentifier() and not name.startswith("_") and is_ours(full := f"{self.__name__}.{name}"):
            return import_module(full)
        raise AttributeError(f"module {self.__name__!r} ({vars(self).get('__file__')}) has no attribute {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        full = f"{self.__name__}.{name}"
        is_submodule = isinstance(value, ModuleType) and value.__name__ in (full, _moved(self.__name__).get(full))
        if not (is_submodule and name in vars(self)):
            super().__setattr__(name, value)


class _TheirLoader(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Namesake(spec.name)


class _OurLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        parent, _, name = self.name.rpartition(".")
        with reachable(self.name):
            super().exec_module(module)
            if parent:
                setattr(sys.modules[parent], name, module)
        for observer in observers:
            observer(module)


class _MovedLoader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        package, _, name = module.__name__.partition(".")
        with reachable(package):
            found = import_module(_moved(package)[module.__name__])
            setattr(sys.modules[package], name, found)
        # The import gives what it finds here afterwards.
        sys.modules[module.__name__] = found


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        if package not in PACKAGES:
            return None
        found = PathFinder.find_spec(name, [str(_ROOT)] if name in _cleared else path)
        if rest and "." not in rest and found is None:
            # Python prefers our package to a user's folder with no __init__.py, wherever that is.
            plain = [folder for folder in sys.path if not Path(folder, package, "__init__.py").is_file()]
            found = PathFinder.find_spec(name, [str(Path(folder, package)) for folder in (*plain, str(_ROOT))])
        if found is None and name in _moved(package):
            return ModuleSpec(name, _MovedLoader())
        if found is None or found.origin is None or type(found.loader) is not SourceFileLoader:
            return found if rest else None
        if is_shipped(found.origin):
            found.loader = _OurLoader(name, found.origin)
        elif not rest:
            found.loader = _TheirLoader(name, found.origin)
        elif PathFinder.find_spec(name, path):
            return None  # it may be a test, which pytest wants to load
        return found


def install() -> None:
    sys.meta_path.insert(0, _Finder())
    # The user's module may be the one that is importing the checker.
    for name in PACKAGES:
        if type(module := sys.modules.get(name)) is ModuleType and _namesake(name):
            module.__class__ = _Namesake
