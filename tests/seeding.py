"""Seeds a defect in a copy of the models, and runs `check` on the copy."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
_MAIN = "import sys; from checker.cli.main import main; sys.exit(main())"


def seed(folder, file, old, new):
    """Copy model/ and specs/ into `folder`, unless they are there, and replace the one `old` in `file`."""
    for package in ("model", "specs"):
        if not (folder / package).exists():
            shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
    source = (folder / file).read_text(encoding="utf-8")
    assert source.count(old) == 1, f"{file} has {old!r} {source.count(old)} times, not once"
    (folder / file).write_text(source.replace(old, new), encoding="utf-8")


def check_seeded(folder, *words):
    """The JSON run of one spec. A process of its own, so that the copy shadows the installed models."""
    environment = os.environ | {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", _MAIN, *map(str, words), "--format", "json"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1), done.stderr or done.stdout
    [run] = json.loads(done.stdout)["runs"]
    return run


def lengths(run):
    """The length of the shortest trace of each violated property in a JSON run."""
    return {entry["name"]: len(entry["trace"]) for entry in run["properties"] if entry["verdict"] == "violated"}
