"""Graph traversals in native code, over numpy arrays. None takes memory for each step."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from checker.engines.native.assembler import Array, Code, Int, Reg
from checker.engines.native.jit import Library
from checker.engines.native.table import UNKNOWN

Mask = NDArray[np.bool_]
States = NDArray[np.uint32]
_OPTIMIZE_FROM_STEPS = 500_000
# Beside the number of steps that a call has tried: it has reached a state that was entered before its own.
_IS_INNER = 1 << 31


class Components(NamedTuple):
    """The strongly connected components of a region."""

    # For each state of the region, the one that names its component. UNKNOWN for the others.
    of: States
    # From that one on, the next state of the component, or UNKNOWN.
    following: States


class Steps(NamedTuple):
    """The steps from state n are `first[n]:first[n + 1]`. A target may be UNKNOWN."""

    first: NDArray[np.int64]
    targets: States
    moves: NDArray[np.unsignedinteger[Any]]

    def _call(self, name: str, *arguments: NDArray[Any] | int) -> int:
        library = _library(len(self.targets) >= _OPTIMIZE_FROM_STEPS, 8 * self.moves.itemsize)
        words = (value if isinstance(value, int) else value.ctypes.data for value in (*self, *arguments))
        return library[name](len(self.first) - 1, *words)

    def components(self, region: Mask, followed: Mask) -> Components:
        """By the steps of the moves that are `followed`."""
        size = len(region)
        found = Components(np.full(size, UNKNOWN, np.uint32), np.zeros(size, np.uint32))
        self._call("components", region, followed, *found, *np.empty((2, size), np.uint32))
        return found

    def first_trapped(self, components: Components, followed: Mask) -> int | None:
        """The first state of the components that no followed move leaves."""
        state = self._call("first_trapped", followed, components.of, np.zeros(len(components.of), bool))
        return None if state == UNKNOWN else state

    def judge(self, components: Components, wanted: Mask, is_owed: Mask, is_strong: Mask) -> tuple[Mask, Mask]:
        """The states of the components that have a wanted state and starve no move; and those to avoid among them.

        An owed move is starved if it is enabled in every state of a component, and never leads into it. A state is
        to be avoided if it enables a strong move that never leads into its component.
        """
        kept, avoided = np.zeros(len(wanted), bool), np.zeros(len(wanted), bool)
        self._call("judge", *components, wanted, is_owed, is_strong, kept, avoided, *np.zeros((3, len(is_owed)), "u4"))
        return kept, avoided

    def breadth_first(self, roots: States, start: Mask, allowed: Mask) -> tuple[States, States]:
        """The nodes in the order reached, and their parents. A root is its own parent.

        State n is node n, and also node n + size once the path has come through `start` and then only
        through `allowed`.
        """
        order, parents = np.empty(2 * len(start), np.uint32), np.full(2 * len(start), UNKNOWN, np.uint32)
        order[: len(roots)] = parents[roots] = roots
        return order[: self._call("breadth_first", start, allowed, order, parents, len(roots))], parents


@cache
def _library(optimize: bool, move_bits: int) -> Library:
    return Library([make(move_bits) for make in (_components, _first_trapped, _judge, _breadth_first)], optimize)


class _Traversal:
    """A function whose first arguments are the number of states and `Steps`."""

    def __init__(self, name: str, signature: str, move_bits: int) -> None:
        self.code = Code(name, "ippp" + signature, exported=True)
        self.size, first, targets, moves, *self.rest = self.code.arguments
        self.first, self.targets, self.moves = Array(first), Array(targets, 32), Array(moves, move_bits)

    @contextmanager
    def steps_from(self, state: Int, followed: Array) -> Iterator[tuple[Reg, Reg]]:
        """Each move and target."""
        code = self.code
        with (
            code.count(self.first[state], self.first[state + 1]) as step,
            code.when(code.nonzero(followed[self.moves[step]])),
        ):
            yield self.moves[step], self.targets[step]

    @contextmanager
    def when_in(self, target: Reg, component: Array, name: Int) -> Iterator[None]:
        with self.code.when(self.code.below(target, UNKNOWN)), self.code.when(self.code.equal(component[target], name)):
            yield


def _components(move_bits: int) -> Code:
    """Pearce's form of Tarjan's algorithm, with its recursion on a stack of its own.

    A state is on at most one of the two stacks, so they share an array, from its two ends. Once a state has its
    component, its `low` becomes the link to the next member.
    """
    graph = _Traversal("components", "pppppp", move_bits)
    code, size = graph.code, graph.size
    region, followed = (Array(pointer, 8) for pointer in graph.rest[:2])
    component, low, stacks, tried = (Array(pointer, 32) for pointer in graph.rest[2:])
    count, depth, pending = code.cell(0), code.cell(0), code.cell(size)

    def enter(state: Int) -> None:
        count.value += 1
        low[state], stacks[depth.value], tried[depth.value] = count.value, state, 0
        depth.value += 1

    def lower(to: Reg) -> None:
        call = depth.value - 1
        with code.when(code.below(to, low[stacks[call]])):
            low[stacks[call]] = to
            tried[call] |= _IS_INNER

    def is_settled(state: Int) -> Reg:
        return code.equal(region[state], 0) | code.below(component[state], UNKNOWN)

    with code.count(0, size) as root, code.block() as done:
        code.jump_if(is_settled(root), done)
        enter(root)
        with code.forever(), code.block() as again:
            call = depth.value - 1
            state = stacks[call]
            step = graph.first[state] + (tried[call] & _IS_INNER - 1)
            with code.when(code.below(step, graph.first[state + 1])):
                tried[call] += 1
                target = graph.targets[step]
                code.jump_if(code.equal(target, UNKNOWN) | code.equal(followed[graph.moves[step]], 0), again)
                code.jump_if(is_settled(target), again)
                with code.when(code.equal(low[target], 0)):
                    enter(target)
                    code.jump(again)
                lower(low[target])
                code.jump(again)
            depth.value = call
            with code.when(code.nonzero(tried[call] & _IS_INNER)):
                pending.value -= 1
                stacks[pending.value] = state
                lower(low[state])
                code.jump(again)
            link = code.cell(UNKNOWN)
            with code.forever() as whole:
                code.jump_if(code.equal(pending.value, size), whole)
                member = stacks[pending.value]
                code.jump_if(code.below(low[member], low[state]), whole)
                component[member], low[member] = state, link.value
                link.value = member
                pending.value += 1
            component[state], low[state] = state, link.value
            code.jump_if(code.equal(call, 0), done)
    return code


def _first_trapped(move_bits: int) -> Code:
    graph = _Traversal("first_trapped", "ppp", move_bits)
    code = graph.code
    followed, component, can_be_left = Array(graph.rest[0], 8), Array(graph.rest[1], 32), Array(graph.rest[2], 8)
    with (
        code.count(0, graph.size) as state,
        code.when(code.below(component[state], UNKNOWN)),
        graph.steps_from(state, followed) as (_, target),
        code.block() as stays,
    ):
        with graph.when_in(target, component, component[state]):
            code.jump(stays)
        can_be_left[component[state]] = 1
    with (
        code.count(0, graph.size) as state,
        code.when(code.below(component[state], UNKNOWN)),
        code.when(code.equal(can_be_left[component[state]], 0)),
    ):
        code.give(state)
    code.give(UNKNOWN)
    return code


def _judge(move_bits: int) -> Code:
    graph = _Traversal("judge", "p" * 10, move_bits)
    code = graph.code
    component, following = (Array(pointer, 32) for pointer in graph.rest[:2])
    wanted, is_owed, is_strong, kept, avoided = (Array(pointer, 8) for pointer in graph.rest[2:7])
    # By move. The other two are about the component whose name is one less than the first.
    seen_in, enabled, is_taken = (Array(pointer, 32) for pointer in graph.rest[7:])

    @contextmanager
    def members(name: Int) -> Iterator[Reg]:
        member = code.cell(name)
        with code.forever() as done:
            yield member.value
            member.value = following[member.value]
            code.jump_if(code.equal(member.value, UNKNOWN), done)

    with code.count(0, graph.size) as name, code.when(code.equal(component[name], name)), code.block() as dropped:
        size, has_wanted = code.cell(0), code.cell(0)
        with members(name) as state:
            size.value += 1
            has_wanted.value |= wanted[state]
        code.jump_if(code.equal(has_wanted.value, 0), dropped)
        with members(name) as state, graph.steps_from(state, is_owed) as (move, target):
            with code.when(~code.equal(seen_in[move], name + 1)):
                seen_in[move], enabled[move], is_taken[move] = name + 1, 0, 0
            enabled[move] += 1
            with graph.when_in(target, component, name):
                is_taken[move] = 1
        # What is enabled in every state is enabled in this one.
        with graph.steps_from(name, is_owed) as (move, _):
            code.jump_if(code.equal(is_taken[move], 0) & code.equal(enabled[move], size.value), dropped)
        with members(name) as state:
            kept[state] = 1
            with graph.steps_from(state, is_owed) as (move, _):
                avoided[state] |= is_strong[move] & code.widen(code.equal(is_taken[move], 0))
    return code


def _breadth_first(move_bits: int) -> Code:
    graph = _Traversal("breadth_first", "ppppi", move_bits)
    code, size, first, targets = graph.code, graph.size, graph.first, graph.targets
    start, allowed = (Array(pointer, 8) for pointer in graph.rest[:2])
    order, parents = (Array(pointer, 32) for pointer in graph.rest[2:4])
    head, tail = code.cell(0), code.cell(graph.rest[4])
    with code.forever() as done:
        code.jump_if(code.equal(head.value, tail.value), done)
        node = order[head.value]
        head.value += 1
        is_early = code.below(node, size)
        state = code.select(is_early, node, node - size)
        with code.count(first[state], first[state + 1]) as step, code.when(code.below(targets[step], UNKNOWN)):
            target = targets[step]
            is_late = code.nonzero(code.select(is_early, start[target], allowed[target]))
            for wanted, reached in ((is_early, target), (is_late, target + size)):
                with code.when(wanted & code.equal(parents[reached], UNKNOWN)):
                    parents[reached], order[tail.value] = node, reached
                    tail.value += 1
    code.give(tail.value)
    return code
