"""What a set of walks covers of its model."""

import linecache
from collections.abc import Iterable, Iterator

from checker.language.definition import Action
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
    covered = sum(1 for action in actions if walks.taken[action] or action in walks.hurried)
    for sentence in (f"Actions covered: {covered} of {len(actions)}. {taken}.", *_remarks(walks)):
        yield from paragraph(sentence, 2, hanging=2)
    ending = ". The others may be rare, or only disable a step, or be impossible:" if missed else "."
    yield Line(f"  Branches covered: {len(walks.branches) - len(missed)} of {len(walks.branches)}{ending}")
    for branch in sorted(missed, key=lambda branch: (branch.file, branch.test.start, branch.is_true)):
        site = Site(branch.file, branch.test.start)
        yield Line(f"    {site.short} never {str(branch.is_true).lower()}: {linecache.getline(*site).strip()}")


def _remarks(walks: Walks) -> Iterator[str]:
    """On the actions that no random walk took as a step of its own."""
    actions, search = walks.system.actions, walks.search
    if search is None:
        return
    if walks.directed:
        yield f"Missed at random, and taken by a shortest walk: {_names(walks.directed)}."
    untaken = [action for action in actions if not walks.taken[action]]
    for action in untaken:
        if callers := walks.hurried.get(action):
            yield f"{action.name} is taken within {_names(caller for caller in actions if caller in callers)}."
    if idle := _names(action for action in untaken if action not in walks.hurried):
        states = count(search.states, "state")
        if search.doubt:
            yield f"Never taken: {idle}. Not reached in a search of {states}, which is partial: {search.doubt}."
        else:
            yield f"Never taken: {idle}. Never enabled at this size, by an exhaustive search of {states}."


def _names(actions: Iterable[Action]) -> str:
    return ", ".join(action.name for action in actions)
