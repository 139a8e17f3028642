"""The model code that a spec can run, with any changes on. It is read from the source, since lowering takes seconds."""

import ast
import inspect
import linecache
import typing
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from types import FunctionType, ModuleType
from typing import Any

from checker.goroutines.primitives import in_go
from checker.language.annotations import hints_of
from checker.language.definition import Definition, site_of
from checker.language.errors import ModelError
from checker.language.hooks import closure_of
from checker.language.lifecycle import Lifecycle
from checker.language.replacements import original
from checker.processes.steps import Step

_UNKNOWN = object()


@dataclass
class Body:
    """What the text of one function refers to."""

    values: list[object] = field(default_factory=list)
    # Of objects that are known only when it runs.
    attributes: set[str] = field(default_factory=set)
    inherited: set[str] = field(default_factory=set)
    # What its steps and its `in_go` blocks stand for.
    labels: list[str] = field(default_factory=list)


class Reach:
    """Names are followed exactly. An attribute of a value is taken for that of any class that the spec uses."""

    def __init__(self, spec: Definition) -> None:
        self.functions: dict[FunctionType, Body] = {}
        self.machines: list[type] = []
        self._state = spec.state
        self._constants = _constants_of(spec.state)
        self._classes: list[type] = []
        self._seen: dict[int, object] = {}
        pending: list[object] = [spec.state, *_roots(spec)]
        while pending:
            while pending:
                if id(held := pending.pop()) not in self._seen:
                    self._seen[id(held)] = held
                    pending += self._parts_of(held)
            pending = [method for method in self._methods() if id(method) not in self._seen]

    def _parts_of(self, held: Any) -> Iterable[object]:
        if isinstance(held, FunctionType):
            if site_of(held).is_library:
                return [getattr(held, "__wrapped__", None)]
            self.functions[held] = _body_of(held, self._switches(held))
            return self.functions[held].values
        if isinstance(held, Lifecycle):
            self.machines.append(held._machine)
        elif isinstance(held, type):
            return self._fields_of(held)
        elif isinstance(held, tuple | list | dict):
            return [type(held), *(held.values() if isinstance(held, dict) else held)]
        elif isinstance(held, property):
            return [held.fget]
        elif isinstance(held, partial):
            return [held.func, *held.args]
        elif isinstance(held, staticmethod | classmethod) or inspect.ismethod(held):
            return [held.__func__]
        return [type(held), *typing.get_args(held)]

    def _switches(self, function: FunctionType) -> frozenset[tuple[str, str, bool]]:
        """The constants of the state's class, such as `core.RESERVES`, which switch parts of a shared model off."""
        bases = {base.__name__ for base in self._state.__mro__}
        states = [name for name, kind in function.__annotations__.items() if getattr(kind, "__name__", kind) in bases]
        states += ["self"] * (function.__qualname__.rpartition(".")[0] in bases)
        return frozenset((state, name, value) for state in states for name, value in self._constants.items())

    def _fields_of(self, cls: type) -> Iterable[object]:
        # A base of the state is not the class of any value, and the state may override its methods.
        if cls.__module__.partition(".")[0] in ("builtins", "checker") or cls in self._state.__mro__[1:]:
            return ()
        self._classes.append(cls)
        with suppress(ModelError):  # a run reports it
            return list(hints_of(cls).values())
        return ()

    def _methods(self) -> Iterator[object]:
        attributes = {name for body in self.functions.values() for name in body.attributes}
        inherited = {name for body in self.functions.values() for name in body.inherited}
        for cls in self._classes:
            overridden: set[str] = set()
            for base in cls.__mro__[:-1]:
                yield from (vars(base)[name] for name in vars(base).keys() & ((attributes - overridden) | inherited))
                overridden |= vars(base).keys()


def _constants_of(state: type) -> dict[str, bool]:
    hints = {name: hint for base in state.__mro__ for name, hint in inspect.get_annotations(base).items()}
    values = {name: getattr(state, name, None) for name, hint in hints.items() if "ClassVar" in str(hint)}
    return {name: value for name, value in values.items() if isinstance(value, bool)}


