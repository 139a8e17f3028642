"""What each command does."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module

from checker.cli import output, selecting
from checker.language.errors import UsageError
from checker.language.records import Record
from checker.language.system import Step, System
from checker.loading import selection
from checker.loading.selection import Skipped
from checker.presentation import documents, matrix_text, replay_text, run_text, specs_text, text
from checker.results.verdicts import Run, Status, Verdict, report_status, status_of
from checker.runs.checking import check_all, run_each
from checker.runs.exploring import Options
from checker.runs.guarding import check_only_new
from checker.runs.matrix import default_varied, matrix
from checker.runs.simulating import simulate
from checker.traces import trace_file
from checker.traces.replay import replay


def _verify(arguments: Namespace, verify: Callable[[Sequence[System], Options], list[Run]]) -> Status:
    systems, skipped = selecting.systems(arguments)
    if arguments.out:
        output.make_folder(arguments.out)
    with selecting.options(arguments) as options:
        runs = verify(systems, options)
    why = "interrupted" if status_of(runs) is Status.INTERRUPTED else "--first stopped at a violation"
    skipped += [Skipped(system.spec.name, why) for system in systems[len(runs) :]]
    if arguments.out:
        output.write_files({arguments.out / name: content for run in runs for name, content in _files(run)})
    if arguments.format == "json":
        output.show_json(documents.runs_json(runs, skipped))
    elif arguments.format == "junit":
        from checker.presentation.junit import junit_xml  # other formats need not wait for the XML library

        print(junit_xml(runs, skipped))
    else:
        output.show(run_text.runs_text(runs, skipped, arguments.verbose))
    return status_of(runs)


def _files(run: Run) -> Iterator[tuple[str, str]]:
    name = run.system.spec.name
    if run.induction and run.induction.certificate:
        yield f"{name}.smt2", run.induction.certificate
    for outcome in run.outcomes:
        if outcome.trace and outcome.verdict is Verdict.VIOLATED:
            yield (
                f"{name}.{outcome.property.name}.jsonl",
                trace_file.text_of(run.system, outcome.trace, outcome.property.name),
            )


def _check(arguments: Namespace) -> Status:
    for flag in ("reduce", "first", "checkpoint", "cluster"):
        if getattr(arguments, flag) and (arguments.simulate or arguments.engine == "z3"):
            raise UsageError(f"--{flag} cannot go with --simulate or --engine z3")
    if not arguments.simulate:
        if arguments.seed is not None or arguments.steps is not None:
            raise UsageError("--seed and --steps go with --simulate")
        return _verify(arguments, check_only_new if arguments.only_new else check_all)
    if arguments.engine == "z3" or arguments.depth == 0 or arguments.only_new:
        raise UsageError("--simulate cannot go with --engine z3, --depth 0 or --only-new")
    walk = partial(simulate, seed=arguments.seed or 0, steps=arguments.steps or 100_000)
    return _verify(arguments, lambda systems, options: run_each(systems, partial(walk, options=options)))


def _prove(arguments: Namespace) -> Status:
    from checker.runs.proving import prove

    chosen = partial(prove, within_bounds=arguments.within_bounds)
    return _verify(arguments, lambda systems, options: run_each(systems, partial(chosen, options=options)))


def _matrix(arguments: Namespace) -> Status:
    systems, skipped = selecting.systems(arguments)
    selection.require_known("change", arguments.vary, [system.spec.changes for system in systems])
    matrices, status = [], Status.OK
    with selecting.options(arguments) as options:
        for system in systems:
            varied = selection.among(arguments.vary, system.spec.changes) if arguments.vary else default_varied(system)
            matrices.append(matrix(system, varied, options))
            status = max(status, report_status(matrices[-1].runs))
    if arguments.format == "json":
        output.show_json(documents.runs_json([run for known in matrices for run in known.runs], skipped))
    else:
        tables = (line for known in matrices for line in matrix_text.matrix_text(known))
        output.show([*tables, *text.skipped_text(skipped)])
    return status


def _list(arguments: Namespace) -> Status:
    if arguments.go is not None:
        return _loaded_late("changed_go", "list_models")(arguments)
    specs = selecting.load_specs(arguments, selection.installed_names)
    if arguments.format == "json":
        output.show_json(documents.specs_json(specs))
    elif arguments.verbose or (arguments.spec and not arguments.all):
        output.show(specs_text.specs_text(specs))
    else:
        output.show(specs_text.overview_text(specs))
    return Status.OK


def _replay(arguments: Namespace) -> Status:
    file, system = selecting.open_trace(arguments)
    steps: list[list[text.Line]] = []
    last: Record | None = None

    def describe(before: Record, step: Step) -> None:
        nonlocal last
        last = step.state
        if arguments.format == "text":
            steps.append(list(text.step_text(system, len(steps) + 1, before, step)))

    result = replay(system, file.entries(system, not arguments.actions_only), describe, file.loop, file.start(system))
    if arguments.format == "json":
        output.show_json(documents.replay_json(result))
    else:
        output.show(replay_text.replay_text(result, steps, last, not arguments.actions_only))
    return result.status


def _loaded_late(module: str, name: str) -> Callable[[Namespace], Status]:
    """These need Jinja2 and numpy, which a plain check should not wait for."""
    return lambda arguments: getattr(import_module(f"checker.cli.{module}"), name)(arguments)


COMMANDS: dict[str, Callable[[Namespace], Status]] = {
    "check": _check,
    "list": _list,
    "findings": _loaded_late("findings", "show_findings"),
    "replay": _replay,
    "prove": _prove,
    "matrix": _matrix,
    "docs": _loaded_late("writing", "write_docs"),
    "report": _loaded_late("writing", "write_report"),
    "export": _loaded_late("exporting", "export"),
    "conformance": _loaded_late("exporting", "write_conformance"),
}
