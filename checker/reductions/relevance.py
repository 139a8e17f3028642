"""Which variables can decide anything: a guard, a bound, an error or a selected property."""

from collections import defaultdict
from collections.abc import Iterable

from checker.ir.nodes import (
    Block,
    Exit,
    Expr,
    If,
    Let,
    Load,
    Model,
    Scope,
    Stop,
    Store,
    Temp,
    Var,
    atoms_in,
    children,
    operands,
)
from checker.language.shapes import ChoiceShape

_VERDICTS = object()


def relevant(model: Model) -> set[object]:
    """The variables and temps that a verdict depends on, through values or through control."""
    needs: dict[object, list[object]] = defaultdict(list)
    # A cleared cell can give None where the model expects a member. Stored, or as an index, it would spoil other cells.
    may_be_none: set[Temp] = set()

    def may_give_none(expr: Expr) -> bool:
        return expr.type is not bool and not may_be_none.isdisjoint(_temps([expr]))

    def visit(block: Block, reached: object) -> None:
        for statement in block:
            read: list[object] = [reached, *_temps(operands(statement))]
            match statement:
                case Let(temp, value):
                    needs[temp] += [*read, value.var] if isinstance(value, Load) else read
                    if _is_optional(value.var) if isinstance(value, Load) else may_give_none(value):
                        may_be_none.add(temp)
                case Store(var, at, stored):
                    needs[var] += read
                    if risky := list(filter(may_give_none, at if _is_optional(var) else [*at, stored])):
                        needs[_VERDICTS] += [reached, *_temps(risky)]
                case Stop():
                    needs[_VERDICTS] += read
                case Exit(label):
                    needs[label] += read
                case If() | Scope():
                    inside = object()
                    # Whether a statement of a scope runs depends on each jump out of it.
                    needs[inside] += [*read, statement.label] if isinstance(statement, Scope) else read
                    for child in children(statement):
                        visit(child, inside)
                case _:
                    for child in children(statement):
                        visit(child, reached)

    for routine in (*model.actions.values(), *(check.routine for check in model.checks)):
        visit(routine.body, _VERDICTS)
        needs[_VERDICTS] += _temps([routine.result])
    found, pending = {_VERDICTS}, [_VERDICTS]
    while pending:
        fresh = set(needs[pending.pop()]) - found
        found |= fresh
        pending += fresh
    return found


def unused_fields(model: Model, needed: set[object]) -> list[Var]:
    return [var for var in model.variables if var not in needed]


def _is_optional(var: Var) -> bool:
    return isinstance(var.shape, ChoiceShape) and var.shape.optional


def _temps(expressions: Iterable[Expr]) -> list[Temp]:
    return [atom for expr in expressions for atom in atoms_in(expr) if isinstance(atom, Temp)]
