"""Verdicts for the properties that need the whole graph of states: progress and deadlock."""

import time
from collections.abc import Iterator
from dataclasses import replace

from checker.engines.native import cycles
from checker.engines.native.graph import FactError, Graph, graph_of
from checker.engines.native.search import Cut, Search
from checker.language.definition import Kind, Property, site_of
from checker.language.errors import InternalError
from checker.language.progress import Watch
from checker.language.starts import INITIAL
from checker.language.system import Move, System, assignments
from checker.results.verdicts import Outcome, Trace, Verdict
from checker.runs import confirm

_UNMET = "its trigger never occurs, or no fair run that has met it ends up keeping to its assumption"


class Liveness:
    def __init__(self, system: System, search: Search, depth: int | None, deadline: float | None) -> None:
        self._system, self._search, self._depth, self._deadline = system, search, depth, deadline
        # The properties that have been settled, each with its violation if it has one.
        self.settled: dict[Property, Outcome | None] = {}
        self.notes: list[str] = []

    def run(self) -> Cut | None:
        system = self._system
        try:
            graph = graph_of(self._search, [move.action for move in system.moves], self._check_time)
            for checked in (known for known in system.properties if known.kind.needs_graph):
                shortest = min(self._traces(graph, checked), key=lambda trace: len(trace.steps), default=None)
                self.settled[checked] = None if shortest is None else self._confirmed(checked, shortest)
            self._note_strong_fairness()
        except FactError as error:
            trace = confirm.trace_to(system, self._search, error.args[0])
            confirm.raise_error(system, trace)
        except MemoryError:
            return Cut.MEMORY
        except TimeoutError:
            return Cut.TIME
        except KeyboardInterrupt:
            return Cut.INTERRUPT
        return None

    def _note_strong_fairness(self) -> None:
        """It is much to assume of real code, so a pass that may rest on it says so."""
        strong = [action.name for action in self._system.actions if action.is_strongly_fair]
        if strong and any(known.kind is Kind.EVENTUALLY and not broken for known, broken in self.settled.items()):
            self.notes.append(
                f"Progress assumes strong fairness of {', '.join(strong)}: "
                "what is enabled again and again is taken in the end."
            )

    def _check_time(self) -> None:
        if self._deadline is not None and time.monotonic() >= self._deadline:
            raise TimeoutError

    def _traces(self, graph: Graph, checked: Property) -> Iterator[Trace]:
        system, predicate = self._system, checked.clauses[0].function
        # That no goroutine ever waits is an answer, and nothing that the user may have got wrong.
        is_vacuous = not site_of(predicate).is_library
        for instance, _ in enumerate(assignments(system.parameters[predicate])):
            self._check_time()
            goal, trigger, assumed = (
                graph.fact(checked, f, instance) for f in (predicate, checked.when, checked.assuming)
            )
            if checked.kind is Kind.DEADLOCK:
                is_vacuous = is_vacuous and not goal.any()
                if (state := cycles.first_stuck(graph, goal)) is not None:
                    yield confirm.trace_to(system, self._search, state)
                continue
            if checked.when is None:
                trigger[graph.roots :] = False
            if is_vacuous and trigger.any():
                # With a goal that is never reached, every run that meets the assumption is a counterexample.
                never = goal & False
                is_vacuous = not (assumed.all() or cycles.find_lasso(graph, trigger, never, assumed, False, None))
            # After a complete search, finding nothing means "holds" at any depth.
            depth = None if self._search.complete else self._depth
            if lasso := cycles.find_lasso(graph, trigger, goal, assumed, checked.for_good, depth):
                start = Move(INITIAL, self._search.starts[lasso.root].args)
                prefix, loop = ([system.moves[move] for move in moves] for moves in (lasso.prefix, lasso.loop))
                yield self._closed([start, *prefix], loop)
        if is_vacuous:
            why = "nothing ever waits" if checked.kind is Kind.DEADLOCK else _UNMET
            self.notes.append(f"{checked.name} is vacuous: in this search, {why}.")

    def _closed(self, prefix: list[Move], loop: list[Move]) -> Trace:
        """A field that --reduce clears may take several turns of the loop to come back to a value."""
        system, turns = self._system, 1
        while True:
            trace = confirm.trace_of(system, prefix + loop * turns)
            starts = [len(prefix) - 1 + turn * len(loop) for turn in range(turns)]
            states = [system.state_json(trace.states[start]) for start in starts]
            if (last := system.state_json(trace.last)) in states:
                return replace(trace, loop=starts[states.index(last)])
            program, reduced = self._search.program, self._search.is_reduced
            if program.key(trace.last, reduced) != program.key(trace.states[starts[0]], reduced):
                raise InternalError(f"an engine finds a loop that CPython does not close, {confirm.where(trace)}")
            turns *= 2

    def _confirmed(self, checked: Property, trace: Trace) -> Outcome:
        watch = Watch(self._system, checked)
        states = trace.states if checked.kind is Kind.EVENTUALLY else [trace.last]
        culprit = [watch.see(state) for state in states][-1]
        if trace.loop is not None and trace.loop < len(trace.steps):
            culprit = watch.repeat(trace.states[trace.loop], trace.steps[trace.loop :])
        if culprit is None:
            raise InternalError(f"the explorer finds a run that breaks {checked.name}, but CPython does not agree")
        if self._depth is not None and len(trace.steps) > self._depth:
            self.notes.append(f"The run that breaks {checked.name} is real, though longer than the depth.")
        return Outcome(checked, Verdict.VIOLATED, trace, culprit)
