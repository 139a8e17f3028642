"""The initial states: one for each choice of the arguments of `@spec.initial`."""

import inspect
import itertools
import random
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from checker.language.components import Path, component_paths, parts_of
from checker.language.definition import Action, Definition, Function, site_of
from checker.language.effects import Disabled
from checker.language.errors import ModelError, UsageError, raised_in_model
from checker.language.limits import MAX_ARGUMENT_LISTS
from checker.language.parameters import Arguments, Parameters, assignments, copied, count_of, parameters_of
from checker.language.records import Record
from checker.language.shapes import label

T = TypeVar("T")


def _choose_start(state: Record) -> None:
    """Stands for the functions that set up the state."""


# Where a run is given by its moves, a first move of this action says where it starts.
INITIAL = Action("initial", _choose_start, False, "", None, None)


class Start(NamedTuple):
    args: Arguments
    state: Record


def in_random_order(starts: Iterable[T], chance: random.Random) -> deque[T]:
    """For walks to take in turn, so that none is left out."""
    shuffled = list(starts)
    chance.shuffle(shuffled)
    return deque(shuffled)


class Setup(NamedTuple):
    function: Function
    paths: dict[str, Path]
    # For each parameter, its name among those of all the setups.
    keys: dict[str, str]


class Setups:
    """Needs an active configuration."""

    def __init__(self, spec: Definition) -> None:
        self._spec = spec
        self.parameters: Parameters = {}
        self.in_turn = list(map(self._read, spec.setups))
        if (count := count_of(self.parameters)) > MAX_ARGUMENT_LISTS:
            raise UsageError(
                f"this size is too large: the initial state has {count:,} choices of arguments, "
                f"and the limit is {MAX_ARGUMENT_LISTS:,}"
            )

    def _read(self, function: Function) -> Setup:
        paths = component_paths(self._spec.state, function)
        others = list(inspect.signature(function).parameters.values())[len(paths) :]
        names = [known.name for known in others if known.default is known.empty]
        keys = {}
        for name, shape in (parameters_of(function, names) if names else {}).items():
            # An extension need not know what the inherited function calls its parameters.
            options = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
            keys[name] = next(key for key in options if key not in self.parameters)
            self.parameters[keys[name]] = shape
        return Setup(function, paths, keys)

    def build(self, args: Arguments) -> Record | None:
        """None if the arguments are ruled out."""
        return self._set_up(self._spec.state(), args)

    def every(self) -> list[Start]:
        blank = self._spec.state()
        built = ((args, self._set_up(blank.copy(), args)) for args in assignments(self.parameters))
        starts = [Start(args, state) for args, state in built if state is not None]
        if not starts:
            raise ModelError(
                f"{self._spec.name} has no initial state: every choice of {', '.join(self.parameters)} is ruled out",
                "Loosen the require(...) or the blocking bound that it meets, or check at another size.",
                site_of(self._spec.setups[-1]),
            )
        return starts

    def _set_up(self, state: Record, args: Arguments) -> Record | None:
        given = copied(self.parameters, args)
        try:
            for function, paths, keys in self.in_turn:
                function(*parts_of([state], paths), **{name: given[key] for name, key in keys.items()})
        except (Exception, SystemExit) as error:
            if args and isinstance(error, Disabled):
                return None
            chosen = ", ".join(f"{name}={label(value)}" for name, value in args.items())
            context = f"The initial state cannot be built{f' for {chosen}' if args else ''}."
            raise raised_in_model(error, context) from None
        state._shape.reset_transients(state)
        return state
