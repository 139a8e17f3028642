"""Code that is written out for every value of an integer holds only at the sizes that bound the integer."""

from collections import defaultdict
from collections.abc import Iterable

from checker.ir.builder import Builder
from checker.ir.nodes import Declare, Expr, Let, Load, Op, Size, Storage, Store, Temp, Var, walk
from checker.language.config import active
from checker.language.shapes import Domain, IntShape


def build_in(builder: Builder, values: Iterable[Expr]) -> None:
    """Record the sizes on which the magnitudes of these integers depend, so that no proof leaves them open."""
    sources: dict[Temp | Var, list[Expr | Var]] = {}
    stored: dict[Var, list[Expr | Var]] = defaultdict(list)
    for part in walk(builder.block):
        if isinstance(part, Let):
            sources[part.temp] = [part.value.var if isinstance(part.value, Load) else part.value]
        elif isinstance(part, Store):
            stored[part.var].append(part.value)
        elif isinstance(part, Declare):
            sources[part.var] = stored[part.var]
    pending: list[Expr | Var] = list(values)
    seen: set[Expr | Var] = set()
    while pending:
        value = pending.pop()
        if value in seen or value.type is not int:
            continue
        seen.add(value)
        if isinstance(value, Op):
            pending += value.args
        elif isinstance(value, Size):
            builder.fixed_sizes.add(value.name)
        elif isinstance(value, Var) and isinstance(value.shape, IntShape) and value.shape.size_name:
            builder.fixed_sizes.add(value.shape.size_name)
        elif isinstance(value, Temp) or (isinstance(value, Var) and value.storage is Storage.LOCAL):
            if value in sources:
                pending += sources[value]
            else:
                builder.fixed_sizes |= _budgets()  # it comes from outside this block, so any may bound it


def _budgets() -> set[str]:
    """A proof is not tried anyway if a model computes with the size of a sort."""
    config = active()
    return set(config.sizes) - {shape.size_name for shape in config.shapes.values() if isinstance(shape, Domain)}
