"""Declaring a spec whose actions are the steps of goroutines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from checker.goroutines.compiler import Compiler
from checker.goroutines.primitives import Service, start_of
from checker.goroutines.state import GoState, built_in_properties
from checker.language.config import Change
from checker.language.definition import Action
from checker.language.errors import ModelError
from checker.language.spec import F, Spec


class GoSpec(Spec):
    """Checks `no-data-race`, `no-panic`, `no-deadlock` and, if there are `services`, `no-goroutine-leak`.

    Properties of your own take a GoState.
    """

    def __init__(
        self,
        name: str,
        *,
        summary: str = "",
        sizes: Mapping[str, int] | None = None,
        changes: Sequence[Change] = (),
        revisions: Mapping[str, Sequence[Change]] | None = None,
        services: Sequence[Service] = (),
        assumptions: Sequence[str] = (),
        matrix: Sequence[Change] | None = None,
        go_templates: Path | None = None,
    ) -> None:
        super().__init__(
            name,
            GoState,
            summary=summary,
            sizes=sizes,
            changes=changes,
            revisions=revisions,
            assumptions=assumptions,
            matrix=matrix,
            go_templates=go_templates,
        )
        self._amend(
            properties=built_in_properties(bool(services)),
            obstacle="goroutines are checked by search alone",
            compiler=Compiler(tuple(services)),
        )

    def goroutine(
        self, *args: object, only_with: Change | None = None, only_without: Change | None = None
    ) -> Callable[[F], F]:
        """A goroutine that runs from the start, with these arguments. Others are started by `go`."""

        def register(function: F) -> F:
            action = Action(start_of(function, args).name, function, True, "", only_with, only_without)
            actions, compiler = self._definition.actions, self._definition.compiler
            assert isinstance(compiler, Compiler)
            self._amend(
                actions={**actions, action.name: actions.get(action.name, action)},
                compiler=replace(compiler, roots=(*compiler.roots, (action, args))),
            )
            return function

        if any(map(callable, args[:1])) and len(args) == 1:
            raise ModelError("@spec.goroutine lacks its parentheses", "Write @spec.goroutine().")
        return register

    def _action(self, *_: Any) -> Any:
        raise ModelError("a GoSpec has goroutines, not actions", "Use @spec.goroutine().")
