"""Decides whether a loop means the same in every order, which symmetry reduction and proofs rely on.

The test is sufficient, not necessary. Each variable from outside that the loop writes must be
  - *owned*: every access has the loop's member at one position of its index, so turns never meet;
  - a *flag*: never read, and only given one value that no turn computes; or
  - a *counter*: a local that is only added to.
A loop that can be left early must be a *search*: all its exits do the same, and it writes nothing else.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise

from checker.ir.nodes import (
    Block,
    Declare,
    Exit,
    Expr,
    For,
    Let,
    Load,
    Op,
    QueueChange,
    Scope,
    Stop,
    Storage,
    Store,
    Temp,
    Var,
    atoms_in,
    children,
    operands,
    walk,
)


class Effects:
    """What the turns of a loop do to the world outside it."""

    def __init__(self, loop: For) -> None:
        self.loop = loop
        self.statements = list(walk(loop.body))
        self._private = {part.var for part in self.statements if isinstance(part, Declare)}
        self._labels = {part.label for part in self.statements if isinstance(part, Scope)}
        self._inner = {loop.temp} | {part.temp for part in self.statements if isinstance(part, Let | For)}
        self.stores: dict[Var, list[Store]] = defaultdict(list)
        self.loads: dict[Var, dict[Temp, Load]] = defaultdict(dict)
        for part in self.statements:
            if isinstance(part, Store) and part.var not in self._private:
                self.stores[part.var].append(part)
            elif isinstance(part, Let) and isinstance(part.value, Load) and not part.value.before:
                self.loads[part.value.var][part.temp] = part.value

    def is_invariant(self, expr: Expr) -> bool:
        return self._inner.isdisjoint(atoms_in(expr))

    def owned_position(self, var: Var) -> int | None:
        indexes = [store.at for store in self.stores[var]] + [load.at for load in self.loads[var].values()]
        positions = range(len(var.dims))
        return next((n for n in positions if all(index[n] is self.loop.temp for index in indexes)), None)

    def is_flag(self, var: Var) -> bool:
        values = {store.value for store in self.stores[var]}
        return not self.loads[var] and len(values) == 1 and self.is_invariant(values.pop())

    def is_counter(self, var: Var) -> bool:
        if var.storage is not Storage.LOCAL or var.dims or len(self.loads[var]) != len(self.stores[var]):
            return False
        uses = Counter(temp for part in self.statements for expr in operands(part) for temp in atoms_in(expr))
        blocks = [self.loop.body, *(block for part in self.statements for block in children(part))]
        additions = sum(
            isinstance(store, Store)
            and store.var is var
            and isinstance(read, Let)
            and read.temp in self.loads[var]
            and uses[read.temp] == 1
            and isinstance(store.value, Op)
            and store.value.name in ("add", "sub")
            and store.value.args[0] is read.temp
            for block in blocks
            for read, store in pairwise(block)
        )
        return additions == len(self.stores[var])

    def exits(self, block: Block) -> Iterator[tuple[Exit, tuple[Store, ...]]]:
        """Each jump out of the loop, with the stores just before it."""
        tail: list[Store] = []
        for part in chain.from_iterable(p.expansion if isinstance(p, QueueChange) else [p] for p in block):
            if isinstance(part, Exit) and part.label not in self._labels:
                yield part, tuple(tail)
            if not isinstance(part, Store):
                tail = []
            elif part.var not in self._private:
                tail.append(part)
            for child in children(part):
                yield from self.exits(child)


def order_dependence(loop: For) -> str | None:
    """Why the order of the turns may matter, as the end of a sentence about the loop."""
    effects = Effects(loop)
    exits = list(effects.exits(loop.body))
    ways_out = {part.why for part in effects.statements if isinstance(part, Stop)} | set(exits)
    if len(ways_out) > 1:
        return "can end in different ways, depending on which member comes first"
    if exits:
        before_exits = [store for _, tail in exits for store in tail]
        if len(before_exits) < sum(map(len, effects.stores.values())):
            return "changes something and may stop early"
        if not all(effects.is_invariant(expr) for store in before_exits for expr in operands(store)):
            return "picks the first member that fits"
        return None
    for var in list(effects.stores):
        if effects.owned_position(var) is None and not effects.is_flag(var) and not effects.is_counter(var):
            written = "a local" if var.storage is Storage.LOCAL else var.name
            return f"writes {written} in a way that one turn can pass on to the next"
    return None


def changes_nothing(block: Block) -> bool:
    own = {part.var for part in walk(block) if isinstance(part, Declare)}
    return all(part.var in own for part in walk(block) if isinstance(part, Store))
