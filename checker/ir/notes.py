"""The text of a note. The search never builds it, so building it must change nothing."""

import ast
from collections.abc import Iterator
from types import FunctionType

from checker.ir import expressions
from checker.ir.frame import Frame
from checker.ir.nodes import Block, Halt, Stop, walk
from checker.ir.source import syntax_of
from checker.ir.values import Binding, Carried, Group, Method, Place, Scalar, Static
from checker.language.config import active
from checker.language.errors import ModelError, Site
from checker.language.hooks import closure_of, reachable
from checker.language.shapes import ChoiceShape, Domain, MapShape, QueueShape, RecordShape, SetShape, TupleShape

_IMPLICIT = (
    *("__format__", "__str__", "__repr__", "__bool__", "__len__", "__eq__", "__ne__", "__lt__", "__le__", "__gt__"),
    *("__ge__", "__add__", "__sub__", "__mul__", "__mod__", "__contains__", "__iter__", "__getitem__", "__missing__"),
    *("__getattr__", "__getattribute__"),
)
_CHANGING = {
    *("add", "discard", "remove", "clear", "push", "pop", "popitem", "update", "setdefault", "append", "extend"),
    *("insert", "difference_update", "intersection_update", "symmetric_difference_update", "__setattr__"),
    *("__setitem__", "setattr", "delattr", "require"),
}
_NEW_OBJECTS = ("set", "list", "dict", "sorted", "copy")


def lower(frame: Frame, node: ast.Call) -> None:
    parts = [part for part in ast.walk(node) if part is not node and part is not node.func]
    if any(isinstance(part, ast.Call | ast.NamedExpr) for part in parts):
        raise ModelError("the text of a note calls a function", "Call it on a line of its own first.")
    if len(node.args) + len(node.keywords) != 1:
        raise ModelError("note() takes one text", 'Write note(f"...").')
    names = [part.id for part in parts if isinstance(part, ast.Name)]
    if all(isinstance(value, str) for value in _constants(frame, names)) and not frame.names.keys() & names:
        return
    attributes = [part.attr for part in parts if isinstance(part, ast.Attribute)]
    owners = [cls for name in names if name in frame.names for cls in _owners(frame.names[name])]
    for function in reachable(_constants(frame, names), [*attributes, *_IMPLICIT], owners):
        if effect := next(_effects(function), None):
            where = Site(function.__code__.co_filename, effect.lineno).short
            problem = f"the text of this note may run {function.__name__}, which has an effect at {where}"
            raise ModelError(problem, "Put the value in a local name first, and use that in the text.")
    for text in node.args:
        for part in text.values if isinstance(text, ast.JoinedStr) else ():
            if isinstance(part, ast.FormattedValue):
                _keep_errors(frame, part.value)


def _constants(frame: Frame, names: list[str]) -> list[object]:
    scope = closure_of(frame.function)
    return [scope.get(name, frame.function.__globals__.get(name)) for name in names if name not in frame.names]


def _keep_errors(frame: Frame, node: ast.expr) -> None:
    """A part of the text that can raise, as an attribute of None does, is an error in the model."""
    builder, names, untyped = frame.builder, frame.names, frame.untyped
    if builder.loops:
        return  # one more way out would cost the loop its symmetry
    block: Block = []
    fixed_sizes = set(builder.fixed_sizes)
    try:
        with builder.inside(block):
            expressions.evaluate(frame, node)
    except ModelError:  # a text may use more of Python than a model can
        block = []
    frame.names, frame.untyped = names, untyped
    if any(isinstance(part, Stop) and part.why is Halt.ERROR for part in walk(block)):
        builder.emit_block(block)
    else:
        builder.fixed_sizes = fixed_sizes


def _owners(held: Binding) -> Iterator[object]:
    """The classes and constants that can be reached from a local name."""
    match held:
        case Static(value):
            yield value
        case Scalar(expr) if isinstance(expr.type, Domain):
            yield expr.type.cls
        case Group(cls, items):
            yield cls
            for item in items:
                yield from _owners(item)
        case Place(shape):
            yield from _classes(shape)
        case Carried(inner) | Method(inner):
            yield from _owners(inner)
        case Scalar():
            pass
        case _:
            yield from (cls for shape in active().shapes.values() for cls in _classes(shape))


def _classes(shape: object) -> Iterator[type]:
    match shape:
        case Domain(cls) | ChoiceShape(Domain(cls)) | SetShape(Domain(cls)):
            yield cls
        case RecordShape(cls, fields) | TupleShape(cls, fields):
            yield cls
            for field in fields.values():
                yield from _classes(field)
        case MapShape(key, item) | QueueShape(key, item):
            yield from (*_classes(key), *_classes(item))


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
            case ast.Name(name) if name in _CHANGING and name not in function.__code__.co_varnames:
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
