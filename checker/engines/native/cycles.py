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
from numpy.typing import NDArray

from checker.engines.native.graph import Graph, offsets
from checker.engines.native.table import UNKNOWN
from checker.engines.native.threads import interruptible
from checker.engines.native.traversal import Mask, States, Steps

_MOVE_BITS = 24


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
    steps = (graph.targets != UNKNOWN) & graph.is_internal & waiting[graph.sources]
    sources, targets = graph.sources[steps], graph.targets[steps]
    backwards = Steps(offsets(targets, graph.size), sources[np.argsort(targets)])
    free, nowhere = np.flatnonzero(~waiting | graph.is_open).astype(np.uint32), np.zeros(graph.size, bool)
    is_stuck = backwards.breadth_first(free, nowhere, nowhere)[1][: graph.size] == UNKNOWN
    if not is_stuck.any():
        return None
    sources, targets = sources[is_stuck[sources]], targets[is_stuck[sources]]
    component = Steps(offsets(sources, graph.size), targets).components(is_stuck)
    can_be_left = np.zeros(graph.size, bool)
    can_be_left[component[sources[component[sources] != component[targets]]]] = True
    return int(np.argmax(is_stuck & ~can_be_left[component]))


@interruptible
def find_lasso(
    graph: Graph, trigger: Mask, goal: Mask, assumed: Mask, for_good: bool, depth: int | None
) -> Lasso | None:
    """A fair run that meets the trigger, ends where `assumed` holds, and never settles on the goal."""
    allowed = np.ones(graph.size, bool) if for_good else ~goal
    component, is_bad = _fair_components(graph, allowed & assumed & ~graph.is_unsure, ~goal)
    if not is_bad.any():
        return None

    can_stop = ~goal & graph.is_at_rest
    prefix = _shortest_prefix(graph, trigger & allowed, allowed, is_bad[component], can_stop)
    if prefix is None or (depth is not None and len(prefix) - can_stop[prefix[-1]] > depth):
        return None
    entry = prefix[-1]
    moves = [_move_between(graph, source, target) for source, target in pairwise(prefix)]
    return Lasso(prefix[0], moves, [] if can_stop[entry] else _loop(graph, entry, component, goal))


def _fair_components(graph: Graph, region: Mask, wanted: Mask) -> tuple[States, Mask]:
    """Each state's component, and the components that a fair cycle goes all through and that have a wanted state.

    A fair run that stays in a component avoids the states that enable a strongly fair move which it cannot take
    there. The rest is split again. Each round rids a component of a move, so there are no more rounds than moves.
    """
    while True:
        component = graph.steps.components(region)
        is_kept = np.zeros(graph.size, bool)
        is_kept[component[region & wanted]] = True
        unfair, avoided = _starving(graph, component, is_kept)
        is_kept[unfair] = False
        if not is_kept[component[avoided]].any():
            return component, is_kept
        region = is_kept[component]
        region[avoided] = False


def _starving(graph: Graph, component: States, wanted: Mask) -> tuple[NDArray[np.int64], States]:
    """Where a move is owed that no step within the component takes, among the wanted components.

    Those in which an internal move is enabled in every state, and the states that enable a strongly fair one.
    """
    sizes = np.bincount(component, minlength=graph.size)
    # Nearly all are single states, and those are quickly judged.
    is_left = (sizes == 1) & graph.moves_on
    steps = np.flatnonzero((wanted & ~is_left)[component][graph.sources] & graph.is_internal)
    owners, targets = component[graph.sources[steps]], graph.targets[steps]
    stays = (targets != UNKNOWN) & (component[np.minimum(targets, graph.size - 1)] == owners)
    keys = owners.astype(np.int64) << _MOVE_BITS | graph.moves[steps]
    pairs, enabled_in = np.unique(keys, return_counts=True)
    is_untaken = ~np.isin(pairs, keys[stays])
    starved = pairs[is_untaken & (enabled_in == sizes[pairs >> _MOVE_BITS])]
    is_strong = graph.is_strongly_fair[graph.moves[steps]]
    avoided = graph.sources[steps[is_strong][np.isin(keys[is_strong], pairs[is_untaken])]]
    return np.concatenate([np.flatnonzero(is_left), starved >> _MOVE_BITS]), avoided


def _shortest_prefix(graph: Graph, start: Mask, allowed: Mask, ends: Mask, preferred: Mask) -> list[int] | None:
    """The states of a shortest path through `start` and then only `allowed` to one of `ends`."""
    size = graph.size
    roots = np.concatenate([np.arange(graph.roots), size + np.flatnonzero(start[: graph.roots])]).astype(np.uint32)
    order, parents = graph.steps.breadth_first(roots, start, allowed)
    reached = order[order >= size] - size

    def path_to_first(states: Mask) -> list[int] | None:
        found = reached[states[reached]]
        nodes = [int(state) + size for state in found[:1]]
        while nodes and parents[nodes[-1]] != nodes[-1]:
            nodes.append(int(parents[nodes[-1]]))
        return [node % size for node in reversed(nodes)] or None

    nearest, stopping = path_to_first(ends), path_to_first(ends & preferred)
    # A loop takes at least one more step.
    return stopping if nearest and stopping and len(stopping) <= len(nearest) + 1 else nearest


def _move_between(graph: Graph, source: int, target: int) -> int:
    return next(int(graph.moves[step]) for step in graph.steps_from(source) if graph.targets[step] == target)


def _loop(graph: Graph, entry: int, component: States, goal: Mask) -> list[int]:
    """A cycle through the entry that misses the goal somewhere and starves no move."""

    def enabled(state: int, strong: bool = False) -> set[int]:
        found = (int(graph.moves[step]) for step in graph.steps_from(state) if graph.is_internal[step])
        return {move for move in found if graph.is_strongly_fair[move] == strong}

    # A weakly fair move is let off by a state that disables it. A strongly fair one is due until it is taken.
    owed, due, misses_goal = enabled(entry), enabled(entry, strong=True), not goal[entry]

    def helps(step: int) -> bool:
        target = int(graph.targets[step])
        if not (owed or due) and misses_goal:
            return target == entry
        move = int(graph.moves[step])
        return move in owed or move in due or not owed <= enabled(target) or not (misses_goal or goal[target])

    moves: list[int] = []
    state = entry
    while owed or due or not misses_goal or state != entry:
        for step in _steps_until(graph, state, component, helps):
            state = int(graph.targets[step])
            moves.append(int(graph.moves[step]))
            owed = owed & enabled(state) - {moves[-1]}
            due = (due | enabled(state, strong=True)).difference(moves)
            misses_goal = misses_goal or not goal[state]
    return moves


def _steps_until(graph: Graph, start: int, component: States, is_wanted: Callable[[int], bool]) -> list[int]:
    paths: dict[int, list[int]] = {start: []}
    pending = deque([start])
    while True:
        state = pending.popleft()
        for step in graph.steps_from(state):
            target = int(graph.targets[step])
            if target == UNKNOWN or component[target] != component[start]:
                continue
            if is_wanted(step):
                return [*paths[state], step]
            if target not in paths:
                paths[target] = [*paths[state], step]
                pending.append(target)
