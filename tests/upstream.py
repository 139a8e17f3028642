"""Runs exports in a checkout of the shim, which is taken as it is."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from exporting import program


def shim_checkout():
    """For a fixture. The exports that a test adds are taken away again."""
    if not os.environ.get("SHIMCHECK_K8SHIM"):
        pytest.skip("SHIMCHECK_K8SHIM does not name a checkout of yunikorn-k8shim v1.9.0 that builds")
    folder = Path(os.environ["SHIMCHECK_K8SHIM"])
    before = set((folder / "pkg").rglob("*"))
    yield folder
    for path in sorted(set((folder / "pkg").rglob("*")) - before, reverse=True):
        path.rmdir() if path.is_dir() else path.unlink()


def run_together(checkout, commands):
    """Each test's verdict and output. One run links the package once."""
    words = [shlex.split(command) for command in commands]
    place = words[0].index("-run") + 1
    tests = [command[place] for command in words]
    line = [program("go"), *words[0][1:place], "|".join(tests), *words[0][place + 1 :]]
    offline = os.environ | {"GOPROXY": "off"}
    done = subprocess.run(line, cwd=checkout, env=offline, capture_output=True, text=True, check=False)
    found = [re.search(rf"^=== RUN +{test[1:-1]}\n(.*?)^--- (\w+)", done.stdout, re.S | re.M) for test in tests]
    assert all(found), done.stdout + done.stderr
    return [(match[2], match[1]) for match in found]
