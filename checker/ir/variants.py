"""Lowers what is done with a message whose class is known only when the step runs."""

from collections.abc import Callable
from functools import partial

from checker.ir import exprs
from checker.ir.builder import Builder
from checker.ir.nodes import Expr, Halt, Op
from checker.ir.values import NONE, Case, Group, NoSuchName, Value, Variant, cases_of, describe, is_none
from checker.language.errors import ModelError, suggest
from checker.language.hooks import refuse_own
from checker.language.messages import are_apart, field_names, is_named_tuple


def narrowed(builder: Builder, value: Value) -> Value:
    """Without the classes that the tests on the way here rule out."""
    if not isinstance(value, Variant):
        return value
    tests = {case.test for case in value.cases}
    possible = {test for test in tests if exprs.negate(test) not in builder.not_none}
    for fact in builder.not_none:
        options = set(fact.args) if isinstance(fact, Op) and fact.name == "or" else {fact}
        if options <= tests:
            possible &= options
    cases = tuple(case for case in value.cases if case.test in possible) or value.cases  # none: no run gets here
    return cases[0].value if len(cases) == 1 else Variant(cases)


def holds(value: Value, test: Callable[[Value], Expr]) -> Expr:
    """A test of each class, which may emit only what is harmless where the value is of another."""
    results = [(case.test, test(case.value)) for case in cases_of(value)]
    if all(result == exprs.TRUE for _, result in results):
        return exprs.TRUE
    return exprs.any_of(map(exprs.all_of, results))


def by_class(builder: Builder, cases: tuple[Case, ...], lower: Callable[[Value], Value]) -> Value:
    first, others = cases[0], cases[1:]
    if not others:
        return lower(first.value)
    return builder.choose(first.test, partial(lower, first.value), partial(by_class, builder, others, lower))


def for_each(builder: Builder, cases: tuple[Case, ...], lower: Callable[[Value], object]) -> None:
    def with_no_result(value: Value) -> Value:
        lower(value)
        return NONE

    by_class(builder, cases, with_no_result)


def having(builder: Builder, message: Variant, name: str) -> tuple[Case, ...]:
    """The classes that have an attribute. Any other is an error in the model."""

    def names(value: Value) -> list[str]:
        return [*field_names(value.cls), *dir(value.cls)] if isinstance(value, Group) else []

    for _, value in message.cases:
        if isinstance(value, Group) and name not in names(value):
            refuse_own(value.cls, "__getattr__", "__getattribute__")
    cases = tuple(case for case in message.cases if name in names(case.value))
    if not cases:
        known = (field for case in message.cases for field in names(case.value) if not field.startswith("_"))
        raise NoSuchName(f"{describe(message)} has no attribute {name!r}", suggest(name, known))
    builder.stop_if(exprs.any_of(case.test for case in message.cases if case not in cases), Halt.ERROR)
    return cases


def present(builder: Builder, value: Value) -> Value:
    """For what cannot be done with None, which is then an error in the model."""
    if not isinstance(value, Variant):
        return value
    builder.stop_if(is_missing(value), Halt.ERROR)
    cases = tuple(case for case in value.cases if not is_none(case.value))
    return cases[0].value if len(cases) == 1 else Variant(cases)


def is_missing(value: Value) -> Expr:
    return holds(value, lambda case: exprs.TRUE if is_none(case) else exprs.FALSE)


def refuse_lookalike(message: Group, cls: type, length: int) -> None:
    """For a message that is to be told from those of another class, which have so many fields."""
    if len(message.items) == length and not are_apart(message.cls, cls):
        problem = f"Python takes a {describe(message)} for a {cls.__name__} that has equal items"
        advice = "Use one class, or frozen dataclasses, or list both NamedTuples in a union that the state holds."
        raise ModelError(problem, advice)


def refuse_false_message(message: Variant) -> None:
    for _, value in message.cases:
        if isinstance(value, Group) and is_named_tuple(value.cls) and not value.items:
            problem = f"{describe(value)} has no fields, so Python takes it for false"
            raise ModelError(problem, "Write `is None` or `is not None`.")
