"""Sets of messages, of integers and of bools.

Such a set is a table of flags for each *form* of its members. A form settles the class and which fields are None,
so that each field that is left is one dimension of the table, and renaming a sort's members only permutes it.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from checker.language.shapes import CheckedSet, ChoiceShape, IntShape, ScalarShape, Shape, TupleShape
from checker.language.unions import UnionShape

MAX_VALUES = 4_096


class MessageForm(NamedTuple):
    shape: TupleShape
    fields: tuple["Form", ...]


Form = MessageForm | ScalarShape | None


def forms_of(shape: Shape) -> list[Form]:
    if isinstance(shape, UnionShape):
        return [*[None] * shape.optional, *(form for case in shape.cases for form in forms_of(case))]
    if isinstance(shape, TupleShape):
        return [MessageForm(shape, fields) for fields in itertools.product(*map(forms_of, shape.fields.values()))]
    assert isinstance(shape, ScalarShape)
    return [None, replace(shape, optional=False)] if isinstance(shape, ChoiceShape) and shape.optional else [shape]


def dimensions(form: Form) -> list[ScalarShape]:
    if isinstance(form, MessageForm):
        return [dimension for field in form.fields for dimension in dimensions(field)]
    return [] if form is None else [form]


def values_of(form: Form) -> Iterable[Any]:
    """In the order of the table's cells."""
    if isinstance(form, MessageForm):
        return map(form.shape.make, itertools.product(*map(values_of, form.fields)))
    return [None] if form is None else form.values()


def count_values(shape: Shape) -> int:
    if isinstance(shape, UnionShape):
        return shape.optional + sum(map(count_values, shape.cases))
    if isinstance(shape, TupleShape):
        return math.prod(map(count_values, shape.fields.values()))
    assert isinstance(shape, ScalarShape)
    return shape.high - shape.low + 1 if isinstance(shape, IntShape) else len(shape.values())


def _form_name(form: Form) -> str:
    if not isinstance(form, MessageForm):
        return "none" if form is None else "_"
    fields = list(map(_form_name, form.fields))
    return str(form.shape) + (f"({','.join(fields)})" if set(fields) - {"_"} else "")


class _ValueSet(CheckedSet):
    shape: "ValueSetShape"

    def __iter__(self) -> Iterator[Any]:
        return iter(sorted(super().__iter__(), key=self.shape.positions.__getitem__))

    def add(self, member: Any) -> None:
        super().add(self.shape.item.assign(None, member))


@dataclass(frozen=True)
class ValueSetShape(Shape):
    item: Shape

    @cached_property
    def forms(self) -> dict[str, Form]:
        return {_form_name(form): form for form in forms_of(self.item)}

    @cached_property
    def members(self) -> tuple[Any, ...]:
        """Every value that can be one, in order."""
        return tuple(value for form in self.forms.values() for value in values_of(form))

    @cached_property
    def positions(self) -> dict[Any, int]:
        return {member: position for position, member in enumerate(self.members)}

    def zero(self) -> Any:
        return self.clone(())

    def clone(self, value: Any) -> Any:
        copy = _ValueSet(value)
        copy.shape = self
        return copy

    def assign(self, current: Any, value: Any) -> Any:
        if not isinstance(value, set | frozenset):
            raise self._refuse(value)
        return current.become(value)

    def to_json(self, value: Any) -> Any:
        return [self.item.to_json(member) for member in self.clone(value)]

    def __str__(self) -> str:
        return f"set[{self.item}]"
