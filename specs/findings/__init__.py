"""The known defects, by id. Each is written once, in the TOML file that is named for it."""

import tomllib
from pathlib import Path

from checker import Finding

FINDINGS = {
    file.stem: Finding(id=file.stem, **tomllib.loads(file.read_text(encoding="utf-8-sig")))
    for file in sorted(Path(__file__).parent.glob("*.toml"))
}
