"""A proof as one SMT-LIB 2 script that any solver can check."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from checker.engines.proof.induction import Proof
from checker.engines.proof.smtlib import comment, connect
from checker.engines.proof.theory import Ground, Obligation, Theory, index_variables, now, variables_for
from checker.ir.nodes import Type

FORMAT = 1

_READING = """\
; Every (check-sat) below must answer unsat:   z3 FILE   or   cvc5 --incremental FILE
;
; This is an induction over steps. now.* is a state and next.* is the state after a step. Each section
; assumes the invariants of now, for the few terms it needs, and asks for a counterexample to one claim
; about next. The first section has no assumptions and defines next as the initial state.
; So the invariants hold in every reachable state, whatever the number of members of each sort.
;
; NAME/next is NAME said of the next state. NAME/1, NAME/2 and part/1, part/2 abbreviate pieces of the
; definitions that follow them. arg.* are the action's arguments, and some.* are arbitrary values."""


def certificate(proof: Proof, subject: str, caveats: Sequence[str] = ()) -> str:
    lemmas = [replace(lemma, name=f"lemma.{number}") for number, lemma in enumerate(proof.lemmas, 1)]
    proof, theory = replace(proof, lemmas=lemmas), proof.theory
    theory.writer.gives_hints = proof.is_quantified or theory.quantifier_depth > 1
    body = ["", "; ---- The invariants ----"]
    for formula in proof.invariants + proof.lemmas:
        body += ["", comment(f"{formula.name}: {formula.summary}"), *theory.define(formula)]
    for obligation in theory.obligations:
        body += _section(proof, obligation)
    head = [
        f"; shimcheck certificate, format {FORMAT}",
        comment(subject),
        *(comment(f"Proven: {known.name}") for known in proof.proven),
        *map(comment, caveats),
        ";",
        _READING,
        "",
        f"(set-logic {theory.logic})",
    ]
    hints = list(_hint_declarations(theory)) if theory.writer.gives_hints else []
    return "\n".join([*head, *theory.declarations(proof.witnesses), *hints, *body, ""])


def _types(theory: Theory) -> list[Type]:
    return [bool, int, *theory.writer.domains]


def _hint_declarations(theory: Theory) -> Iterator[str]:
    writer = theory.writer
    yield "; try.* is true of everything. It only tells a solver which terms to try for a quantifier."
    for variable in variables_for(_types(theory)):
        yield f"(declare-fun {writer.hint_name(variable.type)} ({writer.sort(variable.type)}) Bool)"
        yield f"(assert (forall ({writer.binders([variable])}) {writer.hint(variable)}))"
    for var in theory.model.variables:
        if var.type is not bool and (index := index_variables(var)):
            cell = now(var, tuple(index))
            yield f"(assert (forall ({writer.binders(index)}) (! {writer.hint(cell)} :pattern ({writer.text(cell)}))))"


def _section(proof: Proof, obligation: Obligation) -> Iterator[str]:
    theory, goals = proof.theory, proof.goals(obligation)
    ground = Ground(theory, obligation, proof.witnesses, proof.is_quantified, obligation in proof.lean)
    yield from ("", comment(f"---- {obligation.summary} ----"), "(push 1)", *theory.setup(obligation, ground))
    if theory.writer.gives_hints:
        hints = [theory.writer.hint(term) for kind in _types(theory) for term in ground.worth_trying(kind)]
        yield f"(assert {connect('and', hints)})"
    if obligation.assumes_invariants:
        yield "; The invariants hold beforehand."
        for formula in proof.invariants + proof.lemmas:
            yield f"(assert {connect('and', ground.instances(formula), chr(10) + '  ')})"
    groups = {
        goal.property.name: [other for other in goals if other.property is goal.property]
        for goal in goals
        if goal.property
    }
    groups["the lemmas, the types and the absence of errors"] = [goal for goal in goals if goal.property is None]
    for subject, members in groups.items():
        if members:
            yield from _question(subject, [theory.fails(goal) for goal in members])
    yield "(pop 1)"


def _question(subject: str, failures: Sequence[tuple[list[str], str]]) -> Iterator[str]:
    yield from ("", comment(f"No counterexample to {subject}."), "(push 1)")
    for definitions, _ in failures:
        yield from definitions
    yield f"(assert {connect('or', [condition for _, condition in failures], chr(10) + '  ')})"
    yield from ("(check-sat)", "(pop 1)")
