"""Finds every reachable state, a *generation* at a time.

Generation n is the states that need at most n steps of the environment. Letting the internal actions run to their end
before the environment moves again keeps the sets regular, and their diagrams several times smaller.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import or_

from checker.engines.sets.cases import Event
from checker.engines.sets.knowledge import Knowledge, Subject
from checker.engines.sets.spelling import Spelling, State
from checker.engines.sets.store import Diagram, Store
from checker.language.definition import Action
from checker.language.errors import InternalError


class SetSearch:
    def __init__(
        self,
        store: Store,
        spelling: Spelling,
        subjects: list[Subject],
        starts: Sequence[State],
        pause: Callable[["SetSearch"], None],
    ) -> None:
        """`pause` is called between operations, and may raise to end the search."""
        self.store, self.spelling, self._subjects, self._pause = store, spelling, subjects, pause
        self.knowledge = Knowledge(store, spelling, subjects)
        self.moves = [subject for subject in subjects if isinstance(subject.owner, Action)]
        actions = dict.fromkeys(subject.owner for subject in self.moves if isinstance(subject.owner, Action))
        self._internal = [action for action in actions if action.internal]
        self._external = [action for action in actions if not action.internal]
        self.reached = self._starts = self._joined([self.only(state) for state in starts])
        # As of the last round of steps.
        self.states = self.reached.count()
        self.generations: list[Diagram] = []
        self.seen: set[Event] = set()

    def only(self, state: State) -> Diagram:
        return self.store.chain(self.spelling.word(state), self.store.accept)

    def _joined(self, diagrams: Sequence[Diagram]) -> Diagram:
        return reduce(or_, diagrams, self.store.empty)

    def run(self) -> Iterator[dict[Event, Diagram]]:
        """After each generation, yields the events that are new in it, each with the states where it happens."""
        while not (self.generations and self.reached.is_same(self.generations[-1])):
            self._settle()
            while self._learn_moves():
                self._settle()
            self.generations.append(self.reached)
            self.states = self.reached.count()
            yield self._new_events()
            self.reached |= self.reached.image(self._environment)

    @property
    def _environment(self) -> Diagram:
        return self._joined([self.knowledge.steps[action] for action in self._external])

    def _settle(self) -> None:
        """Takes the known internal steps until they lead to nothing new."""
        idle = 0
        for action in itertools.cycle(self._internal):
            before = self.reached
            self.reached |= before.image(self.knowledge.steps[action])
            if action is self._internal[-1]:
                self.states = self.reached.count()
            self._pause(self)
            idle = idle + 1 if self.reached.is_same(before) else 0
            if idle == len(self._internal):
                return

    def _learn(self, subject: Subject, states: Diagram) -> None:
        for _ in self.knowledge.learn(subject, states):
            self._pause(self)
        self._pause(self)

    def _learn_moves(self) -> bool:
        """Whether there is a new internal step."""
        steps = self.knowledge.steps
        before = {action: steps[action] for action in self._internal}
        for subject in self.moves:
            self._learn(subject, self.reached)
        return not all(rule.is_same(steps[action]) for action, rule in before.items())

    def _new_events(self) -> dict[Event, Diagram]:
        states = {False: self.reached, True: self.store.empty}
        if any(subject.is_about_rest for subject in self._subjects):
            busy = (self.knowledge.enabled[subject] for subject in self.moves if subject.owner in self._internal)
            states[True] = reduce(Diagram.outside, busy, self.reached)
        for subject in self._subjects[len(self.moves) :]:
            self._learn(subject, states[subject.is_about_rest])
        found = {}
        for (event, is_about_rest), guard in self.knowledge.events.items():
            if event not in self.seen and (where := states[is_about_rest].image(guard)):
                self.seen.add(event)
                found[event] = where
        return found

    def has_fired(self, action: Action) -> bool:
        return bool(self.knowledge.steps[action])

    def transitions(self) -> int:
        return sum(self.reached.image(self.knowledge.completes[subject]).count() for subject in self.moves)

    def layers_to(self, targets: Diagram) -> list[Diagram]:
        """From initial states to targets that are new in the last generation. Each has a step to the next layer."""
        layers = [targets]
        for number in reversed(range(len(self.generations))):
            passed = layers[-1]
            while not (entries := self._entries(number, layers[-1])):
                within, rules = self.generations[number], map(self.knowledge.steps.__getitem__, self._internal)
                layers.append(self._joined([within.leading_to(layers[-1], rule) for rule in rules]) - passed)
                if not layers[-1]:
                    raise InternalError("the search by sets has a state that no step leads to")
                passed |= layers[-1]
            layers[len(layers) - (number == 0) :] = [entries]
        return layers[::-1]

    def _entries(self, generation: int, states: Diagram) -> Diagram:
        """Those of the generation before from which the environment leads here, or the initial ones among these."""
        if generation:
            return self.generations[generation - 1].leading_to(states, self._environment)
        return self._starts - (self._starts - states)
