"""The memory limits of Linux control groups, which is how containers and services are limited."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

# For each type of file system: the file with the limit, and the line of memory.stat that leaves out the page cache.
_NAMES = {"cgroup2": ("memory.max", "anon"), "cgroup": ("memory.limit_in_bytes", "total_rss")}


class Group(NamedTuple):
    limit: int
    # By all of its processes.
    used: int


def limited_groups(root: Path = Path("/")) -> Iterator[Group]:
    """Those with a limit among this process's groups and their ancestors. Other systems have none."""
    for kind, folder in _folders(root):
        limit_file, used_line = _NAMES[kind]
        if (limit := "".join(_lines(folder / limit_file))).isdigit():
            statistics = dict(line.partition(" ")[::2] for line in _lines(folder / "memory.stat"))
            yield Group(int(limit), int(statistics.get(used_line, 0)))


def _folders(root: Path) -> Iterator[tuple[str, Path]]:
    own = {}
    for line in _lines(root / "proc/self/cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _lines(root / "proc/self/mountinfo"):
        fields = line.split(" ")
        (shown, mount_point), (kind, _, options) = fields[3:5], fields[-3:]
        if kind in own and (kind == "cgroup2" or "memory" in options.split(",")):
            # A container often sees only its own part of the tree, mounted as if it were the whole.
            below = own[kind].relative_to(shown) if own[kind].is_relative_to(shown) else PurePosixPath()
            for part in (below, *below.parents):
                yield kind, root / mount_point.lstrip("/") / part


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return []
