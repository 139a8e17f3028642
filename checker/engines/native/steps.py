"""Generates the code that checks one state and lists its successors."""

from collections.abc import Callable, Sequence
from itertools import accumulate

from checker.engines.native.assembler import Array, Code, Int, Reg, hash_of
from checker.engines.native.layout import Layout, State
from checker.engines.native.locality import MEMO_BITS, Locality, combinations, locality
from checker.engines.native.recent import further_words
from checker.engines.native.translate import Translator
from checker.ir.nodes import Check, Halt, Model, Routine
from checker.language.definition import Action, Function, Kind, Property

# A successor is its packed words, then these. The upper half of the parent's word is the move's number.
PARENT, HASH, EXTRA_WORDS = 0, 1, 2
# An entry of the memo is these, its key, and for each successor the bits of the row that flip, and the move.
_IS_FILLED, _ENABLED, _BUSY, _RESULTS, _ENTRY_HEAD = range(5)
# What `expand` is asked for. With ONLY_CHECKS, only the report on the properties of the state means anything.
CHANGES, WITH_LOOPS, ONLY_CHECKS = range(3)


class Slots:
    """The words of a report. Apart from the count, each holds the first state at which something happened."""

    # UNSURE: an internal action fails or leaves a bound.
    TRANSITIONS, BOUND, STEP_ERROR, STATE_ERROR, UNSURE = range(5)

    def __init__(self, model: Model) -> None:
        properties = dict.fromkeys(check.property for check in model.checks)
        keys: list[Property | Action] = [*properties, *model.actions]
        self.of = {key: n for n, key in enumerate(keys, 5)}
        self.count = 5 + len(self.of)


def expand_function(model: Model, layout: Layout, slots: Slots) -> Code:
    """expand(state, number, successors, report, what is asked for, memo): how many successors it wrote.

    The memo may be null. With one, successors have no move numbers, and what was reported once for a
    row is not reported again; so its states must come in rising order.
    """
    return _Expansion(model, layout, slots).code


def memo_words(model: Model, layout: Layout) -> int:
    """What a worker needs after the first lines of its recent successors."""
    return further_words(layout.words) + (_entry_words(locality(model, layout), layout) << MEMO_BITS)


def _entry_words(local: Locality, layout: Layout) -> int:
    return (
        _ENTRY_HEAD
        + len(layout.row.used)
        + len(layout.shared.used)
        + (local.moves_per_row + 1) * (len(layout.row.used) + 1)
    )


