"""The files of a checkpoint. docs/checkpoints.md gives the format."""

import fcntl
import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from checker.engines.native.program import Packed
from checker.language.errors import UsageError

FORMAT = 1
_READ_STATES = 1 << 18


class Part(NamedTuple):
    """A file of states, by its name in the folder."""

    file: str
    states: int
    sha256: str


class Level(NamedTuple):
    """The states at a depth, and what else came of expanding the level before."""

    depth: int
    parts: list[Part]
    # Since the start of the search.
    transitions: int
    # By the slot of the report, for what happened for the first time: a state of the level before at which it did.
    firsts: dict[int, Packed]


def part_name(depth: int, share: int) -> str:
    return f"level-{depth:06}.{share}.states"


def write_part(path: Path, blocks: Iterable[bytes], words: int) -> Part:
    digest, size = hashlib.sha256(), 0
    with path.open("wb") as file:
        for block in blocks:
            digest.update(block)
            size += file.write(block)
    return Part(path.name, size // (8 * words), digest.hexdigest())


def read_part(path: Path, words: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(_READ_STATES * 8 * words):
            yield block


def _checksum(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()


class Checkpoint:
    """One search's folder, which is locked while it is open."""

    def __init__(self, folder: Path, digest: str, configuration: str) -> None:
        self.folder, self._digest, self._configuration = folder.absolute(), digest, configuration
        self.lock_path = self.folder / "lock"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock = self.lock_path.open("ab")
        except OSError as error:
            cause = "a file has that name" if isinstance(error, FileExistsError) else error.strerror
            raise UsageError(f"cannot use the checkpoint {folder}: {cause}") from None
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise UsageError(f"another run is using the checkpoint {folder}") from None
        try:
            self._levels = {level.depth: level for path in self._records() if (level := self._read(path))}
        except UsageError:
            self.close()
            raise
        # Why the levels end before the files do.
        self.damage = ""

    def close(self) -> None:
        self._lock.close()

    def _records(self) -> list[Path]:
        return sorted(self.folder.glob("level-*.json"))

    def _record(self, depth: int) -> Path:
        return self.folder / f"level-{depth:06}.json"

    def _read(self, path: Path) -> Level | None:
        """None if it is damaged."""
        try:
            record = json.loads(path.read_text(encoding="utf-8-sig"))
            version = record["format"]
        except (OSError, ValueError, TypeError, KeyError):
            return None
        if version != FORMAT:
            raise UsageError(f"{path} has checkpoint format {version!r}, and this shimcheck reads format {FORMAT}")
        if record.pop("sha256", None) != _checksum(record) or path != self._record(record["depth"]):
            return None
        if record["model"] != self._digest:
            saved = record["configuration"]
            what = "the same configuration" if saved == self._configuration else saved
            raise UsageError(
                f"the checkpoint {self.folder} is of another model: it was saved for {what}. The model's code, the "
                "properties, --only-new, --reduce and symmetry must be the same too. "
                "Choose another folder, or delete this one."
            )
        firsts = {int(slot): tuple(state) for slot, state in record["firsts"].items()}
        return Level(record["depth"], [Part(**part) for part in record["parts"]], record["transitions"], firsts)

    @property
    def has_levels(self) -> bool:
        return 1 in self._levels

    def level(self, depth: int) -> Level | None:
        """Only if it is whole. Once one is not, the later ones are forgotten."""
        level = self._levels.get(depth)
        broken = next((part.file for part in level.parts if not self._is_whole(part)), None) if level else None
        if level and not broken:
            return level
        if not self.damage and (broken or any(path >= self._record(depth) for path in self._records())):
            self.damage = f"{self.folder / (broken or self._record(depth))} is missing, cut off or damaged"
        self._levels.clear()
        return None

    def _is_whole(self, part: Part) -> bool:
        try:
            with (self.folder / part.file).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == part.sha256
        except OSError:
            return False

    def clear_from(self, depth: int) -> None:
        """Removes what an earlier run has left of this level and of later ones."""
        for path in (*self._records(), *self.folder.glob("level-*.states")):
            if path.name >= f"level-{depth:06}":
                path.unlink()

    def save(self, level: Level) -> None:
        """After its parts, so that a level without this record is only unfinished."""
        record = {
            "format": FORMAT,
            "model": self._digest,
            "configuration": self._configuration,
            "depth": level.depth,
            "parts": [part._asdict() for part in level.parts],
            "transitions": level.transitions,
            "firsts": {str(slot): list(state) for slot, state in level.firsts.items()},
        }
        draft = self.folder / "draft"
        draft.write_text(json.dumps(record | {"sha256": _checksum(record)}) + "\n", encoding="utf-8")
        draft.replace(self._record(level.depth))
