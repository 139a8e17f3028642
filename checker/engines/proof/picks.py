"""Says "there is a member that ..." without a quantifier, so that a solver always has an answer, and has it sooner.

The condition is said of one member, the *pick*, which is one that meets it if any does. There always is such a choice,
so the meaning is the same. That fact about a pick is assumed only for particular terms, which is weaker and so sound.
"""

from collections.abc import Iterable
from typing import NamedTuple

from checker.engines.proof.smtlib import free_variables
from checker.engines.smt import terms
from checker.engines.smt.terms import Term


class Pick(NamedTuple):
    # A function of the variables that are free in the condition.
    term: Term
    variable: Term
    # If the variable meets the condition, so does the pick.
    fact: Term


class Picks:
    def __init__(self) -> None:
        self.known: dict[object, Pick] = {}

    def instead_of(self, formula: Term) -> Term:
        if formula.op != "exists":
            return formula
        variable, condition = formula.args
        if only := _only_candidate(variable, condition):
            return terms.substitute(condition, {variable: only})
        name = f"pick.{len(self.known) + 1}"
        pick = terms.symbol(name, variable.type, *free_variables([formula])[formula])
        is_met = terms.substitute(condition, {variable: pick})
        self.known[name] = Pick(pick, variable, terms.any_of([terms.negate(condition), is_met]))
        return is_met

    def used_in(self, roots: Iterable[Term]) -> list[Term]:
        return [term for term in terms.bottom_up(roots) if term.op == "symbol" and term.data in self.known]


def _only_candidate(variable: Term, condition: Term) -> Term | None:
    """What the condition says that the variable is equal to."""
    pending = [condition]
    while pending:
        part = pending.pop()
        if part.op == "and":
            pending += part.args
        elif part.op == "eq" and variable in part.args:
            other = part.args[part.args[0] is variable]
            if variable not in terms.bottom_up([other]):
                return other
    return None
