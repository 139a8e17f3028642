"""The names in scope while one call of a model function is lowered."""

import ast
import builtins
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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


@dataclass
class Frame:
    builder: Builder
    function: Function
    names: dict[str, Binding]
    end: Join
    loops: list[Loop] = field(default_factory=list)
    # Names that are None before a loop and assigned in it.
    untyped: frozenset[str] = frozenset()

    @contextmanager
    def at(self, node: ast.stmt | ast.expr | ast.pattern) -> Iterator[None]:
        """Errors raised inside are reported against the node's line."""
        outer, site = self.builder.site, Site(self.function.__code__.co_filename, node.lineno)
        self.builder.site = site
        try:
            yield
        except ModelError as error:
            raise error._at(site) from None
        finally:
            self.builder.site = outer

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
        if name in self.function.__code__.co_varnames + self.function.__code__.co_cellvars:
            raise ModelError(f"`{name}` is not set before this line", "Give it a value first, outside any loop.")
        for scope in (closure_of(self.function), self.function.__globals__, vars(builtins)):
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
