"""Refuses `is`, and `in` a set, on the result of a receive or a select. Python asks the object about neither."""

import ast
import inspect
from types import FrameType

from checker.goroutines.channels import Channel, select
from checker.goroutines.results import DEFAULT, Case, Guarded, Received, Selected

_UNKNOWN = object()


def pairs(node: ast.AST) -> list[tuple[ast.expr, ast.expr]]:
    """The operands that this compares without asking them."""
    if isinstance(node, ast.Match):
        patterns = [pattern for case in node.cases for pattern in getattr(case.pattern, "patterns", [case.pattern])]
        is_flat = not any(isinstance(case.pattern, ast.MatchSequence | ast.MatchClass) for case in node.cases)
        return [
            (node.subject, ast.Constant(p.value)) for p in patterns if is_flat and isinstance(p, ast.MatchSingleton)
        ]
    found = []
    if isinstance(node, ast.Compare):
        for left, test, right in zip([node.left, *node.comparators], node.ops, node.comparators, strict=False):
            if isinstance(test, ast.Is | ast.IsNot):
                found += [(left, right), (right, left)]
            elif isinstance(test, ast.In | ast.NotIn) and isinstance(right, ast.Set):
                found += [(left, member) for member in right.elts]
    return found


def check(one: ast.expr, other: ast.expr, frame: FrameType) -> None:
    """The frame is about to run the line that compares them."""
    result = _peek(one, frame)
    if not isinstance(result, Guarded) or (value := _peek(other, frame)) is _UNKNOWN:
        return
    # A variable may well hold a result at one time and None at another.
    if type(value) is not type(result) and (value is not None or isinstance(one, ast.Call)):
        raise result.misuse(f"is never `{ast.unparse(other)}`")


def _peek(node: ast.expr, frame: FrameType) -> object:
    """Its value, or a result of the same type, as far as that is known without running anything."""
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return frame.f_locals.get(name, frame.f_globals.get(name, _UNKNOWN))
        case ast.NamedExpr(value=inner):
            return _peek(inner, frame)
        case ast.Call(ast.Attribute(owner, "recv")) if isinstance(_peek(owner, frame), Channel):
            return Received(None, True)
        case ast.Call(function) if _peek(function, frame) is select:
            return Selected(DEFAULT)
        case ast.Attribute(owner, name) if (known := _peek(owner, frame)) is not _UNKNOWN:
            if isinstance(known, Guarded):
                return Case("default") if name == "case" else _UNKNOWN
            found = inspect.getattr_static(known, name, _UNKNOWN)
            return _UNKNOWN if hasattr(type(found), "__get__") and found is not select else found
    return _UNKNOWN
