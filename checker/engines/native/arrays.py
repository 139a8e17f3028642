"""Stored states as numpy arrays."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from checker.engines.native.search import Search
from checker.engines.native.table import QUARTERS
from checker.ir.nodes import Var


def unpacked_states(search: Search, most: int) -> dict[Var, NDArray[np.int64]]:
    """An even sample. Each variable's array is indexed by the state, and then as the variable is."""
    layout, count = search.program.layout, search.visited.count
    states, *parts = map(np.asarray, search.visited.words)
    packed = states.reshape(count, -1)[:: count // most + 1]
    if parts:
        halves, quarters = parts[0].view(np.uint32).reshape(-1, 2), parts[1].reshape(-1, layout.words)
        numbers = halves[packed.copy().view(np.uint32)].reshape(len(packed), QUARTERS)
        packed = np.bitwise_or.reduce(quarters[numbers], axis=1)
    columns: Any = list(packed.T)
    words = layout.unpack(columns)
    arrays = {}
    for var in search.program.model.variables:
        cells = [layout.decode(words, var, index) for index in itertools.product(*map(range, var.extents))]
        arrays[var] = np.array(cells).astype(np.int64).T.reshape(len(packed), *var.extents) + layout.offset(var)
    return arrays
