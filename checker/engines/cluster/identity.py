"""Which shimcheck this is. A client and its workers must be the same."""

import hashlib
from importlib.metadata import version
from pathlib import Path


def identity() -> str:
    """With a digest of the engines' source, since a clone keeps its version number while it changes."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_text(encoding="utf-8").encode())
    return f"{version('shimcheck')} (source {digest.hexdigest()[:12]})"
