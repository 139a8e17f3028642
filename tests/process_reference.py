"""Runs processes as the generators that they are, and compares that with the steps that the checker cuts them into.

CPython and the lowering share the cutting, so only this can find a fault in it. A generator cannot be copied: to try
a step, the whole history is run again.
"""

import inspect
import itertools
import json
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from unittest import mock

from reference_search import Difference

from checker.language.effects import Disabled, require
from checker.process import is_at, is_blocked, is_running
from checker.processes.running import Run


class Undecided(Exception):
    """The step needs one more choice. It has the options."""


@dataclass(eq=False)
class Goroutine:
    name: str
    members: tuple
    # Each generator that it is in, and what that one's `yield` is called.
    stack: list
    words: list = field(default_factory=list)
    pauses: int = 0

    def step(self):
        result = None
        self.words = self.words[: len(self.stack) - 1]
        while self.stack:
            try:
                held = self.stack[-1].send(result)
            except StopIteration as end:
                self.stack.pop()
                self.words, result = self.words[:-1], end.value
                continue
            parts = held if isinstance(held, tuple) else (held,)
            self.words.append(parts[0] if isinstance(parts[0], str) else None)
            if not inspect.isgenerator(parts[-1]):
                self.pauses += 1
                return None
            self.stack.append(parts[-1])
            result = None
        return result


class Program:
    """The twin of a spec, with the words of `checker.process` as docs/processes.md defines them."""

    def __init__(self, twin, names):
        self.declared, self.actions, self.names = {}, [], dict(names)
        words = ("process", "action", "choose", "go", "hurry", "atomically", "is_at", "is_running", "in_order")
        self.names |= {word: getattr(self, word) for word in words}
        self.names |= {"Turns": lambda *items: Turns(self, *items), "exception": sys.exception}
        exec(twin, self.names)

    def process(self, is_eager, on_demand=False, each=(), at_most=1):
        def register(function):
            members = each if on_demand else list(inspect.signature(function).parameters)[1:]
            self.declared[function] = is_eager, on_demand, members
            return function

        return register

    def action(self, function):
        self.actions.append(function)
        return function

    def members_of(self, function):
        return itertools.product(*(function.__annotations__[name] for name in self.declared[function][2]))

    def choose(self, *options):
        values = list(options if len(options) > 1 else (False, True) if options[0] is bool else options[0])
        require(values)
        if not self.choices:
            raise Undecided(set(values))
        return self.choices.pop(0)

    def in_order(self, members):
        return [member for member in self.names["Node"] if member in set(members)]

    def go(self, function, *args):
        is_eager, _, names = self.declared[function]
        given = inspect.signature(function).bind(*args).arguments
        self.all.append(Goroutine(function.__name__, tuple(given[name] for name in names), [function(*args)]))
        if is_eager:
            self.advance(self.all[-1])

    def advance(self, goroutine):
        outer, self.current = self.current, goroutine
        # While it runs, others see it where it last paused.
        self.seen_at[goroutine] = list(goroutine.words)
        goroutine.step()
        del self.seen_at[goroutine]
        self.current = outer

    def running(self, function, members):
        alive = (known for known in self.all if known.stack and known.name == function.__name__)
        return [known for known in alive if known.members[: len(members)] == members]

    def is_running(self, state, function, *members):
        return bool(self.running(function, members))

    def is_at(self, state, function, words, *members):
        return any(words in self.seen_at.get(known, known.words) for known in self.running(function, members))

    def hurry(self, state, function, step):
        """Only for the sweeper, which waits for the flag."""
        if state.flag:
            self.advance(*self.running(function, ()))

    def atomically(self, function, *args):
        inner = Goroutine("", (), [function(*args)])
        while inner.stack:
            result = inner.step()
        return result

    def replay(self, history):
        """Each entry is the number of a goroutine or an action's function, and its choices."""
        self.state, self.all, self.current, self.seen_at = self.names["World"](), [], None, {}
        for function, (_, on_demand, _) in self.declared.items():
            for members in () if on_demand else self.members_of(function):
                self.go(function, self.state, *members)
        for actor, choices in history:
            self.choices = list(choices)
            actor(self.state) if callable(actor) else self.advance(self.all[actor])

    def steps(self, history):
        """For each step that can follow: the longer history, and who takes it with which choices."""
        self.replay(history)
        actors = {number: (known.name, known.members) for number, known in enumerate(self.all) if known.stack}
        actors |= {action: (action.__name__, ()) for action in self.actions}
        pending = [(actor, ()) for actor in actors]
        while pending:
            actor, choices = pending.pop()
            try:
                self.replay([*history, (actor, choices)])
            except Undecided as open_choice:
                pending += [(actor, (*choices, option)) for option in open_choice.args[0]]
            except Disabled:
                continue
            else:
                yield (*history, (actor, choices)), (*actors[actor], choices)

    def blocked(self, history, following):
        """The goroutines that have no step."""
        self.replay(history)
        movers = {longer[-1][0] for longer in following}
        return {(known.name, known.members) for n, known in enumerate(self.all) if known.stack and n not in movers}


