"""A value that is a message of one of several classes, and the slots that their fields share."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache, cached_property
from typing import Any, Self

from checker.language.messages import field_names, is_message
from checker.language.shapes import ChoiceShape, Domain, IntShape, ScalarShape, Shape, TupleShape, label

# The slot that says which class it is. No field can have this name.
TAG = "class"
# For each field of a class, its slot. A message inside it has a view of its own.
View = dict[str, "View | str"]


class Named(dict[str, Any]):
    """The JSON of a message that names its class: `{"Ask": {"pod": "pod1"}}`. It is one value, and has no paths."""

    message: Any

    @classmethod
    def of(cls, message: Any, fields: dict[str, Any]) -> Self:
        document = cls({type(message).__name__: fields})
        document.message = message
        return document


@dataclass(frozen=True)
class UnionShape(Shape):
    is_immutable = True

    cases: tuple[TupleShape, ...]
    optional: bool
    # A member for each case. None if there is nothing to tell apart.
    tag: Domain | None

    def case_of(self, cls: object) -> TupleShape | None:
        return next((case for case in self.cases if case.cls is cls), None)

    def zero(self) -> Any:
        return None if self.optional else self.cases[0].zero()

    def assign(self, current: Any, value: Any) -> Any:
        if case := self.case_of(type(value)):
            return case.assign(None, value)
        if value is None and self.optional:
            return None
        raise self._refuse(value)

    def to_json(self, value: Any) -> Any:
        case = self.case_of(type(value))
        return case and Named.of(value, case.to_json(value))

    def code_of(self, value: Any) -> int:
        """What the tag holds."""
        return next((code for code, case in enumerate(self.cases) if case.cls is type(value)), len(self.cases))

    @property
    def slots(self) -> dict[str, ScalarShape]:
        """The tag, and for each type as many slots as the class with the most fields of it needs."""
        return self._layout[0]

    def view(self, case: TupleShape) -> View:
        return self._layout[1][case.cls]

    @cached_property
    def _layout(self) -> tuple[dict[str, ScalarShape], dict[type, View]]:
        slots: dict[str, ScalarShape] = {} if self.tag is None else {TAG: ChoiceShape(self.tag, self.optional)}
        names: dict[tuple[object, int], str] = {}

        def place(shape: Shape, name: str, used: Counter[object]) -> View | str:
            if not isinstance(shape, ScalarShape):
                assert isinstance(shape, TupleShape | UnionShape)
                parts = shape.fields if isinstance(shape, TupleShape) else shape.slots
                return {field: place(part, f"{name}.{field}".lstrip("."), used) for field, part in parts.items()}
            if isinstance(shape, IntShape):
                shape = replace(shape, name="", blocks=False)
            kind = shape.domain if isinstance(shape, ChoiceShape) else shape
            used[kind] += 1
            slot = names.setdefault((kind, used[kind]), f"{name}#{len(slots)}" if name in slots else name)
            if isinstance(shape, ChoiceShape) and (shape.optional or shape.domain.is_sort):
                slots[slot] = replace(shape, optional=True)  # an unused slot names no member of a sort
            slots.setdefault(slot, shape)
            return slot

        views: dict[type, Any] = {case.cls: place(case, "", Counter()) for case in self.cases}
        return slots, views

    def __str__(self) -> str:
        return " | ".join([*map(str, self.cases), *["None"] * self.optional])


@cache
def tag_enum(names: tuple[str, ...]) -> Any:
    """The names of the classes are its values, since an Enum takes only some names for members."""
    make: Any = Enum
    return make("Or".join(names), {f"case{code}": name for code, name in enumerate(names)})


def slots_in(view: View | str) -> Iterator[str]:
    if isinstance(view, str):
        yield view
    else:
        for part in view.values():
            yield from slots_in(part)


def member_text(message: Any) -> str:
    """As `label`, but a message reads `Ask(pod1)`, `Vote(node1, yes=true)` or `Stop`."""
    if not is_message(type(message)) or isinstance(message, Enum):
        return label(message)

    def detail(name: str, value: Any) -> str:
        if value is None or type(value) in (bool, int):
            return f"{name}={str(value).lower()}"
        return member_text(value)

    details = ", ".join(detail(name, getattr(message, name)) for name in field_names(type(message)))
    return type(message).__name__ + (f"({details})" if details else "")


def parts_of(shape: Shape) -> Iterator[Shape]:
    """A message's shape, and every shape inside it."""
    yield shape
    if isinstance(shape, UnionShape | TupleShape):
        for part in shape.cases if isinstance(shape, UnionShape) else shape.fields.values():
            yield from parts_of(part)
