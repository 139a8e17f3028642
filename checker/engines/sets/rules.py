"""Writes a case as a guard or a rule."""

from collections.abc import Mapping

from checker.engines.native.index import LOW_HALF
from checker.engines.sets.cases import Case
from checker.engines.sets.rewriting import AT_END, ONE, REST, SEVERAL, TO_END
from checker.engines.sets.spelling import ANY, END, Cell, QueueLevel, Spelling, Symbol
from checker.engines.sets.store import Diagram, Store
from checker.engines.sets.tracking import Effects, QueueEffect

_NO_EFFECTS = Effects({}, {})
_UNCHANGED = QueueEffect(0, [])


class Rules:
    def __init__(self, store: Store, spelling: Spelling) -> None:
        self._store, self._spelling = store, spelling

    def guard(self, case: Case) -> Diagram:
        return self._written(case.allowed, _NO_EFFECTS)

    def step(self, case: Case) -> Diagram:
        return self._written(case.needed, case.effects) if case.effects else self._store.empty

    def _written(self, allowed: Mapping[Cell, int], effects: Effects) -> Diagram:
        store, spelling = self._store, self._spelling
        touched = {spelling.level_of[cell] for cell in (*allowed, *effects.writes, *effects.queues)}
        rule = store.node((REST, store.accept))
        for number in reversed(range(max(touched, default=-1) + 1)):
            level = spelling.levels[number]
            if isinstance(level, Symbol):
                rule = store.node((self._label(level, allowed, effects.writes), rule))
            elif number in touched:
                rule = self._on_queue(level, allowed, effects.queues.get(level.length, _UNCHANGED), rule)
            else:
                rule = store.node((store.place_of(TO_END, 0, 0, END), rule))
        return rule

    def _label(self, level: Symbol[Cell], allowed: Mapping[Cell, int], writes: Mapping[Cell, int]) -> int:
        forbidden = sum(field.excluding(allowed[cell]) for cell, field in level.fields.items() if cell in allowed)
        written = [(field, writes[cell]) for cell, field in level.fields.items() if cell in writes]
        kept = LOW_HALF - sum(field.mask for field, _ in written)
        return self._store.place_of(ONE, forbidden, kept, sum(field.bits(value) for field, value in written))

    def _on_queue(self, level: QueueLevel, allowed: Mapping[Cell, int], effect: QueueEffect, rest: Diagram) -> Diagram:
        store, pushed = self._store, level.spell(effect.pushes)
        end = SEVERAL | store.place_of(len(pushed), *pushed) if effect.pushes else END
        lengths, rule = allowed.get(level.length, ANY), store.empty
        # Whether every length from here on is allowed, and no item from here on matters.
        is_free = True
        for position in reversed(range(level.capacity + 1)):
            tests = [
                sum(field.excluding(allowed.get(level.slot(var, position), ANY)) for var, field in known.fields.items())
                for known in level.symbols
            ]
            # A slot past the length holds the start value.
            unused = level.spell([{var: var.start for var in level.variables}])
            if any(test & symbol for test, symbol in zip(tests, unused, strict=False)):
                lengths &= ANY << position + 1
            may_end, is_popped = lengths >> position & 1, position < effect.pops
            is_free = is_free and bool(may_end) and not any(tests) and not is_popped
            if is_free:
                rule = store.node((store.place_of(TO_END, 0, 0, end), rest))
                continue
            labels = [store.place_of(ONE, test, *((0, SEVERAL) if is_popped else (LOW_HALF, 0))) for test in tests]
            ending = store.place_of(AT_END, 0, 0, end), rest if may_end else store.empty
            rule = store.node((labels[0], store.chain(labels[1:], rule)), ending)
        return rule
