"""Breadth-first search in native code."""

import sys

from checker.language.errors import UsageError

if sys.platform == "win32":
    raise UsageError("shimcheck runs on Linux and macOS. On Windows, install and run it inside WSL.")
