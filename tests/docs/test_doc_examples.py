"""Follows the tutorial, the how-to and the API page as a reader would, straight from the Markdown."""

import os
import re
import shlex
import subprocess
import sys

import pytest
from seeding import ROOT

_CHECK = ["-c", "from checker.cli.main import script; script()"]


def run(folder, command):
    program, *words = shlex.split(command)
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1", "PYTEST_ADDOPTS": ""}
    line = [sys.executable, *{"check": _CHECK, "python": []}[program], *words]
    done = subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def matches(shown, printed):
    """`...` stands for any lines, and times may differ."""
    shown, printed = (re.sub(r"\b\d+(\.\d+)? ?m?s\b", "TIME", text) for text in (shown, printed))
    pattern = "".join("(?:.*\n)*" if line == "..." else re.escape(line) + "\n" for line in shown.splitlines())
    return re.fullmatch(pattern, printed) is not None


def follow(page, folder, edit):
    """A code block belongs to the last file that the text before it names. Returns how many commands ran."""
    commands = 0
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    for prose, kind, block in re.findall(r"(.*?)^```(\w+)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE):
        if kind == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
                printed = run(folder, command)
                assert matches(shown, printed), f"{page}: `{command}` prints:\n{printed}"
                commands += 1
            continue
        file = re.findall(r"`([\w/]+\.py)`", prose)[-1]
        if kind == "python":
            with (folder / file).open("a", encoding="utf-8") as source:
                source.write(block + "\n\n")
        else:
            lines = block.splitlines(keepends=True)
            edit(folder, file, *("".join(line[1:] for line in lines if line[0] != other) for other in "+-"))
    return commands


def replace(folder, file, old, new):
    (folder / file).write_text((folder / file).read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def test_the_tutorial_and_then_the_api_page(tmp_path):
    assert follow("tutorial.md", tmp_path, replace) == 4
    assert follow("api.md", tmp_path, replace) == 1


@pytest.mark.slow
def test_the_how_to(tmp_path):
    assert follow("try-a-fix.md", tmp_path, replace) == 7


def test_other_output_does_not_match():
    assert matches("a\n...\nc in 1.5 s\n", "a\nb\nc in 12 s\n")
    assert not matches("a\n...\n1 holds\n", "a\nb\n1 violated\n")
    assert not matches("a\n", "a\nb\n")
