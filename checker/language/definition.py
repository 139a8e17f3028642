"""A spec as every later stage sees it. Nothing here can change."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import Enum
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from checker.language.config import Change, Config
from checker.language.errors import Site
from checker.language.findings import Finding
from checker.language.lifecycle import Lifecycle
from checker.language.records import Record
from checker.language.replacements import Replacement, original

Function = Callable[..., Any]

FIXED = "fixed"


def site_of(function: Function) -> Site:
    code = original(function).__code__
    return Site(code.co_filename, code.co_firstlineno)


def summary_of(function: Function) -> str:
    """The first paragraph of a docstring, on one line."""
    return " ".join((inspect.getdoc(function) or "").split("\n\n")[0].split())


class Box(NamedTuple):
    """A thing that holds others, each with a word for how it stands there."""

    name: object
    items: Mapping[Any, object]
    present: bool = True


class Kind(Enum):
    ALWAYS = "always"
    STEP = "step"
    AT_REST = "at rest"
    SOMETIMES = "sometimes"
    EVENTUALLY = "eventually"
    DEADLOCK = "deadlock"

    @property
    def needs_graph(self) -> bool:
        """Whether it is about what can follow a state, which no single state or step shows."""
        return self in (Kind.EVENTUALLY, Kind.DEADLOCK)


@dataclass(frozen=True, eq=False)
class Action:
    name: str
    function: Function
    internal: bool
    go: str
    only_with: Change | None
    only_without: Change | None
    # It may well never be enabled, so that is not worth a remark.
    is_spare: bool = False
    # Where it was added to the spec.
    site: Site | None = None
    # Owed a turn if it is enabled again and again, and not only if it stays enabled.
    is_strongly_fair: bool = False
    # The process whose step it is, if any.
    process: str = ""

    def exists(self) -> bool:
        """In the run that is active."""
        return (self.only_with is None or bool(self.only_with)) and not self.only_without


@dataclass(frozen=True)
class Clause:
    function: Function
    on: Function | None = None
    # Where it was added to the spec.
    site: Site | None = None


@dataclass(frozen=True, eq=False)
class Property:
    name: str
    kind: Kind
    summary: str
    clauses: tuple[Clause, ...] = ()
    when: Function | None = None
    assuming: Function | None = None
    for_good: bool = False
    caveat: str = ""

    @property
    def guard(self) -> Function | None:
        """For an `always`: where it is owed."""
        return self.when if self.kind is Kind.ALWAYS else None

    @property
    def predicates(self) -> list[Clause]:
        return [*self.clauses, *(Clause(function) for function in (self.when, self.assuming) if function)]


@dataclass(frozen=True, eq=False)
class Signature:
    """How a known finding is told: `predicate` is true of the step in which it happens."""

    finding: Finding
    predicate: Function
    # The properties that may be violated from then on.
    breaks: tuple[str, ...]
    # The actions in which it can happen. If there are none, all.
    on: tuple[Function, ...]
    # The name and the type of the predicate's parameter, if it happens to one member of a sort.
    member: tuple[str, type] | None

    def watches(self, action: Function) -> bool:
        return not self.on or action in self.on


class GoCode(NamedTuple):
    """The Go of an action or a property, for a binding that does not know it."""

    body: str
    # Each is a name, which may be empty, and a path.
    imports: tuple[tuple[str, str], ...]


class EarlierLayout(NamedTuple):
    """How a spec's state used to be written."""

    # From the state to a record of the fields that had another form, or are gone.
    view: Function
    # The fields that were not there.
    without: tuple[str, ...]


def _never(state: Record) -> bool:
    return False


# A probe that is violated exactly if the system is ever at rest.
NEVER_RESTS = Property("_never_rests", Kind.AT_REST, "", (Clause(_never),))


def guard_probes(properties: Iterable[Property]) -> dict[Function, Property]:
    """For each guard, a probe that has an example exactly if the guard is ever true."""
    guards = dict.fromkeys(known.guard for known in properties if known.guard)
    return {guard: Property(f"_guard_{n}", Kind.SOMETIMES, "", (Clause(guard),)) for n, guard in enumerate(guards)}


