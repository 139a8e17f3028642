"""Writes to the terminal and to files."""

import json
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from checker.cli.streams import escaped, write_with_controls
from checker.engines.native.memory import used_bytes
from checker.engines.native.search import Progress
from checker.language.errors import UsageError, printable
from checker.presentation.text import Line

_PROGRESS_INTERVAL = 0.25
_BAR_WIDTH = 10


def show(lines: Iterable[Line]) -> None:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        sys.stdout.writelines(f"{line.text}\n" for line in lines)
        return
    from rich.console import Console

    console = Console()
    with console.capture() as styled:
        for line in lines:
            console.out(escaped(line.text), style=line.style, highlight=False)
    write_with_controls(sys.stdout, styled.get())


def show_json(document: object) -> None:
    print(json.dumps(document))


@contextmanager
def progress_display() -> Iterator[Callable[[str, Progress], None]]:
    """One line on standard error that rewrites itself, if that is a terminal."""
    shown = time.monotonic()
    width = transitions = 0

    def update(name: str, progress: Progress) -> None:
        nonlocal shown, width, transitions
        if (now := time.monotonic()) - shown >= _PROGRESS_INTERVAL:
            rate = max(progress.transitions - transitions, 0) / (now - shown) / 1e6
            text = f"{printable(name)}: depth {progress.depth}, {progress.states:,} states, {rate:.1f}M transitions/s"
            if progress.by_sets:
                text = (
                    f"{printable(name)}: by sets, {progress.depth} steps of the environment, {progress.states:,} states"
                )
            if progress.memory:
                text = _cluster_progress(printable(name), progress)
            else:
                text = f"{text}, {used_bytes() >> 20:,} MiB"
            # A line that wraps could not be rewritten.
            text = text[: shutil.get_terminal_size().columns - 1].ljust(width)
            write_with_controls(sys.stderr, f"\r{text}")
            shown, width, transitions = now, len(text), progress.transitions

    try:
        yield update if sys.stderr.isatty() else lambda name, progress: None
    finally:
        if width:
            write_with_controls(sys.stderr, f"\r{' ' * (width + 2)}\r")


def _cluster_progress(name: str, progress: Progress) -> str:
    bar = ("#" * round(progress.done * _BAR_WIDTH)).ljust(_BAR_WIDTH, ".")
    memory = " ".join(f"{used >> 20:,}" for used in progress.memory)
    return f"{name}: depth {progress.depth} [{bar}] {progress.states:,} states, MiB by worker: {memory}"


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "a file has that name" if isinstance(error, FileExistsError) else error.strerror
        raise UsageError(f"cannot make the folder {folder}: {cause}") from None


def require_ours(paths: Iterable[Path], mark: str, within: int) -> None:
    """Refuse to go on if a path is taken by something that does not say near its start that we wrote it."""
    for path in filter(os.path.lexists, paths):
        try:
            # Only a plain file is opened: reading a pipe would wait for ever.
            if is_ours := stat.S_ISREG(path.lstat().st_mode):
                with path.open("rb") as file:
                    is_ours = mark.encode() in file.read(within)
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None
        if not is_ours:
            raise UsageError(f"{path} exists and shimcheck did not write it. Move it, or choose another --out.")


def write_files(files: Mapping[Path, str]) -> None:
    """Each file is written beside its place and moved there only when all are whole."""
    drafts = {path: path.with_name(f".shimcheck-{os.urandom(8).hex()}.tmp") for path in files}
    try:
        for path, text in files.items():
            drafts[path].write_text(text, encoding="utf-8", errors="replace", newline="\n")
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()
