"""Which changes are on and how large the world is, for the model code that is running."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Protocol

from checker.language.errors import ModelError, suggest


class Diversion(Protocol):
    """What a run needs of a replacement."""

    @property
    def target(self) -> Callable[..., Any]: ...

    @property
    def function(self) -> Callable[..., Any]: ...

    @property
    def only_with(self) -> "Change": ...

    def diverting(self) -> AbstractContextManager[None]: ...


@dataclass(frozen=True)
class Config:
    revision: str
    changes: tuple[str, ...]
    sizes: Mapping[str, int]
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    replacements: tuple[Diversion, ...] = ()
    # Shapes depend on the sizes, so they are remembered here.
    shapes: dict[object, Any] = field(default_factory=dict, init=False, compare=False, repr=False)
    # Sizes that the user's code read on CPython, where the result was then taken for a constant.
    fixed_sizes: set[str] = field(default_factory=set, init=False, compare=False, repr=False)
    changes_read: set[str] = field(default_factory=set, init=False, compare=False, repr=False)
    # Of the functions that have a replacement.
    targets_called: set[object] = field(default_factory=set, init=False, compare=False, repr=False)

    def activate(self) -> "_Activation":
        return _Replacing(self) if self.replacements else _Activation(self)


class _Activation:
    """A class, because it is entered for every move and property, and @contextmanager costs more."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def __enter__(self) -> None:
        self._token = _active.set(self._config)

    def __exit__(self, *_: object) -> None:
        _active.reset(self._token)


class _Replacing(_Activation):
    def __enter__(self) -> None:
        with ExitStack() as stack:
            for replacement in self._config.replacements:
                stack.enter_context(replacement.diverting())
            self._diversions = stack.pop_all()
        super().__enter__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._diversions.close()


_active: ContextVar[Config | None] = ContextVar("config")
_is_fixing = ContextVar("is_fixing", default=False)


class _Setting:
    def __init__(self, variable: ContextVar[Any], value: object) -> None:
        self._variable, self._value = variable, value

    def __enter__(self) -> None:
        self._token = self._variable.set(self._value)

    def __exit__(self, *_: object) -> None:
        self._variable.reset(self._token)


def setting(variable: ContextVar[Any], value: object) -> AbstractContextManager[None]:
    return _Setting(variable, value)


def fixing_sizes() -> AbstractContextManager[None]:
    """A size that is read inside is built into the model, so no proof may leave it open."""
    return setting(_is_fixing, True)


def outside_any_run() -> AbstractContextManager[None]:
    return setting(_active, None)


def active() -> Config:
    config = _active.get(None)
    if config is None:
        raise ModelError(
            "a change or a size is read outside a check",
            "Read it inside an action or a property, not while the file is imported.",
        )
    return config


def active_replacements() -> tuple[Diversion, ...]:
    config = _active.get(None)
    return config.replacements if config else ()


def size(name: str) -> int:
    """The value of one of the spec's sizes in this run."""
    sizes = active().sizes
    if name not in sizes:
        raise ModelError(f"the spec has no size {name!r}", f"Add it to the spec's `sizes`. {suggest(name, sizes)}")
    if _is_fixing.get():
        active().fixed_sizes.add(name)
    return sizes[name]


@dataclass(frozen=True)
class Change:
    """A named switch in a model. It is true when the run has it on."""

    name: str
    summary: str = ""

    def __bool__(self) -> bool:
        config = active()
        config.changes_read.add(self.name)
        return self.name in config.changes
