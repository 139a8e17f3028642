"""What a Python expression stands for while it is being lowered."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from checker.ir import exprs
from checker.ir.nodes import Const, Expr, Tree, Type
from checker.language.annotations import domain_of, is_domain
from checker.language.errors import ModelError
from checker.language.hooks import refuse_unless_plain
from checker.language.messages import field_names, is_frozen_dataclass, is_message
from checker.language.shapes import Domain, Shape


@dataclass(frozen=True, eq=False)
class Static:
    """Known while lowering: a constant, a class, a function, a module."""

    value: Any


@dataclass(frozen=True, eq=False)
class NoResult(Static):
    """The None of a function that ends without `return`."""

    function: str


@dataclass(frozen=True)
class Scalar:
    expr: Expr
    optional: bool = False
    magnitude: int = 1  # bounds an integer's absolute value
    among: frozenset[int] | None = None  # its possible values, if it is one of a few constants
    ends: tuple[int, int] | None = None  # an integer's least and greatest value, if known better than by `magnitude`

    @property
    def span(self) -> tuple[int, int]:
        if self.possible:
            return min(self.possible), max(self.possible)
        low, high = self.ends or (-self.magnitude, self.magnitude)
        return max(low, -self.magnitude), min(high, self.magnitude)

    @property
    def possible(self) -> frozenset[int] | None:
        return frozenset([self.expr.value]) if isinstance(self.expr, Const) else self.among


@dataclass(frozen=True)
class Group:
    """A tuple, a NamedTuple or a frozen dataclass."""

    cls: Any
    items: tuple["Value", ...]


class Case(NamedTuple):
    test: Expr
    value: "Value"


@dataclass(frozen=True)
class Variant:
    """A message of one of several classes, or None. Exactly one test is true, and only that case's items are valid."""

    cases: tuple[Case, ...]


@dataclass(frozen=True)
class Place:
    """A mutable object: part of the state, or a local."""

    shape: Shape
    tree: Tree
    index: tuple[Expr, ...] = ()
    before: bool = False


class Method(NamedTuple):
    """A function, or the name of a built-in container's method, with its receiver."""

    receiver: "Value"
    function: Any


class Carried(NamedTuple):
    """A local name that a loop assigns, and that therefore lives in a variable."""

    place: Place


class Unusable(NamedTuple):
    """A local name that has no single meaning here. Only reading it is an error."""

    reason: str


class NoSuchName(ModelError):
    """Not a limit of the language: CPython would not find the name either."""


Value = Static | Scalar | Group | Variant | Place | Method
Binding = Value | Carried | Unusable
NONE = Static(None)


def wrap(constant: Any) -> Value:
    # An enum's member may be a tuple too, and a subclass's instance may carry attributes of its own.
    if isinstance(constant, tuple) and not is_domain(type(constant)) and not getattr(constant, "__dict__", None):
        return Group(type(constant), tuple(map(wrap, tuple.__iter__(constant))))
    return Static(constant)


def as_message(value: Value) -> Value:
    """A constant of a frozen dataclass is taken apart only where it is used as a message."""
    held = value.value if isinstance(value, Static) else None
    if held is None or is_domain(type(held)) or not is_frozen_dataclass(type(held)):
        return value
    refuse_unless_plain(type(held))
    return Group(type(held), tuple(wrap(getattr(held, name)) for name in field_names(type(held))))


def cases_of(value: Value) -> tuple[Case, ...]:
    return value.cases if isinstance(value, Variant) else (Case(exprs.TRUE, value),)


def is_message_or_none(value: Value) -> bool:
    message = as_message(value)
    return is_none(value) or isinstance(message, Variant) or (isinstance(message, Group) and is_message(message.cls))


def boolean(expr: Expr) -> Value:
    return Static(bool(expr.value)) if isinstance(expr, Const) else Scalar(expr)


def is_none(value: Binding) -> bool:
    return isinstance(value, Static) and value.value is None


def is_empty_set(value: Binding) -> bool:
    return isinstance(value, Static) and type(value.value) in (set, frozenset) and not value.value


def scalar_type(value: Binding) -> Type | None:
    """None for anything that is not a scalar, and for None itself."""
    if isinstance(value, Scalar):
        return value.expr.type
    if isinstance(value, Static):
        cls = type(value.value)
        if cls is bool or cls is int:
            return cls
        if is_domain(cls):
            return domain_of(cls)
    return None


def as_scalar(value: Value, wanted: Type) -> Scalar:
    if is_none(value) and isinstance(wanted, Domain):
        return Scalar(exprs.none_of(wanted), optional=True)
    if scalar_type(value) is not wanted:
        raise ModelError(f"expected {type_name(wanted)}, but got {describe(value)}")
    if isinstance(value, Scalar):
        return value
    assert isinstance(value, Static)
    if isinstance(wanted, Domain):
        if value.value not in wanted.codes:
            raise ModelError(f"{value.value} is not one of this run's members of {wanted}", f"Loop over {wanted}.")
        return Scalar(Const(wanted.codes[value.value], wanted))
    return Scalar(Const(int(value.value), wanted), magnitude=abs(value.value))


def same(left: Binding, right: Binding) -> bool:
    if isinstance(left, Static) and isinstance(right, Static):
        one, other = left.value, right.value
        return one is other or (type(one) is type(other) and isinstance(one, int | str) and one == other)
    if isinstance(left, Group) and isinstance(right, Group):
        return left.cls is right.cls and len(left.items) == len(right.items) and all(map(same, left.items, right.items))
    return left == right


def type_name(kind: Type) -> str:
    return kind.name if isinstance(kind, Domain) else kind.__name__


def describe(value: Binding) -> str:
    if isinstance(value, Static):
        return repr(value.value)
    if isinstance(value, Scalar):
        return type_name(value.expr.type) + (" | None" if value.optional else "")
    if isinstance(value, Place):
        return str(value.shape)
    if isinstance(value, Variant):
        return " | ".join(describe(case.value) for case in value.cases)
    if isinstance(value, Group):
        return str(value.cls.__name__)
    return "a view or a range" if isinstance(value, Method) and type(value) is not Method else "a method"
