"""Python notices a signal only on its main thread, between native calls. So long calls run on other threads."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial, wraps
from typing import ParamSpec, TypeVar

# A call that tries no more moves than this ends soon enough, and is not worth handing to a thread.
BRIEF_MOVES = 100_000
_WAKE_SECONDS = 0.1

_P = ParamSpec("_P")
_T = TypeVar("_T")


def submit(pool: ThreadPoolExecutor, work: Callable[[], _T]) -> Future[_T]:
    try:
        return pool.submit(work)
    except RuntimeError as error:  # no room for a thread's stack
        raise MemoryError from error


def result_of(future: Future[_T]) -> _T:
    """A signal that the system hands to another thread does not end a wait, so this one wakes now and then."""
    while not future.done():
        wait([future], timeout=_WAKE_SECONDS)
    return future.result()


def in_background(work: Callable[[], _T]) -> Future[_T]:
    pool = ThreadPoolExecutor(1)
    try:
        return submit(pool, work)
    finally:
        pool.shutdown(wait=False)


def interruptible(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """After Ctrl-C the call goes on unobserved, so it has to keep alive all the memory that it uses."""

    @wraps(function)
    def call(*arguments: _P.args, **keywords: _P.kwargs) -> _T:
        work = partial(function, *arguments, **keywords)
        return result_of(in_background(work)) if threading.current_thread() is threading.main_thread() else work()

    return call
