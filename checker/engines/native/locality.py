"""Finds the actions and properties that concern one row alone.

What they do depends only on that row and the shared words, not on which member owns the row. A search
meets the same few rows again and again, so it can remember the results instead of running the code.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from checker.engines.native.layout import Layout, can_be_sorted
from checker.ir.nodes import (
    Block,
    Check,
    Comparison,
    Let,
    Load,
    Model,
    Parameter,
    Routine,
    Scope,
    Storage,
    Store,
    Temp,
    children,
    code_range,
)
from checker.language.definition import Action, Kind

MEMO_BITS = 11
# With fewer rows there is little to gain.
_MIN_ROWS = 3
_MAX_MOVES = 512


@dataclass
class Locality:
    """Each with the parameter that names its row."""

    actions: dict[Action, Parameter] = field(default_factory=dict)
    checks: dict[Check, Parameter] = field(default_factory=dict)
    moves_per_row: int = 0


def combinations(routine: Routine) -> int:
    return math.prod(len(code_range(known.shape)) for known in routine.parameters)


def locality(model: Model, layout: Layout) -> Locality:
    found, sort = Locality(), layout.row_sort
    if sort is None or layout.rows < _MIN_ROWS or sort in model.asymmetric or not can_be_sorted(model, sort):
        return found
    for action, routine in model.actions.items():
        own, moves = _subject(routine, layout), combinations(routine) // layout.rows
        if (
            own
            and found.moves_per_row + moves <= _MAX_MOVES
            and all(_stays_in_row(r, t, layout) for r, t in _with_checks(model, action, own))
        ):
            found.actions[action] = own
            found.moves_per_row += moves
    for check in model.checks:
        own = _subject(check.routine, layout)
        if (
            check.property.kind in (Kind.ALWAYS, Kind.SOMETIMES)
            and own
            and _stays_in_row(check.routine.body, own.temp, layout)
        ):
            found.checks[check] = own
    return found


def _subject(routine: Routine, layout: Layout) -> Parameter | None:
    members = [known for known in routine.parameters if known.temp.type is layout.row_sort]
    return members[0] if len(members) == 1 and not members[0].temp.optional else None


def _with_checks(model: Model, action: Action, own: Parameter) -> Iterator[tuple[Block, Temp | None]]:
    """The action and its step properties, each with what stands there for the action's row."""
    yield model.actions[action].body, own.temp
    for check in model.checks:
        if check.property.kind is Kind.STEP and check.on in (None, action.function):
            given = (known.temp for known in check.routine.parameters if check.on and known.name == own.name)
            yield check.routine.body, next(given, None)


def _stays_in_row(block: Block, own: Temp | None, layout: Layout) -> bool:
    """It writes only its own row, and reads only that and the shared words."""
    for statement in block:
        if isinstance(statement, Scope) and isinstance(statement.label, Comparison):
            # Another row is the same before and after the step, whatever it holds.
            (one, _), (other, _) = statement.label.sides
            if one == other:
                continue
        access = statement.value if isinstance(statement, Let) else statement
        if isinstance(access, Load | Store) and access.var.storage is Storage.STATE:
            in_row = layout.row.fields.get(access.var)
            if in_row is None or in_row.row_position is None:
                if isinstance(access, Store):
                    return False
            elif access.at[in_row.row_position] is not own:
                return False
        if not all(_stays_in_row(child, own, layout) for child in children(statement)):
            return False
    return True
