"""Which goroutines are interchangeable: those that run one function with the same arguments.

Go's rules treat such copies alike, except that `go` takes the first one that is free. Free copies differ only in
whether they have run, and `has_finished` asks that of the kind. So states that differ by a renaming of copies, or in
which of the free ones have run, have the same future.
"""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, NamedTuple

from checker.goroutines.operations import Verb
from checker.goroutines.ordering import WATCHED
from checker.goroutines.program import Goroutine
from checker.goroutines.queries import QUERIES
from checker.goroutines.rules import Rules
from checker.goroutines.state import GoState
from checker.language.definition import Kind, Property
from checker.language.marking import probe_name
from checker.language.system import System

# The names that lead from the state to one of its fields.
Path = tuple[str, ...]

# Those whose rules leave no copy's identity in the state. A verb that is not listed keeps the copies apart.
_ANONYMOUS = {
    *(Verb.LOCK, Verb.UNLOCK, Verb.RLOCK, Verb.RUNLOCK, Verb.READ, Verb.WRITE, Verb.ATOMIC, Verb.SELECT, Verb.CLOSE),
    *(Verb.ADD, Verb.WAIT, Verb.GO, Verb.STOP_SERVICE, Verb.LOCAL, Verb.PANIC, Verb.RAISE),
    *(Verb.TRY_LOCK, Verb.TRY_RLOCK, Verb.LEN, Verb.PARK, Verb.SIGNAL, Verb.BROADCAST, Verb.ENTER_ONCE),
    *(Verb.LEAVE_ONCE, Verb.MAKE, Verb.CANCEL, Verb.ERR, Verb.STOP, Verb.RESET, Verb.FIRE, Verb.OVERRUN),
}


class Copy(NamedTuple):
    name: str
    # All that is its own. Its position comes first.
    fields: list[Path]


@dataclass(frozen=True)
class Copies:
    # Only the kinds that have several.
    kinds: list[list[Copy]]
    # For a field whose values name a copy to no effect: each such value, with the one that stands for it.
    synonyms: dict[Path, dict[int, int]]
    # The type of the parameter by which a built-in property names the goroutine that waits.
    goroutine_type: type[Enum]
    unsupported: list[str]

    def obstacles(self, system: System) -> Iterator[str]:
        """Why the copies must be kept apart."""
        yield from (f"{text} may tell them apart" for text in self.unsupported)
        for checked in system.properties:
            if checked.kind is Kind.EVENTUALLY and checked.name not in system.spec.probes:
                yield f"{checked.name} is about progress, and fairness is owed to each copy"


def copies_in(rules: Rules, goroutine_type: type[Enum]) -> Copies | None:
    program, ordering = rules.program, rules.ordering
    kinds = [program.copies(start) for start in dict.fromkeys(known.start for known in program.goroutines)]
    if not (kinds := [kind for kind in kinds if len(kind) > 1]):
        return None

    def own(goroutine: Goroutine) -> Copy:
        knows = [_path(ordering.knows(goroutine))] if ordering.accesses else []
        return Copy(goroutine.name, [("goroutines", goroutine.name), *knows])

    # Whether an access races depends on which it is, and not on the copy that made it.
    watched = {
        number: ordering.accesses[program.copies(goroutine.start)[0], node]
        for (goroutine, node), number in ordering.accesses.items()
    }
    operations = (node.operation for known in program.goroutines for node in known.nodes)
    return Copies(
        [list(map(own, kind)) for kind in kinds],
        {_path(WATCHED): watched} if watched else {},
        goroutine_type,
        [operation.text for operation in operations if operation.verb not in _ANONYMOUS],
    )


def _path(expression: str) -> Path:
    return tuple(expression.split(".")[1:])


def copies_of(system: System) -> Copies | None:
    found: Copies | None = getattr(system.spec.state, "_copies", None)
    return found


def without_queries(system: System) -> System | None:
    """The user's predicates alone, with GoState's questions about goroutines stubbed. They see every copy alike.

    So a predicate that still reads a copy's fields has reached past them.
    """
    spec, config = system.spec, system.config
    assert spec.compiled_from is not None
    written = {name for name, known in spec.compiled_from.properties.items() if known.clauses}
    written.update(spec.lemmas)
    written.update(map(probe_name, range(len(spec.marks))))
    properties = {known.name: _on_every_step(known) for known in system.properties if known.name in written}
    if not properties:
        return None
    stubs = {name: _unknown for name in QUERIES if "goroutine" in inspect.signature(getattr(GoState, name)).parameters}
    state: Any = type(spec.state.__name__, (spec.state,), {"__module__": __name__, **stubs})
    spec = replace(spec, state=state, actions={}, properties=properties, probes={}, marks={}, compiler=None)
    return System(spec, spec.configure(config.revision, config.added, config.removed, config.sizes))


def _on_every_step(checked: Property) -> Property:
    return replace(checked, clauses=tuple(replace(clause, on=None) for clause in checked.clauses))


def _unknown(state: Any, goroutine: object, subject: object = None) -> Any:
    return state.panicked
