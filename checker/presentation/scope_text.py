"""What a run's verdicts rest on, and what they leave out."""

from collections.abc import Iterator

from checker.presentation import wording
from checker.presentation.text import Line, packed, paragraph
from checker.presentation.wording import count, listing
from checker.results.verdicts import SETS, Run, Shares, Verdict

_LEMMAS_SHOWN = 10


def scope_text(run: Run) -> Iterator[Line]:
    yield from _induction(run)
    yield from _coverage(run)


def warnings_text(run: Run) -> Iterator[Line]:
    for warning in run.warnings:
        yield Line()
        yield Line(f"  Warning: {warning.name}, for {listing(warning.locks)}", "yellow")
        for request in warning.requests:
            yield from paragraph(request, 4, hanging=2)
        yield Line(f"    {wording.deadlock_text(warning)}")


def _induction(run: Run) -> Iterator[Line]:
    if run.induction and run.induction.certificate:
        lemmas = run.induction.lemmas
        helped = f", with {count(len(lemmas), 'lemma')}:" if lemmas else "."
        if bounds := run.induction.bounds:
            meaning = f"Proven means at every depth and for any number of members, but only {bounds}."
            yield from paragraph(f"{meaning} The proof is by induction{helped}", 2)
        else:
            yield Line(f"  Proven means at every depth and every size. The proof is by induction{helped}")
        for lemma in lemmas[:_LEMMAS_SHOWN]:
            yield from paragraph(lemma, 4, hanging=2)
        if len(lemmas) > _LEMMAS_SHOWN:
            yield Line(f"    and {len(lemmas) - _LEMMAS_SHOWN} more, which --format json and --out DIR give in full")
        actions = count(len(run.induction.satisfiable), "action")
        yield Line(f"  It is not empty: the initial state and {actions} are satisfiable under its assumptions.")
        yield Line()
    defeats = {repr(outcome.defeat): outcome.defeat for outcome in run.outcomes if outcome.defeat}
    for defeat in defeats.values():
        names = listing(outcome.property.name for outcome in run.outcomes if outcome.defeat == defeat)
        step = f"{defeat.action}({', '.join(map(wording.value_text, defeat.args.values()))})"
        where = f"at {step} from" if defeat.action else "in" if defeat.state else "in the initial state, at some size."
        state = " this state, which is possibly unreachable:" if defeat.state else ""
        yield from paragraph(f"The induction for {names} is inconclusive. It fails {where}{state}", 2, "yellow")
        if defeat.state:
            yield from packed([f"{cell} = {wording.value_text(value)}" for cell, value in defeat.state.items()], 4, "")
        yield Line()


def _shares(shares: Shares) -> str:
    if not (held := shares.states_by_worker):
        return "The search ran in this process: it ended before its states were shared out."
    if len(held) == 1:
        return "One worker of the cluster held the states."
    sent = f"They sent each other {shares.sent_bytes / 2**20:,.1f} MiB."
    return f"On {len(held)} workers, with {min(held):,} to {max(held):,} states each. {sent}"


def _coverage(run: Run) -> Iterator[Line]:
    if counts := run.counts:
        renaming = f" (up to renaming each {listing(sorted(counts.symmetric))})" if counts.symmetric else ""
        yield Line(f"  Searched {count(counts.states, 'state')}{renaming}, {count(counts.transitions, 'transition')}.")
    if run.reductions and SETS in run.reductions:
        yield Line("  --reduce is on: a trace may not be a shortest one.")
    elif run.reductions is not None:
        longer = "" if run.has_shortest_traces else ", and a trace may not be a shortest one"
        yield from paragraph(f"--reduce is on: the counts are those of the reduced search{longer}.", 2)
    if run.resumed_at_depth is not None:
        yield Line(f"  It resumed from the checkpoint at depth {run.resumed_at_depth}.")
    if run.shares:
        yield Line(f"  {_shares(run.shares)}")
    if stats := run.stats:
        memory = f"{stats.visited_bytes / 2**20:,.1f} MiB, at {stats.state_bytes} bytes a packed state"
        yield Line(f"  The search itself took {stats.search_seconds:.2f} s and {memory}.")
    if walks := run.simulation:
        yield Line(
            f"  Took {count(walks.steps, 'random step')} in {count(walks.walks, 'walk')}, with seed {walks.seed}."
        )
        if any(outcome.trace for outcome in run.outcomes):
            yield Line("  A trace from a walk may not be a shortest one.")
    if run.audited_states:
        yield Line(f"  CPython agrees on a sample of {count(run.audited_states, 'state')}.")
    if run.z3_depth is not None and run.z3_depth >= 0:
        yield Line(f"  z3 {'agrees' if counts else 'searched'} to depth {run.z3_depth}.")
    if run.complete:
        yield Line("  The search was exhaustive: it covers every depth, at this size.")
    if (bounds := run.system.bounds) and any(outcome.verdict is not Verdict.PROVEN for outcome in run.outcomes):
        yield Line(f"  The search stays within the model's bounds: {wording.size_text(bounds)}.")
    if run.cut_short:
        yield from paragraph(f"Cut short: {run.cut_short}.", 2, "yellow")
    for reason, names in wording.reasons(run).items():
        yield from paragraph(f"For {names}: {reason}.", 2, "yellow", 2)
    for remark in run.notes:
        yield from paragraph(remark, 2)
    if run.depth is not None and not run.complete and not run.simulation:
        yield Line(f"  Not covered: traces longer than {count(run.depth, 'step')}, and other sizes.")
        yield Line(f"  To search every depth: {wording.command(run.system)}")
