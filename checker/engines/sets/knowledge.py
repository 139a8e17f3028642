"""The cases of each move and property, learnt from the states that a search meets."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from checker.engines.sets.cases import Case, Cases, Event, assignments
from checker.engines.sets.rules import Rules
from checker.engines.sets.spelling import Spelling, State
from checker.engines.sets.store import Diagram, Store
from checker.ir.nodes import Model
from checker.language.definition import Action, Kind, Property
from checker.language.errors import InternalError

_MOST_EXAMPLES = 1_500


@dataclass(eq=False)
class Subject:
    """A move, or a property of states with its arguments."""

    owner: Action | Property
    case_of: Callable[[State], Case]
    cases: list[Case] = field(default_factory=list)
    # The states that its first cases were learnt from, for the audit.
    examples: list[State] = field(default_factory=list)

    @property
    def is_about_rest(self) -> bool:
        return isinstance(self.owner, Property) and self.owner.kind is Kind.AT_REST


def subjects_of(model: Model) -> list[Subject]:
    """Moves come first, with their own numbers."""
    cases = Cases(model)
    moves = [
        Subject(action, partial(cases.of_move, action, arguments))
        for action, routine in model.actions.items()
        for arguments in assignments(routine)
    ]
    return moves + [
        Subject(check.property, partial(cases.of_property, check, arguments))
        for check in model.checks
        if check.property.kind is not Kind.STEP and not check.property.kind.needs_graph
        for arguments in assignments(check.routine)
    ]


class Knowledge:
    """The cases as guards and rules, in one spelling. It is exact for the states that it has learnt from."""

    def __init__(self, store: Store, spelling: Spelling, subjects: list[Subject]) -> None:
        self._spelling, self._rules, self._chance = spelling, Rules(store, spelling), random.Random(0)

        def empty() -> Diagram:
            return store.empty

        self._known: dict[Subject, Diagram] = defaultdict(empty)
        # Where it is enabled, and where it also completes.
        self.enabled: dict[Subject, Diagram] = defaultdict(empty)
        self.completes: dict[Subject, Diagram] = defaultdict(empty)
        self.steps: dict[Action | Property, Diagram] = defaultdict(empty)
        # By the event, and by whether it counts only at rest.
        self.events: dict[tuple[Event, bool], Diagram] = defaultdict(empty)
        self.cases = 0
        for subject in subjects:
            for case in subject.cases:
                self._add(subject, case)

    def learn(self, subject: Subject, states: Diagram) -> Iterator[Case]:
        """Yields each new case, until all of the states have theirs."""
        unknown = states.outside(self._known[subject])
        while unknown:
            example = unknown.pick(self._chance)
            case = subject.case_of(state := self._spelling.state(example))
            subject.cases.append(case)
            subject.examples += [state] * (self.cases < _MOST_EXAMPLES)
            unknown = unknown.outside(self._add(subject, case))
            if example in unknown:
                raise InternalError(f"a case of {subject.owner.name} leaves out the state that it was learnt from")
            yield case

    def _add(self, subject: Subject, case: Case) -> Diagram:
        guard = self._rules.guard(case)
        self.cases += 1
        self._known[subject] |= guard
        if case.is_enabled:
            self.enabled[subject] |= guard
        if case.effects:
            self.completes[subject] |= guard
            self.steps[subject.owner] |= self._rules.step(case)
        for event in case.events:
            self.events[event, subject.is_about_rest] |= guard
        return guard
