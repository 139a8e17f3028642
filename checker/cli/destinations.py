"""Where an export goes. A place is checked before the work as well as after it, so that a mistake costs no time."""

import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from checker.cli import output
from checker.language.errors import UsageError
from checker.presentation.go_tests import Bundle
from checker.presentation.rendering import MARK, MARK_WITHIN
from checker.presentation.text import Line


def command_of(arguments: Namespace) -> str:
    return shlex.join(["check", *arguments.words])


def file_at(path: Path | None) -> Callable[[str], None]:
    """Without a path, standard output."""
    if path is None:
        return lambda content: output.show(map(Line, content.removesuffix("\n").split("\n")))
    _require_free([path])
    return lambda content: write_all({path: content})


def checkout_at(folder: Path | None, spec: str) -> Callable[[Bundle], None]:
    if folder is None or folder.suffix == ".go" or os.path.isfile(folder):
        raise UsageError(f"the Go test of {spec} is several files. Give --out DIR: a checkout, or an empty folder.")

    def write(bundle: Bundle) -> None:
        write_all({folder / path: content for path, content in bundle.files.items()})
        print(f"Run this in {folder}:", file=sys.stderr, flush=True)
        output.show([Line(bundle.command)])

    return write


def write_all(files: Mapping[Path, str]) -> None:
    _require_free(files)
    for path in files:
        output.make_folder(path.parent)
    output.write_files(files)
    for path in files:
        print(f"Wrote {path}", file=sys.stderr)


def _require_free(paths: Iterable[Path]) -> None:
    for path in paths:
        output.require_ours([path], MARK, MARK_WITHIN)
        if blocker := next((parent for parent in path.parents if os.path.isfile(parent)), None):
            raise UsageError(f"cannot write {path}: {blocker} is a file, not a folder")
