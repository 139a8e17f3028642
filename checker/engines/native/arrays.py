"""Stored states as numpy arrays."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from checker.engines.native.search import Search
from checker.ir.nodes import Var


def unpacked_states(search: Search, most: int) -> dict[Var, NDArray[np.int64]]:
    """An even sample. Each variable's array is indexed by the state, and then as the variable is."""
    layout, count = search.program.layout, search.visited.count
    packed = np.array([search.visited.state(number) for number in range(0, count, count // most + 1)], np.uint64)
    columns: Any = list(packed.T)
    words = layout.unpack(columns)
    arrays = {}
    for var in search.program.model.variables:
        cells = [layout.decode(words, var, index) for index in itertools.product(*map(range, var.extents))]
        arrays[var] = np.array(cells).astype(np.int64).T.reshape(len(packed), *var.extents) + layout.offset(var)
    return arrays
