"""Notices a forgotten `return`. Python then gives None, which reads as false and lets a property pass."""

import ast
from enum import EnumType
from typing import Any, get_origin

from checker.ir.values import NoResult, Scalar, Value, is_none
from checker.language.annotations import hints_of
from checker.language.definition import Function
from checker.language.errors import ModelError, Site

ADVICE = "End every path with `return` and a value, or with `raise` where no run can get."


def checked(function: Function, definition: ast.FunctionDef, result: Value, falls_off: bool) -> Value:
    """The result of a call whose value is used."""
    may_forget = falls_off and isinstance(result, Scalar) and _leaves_a_case_out(function, definition)
    if not (is_none(result) or may_forget):
        return result
    try:
        promised = hints_of(function).get("return", type(None))
    except ModelError:  # Python never needs a helper's annotations
        promised = Any
    cls = get_origin(promised) if get_origin(promised) in (set, tuple, dict) else promised
    if isinstance(cls, type) and cls not in (type(None), object, Any):
        site = Site(function.__code__.co_filename, definition.lineno)
        raise ModelError(f"{function.__name__} can end without returning a {cls.__name__}", ADVICE)._at(site)
    is_implicit = falls_off or any(isinstance(node, ast.Return) and not node.value for node in ast.walk(definition))
    return NoResult(None, function.__name__) if is_none(result) and is_implicit and cls is type(None) else result


def _leaves_a_case_out(function: Function, definition: ast.FunctionDef) -> bool:
    """False if the tests may cover every case between them, as a `match` on every member does."""
    last = definition.body[-1]
    if not isinstance(last, ast.If | ast.Match):
        return not isinstance(last, ast.For)
    nodes = list(ast.walk(definition))
    tests = [node.test for node in nodes if isinstance(node, ast.If)]
    cases = [node.pattern for node in nodes if isinstance(node, ast.match_case)]
    parts = [part for test in (*tests, *cases) for part in ast.walk(test)]
    if any(isinstance(part, ast.Not | ast.NotEq | ast.IsNot | ast.NotIn) for part in parts) and len(tests) > 1:
        return False
    named: dict[Any, set[object]] = {}
    for part in parts:
        if isinstance(part, ast.Attribute) and isinstance(part.value, ast.Name):
            enum = function.__globals__.get(part.value.id)
            if isinstance(enum, EnumType):
                members: Any = enum.__members__
                named.setdefault(enum, set()).add(members.get(part.attr))
    if named:
        return not any(members.issuperset(enum) for enum, members in named.items())
    return len(tests) + len(cases) == 1
