"""A state machine's callbacks are not run. That is sound only if none can send an event or stop a transition."""

import dis
import inspect
from collections.abc import Iterator
from itertools import pairwise
from types import FunctionType
from typing import Any

from checker.language.errors import ModelError, Site
from checker.language.hooks import codes_in, reachable

_ADVICE = "Only the plain table is read. Take the next event in the action, and put conditions there, with `require`."
_SENDING = ("send", "raise_")
_MOVING = ("current_state", "current_state_value", "configuration")
_MACHINE_NAMES = ("self", "machine", "sm")


def check_callbacks(machine: Any) -> None:
    events = {event.id for state in machine.states for step in state.transitions for event in step.events}
    owners = [machine, *getattr(machine, "_class_listeners", ())]
    callbacks = [callback.func for callback in _callbacks(machine)]
    names = [callback for callback in callbacks if isinstance(callback, str)]
    for name in names:
        if name in events or name in _SENDING:
            raise ModelError(f"a callback of {machine.__name__} sends the event {str(name)!r}", _ADVICE)
    # The library calls these two by itself.
    for function in reachable(callbacks, [*names, "prepare_event", "__init__"], owners):
        # What another installed package raises, such as a logger, is no part of the machine.
        if "site-packages" in function.__code__.co_filename and _package(function) != _package(machine):
            continue
        for line, what in _interference(function, events):
            problem = f"{function.__name__}, which {machine.__name__} may call, {what}"
            raise ModelError(problem, _ADVICE, Site(function.__code__.co_filename, line))


def _package(defined: Any) -> str:
    return str(defined.__module__).partition(".")[0]


def _callbacks(machine: Any) -> Iterator[Any]:
    for state in machine.states:
        if any(not invoked.is_convention or hasattr(machine, invoked.func) for invoked in state.invoke):
            raise ModelError(f"{machine.__name__}.{state.id} invokes work, which ends by sending an event", _ADVICE)
        yield from (*state.enter, *state.exit)
        for transition in state.transitions:
            yield from (*transition.before, *transition.on, *transition.after)


def _interference(function: FunctionType, events: set[str]) -> Iterator[tuple[int, str]]:
    is_constructor = function.__name__ == "__init__"
    receivers = {*_MACHINE_NAMES, *list(inspect.signature(function, follow_wrapped=False).parameters)[:1]}
    for code in codes_in(function.__code__):
        for before, step in pairwise(dis.get_instructions(code)):
            line = (step.positions and step.positions.lineno) or code.co_firstlineno
            on_machine = isinstance(before.argval, str) and before.argval.lstrip("_") in receivers
            is_read = step.opname in ("LOAD_ATTR", "LOAD_METHOD")
            if is_read and on_machine and (step.argval in events or step.argval in _SENDING):
                yield line, "sends an event"
            elif step.opname == "STORE_ATTR" and step.argval in _MOVING:
                yield line, "sets the state"
            elif step.opname == "RAISE_VARARGS" and not is_constructor:
                yield line, "can stop a transition by raising"
