"""Which part of a violated property is false. It runs the property on CPython, and then its parts."""

import ast
import inspect
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

from checker.ir.source import definition_of
from checker.language.definition import Function, Kind, site_of
from checker.language.errors import Site
from checker.language.parameters import copied
from checker.language.system import Arguments, System
from checker.results.verdicts import Outcome


class FalseClause(NamedTuple):
    source: str
    site: Site
    # The variables of the loops around it.
    bindings: Arguments


def false_clause(system: System, outcome: Outcome) -> FalseClause | None:
    """The first conjunct that is false at the end of the trace, or the whole expression if it has no parts."""
    checked, trace, culprit = outcome.property, outcome.trace, outcome.culprit or {}
    if trace is None or checked.kind is Kind.DEADLOCK:
        return None
    states = trace.states[-2:] if checked.kind is Kind.STEP else [trace.last]
    for clause in checked.clauses:
        applies = clause.on is None or clause.on is trace.steps[-1].move.action.function
        if applies and set(culprit) == set(system.parameters[clause.function]):
            try:
                with system.config.activate():
                    args = copied(system.parameters[clause.function], culprit)
                    if found := _in_call(clause.function, [*system.parts(clause.function, states)], args, {}):
                        return found
            # A part may fail out of its place, as when it reads a variable that has since changed. The verdict stands.
            except Exception:
                return None
    return None


def _in_call(function: Function, args: list[Any], keywords: Arguments, bindings: Arguments) -> FalseClause | None:
    function, args = (function.__func__, [function.__self__, *args]) if inspect.ismethod(function) else (function, args)
    if not inspect.isfunction(function) or function.__name__ == "<lambda>" or site_of(function).is_library:
        return None
    value, line, variables = _run(function, args, keywords)
    path = next(_paths_to_return(definition_of(function), line), None)
    if value or path is None:
        return None
    for loop in path:
        bindings = bindings | {name: variables[name] for name in _loop_variables(loop)}
    scope = _Scope(function.__code__.co_filename, function.__globals__ | variables, bindings)
    reason = _reason(path)
    return scope.narrow(reason) if reason and not scope.value(reason) else None


def _run(function: Function, args: list[Any], keywords: Arguments) -> tuple[Any, int, dict[str, Any]]:
    """The result, the line that returned it, and the local variables then."""
    returns: list[tuple[int, dict[str, Any]]] = []

    def watch(frame: FrameType, event: str, _: object) -> None:
        if event == "return" and frame.f_code is function.__code__:
            returns.append((frame.f_lineno, dict(frame.f_locals)))

    previous = sys.getprofile()
    sys.setprofile(watch)
    try:
        value = function(*args, **keywords)
    finally:
        sys.setprofile(previous)
    return value, *returns[-1]


def _paths_to_return(node: ast.AST, line: int) -> Iterator[list[ast.AST]]:
    if isinstance(node, ast.Return) and node.lineno <= line <= (node.end_lineno or node.lineno):
        yield [node]
    for child in ast.iter_child_nodes(node):
        yield from ([node, *path] for path in _paths_to_return(child, line))


def _reason(path: list[ast.AST]) -> ast.expr | None:
    """What was returned or, for `return False`, what would have avoided it."""
    *_, parent, last = path
    assert isinstance(last, ast.Return)
    if not isinstance(last.value, ast.Constant):
        return last.value
    if isinstance(parent, ast.If):
        return _negated(parent.test) if last in parent.body else parent.test
    return None


def _loop_variables(loop: ast.AST) -> list[str]:
    if not isinstance(loop, ast.For | ast.comprehension):
        return []
    return [node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)]


def _negated(node: ast.expr) -> ast.expr:
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            return operand
    return ast.copy_location(ast.UnaryOp(ast.Not(), node), node)


def _source(node: ast.expr) -> str:
    match node:
        case ast.UnaryOp(ast.Not(), ast.Compare() as comparison):
            return f"not ({ast.unparse(comparison)})"
    return ast.unparse(node)


class _Scope(NamedTuple):
    file: str
    names: dict[str, Any]
    bindings: Arguments

    def value(self, node: ast.expr) -> Any:
        return eval(compile(ast.fix_missing_locations(ast.Expression(node)), self.file, "eval"), self.names)

    def narrow(self, node: ast.expr) -> FalseClause:
        """`node` is false."""
        return self._within(node) or FalseClause(_source(node), Site(self.file, node.lineno), self.bindings)

    def _within(self, node: ast.expr) -> FalseClause | None:
        match node:
            case ast.BoolOp(ast.And(), parts) | ast.Call(ast.Name("all"), [ast.List(parts) | ast.Tuple(parts)]):
                return self._first_false(parts)
            case ast.UnaryOp(ast.Not(), ast.BoolOp(ast.Or(), parts)):
                return self._first_false(list(map(_negated, parts)))
            case ast.BoolOp(ast.Or(), [*_, conclusion]):
                # As in `not condition or (this and that)`.
                return self._within(conclusion)
            case ast.IfExp(test, body, orelse):
                chosen = body if self.value(test) else orelse
                if isinstance(chosen, ast.Constant):
                    chosen = _negated(test) if chosen is body else test
                return self.narrow(chosen)
            case ast.Call(ast.Name("all"), [ast.GeneratorExp(item, loops) | ast.ListComp(item, loops)]):
                return self._first_member(item, loops)
            case ast.UnaryOp(ast.Not(), ast.Call(ast.Name("any"), [ast.GeneratorExp(item, loops)])):
                return self._first_member(_negated(item), loops)
            case ast.Call(function, args, keywords):
                named = {keyword.arg or "": self.value(keyword.value) for keyword in keywords}
                return _in_call(self.value(function), self.value(ast.List(args, ast.Load())), named, self.bindings)
        return None

    def _first_false(self, parts: list[ast.expr]) -> FalseClause | None:
        return next((self.narrow(part) for part in parts if not self.value(part)), None)

    def _first_member(self, item: ast.expr, loops: list[ast.comprehension]) -> FalseClause | None:
        names = [name for loop in loops for name in _loop_variables(loop)]
        row = ast.List([ast.Name(name, ast.Load()) for name in names], ast.Load())
        for values in self.value(ast.GeneratorExp(row, loops)):
            bound = dict(zip(names, values, strict=True))
            inner = _Scope(self.file, self.names | bound, self.bindings | bound)
            if not inner.value(item):
                return inner.narrow(item)
        return None
