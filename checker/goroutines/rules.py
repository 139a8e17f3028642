"""Go's rules for each step, as guards and effects in the modelling language.

Locks follow src/sync/rwmutex.go, WaitGroups src/sync/waitgroup.go, and channels the language specification.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from checker.goroutines.automaton import Node
from checker.goroutines.operations import Verb
from checker.goroutines.ordering import WATCHED, Ordering
from checker.goroutines.primitives import shown
from checker.goroutines.program import Goroutine, Position, Program
from checker.goroutines.results import DEFAULT, TIMER, Case, Outcome


class Remark(str):
    """A step's note that also knows its column in a trace."""

    goroutine: str
    function: str
    text: str

    @staticmethod
    def of(goroutine: Goroutine, node: Node, text: str) -> "Remark":
        remark = Remark(f"{goroutine.name} in {node.function}: {text}")
        remark.goroutine, remark.function, remark.text = goroutine.name, node.function, text
        return remark


class Rule(NamedTuple):
    """Rules of one position with the same `choice` exclude each other."""

    guard: Sequence[str]
    effects: Sequence[str]
    choice: int = 0
    # For an unbuffered send: the receiver's half of the step. One of these must be enabled too.
    partners: tuple["Rule", ...] = ()

    @property
    def condition(self) -> str:
        partners = [either([rule.condition for rule in self.partners])] if self.partners else []
        return both([*self.guard, *partners])


class Rules:
    def __init__(self, program: Program) -> None:
        self.program, self.ordering = program, Ordering(program)
        # The objects that the generated source refers to.
        self.constants: dict[str, Any] = {}
        self._notes: dict[tuple[Goroutine, str, str], str] = {}
        self._numbers = {known: {at: n for n, at in enumerate(known.positions)} for known in program.goroutines}

    def constant(self, value: object) -> str:
        if value is None or type(value) in (bool, int):
            return repr(value)
        name = f"_constant{len(self.constants)}"
        self.constants[name] = value
        return name

    def field(self, known: Any) -> str:
        return f"state.shared.{self.program.objects[known]}"

    def position(self, goroutine: Goroutine, at: Position | None) -> str:
        return f"_At_{goroutine.name}.{'FINISHED' if at is None else f'P{self._numbers[goroutine][at]}'}"

    def is_at(self, goroutine: Goroutine, positions: Sequence[Position]) -> str:
        return either([f"state.goroutines.{goroutine.name} is {self.position(goroutine, at)}" for at in positions])

    def is_running(self, goroutine: Goroutine) -> str:
        name = goroutine.name
        return f"state.goroutines.{name} not in (_At_{name}.NOT_STARTED, _At_{name}.FINISHED)"

    def move(self, goroutine: Goroutine, to: Node | Position | None) -> str:
        position = self.position(goroutine, Position(to) if isinstance(to, Node) else to)
        return f"state.goroutines.{goroutine.name} = {position}"

    def note(self, goroutine: Goroutine, node: Node, text: str) -> str:
        if (key := (goroutine, node.function, text)) not in self._notes:
            self._notes[key] = f"note({self.constant(Remark.of(goroutine, node, text))})"
        return self._notes[key]

    def of(self, goroutine: Goroutine, at: Position) -> list[Rule]:
        return list(_Step(self, goroutine, at).rules())

    def watching(self, goroutine: Goroutine) -> dict[Position, list[Rule]]:
        """Each access again, now to be watched."""
        found = {}
        for node in goroutine.nodes:
            if number := self.ordering.accesses.get((goroutine, node)):
                watch = f"{WATCHED} = {number}", f"{self.ordering.knows(goroutine)} = True"
                rules = self.of(goroutine, Position(node))
                found[Position(node)] = [Rule([f"{WATCHED} == 0", *r.guard], [*r.effects, *watch]) for r in rules]
        return found

    def is_blocked(self, goroutine: Goroutine, positions: Sequence[Position]) -> str:
        waiting: dict[str, list[Position]] = {}
        for at in positions:
            if ready := _Step(self, goroutine, at).can_move():
                waiting.setdefault(ready, []).append(at)
        return either([f"({self.is_at(goroutine, at)} and not {ready})" for ready, at in waiting.items()])


def either(conditions: Sequence[str]) -> str:
    return f"({' or '.join(conditions)})" if conditions else "False"


def both(conditions: Sequence[str]) -> str:
    return f"({' and '.join(conditions)})" if conditions else "True"


