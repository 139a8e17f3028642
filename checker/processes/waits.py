"""Finds what a step waits for, so that `is_blocked` can ask without taking the step."""

import ast
from collections.abc import Callable

from checker.language.effects import note, require
from checker.processes.normal_form import HIDDEN, Body, is_once, parse, with_blocks


def wait_of(step: Body, value_of: Callable[[ast.expr], object]) -> Body | None:
    """Code that says whether the step gets past the waits at its start. None if it has none there.

    The start ends at the first line that may change something. `value_of` gives the function that a name stands for.
    """
    has_wait = False

    def start(body: Body) -> Body:
        nonlocal has_wait
        result: Body = []
        for node in body:
            match node:
                case ast.Expr(ast.Call(callee, [test], []) | ast.Call(callee, [], [ast.keyword(_, test)])) if (
                    value_of(callee) is require
                ):
                    has_wait = True
                    result += parse("if not test: return False", node, test=test)
                case (
                    ast.Assign(value=ast.Call(callee, [options])) | ast.AnnAssign(value=ast.Call(callee, [options]))
                ) if value_of(callee) is HIDDEN["_choose_"]:
                    has_wait = True
                    return [*result, *parse("return _has_options_(options)", node, options=options)]
                case ast.Expr(ast.Call(callee)) if value_of(callee) is note:
                    result += parse("pass", node)
                case ast.Expr(ast.Constant()) | ast.Pass() | ast.Break():
                    result.append(node)
                case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, value) if _only_reads(value):
                    result.append(node)
                case ast.If() | ast.For() if _only_reads(node.test) if isinstance(node, ast.If) else is_once(node):
                    result.append(with_blocks(node, start))
                case _:
                    return [*result, *parse("return True", node)]
        return result

    wait = [*start(step), *parse("return True", step[-1])]
    return wait if has_wait else None


def _only_reads(node: ast.expr | None) -> bool:
    calls = (part.func for part in ast.walk(node) if isinstance(part, ast.Call)) if node else ()
    return all(isinstance(callee, ast.Name) and callee.id in _READERS for callee in calls)


_READERS = ("len", "any", "all", "sum", "min", "max", "abs", "bool", "isinstance", "range")
