"""Generated code for an order of the members: an array with a key for each, one sort after another.

A key's lowest bits are the member's index in its sort. Neighbours whose other bits are equal are *tied*.
"""

from checker.engines.native.assembler import Array, Code, Int, Reg

INDEX_BITS = 16
INDEX = (1 << INDEX_BITS) - 1


def are_tied(code: Code, keys: Array, position: Int) -> Reg:
    return code.below(keys[position] ^ keys[position + 1], 1 << INDEX_BITS)


def swap(keys: Array, one: Int, other: Int) -> None:
    keys[one], keys[other] = keys[other], keys[one]


def is_smaller(code: Code, left: list[Reg], right: list[Reg]) -> Reg:
    smaller = code.below(left[0], right[0])
    for one, other in zip(left[1:], right[1:], strict=True):
        smaller = code.below(one, other) | code.equal(one, other) & smaller
    return smaller


def jump_if_order_matters(
    code: Code, rename: Code, state: Array, keys: Array, group: tuple[Int, Int], renamed: list[Reg], label: str
) -> None:
    """If swapping any two neighbours from a group's first to its last changes nothing, no order of it does."""
    trial = code.array(len(renamed))
    with code.count(*group) as position:
        swap(keys, position, position + 1)
        code.call(rename, state, keys, trial)
        swap(keys, position, position + 1)
        code.jump_if(code.differ(trial.read(len(renamed)), renamed), label)
