"""Proves properties by induction, and finds the lemmas that they need.

While z3 has a counterexample to the induction, a lemma is guessed that rules out the state it starts
from. If there is none, because that state looks like a reachable one, then so does the state it leads
to: lemmas that deny this are dropped, and properties that do are given up. The guesses can be wrong
without harm, since the proof is only accepted once no obligation has a counterexample.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from checker.engines.proof.defeat import Defeat
from checker.engines.proof.session import Session, Template, Undecided
from checker.engines.proof.theory import Formula, Obligation, Theory, after, now, witness
from checker.engines.proof.unbounded import is_member
from checker.engines.proof.views import Atom, Cube, States, Views, atoms_over, cube_text, matches, template
from checker.engines.smt import terms
from checker.engines.smt.terms import Term
from checker.engines.smt.watch import Stopped, Watch
from checker.language.definition import Action, Property

# By the number of members of each sort that a lemma may speak of.
MAX_COUNTEREXAMPLES = {1: 1_500, 2: 100}
MAX_ATOMS = 600
MAY_HALT = "a step may raise an error or exceed a bound"
UNDECIDED = "z3 could not decide a step of the induction", None


@dataclass
class Proof:
    theory: Theory
    # Whether the invariants are assumed under a quantifier, as well as for particular terms.
    is_quantified: bool
    proven: list[Property] = field(default_factory=list)
    # Why each of the others is not, and where its induction fails if that is the reason.
    failed: dict[Property, tuple[str, Defeat | None]] = field(default_factory=dict)
    invariants: list[Formula] = field(default_factory=list)
    lemmas: list[Formula] = field(default_factory=list)
    witnesses: list[Term] = field(default_factory=list)
    # The obligations whose assumptions were shown to be satisfiable. The others hold vacuously.
    possible: list[Obligation] = field(default_factory=list)
    # The obligations that were shown with a lean `Ground`.
    lean: set[Obligation] = field(default_factory=set)
    # The action at which `prove_unaided` gave up, because it may raise an error.
    erring: Action | None = None

    def goals(self, obligation: Obligation) -> list[Formula]:
        claims = [claim for claim in obligation.claims if claim.property is None or claim.property in self.proven]
        return claims + self.invariants + self.lemmas if obligation.run else claims

    def abandon(self, properties: Iterable[Property], why: tuple[str, Defeat | None]) -> None:
        self.failed.update(dict.fromkeys(properties, why))
        self.proven = [known for known in self.proven if known not in self.failed]
        self.invariants = [known for known in self.invariants if known.property not in self.failed]

    @property
    def impossible_actions(self) -> list[Action]:
        return [known.action for known in self.theory.obligations if known.action and known not in self.possible]


def prove(
    theory: Theory, properties: Collection[Property], states: States, deadline: float | None, memory: int | None = None
) -> Proof:
    """Raises MemoryError when the process nears `memory` bytes, or can have no more."""
    watch = Watch(memory, deadline)
    proofs: list[Proof] = []
    # Lemmas speak of one member of each sort. If that is not enough, of two.
    for per_sort in (1, 2):
        proofs.append(_Induction(theory, properties, states, per_sort, watch, is_quantified=False).run())
        if proofs[-1].failed and theory.quantifier_depth:
            proofs.append(_Induction(theory, properties, states, per_sort, watch, is_quantified=True).run())
        is_defeated = any(defeat for proof in proofs for _, defeat in proof.failed.values())
        if not (proofs[-1].failed and is_defeated and theory.model.sorts):
            break
    return max(proofs, key=lambda proof: len(proof.proven))


class _GiveUp(Exception):
    def __init__(self, reason: str, defeat: Defeat | None = None) -> None:
        self.why = reason, defeat


class _Induction:
    def __init__(
        self,
        theory: Theory,
        properties: Collection[Property],
        states: States,
        per_sort: int,
        watch: Watch,
        is_quantified: bool,
    ) -> None:
        self._states, self._watch = states, watch
        variables = template(theory.model, per_sort)
        before, afterwards = (atoms_over(theory.model, variables, state)[:MAX_ATOMS] for state in (now, after))
        self._template = Template(variables, before, afterwards)
        invariants = theory.typing + [known for known in theory.invariants if known.property in properties]
        self._proof = proof = Proof(theory, is_quantified, list(properties), invariants=invariants)
        claimed = (
            variable for known in theory.obligations for goal in proof.goals(known) for variable in goal.variables
        )
        proof.witnesses = list(map(witness, dict.fromkeys([*variables, *claimed])))
        self._cubes: dict[Formula, tuple[Cube, Session]] = {}
        self._counterexamples, self._patience = 0, MAX_COUNTEREXAMPLES[per_sort]

    def run(self) -> Proof:
        proof, theory = self._proof, self._proof.theory
        try:
            self._watch.look()
            self._views = Views(self._template.before, self._template.variables, self._states)
            sessions = [
                Session(theory, known, self._template, proof.witnesses, self._watch, proof.is_quantified)
                for known in theory.obligations
            ]
            while sum(map(self._settle, sessions)):
                pass
            self._prune(sessions)
            proof.possible = [
                known.obligation for known in sessions if known.can_happen(proof.invariants + proof.lemmas)
            ]
        except (Undecided, Stopped):
            proof.abandon(proof.proven, UNDECIDED)
        except _GiveUp as failure:
            proof.abandon(proof.proven, failure.why)
        return proof

    def _failing(self, session: Session) -> list[Formula]:
        proof = self._proof
        return session.failing(proof.invariants + proof.lemmas, proof.goals(session.obligation))

    def _settle(self, session: Session) -> bool:
        """Work until one obligation has no counterexample. True if it had any."""
        proof, before = self._proof, self._counterexamples
        while proof.proven and (failing := self._failing(session)):
            self._counterexamples += 1
            if self._counterexamples > self._patience:
                raise _GiveUp(f"no inductive lemmas were found in {self._patience:,} tries")
            if cube := self._views.shortest_cube(session.views_before()):
                proof.lemmas.append(self._lemma(cube))
                self._cubes[proof.lemmas[-1]] = cube, session
                continue
            for view in session.views_after():
                self._views.add(view)
                proof.lemmas = [lemma for lemma in proof.lemmas if not matches(self._cubes[lemma][0], view)]
            if any(goal.property is None and goal not in self._cubes for goal in failing):
                raise _GiveUp(MAY_HALT, session.defeat())
            if broken := [goal.property for goal in failing if goal.property]:
                proof.abandon(broken, ("the induction fails", session.defeat()))
        return self._counterexamples > before

    def _lemma(self, cube: Cube) -> Formula:
        used = set(terms.bottom_up(self._template.before[atom].term for atom, _ in cube))
        variables = [variable for variable in self._template.variables if variable in used]

        def clause(atoms: Collection[Atom]) -> Term:
            facts = [atom.term for atom in atoms]
            cases = [terms.negate(facts[atom]) if value else facts[atom] for atom, value in cube]
            return terms.any_of([*(terms.negate(is_member(variable)) for variable in variables), *cases])

        before, afterwards = clause(self._template.before), clause(self._template.after)
        return Formula(
            f"lemma.{self._counterexamples}", cube_text(cube, self._template.before), variables, before, afterwards
        )

    def _prune(self, sessions: list[Session]) -> None:
        """Drop the lemmas that the proof can do without, asking first where each was needed."""
        proof = self._proof
        for lemma in reversed(kept := proof.lemmas):
            proof.lemmas = [other for other in kept if other is not lemma]
            origin = self._cubes[lemma][1]
            if not any(map(self._failing, sorted(sessions, key=lambda session: session is not origin))):
                kept = proof.lemmas
        proof.lemmas = kept
