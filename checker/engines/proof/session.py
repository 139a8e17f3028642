"""One obligation in a solver, asked again and again as the set of invariants changes."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from checker.engines.proof.defeat import Defeat
from checker.engines.proof.smtlib import application, connect
from checker.engines.proof.theory import Formula, Ground, Obligation, Theory, cells, now, witness
from checker.engines.proof.unbounded import is_member
from checker.engines.proof.views import Atom
from checker.engines.proof.within_bounds import ANY
from checker.engines.smt import terms
from checker.engines.smt.solver import Answer, Solver
from checker.engines.smt.terms import Term
from checker.engines.smt.watch import Watch
from checker.language.shapes import Domain, label

# In z3's own units, for one question.
_EFFORT = 20_000_000


class Undecided(Exception):
    """z3 answered neither way."""


class Template(NamedTuple):
    variables: Sequence[Term]
    before: Sequence[Atom]
    after: Sequence[Atom]


class Session:
    def __init__(
        self,
        theory: Theory,
        obligation: Obligation,
        template: Template,
        witnesses: Sequence[Term],
        watch: Watch,
        is_quantified: bool,
        is_lean: bool = False,
    ) -> None:
        self.obligation, self._theory, self._template = obligation, theory, template
        self._ground = Ground(theory, obligation, witnesses, is_quantified, is_lean)
        self._solver = Solver("ALL", watch)
        self._switches: dict[tuple[Formula, bool], str] = {}
        self._questions = itertools.count()
        self._pending = theory.setup(obligation, self._ground) + self._view_function("view.now", template.before)
        if obligation.run is not None:
            self._pending += self._view_function("view.next", template.after)
        self._solver.send("\n".join(theory.declarations(witnesses)))

    def _view_function(self, name: str, atoms: Sequence[Atom]) -> list[str]:
        """A bit for each atom, and above them one that says whether the variables are members."""
        variables = self._template.variables
        bits = [terms.all_of(map(is_member, variables)), *(atom.term for atom in reversed(atoms))]
        writer = self._theory.writer
        body = connect("concat", [f"(ite {writer.text(bit)} #b1 #b0)" for bit in bits])
        return [f"(define-fun {name} ({writer.binders(variables)}) (_ BitVec {len(bits)}) {body})"]

    def _switch(self, formula: Formula, assumed: bool) -> str:
        """A constant that makes the formula hold beforehand, or that says that it fails afterwards."""
        if (formula, assumed) not in self._switches:
            name = self._switches[formula, assumed] = f"switch!{len(self._switches)}"
            if assumed:
                lines = self._theory.define(formula)
                meaning = f"(=> {name} {connect('and', self._ground.instances(formula))})"
            else:
                lines, fails = self._theory.fails(formula)
                meaning = f"(= {name} {fails})"
            self._pending += [*lines, f"(declare-const {name} Bool)(assert {meaning})"]
        return self._switches[formula, assumed]

    def _is_satisfiable(self, invariants: Sequence[Formula], condition: str) -> bool:
        assumed = [self._switch(known, True) for known in invariants if self.obligation.assumes_invariants]
        question = f"question!{next(self._questions)}"
        self._solver.send(
            "\n".join([*self._pending, f"(declare-const {question} Bool)(assert (=> {question} {condition}))"])
        )
        self._pending = []
        answer = self._solver.check([question, *assumed], effort=_EFFORT)
        if answer is Answer.UNKNOWN:
            raise Undecided
        return answer is Answer.SAT

    def can_happen(self, invariants: Sequence[Formula]) -> bool:
        return self._is_satisfiable(invariants, "true")

    def failing(self, invariants: Sequence[Formula], goals: Sequence[Formula]) -> list[Formula]:
        """The goals that are false in one counterexample; none if there is no counterexample."""
        switches = [self._switch(goal, False) for goal in goals]
        fails = connect("or", switches)
        if not goals or not self._is_satisfiable(invariants, fails):
            return []
        # Where a witness is None there is no view to learn from, so prefer a counterexample with members.
        members = self._theory.writer.text(terms.all_of(is_member(witness(v)) for v in self._template.variables))
        if self._solver.value_text(members) != "true" and not (
            self._is_satisfiable(invariants, connect("and", [fails, members]))
            or self._is_satisfiable(invariants, fails)
        ):
            raise Undecided
        values = self._values([f"(ite {switch} #b1 #b0)" for switch in switches], 1)
        if len(values) != len(goals) or not any(values):
            raise Undecided  # an empty list would pass for a proof
        return list(itertools.compress(goals, values))

    def views_before(self) -> list[int]:
        if not self.obligation.assumes_invariants:
            return []
        return self._views("view.now", self._ground.tuples(self._template.variables))

    def views_after(self) -> list[int]:
        return self._views("view.next", [tuple(map(witness, self._template.variables))]) if self.obligation.run else []

    def _views(self, function: str, choices: Sequence[tuple[Term, ...]]) -> list[int]:
        calls = [application(function, map(self._theory.writer.text, choice)) for choice in choices]
        valid = 1 << len(self._template.before)
        return [view - valid for view in self._values(calls, valid.bit_length()) if view >= valid]

    def _values(self, vectors: Sequence[str], bits: int) -> list[int]:
        """Asked for as one bit-vector, since each term that z3 evaluates has a price. Empty if it cannot."""
        packed = self._solver.values([connect("concat", vectors[::-1])]) if vectors else []
        return [number >> bits * place & (1 << bits) - 1 for number in packed for place in range(len(vectors))]

    def defeat(self) -> Defeat:
        """The last counterexample, as far as it concerns the arguments and the witnesses."""
        names: dict[tuple[object, str], str] = {}
        writer = self._theory.writer

        def show(term: Term) -> object:
            text, kind = self._solver.value_text(writer.text(term)), term.type
            if not isinstance(kind, Domain):
                return text == "true" if kind is bool else int(text.strip("()").replace(" ", ""))
            if text == self._solver.value_text(writer.constant(len(kind), kind)):
                return None
            if kind.is_sort:
                return names.setdefault((kind, text), f"{kind.name.lower()}{1 + sum(k is kind for k, _ in names)}")
            return next(
                label(member) for code, member in enumerate(kind.members) if writer.constant(code, kind) == text
            )

        args = {name: show(term) for name, term in self.obligation.arguments.items()}
        members = {
            name: term
            for term in self._ground.near
            if isinstance(term.type, Domain) and (name := show(term)) is not None
        }
        state = {
            var.name + "".join(f"[{show(part)}]" for part in index): show(now(var, index))
            for var in self._theory.model.variables
            if not var.name.startswith(ANY)
            for index in cells(var, list(members.values()))
        }
        action = self.obligation.action
        return Defeat(action.name if action else None, args, state if self.obligation.assumes_invariants else {})
