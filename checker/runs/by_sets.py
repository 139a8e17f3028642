"""Finishes a large search by sets of states, and turns what that found into verdicts."""

import math
import time
from dataclasses import replace
from functools import partial

from checker.engines.native.program import Program
from checker.engines.native.search import Cut
from checker.engines.sets.cases import Event
from checker.engines.sets.nodes import MOST_COUNTED
from checker.engines.sets.search import SetSearch
from checker.engines.sets.steering import Ended, Steering
from checker.engines.sets.store import Diagram
from checker.ir.nodes import Halt
from checker.language.definition import Property
from checker.language.errors import InternalError
from checker.language.records import Record
from checker.results.verdicts import SETS, Outcome, Run, Trace
from checker.runs import confirm
from checker.runs.exploring import Options, cut_short, idle_notes, unbroken
from checker.runs.sets_audit import audit_sets, flat

# One by one, a transition takes about this much of a search's work for each word of the state.
_WORK_OF_A_WORD = 0.125
_NO_PROGRESS = "the states do not fit in memory one by one, and sets of them cannot show progress or deadlock"


class BySets:
    def __init__(self, begun: Run, program: Program, options: Options) -> None:
        """`begun` has searched the first levels one state at a time, and its traces are kept."""
        self._begun, self._system, self._program, self._options = begun, begun.system, program, options
        self._found = {known.property: known for known in begun.outcomes if known.trace or known.example}

    def run(self, is_last_resort: bool = False) -> Run | Cut:
        """A cut says why sets were of no use. As a last resort, they are never too slow."""
        counts, program, options = self._begun.counts, self._program, self._options
        assert counts is not None
        renamings = math.prod(math.factorial(len(sort)) for sort in program.sorts)
        one_by_one = counts.transitions / (counts.states * renamings) * program.words * _WORK_OF_A_WORD
        work_per_state = None if is_last_resort else one_by_one
        starts = [flat(program.model, start.state) for start in self._system.starts]
        on_progress = partial(options.on_progress, self._system.spec.name)
        try:
            steering = Steering(program.model, starts, options.limits(), work_per_state, on_progress)
            return steering.run(partial(self._search, started=time.perf_counter()))
        except Ended as end:
            return end.cut if end.cut in (Cut.MEMORY, Cut.SLOW) else self._cut_short(end.cut)

    def with_findings(self, run: Run) -> Run:
        """A search that has not finished gains the violations that this one met."""
        gained = [known.property for known in run.outcomes if not (known.trace or known.example)]
        found = {checked: self._found[checked] for checked in gained if checked in self._found}
        run.outcomes = [found.get(known.property, known) for known in run.outcomes]
        if found:
            _name_sets(run)
        return run

    def _cut_short(self, cut: Cut) -> Run:
        reason = cut_short(cut.value, self._begun.covered_depth)
        run = replace(self._begun, cut_short=reason, interrupted=cut is Cut.INTERRUPT)
        run.outcomes = [_or_unbroken(known, run) for known in run.outcomes]
        run.notes = [*run.notes, "A search by sets of states had begun. Only the violations that it met count."]
        return self.with_findings(run)

    def _search(self, search: SetSearch, started: float) -> Run:
        system, options, doubt = self._system, self._options, ""
        for events in search.run():
            doubt = self._confirm(search, events) or doubt
            if not self._found.keys().isdisjoint(options.limits(system).stop_at):
                raise Ended(Cut.FIRST)
        run = replace(self._begun, complete=not doubt, cut_short="")
        assert run.counts is not None
        run.notes = [
            f"After {run.counts.states:,} states, the search started again and took steps from whole sets of states. "
            "That leaves nothing out, and the counts are those of all states, without symmetry.",
            *idle_notes(system, search.has_fired),
        ]
        transitions = min(search.transitions(), MOST_COUNTED)
        if MOST_COUNTED in (search.states, transitions):
            run.notes.append(f"Counting stops at {MOST_COUNTED:,}, and there are more.")
        run.counts = replace(run.counts, states=search.states, transitions=transitions, symmetric=[])
        if stats := run.stats:
            seconds = round(stats.search_seconds + time.perf_counter() - started, 3)
            run.stats = replace(stats, search_seconds=seconds, visited_bytes=search.store.size_in_bytes)
        if options.audit:
            run.audited_states += audit_sets(system, self._program.model, search)
        run.outcomes = [
            self._found.get(checked) or unbroken(checked, run, _NO_PROGRESS if checked.kind.needs_graph else doubt)
            for checked in system.properties
        ]
        _name_sets(run)
        return run

    def _confirm(self, search: SetSearch, events: dict[Event, Diagram]) -> str:
        """Replays each on CPython. Gives the reason for doubt, if a step leaves a bound."""
        system = self._system
        if Halt.ERROR in events:
            confirm.raise_error(system, self._trace_to(search, events[Halt.ERROR]))
        for event, states in events.items():
            if isinstance(event, Property) and event not in self._found:
                self._found[event] = confirm.finding(system, event, self._trace_to(search, states))
        if Halt.BOUND in events:
            return confirm.exceeded_bound(system, self._trace_to(search, events[Halt.BOUND]))
        return ""

    def _trace_to(self, search: SetSearch, targets: Diagram) -> Trace:
        def word(state: Record) -> list[int]:
            return search.spelling.word(flat(self._program.model, state))

        first, *layers = search.layers_to(targets)
        trace = Trace.at(next(start for start in self._system.starts if word(start.state) in first))
        for layer in layers:
            step = next((step for step in self._system.steps(trace.last) if word(step.state) in layer), None)
            if step is None:
                raise InternalError(f"the search by sets takes a step that CPython cannot, {confirm.where(trace)}")
            trace = trace.then(step)
        return trace


def _name_sets(run: Run) -> None:
    run.reductions = list(dict.fromkeys([*(run.reductions or ()), SETS]))


def _or_unbroken(outcome: Outcome, run: Run) -> Outcome:
    return outcome if outcome.trace or outcome.example else unbroken(outcome.property, run, run.cut_short)
