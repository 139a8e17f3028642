"""Fields that are dead while another, their *control*, has certain values: nothing reads them before they are written.

A field is dead for a set of values if no routine reads it unwritten while the control began with one of them, and every
step that takes the control out of the set writes the field.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from checker.ir.nodes import Halt, Let, Load, Model, Statement, Storage, Store, Tree, Var
from checker.ir.places import leaves
from checker.language.unions import TAG
from checker.reductions.paths import Content, Facts, Index, Paths, Values, every_value, is_small


class DeadField(NamedTuple):
    """The control's indexes are the first of the field's."""

    var: Var
    control: Var
    values: Values


class _Move(NamedTuple):
    """A write of a possible control."""

    cell: Content
    old: Values
    new: Values


class _Uses(Paths):
    def __init__(self, model: Model, needed: set[object]) -> None:
        super().__init__()
        self._needed = needed
        queues = {var for var in model.variables if any(isinstance(dim, int) for dim in var.dims)}
        self.fields = [var for var in model.variables if var in needed and var not in queues]
        self._fields = frozenset[object](self.fields)
        # For each field that is read: by control, the values with which it never is.
        self.unread: dict[Var, dict[Var, Values]] = {}
        # By control: each move, with the fields that are not sure to be written beside it.
        self.moves: dict[Var, list[tuple[_Move, frozenset[object]]]] = defaultdict(list)

    def visit(self, statement: Statement, facts: Facts) -> None:
        match statement:
            case Let(temp, Load(var, at, before)) if temp in self._needed and var in self._fields:
                if (var, self.index(at)) not in facts.written:
                    self._read(var, self.index(at), before, facts)
            case Store(var) if var in self._fields:
                self._write(statement, facts)

    def _read(self, var: Var, at: Index, before: bool, facts: Facts) -> None:
        ruled_out = {
            known.var: every_value(known.var) - values
            for known, values in facts.values.items()
            if known == Content(known.var, at[: len(known.at)], before)
            and known.var in self._fields
            and known.var.dims == var.dims[: len(known.at)]
        }
        earlier = self.unread.get(var, ruled_out)
        self.unread[var] = {
            control: earlier[control] & ruled_out[control] for control in earlier if control in ruled_out
        }

    def _write(self, store: Store, facts: Facts) -> None:
        at = self.index(store.at)
        for move, unwritten in facts.marks.items():
            if isinstance(move, _Move) and move.cell.at == at:
                facts.marks[move] = unwritten - {store.var}
        if is_small(store.var):
            cell, value = Content(store.var, at, False), self.value(store.value, {})
            move = _Move(cell, facts.of(cell), every_value(store.var) if value is None else frozenset([value]))
            facts.marks[move] = self._fields - {var for var, index in facts.written if index == at}

    def end(self, facts: Facts, why: Halt | None) -> None:
        if why is None:
            self.end_turn(facts, Facts())

    def end_turn(self, facts: Facts, start: Facts) -> None:
        for move, unwritten in facts.marks.items():
            if isinstance(move, _Move) and start.marks.get(move) != unwritten:
                self.moves[move.cell.var].append((move._replace(old=move.old & facts.of(move.cell)), unwritten))


def dead_fields(model: Model, needed: set[object], fixed: set[Var]) -> list[DeadField]:
    """The variables that are not `needed` must be dropped as well: what is read for them does not count.

    No control is itself cleared. The `fixed` variables are neither cleared nor controls.
    """
    uses = _Uses(model, needed - fixed)
    for routine in (*model.actions.values(), *(check.routine for check in model.checks)):
        uses.run(routine.body)
    rules = [
        DeadField(var, control, values)
        for var in uses.fields
        for control in uses.fields
        if control is not var
        and control.storage is Storage.STATE
        and (values := _closed(uses, var, control, uses.unread.get(var, {}).get(control, frozenset())))
    ]
    worth = Counter(rule.control for rule in rules)
    chosen: list[DeadField] = []
    for rule in sorted(rules, key=lambda rule: -worth[rule.control]):
        if not any(known.var is rule.control or known.control is rule.var for known in chosen):
            chosen.append(rule)
    return _without_leftovers(chosen, dict(_headers(model.tree)), needed)


def _headers(tree: Tree) -> Iterator[tuple[Var, list[Var]]]:
    """Each queue's length and each union's tag, with all the variables of its value."""
    if isinstance(tree, dict):
        for name, part in tree.items():
            is_tag = name.partition("#")[0].rpartition(".")[2] == TAG
            if isinstance(part, Var) and (is_tag or (name == "length" and "items" in tree)):
                yield part, list(leaves(tree))
            yield from _headers(part)


def _without_leftovers(rules: list[DeadField], headers: dict[Var, list[Var]], needed: set[object]) -> list[DeadField]:
    """An empty queue that still has items is no value in CPython, and neither is a None with a message's fields."""

    def goes_with(rule: DeadField, var: Var) -> bool:
        alike = (known for known in rules if known.var is var and known.control is rule.control)
        return var not in needed or any(known.values >= rule.values for known in alike)

    whole = [rule for rule in rules if all(goes_with(rule, var) for var in headers.get(rule.var, ()))]
    return rules if whole == rules else _without_leftovers(whole, headers, needed)


def _closed(uses: _Uses, var: Var, control: Var, values: Values) -> Values:
    """Without the values from which a step may leave the set and keep the field."""
    while values:
        keeping = (move for move, unwritten in uses.moves[control] if var in unwritten or var.dims != control.dims)
        lost = {value for move in keeping if not move.new <= values for value in move.old & values}
        if not lost:
            break
        values -= lost
    return values
