"""Reads type annotations into shapes."""

import inspect
import itertools
import re
import types
from contextvars import ContextVar
from enum import Enum, Flag
from typing import Annotated, Any, ClassVar, Union, get_args, get_origin, get_type_hints

from checker.language.config import active, fixing_sizes, setting, size
from checker.language.effects import BoundExceeded, Disabled
from checker.language.errors import ModelError, Site, UsageError
from checker.language.hooks import own_method, refuse_own, refuse_unless_plain, run_once
from checker.language.markers import Capacity, Embedded, Queue, Range, Sort, Transient
from checker.language.messages import field_defaults, field_names, is_message, is_named_tuple, keep_apart
from checker.language.shapes import (
    BoolShape,
    ChoiceShape,
    Domain,
    IntShape,
    MapShape,
    QueueShape,
    RecordShape,
    SetShape,
    Shape,
    Span,
    Struct,
    TupleShape,
)
from checker.language.unions import UnionShape, parts_of, tag_enum
from checker.language.value_sets import MAX_VALUES, ValueSetShape, count_values

INT_LIMIT = 2**31 - 1
MAX_MEMBERS = 1_000
_being_read = ContextVar[tuple[type, ...]]("being_read", default=())
_TYPES = (
    "Use bool, an Enum, a Sort, either of those `| None`, Annotated[int, Range(...)], a NamedTuple, "
    "a frozen dataclass, a union of those two, a Record, set[...], dict[...] or Annotated[Queue[...], Capacity(...)]."
)


def is_domain(cls: object) -> bool:
    return isinstance(cls, type) and issubclass(cls, (Enum, Sort)) and not issubclass(cls, Flag)


def is_tuple_field(cls: Any, name: str) -> bool:
    """Whether the attribute is a NamedTuple's field, and no subclass has put something in its place."""
    return name in cls._fields and "_fields" in next(vars(base) for base in cls.__mro__ if name in vars(base))


def domain_of(cls: Any) -> Domain:
    if not is_domain(cls):
        raise ModelError(f"{_show(cls)} is not an Enum or a Sort", "Keys and set members must be one of those.")
    known = active().shapes
    if cls not in known:
        if issubclass(cls, Sort) and not 1 <= size(cls._size) <= MAX_MEMBERS:
            raise UsageError(f"{cls._size} must be between 1 and {MAX_MEMBERS:,}, not {size(cls._size):,}")
        try:
            _check_members(cls)
        except ModelError as error:
            raise error._at(_field_site(cls, None)) from None
        known[cls] = Domain(cls, tuple(cls))
    domain: Domain = known[cls]
    if not domain.members:
        raise ModelError(f"{domain} has no members")
    return domain


def _check_members(cls: Any) -> None:
    """The engines tell members apart by their numbers, so == must do no more and no less."""
    refuse_own(type(cls), "__iter__")
    if issubclass(cls, Sort):
        refuse_own(type(cls), "__len__", "__call__")
        refuse_own(cls, "__new__", "__eq__", "__ne__", "__hash__", "__bool__", "__len__")
    elif any(own_method(cls, name) for name in ("__eq__", "__ne__", "__hash__")):
        pairs = list(itertools.product(cls, repeat=2))

        def is_identity() -> bool:
            return len(set(cls)) == len(cls) and all((a == b, a != b) == (a is b, a is not b) for a, b in pairs)

        if cls.__hash__ is None or not run_once(is_identity):
            refuse_own(cls, "__eq__", "__ne__", "__hash__")


def hints_of(owner: Any) -> dict[str, Any]:
    try:
        with fixing_sizes():  # an annotation in quotes is evaluated here
            return get_type_hints(owner, include_extras=True)
    except (NameError, AttributeError, TypeError, SyntaxError) as error:
        site = _unreadable_field(owner) if isinstance(owner, type) else None
        raise ModelError(f"cannot read the annotations of {owner.__name__}: {error}", site=site) from None


