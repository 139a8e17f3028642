"""The models that are installed with the checker: importing them, and telling them from a clone's."""

import importlib.util
import shlex
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from checker.language.definition import Definition

_ROOT = Path(__file__).resolve().parents[2]
# Their packages have names that a user's modules may well have too. Each is known by one of its modules.
_PACKAGES = {"model": "scheduler_cache", "specs": "cache"}
# Our packages, while a user's have their names.
_set_aside: dict[str, ModuleType] = {}


@contextmanager
def reachable(module: str) -> Iterator[None]:
    """While a module of ours is imported, a user's modules of the same names make way."""
    is_ours = module.partition(".")[0] in _PACKAGES
    shadowed = [package for package in _PACKAGES if is_ours and _is_shadowed(package)]
    displaced = {name: sys.modules.pop(name) for name in shadowed if name in sys.modules}
    sys.modules.update({name: _set_aside.pop(name) for name in shadowed if name in _set_aside})
    sys.meta_path.insert(0, finder := _Finder(shadowed))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        _set_aside.update({name: sys.modules.pop(name) for name in shadowed if name in sys.modules})
        sys.modules.update(displaced)


def _is_shadowed(package: str) -> bool:
    found = importlib.util.find_spec(package)
    folders = list(found.submodule_search_locations or ()) if found else []
    return PathFinder.find_spec(_PACKAGES[package], folders) is None


class _Finder:
    def __init__(self, names: Collection[str]) -> None:
        self._names = names

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(_ROOT)]) if name in self._names else None


def unchecked_edit(spec: Definition) -> str | None:
    """A sentence, if the working folder is in a clone whose models differ from the installed ones in use."""
    functions = [action.function for action in spec.actions.values()]
    packages = {str(part.__module__).partition(".")[0] for part in (spec.state, *functions)}
    loaded = [sys.modules.get(package) for package in packages & _PACKAGES.keys()]
    files = [Path(module.__file__).resolve() for module in loaded if module and module.__file__]
    installed = next((file.parents[1] for file in files if _has_models(file.parents[1])), None)
    clone = next(filter(_has_models, _working_folders()), None)
    if installed is None or clone is None or clone == installed:
        return None
    ours, theirs = _sources(installed), _sources(clone)
    edited = sorted(name for name in ours.keys() | theirs.keys() if ours.get(name) != theirs.get(name))
    if not edited:
        return None
    others = f" and {len(edited) - 1} more" if len(edited) > 1 else ""
    return (
        f"This checks the installed copy of the models, in {installed}. The clone in {clone} differs from it, in "
        f"{edited[0]}{others}. To check the clone's, run: pip install -e {shlex.quote(str(clone))}"
    )


def _working_folders() -> list[Path]:
    try:
        return [Path.cwd(), *Path.cwd().parents]
    except OSError:  # it has been deleted
        return []


def _has_models(folder: Path) -> bool:
    return all(PathFinder.find_spec(module, [str(folder / package)]) for package, module in _PACKAGES.items())


def _sources(root: Path) -> dict[str, list[bytes]]:
    files = (file for package in _PACKAGES for file in (root / package).rglob("*.py") if file.is_file())
    return {file.relative_to(root).as_posix(): file.read_bytes().splitlines() for file in files}
