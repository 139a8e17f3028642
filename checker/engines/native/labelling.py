"""Generates the search for one order of many tied members, by individualisation and refinement.

A node of the tree is an order with ties, refined. Each child puts one member of the first tied group
ahead of the others, and a leaf has no ties. The best leaf has the smallest results of `refine` along its
path, and then the smallest renamed state. None of that depends on names, so the result is exact.

Two leaves with one renamed state reveal an automorphism. It maps a finished child of their last common
node to the current one, which is therefore left, and it tells which other children need no visit.
"""

from collections.abc import Mapping

from checker.engines.native.assembler import Array, Code, Int, Reg
from checker.engines.native.keys import INDEX_BITS, are_tied, is_smaller, jump_if_order_matters, swap
from checker.engines.native.layout import Layout
from checker.engines.native.refinement import COLOUR_SHIFT, member_at, refine_function
from checker.language.shapes import Domain

# What the nodes share: the length of the best path, and the level of its last node that is on the current
# path. The best leaf's members follow, and then the result of `refine` at each level of its path.
_BEST_LENGTH, _COMMON_LEVEL, _HEAD = range(3)


def labelling_functions(layout: Layout, first: Mapping[Domain, int], rename: Code) -> list[Code]:
    """The last is label(state, keys, best). It gives up once the stop flag is set."""
    members = sum(map(len, first))
    refine, join = refine_function(layout, first), _join_function(members)
    visit = _Visit(layout, first, rename, refine, join).code
    code = Code("label", "ppp")
    shared, orbits = code.array(_HEAD + 2 * members + 1), _separate_orbits(code, members)
    shared[_BEST_LENGTH] = shared[_COMMON_LEVEL] = 0
    code.call(visit, *map(Array, code.arguments), shared, orbits, 0)
    return [refine, join, visit, code]


class _Visit:
    """visit(state, keys, best, shared, the parent's orbits, level): nodes below the level returned are to be left."""

    def __init__(self, layout: Layout, first: Mapping[Domain, int], rename: Code, refine: Code, join: Code) -> None:
        code = self.code = Code("visit", "pppppi")
        self._first, self._members, self._rename, self._join = first, sum(map(len, first)), rename, join
        self._state, self._keys, self._best, self._shared, self._parent_orbits = map(Array, code.arguments[:5])
        level = self._level = code.arguments[5]
        shared, best_path = self._shared, self._shared.at(_HEAD + self._members)
        with code.when(code.is_stopped()):
            code.give(-1)
        refined = code.call(refine, self._state, self._keys)
        with code.when(code.below(level, shared[_BEST_LENGTH])):
            with code.when(code.below(best_path[level], refined)):
                code.give(level)
            with code.when(code.below(refined, best_path[level])):
                shared[_BEST_LENGTH] = level
        is_ahead = code.equal(level, shared[_BEST_LENGTH])
        with code.when(is_ahead):
            best_path[level], shared[_BEST_LENGTH] = refined, level + 1
        renamed = code.array(layout.words)
        code.call(rename, self._state, self._keys, renamed)
        with code.when(code.equal(refined >> COLOUR_SHIFT, self._members)):
            self._leaf(renamed.read(layout.words), is_ahead)
        self._branch(renamed.read(layout.words))

    def _member_at(self, position: Int) -> Reg:
        return member_at(self.code, self._first, self._keys, position)

    def _leaf(self, renamed: list[Reg], is_ahead: Reg) -> None:
        code, best, best_members = self.code, self._best.read(len(renamed)), self._shared.at(_HEAD)
        with code.when(is_ahead | is_smaller(code, renamed, best)):
            self._best.write(renamed)
            self._shared[_COMMON_LEVEL] = self._level
            with code.count(0, self._members) as position:
                best_members[position] = self._member_at(position)
            code.give(self._level)
        with code.when(code.differ(renamed, best)):
            code.give(self._level)
        automorphism = _members_array(code, self._members)
        with code.count(0, self._members) as position:
            automorphism[best_members[position]] = self._member_at(position)
        code.call(self._join, self._parent_orbits, automorphism)
        code.give(self._shared[_COMMON_LEVEL])

    def _branch(self, renamed: list[Reg]) -> None:
        code, keys, level, shared = self.code, self._keys, self._level, self._shared
        first, last = self._first_group()
        with code.block() as matters:
            jump_if_order_matters(code, self._rename, self._state, keys, (first, last), renamed, matters)
            with code.count(first, last + 1) as position:
                keys[position] |= position << INDEX_BITS
            code.give(code.call(code, self._state, keys, self._best, shared, self._parent_orbits, level + 1))
        child, orbits, resume = code.array(self._members), _separate_orbits(code, self._members), code.cell(level)
        with code.block() as left, code.count(first, last + 1) as chosen, code.block() as skipped:
            # A group's members are in rising order, so the lowest of each orbit has had its visit.
            code.jump_if(code.below(orbits[self._member_at(chosen)], self._member_at(chosen)), skipped)
            with code.count(0, self._members) as position:
                child[position] = keys[position]
            swap(child, first, chosen)
            child[first] |= 1 << INDEX_BITS
            with code.when(code.below(level, shared[_COMMON_LEVEL])):
                shared[_COMMON_LEVEL] = level
            resume.value = code.call(code, self._state, child, self._best, shared, orbits, level + 1)
            code.jump_if(code.compare("slt", resume.value, level), left)
        code.call(self._join, self._parent_orbits, orbits)
        code.give(resume.value)

    def _first_group(self) -> tuple[Reg, Reg]:
        """The first and last positions of the first group that has several members."""
        code, position = self.code, self.code.cell(0)
        with code.forever() as found:
            code.jump_if(are_tied(code, self._keys, position.value), found)
            position.value += 1
        first = position.value
        with code.forever() as ended:
            position.value += 1
            code.jump_if(code.equal(position.value + 1, self._members), ended)
            code.jump_if(~are_tied(code, self._keys, position.value), ended)
        return first, position.value


def _members_array(code: Code, members: int) -> Array:
    """Narrow, because each level of the recursion has its own."""
    return Array(code.array(members * INDEX_BITS // 64 + 1).pointer, INDEX_BITS)


def _separate_orbits(code: Code, members: int) -> Array:
    """Each member points to a lower one of its orbit, or to itself if it is the lowest."""
    orbits = _members_array(code, members)
    with code.count(0, members) as member:
        orbits[member] = member
    return orbits


def _join_function(members: int) -> Code:
    """join(orbits, mapping): put each member in one orbit with its image."""
    code = Code("join", "pp")
    orbits, mapping = (Array(pointer, INDEX_BITS) for pointer in code.arguments)

    def lowest(member: Int) -> Reg:
        current = code.cell(member)
        with code.forever() as found:
            code.jump_if(code.equal(orbits[current.value], current.value), found)
            current.value = orbits[current.value]
        return current.value

    with code.count(0, members) as member:
        one, other = lowest(member), lowest(mapping[member])
        orbits[one] = orbits[other] = code.select(code.below(one, other), one, other)
    return code