class _Step:
    def __init__(self, rules: Rules, goroutine: Goroutine, at: Position) -> None:
        self._rules, self._goroutine, self._at, self._node = rules, goroutine, at, at.node
        self._operation = operation = at.node.operation
        self._target = rules.field(operation.target) if operation.target in rules.program.objects else ""
        self._ordering = rules.ordering
        self._synchronise = [] if operation.verb is Verb.ATOMIC else rules.ordering.step(goroutine, operation)

    def can_move(self) -> str | None:
        """None if it always can. A receiver can if a sender is ready, although the step is the sender's."""
        verb = self._operation.verb
        if not (self._at.is_waiting or verb in (Verb.LOCK, Verb.WAIT, Verb.SELECT)):
            return None
        senders = [
            self._rules.is_at(other, [Position(node)])
            for outcome in self._operation.outcomes
            if verb is Verb.SELECT
            and outcome.case.kind == "receive"
            and outcome.ok
            and not outcome.case.channel.capacity
            for other, node, _ in self._partners(Outcome(outcome.case._replace(kind="send", value=outcome.value)))
        ]
        return either([*(rule.condition for rule in self.rules()), *senders])

    def _rule(
        self, guard: Sequence[str], effects: Sequence[str], outcome: int = 0, text: str = "", choice: int = 0
    ) -> Rule:
        note = self._rules.note(self._goroutine, self._node, text or self._operation.text)
        return Rule(guard, [note, self._rules.move(self._goroutine, self._node.following[outcome]), *effects], choice)

    def _panic(self, guard: Sequence[str], message: str, choice: int = 0) -> Rule:
        text = (
            f"panic: {message}" if self._operation.verb is Verb.PANIC else f"{self._operation.text} panics: {message}"
        )
        return Rule(guard, [self._rules.note(self._goroutine, self._node, text), "state.panicked = True"], choice)

    def _wait(self, guard: Sequence[str], effects: Sequence[str], why: str) -> Rule:
        note = self._rules.note(self._goroutine, self._node, f"{self._operation.text} waits for {why}")
        return Rule(guard, [note, self._rules.move(self._goroutine, Position(self._node, True)), *effects])

    def rules(self) -> Iterator[Rule]:
        operation, target, constant = self._operation, self._target, self._rules.constant
        match operation.verb:
            case Verb.LOCK | Verb.UNLOCK | Verb.RLOCK | Verb.RUNLOCK:
                yield from self._lock()
            case Verb.READ | Verb.ATOMIC:
                yield from self._access(dict(operation.argument.table) if operation.argument else {})
            case Verb.WRITE:
                yield self._rule(
                    [], [] if operation.argument is None else [f"{target} = {constant(operation.argument)}"]
                )
            case Verb.SELECT:
                yield from self._select()
            case Verb.CLOSE:
                yield self._panic([f"{target}.closed"], "close of closed channel")
                yield self._rule([f"not {target}.closed"], [f"{target}.closed = True", *self._synchronise])
            case Verb.ADD:
                yield self._panic([f"{target} + {operation.argument} < 0"], "negative WaitGroup counter")
                effects = [f"{target} += {operation.argument}", *self._synchronise, f"_wake_{self._name}(state)"]
                yield self._rule([f"{target} + {operation.argument} >= 0"], effects)
            case Verb.WAIT:
                yield from self._wait_group()
            case Verb.GO:
                yield from self._go()
            case Verb.STOP_SERVICE:
                yield self._rule([], [f"{target} = True"])
            case Verb.LOCAL:
                for number in range(len(operation.outcomes)):
                    text = f"{operation.text}: {operation.argument[number]}" if operation.argument else ""
                    yield self._rule([], [], number, text, number)
            case Verb.PANIC:
                yield self._panic([], operation.text)
            case Verb.RAISE:
                yield Rule([], [f"raise {constant(operation.target)}"])

    def _lock(self) -> Iterator[Rule]:
        lock, verb = self._target, self._operation.verb
        is_free, no_readers = f"{lock}.writer is _Writer.FREE", f"{lock}.readers == 0"
        hold = [f"{lock}.writer = _Writer.HELD", *self._synchronise]
        if verb is Verb.LOCK and self._at.is_waiting:
            yield self._rule([no_readers], hold, text=f"{self._operation.text} returns")
        elif verb is Verb.LOCK:
            yield self._rule([is_free, no_readers], hold)
            yield self._wait([is_free, f"not {no_readers}"], [f"{lock}.writer = _Writer.PENDING"], "the readers")
        elif verb is Verb.RLOCK and not self._at.is_waiting:
            yield self._rule([is_free], [f"{lock}.readers += 1", *self._synchronise])
            yield self._wait([f"not {is_free}"], [], "the writer")
        elif verb is Verb.RUNLOCK:
            yield self._panic([no_readers], "RUnlock of unlocked RWMutex")
            yield self._rule([f"not {no_readers}"], [f"{lock}.readers -= 1", *self._synchronise])
        elif verb is Verb.UNLOCK:
            yield self._panic([f"{lock}.writer is not _Writer.HELD"], "unlock of unlocked mutex")
            yield self._rule(
                [f"{lock}.writer is _Writer.HELD"],
                [f"{lock}.writer = _Writer.FREE", *self._synchronise, f"_admit_{self._name}(state)"],
            )

    def _wait_group(self) -> Iterator[Rule]:
        is_zero, is_positive = f"{self._target} == 0", f"{self._target} > 0"
        if self._at.is_woken:
            yield self._rule([is_zero], self._synchronise, text=f"{self._operation.text} returns")
            yield self._panic([is_positive], "WaitGroup is reused before previous Wait has returned")
        elif not self._at.is_waiting:
            yield self._rule([is_zero], self._synchronise)
            if self._operation.target in self._goroutine.parks_in:
                yield self._wait([is_positive], [], "the counter to reach zero")

    @property
    def _name(self) -> str:
        return self._rules.program.objects[self._operation.target]

    def _access(self, changes: Mapping[Any, Any]) -> Iterator[Rule]:
        operation, constant = self._operation, self._rules.constant
        if operation.target.initial is None:
            yield self._rule([], self._ordering.step(self._goroutine, operation))
            return
        for number, old in enumerate(operation.target.values):
            new, tells = changes.get(old, old), len(operation.outcomes) > 1
            effects = [] if new == old else [f"{self._target} = {constant(new)}"]
            effects += self._ordering.step(self._goroutine, operation, old)
            text = f"{operation.text} finds {shown(old)}" if tells else ""
            yield self._rule([f"{self._target} == {constant(old)}"], effects, number if tells else 0, text)

    def _go(self) -> Iterator[Rule]:
        rules, taken = self._rules, list[str]()
        for copy in rules.program.copies(self._operation.target):
            start = [
                rules.move(copy, copy.nodes[0] if copy.nodes else None),
                *self._ordering.start(self._goroutine, copy),
            ]
            yield self._rule([*taken, f"not ({rules.is_running(copy)})"], start, text=f"go {copy.name}")
            taken.append(rules.is_running(copy))
        yield Rule(taken, ["state.goroutines_beyond_at_most += 1"])

    def _partners(self, wanted: Outcome) -> Iterator[tuple[Goroutine, Node, int]]:
        """Where another goroutine can meet this one on an unbuffered channel. Not both may have a default."""
        for other in self._rules.program.goroutines:
            for node in other.nodes if other is not self._goroutine else ():
                outcomes = node.operation.outcomes
                if node.operation.verb is Verb.SELECT and wanted in outcomes:
                    if not (Outcome(DEFAULT) in outcomes and Outcome(DEFAULT) in self._operation.outcomes):
                        yield other, node, outcomes.index(wanted)

    def _receivers(self, send: Case) -> dict[Goroutine, list[Rule]]:
        rules, receive = self._rules, Case("receive", send.channel)
        found: dict[Goroutine, list[Rule]] = {}
        for other, node, outcome in self._partners(Outcome(receive, send.value)):
            effects = (
                rules.note(other, node, str(receive)),
                rules.move(other, node.following[outcome]),
                *self._ordering.meeting(self._goroutine, other),
            )
            found.setdefault(other, []).append(Rule((rules.is_at(other, [Position(node)]),), effects))
        return found

    def _select(self) -> Iterator[Rule]:
        rules, outcomes = self._rules, self._operation.outcomes
        choices: dict[object, int] = {}
        ready: list[str] = []
        for number, (case, value, ok) in enumerate(outcomes):
            choice, text = choices.setdefault(case, len(choices)), str(case)
            if case in (TIMER, DEFAULT):
                if case == TIMER:
                    yield self._rule([], [], number, "a timer fires", choice)
                continue
            channel, capacity = rules.field(case.channel), case.channel.capacity
            closed, buffer = f"{channel}.closed", f"{channel}.buffer"
            own, synchronise = [], self._ordering.buffered(self._goroutine, case, buffer)
            if case.kind == "send":
                own.append(self._panic([closed], "send on closed channel", choice))
                if capacity:
                    push = [*synchronise, f"{buffer}.push({case.channel.values.index(case.value)})"]
                    own.append(self._rule([f"not {closed}", f"len({buffer}) < {capacity}"], push, number, text, choice))
                else:
                    for other, halves in self._receivers(case).items():
                        meeting = choices.setdefault((case, other), len(choices))
                        yield self._rule([f"not {closed}"], [], number, text, meeting)._replace(partners=tuple(halves))
            elif not ok:
                guard = [closed, f"not {buffer}"] if capacity else [closed]
                after_close = self._ordering.closed(self._goroutine, case.channel)
                own.append(self._rule(guard, after_close, number, f"{text} finds it closed", choice))
            elif capacity:
                guard = [f"len({buffer}) > 0", f"{buffer}.peek() == {case.channel.values.index(value)}"]
                got = "" if value is None else f" gets {shown(value)}"
                own.append(self._rule(guard, [*synchronise, f"{buffer}.pop()"], number, text + got, choice))
            ready += [both(rule.guard) for rule in own]
            yield from own
        if Outcome(DEFAULT) in outcomes:
            # A partner may not have started to wait yet, nor a timer have fired, so neither rules this out.
            number = outcomes.index(Outcome(DEFAULT))
            yield self._rule([f"not {either(ready)}"], [], number, "select takes default", choices[DEFAULT])
