"""Everything that can be said of a spec: the strongest verdicts on each revision, and the fix matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

from checker.language.system import System
from checker.results.verdicts import Run
from checker.runs.checking import check_all, run_each
from checker.runs.exploring import Options
from checker.runs.matrix import Matrix, default_varied, matrix
from checker.runs.proving import prove


@dataclass(frozen=True)
class Survey:
    base: System
    revisions: Sequence[Run]
    matrix: Matrix | None

    @property
    def runs(self) -> list[Run]:
        return [*self.revisions, *(self.matrix.runs if self.matrix else ())]


def survey(base: System, options: Options, every_revision: bool, proving: bool) -> Survey:
    """Raises KeyboardInterrupt rather than return part of one."""
    spec, config, names = base.spec, base.config, [checked.name for checked in base.properties]
    revisions = spec.revisions if every_revision else [config.revision]
    systems = [
        System(spec, spec.configure(name, config.added, config.removed, config.sizes), names) for name in revisions
    ]
    runs = run_each(systems, lambda system: prove(system, options)) if proving else check_all(systems, options)
    varied = default_varied(base)
    is_wanted = varied and not runs[-1].interrupted
    result = Survey(base, runs, matrix(base, varied, options, runs) if is_wanted else None)
    if any(run.interrupted for run in result.runs):
        raise KeyboardInterrupt
    return result
