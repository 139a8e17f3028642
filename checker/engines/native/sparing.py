"""Finds the moves that need no try: an action that is disabled before it reads a parameter is so for any value."""

from checker.ir.nodes import Block, Exit, For, Halt, If, Routine, Scope, Statement, Stop, Temp, atoms_in, operands, walk

# How many of the parameters, from the first, some path to a statement may have read. None if no path leads there.
Depth = int | None


def spared(routine: Routine) -> dict[int, int]:
    """By the `id` of a Stop: the position of the first parameter whose other values are disabled too."""
    positions = {parameter.temp: position for position, parameter in enumerate(routine.parameters)}
    found: dict[int, int] = {}
    exits: dict[object, Depth] = {}

    def reads(statement: Statement) -> int:
        atoms = (atom for expr in operands(statement) for atom in atoms_in(expr))
        return max((positions[atom] + 1 for atom in atoms if isinstance(atom, Temp) and atom in positions), default=0)

    def after(block: Block, depth: Depth) -> Depth:
        for statement in block:
            if depth is None:
                break
            match statement:
                case If(_, then, otherwise):
                    depth = max(depth, reads(statement))
                    depth = _deeper(after(then, depth), after(otherwise, depth))
                case Scope(label, body):
                    depth = _deeper(after(body, depth), exits.pop(label, None))
                case Exit(label):
                    exits[label], depth = _deeper(exits.get(label), depth), None
                case Stop(why, unread):
                    if why is Halt.DISABLED:
                        first = depth if unread is None else positions[unread]
                        found[id(statement)] = max(first, found.get(id(statement), 0))
                    depth = None
                case _:
                    # A later turn of a loop comes after all of an earlier one.
                    depth = max(depth, *map(reads, walk([statement])))
                    if isinstance(statement, For):
                        after(statement.body, depth)
        return depth

    if positions:
        after(routine.body, 0)
    return found


def _deeper(one: Depth, other: Depth) -> Depth:
    return other if one is None else one if other is None else max(one, other)
