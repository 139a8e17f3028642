"""A digest of all that decides which states a search stores, and what it reports about them.

Comments, names of locals and places in files are no part of it. Nor are the depth, the workers and the memory.
"""

import hashlib
import itertools
from collections.abc import Iterable, Iterator

from checker.engines.native.program import Packed, Program
from checker.ir.nodes import (
    Block,
    Const,
    Declare,
    Exit,
    For,
    If,
    Let,
    Load,
    Op,
    QueueChange,
    Routine,
    Scope,
    Size,
    Stop,
    Store,
    Var,
    code_range,
)
from checker.language.shapes import Domain


def digest_of(program: Program, roots: Iterable[Packed], reduced: bool) -> str:
    digest = hashlib.sha256()
    for part in _Dump().program(program, roots, reduced):
        digest.update(f"{part!r}\n".encode())
    return digest.hexdigest()


class _Dump:
    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}

    def _named(self, thing: object) -> int:
        return self._numbers.setdefault(thing, len(self._numbers))

    def program(self, program: Program, roots: Iterable[Packed], reduced: bool) -> Iterator[object]:
        model, layout = program.model, program.layout
        yield list(roots), [sort.name for sort in program.sorts if reduced], program.rewriting()
        for var in model.variables:
            cells = ((var, index, code_range(var.shape)[-1]) for index in itertools.product(*map(range, var.extents)))
            yield var.name, self._var(var), layout.encode(cells)
        for action, routine in model.actions.items():
            yield action.name, action.internal
            yield from self._routine(routine)
        for check in model.checks:
            watched = [action.name for action in model.actions if action.function is check.on]
            # To watch only actions that this model lacks is not to watch all.
            yield check.property.name, check.property.kind.value, None if check.on and not watched else watched
            yield from self._routine(check.routine)

    def _var(self, var: Var) -> object:
        codes = code_range(var.shape)
        return self._named(var), codes.start, codes.stop, var.extents, var.start

    def _routine(self, routine: Routine) -> Iterator[object]:
        yield [(self._named(known.temp), known.codes) for known in routine.parameters]
        yield from self._block(routine.body)
        yield self._value(routine.result)

    def _value(self, value: object) -> object:
        match value:
            case Const() | Size():
                return value.value
            case Op(name, args):
                return name, *map(self._value, args)
            case Load(var, at, before):
                return "load", self._var(var), *map(self._value, at), before
        return "temp", self._named(value)

    def _block(self, block: Block) -> Iterator[object]:
        for statement in block:
            match statement:
                case Let(temp, value):
                    yield "let", self._named(temp), self._value(value)
                case Store(var, at, value):
                    yield "store", self._var(var), *map(self._value, (*at, value))
                case Declare(var):
                    yield "declare", self._var(var)
                case If(condition, then, otherwise):
                    yield "if", self._value(condition)
                    yield from itertools.chain(self._block(then), self._block(otherwise))
                case For(temp, body):
                    # No variable need have this domain, so its size may show nowhere else.
                    assert isinstance(temp.type, Domain)
                    yield "for", self._named(temp), temp.type.name, len(temp.type)
                    yield from self._block(body)
                case Scope(label, body):
                    yield "scope", self._named(label)
                    yield from self._block(body)
                case Exit(label):
                    yield "exit", self._named(label)
                case Stop(why):
                    yield "stop", why.name
                case QueueChange():
                    yield from self._block(statement.expansion)
        yield "end"
