"""What go-deadlock would warn of, as hidden properties."""

import itertools
from typing import NamedTuple

from checker.goroutines.operations import Verb
from checker.goroutines.primitives import Mutex
from checker.goroutines.program import Goroutine, Position, Program
from checker.goroutines.rules import either
from checker.goroutines.source import Source
from checker.language.definition import Kind, Property

LOCK_ORDER, RECURSIVE_LOCK = "consistent-lock-order", "no-recursive-lock"


class Suspicion(NamedTuple):
    """A warning, if a goroutine can reach each of the requests."""

    name: str
    locks: tuple[Mutex, ...]
    # For each: the lock that is held, the one that is requested, and the property that looks for it.
    requests: list[tuple[Mutex, Mutex, Property]]
    deadlock: Property


def requests(program: Program) -> dict[tuple[Mutex, Mutex], list[tuple[Goroutine, Position]]]:
    """For each pair of a held lock and a requested one, where that happens."""
    found: dict[tuple[Mutex, Mutex], list[tuple[Goroutine, Position]]] = {}
    for goroutine in program.goroutines:
        for node in goroutine.nodes:
            if node.operation.verb in (Verb.LOCK, Verb.RLOCK):
                for held in dict.fromkeys(hold.lock for hold in node.holds):
                    found.setdefault((held, node.operation.target), []).append((goroutine, Position(node)))
    return found


def suspect(source: Source) -> list[Suspicion]:
    pairs, numbers = requests(source.program), itertools.count()

    def request(held: Mutex, wanted: Mutex) -> tuple[Mutex, Mutex, Property]:
        name = f"_probe{next(numbers)}"
        # By goroutine, since one `or` of all the places of twenty copies nests too deeply to be lowered.
        places = itertools.groupby(pairs[held, wanted], key=lambda pair: pair[0])
        source.predicate(name, either([source.rules.is_at(known, [at for _, at in own]) for known, own in places]))
        return held, wanted, Property(name, Kind.SOMETIMES, "")

    def deadlock(*locks: Mutex) -> Property:
        name = f"_probe{next(numbers)}"
        # A goroutine that waits for one of them without holding one is stuck in some other deadlock.
        source.stuck(
            name, lambda at: at.node.operation.target in locks and any(hold.lock in locks for hold in at.node.holds)
        )
        return Property(name, Kind.DEADLOCK, "")

    found = []
    for one, other in itertools.combinations_with_replacement(source.program.of_kind(Mutex), 2):
        if one == other and (one, one) in pairs:
            found.append(Suspicion(RECURSIVE_LOCK, (one,), [request(one, one)], deadlock(one)))
        elif (one, other) in pairs and (other, one) in pairs:
            found.append(
                Suspicion(LOCK_ORDER, (one, other), [request(one, other), request(other, one)], deadlock(one, other))
            )
    return found
