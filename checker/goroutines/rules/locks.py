"""The steps of locks, from the guards and effects of a LockState."""

from collections.abc import Iterator

from checker.goroutines.operations import Verb
from checker.goroutines.rules.step import Step
from checker.goroutines.rules.terms import Rule, both
from checker.sync.rules import RUNLOCK_OF_UNLOCKED, UNLOCK_OF_UNLOCKED


class LockStep(Step):
    verbs = Verb.LOCK, Verb.UNLOCK, Verb.RLOCK, Verb.RUNLOCK, Verb.TRY_LOCK, Verb.TRY_RLOCK

    def can_block(self) -> bool:
        return self._at.is_waiting or self._operation.verb is Verb.LOCK

    def rules(self) -> Iterator[Rule]:
        lock, verb = self._target, self._operation.verb
        no_writer, has_readers, is_held = f"{lock}._has_no_writer()", f"{lock}._has_readers()", f"{lock}._is_held()"
        hold, admit = [f"{lock}._hold()", *self._synchronise], [f"{lock}._admit(1)", *self._synchronise]
        if verb is Verb.LOCK and self._at.is_waiting:
            yield self._rule([f"not {has_readers}"], hold, text=f"{self._operation.text} returns")
        elif verb is Verb.LOCK:
            yield self._rule([no_writer, f"not {has_readers}"], hold)
            yield self._wait([no_writer, has_readers], [f"{lock}._announce()"], "the readers")
        elif verb is Verb.RLOCK and not self._at.is_waiting:
            yield self._rule([no_writer], admit)
            yield self._wait([f"not {no_writer}"], [], "the writer")
        elif verb is Verb.TRY_LOCK:
            yield from self._try(both([no_writer, f"not {has_readers}"]), hold)
        elif verb is Verb.TRY_RLOCK:
            yield from self._try(no_writer, admit)
        elif verb is Verb.RUNLOCK:
            yield self._panic([f"not {has_readers}"], RUNLOCK_OF_UNLOCKED)
            yield self._rule([has_readers], [f"{lock}._leave()", *self._synchronise])
        elif verb is Verb.UNLOCK:
            yield self._panic([f"not {is_held}"], UNLOCK_OF_UNLOCKED)
            yield self._rule([is_held], [f"{lock}._release()", *self._synchronise, f"_admit_{self._name}(state)"])

    def _try(self, succeeds: str, effects: list[str]) -> Iterator[Rule]:
        yield self._rule([succeeds], effects, 0, f"{self._operation.text} succeeds")
        yield self._rule([f"not ({succeeds})"], [], 1, f"{self._operation.text} fails")
