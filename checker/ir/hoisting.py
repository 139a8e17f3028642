"""Takes what a statement evaluates first out of it, to a line of its own."""

import ast
import copy
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

E = TypeVar("E", bound=ast.expr)

_EVALUATED_FIRST: dict[type, str] = {
    **dict.fromkeys((ast.Assign, ast.AnnAssign, ast.Return, ast.Attribute, ast.Subscript), "value"),
    **dict.fromkeys((ast.If, ast.IfExp), "test"),
    ast.Match: "subject",
    ast.UnaryOp: "operand",
    **dict.fromkeys((ast.Compare, ast.BinOp), "left"),
    ast.BoolOp: "values",
}


def take_first(node: ast.stmt, kinds: tuple[type[E], ...], name_of: Callable[[E], str]) -> E | None:
    """If the first thing that it evaluates is of one of these kinds, puts a name in its place and returns it."""
    owner: Any = node
    while field := _field_evaluated_first(owner):
        held = getattr(owner, field)
        first = held[0] if isinstance(held, list) else held
        if isinstance(first, kinds):
            name = ast.copy_location(ast.Name(name_of(first), ast.Load()), first)
            setattr(owner, field, [name, *held[1:]] if isinstance(held, list) else name)
            return first
        owner = first
    return None


def _field_evaluated_first(node: ast.AST) -> str | None:
    match node:
        case ast.Expr(ast.Call()):
            return "value"
        case ast.Call(ast.Name("require"), [_]):
            return "args"
    return _EVALUATED_FIRST.get(type(node))


@cache
def without_leading_assignments(definition: ast.FunctionDef) -> ast.FunctionDef:
    """`if (n := f()) > 0:` becomes `n = f()` and `if n > 0:`."""
    if not any(isinstance(part, ast.NamedExpr) for part in ast.walk(definition)):
        return definition
    definition = copy.deepcopy(definition)
    for part in list(ast.walk(definition)):
        for field, block in ast.iter_fields(part):
            if isinstance(block, list) and block and isinstance(block[0], ast.stmt):
                setattr(part, field, [line for statement in block for line in _split(statement)])
    return definition


def _split(node: ast.stmt) -> list[ast.stmt]:
    if (first := take_first(node, (ast.NamedExpr,), lambda named: named.target.id)) is None:
        return [node]
    assignment = ast.copy_location(ast.Assign([first.target], first.value), first)
    return [*_split(assignment), node]
