"""`found = set()`, where only a later line shows what the set holds."""

import ast
from collections.abc import Callable

from checker.ir import sets
from checker.ir.builder import Builder
from checker.ir.frame import Frame
from checker.ir.values import Binding, Place, Static, Value, scalar_type
from checker.language.errors import ModelError
from checker.language.shapes import Domain, SetShape


class _MembersFound(Exception):
    def __init__(self, empty: object, domain: Domain) -> None:
        self.empty, self.domain = empty, domain


def name_given(frame: Frame, node: ast.stmt) -> str | None:
    match node:
        case ast.Assign([ast.Name(name)], ast.Call(ast.Name(called), [], [])) if called == "set":
            with frame.at(node):
                callee = frame.get(called)
            return name if isinstance(callee, Static) and callee.value is set else None
    return None


def bind(frame: Frame, node: ast.stmt, name: str, rest: Callable[[], None]) -> None:
    """It is a constant, unless the rest of its block adds to it. Then that is lowered again."""
    builder, undo = frame.builder, frame.checkpoint()

    def lower_with(members: Value) -> None:
        with frame.at(node):
            frame.set(name, members)
        rest()

    empty: set[object] = set()
    builder.untyped_sets.add(id(empty))
    try:
        lower_with(Static(empty))
    except _MembersFound as found:
        if found.empty is not empty:
            raise
        undo()
        lower_with(sets.new(builder, found.domain))
    finally:
        builder.untyped_sets.remove(id(empty))


def is_untyped(builder: Builder, value: Binding | None) -> bool:
    return isinstance(value, Static) and id(value.value) in builder.untyped_sets


def learn(builder: Builder, empty: Value, added: Value, /) -> None:
    """From a member or a set that is being added to it."""
    assert isinstance(empty, Static)
    domain = added.shape.key if isinstance(added, Place) and isinstance(added.shape, SetShape) else scalar_type(added)
    if isinstance(domain, Domain):
        raise _MembersFound(empty.value, domain)
    raise ModelError("this set needs a member type", "Write, for example, `found: set[Ask] = set()`.")
