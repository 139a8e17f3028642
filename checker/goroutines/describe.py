"""Says in Go's terms where the goroutines of a state are."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from checker.goroutines.automaton import Node
from checker.goroutines.lifetimes import Context, Timer
from checker.goroutines.operations import Verb
from checker.goroutines.ordering import Ordering, conflict
from checker.goroutines.primitives import Mutex
from checker.goroutines.program import Goroutine, Position, Program
from checker.goroutines.state import PANIC, RACE
from checker.goroutines.suspicions import Suspicion, requests
from checker.language.definition import LockWarning, Narrator
from checker.language.effects import BoundExceeded
from checker.language.records import Record
from checker.language.system import System

_RUNS = "is about to run"


class GoroutineNarrator(Narrator):
    has_lanes = True

    def __init__(self, program: Program, suspicions: Sequence[Suspicion]) -> None:
        self._program, self._suspicions = program, suspicions

    def ending(self, system: System, state: Record, broken: str) -> list[str]:
        """The two racing accesses, or else who holds what and waits for whom."""
        running = self._positions(state)
        if broken == PANIC:
            return []
        if broken == RACE:
            pair = next(_racing(running), ())
            return [_sentence(known, running[known], "is about to") for known in pair] or self._unordered(state)
        sentences = []
        for known, at in running.items():
            doing = self._doing(system, state, known)
            sentences.append(_sentence(known, at, doing) + ("" if doing == _RUNS else _whom(known, running)))
        return sentences

    def warnings(self, examples: Mapping[str, Record], holds: Mapping[str, bool]) -> list[LockWarning]:
        found = []
        for name, locks, wanted, deadlock in self._suspicions:
            if all(probe.name in examples for _, _, probe in wanted):
                texts = [self._request_text(examples[probe.name], held, lock) for held, lock, probe in wanted]
                is_reachable = not holds[deadlock.name] if deadlock.name in holds else None
                found.append(LockWarning(name, [lock.name for lock in locks], texts, is_reachable))
        return found

    def _unordered(self, state: Any) -> list[str]:
        """A race with an access that has already been made."""
        earlier, access = list(Ordering(self._program).accesses)[state.order.watched - 1]
        later, at = next(
            (known, at)
            for known, at in self._positions(state).items()
            if conflict(access.operation, at.node.operation) and not getattr(state.order, f"before_{known.name}")
        )
        return [
            _sentence(earlier, Position(access), "did", holds="held"),
            _sentence(later, at, "is about to"),
            "no step between the two synchronises them in Go's memory model",
        ]

    def _positions(self, state: Any) -> dict[Goroutine, Position]:
        """Of those that are running."""
        return {
            known: at
            for known in self._program.goroutines
            if not known.is_runtime
            for at, label in known.positions.items()
            if getattr(state.goroutines, known.name).value == label
        }

    def _doing(self, system: System, state: Record, goroutine: Goroutine) -> str:
        try:
            steps = [system.attempt(state, move) for move in system.moves if move.action.name == goroutine.name]
        except BoundExceeded:
            return _RUNS
        targets = [self._positions(step.state).get(goroutine) for step in steps if step]
        if not targets:
            return "waits in"
        return "is about to wait in" if all(at and at.is_waiting for at in targets) else _RUNS

    def _request_text(self, state: Record, held: Mutex, wanted: Mutex) -> str:
        running = self._positions(state)
        known, at = next(pair for pair in requests(self._program)[held, wanted] if running.get(pair[0]) == pair[1])
        return f"{known.name} holds {held.name} and calls {at.node.operation.text}, in {at.node.function}"


def _racing(running: dict[Goroutine, Position]) -> Iterator[tuple[Goroutine, Goroutine]]:
    for one, other in itertools.permutations(running, 2):
        write, access = running[one].node.operation, running[other].node.operation
        if write.verb is Verb.WRITE and conflict(write, access):
            yield one, other


def inside_once(goroutine: Goroutine, once: object) -> set[Node]:
    """Where it is running the function of this Once."""
    found, pending = set(), [node.following[0] for node in goroutine.nodes_with(once, Verb.ENTER_ONCE)]
    exits = goroutine.nodes_with(once, Verb.LEAVE_ONCE)
    while pending:
        if (node := pending.pop()) and node not in found:
            found.add(node)
            # A Do within the function never gets past its first step.
            if node not in exits and node not in goroutine.nodes_with(once, Verb.ENTER_ONCE):
                pending += node.following
    return found


def _whom(waiter: Goroutine, running: dict[Goroutine, Position]) -> str:
    """Who is in the way of a goroutine that waits. A channel or a WaitGroup has no owner."""
    wanted = running[waiter].node.operation
    if wanted.verb is Verb.PARK:
        return f", for a Signal or a Broadcast of {wanted.target.name}"
    if wanted.verb is Verb.ENTER_ONCE:
        runners = [
            "itself" if known is waiter else known.name
            for known, at in running.items()
            if at.node in inside_once(known, wanted.target)
        ]
        return "".join(f", for {name}, which is running the function of {wanted.target.name}" for name in runners)
    if wanted.verb is Verb.SELECT:
        needs = [f"{known.name} to be cancelled" for known in wanted.objects if isinstance(known, Context)]
        needs += [f"{known.name}, which is not running" for known in wanted.objects if isinstance(known, Timer)]
        return f", for {' or '.join(needs)}" if needs and len(needs) == len(wanted.outcomes) else ""
    if wanted.verb not in (Verb.LOCK, Verb.RLOCK):
        return ""
    lock = wanted.target
    holders = [
        known
        for known, at in running.items()
        if any(hold.lock == lock and (wanted.verb is Verb.LOCK or not hold.is_read) for hold in at.node.holds)
    ]
    # A writer that waits for the readers keeps everyone else out.
    writers = [
        known
        for known, at in running.items()
        if known is not waiter and at.is_waiting and at.node in known.nodes_with(lock, Verb.LOCK)
    ]
    if writers:
        return f", for {writers[0].name}, which is ahead of it to write-lock {lock.name}"
    if not holders:
        return f", for a goroutine that has ended without unlocking {lock.name}"
    names = " and ".join("itself" if known is waiter else known.name for known in holders)
    return f", for {names}, which {'holds' if len(holders) == 1 else 'hold'} {lock.name}"


def _sentence(goroutine: Goroutine, at: Position, doing: str, holds: str = "holds") -> str:
    node = at.node
    locks = ", ".join(hold.lock.name + " (read)" * hold.is_read for hold in node.holds) or "no lock"
    return f"{goroutine.name} {holds} {locks} and {doing} {node.operation.text}, in {node.function}"
