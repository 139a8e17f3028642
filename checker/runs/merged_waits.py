"""Deadlocks and leaks in a graph of classes, where no copy of a goroutine can be followed from state to state.

If one copy waits for ever, then some copy of its kind always waits, and that the graph can show. The converse is false,
since copies may take turns to wait. So CPython follows each copy from every state that the graph suspects.
"""

from collections import deque
from collections.abc import Iterator
from functools import reduce

import numpy as np

from checker.engines.native import cycles
from checker.engines.native.graph import Graph
from checker.engines.native.search import Search
from checker.goroutines.copies import Copies, Path
from checker.goroutines.program import FINISHED, NOT_STARTED
from checker.language.definition import Property
from checker.language.errors import InternalError
from checker.language.records import Record
from checker.language.system import Arguments, System, assignments
from checker.results.verdicts import Outcome, Trace, Verdict
from checker.runs import confirm
from checker.runs.exploring import Options
from checker.runs.liveness import Liveness


class MergedWaits(Liveness):
    def __init__(self, system: System, search: Search, copies: Copies, options: Options) -> None:
        super().__init__(system, search, options.depth, options.deadline)
        self._copies = copies
        self._kinds = {known.name: kind[0].name for kind in copies.kinds for known in kind}
        self._fields = {known.name: known.fields for kind in copies.kinds for known in kind}
        # Whether a copy can be started after the end of a trace. Without merging, that trace may be longer.
        self.has_restarts = False
        self._stuck: dict[tuple[object, ...], bool] = {}

    def _instances(self, checked: Property) -> list[Arguments]:
        return list(assignments(self._system.parameters[checked.clauses[0].function]))

    def _copy_in(self, arguments: Arguments) -> str | None:
        names = (known.value for known in arguments.values() if isinstance(known, self._copies.goroutine_type))
        return next((name for name in names if name in self._kinds), None)

    def _traces(self, graph: Graph, checked: Property) -> Iterator[Trace]:
        instances, predicate = self._instances(checked), checked.clauses[0].function
        if not any(map(self._copy_in, instances)):
            yield from super()._traces(graph, checked)
            return
        groups: dict[object, list[int]] = {}
        for number, arguments in enumerate(instances):
            groups.setdefault(self._kinds.get(self._copy_in(arguments) or "", number), []).append(number)
        for group in groups.values():
            waiting = reduce(np.logical_or, (graph.fact(checked, predicate, number) for number in group))
            while (state := cycles.first_stuck(graph, waiting)) is not None:
                self._check_time()
                trace = confirm.trace_to(self._system, self._search, state)
                waiters = [instances[n] for n in group if self._waits(checked, trace.last, instances[n])]
                # With one instance the graph is exact, and it is for `_confirmed` to disagree.
                if len(group) == 1 or not waiters or any(self._is_stuck(checked, trace.last, w) for w in waiters):
                    yield trace
                    break
                # All that follows this state leads back to it, so nothing is stuck there either.
                waiting[state] = False

    def _confirmed(self, checked: Property, trace: Trace) -> Outcome:
        for arguments in self._instances(checked):
            if self._is_stuck(checked, trace.last, arguments):
                return Outcome(checked, Verdict.VIOLATED, trace, arguments)
        raise InternalError(f"the explorer finds a run that breaks {checked.name}, but CPython does not agree")

    def _waits(self, checked: Property, state: Record, arguments: Arguments) -> bool:
        return self._system.find(checked.clauses[0].function, True, [state], arguments) is not None

    def _is_stuck(self, checked: Property, start: Record, arguments: Arguments) -> bool:
        """Takes real steps, from one state for each class and each place in it of the copy in question."""
        own = self._fields.get(self._copy_in(arguments) or "", [])

        def key(state: Record) -> tuple[object, ...]:
            return self._search.program.key(state, False), *(_read(state, path) for path in own)

        if not self._waits(checked, start, arguments):
            return False
        if (question := (checked, *arguments.values(), *key(start))) in self._stuck:
            return self._stuck[question]
        self._stuck[question], restarts = False, False
        pending, seen = deque([start]), {key(start)}
        while pending:
            self._check_time()
            state = pending.popleft()
            free = [fields[0] for fields in self._fields.values() if _is_free(state, fields[0])]
            for _, step in self._system.outcomes(state, self._system.moves):
                if step is None or not self._waits(checked, step.state, arguments):
                    return False
                restarts = restarts or any(_read(step.state, path) != _read(state, path) for path in free)
                if (found := key(step.state)) not in seen:
                    seen.add(found)
                    pending.append(step.state)
        self._stuck[question] = True
        self.has_restarts |= restarts and checked.name not in self._system.spec.probes
        return True


def _read(state: Record, path: Path) -> object:
    return reduce(getattr, path, state)


def _is_free(state: Record, position: Path) -> bool:
    return _read(state, (*position, "value")) in (NOT_STARTED, FINISHED)
