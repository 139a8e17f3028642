"""The names in scope while one call of a model function is lowered."""

import ast
import builtins
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from checker.ir import inferring, places, variants
from checker.ir.builder import Builder, Join, usable
from checker.ir.values import Binding, Carried, NoSuchName, Static, Value, is_none, wrap
from checker.language.annotations import INT_LIMIT
from checker.language.definition import Function
from checker.language.errors import ModelError, Site, suggest
from checker.language.hooks import closure_of
from checker.language.shapes import ScalarShape


class Loop(NamedTuple):
    after: Join
    next_turn: Join


class _At:
    """A class, because it is entered for most nodes, and @contextmanager costs more."""

    def __init__(self, builder: Builder, site: Site) -> None:
        self._builder, self._site = builder, site

    def __enter__(self) -> None:
        self._outer, self._builder.site = self._builder.site, self._site

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._builder.site = self._outer
        if isinstance(error, ModelError):
            raise error._at(self._site) from None


@dataclass
class Frame:
    builder: Builder
    function: Function
    names: dict[str, Binding]
    end: Join
    loops: list[Loop] = field(default_factory=list)
    # Names that are None before a loop and assigned in it.
    untyped: frozenset[str] = frozenset()

    def at(self, node: ast.stmt | ast.expr | ast.pattern) -> _At:
        """Errors raised inside are reported against the node's line."""
        return _At(self.builder, Site(self.function.__code__.co_filename, node.lineno))

    def checkpoint(self) -> Callable[[], None]:
        """Returns a function that takes back what is lowered from here on."""
        builder, names, untyped = self.builder, dict(self.names), self.untyped
        start, known, unordered = len(builder.block), builder.not_none, len(builder.unordered)
        jumps = [(join, len(join.arrivals)) for join in (self.end, *(join for loop in self.loops for join in loop))]

        def undo() -> None:
            del builder.block[start:], builder.unordered[unordered:]
            for join, count in jumps:
                del join.arrivals[count:]
            builder.not_none, self.names, self.untyped = known, dict(names), untyped

        return undo

    def get(self, name: str) -> Value:
        if name in self.names:
            binding = self.names[name]
            if isinstance(binding, Carried):
                return places.read(self.builder, binding.place)
            return variants.narrowed(self.builder, usable(binding, f"`{name}`"))
        code = self.function.__code__
        if name in code.co_varnames or name in code.co_cellvars:
            raise ModelError(f"`{name}` is not set before this line", "Give it a value first, outside any loop.")
        closure = closure_of(self.function) if name in code.co_freevars else {}
        for scope in (closure, self.function.__globals__, vars(builtins)):
            if name in scope:
                return wrap(scope[name])
        raise NoSuchName(f"`{name}` is not defined", suggest(name, [*self.names, *self.function.__globals__]))

    def set(self, name: str, value: Value) -> None:
        binding = self.names.get(name)
        if isinstance(binding, Carried):
            if isinstance(value, Static) and type(value.value) is int and abs(value.value) > INT_LIMIT:
                raise ModelError(f"a loop assigns `{name}`, so it must fit in 32 bits", "Use a smaller constant.")
            shape = binding.place.shape
            if not isinstance(shape, ScalarShape) and not inferring.has_room(self.builder, shape, value):
                raise TypeFound(name, value)
            places.assign(self.builder, binding.place, value)
        elif name in self.untyped and not is_none(value):
            raise TypeFound(name, value)
        else:
            self.names[name] = self.builder.name(value)


class TypeFound(Exception):
    """The first assignment that shows the type of a name in `Frame.untyped`, or another class of a message."""

    def __init__(self, name: str, value: Value) -> None:
        self.name, self.value = name, value
