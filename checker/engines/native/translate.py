"""Turns IR routines into LLVM code."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import reduce
from itertools import islice

from checker.engines.native.assembler import UNROLL, Cell, Code, Int, Reg
from checker.engines.native.layout import Memory, Region, State
from checker.engines.native.sparing import spared
from checker.ir.nodes import (
    Block,
    Clear,
    Comparison,
    Const,
    Declare,
    Delete,
    Exit,
    Expr,
    For,
    Halt,
    If,
    Let,
    Load,
    Op,
    Parameter,
    Push,
    QueueChange,
    Routine,
    Scope,
    Size,
    Stop,
    Storage,
    Store,
    Temp,
    Var,
    code_range,
    walk,
)
from checker.language.shapes import ChoiceShape, Domain

_COMPARE = {"eq": "eq", "lt": "slt", "le": "sle"}
# A loop of at most this many statements is written out.
_SHORT_BODY = 5


class Translator:
    """`state` is the one that routines read and write; `before` is what step properties look back at."""

    def __init__(self, code: Code, state: State, before: State) -> None:
        self._code, self._state, self._before = code, state, before
        self.temps: dict[Temp, Int] = {}
        self._cells: dict[Var, Cell] = {}
        self._arrays: dict[Var, Memory] = {}
        self._labels: dict[object, str] = {}
        # The end of the loop over each parameter, and for a Stop the one that it leaves.
        self._loop_ends: dict[Temp, str] = {}
        self._shortcuts: dict[int, str] = {}

    @contextmanager
    def every(self, parameters: Sequence[Parameter], given: Mapping[str, Int] | None = None) -> Iterator[Int]:
        """Loop over the parameters' values in CPython's order, apart from those given.

        Yields the number of the turn. That counts a given parameter only if it is a member, not None.
        """
        code = self._code
        number: Int = 0
        with ExitStack() as loops:
            for parameter in parameters:
                codes = code_range(parameter.shape)
                self._loop_ends.pop(parameter.temp, None)
                if given and parameter.name in given:
                    value = self.temps[parameter.temp] = given[parameter.name]
                    if isinstance(parameter.temp.type, Domain):
                        number = number * len(codes) + value
                    continue
                self._loop_ends[parameter.temp] = loops.enter_context(code.block())
                turn = loops.enter_context(code.count(0, len(codes)))
                number = number * len(codes) + turn
                value = turn + codes.start
                if isinstance(parameter.shape, ChoiceShape) and parameter.shape.optional:
                    value = code.select(code.equal(turn, 0), codes[-1], turn - 1)
                self.temps[parameter.temp] = code.nonzero(value) if parameter.temp.type is bool else value
            yield number

    def run(self, routine: Routine, halts: Mapping[Halt, str]) -> None:
        self._labels.update(halts.items())
        self._block(routine.body)

    def run_action(self, routine: Routine, halts: Mapping[Halt, str]) -> None:
        """Inside `every` of its parameters. It skips the arguments that are sure to be disabled."""
        ends = [self._loop_ends.get(parameter.temp) for parameter in routine.parameters]
        left = {stop: next(filter(None, ends[first:]), None) for stop, first in spared(routine).items()}
        self._shortcuts = {stop: end for stop, end in left.items() if end}
        self.run(routine, halts)
        self._shortcuts = {}

    def flag(self, expr: Expr) -> Reg:
        value = self._expr(expr)
        assert isinstance(value, Reg)
        return value

    def declare(self, var: Var) -> None:
        # A scalar gets a whole word, so that a sum cannot wrap.
        if not var.dims:
            self._cells[var] = self._code.cell(var.start)
            return
        region = Region([var])
        self._arrays[var] = Memory(region, self._code.array(len(region.used)))
        self._arrays[var].words.write(region.masks([var], filled_with_start=True))

    def _block(self, block: Block) -> None:
        code = self._code
        for statement in block:
            match statement:
                case Let(temp, Load() as load):
                    value = self._load(load)
                    self.temps[temp] = code.nonzero(value) if temp.type is bool else value
                case Let(temp, Const() | Size() | Temp() | Op() as expr):
                    self.temps[temp] = self._expr(expr)
                case Store(var, index, expr):
                    if var in self._cells:
                        self._cells[var].value = self._word(expr)
                    else:
                        self._memory(var, False).set(var, list(map(self._expr, index)), self._word(expr))
                case Declare(var):
                    self.declare(var)
                case QueueChange():
                    self._change_queue(statement)
                # Unoptimised code takes every jump that is written.
                case If(condition, [Exit() | Stop() as leave], otherwise):
                    code.jump_if(self.flag(condition), self._target(leave))
                    self._block(otherwise)
                case If(condition, then, []):
                    with code.when(self.flag(condition)):
                        self._block(then)
                case If(condition, then, otherwise):
                    with code.block() as end:
                        with code.when(self.flag(condition)):
                            self._block(then)
                            code.jump(end)
                        self._block(otherwise)
                case For(temp, body):
                    assert isinstance(temp.type, Domain)
                    is_short = len(list(islice(walk(body), _SHORT_BODY + 1))) <= _SHORT_BODY
                    for (member,) in code.each([len(temp.type)], UNROLL if is_short else 0):
                        self.temps[temp] = member
                        self._block(body)
                case Scope(Comparison() as hint) if self._compares_words(hint):
                    self._compare_words(hint)
                case Scope(label, body):
                    with code.block() as self._labels[label]:
                        self._block(body)
                case Exit() | Stop():
                    code.jump(self._target(statement))

    def _target(self, leave: Exit | Stop) -> str:
        return self._shortcuts.get(id(leave)) or self._labels[leave.why if isinstance(leave, Stop) else leave.label]

    def _change_queue(self, change: QueueChange) -> None:
        """Slots that share a word change together."""
        queue = change.queue
        at = list(map(self._expr, queue.at))
        end = self._load(Load(queue.length, queue.at)) if isinstance(change, Push) else 0
        for var in queue.items:
            memory = self._memory(var, False)
            match change:
                case Push(item=item):
                    memory.fill(var, [*at, end], self._word(item[var]))
                case Delete(position=position) if memory.is_in_one_word(var):
                    memory.delete(var, at, self._expr(position))
                case Clear() if memory.is_in_one_word(var):
                    memory.clear(var, at)
                case _:
                    self._block(change.on_items(var))
        self._block(change.on_length())

    def _compares_words(self, hint: Comparison) -> bool:
        """Only whole rows, or whole variables outside the rows, lie at fixed bits."""
        fields = [self._state.holding(var).region.fields[var] for var in hint.variables]
        wanted = {0: None, 1: 0}.get(len(hint.sides[0][0]), -1)
        return bool(fields) and all(field.row_position == wanted for field in fields)

    def _compare_words(self, hint: Comparison) -> None:
        parts = []
        for index, before in hint.sides:
            memory = self._memory(hint.variables[0], before)
            masks = memory.region.masks(hint.variables)
            words = memory.words.at(self._expr(index[0]) * len(masks) if index else 0)
            parts.append([words[word] & mask for word, mask in enumerate(masks) if mask])
        self._cells[hint.differ].value = self._code.widen(self._code.differ(*parts))

    def _memory(self, var: Var, before: bool) -> Memory:
        if var.storage is not Storage.STATE:
            return self._arrays[var]
        return (self._before if before else self._state).holding(var)

    def _load(self, load: Load) -> Int:
        if load.var in self._cells:
            return self._cells[load.var].value
        return self._memory(load.var, load.before).get(load.var, list(map(self._expr, load.at)))

    def _word(self, expr: Expr) -> Int:
        if isinstance(expr, Const):
            return expr.value
        return self._code.widen(self.flag(expr)) if expr.type is bool else self._expr(expr)

    def _expr(self, expr: Expr) -> Int:
        code = self._code
        if isinstance(expr, Temp):
            return self.temps[expr]
        if not isinstance(expr, Op):
            return Reg(code, "true" if expr.value else "false", "i1") if expr.type is bool else expr.value
        if expr.name == "not":
            return ~self.flag(expr.args[0])
        if expr.name in ("and", "or"):
            return reduce(operator.and_ if expr.name == "and" else operator.or_, map(self.flag, expr.args))
        if expr.name == "ite":
            test, then, otherwise = expr.args
            kind = "i1" if expr.type is bool else "i64"
            return code.select(self.flag(test), self._expr(then), self._expr(otherwise), kind)
        left, right = map(self._word, expr.args)
        if expr.name in _COMPARE:
            return code.compare(_COMPARE[expr.name], left, right)
        if expr.name not in ("div", "mod"):
            return code.signed(expr.name, left, right)
        remainder = code.signed("srem", left, right)
        remainder = code.select(code.compare("slt", remainder, 0), remainder + right, remainder)
        return remainder if expr.name == "mod" else code.signed("sdiv", left - remainder, right)
