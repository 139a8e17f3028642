"""Declaring processes."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from checker.language import spec
from checker.language.config import Change, Config
from checker.language.declaring import checked_function, checked_list, is_strong
from checker.language.definition import Definition
from checker.language.errors import ModelError
from checker.language.spec import F
from checker.processes.steps import Declared, Step

MAX_COPIES = 16


@dataclass(frozen=True)
class _Expander:
    processes: tuple[Declared, ...]

    def __call__(self, declared: Definition, config: Config) -> Definition:
        from checker.processes.expansion import expand  # it loads the lowering, which `check --help` does without

        return expand(self.processes, declared, config)


class Spec(spec.Spec):
    __doc__ = spec.Spec.__doc__

    def process(
        self,
        *,
        go: str = "",
        on_demand: bool = False,
        each: Sequence[str] | None = None,
        at_most: int = 1,
        environment: bool = False,
        only_with: Change | None = None,
        only_without: Change | None = None,
        fair: Literal["weak", "strong"] = "weak",
    ) -> Callable[[F], F]:
        """A goroutine that pauses at each `yield`. One runs from the start, for each value of its parameters.

        With `on_demand`, `go` starts it. Then `at_most` can run at once for each value of the parameters in `each`.
        """
        declare = self._action(not environment, go, only_with, only_without, is_strong(fair))
        if type(at_most) is not int or not 1 <= at_most <= MAX_COPIES:
            raise ModelError(f"`at_most` cannot be {at_most!r}", f"Give a whole number from 1 to {MAX_COPIES}.")
        if not on_demand and (each is not None or at_most > 1):
            advice = "For several that run from the start, give the function a parameter of a Sort."
            raise ModelError("`each` and `at_most` go with `on_demand=True`", advice)
        members = checked_list(each or (), str, "each") if on_demand else None

        def register(function: F) -> F:
            if not inspect.isgeneratorfunction(checked_function(function)):
                raise ModelError(f"{function.__name__} has no `yield`", "One atomic step is a `@spec.action()`.")
            declare(function)
            expander = self._definition.expander
            known = expander.processes if isinstance(expander, _Expander) else ()
            process = Declared(self._definition.actions[function.__name__], on_demand, members, at_most)
            self._amend(expander=_Expander((*known, process)))
            return function

        return register

    def _check_action(self, on: object, what: str = "`on`") -> None:
        """A step's name is checked once the steps are known."""
        if not (isinstance(on, Step | str) and self._definition.expander):
            super()._check_action(on, what)
