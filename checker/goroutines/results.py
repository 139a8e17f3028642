"""What a receive and a select return. As plain tuples they would be always true, and never equal to a value."""

from typing import TYPE_CHECKING, Any, Generic, NamedTuple, NoReturn, TypeVar

from checker.language.errors import ModelError

if TYPE_CHECKING:
    from checker.goroutines.channels import Channel

T = TypeVar("T")


class Guarded:
    """A tuple that refuses to be tested, or compared with what it could never equal."""

    __slots__ = ()
    _what: str
    _advice: str

    def misuse(self, how: str) -> ModelError:
        return ModelError(f"{self._what} {how}", self._advice)

    def is_comparable(self, other: object) -> bool:
        assert isinstance(self, tuple)
        return isinstance(other, tuple) and len(other) == len(self) and type(other[-1]) is bool

    def __bool__(self) -> bool:
        raise self.misuse("is neither true nor false")

    def __eq__(self, other: object) -> bool:
        if not self.is_comparable(other):
            raise self.misuse(f"is never equal to {other!r}")
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        raise self.misuse("cannot be looked up in a set or a dict")


class _Case(NamedTuple):
    kind: str
    channel: "Channel[Any] | None" = None
    value: Any = None


class Case(Guarded, _Case):
    """One case of a select."""

    __slots__ = ()
    _what = "the case of a select"
    _advice = "Compare it with channel.receiving(), channel.sending(value), TIMER or DEFAULT."

    def is_comparable(self, other: object) -> bool:
        return other is None or isinstance(other, Case)

    def __hash__(self) -> int:
        return _Case.__hash__(self)

    def __str__(self) -> str:
        if self.channel is None:
            return self.kind
        return self.channel._text_of(self)


TIMER, DEFAULT = Case("timer"), Case("default")


class Outcome(NamedTuple):
    """What a select did. `ok` is false for a receive from a closed channel."""

    case: Case
    value: Any = None
    ok: bool = True


class Selected(Guarded, Outcome):
    """An outcome, as the goroutine gets it."""

    __slots__ = ()
    _what = "the result of select"
    _advice = "Use its `case`, `value` or `ok`, as in `select(...).case == channel.receiving()`."

    @property
    def index(self) -> NoReturn:
        raise self.misuse("has no index")


class _Received(NamedTuple, Generic[T]):
    value: T
    ok: bool


class Received(Guarded, _Received[T]):
    __slots__ = ()
    _what = "the result of recv, a pair (value, ok),"
    _advice = "Write `value, ok = channel.recv()`."
