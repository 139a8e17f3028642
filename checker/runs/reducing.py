"""`--reduce`: chooses the reductions for a run, says what they are, and audits the clearing of fields."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from checker.engines.native.lone_steps import LONE
from checker.engines.native.program import Packed
from checker.engines.native.reducing import ReducingProgram, Reductions
from checker.engines.native.search import Limits
from checker.ir.cells import cells_of
from checker.ir.nodes import Model, Var
from checker.language.definition import Action, Kind
from checker.language.errors import InternalError
from checker.language.shapes import Domain
from checker.language.system import System
from checker.reductions.dead_fields import dead_fields
from checker.reductions.footprints import Footprints, families, queue_lengths
from checker.reductions.relevance import relevant, unused_fields
from checker.results.verdicts import PARTIAL_ORDER

MOST_PARTIES = 512
# Random walks show which actions are worth trying as lone moves: a try that fails costs about as much as a state.
_PILOT_STATES, _PILOT_TRIES, _LEAST_SHARE = 3_000, 60_000, 0.05
# Trying makes a search about three times slower, so lone moves must spare this share of the steps.
_LEAST_SPARED = 0.15
_AUDITED_STATES, _WALK = 300, 150
_NAMES_SHOWN = 6


class Plan:
    def __init__(self, system: System, model: Model, sorts: Sequence[Domain], limits: Limits) -> None:
        reductions, self._obstacle = clearing(model), obstacle(system, model, limits)
        if not self._obstacle:
            pilot = ReducingProgram(model, sorts, replace(reductions, footprints=Footprints(model)))
            if hurried := _often_lone(system, pilot):
                reductions = replace(pilot.reductions, hurried=hurried)
        self.program = ReducingProgram(model, sorts, reductions)

    @property
    def names(self) -> list[str]:
        """Of those that apply to this model."""
        made = self.program.reductions
        found = {PARTIAL_ORDER: made.hurried, "dead-fields": made.dead, "unused-fields": made.unused}
        return [name for name, parts in found.items() if parts]

    def notes(self) -> Iterator[str]:
        made = self.program.reductions
        if made.hurried:
            actions = _some(action.name for action in made.hurried)
            yield f"The partial order takes these steps at once where nothing can interfere: {actions}."
        else:
            yield f"No partial order: {self._obstacle or 'in a sample of the states, too few steps are independent'}."
        yield (
            f"Cleared while dead: {_fields(rule.var for rule in made.dead)}." if made.dead else "No field is ever dead."
        )
        if made.unused:
            yield f"Dropped, since no guard or selected property depends on them: {_fields(made.unused)}."
        else:
            yield "No field is dropped: a guard or a selected property depends on each."


def clearing(model: Model) -> Reductions:
    needed = relevant(model)
    return Reductions(unused_fields(model, needed), dead_fields(model, needed, set(queue_lengths(model))))


def obstacle(system: System, model: Model, limits: Limits) -> str:
    """What rules the partial order out, if anything does."""
    if limits.depth is not None:
        return "it would search beyond --depth"
    if whole := [known.name for known in system.properties if known.kind.needs_graph]:
        named = [name for name in whole if name not in system.spec.probes] or ["the warnings about locks"]
        return f"progress and deadlock need every order ({_some(named)}). Select the other properties to get it"
    if len(system.moves) > MOST_PARTIES or sum(family.count for family in families(model)) > MOST_PARTIES:
        return f"there are more than {MOST_PARTIES} moves and properties, with their arguments"
    return ""


def may_be_hurried(system: System) -> list[Action]:
    """To hurry the environment could skip a state at rest."""
    keeps_rest = any(known.kind is Kind.AT_REST for known in system.properties)
    return [action for action in system.actions if action.internal or not keeps_rest]


def _walks(system: System, program: ReducingProgram, states: int) -> Iterator[Packed]:
    """Real states, along seeded walks. The first levels of a search would miss what happens late."""
    chance, successors, steps = random.Random(0), list[Packed](), 0
    for _ in range(states):
        if successors and steps < _WALK:
            state, steps = chance.choice(successors), steps + 1
        else:
            state, steps = program.layout.encode(cells_of(program.model, chance.choice(system.starts).state)), 0
        yield state
        successors = [successor for successor in program.successors(state).values() if successor != state]


def _often_lone(system: System, pilot: ReducingProgram) -> list[Action]:
    allowed, enabled, lone, spared = set(may_be_hurried(system)), Counter[Action](), Counter[Action](), 0
    for state in map(
        pilot.cleared, _walks(system, pilot, min(_PILOT_STATES, _PILOT_TRIES // max(len(system.moves), 1)))
    ):
        actions = {move: system.moves[move].action for move in pilot.successors(state)}
        found = [action for move, action in actions.items() if action in allowed and pilot.lone(state, move) == LONE]
        enabled.update(actions.values())
        lone.update(found)
        spared += len(actions) - 1 if found else 0
    if spared < _LEAST_SPARED * enabled.total():
        return []
    return [action for action in system.actions if lone[action] > _LEAST_SHARE * enabled[action]]


def audit_clearing(system: System, program: ReducingProgram) -> None:
    """A real state and the cleared one must enable the same moves, to the same cleared states."""

    def behaviour(state: Packed) -> dict[int, Packed]:
        return {move: program.cleared(successor) for move, successor in program.successors(state).items()}

    for state in _walks(system, program, _AUDITED_STATES):
        cleared = program.cleared(state)
        if behaviour(state) != behaviour(cleared) or program.events(state) != program.events(cleared):
            raise InternalError("the audit finds that --reduce clears a field that matters")


def _fields(variables: Iterable[Var]) -> str:
    return _some(var.name for var in variables)


def _some(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - _NAMES_SHOWN} more" if len(distinct) > _NAMES_SHOWN else ""
    return ", ".join(distinct[:_NAMES_SHOWN]) + more
