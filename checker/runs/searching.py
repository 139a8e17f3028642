"""Starts the kind of search that the options ask for: plain, with a checkpoint, or on a cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from checker.engines.native.program import Program
from checker.engines.native.search import Search
from checker.language.system import System

if TYPE_CHECKING:
    from checker.runs.exploring import Options


@contextmanager
def searched(
    system: System,
    program: Program,
    options: "Options",
    reduced: bool = True,
    kind: str = "",
    enough: int | None = None,
) -> Iterator[Search]:
    """A search that has run. `kind` tells the checkpoints of one spec's searches apart. `enough` is for `run`."""
    with closing(_new_search(system, program, options, reduced, kind)) as search:
        search.run(partial(options.on_progress, system.spec.name), enough)
        yield search


def _new_search(system: System, program: Program, options: "Options", reduced: bool, kind: str) -> Search:
    arguments = program, system.starts, len(system.moves), options.limits(system), reduced
    if not (options.checkpoint or options.cluster):
        return Search(*arguments)
    # A plain check need not wait for numpy, and may lack Dask.
    from checker.engines.checkpoints.search import SavedSearch, Saving

    name = ".".join(filter(None, (system.spec.name, kind)))
    saving = Saving(options.checkpoint / name, _configuration(system)) if options.checkpoint else None
    if options.cluster is None:
        return SavedSearch(*arguments, saving)
    from checker.engines.cluster.search import ClusterSearch

    return ClusterSearch(*arguments, saving, options.cluster)


def _configuration(system: System) -> str:
    config = system.config
    changes = [*(f"with {name}" for name in config.added), *(f"without {name}" for name in config.removed)]
    sizes = ", ".join(f"{name}={number}" for name, number in config.sizes.items())
    return " ".join([system.spec.name, "on", config.revision, *changes, *([f"({sizes})"] if sizes else [])])
