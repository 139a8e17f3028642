"""From flags to specs, systems and options."""

import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from checker.cli import output
from checker.language.definition import Definition
from checker.language.errors import UsageError, printable
from checker.language.system import System
from checker.loading import selection
from checker.loading.selection import Selection, Skipped
from checker.runs.exploring import Engine, Options, available_cores
from checker.traces.trace_file import TraceFile

if TYPE_CHECKING:
    from checker.engines.cluster.connection import Cluster


def load_specs(arguments: Namespace, default: Callable[[], list[str]]) -> list[Definition]:
    words = [*(selection.installed_names() if arguments.all else ()), *arguments.spec] or default()
    specs: dict[str, Definition] = {}
    for spec in (spec for word in dict.fromkeys(words) for spec in selection.load(word)):
        known = specs.setdefault(spec.name, spec)
        if known is not spec and (known.site != spec.site or (known.path and spec.path)):
            raise UsageError(f"two of the selected specs are named {spec.name}")
        # A file that adds to an installed spec stands in for it.
        specs[spec.name] = spec if spec.path else known
    if arguments.command not in ("check", "prove"):  # those print the notes with each run
        for remark in dict.fromkeys(remark for spec in specs.values() for remark in spec.notes):
            print(f"note: {printable(remark)}", file=sys.stderr)
    return list(specs.values())


def _selection(arguments: Namespace) -> Selection:
    sizes: dict[str, int] = {}
    for name, number in arguments.size:
        if sizes.setdefault(name, number) != number:
            raise UsageError(f"the size {name} is given as both {sizes[name]} and {number}")
    return Selection(arguments.revision, arguments.added, arguments.removed, sizes, arguments.properties)


def systems(arguments: Namespace) -> tuple[list[System], list[Skipped]]:
    return selection.configure(load_specs(arguments, selection.default_names), _selection(arguments))


@contextmanager
def options(arguments: Namespace) -> Iterator[Options]:
    if arguments.engine == "z3" and arguments.depth is None:
        raise UsageError("--engine z3 needs --depth")
    deadline = None if arguments.timeout is None else time.monotonic() + arguments.timeout
    workers = arguments.workers or available_cores()
    with _cluster(arguments, workers) as cluster, output.progress_display() as on_progress:
        engine, symmetry = Engine(arguments.engine), not arguments.no_symmetry
        yield Options(
            arguments.depth,
            engine,
            symmetry,
            workers,
            arguments.max_memory,
            on_progress,
            deadline,
            arguments.stats,
            reduce=arguments.reduce,
            first=arguments.first,
            checkpoint=arguments.checkpoint,
            cluster=cluster,
        )


def _cluster(arguments: Namespace, workers: int) -> "AbstractContextManager[Cluster | None]":
    if arguments.cluster is None:
        return nullcontext()
    try:
        from checker.engines.cluster.connection import connected
    except ImportError as error:
        raise UsageError(
            f'--cluster needs Dask ({error}). In a clone of shimcheck, run: pip install ".[cluster]"'
        ) from None
    return connected(arguments.cluster, workers, arguments.max_memory)


def open_trace(arguments: Namespace) -> tuple[TraceFile, System]:
    file = TraceFile(arguments.trace)
    specs = load_specs(arguments, list)
    if len(specs) > 1:
        specs = [spec for spec in specs if spec.name == file.spec_name]
        if not specs:
            raise UsageError(f"several specs are selected, and none is {file.spec_name}, which the trace names")
    return file, file.system(specs[0] if specs else None, _selection(arguments))
