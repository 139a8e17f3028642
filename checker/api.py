"""Running a check from Python, and from pytest."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, TypedDict, Unpack

from checker.language.config import Change
from checker.language.errors import UsageError
from checker.language.spec import Spec


class Flags(TypedDict, total=False):
    """As on the command line."""

    revision: str
    with_changes: Iterable[str | Change]
    without_changes: Iterable[str | Change]
    size: Mapping[str, int]
    properties: Iterable[str]
    depth: int
    engine: str
    symmetry: bool
    prove: bool
    only_new: bool
    reduce: bool
    first: bool
    verbose: bool


@dataclass(frozen=True)
class Result:
    # True if `check` would exit with 0.
    ok: bool
    # By property: "violated", "known", "holds-to-depth", "holds", "proven" or "inconclusive".
    verdicts: Mapping[str, str]
    # What `check` would print, and its one run under `--format json`.
    text: str
    json: Mapping[str, Any]


def verify(spec: Spec | str | PathLike[str], **flags: Unpack[Flags]) -> Result:
    """Check a spec, given as an object, an installed name or a file. A mistake raises CheckError."""
    from checker.loading import selection
    from checker.presentation import documents, run_text
    from checker.results.verdicts import Status, status_of
    from checker.runs import checking, guarding
    from checker.runs.exploring import Engine, Options, available_cores

    _check_flags(flags, [engine.value for engine in Engine])
    specs = [selection.checked(spec._definition)] if isinstance(spec, Spec) else selection.load(str(spec))
    if len(specs) > 1:
        raise UsageError(f"{spec} defines several specs. Import it, and pass one.")
    if specs[0].path is None and specs[0].site and specs[0].name not in selection.installed_names():
        specs = [replace(specs[0], path=specs[0].site.file)]  # so that the command under a trace can be pasted
    names = (_names(flags.get(key, ())) for key in ("with_changes", "without_changes", "properties"))
    added, removed, properties = names
    chosen = selection.Selection(flags.get("revision"), added, removed, flags.get("size", {}), properties)
    [system], _ = selection.configure(specs, chosen)
    options = Options(
        flags.get("depth"),
        Engine(flags.get("engine", "both")),
        flags.get("symmetry", True),
        available_cores(),
        reduce=flags.get("reduce", False),
        first=flags.get("first", False),
    )
    if flags.get("prove"):
        from checker.runs.proving import prove

        run = prove(system, options)
    elif flags.get("only_new"):
        [run] = guarding.check_only_new([system], options)
    else:
        run = checking.check(system, options)
    if run.interrupted:
        raise KeyboardInterrupt
    return Result(
        ok=status_of([run]) is Status.OK,
        verdicts={outcome.property.name: outcome.verdict.value for outcome in run.outcomes},
        text="\n".join(line.text for line in run_text.run_text(run, flags.get("verbose", False))),
        json=documents.runs_json([run], [])["runs"][0],
    )


def assert_holds(spec: Spec | str | PathLike[str], **flags: Unpack[Flags]) -> Result:
    """Fail a test, with the trace, unless every selected property holds. Inconclusive fails too."""
    __tracebackhide__ = True
    result = verify(spec, **flags)
    if not result.ok:
        raise AssertionError(result.text)
    return result


def _names(given: Any) -> list[str]:
    given = [given] if isinstance(given, str | Change) else given
    return [name.name if isinstance(name, Change) else name for name in given]


def _check_flags(flags: Flags, engines: list[str]) -> None:
    if unknown := sorted(set(flags) - set(Flags.__annotations__)):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    depth = flags.get("depth")
    for name, number in (("depth", 0 if depth is None else depth), *flags.get("size", {}).items()):
        if type(number) is not int or number < 0:
            raise UsageError(f"{name} must be a whole number, 0 or more, not {number!r}")
    if flags.get("engine", "both") not in engines:
        raise UsageError(f"engine must be one of {', '.join(engines)}")
    if flags.get("engine") == "z3" and depth is None:
        raise UsageError("the z3 engine needs a depth")
    if flags.get("prove") and flags.get("only_new"):
        raise UsageError("a proof sets no finding aside, so prove cannot go with only_new")
    if (flags.get("reduce") or flags.get("first")) and (flags.get("prove") or flags.get("engine") == "z3"):
        raise UsageError("reduce and first cannot go with prove or the z3 engine")
    if flags.get("prove") and depth is not None:
        raise UsageError("a proof covers every depth, so it takes none")
