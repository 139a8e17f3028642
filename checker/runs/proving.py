"""Gives each property the strongest verdict that can be had: proven, else holds at the given size."""

import time
from dataclasses import replace
from functools import partial

from checker.engines.native.arrays import unpacked_states
from checker.engines.native.search import Cut, Search
from checker.engines.proof import induction
from checker.engines.proof.certificate import certificate
from checker.engines.proof.defeat import Defeat
from checker.engines.proof.induction import Proof
from checker.engines.proof.theory import Theory
from checker.engines.proof.unaided import prove_unaided
from checker.engines.proof.unbounded import obstacle
from checker.engines.proof.within_bounds import WithinBounds
from checker.engines.smt.watch import Watch
from checker.ir.lower import lower
from checker.ir.nodes import Model
from checker.language.definition import NEVER_RESTS, Kind, Property
from checker.language.errors import InternalError, ModelError
from checker.language.parameters import assembled, plain, sizes_written_out
from checker.language.starts import INITIAL
from checker.language.system import System
from checker.results.verdicts import Induction, Outcome, Run, Verdict
from checker.results.warnings import take_warnings
from checker.runs.exploring import Options, conclude, start_search

# Enough to find short violations and to guess lemmas from, whatever the size.
SAMPLE_STATES = 150_000
_PROVABLE = (Kind.ALWAYS, Kind.STEP, Kind.AT_REST)


def prove(system: System, options: Options, within_bounds: bool = False) -> Run:
    extended = system.extended(lemmas=True)
    model = lower(extended)
    if system.spec.compiled_from is not None:
        return _searched(system, extended, model, options)
    search = start_search(extended, model, options)
    search_on = partial(search.run, partial(options.on_progress, system.spec.name))
    reason, bounded = system.spec.obstacle or _sized_parameter(extended), None
    if within_bounds and not reason:
        try:
            bounded = WithinBounds(lower(extended, keeps_loops=True), system.config.sizes)
        except ModelError:
            reason = "any_order() is used in a way that only works for a given number of members"
        if bounded and bounded.obstacle:
            bounded = bounded.forgetting(bounded.suspects)
    reason = reason or (bounded.obstacle if bounded else obstacle(model))
    search_on(None if reason else SAMPLE_STATES)
    proof = stopped = None
    if not reason and search.cut in (None, Cut.SAMPLE) and search.error is None:
        provable = (known for known in extended.properties if known.kind in _PROVABLE and known is not NEVER_RESTS)
        candidates = [checked for checked in provable if search.first(checked) is None]
        try:
            if bounded:
                bounded, proof = _within(bounded, system, candidates, options)
            else:
                theory = Theory(model, system.config.sizes)
                sample = unpacked_states(search, SAMPLE_STATES)
                proof = induction.prove(theory, candidates, sample, options.deadline, options.limits().memory)
        except MemoryError:
            stopped = Cut.MEMORY
        except KeyboardInterrupt:
            stopped = Cut.INTERRUPT
        if proof and proof.failed and options.deadline is not None and time.monotonic() >= options.deadline:
            stopped = Cut.TIME
        if (
            proof
            and not stopped
            and search.cut
            and any(checked not in proof.proven and search.first(checked) is None for checked in system.properties)
        ):
            search_on(None)

    run = conclude(extended, search, options)
    if search.cut is Cut.SAMPLE:
        run.cut_short = ""
    run.outcomes = [_strengthened(system, outcome, proof, reason) for outcome in run.outcomes]
    if bounded:
        caveat = f"the proof holds only {bounded.text}"
        run.outcomes = [replace(o, reason=caveat) if o.verdict is Verdict.PROVEN else o for o in run.outcomes]
    if stopped:
        run.cut_short, run.interrupted = f"{stopped.value} during the proof", stopped is Cut.INTERRUPT
        run.outcomes = [
            outcome
            if outcome.verdict in (Verdict.PROVEN, Verdict.VIOLATED)
            else Outcome(outcome.property, Verdict.INCONCLUSIVE, reason=run.cut_short)
            for outcome in run.outcomes
        ]
    if not reason:
        _note_lemmas(run, system)
    take_warnings(run, system)
    is_any_proven = any(outcome.verdict is Verdict.PROVEN for outcome in run.outcomes)
    run.induction = _summary(run, search, proof, bounded) if proof and is_any_proven else Induction()
    return run


