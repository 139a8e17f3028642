"""Calls that mean exactly what another expression does, and are lowered as that."""

import ast

from checker.language.errors import ModelError

_SET, _MEMBER, _BEST = "a set", "a member", "the best key"  # no names of the user's


def respelled(target: object, node: ast.Call) -> ast.expr | None:
    """`target` is what the call names."""
    match node:
        case ast.Call(_, [ast.ListComp(element, clauses)], keywords) if not _names(*keywords):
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


def by_key(extreme: object, node: ast.Call) -> ast.expr:
    """min() or max() with a key, as the first item whose key is the best. It goes over the items twice."""
    options = {keyword.arg: keyword.value for keyword in node.keywords}
    if not node.args or options.keys() - {"key", "default"} or ("default" in options and len(node.args) > 1):
        raise ModelError("min() and max() take several values, or one collection and a default")
    member, default = ast.Name(_MEMBER, ast.Load()), [options["default"]] if "default" in options else []
    match node.args:
        case [ast.GeneratorExp(element, loops) | ast.ListComp(element, loops)]:
            clauses = [*loops, _let(_MEMBER, element)]
        case [collection]:
            clauses = [_clause(_MEMBER, collection)]
        case several:
            clauses = [_clause(_MEMBER, ast.Tuple(several, ast.Load()))]
    hidden = _names(*(clause.target for clause in clauses))
    match options["key"]:
        case ast.Lambda(ast.arguments([], [ast.arg(name)], None, [], [], None, []), key):
            clauses.append(_let(name, member))
            hidden.discard(name)
        case function:
            key = ast.Call(function, [member], [])
    if isinstance(key, ast.Tuple):
        raise ModelError("the key of min() or max() is one integer", "Weigh the parts, as in `10 * priority + age`.")
    for name in sorted(hidden & _names(options["key"])):
        raise ModelError(f"`{name}` is one thing in the key and another in the generator", "Rename one.")
    best = _call(extreme, ast.GeneratorExp(key, clauses), default=ast.Constant(0))
    is_best = _let(_MEMBER, member, ast.Compare(key, [ast.Eq()], [ast.Name(_BEST, ast.Load())]))
    items = ast.GeneratorExp(member, [_let(_BEST, best), *clauses, is_best])
    return _call(next, items, *default)


def _call(function: object, *args: ast.expr, **keywords: ast.expr) -> ast.Call:
    named = [ast.keyword(name, value) for name, value in keywords.items()]
    return ast.Call(ast.Constant(function), list(args), named)  # type: ignore[arg-type]


def _let(name: str, value: ast.expr, *tests: ast.expr) -> ast.comprehension:
    return _clause(name, ast.Tuple([value], ast.Load()), *tests)


def _names(*nodes: ast.AST) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def _clause(name: str, source: ast.expr, *tests: ast.expr) -> ast.comprehension:
    return ast.comprehension(ast.Name(name, ast.Store()), source, list(tests), 0)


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
