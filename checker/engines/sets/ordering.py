"""Chooses the order of the levels, by trying each in other places of a small diagram (sifting).

The order decides how large diagrams get, and nothing else. So here hashes may stand for what they hash.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from checker.engines.native.index import LOW_HALF
from checker.engines.sets.spelling import END, Level, QueueLevel

_Numbers = NDArray[np.int64]

_PASSES = 2
# A level is moved no further once the diagram has grown by this much.
_GROWTH = 1.15
# In edges: of one layer, and of all the layers that are made.
_WIDEST, _MOST_WORK = 2_000_000, 50_000_000


class _Layer(NamedTuple):
    """The edges of one level, in the order of their nodes. All that a queue holds is one value."""

    level: int
    node: _Numbers
    value: _Numbers
    child: _Numbers


class _TooLarge(Exception):
    pass


def better_order(words: memoryview, root: int, levels: Sequence[Level], pause: Callable[[], None]) -> list[int]:
    order = list(range(len(levels)))
    try:
        layers, sifter = _layers(np.asarray(words).view(np.int64), root, levels), _Sifter()
        for _ in range(_PASSES):
            for widest in sorted(layers, key=lambda layer: -len(layer.node)):
                pause()
                layers = sifter.best(layers, order.index(widest.level))
                order = [layer.level for layer in layers]
    except _TooLarge:
        pass
    return order


def _runs(starts: _Numbers, counts: _Numbers) -> tuple[_Numbers, _Numbers]:
    """Every position in these runs, and the run that it is in."""
    if counts.sum() > _WIDEST:
        raise _TooLarge
    run = np.repeat(np.arange(len(counts)), counts)
    return np.arange(len(run)) + (starts + counts - np.cumsum(counts))[run], run


def _hashed(one: _Numbers, other: _Numbers) -> _Numbers:
    product = (one * 0x1E3779B97F4A7C15 + other + 1) * 0x56E8FEB86659FD93
    mixed: _Numbers = (product ^ product >> 32) * 0x3F58476D1CE4E5B9
    return mixed


def _layers(words: _Numbers, root: int, levels: Sequence[Level]) -> list[_Layer]:
    layers, names = [], np.array([root], np.int64)
    for number, level in enumerate(levels):
        node, value, parts = np.arange(len(names)), np.zeros_like(names), []
        while len(names):
            positions, run = _runs(names + 1, words[names])
            symbol, names = words[positions] >> 32, words[positions] & LOW_HALF
            node, value = node[run], _hashed(value[run], symbol)
            goes_on = (symbol != END) & isinstance(level, QueueLevel)
            parts.append(np.stack([node, value, names])[:, ~goes_on])
            node, value, names = node[goes_on], value[goes_on], names[goes_on]
        edges = np.concatenate(parts, axis=1)
        node, value, names = edges[:, np.argsort(edges[0])]
        names, child = np.unique(names, return_inverse=True)
        layers.append(_Layer(number, node, np.unique(value, return_inverse=True)[1], child))
    return layers


def _size(layers: Sequence[_Layer]) -> int:
    return sum(len(layer.node) for layer in layers)


class _Sifter:
    def __init__(self) -> None:
        self._work = 0

    def best(self, layers: list[_Layer], position: int) -> list[_Layer]:
        best = layers
        for uppers in (range(position, len(layers) - 1), range(position - 1, -1, -1)):
            tried = list(layers)
            for upper in uppers:
                tried[upper : upper + 2] = self._swapped(*tried[upper : upper + 2])
                if _size(tried) > _GROWTH * _size(best):
                    break
                best = list(tried) if _size(tried) < _size(best) else best
        return best

    def _swapped(self, upper: _Layer, lower: _Layer) -> tuple[_Layer, _Layer]:
        counts = np.bincount(lower.node)
        below, above = _runs((np.cumsum(counts) - counts)[upper.child], counts[upper.child])
        self._work += len(below) + 1_000
        if self._work > _MOST_WORK:
            raise _TooLarge
        keys = upper.node[above] << 32 | lower.value[below]
        order = np.argsort(keys)
        keys, value, child = keys[order], upper.value[above[order]], lower.child[below[order]]
        is_first = np.diff(keys, prepend=-1) != 0
        firsts, edge = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        # Each edge of the new upper layer leads to a node. The first of equal nodes stands for them all.
        _, chosen, alike = np.unique(np.add.reduceat(_hashed(value, child), firsts), True, True)
        is_chosen = np.zeros(len(firsts), bool)
        is_chosen[chosen] = True
        numbers, kept = np.cumsum(is_chosen) - 1, is_chosen[edge]
        return (
            _Layer(lower.level, keys[firsts] >> 32, keys[firsts] & LOW_HALF, numbers[chosen[alike]]),
            _Layer(upper.level, numbers[edge[kept]], value[kept], child[kept]),
        )
