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

_VERDICTS = object()


def relevant(model: Model) -> set[object]:
    """The variables and temps that a verdict depends on, through values or through control."""
    needs: dict[object, list[object]] = defaultdict(list)

    def visit(block: Block, reached: object) -> None:
        for statement in block:
            read: list[object] = [reached, *_temps(operands(statement))]
            match statement:
                case Let(temp, value):
                    needs[temp] += [*read, value.var] if isinstance(value, Load) else read
                case Store(var):
                    needs[var] += read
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


def _temps(expressions: Iterable[Expr]) -> list[Temp]:
    return [atom for expr in expressions for atom in atoms_in(expr) if isinstance(atom, Temp)]