def _within(
    bounded: WithinBounds, system: System, candidates: list[Property], options: Options
) -> tuple[WithinBounds, Proof]:
    """Forgets a queue only after failing to show that the loops leave it alone."""
    stated = {check.property for check in bounded.model.checks}
    tried = [checked for checked in candidates if checked in stated]
    proof = prove_unaided(bounded, system.config.sizes, tried, Watch(options.limits().memory, options.deadline))
    is_undecided = induction.UNDECIDED in proof.failed.values()
    changers = [action for action in bounded.suspects if is_undecided or action is proof.erring]
    if changers and not (forgetful := bounded.forgetting(changers)).obstacle:
        return _within(forgetful, system, candidates, options)
    for checked in candidates:
        if checked.kind is Kind.AT_REST:
            proof.failed[checked] = "--within-bounds proves nothing about rest", None
        elif checked not in stated:
            proof.failed[checked] = "it reads a queue that a loop over a sort may change", None
    return bounded, proof


def _searched(system: System, extended: System, model: Model, options: Options) -> Run:
    """For goroutines, of which no proof is tried."""
    from checker.runs.merging import explore_merging  # other specs need not import the goroutines' code

    run = explore_merging(extended, model, options)
    run.outcomes = [_strengthened(system, outcome, None, system.spec.obstacle) for outcome in run.outcomes]
    run.induction = Induction()
    _note_lemmas(run, system)
    return take_warnings(run, system)


def _note_lemmas(run: Run, system: System) -> None:
    for lemma in (outcome for outcome in run.outcomes if outcome.property.name in system.spec.lemmas):
        if lemma.verdict is not Verdict.PROVEN:
            why = "is false" if lemma.verdict is Verdict.VIOLATED else "could not be proven"
            run.notes.append(f"The lemma {lemma.property.name} {why}, so it was not used.")


def _sized_parameter(system: System) -> str | None:
    predicates = (clause.function for checked in system.properties for clause in checked.predicates)
    functions = (*(action.function for action in system.actions), *predicates)
    for shapes in (system.setups.parameters, *(system.parameters[function] for function in functions)):
        for name, shape in shapes.items():
            for size in sizes_written_out(shape):
                return f"the parameter `{name}: {shape}` is written out for this number of {size}"
    return None


def _strengthened(system: System, outcome: Outcome, proof: Proof | None, obstacle: str | None) -> Outcome:
    checked = outcome.property
    if proof and checked in proof.proven:
        if outcome.verdict is Verdict.VIOLATED:
            raise InternalError(f"{checked.name} is proven, but the explorer breaks it")
        return Outcome(checked, Verdict.PROVEN)
    if outcome.verdict is Verdict.VIOLATED or checked is NEVER_RESTS or not (proof or obstacle):
        return outcome
    if checked.kind not in _PROVABLE:
        obstacle = obstacle or "induction does not apply to this kind of property"
    why, defeat = (obstacle, None) if obstacle or not proof else proof.failed[checked]
    reasons = [outcome.reason, f"there is no proof for every size, as {why}"]
    defeat = defeat and _with_whole_arguments(system, defeat)
    return replace(outcome, reason="; ".join(filter(None, reasons)), defeat=defeat)


def _with_whole_arguments(system: System, defeat: Defeat) -> Defeat:
    if not defeat.args:
        return defeat
    shapes = system.parameters_for(system.spec.actions[defeat.action] if defeat.action else INITIAL)
    return defeat._replace(args={name: plain(assembled(name, shape, defeat.args)) for name, shape in shapes.items()})


def _summary(run: Run, search: Search, proof: Proof, bounded: WithinBounds | None) -> Induction:
    """A proof from contradictory assumptions would show nothing, so that is ruled out here."""
    if proof.theory.obligations[0] not in proof.possible:
        raise InternalError("the proof has no initial state")
    for action in proof.impossible_actions:
        if search.first(action) is not None:
            raise InternalError(f"the proof takes {action.name} to be impossible, but the explorer runs it")
        run.notes.append(f"{action.name} is never enabled, {'within the bounds' if bounded else 'at any size'}.")
    config = run.system.config
    subject = (
        f"Spec {run.system.spec.name}, revision {config.revision}, changes: {', '.join(config.changes) or 'none'}."
    )
    by_hand = [_described(known) for known in proof.proven if known not in run.system.properties]
    return Induction(
        lemmas=by_hand + [lemma.summary for lemma in proof.lemmas],
        hand_written=len(by_hand),
        satisfiable=[known.action.name for known in proof.possible if known.action],
        certificate=certificate(proof, subject, bounded.caveats if bounded else ()),
        bounds=bounded.text if bounded else "",
    )


def _described(lemma: Property) -> str:
    return f"{lemma.name} (from the spec): {lemma.summary}".removesuffix(": ")
