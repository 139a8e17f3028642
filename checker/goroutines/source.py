"""Writes a program's state, actions and built-in predicates as source in the modelling language."""

import hashlib
import itertools
import linecache
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import Annotated, Any

from checker.goroutines.channels import Channel
from checker.goroutines.lifetimes import AfterFunc, Lifetime
from checker.goroutines.operations import Verb
from checker.goroutines.ordering import WATCHED
from checker.goroutines.primitives import Mutex, Shared, Variable, WaitGroup
from checker.goroutines.program import FINISHED, NOT_STARTED, Goroutine, Position, Program
from checker.goroutines.queries import QUERIES, Vocabulary, queries
from checker.goroutines.rules import Rule, Rules, both, either
from checker.goroutines.rules.lifetimes import MADE_AGAIN, ContextState, TimerState, first_state
from checker.goroutines.rules.plain import OVERRUN
from checker.goroutines.rules.waits import OnceState
from checker.goroutines.waits import Cond, Once
from checker.language.effects import note, require
from checker.language.markers import Capacity, Queue, Range, Transient
from checker.language.records import Record
from checker.sync.rules import ChannelState, LockState

MAX_WAIT_GROUP = 31


def _record(name: str, fields: dict[str, Any], defaults: dict[str, Any], base: type = Record) -> Any:
    return type(name, (base,), {"__annotations__": fields, "__module__": __name__, **defaults})


def _hint(known: object, rules: Rules) -> Any:
    annotated: Any = Annotated
    if isinstance(known, Channel):
        items = Queue.__class_getitem__(annotated[int, Range(0, len(known.values) - 1)])  # type: ignore[attr-defined]
        buffer = {"buffer": annotated[items, Capacity(known.capacity)]} if known.capacity else {}
        return _record("ChannelState", buffer, {}, ChannelState)
    if isinstance(known, Shared):
        is_int = type(known.initial) is int
        return (
            annotated[int, Range(known.values[0], known.values[-1])]
            if is_int
            else type(rules.stored(known, known.initial))
        )
    if isinstance(known, WaitGroup):
        # After a panic that is recovered, the counter stays below zero.
        adds = [node.operation for each in rules.program.goroutines for node in each.nodes_with(known, Verb.ADD)]
        sinks = any(add.panic and add.argument < 0 for add in adds)
        return annotated[int, Range(-MAX_WAIT_GROUP if sinks else 0, MAX_WAIT_GROUP)]
    if isinstance(known, Lifetime):
        return type(first_state(known))
    return LockState if isinstance(known, Mutex) else OnceState if isinstance(known, Once) else bool


def _has_state(known: object) -> bool:
    """A Cond's waiters are in the positions of the goroutines."""
    return known._is_followed if isinstance(known, Shared) else not isinstance(known, Cond)


def _branch(guard: Sequence[str], effects: Sequence[str]) -> Iterator[str]:
    yield f"        if {both(guard)}:"
    yield from (f"            {effect}" for effect in effects)


