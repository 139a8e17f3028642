"""Standard output and error, made safe for any text, any locale and any destination."""

import codecs
import errno
import io
import os
from collections.abc import Callable, Iterable
from typing import Any, TextIO

from checker.language.errors import printable

_IN_ASCII = "shimcheck-ascii"
_LOOK_ALIKES = {"→": "->", "←": "<-", "…": "...", "\N{EN DASH}": "-", "—": "--", "≤": "<=", "≥": ">=", "≠": "!="}


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(str.maketrans(_LOOK_ALIKES))
    return text.encode("ascii", "backslashreplace").decode(), error.end


codecs.register_error(_IN_ASCII, _in_ascii)


def escaped(text: str) -> str:
    """Tabs stay: they steer nothing, and exported Go is indented with them."""
    return "\t".join(map(printable, text.split("\t")))


class Guarded:
    """Escapes control characters, whoever prints them. A failure is kept, since argparse would drop it."""

    def __init__(self, stream: TextIO | None) -> None:
        """Python has None for a stream that was closed when it started."""
        self._stream = stream or _Closed()
        self.failure: OSError | None = None
        if isinstance(stream, io.TextIOWrapper):
            self._attempt(lambda: stream.reconfigure(errors=_IN_ASCII))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self.write_raw(escaped(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def write_raw(self, text: str) -> None:
        self._attempt(lambda: self._stream.write(text))

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OSError as error:
            self.failure = self.failure or error


class _Closed(io.StringIO):
    def write(self, text: str) -> int:
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))


def write_with_controls(stream: TextIO | Guarded, text: str) -> None:
    """For our own colours and carriage returns. Users' text in it must have been through `printable`."""
    (stream.write_raw if isinstance(stream, Guarded) else stream.write)(text)
    stream.flush()
