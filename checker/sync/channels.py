"""A Go channel as a field of a state. The methods that can wait are for `yield`."""

from enum import Enum
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, TypeVar, get_args, get_origin

from checker.language.config import size
from checker.language.effects import require
from checker.language.errors import ModelError
from checker.language.markers import Capacity, Queue
from checker.processes.steps import Returning, Steps
from checker.sync.rules import CLOSE_OF_CLOSED, SEND_ON_CLOSED, ChannelState

T = TypeVar("T")


class Channel(ChannelState, Generic[T]):
    """`class Jobs(Channel[Job], capacity=2): ...` is a `chan Job`. The capacity may be the name of a size.

    An unbuffered one holds the value of a sender that waits, as Go's does.
    """

    _capacity: ClassVar[int | str]
    _zero: ClassVar[Any]
    if TYPE_CHECKING:
        # An unbuffered send has been received, and has yet to return.
        is_taken: bool

    def __init_subclass__(cls, *, capacity: int | str = 0) -> None:
        items = [get_args(base) for base in vars(cls).get("__orig_bases__", ()) if get_origin(base) is Channel]
        if not items or not (isinstance(capacity, str) or (type(capacity) is int and capacity >= 0)):
            raise ModelError(
                f"{cls.__name__} is not a channel type", "Write `class Jobs(Channel[Job], capacity=2): ...`."
            )
        queue: Any = Queue
        fields: dict[str, Any] = {"buffer": Annotated[queue[items[0][0]], Capacity(capacity or 1)]}
        cls.__annotations__ = {
            **vars(cls).get("__annotations__", {}),
            **fields,
            **({} if capacity else {"is_taken": bool}),
        }
        cls._capacity, cls._zero = capacity, _zero_of(items[0][0])

    @property
    def can_recv(self) -> bool:
        """Whether a receive would return now, as a `select` asks."""
        if self._capacity == 0:
            return self.closed or self._has_value()
        return self._has_value() or self._is_drained()

    @property
    def can_send(self) -> bool:
        """The same of a send, on a buffered channel."""
        assert self._capacity != 0, "only a buffered channel can say whether a send would wait"
        assert _value_of(self._capacity) > 0, "a capacity that names a size must be at least 1"
        return self.closed or self._has_room(_value_of(self._capacity))

    def send(self, value: T) -> Steps:
        if self._capacity != 0:
            yield
            require(self.can_send)
            self.send_now(value)
            return
        yield
        require(self.closed or (self._has_room(1) and not self.is_taken))
        assert not self.closed, SEND_ON_CLOSED
        self.buffer.push(value)
        yield "waits for a receiver"
        require(self.is_taken or self.closed)
        assert self.is_taken, SEND_ON_CLOSED
        self.is_taken = False

    def send_now(self, value: T) -> None:
        """A buffered send with no pause before it. If it would wait, the whole step does."""
        require(self.can_send)
        assert not self.closed, SEND_ON_CLOSED
        self.buffer.push(value)

    def recv(self) -> Returning[tuple[T, bool]]:
        yield
        require(self.can_recv)
        return self.recv_now()

    def recv_now(self) -> tuple[T, bool]:
        """A receive with no pause before it. If it would wait, the whole step does."""
        require(self.can_recv)
        if self._is_drained() or (self._capacity == 0 and self.closed):
            return self._zero, False
        if self._capacity == 0:
            self.is_taken = True
        return self.buffer.pop(), True

    def close(self) -> None:
        assert not self.closed, CLOSE_OF_CLOSED
        self._close()


def _value_of(capacity: int | str) -> int:
    return size(capacity) if isinstance(capacity, str) else capacity


def _zero_of(hint: Any) -> Any:
    cls = get_args(hint)[0] if get_origin(hint) is Annotated else hint
    if cls in (bool, int):
        return cls()
    return next(iter(cls)) if isinstance(cls, type) and issubclass(cls, Enum) else None