class Source:
    """Add predicates, then `load`. Functions are found by name in what that returns."""

    def __init__(self, program: Program) -> None:
        self.program, self.rules = program, Rules(program)
        self._lines: list[str] = []
        self.actions: dict[str, Goroutine] = {}
        for goroutine in program.goroutines:
            self._add_action(
                goroutine.name, goroutine, {at: self.rules.of(goroutine, at) for at in goroutine.positions}
            )
            # An action of its own, so that the goroutine's has the same arguments either way, as stored traces need.
            if watching := self.rules.watching(goroutine):
                self._add_action(program.goroutine_names.new(f"{goroutine.name}_watched"), goroutine, watching)
        for lock in program.of_kind(Mutex):
            self._lines += self._admit(lock)
        for group in program.of_kind(WaitGroup):
            self._lines += self._wake(group)
        if self.rules.ordering.accesses:
            self._lines += self._forget()

    def _add_action(self, name: str, goroutine: Goroutine, rules: dict[Position, list[Rule]]) -> None:
        self.actions[name] = goroutine
        self._lines += self._action(name, goroutine, rules)

    def _action(self, name: str, goroutine: Goroutine, rules: dict[Position, list[Rule]]) -> Iterator[str]:
        last = max((rule.choice for known in rules.values() for rule in known), default=0)
        parameters = f"state, choice: Annotated[int, Range(0, {last})]" if last else "state"
        yield f"def _step_{name}({parameters}):"
        if self.rules.ordering.accesses:
            yield f"    _move_{name}(state{', choice' * bool(last)})"
            yield "    _forget(state)"
            yield f"def _move_{name}({parameters}):"
        yield "    require(not state.panicked)"
        yield f"    at = state.goroutines.{goroutine.name}"
        # The receivers' half of a send is written once, however many sends share it.
        meetings: dict[tuple[Rule, ...], int] = {}
        yield "    meeting = 0"
        for at, known in rules.items():
            yield f"    if at is {self.rules.position(goroutine, at)}:"
            for rule in sorted(known, key=lambda rule: bool(rule.partners)):
                end = (
                    f"meeting = {meetings.setdefault(rule.partners, len(meetings) + 1)}" if rule.partners else "return"
                )
                yield from _branch([f"choice == {rule.choice}"] * bool(last) + list(rule.guard), [*rule.effects, end])
            yield "        require(meeting != 0)"
        for partners, number in meetings.items():
            yield f"    if meeting == {number}:"
            for rule in partners:
                yield from _branch(rule.guard, [*rule.effects, "return"])
        yield "    require(False)"

    def _admit(self, lock: Mutex) -> Iterator[str]:
        """Unlock lets every parked reader in, ahead of the next writer."""
        rules = self.rules
        yield f"def _admit_{self.program.objects[lock]}(state):"
        for goroutine in self.program.goroutines:
            for node in goroutine.nodes_with(lock, Verb.RLOCK):
                yield f"    if {rules.is_at(goroutine, [Position(node, True)])}:"
                yield f"        {rules.note(goroutine, node, f'{node.operation.text} returns')}"
                yield f"        {rules.move(goroutine, node.following[0])}"
                yield f"        {rules.field(lock)}._admit(1)"
                yield from (f"        {effect}" for effect in rules.ordering.step(goroutine, node.operation))
        yield "    return"

    def _wake(self, group: WaitGroup) -> Iterator[str]:
        rules = self.rules
        yield f"def _wake_{self.program.objects[group]}(state):"
        for goroutine in self.program.goroutines:
            for node in goroutine.nodes_with(group, Verb.WAIT) if group in goroutine.parks_in else ():
                yield f"    if {rules.field(group)} == 0 and {rules.is_at(goroutine, [Position(node, True)])}:"
                yield f"        {rules.move(goroutine, Position(node, is_woken=True))}"
        yield "    return"

    def _forget(self) -> Iterator[str]:
        """An access that happens before every goroutine can race no more. Forgetting it saves states."""
        rules, unaware = self.rules, []
        yield "def _forget(state):"
        for known in self.program.goroutines:
            knows = rules.ordering.knows(known)
            yield f"    {knows} = {knows} and {rules.is_running(known)}"
            unaware += [both([f"not {knows}", rules.is_running(known)])] * (not known.is_runtime)
        # An AfterFunc that has yet to fire is a goroutine to come.
        for timer in self.program.of_kind(AfterFunc):
            unaware.append(f"{rules.field(timer)} is _Timer.RUNNING")
        yield f"    if not {either(unaware)}:"
        yield from (f"        {effect}" for effect in rules.ordering.reset())

    def predicate(self, name: str, condition: str) -> None:
        self._lines += [f"def {name}(state):", f"    return {condition}"]

    def predicate_of_each(self, name: str, condition: Callable[[Goroutine], str]) -> None:
        self._lines.append(f"def {name}(state, goroutine: Goroutine):")
        for known in self.program.goroutines:
            self._lines += [f"    if goroutine is Goroutine.{known.name}:", f"        return {condition(known)}"]
        self._lines.append("    return False")

    def stuck(self, name: str, counts: Callable[[Position], bool]) -> None:
        def condition(goroutine: Goroutine) -> str:
            return (
                f"not state.panicked and {self.rules.is_blocked(goroutine, list(filter(counts, goroutine.positions)))}"
            )

        self.predicate_of_each(name, condition)

    def races(self) -> str:
        cases = []
        for variable in self.program.of_kind(Variable):
            for one, other in itertools.permutations(self.program.goroutines, 2):
                writes, accesses = (
                    one.nodes_with(variable, Verb.WRITE),
                    other.nodes_with(variable, Verb.READ, Verb.WRITE),
                )
                if writes and accesses:
                    pair = ((one, writes), (other, accesses))
                    cases.append(both([self.rules.is_at(known, list(map(Position, nodes))) for known, nodes in pair]))
        ordering = self.rules.ordering
        for access, number in ordering.accesses.items():
            rivals = [
                both([f"not {ordering.knows(other)}", self.rules.is_at(other, list(map(Position, nodes)))])
                for other, nodes in ordering.rivals(*access)
            ]
            cases.append(both([f"{WATCHED} == {number}", either(rivals)]))
        return either(cases)

    def is_leaked(self, goroutine: Goroutine) -> str:
        service, rules = goroutine.start.service, self.rules
        if service not in self.program.objects:
            return "False"
        # One that waits for work is as good as finished. Otherwise it would hide every leak.
        others = [
            both([rules.is_running(known), f"not {rules.is_blocked(known, known.idle_positions)}"])
            for known in self.program.goroutines
            if known.start.service is None
        ]
        return both(["not state.panicked", rules.field(service), rules.is_running(goroutine), f"not {either(others)}"])

    def load(self, base: type[Record], vocabulary: Vocabulary) -> tuple[type[Record], dict[str, Any]]:
        goroutines = self.program.goroutines
        text = "\n".join([*self._lines, *queries(self.rules, vocabulary), ""])
        file = f"<goroutines {hashlib.sha256(text.encode()).hexdigest()[:16]}>"
        linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
        make_enum: Any = Enum
        places = {
            known.name: make_enum(
                "Position",
                {"NOT_STARTED": NOT_STARTED, "FINISHED": FINISHED}
                | {f"P{n}": at for n, at in enumerate(known.positions.values())},
            )
            for known in goroutines
        }
        names = {"require": require, "note": note, "Annotated": Annotated, "Range": Range}
        names |= {"_Once": OnceState, "_Context": ContextState, "_Timer": TimerState}
        names |= self.rules.constants | {f"_At_{name}": place for name, place in places.items()}
        names["Goroutine"] = make_enum("Goroutine", {known.name: known.name for known in goroutines})
        exec(compile(text, file, "exec"), names)

        first = {k.name: places[k.name]["P0" if k.nodes else "FINISHED"] for k in goroutines if k.runs_at_first}
        objects = {n: k for k, n in self.program.objects.items() if _has_state(k)}
        initial = {n: self.rules.stored(k, k.initial) for n, k in objects.items() if isinstance(k, Shared)}
        initial |= {name: first_state(known) for name, known in objects.items() if isinstance(known, Lifetime)}
        fields = {
            "goroutines": _record("Goroutines", places, first),
            "shared": _record("Shared", {name: _hint(known, self.rules) for name, known in objects.items()}, initial),
            "panicked": bool,
            "goroutines_beyond_at_most": Annotated[int, Range(0, 0), Transient],
        }
        verbs = {node.operation.verb for known in goroutines for node in known.nodes}
        bounds = {Verb.MAKE: MADE_AGAIN, Verb.OVERRUN: OVERRUN}
        fields |= {name: Annotated[int, Range(0, 0), Transient] for verb, name in bounds.items() if verb in verbs}
        if self.rules.ordering.accesses:
            fields["order"] = _record("Order", self.rules.ordering.fields(), {})
        methods = {name: names[name] for name in QUERIES}
        return _record("State", fields, methods, base), names
