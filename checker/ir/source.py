"""Finds the text of a function, and makes sure that it is the text that Python runs."""

import ast
import dis
import linecache
from collections.abc import Iterator
from functools import cache
from types import CodeType
from typing import NamedTuple

from checker.ir.hoisting import without_leading_assignments
from checker.language.definition import Function
from checker.language.errors import ModelError, Site
from checker.language.hooks import codes_in

# A method call is compiled in two ways, depending on what the rest of the file imports.
_CALLING = ("PUSH_NULL", "EXTENDED_ARG", "NOP")
Key = tuple[str, int]


class _File(NamedTuple):
    tree: ast.Module
    definitions: dict[Key, ast.FunctionDef]
    codes: dict[Key, CodeType]
    may_assign_in_expressions: bool


def definition_of(function: Function) -> ast.FunctionDef:
    """In the form that is lowered."""
    if derived := getattr(function, "_syntax", None):  # compiled from this tree, with the lines of what it came from
        assert isinstance(derived, ast.FunctionDef)
        return derived
    file = _file_of(function)
    written = _written(function, file)
    return without_leading_assignments(written) if file.may_assign_in_expressions else written


def _written(function: Function, file: _File) -> ast.FunctionDef:
    code = function.__code__
    key = code.co_name, code.co_firstlineno
    if key not in file.definitions:
        raise ModelError(
            f"cannot read the source of {function.__qualname__}",
            "A model calls only functions written with `def` in a file: no lambda, async or generated code. "
            "If the file was edited after it was imported, start Python again.",
        )
    node, compiled = file.definitions[key], file.codes.get(key, code)
    # pytest rewrites the `assert` statements of a test's file, and keeps their meaning.
    if compiled != code and "@pytest_ar" not in code.co_names and _meaning(compiled) != _meaning(code):
        raise ModelError(
            f"the source of {function.__qualname__} is not the code that Python has loaded",
            "The file was edited after it was imported. Start Python again, or reload the module.",
        )._at(Site(code.co_filename, node.lineno))
    return node


def syntax_of(function: Function) -> list[ast.AST]:
    """As it was written. A lambda counts too: as every lambda on its line."""
    code = function.__code__
    if code.co_name != "<lambda>":
        return [_written(function, _file_of(function))]
    nodes = ast.walk(_file_of(function).tree)
    return [node for node in nodes if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno]


def _file_of(function: Function) -> _File:
    name = function.__code__.co_filename
    # Generated source cannot be edited, and it is long.
    return _read("".join(linecache.getlines(name, function.__globals__)), not name.startswith("<"))


@cache
def _read(source: str, may_be_stale: bool) -> _File:
    try:
        tree = ast.parse(source)
        codes = codes_in(compile(tree, "<model>", "exec", dont_inherit=True)) if may_be_stale else ()
    except SyntaxError:
        return _read("", False)
    definitions = {
        (node.name, min([node.lineno, *(part.lineno for part in node.decorator_list)])): node
        for node in _statements(tree)
        if isinstance(node, ast.FunctionDef)
    }
    return _File(tree, definitions, {(code.co_name, code.co_firstlineno): code for code in codes}, ":=" in source)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


def _meaning(code: CodeType) -> list[object]:
    """The instructions, without their positions."""
    instructions = list(dis.get_instructions(code))
    kept = [step for step in instructions if step.opname not in _CALLING]
    meaning: list[object] = [code.co_varnames]
    for step in kept:
        argument = step.argval
        if step.opcode in dis.hasjrel:
            argument = sum(other.offset < argument for other in kept)
        elif isinstance(argument, CodeType):
            argument = _meaning(argument)
        meaning.append((step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), type(argument), argument))
    return meaning