class _Expansion:
    def __init__(self, model: Model, layout: Layout, slots: Slots) -> None:
        self._model, self._layout, self._slots = model, layout, slots
        code = self.code = Code("expand", "pippip")
        source, self._number, out, report, asked, memo = code.arguments
        self._with_loops, self._only_checks = asked & WITH_LOOPS, code.equal(asked, ONLY_CHECKS)
        self._out, self._report = Array(out), Array(report)
        self._packed = Array(source).read(layout.words)
        self._unpacked = layout.unpack(self._packed)
        self._before, self._after = State(code, layout), State(code, layout)
        self._before.write(self._unpacked)
        self._in_state = Translator(code, self._before, self._before)
        self._in_step = Translator(code, self._after, self._before)
        self._written, self._enabled, self._busy = code.cell(0), code.cell(0), code.cell(0)
        counts = accumulate(map(combinations, model.actions.values()), initial=0)
        self._first_move = dict(zip(model.actions, counts, strict=False))
        self._local = locality(model, layout)

        if self._local.actions or self._local.checks:
            with code.count(0, layout.rows) as row:
                self._row(row, Array(memo))
        for action in model.actions:
            if action not in self._local.actions:
                with code.when(self._is_wanted(action)):
                    self._action(action, {}, self._emit_if_changed)
        self._check_state(Kind.ALWAYS)
        self._check_state(Kind.SOMETIMES)
        with code.when(code.equal(self._busy.value, 0)):
            self._check_state(Kind.AT_REST)
        self._report[Slots.TRANSITIONS] += self._enabled.value
        code.give(self._written.value)

    def _is_wanted(self, action: Action) -> Reg:
        """Checks alone need a step only to tell whether the state is at rest."""
        return ~self._only_checks | self.code.equal(self._busy.value, 0) if action.internal else ~self._only_checks

    def _row(self, row: Int, memo: Array) -> None:
        """Everything that concerns this row alone, from the memo if it is there."""
        code, width, stride = self.code, len(self._layout.row.used), _entry_words(self._local, self._layout)
        old_row, new_row = (state.rows.words.at(row * width) for state in (self._before, self._after))
        key = [*old_row.read(width), *self._before.shared.words.read(len(self._layout.shared.used))]
        spare = code.array(stride)
        spare[_IS_FILLED] = 0
        entry = memo.or_else(spare, (hash_of(key) >> 64 - MEMO_BITS) * stride)
        results = entry.at(_ENTRY_HEAD + len(key))

        def remember(move: Int) -> None:
            flips = [new ^ old for new, old in zip(new_row.read(width), key, strict=False)]
            results.at(entry[_RESULTS] * (width + 1)).write([*flips, move])
            entry[_RESULTS] += code.widen(code.differ(flips, [0] * width)) | self._with_loops

        with code.block() as known:
            with code.when(code.nonzero(entry[_IS_FILLED])):
                code.jump_if(~code.differ(entry.at(_ENTRY_HEAD).read(len(key)), key), known)
            totals = self._enabled, self._busy
            self._enabled, self._busy, entry[_RESULTS] = code.cell(0), code.cell(0), 0
            for action, own in self._local.actions.items():
                self._action(action, {own.name: row}, remember)
            for check, own in self._local.checks.items():
                self._check(self._in_state, check, {own.name: row}, Slots.STATE_ERROR)
            with code.when(code.equal(self._with_loops, 0)):
                entry[_RESULTS] = _drop_repeats(code, results, entry[_RESULTS], width)
            entry[_IS_FILLED], entry[_ENABLED], entry[_BUSY] = 1, self._enabled.value, self._busy.value
            entry.at(_ENTRY_HEAD).write(key)
            self._enabled, self._busy = totals
        self._enabled.value += entry[_ENABLED]
        self._busy.value |= entry[_BUSY]
        with code.count(0, code.select(self._only_checks, 0, entry[_RESULTS])) as result:
            *flips, move = results.at(result * (width + 1)).read(width + 1)
            self._emit(self._layout.flip_row(code, self._packed, row, flips), move)
            self._written.value += 1

    def _mark(self, slot: int) -> None:
        first = self._report[slot]
        self._report[slot] = self.code.select(self.code.below(first, self._number), first, self._number)

    def _check_state(self, kind: Kind) -> None:
        for check in self._model.checks:
            if check.property.kind is kind and check not in self._local.checks:
                self._check(self._in_state, check, {}, Slots.STATE_ERROR)

    def _check(self, translator: Translator, check: Check, given: dict[str, Int], error_slot: int) -> None:
        code, parameters = self.code, check.routine.parameters
        with translator.every(parameters, given), code.block() as done:
            with code.block() as failed:
                translator.run(check.routine, dict.fromkeys(Halt, failed))
                code.jump_if(translator.flag(check.routine.result), done)
                self._mark(self._slots.of[check.property])
                code.jump(done)
            self._mark(error_slot)

    def _action(self, action: Action, given: dict[str, Int], on_step: Callable[[Int], None]) -> None:
        code, routine, translator = self.code, self._model.actions[action], self._in_step
        enabled_before = self._enabled.value
        with translator.every(routine.parameters, given) as turn, code.block() as done:
            halts = {Halt.DISABLED: done, Halt.BOUND: code.label(), Halt.ERROR: code.label()}
            self._after.write(self._unpacked)
            for var in self._model.transients:
                translator.declare(var)
            translator.run_action(routine, halts)
            self._enabled.value += 1
            arguments = {known.name: translator.temps[known.temp] for known in routine.parameters}
            for check in self._model.checks:
                if check.property.kind is Kind.STEP and check.on in (None, action.function):
                    self._check(translator, check, arguments if check.on else {}, Slots.STEP_ERROR)
            on_step(self._first_move[action] + turn)
            for halt, slot in ((Halt.BOUND, Slots.BOUND), (Halt.ERROR, Slots.STEP_ERROR)):
                code.jump(done)
                code.place(halts[halt])
                self._mark(slot)
                if action.internal:
                    self._mark(Slots.UNSURE)
                    self._busy.value = 1
        with code.when(code.below(enabled_before, self._enabled.value)):
            self._mark(self._slots.of[action])
            if action.internal:
                self._busy.value = 1

    def _emit(self, words: Sequence[Int], move: Int) -> None:
        self._out.at(self._written.value * (len(words) + EXTRA_WORDS)).write([*words, self._number | move << 32])

    def _emit_if_changed(self, move: Int) -> None:
        """Always writes, and moves on only if the state changed: a branch here would be mispredicted."""
        words = self._layout.pack(self._after.read())
        self._emit(words, move)
        self._written.value += self.code.widen(self.code.differ(words, self._packed)) | self._with_loops


