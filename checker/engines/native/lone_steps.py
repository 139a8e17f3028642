"""Generates the test of the partial order: whether a move is *lone*, so that taking it first loses nothing.

Running a party gives those that could interfere with what it has just read or written. A move is lone if all of those
are disabled, and so are all that could enable one of them, and so on. It is then the only enabled member of a stubborn
set. A property takes part as a party that is enabled where it is false.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from checker.engines.native.assembler import ONES, WORD, Array, Code, Int, Reg
from checker.engines.native.layout import Layout, State
from checker.engines.native.translate import Translator
from checker.ir.nodes import (
    Block,
    Check,
    Comparison,
    Expr,
    Halt,
    Let,
    Load,
    Model,
    Parameter,
    QueueChange,
    Statement,
    Storage,
    Store,
    Temp,
    Var,
    code_range,
)
from checker.language.definition import Kind
from checker.language.shapes import ChoiceShape
from checker.reductions.footprints import Family, Footprints, Role, role_of
from checker.reductions.paths import Values

# What running a party gives. BLOCKING is a false property, or a step that fails, leaves a bound or breaks one.
DISABLED, BLOCKING, STEPS = range(3)
# What `lone` gives, beside DISABLED.
SHARED, LONE = 1, 2


class _Interference:
    """Two sets of parties, gathered while one runs: those that could change what it has read, and the rest."""

    def __init__(self, code: Code, footprints: Footprints) -> None:
        self._code, self._footprints = code, footprints
        self.words = words_of(footprints)
        self.by_reads, self.by_writes = code.array(self.words), code.array(self.words)
        self.by_reads.write([0] * self.words)
        self.by_writes.write([0] * self.words)

    def add(self, into: Array, var: Var, index: Sequence[Int], *roles: Role) -> None:
        table = self._footprints.table(var, *roles)
        cell: Int = 0
        for part, extent in zip(index, var.extents, strict=False):
            cell = cell * extent + part
        for word in range(self.words):
            column = [parties >> WORD * word & ONES for parties in table]
            if len(set(column)) > 1:
                # An index can be None where a later test discards the value.
                within = self._code.select(self._code.below(cell, len(column)), cell, 0)
                into[word] |= self._code.constants(column)[within]
            elif column[0]:
                into[word] |= column[0]


class _Watching(Translator):
    def __init__(self, code: Code, state: State, before: State, footprints: Footprints, found: _Interference) -> None:
        super().__init__(code, state, before)
        self._footprints, self._found = footprints, found
        self._is_in_queue = False

    def _compares_words(self, hint: Comparison) -> bool:
        return False

    def _block(self, block: Block) -> None:
        for statement in block:
            if not self._is_in_queue:
                self._watch(statement)
            super()._block([statement])

    def _change_queue(self, change: QueueChange) -> None:
        self._is_in_queue = True
        super()._change_queue(change)
        self._is_in_queue = False

    def _watch(self, statement: Statement) -> None:
        found, lengths = self._found, self._footprints.lengths
        match statement:
            case Let(temp, Load(var, at) as load) if var.storage is Storage.STATE:
                found.add(found.by_reads, lengths.get(var, var), self._index(at), Role.WRITES)
                if var in lengths:
                    self._read_queue(temp, load)
            case Store(var, at) if var.storage is Storage.STATE:
                found.add(found.by_writes, lengths.get(var, var), self._index(at), Role.USES)
                if var in lengths:
                    found.add(found.by_reads, lengths[var], self._index(at), Role.PUSHES, Role.POPS, Role.WRITES)
            case QueueChange(queue) if queue.length in lengths:
                role, index = role_of(statement), self._index(queue.at)
                minding = {Role.PUSHES: Role.MINDS_PUSH, Role.POPS: Role.MINDS_POP}.get(role, Role.USES)
                found.add(found.by_writes, queue.length, index, minding)
                # What it reads of the queue from now on depends on where this change was made.
                same = [Role.PUSHES, Role.POPS] if role is Role.WRITES else [role]
                found.add(found.by_reads, queue.length, index, Role.WRITES, *same)

    def _index(self, at: Sequence[Expr]) -> list[Int]:
        return list(map(self._word, at))

    def _read_queue(self, temp: Temp, load: Load) -> None:
        code, found, var = self._code, self._found, self._footprints.lengths[load.var]
        index = self._index(load.at)
        length = self._load(Load(var, load.at[: len(var.dims)], load.before))
        always = code.equal(0, 0)
        if load.var is not var:
            minds = ~code.below(index[len(var.dims)], length), always
        elif known := self._footprints.sensitivity.get(temp):
            minds = is_among(code, length, known.to_pushes, 0), is_among(code, length, known.to_pops, 0)
        else:
            minds = always, always
        for role, is_minded in zip((Role.PUSHES, Role.POPS), minds, strict=True):
            with code.when(is_minded):
                found.add(found.by_reads, var, index, role)


def is_among(code: Code, value: Int, values: Values, lowest: int) -> Reg:
    return code.nonzero(sum(1 << known - lowest for known in values) >> value - lowest & 1)


def words_of(footprints: Footprints) -> int:
    return -(-footprints.parties // WORD)


def run_party_function(model: Model, layout: Layout, footprints: Footprints) -> Code:
    """run_party(state, party, successor, interfering): what it gives. A disabled one has only its reads counted."""
    code = Code("run_party", "pipp")
    source, party, successor, interfering = code.arguments
    before, after, found = State(code, layout), State(code, layout), _Interference(code, footprints)
    unpacked = layout.unpack(Array(source).read(layout.words))
    before.write(unpacked)
    after.write(unpacked)
    translator = _Watching(code, after, before, footprints, found)
    disabled, blocking = code.label(), code.label()

    def check(known: Check, given: dict[str, Int]) -> None:
        with translator.every(known.routine.parameters, given):
            translator.run(known.routine, dict.fromkeys(Halt, blocking))
            code.jump_if(~translator.flag(known.routine.result), blocking)

    for family in footprints.families:
        with _chosen(code, family, party) as arguments:
            for var in model.transients:
                translator.declare(var)
            if family.action is None:
                assert family.checks[0].property.kind is not Kind.STEP
                check(family.checks[0], arguments)
                code.jump(disabled)
                continue
            translator.temps.update({known.temp: arguments[known.name] for known in family.routine.parameters})
            translator.run(family.routine, dict.fromkeys(Halt, blocking) | {Halt.DISABLED: disabled})
            for known in family.checks:
                check(known, arguments if known.on else {})
            Array(successor).write(layout.pack(after.read()))
            Array(interfering).write([found.by_reads[word] | found.by_writes[word] for word in range(found.words)])
            code.give(STEPS)
    code.place(blocking)
    code.give(BLOCKING)
    code.place(disabled)
    Array(interfering).write(found.by_reads.read(found.words))
    code.give(DISABLED)
    return code


@contextmanager
def _chosen(code: Code, family: Family, party: Reg) -> Iterator[dict[str, Int]]:
    """If the party is of this family. Yields its arguments."""
    with code.when(code.below(party - family.first, family.count)):
        arguments, rest = {}, party - family.first
        for parameter in reversed(family.routine.parameters):
            choices = len(code_range(parameter.shape))
            arguments[parameter.name] = _argument(code, parameter, rest % choices)
            rest //= choices
        yield arguments


def _argument(code: Code, parameter: Parameter, turn: Reg) -> Int:
    codes = code_range(parameter.shape)
    if isinstance(parameter.shape, ChoiceShape) and parameter.shape.optional:
        return code.select(code.equal(turn, 0), codes[-1], turn - 1)
    return code.nonzero(turn) if parameter.temp.type is bool else turn + codes.start


def lone_function(layout: Layout, footprints: Footprints, run_party: Code) -> Code:
    """lone(state, move, successor): DISABLED, SHARED, or LONE with the successor written."""
    code = Code("lone", "pip", exported=True)
    state, move, successor = Array(code.arguments[0]), code.arguments[1], Array(code.arguments[2])
    words = words_of(footprints)
    wanted, tried, more, scratch = code.array(words), code.array(words), code.array(words), code.array(layout.words)
    outcome = code.call(run_party, state, move, successor, wanted)
    with code.when(code.below(outcome, STEPS)):
        code.give(code.select(code.equal(outcome, DISABLED), DISABLED, SHARED))
    tried.write([0] * words)
    tried[move // WORD] = 1 << move % WORD
    with code.forever() as closed:
        party = code.cell(ONES)
        for word in reversed(range(words)):
            left = wanted[word] & ~tried[word]
            party.value = code.select(code.nonzero(left), code.lowest_bit(left) + WORD * word, party.value)
        code.jump_if(code.equal(party.value, ONES), closed)
        tried[party.value // WORD] |= 1 << party.value % WORD
        with code.when(code.nonzero(code.call(run_party, state, party.value, scratch, more))):
            code.give(SHARED)
        wanted.write([wanted[word] | more[word] for word in range(words)])
    code.give(LONE)
    return code
