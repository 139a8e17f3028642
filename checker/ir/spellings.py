"""Calls that mean exactly what another expression does, and are lowered as that."""

import ast

from checker.language.errors import ModelError

_SET, _MEMBER = "a set", "a member"  # no names of the user's


def respelled(target: object, node: ast.Call) -> ast.expr | None:
    """`target` is what the call names."""
    if (target is min or target is max) and any(keyword.arg == "key" for keyword in node.keywords):
        raise ModelError("min() and max() take no key in a model", "Make the choice a parameter, and require(...) it.")
    match node:
        case ast.Call(_, [ast.ListComp(element, clauses)], keywords) if not any(map(_reads_a_name, keywords)):
            return _of_list(target, element, clauses, keywords)
        case ast.Call(ast.Attribute(ast.Call(ast.Name(), [], []), "union"), [ast.Starred(many)], []):
            if type(owner := getattr(target, "__self__", None)) is set and not owner:
                clauses = [_clause(_SET, many), _clause(_MEMBER, ast.Name(_SET, ast.Load()))]
                if isinstance(many, ast.GeneratorExp):  # Python finishes it first, so it must not call anything
                    if any(isinstance(part, ast.Call) for part in ast.walk(many)):
                        return None
                    clauses = [*many.generators, _clause(_MEMBER, many.elt)]
                return ast.SetComp(ast.Name(_MEMBER, ast.Load()), clauses)
    return None


def _reads_a_name(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Name) for part in ast.walk(node))


def _clause(name: str, source: ast.expr) -> ast.comprehension:
    return ast.comprehension(ast.Name(name, ast.Store()), source, [], 0)


def _of_list(
    target: object, element: ast.expr, clauses: list[ast.comprehension], keywords: list[ast.keyword]
) -> ast.expr | None:
    """Unlike a generator, a list works out every item, whatever is done with it."""
    if any(target is known for known in (sum, min, max, set, frozenset)):
        return ast.Call(ast.Constant(target), [ast.GeneratorExp(element, clauses)], keywords)  # type: ignore[arg-type]
    if keywords:
        return None
    if target is len:
        one = ast.Subscript(ast.Tuple([element, ast.Constant(1)], ast.Load()), ast.Constant(1), ast.Load())
        return _of_list(sum, one, clauses, [])
    if target is any or target is all:
        are_false = ast.SetComp(ast.UnaryOp(ast.Not(), element), clauses)
        return ast.Compare(ast.Constant(target is all), [ast.In() if target is any else ast.NotIn()], [are_false])
    return None
