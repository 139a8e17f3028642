"""The known defects, by id. Each is written once, in the TOML file that is named for it."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from checker import Finding


class _Findings(Mapping[str, Finding]):
    """A file is read when it is first asked for, since a spec needs few of them."""

    def __init__(self, folder: Path) -> None:
        self._files = {file.stem: file for file in sorted(folder.glob("*.toml"))}
        self._read: dict[str, Finding] = {}

    def __getitem__(self, name: str) -> Finding:
        if name not in self._read:
            self._read[name] = Finding(id=name, **tomllib.loads(self._files[name].read_text(encoding="utf-8-sig")))
        return self._read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


FINDINGS = _Findings(Path(__file__).parent)
