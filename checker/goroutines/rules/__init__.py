"""Go's rules for each step, as guards and effects in the modelling language. Each file has one family of steps."""

from collections.abc import Sequence

from checker.goroutines.ordering import WATCHED
from checker.goroutines.program import Goroutine, Position
from checker.goroutines.rules.channels import ChannelStep
from checker.goroutines.rules.lifetimes import LifetimeStep
from checker.goroutines.rules.locks import LockStep
from checker.goroutines.rules.plain import PlainStep
from checker.goroutines.rules.step import Step
from checker.goroutines.rules.terms import Rule, Terms, both, either
from checker.goroutines.rules.waits import WaitStep

__all__ = ["Rule", "Rules", "both", "either"]

_FAMILIES: tuple[type[Step], ...] = PlainStep, LockStep, ChannelStep, WaitStep, LifetimeStep
_STEPS = {verb: family for family in _FAMILIES for verb in family.verbs}


class Rules(Terms):
    def _step(self, goroutine: Goroutine, at: Position) -> Step:
        return _STEPS[at.node.operation.verb](self, goroutine, at)

    def of(self, goroutine: Goroutine, at: Position) -> list[Rule]:
        return list(self._step(goroutine, at).rules())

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
            if ready := self._step(goroutine, at).can_move():
                waiting.setdefault(ready, []).append(at)
        return either([f"({self.is_at(goroutine, at)} and not {ready})" for ready, at in waiting.items()])
