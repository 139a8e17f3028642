"""Loads the libraries under `ulimit`, where they fail in ways that cannot be caught later."""

import ctypes
from importlib import import_module

from checker.language.errors import UsageError

_M_ARENA_MAX = -8
# For numpy and z3 to start. With less, OpenBLAS ends the process with status 1, and z3 crashes.
_ADDRESSES_TO_START = 128 << 20


def load_libraries() -> None:
    try:
        from checker.engines.native.memory import address_room, require_addresses

        if address_room() is None:
            return
        # glibc would set aside 64 MiB of addresses for each thread.
        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_ARENA_MAX, 1)
        import_module("checker.engines.native.jit")
        require_addresses(_ADDRESSES_TO_START)
        import_module("numpy")
    except (MemoryError, OSError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0] or "out of memory"
        raise UsageError(
            f"cannot load the libraries ({cause}). They need about 500M under `ulimit -v` and 250M under `ulimit -d`."
        ) from None