@dataclass(frozen=True)
class LockWarning:
    name: str
    locks: list[str]
    requests: list[str]
    # Whether a goroutine can wait for one of the locks for ever. None if the search did not settle it.
    deadlock_reachable: bool | None


class Narrator:
    """What can be said of a run in the model's own terms. A spec of plain actions has nothing to add."""

    # Whether each step's notes say which goroutine did what, so that a trace can have a column for each.
    has_lanes = False

    def ending(self, system: Any, state: Record, broken: str) -> list[str]:
        """Sentences about the last state of a trace that breaks this property."""
        return []

    def warnings(self, examples: Mapping[str, Record], holds: Mapping[str, bool]) -> list[LockWarning]:
        """From the probes, by name: the state that each one reached, and the verdicts that were settled."""
        return []


@dataclass(frozen=True, eq=False)
class Definition:
    name: str
    state: type[Record]
    summary: str
    sizes: Mapping[str, int]
    changes: Mapping[str, Change]
    revisions: Mapping[str, frozenset[str]]
    lifecycles: tuple[Lifecycle[Any, Any], ...]
    assumptions: tuple[str, ...]
    matrix: tuple[Change, ...] | None
    go_templates: Path | None
    site: Site | None
    # For an extension: the first spec in the line that it extends, for which the Go binding was written.
    base: "Definition | None" = None
    # As the user gave it, for a spec that is not installed.
    path: str | None = None
    picture: Callable[[Any], Mapping[str, Sequence[Box]]] | None = None
    # By the name of an action: the goroutine that takes it.
    lanes: Mapping[str, str] = field(default_factory=dict)
    # By the name of a size: what it counts or limits.
    size_summaries: Mapping[str, str] = field(default_factory=dict)
    # What sets up the first state, in turn.
    setups: tuple[Function, ...] = ()
    # The one of `setups` that is not inherited.
    own_initial: Function | None = None
    actions: Mapping[str, Action] = field(default_factory=dict)
    properties: Mapping[str, Property] = field(default_factory=dict)
    lemmas: Mapping[str, Property] = field(default_factory=dict)
    replacements: tuple[Replacement, ...] = ()
    # By "action" or "property", and its name.
    go_code: Mapping[tuple[str, str], GoCode] = field(default_factory=dict)
    # Checked in every run and never shown.
    probes: Mapping[str, Property] = field(default_factory=dict)
    findings: Mapping[str, Finding] = field(default_factory=dict)
    signatures: tuple[Signature, ...] = ()
    # For each signature, the field of the state that a step sets if the signature is true of it.
    marks: Mapping[Signature, str] = field(default_factory=dict)
    # Oldest first.
    earlier_layouts: tuple[EarlierLayout, ...] = ()
    # Why no proof is tried, if none is.
    obstacle: str | None = None
    # Printed with every run.
    notes: tuple[str, ...] = ()
    narrator: Narrator = field(default_factory=Narrator)
    # For a spec whose state and actions depend on the configuration: writes them into the definition.
    compiler: Callable[["Definition", Config], "Definition"] | None = None
    # In what a compiler wrote: the definition that it started from.
    compiled_from: "Definition | None" = None
    # For a spec with processes: adds their state and their steps to the definition.
    expander: Callable[["Definition", Config], "Definition"] | None = None
    # In what that wrote: the definition that it started from.
    expanded_from: "Definition | None" = None

    def __post_init__(self) -> None:
        for name in (known.name for known in fields(self)):
            if isinstance(value := getattr(self, name), dict):
                object.__setattr__(self, name, MappingProxyType(dict(value)))

    @property
    def default_revision(self) -> str:
        return next(iter(self.revisions))

    def instantiate(self, config: Config) -> "Definition":
        if self.expander:
            return self.expander(self.expanded_from or self, config)
        return self.compiler(self.compiled_from or self, config) if self.compiler else self

    def configure(
        self,
        revision: str | None = None,
        added: Iterable[str] = (),
        removed: Iterable[str] = (),
        sizes: Mapping[str, int] | None = None,
    ) -> Config:
        revision = revision or self.default_revision
        added, removed = tuple(added), tuple(removed)
        on = self.revisions[revision].union(added).difference(removed)
        changes = tuple(name for name in self.changes if name in on)
        return Config(revision, changes, {**self.sizes, **(sizes or {})}, added, removed, self.replacements)
