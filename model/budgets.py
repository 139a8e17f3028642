"""The limits on what the environment does, which keep a search finite."""

from typing import Annotated

from checker import Range, Record


class Budgets(Record):
    """How much of each the environment has used."""

    touches: Annotated[int, Range(0, "touches", blocks=True)]
    faults: Annotated[int, Range(0, "faults", blocks=True)]
    removals: Annotated[int, Range(0, "removals", blocks=True)]


class Budgeted(Record):
    used: Budgets
