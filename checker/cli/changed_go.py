"""`check list --go`."""

import sys
from argparse import Namespace

from checker.cli import output, selecting
from checker.correspondence.atlas import Atlas
from checker.correspondence.changed import changed_files, paths_in
from checker.language.errors import UsageError
from checker.loading import selection
from checker.presentation import changed_text
from checker.results.verdicts import Status


def list_models(arguments: Namespace) -> Status:
    paths = paths_in(_standard_input() if word == "-" else word for word in arguments.go)
    atlas = Atlas(selecting.load_specs(arguments, selection.installed_names))
    changed = list(changed_files(paths, atlas))
    if arguments.format == "json":
        output.show_json(changed_text.changed_json(changed, atlas))
    else:
        output.show(changed_text.changed_text(changed, atlas))
    return Status.OK


def _standard_input() -> str:
    try:
        data = sys.stdin.buffer.read()
    except (OSError, AttributeError, ValueError):  # it is closed
        raise UsageError("--go -: cannot read standard input") from None
    # PowerShell's `>` writes UTF-16.
    return data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8", "replace")
