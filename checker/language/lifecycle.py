"""Lifecycles, read from python-statemachine classes."""

from enum import Enum, EnumType
from typing import Any, Generic, TypeVar

from checker.language.callbacks import check_callbacks
from checker.language.errors import ModelError, suggest

S = TypeVar("S", bound=Enum)
E = TypeVar("E", bound=Enum)


class Lifecycle(Generic[S, E]):
    """The transition table of a `StateMachine` class, for use in a model.

    Each state of the machine has a member of `states` as its value, and each of its events is named
    as the value of a member of `events`.
    """

    def __init__(self, machine: Any, states: type[S], events: type[E]) -> None:
        if not hasattr(machine, "initial_state") or not all(isinstance(kind, EnumType) for kind in (states, events)):
            raise ModelError("a Lifecycle takes a StateMachine class, the Enum of its states and that of its events")
        self._machine = machine
        self._table: dict[tuple[S, E], S] = {}
        by_name = {str(event.value): event for event in events}
        if machine.start_configuration_values:
            raise ModelError(f"{machine.__name__} sets start_configuration_values", "Mark one state `initial=True`.")
        for state in machine.states:
            if state.states or state.parallel or state.history:
                problem = f"{machine.__name__}.{state.id} has states inside it"
                raise ModelError(problem, "Use flat states, and a Lifecycle for each region.")
            if not isinstance(state.value, states):
                raise ModelError(
                    f"the value of {machine.__name__}.{state.id} is not a {states.__name__}",
                    f"Write State(value={states.__name__}.MEMBER).",
                )
            for transition in state.transitions:
                self._add(transition, by_name)
        check_callbacks(machine)
        self.initial: S = machine.initial_state.value

    def _add(self, transition: Any, events: dict[str, E]) -> None:
        where = f"{self._machine.__name__}.{transition.source.id}"
        if list(transition.cond) or list(transition.validators) or not list(transition.events):
            raise ModelError(
                f"a transition from {where} has a condition, a validator or no event",
                "Only the plain table is read. Put conditions in the action, with `require`.",
            )
        if len(transition.targets) != 1:
            raise ModelError(f"a transition from {where} does not have one target", "Write `state.to(other)`.")
        for name in events:
            if transition.match(name) and name not in (event.id for event in transition.events):
                raise ModelError(f"a transition from {where} also matches {name!r}", "Give the events unrelated names.")
        for event in transition.events:
            if event.id not in events:
                raise ModelError(f"the event {event.id!r} of {where} is not in the enum", suggest(event.id, events))
            key = (transition.source.value, events[event.id])
            if self._table.setdefault(key, transition.target.value) is not transition.target.value:
                raise ModelError(f"{where} has two transitions for {event.id}")

    def can(self, state: S | None, event: E) -> bool:
        """Whether the machine has a transition for the event in this state."""
        return (state, event) in self._table

    def after(self, state: S, event: E) -> S:
        """The state that the event leads to. It is an error if there is none."""
        return self._table[state, event]
