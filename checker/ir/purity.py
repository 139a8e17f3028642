"""Vets the user's code that the search does not run: the text of a note, and a constant's special methods."""

import ast
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType
from typing import TypeVar

from checker.ir.source import syntax_of
from checker.language.config import active, size
from checker.language.errors import ModelError, Site
from checker.language.hooks import names_in, reachable, run_once
from checker.language.markers import Sort

T = TypeVar("T")
_CHANGING = {
    *("add", "discard", "remove", "clear", "push", "pop", "popitem", "update", "setdefault", "append", "extend"),
    *("insert", "difference_update", "intersection_update", "symmetric_difference_update", "__setattr__"),
    *("__setitem__", "require"),
}
_NEW_OBJECTS = ("set", "list", "dict", "sorted", "iter", "copy")


def refuse_effects(functions: Iterable[FunctionType], subject: str, advice: str) -> None:
    for function in functions:
        if effect := next(_effects(function), None):
            where = Site(function.__code__.co_filename, effect.lineno).short
            raise ModelError(f"{subject} may run {function.__name__}, which has an effect at {where}", advice)


def ask(question: Callable[[], T], constants: Iterable[object], hooks: Iterable[object]) -> T:
    """CPython's answer to a question about constants, for which it may run these hooks of the user's."""
    if own := [hook for hook in hooks if hook is not None]:
        functions = list(reachable(own, (), constants))
        refuse_effects(functions, "this", "Keep everything that changes in the state.")
        for function in functions:
            _fix_named_sizes(function)
    return run_once(question)


def _fix_named_sizes(function: FunctionType) -> None:
    """Behind a cache, it may have read a size before anyone watched."""
    for name in names_in(function):
        held = function.__globals__.get(name)
        if held is size:
            active().fixed_sizes.update(active().sizes)
        elif isinstance(held, type) and issubclass(held, Sort) and held is not Sort:
            active().fixed_sizes.add(held._size)


def _effects(function: FunctionType) -> Iterator[ast.expr | ast.stmt]:
    """What may change an object that the function did not make itself."""
    nodes = [node for tree in syntax_of(function) for node in ast.walk(tree)]
    made = {
        ast.unparse(target)
        for node in nodes
        if isinstance(node, ast.Assign | ast.AnnAssign) and _is_new(node.value)
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
    }
    for node in nodes:
        match node:
            case ast.Global() | ast.Nonlocal():
                yield node
            case ast.Call(ast.Name("next"), [ast.Name(name) | ast.Attribute(attr=name), *_]) if name not in made:
                yield node
            case ast.Call(ast.Name("require" | "setattr" | "delattr")):
                yield node
            case ast.Call(ast.Attribute(owner, name)) if name in _CHANGING and _root(owner) not in made:
                yield node
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                if _root(node) not in made:
                    yield node
            case ast.AugAssign(ast.Name(name), ast.BitOr() | ast.BitAnd() | ast.BitXor()) if name not in made:
                yield node


def _is_new(node: ast.expr | None) -> bool:
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).rpartition(".")[2] in _NEW_OBJECTS
    return isinstance(node, ast.List | ast.Set | ast.Dict | ast.ListComp | ast.SetComp | ast.DictComp | ast.Constant)


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return ast.unparse(node)
