"""What a set of walks covers of its model."""

import linecache
from collections.abc import Iterator

from checker.language.errors import Site
from checker.presentation.text import Line, paragraph
from checker.presentation.wording import configuration_text, count
from checker.runs.walking import Walks


def coverage_text(walks: Walks) -> Iterator[Line]:
    actions, missed = walks.system.actions, walks.branches - walks.covered
    steps, runs = count(len(walks.strides), "step"), count(walks.strides[-1].walk + 1, "run")
    yield Line(configuration_text(walks.system))
    yield Line(f"  {steps} in {runs} from the initial state, over {count(walks.transitions, 'different transition')}.")
    taken = ", ".join(f"{action.name} ×{walks.taken[action]:,}" for action in actions if walks.taken[action])
    yield from paragraph(f"Actions covered: {len(walks.taken)} of {len(actions)}. {taken}.", 2, hanging=2)
    if idle := [action.name for action in actions if not walks.taken[action]]:
        yield from paragraph(f"Never taken: {', '.join(idle)}.", 2, hanging=2)
    ending = ". The others may be rare, or only disable a step, or be impossible:" if missed else "."
    yield Line(f"  Branches covered: {len(walks.branches) - len(missed)} of {len(walks.branches)}{ending}")
    for branch in sorted(missed, key=lambda branch: (branch.file, branch.test.start, branch.is_true)):
        site = Site(branch.file, branch.test.start)
        yield Line(f"    {site.short} never {str(branch.is_true).lower()}: {linecache.getline(*site).strip()}")
