"""What a goroutine is written with. Two objects of one kind with the same name are the same object."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from itertools import islice
from typing import Any, Generic, NoReturn, TypeVar, cast

from checker.goroutines.operations import Exchange, GoObject, Panicking, Recovered, Verb, current, perform
from checker.goroutines.snapshots import Snapshot
from checker.language.errors import ModelError
from checker.language.shapes import label

T = TypeVar("T")
MAX_VALUES = 64
NEGATIVE_COUNTER, REUSED = "negative WaitGroup counter", "WaitGroup is reused before previous Wait has returned"


def shown(value: object) -> str:
    if value is None or isinstance(value, bool):
        return "nil" if value is None else str(value).lower()
    if isinstance(value, Enum):
        return label(value)
    # A default repr would put an address in a trace.
    return str(getattr(value, "name", getattr(value, "__name__", value)))


def listed(name: str, values: Iterable[T]) -> tuple[T, ...]:
    """All that a channel or a variable can hold."""
    if isinstance(values, GoObject):
        raise ModelError(f"the `values` of {name} must be a tuple", f"Write values=(NIL, {values.name}).")
    found = tuple(islice(values, MAX_VALUES + 1))
    if not 0 < len(found) <= MAX_VALUES or not all(isinstance(value, Hashable) for value in found):
        raise ModelError(f"{name} must have 1 to {MAX_VALUES} values, none of them a list, a set or a dict")
    return found


@dataclass(frozen=True)
class Mutex(GoObject):
    """sync.Mutex. Use it in a `with` block, or call lock and unlock."""

    name: str

    def lock(self) -> None:
        perform(Verb.LOCK, f"{self.name}.Lock()", self)

    def unlock(self) -> None:
        perform(Verb.UNLOCK, f"{self.name}.Unlock()", self)

    def try_lock(self) -> bool:
        return cast(bool, perform(Verb.TRY_LOCK, f"{self.name}.TryLock()", self, outcomes=(True, False)))

    def __enter__(self) -> None:
        self.lock()

    def __exit__(self, *_: object) -> None:
        self.unlock()


@dataclass(frozen=True)
class RWMutex(Mutex):
    """sync.RWMutex. Once a writer waits, no new reader gets in."""

    def rlock(self) -> None:
        perform(Verb.RLOCK, f"{self.name}.RLock()", self)

    def runlock(self) -> None:
        perform(Verb.RUNLOCK, f"{self.name}.RUnlock()", self)

    def try_rlock(self) -> bool:
        return cast(bool, perform(Verb.TRY_RLOCK, f"{self.name}.TryRLock()", self, outcomes=(True, False)))

    @contextmanager
    def reading(self) -> Iterator[None]:
        self.rlock()
        try:
            yield
        finally:
            self.runlock()


@dataclass(frozen=True, init=False, eq=False)
class Shared(GoObject, Generic[T]):
    name: str
    initial: T
    values: tuple[T, ...]

    def __init__(self, name: str, initial: T = cast(Any, None), values: Iterable[T] | None = None) -> None:  # noqa: B008
        """It holds a bool, an Enum, or one of `values`. With neither argument, its value is not followed."""
        known: Any = (False, True) if type(initial) is bool else type(initial) if isinstance(initial, Enum) else values
        if initial is None and values is None:
            known = (None,)
        elif type(initial) is int and isinstance(values, range) and initial in values and values.step == 1:
            if len(values) > MAX_VALUES:
                raise ModelError(f"{name} has more than {MAX_VALUES} values")
        elif values is not None and not isinstance(initial, int | Enum) and initial in (known := listed(name, values)):
            known = dict.fromkeys(known)
        elif values is not None or known is None:
            advice = (
                "Give a bool, a member of an Enum, an int with `values=range(...)` around it, "
                "or anything else, such as a channel, with `values=(...)` that list it."
            )
            raise ModelError(f"{name} cannot start as {initial!r}", advice)
        self.__dict__.update(name=name, initial=initial, values=tuple(known))

    @property
    def _is_followed(self) -> bool:
        return self.values != (None,)

    @property
    def _is_listed(self) -> bool:
        """Whether it holds such things as channels, for which the state has no type."""
        return self._is_followed and not isinstance(self.initial, int | Enum)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, int | Enum):
            raise self._unread()
        return type(other) is type(self) and type(other.initial) is type(self.initial) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.name)

    def __bool__(self) -> bool:
        raise self._unread()

    def _unread(self) -> ModelError:
        advice = "A goroutine calls read() or load(), and a property `state.value(...)`."
        return ModelError(f"{self.name} is a variable, not its value", advice)

    def _checked(self, value: T) -> T:
        if self._is_listed:
            if value not in self.values:
                raise ModelError(f"{self.name} cannot hold {shown(value)}", "Add it to the variable's `values`.")
        elif type(value) is not type(self.initial):
            raise ModelError(f"{self.name} starts as {self.initial!r}, so it cannot hold {value!r}")
        return value


class Variable(Shared[T]):
    """A plain variable or map. Each read and write is a step of its own, and can race."""

    def read(self) -> T:
        return cast(T, perform(Verb.READ, f"read {self.name}", self, outcomes=self.values))

    def write(self, value: T = cast(Any, None)) -> None:  # noqa: B008
        text = f"write {self.name}" + (f" = {shown(value)}" if self._is_followed else "")
        perform(Verb.WRITE, text, self, self._checked(value))


class Atomic(Shared[T]):
    """sync/atomic, or anything that has a private lock of its own. It never races."""

    def _apply(self, text: str, change: Callable[[T], T], stores_over: tuple[T, ...], loads: bool = True) -> T:
        exchange = Exchange(tuple((old, self._checked(change(old))) for old in self.values), loads, stores_over)
        return cast(T, perform(Verb.ATOMIC, f"{self.name}.{text}", self, exchange, self.values if loads else (None,)))

    def load(self) -> T:
        return self._apply("Load()", lambda old: old, ())

    def store(self, value: T) -> None:
        self._apply(f"Store({shown(value)})", lambda _: value, self.values, loads=False)

    def compare_and_swap(self, old: T, new: T) -> bool:
        text = f"CompareAndSwap({shown(self._checked(old))}, {shown(new)})"
        return self._apply(text, lambda held: new if held == old else held, (old,)) == old

    def update(self, change: Callable[[T], T]) -> T:
        """Any change in one step, such as Add. Returns the old value."""
        return self._apply("Update()", change, self.values)


@dataclass(frozen=True)
class WaitGroup(GoObject):
    """sync.WaitGroup."""

    name: str

    def add(self, delta: int) -> None:
        if type(delta) is not int:
            raise ModelError(f"a WaitGroup cannot add {delta!r}")
        perform(Verb.ADD, f"{self.name}.Add({delta})", self, delta, panic=NEGATIVE_COUNTER)

    def done(self) -> None:
        perform(Verb.ADD, f"{self.name}.Done()", self, -1, panic=NEGATIVE_COUNTER)

    def wait(self) -> None:
        perform(Verb.WAIT, f"{self.name}.Wait()", self, panic=REUSED)


@dataclass(frozen=True)
class Service(GoObject):
    """Goroutines that must all end once it has been stopped."""

    name: str

    def stopped(self) -> None:
        """Says that the call which stops the service has returned."""
        perform(Verb.STOP_SERVICE, f"{self.name} is stopped", self)


@dataclass(frozen=True)
class Start:
    """A function with its arguments: one kind of goroutine."""

    identity: object
    function: Callable[..., object] = field(compare=False)
    args: tuple[Any, ...] = field(default=(), compare=False)
    service: Service | None = None
    at_most: int = field(default=1, compare=False)

    @property
    def name(self) -> str:
        words = [self.function.__name__, *(arg.name if isinstance(arg, Enum) else shown(arg) for arg in self.args)]
        if inspect.ismethod(self.function):
            receiver = self.function.__self__
            own = getattr(receiver, "name", getattr(receiver, "__name__", None))
            words.insert(0, own if isinstance(own, str) else type(receiver).__name__)
        return "_".join(words)

    @property
    def functions(self) -> list[Callable[..., object]]:
        """What a property may call it: `server.run` is also a `Server.run`."""
        return [self.function, *([self.function.__func__] if inspect.ismethod(self.function) else [])]


def identity_of(function: Callable[..., object], args: tuple[Any, ...]) -> Hashable:
    identity: Hashable = Snapshot().of((function, args), function.__name__)
    return identity


def start_of(
    function: Callable[..., object], args: tuple[Any, ...] = (), service: Service | None = None, at_most: int = 1
) -> Start:
    plain = function.__func__ if inspect.ismethod(function) else function
    if not inspect.isfunction(plain) or inspect.isgeneratorfunction(inspect.unwrap(plain)):
        raise ModelError(f"{function!r} cannot be a goroutine", "Pass a function or a method, without calling it.")
    if inspect.iscoroutinefunction(inspect.unwrap(function)) or inspect.isasyncgenfunction(inspect.unwrap(function)):
        raise ModelError(f"{function.__name__} is async", "A goroutine is a plain function.")
    if type(at_most) is not int or at_most < 1:
        raise ModelError(f"`at_most` cannot be {at_most!r}", "Give a whole number from 1 up.")
    if not isinstance(service, Service | None):
        raise ModelError(f"{service!r} is not a Service")
    return Start(identity_of(function, args), function, args, service, at_most)


def go(function: Callable[..., object], *args: object, service: Service | None = None, at_most: int = 3) -> None:
    """The `go` statement. If more than `at_most` of these would run at once, the result is inconclusive."""
    start = start_of(function, args, service, at_most)
    perform(Verb.GO, f"go {start.name}", start)


def choose(first: T, *others: T, what: str = "choice") -> T:
    """Something that the model does not control, such as input or the clock. Every option is tried."""
    options = (first, *others)
    if not others and isinstance(first, list | tuple | range | set):
        raise ModelError("choose takes each option as an argument", "Write choose(*options).")
    number: int = perform(Verb.LOCAL, what, argument=tuple(map(shown, options)), outcomes=range(len(options)))
    return options[number]


def work(what: str) -> None:
    """A step that touches nothing shared. A property can ask whether a goroutine `is_at` it."""
    perform(Verb.LOCAL, what)


def panic(message: str) -> NoReturn:
    perform(Verb.PANIC, message, outcomes=(), panic=message)
    raise AssertionError("a step with no outcome does not return")


@contextmanager
def recover() -> Iterator[Recovered]:
    """`defer func() { recover() }()`, as a block or a decorator. A panic runs `finally` blocks on its way here."""
    open_blocks, pending, result = current().recovering, Recovered(), Recovered()
    open_blocks.append(pending)
    try:
        yield result
    except Panicking as caught:
        result.message = caught.args[0]
    else:
        if pending:
            advice = "Only recover() stops a panic. Take `return`, `break` and `continue` out of `finally`."
            raise ModelError(f"the panic {pending.message!r} was dropped on its way to this recover()", advice)
    finally:
        open_blocks[:] = [block for block in open_blocks if block is not pending]


@contextmanager
def in_go(name: str) -> Iterator[None]:
    """Names the Go function that these steps belong to. It also works as a decorator."""
    functions = current().functions
    functions.append(name)
    try:
        yield
    finally:
        functions.pop()
