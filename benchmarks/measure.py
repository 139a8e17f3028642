"""Times whole processes."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
OURS = Path(sys.executable).with_name("check")


class Measurement(NamedTuple):
    seconds: float
    megabytes: int
    status: int
    output: str

    @property
    def run(self) -> dict[str, Any]:
        """The first run of a `check --format json`."""
        run: dict[str, Any] = json.loads(self.output)["runs"][0]
        return run


def measure(command: Sequence[str], folder: Path = ROOT) -> Measurement:
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    return Measurement(
        time.perf_counter() - started, usage.ru_maxrss // 1024, os.waitstatus_to_exitcode(status), output
    )


def check(flags: str, repeats: int = 1, program: Path = OURS, cached: bool = True) -> Measurement:
    """The median of some runs. If `cached`, each is a second run: it finds the code that an earlier one compiled."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SHIMCHECK_CACHE"] = folder if cached else "off"
        runs = [measure([str(program), *flags.split()]) for _ in range(repeats + cached)][cached:]
    if failed := [run.status for run in runs if run.status not in (0, 1)]:
        sys.exit(f"`check {flags}` ended with status {failed[0]}")
    median = statistics.median_low(run.seconds for run in runs)
    return next(run for run in runs if run.seconds == median)