def _drop_repeats(code: Code, results: Array, count: Int, width: int) -> Int:
    """Keeps the first of the moves that give one row, and returns how many are left."""
    kept = code.cell(0)
    with code.count(0, count) as position, code.block() as repeated:
        result = results.at(position * (width + 1)).read(width + 1)
        with code.count(0, kept.value) as earlier:
            code.jump_if(~code.differ(results.at(earlier * (width + 1)).read(width), result[:width]), repeated)
        results.at(kept.value * (width + 1)).write(result)
        kept.value += 1
    return kept.value


def _goal_of(model: Model, check: Check) -> Routine:
    return next(known.routine for known in model.checks if known.property is check.property)


def fact_columns(model: Model) -> dict[tuple[Property, Function], range]:
    """For each predicate of a property of whole runs, a column for each choice of the property's arguments."""
    columns, width = {}, 0
    for check in model.checks:
        if check.property.kind.needs_graph and (check.property, check.function) not in columns:
            known = columns[check.property, check.function] = range(width, width + combinations(_goal_of(model, check)))
            width = known.stop
    return columns


def facts_function(model: Model, layout: Layout) -> Code:
    """facts(states, first, last, table of bytes): 0, or one more than the first state where a predicate fails."""
    code = Code("facts", "piip", exported=True)
    states, first, last, out = code.arguments
    columns = fact_columns(model)
    state = State(code, layout)
    translator = Translator(code, state, state)
    with code.count(first, last) as number, code.block() as done:
        state.write(layout.unpack(Array(states).at(number * layout.words).read(layout.words)))
        row = Array(out, 8).at(number * sum(map(len, columns.values())))
        with code.block() as failed:
            for check in model.checks:
                if check.property.kind.needs_graph:
                    goal = _goal_of(model, check).parameters
                    with translator.every(goal) as instance:
                        given = {known.name: translator.temps[known.temp] for known in goal}
                        translator.temps.update({known.temp: given[known.name] for known in check.routine.parameters})
                        translator.run(check.routine, dict.fromkeys(Halt, failed))
                        column = columns[check.property, check.function].start + instance
                        row[column] = code.widen(translator.flag(check.routine.result))
            code.jump(done)
        code.give(number + 1)
    return code


def initial_function(model: Model, layout: Layout) -> Code:
    """initial(states): how many initial states it wrote, in the order of their arguments. 0 if one fails."""
    code = Code("initial", "p", exported=True)
    state = State(code, layout)
    translator, written = Translator(code, state, state), code.cell(0)
    with code.block() as failed:
        with translator.every(model.initial.parameters), code.block() as ruled_out:
            state.write(layout.start())
            for var in model.transients:
                translator.declare(var)
            translator.run(model.initial, dict.fromkeys(Halt, failed) | {Halt.DISABLED: ruled_out})
            Array(code.arguments[0]).at(written.value * layout.words).write(layout.pack(state.read()))
            written.value += 1
        code.give(written.value)
    return code
