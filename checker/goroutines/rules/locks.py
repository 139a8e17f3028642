"""Locks, after src/sync/rwmutex.go."""

from collections.abc import Iterator

from checker.goroutines.operations import Verb
from checker.goroutines.rules.step import Step
from checker.goroutines.rules.terms import Rule, both


class LockStep(Step):
    verbs = Verb.LOCK, Verb.UNLOCK, Verb.RLOCK, Verb.RUNLOCK, Verb.TRY_LOCK, Verb.TRY_RLOCK

    def can_block(self) -> bool:
        return self._at.is_waiting or self._operation.verb is Verb.LOCK

    def rules(self) -> Iterator[Rule]:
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
        elif verb is Verb.TRY_LOCK:
            yield from self._try(both([is_free, no_readers]), hold)
        elif verb is Verb.TRY_RLOCK:
            yield from self._try(is_free, [f"{lock}.readers += 1", *self._synchronise])
        elif verb is Verb.RUNLOCK:
            yield self._panic([no_readers], "RUnlock of unlocked RWMutex")
            yield self._rule([f"not {no_readers}"], [f"{lock}.readers -= 1", *self._synchronise])
        elif verb is Verb.UNLOCK:
            yield self._panic([f"{lock}.writer is not _Writer.HELD"], "unlock of unlocked mutex")
            yield self._rule(
                [f"{lock}.writer is _Writer.HELD"],
                [f"{lock}.writer = _Writer.FREE", *self._synchronise, f"_admit_{self._name}(state)"],
            )

    def _try(self, succeeds: str, effects: list[str]) -> Iterator[Rule]:
        yield self._rule([succeeds], effects, 0, f"{self._operation.text} succeeds")
        yield self._rule([f"not ({succeeds})"], [], 1, f"{self._operation.text} fails")
