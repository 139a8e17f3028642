"""Tells the models that are installed with the checker from a clone's."""

import shlex
import sys
from pathlib import Path

from checker.language.definition import Definition
from checker.language.namesakes import PACKAGES, has_models


def unchecked_edit(spec: Definition) -> str | None:
    """A sentence, if the working folder is in a clone whose models differ from the installed ones in use."""
    functions = [action.function for action in spec.actions.values()]
    packages = {str(part.__module__).partition(".")[0] for part in (spec.state, *functions)}
    loaded = [sys.modules.get(package) for package in packages & PACKAGES.keys()]
    files = [Path(module.__file__).resolve() for module in loaded if module and module.__file__]
    installed = next((file.parents[1] for file in files if has_models(file.parents[1])), None)
    clone = next(filter(has_models, _working_folders()), None)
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


def _sources(root: Path) -> dict[str, list[bytes]]:
    files = (file for package in PACKAGES for file in (root / package).rglob("*.py") if file.is_file())
    return {file.relative_to(root).as_posix(): file.read_bytes().splitlines() for file in files}
