"""Lowers `owner.name`. Each kind of attribute that has a known meaning is listed here, and no other is read."""

import inspect
from collections.abc import Iterator
from enum import Enum, EnumType
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any

from checker.ir import calls, exprs, operators, places, purity, variants
from checker.ir.builder import Builder
from checker.ir.nodes import Halt
from checker.ir.values import Group, Method, NoSuchName, Place, Scalar, Static, Value, Variant, describe, wrap
from checker.language.annotations import is_tuple_field
from checker.language.config import outside_any_run
from checker.language.errors import ModelError, suggest
from checker.language.hooks import own_method, refuse_own
from checker.language.markers import Sort
from checker.language.messages import field_names, is_frozen_dataclass, is_named_tuple
from checker.language.shapes import Domain, RecordShape

_MISSING = object()


def attribute(builder: Builder, owner: Value, name: str) -> Value:
    if isinstance(owner, Place):
        if not isinstance(owner.shape, RecordShape):
            return Method(owner, name)
        if name in owner.shape.fields:
            return places.read(builder, places.field(owner, name))
        return _of_class(builder, owner, owner.shape.cls, name)
    if isinstance(owner, Group) and is_named_tuple(owner.cls):
        refuse_own(owner.cls, "__getattribute__")
        if is_tuple_field(owner.cls, name):
            return owner.items[int(owner.cls._fields.index(name))]
        return _of_class(builder, owner, owner.cls, name)
    if isinstance(owner, Group) and is_frozen_dataclass(owner.cls):
        fields = dict(zip(field_names(owner.cls), owner.items, strict=True))
        return fields[name] if name in fields else _of_class(builder, owner, owner.cls, name)
    if isinstance(owner, Variant):
        return _of_variant(builder, owner, name)
    if isinstance(owner, Scalar) and isinstance(domain := owner.expr.type, Domain) and not domain.is_sort:
        builder.member(owner, domain)
        return _of_member(builder, owner, domain, name)
    if isinstance(owner, Static):
        return _of_constant(builder, owner, name)
    raise ModelError(f"{describe(owner)} has no attribute {name!r}", "Keep what belongs to it in a dict in the state.")


def _of_variant(builder: Builder, owner: Variant, name: str) -> Value:
    cases = variants.having(builder, owner, name)
    classes = [case.value.cls for case in cases if isinstance(case.value, Group)]
    if len(cases) > 1 and all(
        isinstance(_in_class(cls, name), FunctionType | staticmethod | classmethod) for cls in classes
    ):
        return Method(Variant(cases), name)
    return variants.by_class(builder, cases, lambda message: attribute(builder, message, name))


def _in_class(cls: type, name: str) -> Any:
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), _MISSING)


def _is_property(found: object) -> bool:
    return isinstance(found, property) and found.fget is not None and own_method(type(found), "__get__") is None


def _of_class(builder: Builder, owner: Value, cls: type, name: str) -> Value:
    found = _in_class(cls, name)
    if found is _MISSING:
        refuse_own(cls, "__getattr__")
        if isinstance(owner, Place) and isinstance(owner.shape, RecordShape):
            raise NoSuchName(f"{cls.__name__} has no field {name!r}", suggest(name, owner.shape.fields))
        raise NoSuchName(f"{cls.__name__} has no attribute {name!r}", suggest(name, _public(cls)))
    if _is_property(found):
        return calls.inline(builder, found.fget, [owner], {})
    if inspect.isfunction(found):
        return Method(owner, found)
    if type(found) is staticmethod:
        return wrap(found.__func__)
    if type(found) is classmethod:
        return Method(Static(cls), found.__func__)
    if hasattr(type(found), "__get__"):
        problem = f"{cls.__name__}.{name} is a {type(found).__name__}, which a model cannot follow"
        raise ModelError(problem, "Use a plain @property or a method.")
    return wrap(found)


def _of_member(builder: Builder, owner: Scalar, domain: Domain, name: str) -> Value:
    found = _in_class(domain.cls, name)
    is_shared = own_method(domain.cls, "__getattribute__") is None and (
        _is_property(found) or (inspect.isfunction(found) and not any(name in vars(m) for m in domain.members))
    )
    if is_shared:
        return _of_class(builder, owner, domain.cls, name)
    table = [(wrap(member), _of_constant(builder, Static(member), name)) for member in domain.members]
    return operators.lookup(builder, table, owner, is_complete=True)


def _of_constant(builder: Builder, owner: Static, name: str) -> Value:
    held = owner.value
    # The commonest cases, in which Python runs none of the user's code.
    if type(held) is ModuleType and type(vars(held).get(name)) in (FunctionType, type, EnumType):
        return Static(getattr(held, name))
    if type(held) is EnumType and name in held.__members__ and not hasattr(held, "__get__"):
        return wrap(getattr(held, name))
    found = _in_class(type(held), name)
    if _is_property(found) and own_method(type(held), "__getattribute__") is None:
        return _of_class(builder, owner, type(held), name)
    if held is None:
        builder.stop_if(exprs.TRUE, Halt.ERROR)
    if name == "_members" and isinstance(held, type) and issubclass(held, Sort):
        raise ModelError(f"the members of {held.__name__} are not a constant", f"Loop over {held.__name__}.")
    if isinstance(found, cached_property):
        _refuse_caching_a_run(found, held, name)
    result = purity.ask(lambda: getattr(held, name, _MISSING), [held], _hooks(held, name))
    if result is _MISSING:
        subject = getattr(held, "__name__", type(held).__name__)
        raise ModelError(f"{subject} has no attribute {name!r}", suggest(name, _public(held)))
    return Method(wrap(result.__self__), result.__func__) if inspect.ismethod(result) else wrap(result)


def _hooks(held: object, name: str) -> Iterator[object]:
    """What Python may run to read an attribute."""
    found = inspect.getattr_static(held, name, _MISSING)
    yield own_method(type(held), "__getattribute__")
    if found is _MISSING:
        yield vars(held).get("__getattr__") if inspect.ismodule(held) else own_method(type(held), "__getattr__")
    elif hasattr(type(found), "__get__") and not isinstance(found, FunctionType | staticmethod | classmethod):
        yield found


def _refuse_caching_a_run(found: "cached_property[Any]", held: object, name: str) -> None:
    """What it remembers outlives the run, so it must not depend on a change or a size."""
    try:
        with outside_any_run():
            found.func(held)
    except Exception:
        raise ModelError(f"the cached {name} is not a constant", "Use a plain @property or a method.") from None


def _public(owner: Any) -> list[str]:
    if isinstance(owner, type) and issubclass(owner, Enum):
        return list(owner.__members__)
    return [name for name in dir(owner) if not name.startswith("_")]
