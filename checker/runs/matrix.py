"""Properties against combinations of changes: which fix repairs what, and what it breaks."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from checker.language.definition import FIXED
from checker.language.errors import UsageError
from checker.language.system import System
from checker.results.verdicts import Run
from checker.runs.checking import check, run_each
from checker.runs.exploring import Engine, Options

MAX_VARIED = 6


@dataclass(frozen=True)
class Matrix:
    base: System
    varied: Sequence[str]
    runs: Sequence[Run]

    def is_on(self, run: Run, change: str) -> bool:
        return change in run.system.config.changes

    def revision_of(self, run: Run) -> str:
        """The revision that has exactly these changes, if there is one."""
        revisions = self.base.spec.revisions.items()
        return next((name for name, on in revisions if on == set(run.system.config.changes)), "")


def default_varied(system: System) -> list[str]:
    spec = system.spec
    if spec.matrix is not None:
        return [change.name for change in spec.matrix]
    first = next(iter(spec.revisions.values()))
    return [name for name in spec.changes if name in spec.revisions[FIXED] - first][:MAX_VARIED]


def matrix(base: System, varied: Sequence[str], options: Options, done: Sequence[Run] = ()) -> Matrix:
    """Every combination of the varied changes, with the others as in `base`. Runs that are `done` are reused."""
    if len(varied) > MAX_VARIED:
        raise UsageError(f"a matrix varies at most {MAX_VARIED} changes, not {len(varied)}")
    others = set(base.config.changes).difference(varied)
    combinations = (chosen for count in range(len(varied) + 1) for chosen in itertools.combinations(varied, count))
    systems = [base.with_changes(others.union(chosen)) for chosen in combinations]
    known = {run.system.config.changes: run for run in done}
    options = replace(options, engine=Engine.EXPLORE)
    return Matrix(
        base, varied, run_each(systems, lambda system: known.get(system.config.changes) or check(system, options))
    )