class Turns:
    """The head of a loop: a turn that has not paused does so at its end, and members come in any order."""

    def __init__(self, program, items=None):
        self.program, self.goroutine, self.pauses = program, program.current, None
        self.is_ordered, self.left = isinstance(items, range | tuple), None if items is None else list(items)

    def next(self):
        if self.pauses == self.goroutine.pauses:
            yield
        self.pauses = self.goroutine.pauses
        return self.left is None or bool(self.left)

    def take(self):
        keys = [item[0] if isinstance(item, tuple) else item for item in self.left]
        return self.left.pop(0 if self.is_ordered else keys.index(self.program.choose(keys)))


class Comparison:
    def __init__(self, system, twin):
        self.system, self.names = system, system.spec.properties["claim"].clauses[0].function.__globals__
        self.program = Program(twin, self.names)
        self.subjects = [
            (function, self.names[function.__name__], members)
            for function in self.program.declared
            for members in self.program.members_of(function)
        ]

    def view(self, state, running, at, side):
        """What a property can see."""
        fields = {name: value for name, value in state._shape.to_json(state).items() if name != "goroutines"}
        places = [running(state, subject[side], *subject[2]) for subject in self.subjects]
        places += [at(state, s[side], "one", *s[2]) for s in self.subjects if s[0].__name__ == "first"]
        return json.dumps([fields, places])

    def expected(self, histories):
        found, blocked, program = defaultdict(set), set(), self.program
        for history in histories:
            following = []
            for longer, label in program.steps(history):
                found[*label, self.view(program.state, program.is_running, program.is_at, 0)].add(longer)
                following.append(longer)
            blocked.add(frozenset(program.blocked(history, following)))
        return found, blocked

    def actual(self, states):
        found, blocked, choices, choose = defaultdict(dict), set(), [], Run.choose

        def spy(run, name, options):
            choices.append(choose(run, name, options))
            return choices[-1]

        with mock.patch.object(Run, "choose", spy):
            for state, move in itertools.product(states, self.system.moves):
                choices.clear()
                if step := self.system.attempt(state, move):
                    label = (*self.actor(move), tuple(choices), self.view(step.state, is_running, is_at, 1))
                    found[label][repr(step.state)] = step.state
        for state in states:
            stuck = ((own.__name__, members) for _, own, members in self.subjects if is_blocked(state, own, *members))
            blocked.add(frozenset(stuck))
        return found, blocked

    def actor(self, move):
        name = move.action.process or move.action.name
        _, _, members = self.program.declared.get(self.program.names[name], (None, None, ()))
        return name, tuple(move.args[member] for member in members)

    def walk(self, random, length):
        """Both sides hold all that fits what has been seen so far, since copies of a process cannot be told apart."""
        states, histories, seen = [self.system.initial()], {()}, []
        favourite = (random.choice(list(self.names["Node"])),)
        for _ in range(length):
            (wanted, stuck), (found, blocked) = self.expected(histories), self.actual(states)
            if wanted.keys() != found.keys() or stuck != blocked:
                missing, extra = wanted.keys() - found.keys(), found.keys() - wanted.keys()
                raise Difference(f"after {seen}: it lacks {missing}, adds {extra}, and blocks {blocked} for {stuck}")
            labels = sorted(wanted, key=repr)
            # Mostly one process goes on, or a walk would not get far into any.
            weights = [1 if known[0] in ("outside", "sweeper") else 3 for known in labels]
            weights = [
                15 if known[0] == "first" and known[1] == favourite else n
                for known, n in zip(labels, weights, strict=True)
            ]
            [label] = random.choices(labels, weights)
            states, histories = list(found[label].values()), wanted[label]
            seen.append(label[:3])
            if len(histories) > 8:
                return


def compare(system, twin, random, walks, length):
    with system.config.activate():
        comparison = Comparison(system, twin)
        for _ in range(walks):
            comparison.walk(random, length)
