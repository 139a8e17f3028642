"""Keeps compiled code and z3's answers in the user's cache folder. Whatever goes wrong there only costs time."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

VARIABLE = "SHIMCHECK_CACHE"
MOST_BYTES = 256 << 20
_SUFFIX, _DIGEST_BYTES = ".shimcheck-code", 32


def folder() -> Path | None:
    given = os.environ.get(VARIABLE, "")
    if given.strip().lower() == "off":
        return None
    return Path(os.path.expanduser(given)) if given else user_cache_path("shimcheck")


def _digest(key: str, code: bytes) -> bytes:
    """With the key, so that an entry under another name is refused as a damaged one is."""
    return hashlib.sha256(key.encode() + code).digest()


def load(key: str) -> bytes | None:
    if (place := folder()) is None:
        return None
    with suppress(OSError), (place / f"{key}{_SUFFIX}").open("rb") as file:
        # It will be run or believed, so another user's is not trusted.
        if os.fstat(file.fileno()).st_uid == os.geteuid():
            digest, code = file.read(_DIGEST_BYTES), file.read()
            if digest == _digest(key, code):
                with suppress(OSError):
                    os.utime(file.fileno())
                return code
    return None


def store(key: str, code: bytes) -> None:
    if (place := folder()) is None:
        return
    with suppress(OSError):
        place.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Renamed when whole, so that runs can share the folder. One that is left behind is pruned like an entry.
        with tempfile.NamedTemporaryFile(dir=place, suffix=_SUFFIX, delete=False) as file:
            file.write(_digest(key, code) + code)
        os.replace(file.name, place / f"{key}{_SUFFIX}")
        _prune(place)


def _prune(place: Path) -> None:
    """Those that have gone unused for longest go first."""
    entries = [(entry.stat(), entry.path) for entry in os.scandir(place) if entry.name.endswith(_SUFFIX)]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > MOST_BYTES:
            os.unlink(path)