def _unreadable_field(cls: type) -> Site | None:
    for base in cls.__mro__:
        for name, hint in inspect.get_annotations(base).items():
            alone = type(base.__name__, (), {"__annotations__": {name: hint}, "__module__": base.__module__})
            try:
                get_type_hints(alone)
            except (NameError, AttributeError, TypeError, SyntaxError):
                return _field_site(base, name)
    return _field_site(cls, None)


def shape_of(hint: Any, name: str) -> Shape:
    """`name` is what a report calls the value when it leaves its bounds."""
    markers: list[Any] = []
    if get_origin(hint) is Annotated:
        hint, *markers = get_args(hint)
    origin, arguments = get_origin(hint), get_args(hint)
    if given := [marker for marker in markers if isinstance(marker, Shape)]:  # in a generated record
        return given[0]
    if hint is bool:
        return BoolShape()
    if hint is int:
        bounds = _marker(markers, Range, "an int needs bounds", "Annotated[int, Range(0, 3)]")
        return _bounded(name, bounds.low, bounds.high, bounds.blocks)
    if is_domain(hint):
        return ChoiceShape(domain_of(hint))
    if origin in (Union, types.UnionType):
        return _union_shape(hint, name)
    if origin is set:
        return _set_shape(arguments[0], name)
    if origin is dict and len(arguments) == 2:
        return MapShape(_keys(arguments[0], name), _with_zero(shape_of(arguments[1], name)))
    if origin is Queue:
        capacity = _marker(markers, Capacity, "a queue needs a capacity", "Annotated[Queue[Event], Capacity(3)]")
        return QueueShape(_bounded(name, 0, capacity.limit, capacity.blocks), _immutable(arguments[0], name))
    if getattr(hint, "__module__", "").startswith("checker.goroutines.") and is_message(hint):
        advice = "A state takes Mutex, RWMutex and Channel from checker.process."
        raise ModelError(f"this {_show(hint)} is that of a GoSpec", advice)
    if is_message(hint):
        message = _tuple_shape(hint, name)
        return message if is_named_tuple(hint) else union_of((message,), optional=False)
    if isinstance(hint, type) and issubclass(hint, Struct):
        return record_shape(hint)
    raise ModelError(f"the type {_show(hint)} is not supported", _TYPES)


def _union_shape(hint: Any, name: str) -> Shape:
    classes = [argument for argument in get_args(hint) if argument is not type(None)]
    if len(classes) == 1 and is_domain(classes[0]):
        return ChoiceShape(domain_of(classes[0]), optional=True)
    if any(is_domain(cls) or not is_message(cls) for cls in classes):
        advice = (
            "A union is of NamedTuples or frozen dataclasses. Besides those, only an Enum or a Sort can be `| None`. "
            "Add a bool field instead."
        )
        raise ModelError(f"{_show(hint)} is not supported", advice)
    if len({cls.__name__ for cls in classes}) < len(classes):
        raise ModelError(f"two classes in {_show(hint)} have one name", "Rename one: traces show them by name.")
    shape = union_of(tuple(_tuple_shape(cls, name) for cls in classes), len(classes) < len(get_args(hint)))
    _refuse_own_equality(shape)
    if len(classes) > 1:
        keep_apart(classes)
    return shape


def union_of(cases: tuple[TupleShape, ...], optional: bool) -> UnionShape:
    has_tag = bool(cases) and len(cases) + optional > 1
    return UnionShape(cases, optional, domain_of(tag_enum(tuple(map(str, cases)))) if has_tag else None)


def _refuse_own_equality(shape: Shape) -> None:
    for part in parts_of(shape):
        if isinstance(part, TupleShape) and is_named_tuple(part.cls):
            try:
                refuse_own(part.cls, "__eq__", "__ne__", "__hash__")
            except ModelError as error:
                raise error._at(_field_site(part.cls, None)) from None


