"""A known defect, as data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields

from checker.language.errors import ModelError

# Worst first, and surest first.
SEVERITIES = ("critical", "major", "minor")
EVIDENCE = ("reproduced", "reported", "model", "refuted")


@dataclass(frozen=True, kw_only=True)
class Finding:
    """The texts may have `code` in backticks, and blank lines between paragraphs."""

    id: str
    title: str
    # What someone who runs the system sees.
    effect: str
    severity: str
    evidence: str
    spec: str
    property: str
    # Revisions.
    affects: Sequence[str] = ()
    tickets: Sequence[str] = ()
    # Go files, each with its functions.
    go: Sequence[str] = ()
    # The names of the changes that repair it.
    repair: Sequence[str] = ()
    # A `check` command that shows it.
    command: str | None = None
    # The command's trace, a line for each step: the action, its arguments and perhaps a `# remark`.
    steps: Sequence[str] = ()
    cause: str = ""
    # What it takes for this to happen in the real system.
    conditions: str = ""
    # What was run on the real code.
    tested: str = ""
    # The repair in words.
    remedy: str = ""

    def __post_init__(self) -> None:
        for known in fields(self):
            value = getattr(self, known.name)
            if known.default == ():
                if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
                    raise ModelError(
                        f"`{known.name}` of the finding {self.id} must be a list of strings, not {value!r}"
                    )
                object.__setattr__(self, known.name, tuple(value))
            elif not isinstance(value, str) and not value is known.default is None:
                raise ModelError(f"`{known.name}` of the finding {self.id} must be a string, not {value!r}")
        if not re.fullmatch(r"\w[\w.-]*", self.id, re.ASCII):
            raise ModelError(f"{self.id!r} cannot be the id of a finding", 'Use letters, digits, ".", "_" and "-".')
        for name, allowed in (("severity", SEVERITIES), ("evidence", EVIDENCE)):
            if getattr(self, name) not in allowed:
                raise ModelError(f"`{name}` of the finding {self.id} must be one of {', '.join(allowed)}")


def worst_first(finding: Finding) -> tuple[object, ...]:
    """A key to sort by. What is refuted comes last."""
    ranks = SEVERITIES.index(finding.severity), EVIDENCE.index(finding.evidence)
    return finding.evidence == "refuted", *ranks, len(finding.id), finding.id
