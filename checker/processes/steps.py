"""The names that a process is declared with."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, TypeVar

from checker.language.declaring import check_type, checked_name
from checker.language.definition import Action
from checker.language.errors import ModelError

T = TypeVar("T")

# What a function that pauses returns. With a result: `Returning[bool]`.
Returning = Generator[Any, Any, T]
Steps = Returning[None]
Process = Callable[..., Steps]


@dataclass(frozen=True)
class Step:
    """Names the step that follows a pause. A trace tells it by `title`, with its {parameters} filled in."""

    name: str
    title: str = ""
    go: str = ""
    # It may well never be taken, such as a wait for a lock under contention, so that is not worth a remark.
    rare: bool = False

    def __post_init__(self) -> None:
        if not checked_name(self.name, "a step").isidentifier():
            raise ModelError(f"{self.name!r} cannot be the name of a step", "Name it as you would a function.")
        check_type(self.title, str, "the title of a step")
        check_type(self.go, str, "`go`")
        check_type(self.rare, bool, "`rare`")

    @property
    def __name__(self) -> str:
        """So that it can stand where an action does."""
        return self.name


@dataclass(frozen=True, eq=False)
class Declared:
    """A process as `spec.process` was given it."""

    action: Action
    on_demand: bool
    each: tuple[str, ...] | None
    at_most: int