def _set_shape(hint: Any, name: str) -> Shape:
    if is_domain(hint):
        return SetShape(domain_of(hint))
    item = shape_of(hint, name)
    if not isinstance(item, BoolShape | IntShape | TupleShape | UnionShape) or getattr(item, "optional", False):
        advice = "Its members are of an Enum or a Sort, or are bounded integers, bools or messages, and never None."
        raise ModelError(f"a set cannot hold {item}", advice)
    return value_set_of(item)


def value_set_of(item: Shape) -> ValueSetShape:
    _refuse_own_equality(item)
    if (count := count_values(item)) > MAX_VALUES:
        problem = f"a set[{item}] has {count:,} possible members here, and the limit is {MAX_VALUES:,}"
        raise ModelError(problem, "Use smaller sizes or ranges, fewer fields, or a Queue.")
    _fix_sizes(item)
    return ValueSetShape(union_of((item,), optional=False) if isinstance(item, TupleShape) else item)


def _keys(hint: Any, name: str) -> Domain | Span:
    if is_domain(hint):
        return domain_of(hint)
    if hint in (bool, int) or get_origin(hint) is Annotated:
        if isinstance(key := shape_of(hint, name), BoolShape | IntShape):
            if (count := count_values(key)) > MAX_MEMBERS:
                raise ModelError(f"{name} has {count:,} keys, and the limit is {MAX_MEMBERS:,}", "Use a smaller Range.")
            _fix_sizes(key)
            return Span(key)
    raise ModelError(f"{_show(hint)} is not an Enum or a Sort", "A key is one of those, a bounded integer or a bool.")


def _fix_sizes(key: Shape) -> None:
    """There is a cell for each integer, so no proof may leave their number open."""
    active().fixed_sizes.update(p.size_name for p in parts_of(key) if isinstance(p, IntShape) and p.size_name)


def _tuple_shape(cls: Any, name: str) -> TupleShape:
    hints = hints_of(cls)
    try:
        if cls in _being_read.get():
            raise ModelError(f"{cls.__name__} contains itself", "A state is finite: refer to things by a Sort.")
        if is_named_tuple(cls):
            refuse_own(cls, "__new__", "__iter__", "__getattribute__")
            for field in cls._fields:
                if field not in hints or not is_tuple_field(cls, field):
                    problem = f"{cls.__name__}.{field} is not a plain field with a type"
                    raise ModelError(problem, "Declare it once, in a class that derives from typing.NamedTuple.")
        else:
            refuse_unless_plain(cls)
    except ModelError as error:
        raise error._at(_field_site(cls, None)) from None
    with setting(_being_read, (*_being_read.get(), cls)):
        fields = {field: _immutable(hints[field], f"{name}.{field}") for field in field_names(cls)}
    for field, default in field_defaults(cls).items():
        try:
            fields[field].assign(None, default)
        except (BoundExceeded, Disabled):
            raise ModelError(f"the default of {field} is out of range", site=_field_site(cls, field)) from None
    return TupleShape(cls, fields)


def record_shape(cls: type[Struct]) -> RecordShape:
    known = active().shapes
    if cls not in known:
        known[cls] = None
        try:
            known[cls] = _read_record(cls)
        except ModelError:
            del known[cls]
            raise
    shape: RecordShape | None = known[cls]
    if shape is None:
        raise ModelError(f"{cls.__name__} contains itself", "A state is finite: refer to things by a Sort.")
    return shape


