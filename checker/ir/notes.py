"""The text of a note. The search never builds it, so building it must change nothing."""

import ast
from collections.abc import Iterable, Iterator

from checker.ir import expressions
from checker.ir.frame import Frame
from checker.ir.nodes import Block, Halt, Stop, walk
from checker.ir.purity import refuse_effects
from checker.ir.values import Binding, Carried, Group, Method, NoSuchName, Place, Scalar, Static
from checker.language.config import active
from checker.language.errors import ModelError
from checker.language.hooks import closure_of, reachable
from checker.language.shapes import ChoiceShape, Domain, MapShape, QueueShape, RecordShape, SetShape, TupleShape

_IMPLICIT = (
    *("__format__", "__str__", "__repr__", "__bool__", "__len__", "__eq__", "__ne__", "__lt__", "__le__", "__gt__"),
    *("__ge__", "__add__", "__sub__", "__mul__", "__mod__", "__contains__", "__iter__", "__getitem__", "__missing__"),
    *("__getattr__", "__getattribute__"),
)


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
    functions = reachable(_constants(frame, names), _IMPLICIT, owners, read=attributes)
    refuse_effects(functions, "the text of this note", "Put the value in a local name first, and use that in the text.")
    for part in _values([*node.args, *(keyword.value for keyword in node.keywords)]):
        _keep_errors(frame, part)


def _values(texts: Iterable[ast.expr]) -> Iterator[ast.expr]:
    """The expressions that are always evaluated to put the text together."""
    for text in texts:
        match text:
            case ast.JoinedStr(parts) | ast.Tuple(parts):
                yield from _values(parts)
            case ast.FormattedValue(value):
                yield from _values([value])
            case ast.BinOp(left, _, right):
                yield from _values([left, right])
            case _:
                yield text


def _constants(frame: Frame, names: list[str]) -> list[object]:
    scope = closure_of(frame.function)
    return [scope.get(name, frame.function.__globals__.get(name)) for name in names if name not in frame.names]


def _keep_errors(frame: Frame, node: ast.expr) -> None:
    """A part of the text that can raise, as an attribute of None does, is an error in the model."""
    builder, names, untyped = frame.builder, frame.names, frame.untyped
    block: Block = []
    fixed_sizes = set(builder.fixed_sizes)
    try:
        with builder.inside(block):
            expressions.evaluate(frame, node)
    except NoSuchName:
        raise
    except ModelError:  # a text may use more of Python than a model can
        block = []
    frame.names, frame.untyped = names, untyped
    # One more way out would cost a loop its symmetry.
    if not builder.loops and any(isinstance(part, Stop) and part.why is Halt.ERROR for part in walk(block)):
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
