"""Raw memory for native code, and how much of it the process may use."""

import contextlib
import ctypes
import mmap
import os
import resource
import sys
from functools import cache
from typing import Literal

import psutil

from checker.engines.native.cgroups import limited_groups

_HUGE_PAGES_FROM = 1 << 22
_SAFE_SHARE = 0.8
# Kept free under `ulimit`, for threads, libraries and the report.
_SPARE_ADDRESSES = 48 << 20
# Linux joins neighbouring buffers, and refuses to fork if one area that it accounts for is larger than the machine.
# Python names the flag only from 3.13 on.
_NO_RESERVE = 0x4000 if sys.platform == "linux" and os.uname().machine in ("x86_64", "aarch64") else 0


class Buffer:
    """Zeroed memory that never moves, and costs nothing until it is touched."""

    def __init__(self, items: int, format: Literal["Q", "I"] = "Q") -> None:
        size = max(items, 1) * (8 if format == "Q" else 4)
        try:
            mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _NO_RESERVE)
        except OSError:
            raise MemoryError from None
        self._mapping = mapping
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(mapping))
        self.items = memoryview(mapping).cast(format)

    def prefer_huge_pages(self) -> "Buffer":
        """For random access over a large area, where misses in the TLB are half the cost."""
        if len(self._mapping) >= _HUGE_PAGES_FROM and hasattr(mmap, "MADV_HUGEPAGE"):
            with contextlib.suppress(OSError):  # a kernel built without them
                self._mapping.madvise(mmap.MADV_HUGEPAGE)
        return self

    def release(self) -> None:
        """Gives the memory back. It can still be read, and each word is then what it was or zero."""
        with contextlib.suppress(OSError):  # locked pages
            self._mapping.madvise(mmap.MADV_DONTNEED)


# By the id, which a fork changes. Making one reads a file.
_process = cache(psutil.Process)


def used_bytes() -> int:
    return _process(os.getpid()).memory_info().rss


def address_room() -> int | None:
    """What `ulimit -v` and `ulimit -d` leave, if one is set. They count memory that is never touched, too."""
    limits = {"vms": resource.getrlimit(resource.RLIMIT_AS)[0], "data": resource.getrlimit(resource.RLIMIT_DATA)[0]}
    limits = {name: limit for name, limit in limits.items() if limit != resource.RLIM_INFINITY}
    # Only on Linux do the process's sizes say what these limits count.
    if not limits or sys.platform != "linux":
        return None
    sizes = _process(os.getpid()).memory_info()
    return max(0, min(limit - int(getattr(sizes, name)) for name, limit in limits.items()))


def require_addresses(wanted: int) -> None:
    """Raise MemoryError well before `ulimit` refuses memory to a library that would then abort."""
    if (room := address_room()) is not None and wanted + _SPARE_ADDRESSES > room:
        raise MemoryError


def room_left() -> int:
    """How many more bytes the process can take: the least that the machine, its cgroups and `ulimit` allow."""
    used = used_bytes()
    rooms = [psutil.virtual_memory().available, *(group.limit - max(group.used, used) for group in limited_groups())]
    if (addresses := address_room()) is not None:
        rooms.append(addresses)
    return max(0, min(rooms))


def default_limit() -> int:
    """Most of the size that the process could reach."""
    return int((used_bytes() + room_left()) * _SAFE_SHARE)