def _read_record(cls: type[Struct]) -> RecordShape:
    record = next(base for base in cls.__mro__ if Struct in base.__bases__)
    for method in ("__new__", "__init__", "__eq__", "__ne__", "__setattr__", "__getattribute__", "copy"):
        if getattr(cls, method) is not getattr(record, method):
            advice = "Remove it, and any @dataclass. Set start values by defaults or in `@spec.initial`."
            raise ModelError(f"{cls.__name__} defines {method}", advice, _field_site(cls, None))
    if own_method(type(cls), "__call__"):
        raise ModelError(f"the metaclass of {cls.__name__} defines __call__", "Remove it.", _field_site(cls, None))
    hints = {
        name: hint for name, hint in hints_of(cls).items() if name != "_shape" and get_origin(hint) is not ClassVar
    }

    def marked(marker: type) -> frozenset[str]:
        return frozenset(name for name, hint in hints.items() if marker in getattr(hint, "__metadata__", ()))

    defaults = {name: inspect.getattr_static(cls, name) for name in hints if name in dir(cls)}
    shape = RecordShape(cls, {}, defaults, marked(Transient), marked(Embedded))
    for name, hint in hints.items():
        try:
            field = shape.fields[name] = shape_of(hint, name)
            if not (name in defaults and isinstance(field, UnionShape)):
                _with_zero(field)
            if name in shape.embedded and not isinstance(field, RecordShape):
                raise ModelError("only a Record can be Embedded")
            if name in defaults and not field.is_immutable:
                raise ModelError(f"a {field} cannot have a default", "Fill it in `@spec.initial`.")
            if name in defaults:
                shape.start(name)
        except (BoundExceeded, Disabled):
            raise ModelError(f"the default of {name} is out of range", site=_field_site(cls, name)) from None
        except ModelError as error:
            raise error._at(_field_site(cls, name)) from None
    return shape


def _marker(markers: list[Any], kind: type, problem: str, example: str) -> Any:
    for marker in markers:
        if isinstance(marker, kind):
            return marker
    raise ModelError(problem, f"Write, for example, {example}.")


def _bounded(name: str, low: int, high: int | str, blocks: bool) -> IntShape:
    top = size(high) if isinstance(high, str) else high
    if isinstance(high, str) and not low <= top <= INT_LIMIT:
        raise UsageError(f"{high} must be between {low} and {INT_LIMIT:,}, not {top:,}")
    if type(low) is not int or type(top) is not int or not -INT_LIMIT <= low <= top <= INT_LIMIT:
        raise ModelError(f"{name} cannot range from {low!r} to {top!r}", "Bounds are 32-bit integers, low first.")
    return IntShape(name, low, top, high if isinstance(high, str) else None, blocks)


def _immutable(hint: Any, name: str) -> Shape:
    shape = shape_of(hint, name)
    if not shape.is_immutable:
        raise ModelError(f"a queue or a NamedTuple cannot hold a {shape}", "Use a NamedTuple of plain values.")
    return shape


def _with_zero(shape: Shape) -> Shape:
    """No member of a sort is special, so a field of one has nothing to start as."""
    if isinstance(shape, ChoiceShape) and shape.domain.is_sort and not shape.optional:
        raise ModelError(f"a field of type {shape} has no start value", f"Make it `{shape} | None`.")
    if isinstance(shape, TupleShape):
        for field in shape.fields.values():
            _with_zero(field)
    if isinstance(shape, UnionShape) and not shape.optional:
        try:
            _with_zero(shape.cases[0])
        except ModelError:
            advice = f"Make it `{shape} | None`, or put first a class that names no member of a sort."
            raise ModelError(f"a field of type {shape} has no start value", advice) from None
    return shape


def _field_site(cls: type, name: str | None) -> Site | None:
    owner = next((base for base in cls.__mro__ if name in inspect.get_annotations(base)), cls)
    try:
        lines, first = inspect.getsourcelines(owner)
    except (OSError, TypeError):  # a class made at run time
        return None
    offset = next((n for n, line in enumerate(lines) if re.match(rf"\s*{name}\s*:", line)), 0)
    return Site(inspect.getfile(owner), first + offset)


def _show(hint: Any) -> str:
    return hint.__name__ if type(hint) is type else re.sub(r"\b(\w+\.)+(?=\w)", "", str(hint))
