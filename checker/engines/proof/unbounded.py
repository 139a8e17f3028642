"""Runs IR routines with each sort left unbounded.

A loop over a sort runs its body once, for a variable that stands for every member. That is sound
only for the loops that `independence.py` accepts.
"""

from collections.abc import Iterator

from checker.engines.proof.picks import Picks
from checker.engines.smt import terms
from checker.engines.smt.execution import Execution, Index, Reader, Write, same_cell
from checker.engines.smt.terms import FALSE, Term
from checker.ir.independence import Effects
from checker.ir.nodes import For, Halt, Model, Size, Type, atoms_in, operands, walk
from checker.language.shapes import Domain, IntShape


def obstacle(model: Model) -> str | None:
    """Why the model cannot be stated for every size."""
    for sort, reason in model.asymmetric.items():
        return f"the members of {sort} are not interchangeable, since {reason}"
    for name in sorted(model.fixed_sizes):
        return f"the size `{name}` sets a constant, or the length of a loop or a queue"
    counted = {sort.size_name for sort in model.domains}
    shapes = [var.shape for var in model.variables] + [p.shape for known in model.routines() for p in known.parameters]
    for shape in shapes:
        if isinstance(shape, IntShape) and shape.size_name and shape.size_name in counted:
            return f"the model computes with the number of {shape.size_name}"
    for routine in model.routines():
        statements = list(walk(routine.body))
        used = [routine.result, *(expr for part in statements for expr in operands(part))]
        for atom in (atom for expr in used for atom in atoms_in(expr)):
            if isinstance(atom, Size) and atom.name in counted:
                return f"the model computes with the number of {atom.name}"
        for loop in statements:
            if isinstance(loop, For) and isinstance(loop.temp.type, Domain) and loop.temp.type.is_sort:
                effects = Effects(loop)
                if any(effects.is_counter(var) for var in list(effects.stores)):
                    return f"the loop at {loop.where} counts members"
    return None


def size_term(name: str) -> Term:
    return terms.symbol(f"size.{name}", int)


def is_member(term: Term) -> Term:
    assert isinstance(term.type, Domain)
    return terms.negate(terms.equal(term, terms.none_of(term.type)))


def exists(variable: Term, condition: Term) -> Term:
    if not any(part is variable for part in terms.bottom_up([condition])):
        return condition  # a sort always has a member
    return terms.make("exists", (variable, terms.all_of([is_member(variable), condition])), bool)


class UnboundedExecution(Execution):
    def __init__(self, numbers: Iterator[int], picks: Picks | None, state: Reader, before: Reader | None) -> None:
        """`numbers` keeps the variables of all the loops in a proof apart. With `picks` there are no quantifiers."""
        super().__init__(state, before)
        self._numbers, self._picks = numbers, picks

    def _exists(self, variable: Term, condition: Term) -> Term:
        formula = exists(variable, condition)
        return self._picks.instead_of(formula) if self._picks else formula

    def _size(self, size: Size) -> Term:
        return size_term(size.name)

    def _fresh(self, sort: Type) -> Term:
        assert isinstance(sort, Domain)
        return terms.variable(f"{sort.name.lower()}.{next(self._numbers)}", sort)

    def _loop(self, loop: For) -> None:
        sort = loop.temp.type
        if not (isinstance(sort, Domain) and sort.is_sort):
            super()._loop(loop)
            return
        member = self._temps[loop.temp] = self._fresh(sort)
        outer = self._path, self._exits, self.halts, self.halted, self._floor
        self._floor = floor = {var: len(writes) for var, writes in self._writes.items()}
        self._exits, self.halts, self.halted = {}, dict.fromkeys(Halt, FALSE), FALSE
        self._block(loop.body)
        exits, halts = self._exits, self.halts
        self._path, self._exits, self.halts, self.halted, self._floor = outer

        effects = Effects(loop)
        for var in list(effects.stores):
            is_owned = not exits and effects.owned_position(var) is not None
            writes, first = self._writes.get(var, []), floor.get(var, 0)
            writes[first:] = [
                write._replace(every=(*write.every, member), value=write.value if is_owned else write.stored)
                for write in writes[first:]
            ]
        # An error goes first. It may stand for a change that would have kept another turn from disabling the step.
        for why in (Halt.ERROR, Halt.BOUND, Halt.DISABLED):
            self._halt(why, self._exists(member, halts[why]))
        for label, condition in exits.items():
            left = self._exists(member, condition)
            self._exit(label, left)
            self._path = terms.all_of([self._path, terms.negate(left)])

    def _overlay(self, write: Write, index: Index, value: Term) -> Term:
        if not write.every:
            return super()._overlay(write, index, value)
        # A turn that writes the cell of its own member is the one for this index.
        owners = {part: wanted for part, wanted in zip(write.at, index, strict=True) if part in write.every}
        others = [member for member in write.every if member not in owners]
        # The index may come from an earlier read of this write, and a variable must not be bound twice.
        taken = set(terms.bottom_up(index))
        chosen = owners | {member: self._fresh(member.type) for member in others if member in taken}
        at = tuple(terms.substitute(part, chosen) for part in write.at)
        happens = terms.all_of([terms.substitute(write.guard, chosen), same_cell(at, index)])
        for member in others:
            happens = self._exists(chosen.get(member, member), happens)
        return terms.choose(happens, terms.substitute(write.value, chosen), value)
