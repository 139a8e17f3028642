"""Chooses the bits that make up each quarter of a split state.

Fields that change together should share a quarter, so that there are few distinct quarters and halves. Which do is read
from a sample of states. The choice affects memory and nothing else.
"""

import itertools
from collections.abc import Sequence
from functools import cache

from checker.engines.native.assembler import ONES, WORD
from checker.engines.native.layout import Layout, bits_of
from checker.ir.nodes import Var

SAMPLE = 1_200
_FEWEST_GROUPS, _MOST_GROUPS = 16, 32

_Cell = tuple[Var, tuple[int, ...]]


def field_groups(layout: Layout, variables: Sequence[Var]) -> list[int]:
    """The bits of each group of fields that stays together."""
    return [
        _joined(layout.encode((var, index, layout.offset(var) + (1 << bits_of(var)) - 1) for var, index in cells))
        for cells in _groups(variables)
    ]


def quarter_masks(groups: Sequence[int], sample: Sequence[Sequence[int]]) -> tuple[int, ...]:
    """The words of each quarter's mask in turn. Every bit is in exactly one."""
    states = list(map(_joined, sample))

    @cache
    def variety(mask: int) -> float:
        """It grows quickly as the sample runs out of repeats, and so does the number of values outside the sample."""
        distinct = len(set(map(mask.__and__, states)))
        return distinct / (len(states) + 1 - distinct)

    def halves(groups: Sequence[int]) -> list[list[int]]:
        whole, left = sum(groups), 0

        def cost(part: int) -> float:
            return variety(part) + variety(whole ^ part)

        while cost(best := min((left ^ group for group in groups), key=cost, default=left)) < cost(left):
            left = best
        return [[group for group in groups if group & side] for side in (left, ~left)]

    masks, left_over = [], -1
    for quarter in [quarter for half in halves(groups) for quarter in halves(half)][:-1]:
        masks.append(sum(quarter) & left_over)
        left_over &= ~masks[-1]
    return tuple(mask >> word * WORD & ONES for mask in (*masks, left_over) for word in range(len(sample[0])))


def _joined(words: Sequence[int]) -> int:
    return sum(word << position * WORD for position, word in enumerate(words))


def _groups(variables: Sequence[Var]) -> list[list[_Cell]]:
    """The cells, by the records and members that they belong to. The widest group is divided first."""
    cells = [(var, index) for var in variables for index in itertools.product(*map(range, var.extents))]
    pending, whole = [cells], list[list[_Cell]]()
    while pending and len(pending) + len(whole) < _FEWEST_GROUPS:
        pending.sort(key=lambda group: sum(bits_of(var) for var, _ in group))
        if len(parts := _divided(pending.pop())) > 1:
            pending += parts
        else:
            whole += parts
    groups = whole + pending
    size = -(-len(groups) // _MOST_GROUPS) or 1
    return [[cell for group in groups[first : first + size] for cell in group] for first in range(0, len(groups), size)]


def _divided(cells: list[_Cell]) -> list[list[_Cell]]:
    paths = list(map(_path, cells))
    shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))))
    parts: dict[tuple[object, ...], list[_Cell]] = {}
    for cell, path in zip(cells, paths, strict=True):
        parts.setdefault(path[: shared + 1], []).append(cell)
    return list(parts.values())


def _path(cell: _Cell) -> tuple[object, ...]:
    """A queue's length and items have the same path."""
    var, index = cell
    first, *others = var.name.split(".")
    members = [(dim, position) for dim, position in zip(var.dims, index, strict=True) if not isinstance(dim, int)]
    return first, *members, *itertools.takewhile(lambda name: name not in ("length", "items"), others)
