"""Functions of ours that have a lowering of their own, beside the Python that gives them their meaning."""

from collections.abc import Callable
from typing import Any

from checker.ir.values import Value

# It takes the builder, and then the function's own arguments.
Lowering = Callable[..., Value | None]


def attach(function: Any, lowering: Lowering) -> None:
    function._lowering = lowering


def lowering_of(function: object) -> Lowering | None:
    return getattr(function, "_lowering", None)
