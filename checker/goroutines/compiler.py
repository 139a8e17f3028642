"""Turns goroutines into the state and the actions of an ordinary spec."""

import ast
import contextlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from checker.goroutines.copies import copies_in
from checker.goroutines.describe import GoroutineNarrator
from checker.goroutines.primitives import Service, start_of
from checker.goroutines.program import Goroutine, Program
from checker.goroutines.queries import Vocabulary
from checker.goroutines.source import Source
from checker.goroutines.state import GoState
from checker.goroutines.suspicions import suspect
from checker.language.config import Config
from checker.language.definition import Action, Clause, Definition, Property
from checker.language.errors import ModelError

_VARIANTS = 64
_GROUP = 32


@dataclass(frozen=True)
class Compiler:
    services: tuple[Service, ...]
    # The goroutines that run from the start, with their arguments.
    roots: tuple[tuple[Action, tuple[object, ...]], ...] = ()

    def __call__(self, declared: Definition, config: Config) -> Definition:
        program = self._derive(config)
        self._check_services(declared, program)
        if not program.goroutines:
            raise ModelError(f"{declared.name} has no goroutine", "Add one with @spec.goroutine().", declared.site)
        source = Source(program)
        source.predicate("no_data_race", f"not ({_grouped(source.races())})")
        source.predicate("no_panic", "not state.panicked")
        source.stuck("no_deadlock", lambda at: not at.node.operation.idle)
        source.predicate_of_each("no_goroutine_leak", source.is_leaked)
        suspicions = suspect(source)
        state, functions = source.load(GoState, Vocabulary(program, self._variants(declared, config)))
        type.__setattr__(state, "_copies", copies_in(source.rules, functions["Goroutine"]))

        def defined(known: Property) -> Property:
            return replace(known, clauses=known.clauses or (Clause(functions[known.name.replace("-", "_")]),))

        probes = [known for found in suspicions for known in (*(r[2] for r in found.requests), found.deadlock)]
        return replace(
            declared,
            state=state,
            actions={name: _action_of(name, known, functions) for name, known in source.actions.items()},
            properties={name: defined(known) for name, known in declared.properties.items()},
            probes={known.name: defined(known) for known in probes},
            narrator=GoroutineNarrator(program, suspicions),
            compiled_from=declared,
            notes=(*declared.notes, *_merged(program)),
        )

    def _derive(self, config: Config) -> Program:
        with config.activate():
            return Program([start_of(action.function, args) for action, args in self.roots if action.exists()])

    def _variants(self, declared: Definition, config: Config) -> Iterator[Program]:
        """The program under other changes and sizes, the nearest first."""
        names = list(declared.changes)
        flips = (flipped for count in range(len(names) + 1) for flipped in itertools.combinations(names, count))
        nearest = [set(config.changes).symmetric_difference(flipped) for flipped in itertools.islice(flips, _VARIANTS)]
        for sizes in [config.sizes] + [declared.sizes] * (config.sizes != declared.sizes):
            for on in [*nearest, *declared.revisions.values()]:
                with contextlib.suppress(ModelError):  # changes may exclude each other
                    yield self._derive(declared.configure(config.revision, on, set(names) - on, sizes))

    def _check_services(self, declared: Definition, program: Program) -> None:
        for service in [*program.of_kind(Service), *(known.start.service for known in program.goroutines)]:
            if service is not None and service not in self.services:
                problem = f"{declared.name} does not list the service {service.name}, so no leak would be found"
                raise ModelError(problem, "Add it to `services`.", declared.site)


def _grouped(condition: str) -> str:
    """The lowering nests each operand of an `or` in the one before, and twenty copies make 380 pairs that may race."""
    tree = ast.parse(condition, mode="eval").body
    while isinstance(tree, ast.BoolOp) and len(cases := tree.values) > _GROUP:
        tree.values = [ast.BoolOp(tree.op, cases[first : first + _GROUP]) for first in range(0, len(cases), _GROUP)]
    return ast.unparse(tree)


def _merged(program: Program) -> Iterator[str]:
    if names := " or ".join(repr(known.name) for known in program.merged):
        yield (
            f"Objects with the same name are checked as one object, and several objects are named {names}. "
            "If they are separate in Go, give each a name of its own."
        )


def _action_of(name: str, goroutine: Goroutine, functions: Mapping[str, Any]) -> Action:
    function = functions[f"_step_{name}"]
    function.__doc__ = goroutine.name
    return Action(name, function, True, "", None, None, is_spare=goroutine.is_spare or name != goroutine.name)
