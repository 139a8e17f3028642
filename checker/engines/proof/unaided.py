"""Proves properties by induction with no lemmas but those among them. What is not inductive is given up."""

from collections.abc import Collection
from functools import cached_property

from checker.engines.proof.induction import MAY_HALT, UNDECIDED, Proof
from checker.engines.proof.picks import Picks
from checker.engines.proof.session import Session, Template, Undecided
from checker.engines.proof.theory import COMPLETES, Formula, Obligation, Theory, witness
from checker.engines.proof.within_bounds import WithinBounds
from checker.engines.smt.watch import Stopped, Watch
from checker.language.definition import Property


def prove_unaided(
    bounded: WithinBounds, sizes: Collection[str], properties: Collection[Property], watch: Watch
) -> Proof:
    """Without quantifiers, unless they prove more."""
    picks = Picks()
    plain = _prove(Theory(bounded.model, sizes, bounded.sizes, picks), properties, watch)
    if not (plain.failed and picks.known):
        return plain
    quantified = _prove(Theory(bounded.model, sizes, bounded.sizes), properties, watch)
    return plain if plain.proven and len(plain.proven) >= len(quantified.proven) else quantified


def _prove(theory: Theory, properties: Collection[Property], watch: Watch) -> Proof:
    invariants = theory.typing + [known for known in theory.invariants if known.property in properties]
    proof = Proof(theory, False, list(properties), invariants=invariants)
    goals = [goal for known in theory.obligations for goal in proof.goals(known)]
    proof.witnesses = list(map(witness, dict.fromkeys(variable for goal in goals for variable in goal.variables)))
    try:
        attempts = [_Attempt(proof, known, watch) for known in theory.obligations]
        while sum(attempt.settle() for attempt in attempts):
            pass
        if proof.proven:
            proof.lean = {known.obligation for known in attempts if known.session is known.lean}
            proof.possible = [known.obligation for known in attempts if known.session.can_happen(proof.invariants)]
    except (Undecided, Stopped):
        proof.abandon(proof.proven, UNDECIDED)
    return proof


class _Attempt:
    """At one obligation. To assume the invariants of every member in every queue is slow, so that comes second."""

    def __init__(self, proof: Proof, obligation: Obligation, watch: Watch) -> None:
        self._proof, self.obligation, self._watch = proof, obligation, watch
        # `session` is the one that gave the last answer.
        self.session = self.lean = self._start(is_lean=True)
        self._is_full_too_hard = False

    def _start(self, is_lean: bool) -> Session:
        proof = self._proof
        return Session(
            proof.theory, self.obligation, Template([], [], []), proof.witnesses, self._watch, False, is_lean
        )

    @cached_property
    def _full(self) -> Session:
        return self._start(is_lean=False)

    def _failing(self) -> list[Formula]:
        invariants, goals = self._proof.invariants, self._proof.goals(self.obligation)
        self.session = self.lean
        try:
            failing = self.lean.failing(invariants, goals)
        except Undecided:
            # Each goal gets the effort that was too little for all of them.
            failing = next(filter(None, (self.lean.failing(invariants, [goal]) for goal in goals)), [])
        if failing and not self._is_full_too_hard:
            try:
                self.session, failing = self._full, self._full.failing(invariants, goals)
            except Undecided:
                self._is_full_too_hard = True
        return failing

    def settle(self) -> bool:
        """Give up properties until there is no counterexample. True if there was any."""
        proof = self._proof
        before = len(proof.proven)
        while proof.proven and (failing := self._failing()):
            if self.obligation.action and any(goal.name == COMPLETES for goal in failing):
                # The state after an error means nothing, so no single property is to blame.
                proof.erring = self.obligation.action
                proof.abandon(proof.proven, (MAY_HALT, None))
            else:
                broken = [goal.property for goal in failing if goal.property]
                reason = "the induction fails" if broken else "a field may leave its type"
                proof.abandon(broken or proof.proven, (reason, self.session.defeat()))
        return len(proof.proven) < before
