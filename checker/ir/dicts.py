"""Lowers `w.load = {pod: 0 for pod in Pod}`, the one use of a dict comprehension."""

import ast
from collections.abc import Callable

from checker.ir import expressions, generators, iterables, operators, places
from checker.ir.frame import Frame
from checker.ir.independence import changes_nothing
from checker.ir.values import Place, Static, Value, same
from checker.language.errors import ModelError
from checker.language.shapes import MapShape

_ADVICE = "Fill the dict in a `for` loop."


def fill(frame: Frame, node: ast.DictComp, target: Callable[[], Value]) -> None:
    """Python works out every item before it checks any against its type, so this takes two rounds."""
    builder, start = frame.builder, len(frame.builder.block)
    match node:
        case ast.DictComp(ast.Name(key), value, [ast.comprehension(ast.Name(name), _, [])]) if key == name:
            items = generators.stream(frame, ast.GeneratorExp(value, node.generators))
        case _:
            raise expressions.unsupported(node, "Write {key: ... for key in ...}, with no `if`, or use a `for` loop.")
    items.each(lambda _: _refuse_object(items.item()))
    table = target()
    if not changes_nothing(builder.block[start:]):
        raise ModelError("this dict comprehension changes something", _ADVICE)
    if not (isinstance(table, Place) and _has_the_keys(table, items.source)):
        raise ModelError("this does not give exactly the keys of a dict in the state", _ADVICE)
    staged = places.new_local(builder, table.shape)
    items.each(lambda _: places.assign(builder, expressions.item_place(builder, staged, frame.get(key)), items.item()))
    places.copy_into(builder, table, staged)


def _refuse_object(item: Value) -> None:
    """It may be an item of the dict itself, which Python overwrites as it goes."""
    if isinstance(item, Place):
        raise ModelError("a dict comprehension takes scalars, messages and set() as its items", _ADVICE)


def _has_the_keys(table: Place, source: Value) -> bool:
    if not isinstance(table.shape, MapShape):
        return False
    wanted = table.shape.key.members
    if keys := iterables.domain(source) or iterables.span(source):
        is_keys = not isinstance(source, iterables.View) or source.function is iterables.Kind.KEYS
        given: list[Value] = list(map(Static, keys.members)) if is_keys and iterables.has_every_item(source) else []
    else:
        given = operators.constant_items(source, "__iter__") or []
    return len(given) == len(wanted) and all(map(same, given, map(Static, wanted)))
