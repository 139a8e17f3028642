"""Finds specs, and applies a user's choice of revision, changes, sizes and properties to them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import NamedTuple

from checker.language import namesakes
from checker.language.config import Config
from checker.language.definition import Definition, site_of
from checker.language.errors import CheckError, ModelError, UsageError, find_name, running_model_code, suggest
from checker.language.spec import Spec
from checker.language.system import System
from checker.loading import bundled
from checker.loading.importing import spec_file


@dataclass(frozen=True)
class Selection:
    revision: str | None = None
    added: Sequence[str] = ()
    removed: Sequence[str] = ()
    sizes: Mapping[str, int] = field(default_factory=dict)
    properties: Sequence[str] = ()


class Skipped(NamedTuple):
    spec: str
    reason: str


def installed_names(group: str = "shimcheck.specs") -> list[str]:
    return sorted({entry.name for entry in entry_points(group=group)})


def default_names() -> list[str]:
    return installed_names("shimcheck.default_specs")


def load_installed(word: str) -> Definition:
    entries = {entry.name: entry for entry in entry_points(group="shimcheck.specs")}
    name = find_name(word, entries)
    if name is None:
        advice = "Give a spec of your own as --spec FILE.py."
        raise UsageError(f"unknown spec {word!r}. {suggest(word, sorted(entries))} {advice}")
    entry = entries[name]
    with namesakes.reachable(entry.module), running_model_code():
        spec = entry.load()
    if not isinstance(spec, Spec):
        raise CheckError(f"{spec!r} is registered as a spec, but is not a Spec")
    return checked(spec._as_published_by(entry.module.partition(".")[0]))


def load(word: str) -> list[Definition]:
    """An installed spec, or those that a Python file defines."""
    path = Path(word)
    if path.suffix.lower() != ".py" and len(path.parts) < 2:
        return [load_installed(word)]
    if not path.is_file():
        raise UsageError(f"{word}: no such spec file")
    with spec_file(path) as (module, notes):
        specs = [value for value in vars(module).values() if isinstance(value, Spec)]
        if not specs:
            raise UsageError(f'{word} defines no spec. Add `spec = Spec("name", World)`.')
        own = vars(module).get("spec")
        specs = [own] if isinstance(own, Spec) else list(dict.fromkeys(specs))
        definitions = [spec._definition for spec in specs]
        return [checked(replace(spec, path=word, notes=(*spec.notes, *notes))) for spec in definitions]


def checked(spec: Definition) -> Definition:
    if not spec.properties:
        raise ModelError(f"{spec.name} has no properties", 'Add one with `@spec.always("name")`.', spec.site)
    return replace(spec, notes=(*spec.notes, edit)) if (edit := bundled.unchecked_edit(spec)) else spec


def configure(specs: Sequence[Definition], selection: Selection) -> tuple[list[System], list[Skipped]]:
    """A name applies to the specs that have it, and is refused only if none does."""
    _require_valid(specs, selection)
    systems, skipped = [], []
    for spec in specs:
        properties = among(selection.properties, spec.properties)
        if selection.revision is not None and not among([selection.revision], spec.revisions):
            skipped.append(Skipped(spec.name, f"it has no revision {selection.revision}"))
        elif selection.properties and not properties:
            skipped.append(Skipped(spec.name, "it has none of the selected properties"))
        else:
            spec = _noting_idle_replacements(spec, _config(spec, selection))
            systems.append(System(spec, _config(spec, selection), properties or None))
    for system in systems:
        if not system.spec.actions:
            raise ModelError(f"{system.spec.name} has no actions", "Add one with `@spec.action()`.", system.spec.site)
    if not systems:
        raise UsageError("nothing to check: " + "; ".join(f"{name} is skipped, as {why}" for name, why in skipped))
    return systems, skipped


def config_of(spec: Definition, selection: Selection) -> Config:
    """Without a system, which takes seconds to make from goroutines."""
    _require_valid([spec], selection)
    return _config(spec, selection)


def _config(spec: Definition, selection: Selection) -> Config:
    revision = None if selection.revision is None else find_name(selection.revision, spec.revisions)
    sizes = {name: n for word, n in selection.sizes.items() if (name := find_name(word, spec.sizes))}
    return spec.configure(revision, among(selection.added, spec.changes), among(selection.removed, spec.changes), sizes)


def _require_valid(specs: Sequence[Definition], selection: Selection) -> None:
    revisions = [] if selection.revision is None else [selection.revision]
    require_known("revision", revisions, [spec.revisions for spec in specs])
    require_known("change", [*selection.added, *selection.removed], [spec.changes for spec in specs])
    require_known("size", selection.sizes, [spec.sizes for spec in specs])
    require_known("property", selection.properties, [spec.properties for spec in specs])
    if both := among(selection.added, selection.removed):
        raise UsageError(f"{both[0]} is given to both --with and --without")


def _noting_idle_replacements(spec: Definition, config: Config) -> Definition:
    """A verdict must not be credited to a replacement that has no part in it."""
    on = [known for known in spec.replacements if known.only_with.name in config.changes]
    if on:
        from checker.ir.lower import lower

        with suppress(ModelError):  # the engines report it, and a replay does not need the lowering
            lower(System(spec, config))
            notes = [
                f"{known.function.__name__} has no effect: this configuration never calls {known.target.__name__} "
                f"at {site_of(known.target).short}, which it replaces."
                for known in on
                if known.target not in config.targets_called
            ]
            return replace(spec, notes=tuple(dict.fromkeys([*spec.notes, *notes])))
    return spec


def among(words: Iterable[str], known: Iterable[str]) -> list[str]:
    """The known names that the words mean."""
    return list(dict.fromkeys(name for word in words if (name := find_name(word, known))))


def require_known(kind: str, words: Iterable[str], per_spec: Iterable[Iterable[str]]) -> None:
    known = list(dict.fromkeys(name for names in per_spec for name in names))
    for word in words:
        if find_name(word, known) is None:
            raise UsageError(f"unknown {kind} {word!r}. {suggest(word, known)}")