def _roots(spec: Definition) -> Iterator[object]:
    yield from spec.setups
    yield from (action.function for action in spec.actions.values())
    yield from (clause.function for known in spec.properties.values() for clause in known.predicates)
    yield from (replacement.function for replacement in spec.replacements)
    yield from (arguments for _, arguments in getattr(spec.compiler, "roots", ()))


@cache
def _body_of(function: FunctionType, switches: frozenset[tuple[str, str, bool]]) -> Body:
    code = original(function).__code__
    node = _definitions("".join(linecache.getlines(code.co_filename, function.__globals__))).get(code.co_firstlineno)
    hidden = dict.fromkeys([*code.co_varnames, *code.co_cellvars], _UNKNOWN)
    reader = _Reader({**function.__globals__, **closure_of(function), **hidden}, switches)
    for part in [*node.decorator_list, *node.body] if node else ():
        reader.visit(part)
    reader.body.values += function.__defaults__ or ()
    return reader.body


@cache
def _definitions(source: str) -> dict[int, ast.FunctionDef]:
    found, pending = {}, ast.parse(source).body
    while pending:
        if isinstance(node := pending.pop(), ast.FunctionDef):
            found[min([node.lineno, *(part.lineno for part in node.decorator_list)])] = node
        pending += [inner for part in ("body", "orelse") for inner in getattr(node, part, ())]
    return found


class _Reader(ast.NodeVisitor):
    def __init__(self, names: dict[str, object], switches: frozenset[tuple[str, str, bool]]) -> None:
        self.body, self._names = Body(), names
        self._switches = {(state, name): value for state, name, value in switches}

    def _truth(self, node: ast.expr) -> bool | None:
        """Visits a condition as far as it can run. None if it may be either."""
        match node:
            case ast.Attribute(ast.Name(state), name) if (state, name) in self._switches:
                return self._switches[state, name]
            case ast.UnaryOp(ast.Not(), operand):
                return None if (truth := self._truth(operand)) is None else not truth
            case ast.BoolOp(operator, values):
                decisive, truths = isinstance(operator, ast.Or), []
                for value in values:
                    truths.append(self._truth(value))
                    if truths[-1] is decisive:
                        return decisive
                return None if None in truths else not decisive
        self.visit(node)
        return None

    def visit_BoolOp(self, node: ast.BoolOp) -> None:
        self._truth(node)

    def visit_If(self, node: ast.If) -> None:
        truth = self._truth(node.test)
        for statement in [*node.body * (truth is not False), *node.orelse * (truth is not True)]:
            self.visit(statement)

    def visit_match_case(self, node: ast.match_case) -> None:
        self.visit(node.pattern)
        if node.guard is None or self._truth(node.guard) is not False:
            for statement in node.body:
                self.visit(statement)

    def _value(self, node: ast.expr) -> object:
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            return self._names.get(node.id, _UNKNOWN)
        if isinstance(node, ast.Attribute) and isinstance(owner := self._value(node.value), ModuleType | type):
            return inspect.getattr_static(owner, node.attr, _UNKNOWN)
        return _UNKNOWN

    def _use(self, value: object) -> None:
        self.body.values.append(value)
        if isinstance(value, Step):
            self.body.labels.append(value.go)

    def visit_Name(self, node: ast.Name) -> None:
        self._use(self._value(node))

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if (value := self._value(node)) is not _UNKNOWN:
            self._use(value)
        elif isinstance(node.value, ast.Call) and getattr(node.value.func, "id", "") == "super":
            self.body.inherited.add(node.attr)
        else:
            self.body.attributes.add(node.attr)
            self.visit(node.value)

    def visit_Call(self, node: ast.Call) -> None:
        if (callee := self._value(node.func)) is in_go or callee is Step:
            given = node.args[:1] if callee is in_go else node.args[2:3]
            given += [key.value for key in node.keywords if key.arg == ("name" if callee is in_go else "go")]
            self.body.labels += [label for label in map(self._value, given) if isinstance(label, str)]
        self.generic_visit(node)
