"""Keeps z3's answers in the cache folder. The explorer's result is compared with one on every run."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from checker.engines.native import code_cache
from checker.ir.fingerprint import fingerprint
from checker.ir.nodes import Model
from checker.language.shapes import Domain

_CHECKER = Path(__file__).parents[1]


class Opinion(NamedTuple):
    # How deep z3 was to search in the end, and how deep it got.
    depth: int
    covered_depth: int
    # Of the shortest counterexamples, by the property's name.
    lengths: dict[str, int]
    meets_error: bool
    leaves_bound: bool


def key_of(model: Model, symmetric: Sequence[Domain], depth: int, effort: int) -> str | None:
    """Of all that the answer depends on. None if it is not to be kept."""
    if code_cache.folder() is None:
        return None
    try:
        inputs = fingerprint(model, symmetric), depth, effort, _programs()
    except (OSError, RecursionError):
        return None
    return f"{hashlib.sha256(repr(inputs).encode()).hexdigest()}-z3"


def recall(key: str) -> Opinion | None:
    entry = code_cache.load(key)
    return Opinion(*json.loads(entry)) if entry else None


def keep(key: str, opinion: Opinion) -> None:
    code_cache.store(key, json.dumps(opinion).encode())


@cache
def _programs() -> str:
    """The checker's source, and which z3 is installed. To ask z3 for its version would load it."""
    digest = hashlib.sha256()
    for path in _files(str(_CHECKER)):
        if path.endswith(".py"):
            with open(path, "rb", buffering=0) as file:
                digest.update(file.read() + b"\0")
    z3 = find_spec("z3")
    if z3 is None or z3.origin is None:
        raise FileNotFoundError
    for path in _files(os.path.dirname(z3.origin)):
        status = os.stat(path)
        digest.update(repr((path, status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()


def _files(folder: str) -> Iterator[str]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if not entry.is_dir():
            yield entry.path
        elif entry.name != "__pycache__":
            yield from _files(entry.path)
