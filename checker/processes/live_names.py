"""Which local names a function may still read after each of its pauses. Only those are kept."""

import ast
from typing import NamedTuple

from checker.processes.normal_form import Body, yielded

Names = frozenset[str]
_NONE: Names = frozenset()
_COMPREHENSIONS = (ast.GeneratorExp, ast.SetComp, ast.ListComp, ast.DictComp)


class _Jumps(NamedTuple):
    after: Names
    next_turn: Names


def live_names(body: Body) -> dict[ast.stmt | None, Names]:
    """For each `yield` of the normal form, and for the head of each `while`. Under None, for the start."""
    found: dict[ast.stmt | None, Names] = {}

    def block(statements: Body, live: Names, jumps: _Jumps) -> Names:
        for node in reversed(statements):
            live = statement(node, live, jumps)
        return live

    def statement(node: ast.stmt, live: Names, jumps: _Jumps) -> Names:
        match node:
            case ast.Return() | ast.Raise():
                return _read(node)
            case ast.Break():
                return jumps.after
            case ast.Continue():
                return jumps.next_turn
            case ast.If(test, then, otherwise):
                return _read(test) | block(then, live, jumps) | block(otherwise, live, jumps)
            case ast.Match(subject, cases):
                arms = (
                    _read(case.pattern) | ((_read(case.guard) | block(case.body, live, jumps)) - _set(case.pattern))
                    for case in cases
                )
                return live.union(_read(subject), *arms)
            case ast.While() | ast.For():
                target = _set(node.target) if isinstance(node, ast.For) else _NONE
                head = live if isinstance(node, ast.For) else _NONE
                while not (entering := block(node.body, head, _Jumps(live, head)) - target) <= head:
                    head |= entering
                found[node] = head
                return head | _read(node.iter) | _read(node.target) if isinstance(node, ast.For) else head
            case ast.AnnAssign(value=None):
                return live
            case ast.AugAssign(target):
                return live | _read(node) | _set(target)
        live -= _set(node)
        if yielded(node):
            found[node] = live
        return live | _read(node)

    found[None] = block(body, _NONE, _Jumps(_NONE, _NONE))
    return found


def _read(node: ast.AST | None) -> Names:
    if isinstance(node, ast.Name):
        return frozenset([node.id]) if isinstance(node.ctx, ast.Load) else _NONE
    names = _NONE.union(*map(_read, ast.iter_child_nodes(node))) if node else _NONE
    if isinstance(node, _COMPREHENSIONS):
        return names.difference(*(_set(part.target) for part in node.generators)) | _read(node.generators[0].iter)
    return names


def _set(node: ast.AST) -> Names:
    if isinstance(node, _COMPREHENSIONS):
        return _NONE
    names = _NONE.union(*map(_set, ast.iter_child_nodes(node)))
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return names | {node.id}
    return names | {node.name} if isinstance(node, ast.MatchAs) and node.name else names
