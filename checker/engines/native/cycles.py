"""Finds runs that never reach a goal: fair cycles, and states from which a wait cannot end.

A run is *fair* if no internal move stays enabled for ever without being taken, and no strongly fair one is
enabled again and again without being taken. The environment owes nothing, so a run may also stop for good in
a state at rest. A fair cycle goes through all of a strongly connected set of states exactly if each internal
move leads from the set into it, or is disabled somewhere in it (everywhere, if it is strongly fair).
"""

from collections import deque
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from checker.engines.native.graph import Graph
from checker.engines.native.table import UNKNOWN
from checker.engines.native.threads import interruptible
from checker.engines.native.traversal import Components, Mask, States

_CHUNK = 1 << 16


class Lasso(NamedTuple):
    """Moves to take once from an initial state, then moves to repeat for ever. With no loop, the run stops."""

    root: int
    prefix: list[int]
    loop: list[int]


@interruptible
def first_stuck(graph: Graph, waiting: Mask) -> int | None:
    """The first state from which no path of internal steps ends the wait, and in which all that can stop has stopped.

    That is a state from which internal steps lead nowhere that they cannot come back from.
    """
    if not waiting.any():
        return None
    components = graph.steps.components(waiting & ~graph.is_open, graph.is_internal)
    return graph.steps.first_trapped(components, graph.is_internal)


@interruptible
def find_lasso(
    graph: Graph, trigger: Mask, goal: Mask, assumed: Mask, for_good: bool, depth: int | None
) -> Lasso | None:
    """A fair run that meets the trigger, ends where `assumed` holds, and never settles on the goal."""
    region = assumed & ~graph.is_unsure
    is_bad = _on_fair_cycles(graph, region if for_good else np.logical_and(region, ~goal, out=region), goal)
    del region
    if not is_bad.any():
        return None

    prefix = _shortest_prefix(graph, trigger, np.ones(graph.size, bool) if for_good else ~goal, is_bad, goal)
    if prefix is None:
        return None
    entry = prefix[-1]
    can_stop = bool(graph.is_at_rest[entry] and not goal[entry])
    if depth is not None and len(prefix) - can_stop > depth:
        return None
    moves = [_move_between(graph, source, target) for source, target in pairwise(prefix)]
    # The components are found again, so that they and the search for the prefix never take memory together.
    return Lasso(prefix[0], moves, [] if can_stop else _loop(graph, entry, _components(graph, is_bad).of, goal))


def _components(graph: Graph, region: Mask) -> Components:
    return graph.steps.components(region, np.ones_like(graph.is_internal))


def _on_fair_cycles(graph: Graph, region: Mask, goal: Mask) -> Mask:
    """The states of the components that a fair cycle goes all through and that miss the goal somewhere.

    A fair run that stays in a component avoids the states that enable a strongly fair move which it cannot take
    there. The rest is split again. Each round rids a component of a move, so there are no more rounds than moves.
    """
    while True:
        region, avoided = graph.steps.judge(
            _components(graph, region), ~goal, graph.is_internal, graph.is_strongly_fair
        )
        if not avoided.any():
            return region
        region &= ~avoided
        del avoided


def _shortest_prefix(graph: Graph, trigger: Mask, allowed: Mask, ends: Mask, goal: Mask) -> list[int] | None:
    """The states of a shortest path through `trigger` and then only `allowed` to one of `ends`."""
    size, start = graph.size, trigger & allowed
    roots = np.concatenate([np.arange(graph.roots), size + np.flatnonzero(start[: graph.roots])]).astype(np.uint32)
    order, parents = graph.steps.breadth_first(roots, start, allowed)

    def path_to_first(is_wanted: Callable[[States], Mask]) -> list[int] | None:
        for first in range(0, len(order), _CHUNK):
            part = order[first : first + _CHUNK]
            reached = part[part >= size] - size
            if len(found := reached[is_wanted(reached)]):
                nodes = [int(found[0]) + size]
                while parents[nodes[-1]] != nodes[-1]:
                    nodes.append(int(parents[nodes[-1]]))
                return [node % size for node in reversed(nodes)]
        return None

    nearest = path_to_first(lambda states: ends[states])
    stopping = path_to_first(lambda states: ends[states] & graph.is_at_rest[states] & ~goal[states])
    # A loop takes at least one more step.
    return stopping if nearest and stopping and len(stopping) <= len(nearest) + 1 else nearest


def _move_between(graph: Graph, source: int, target: int) -> int:
    return next(move for move, reached in graph.steps_from(source) if reached == target)


def _loop(graph: Graph, entry: int, component: States, goal: Mask) -> list[int]:
    """A cycle through the entry that misses the goal somewhere and starves no move."""

    def enabled(state: int, strong: bool = False) -> set[int]:
        found = (move for move, _ in graph.steps_from(state) if graph.is_internal[move])
        return {move for move in found if graph.is_strongly_fair[move] == strong}

    # A weakly fair move is let off by a state that disables it. A strongly fair one is due until it is taken.
    owed, due, misses_goal = enabled(entry), enabled(entry, strong=True), not goal[entry]

    def helps(move: int, target: int) -> bool:
        if not (owed or due) and misses_goal:
            return target == entry
        return move in owed or move in due or not owed <= enabled(target) or not (misses_goal or goal[target])

    moves: list[int] = []
    state = entry
    while owed or due or not misses_goal or state != entry:
        for move, target in _steps_until(graph, state, component, helps):
            state = target
            moves.append(move)
            owed = owed & enabled(state) - {move}
            due = (due | enabled(state, strong=True)).difference(moves)
            misses_goal = misses_goal or not goal[state]
    return moves


def _steps_until(
    graph: Graph, start: int, component: States, is_wanted: Callable[[int, int], bool]
) -> list[tuple[int, int]]:
    paths: dict[int, list[tuple[int, int]]] = {start: []}
    pending = deque([start])
    while True:
        state = pending.popleft()
        for move, target in graph.steps_from(state):
            if target == UNKNOWN or component[target] != component[start]:
                continue
            if is_wanted(move, target):
                return [*paths[state], (move, target)]
            if target not in paths:
                paths[target] = [*paths[state], (move, target)]
                pending.append(target)
