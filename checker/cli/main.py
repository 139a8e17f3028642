"""The entry point of `check`."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from types import FunctionType
from typing import NoReturn

from checker.cli.arguments import parse
from checker.cli.streams import Guarded
from checker.language.errors import CheckError

_ERROR, _INCONCLUSIVE, _INTERRUPTED, _BROKEN_PIPE = 2, 3, 130, 141
_STACK_SLOTS = 1 << 16


def script() -> NoReturn:
    # Lowering makes many objects and few cycles, and solver threads need the GIL often and briefly.
    gc.set_threshold(500_000, 20, 20)
    sys.setswitchinterval(0.0005)
    # No linear algebra is done, and numpy would start a thread with its own buffers for each core.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = _INTERRUPTED
    try:
        status = _on_one_stack(main)
    finally:
        # Taking LLVM and z3 apart in good order would add a quarter of a second.
        os._exit(_ERROR if isinstance(sys.exception(), Exception) else status)


def _on_one_stack(work: Callable[[], int]) -> int:
    """CPython maps and unmaps 16 KiB each time that calls cross the end of a piece of its stack, as lowering does.

    For a frame this large it takes a piece of twice the size, and the other half holds all that is called from it.
    """
    call = FunctionType((lambda work: work()).__code__.replace(co_stacksize=_STACK_SLOTS), {})
    return int(call(work))


def main(words: Sequence[str] | None = None) -> int:
    out, err = Guarded(sys.stdout), Guarded(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err):
        status = _run(sys.argv[1:] if words is None else words)
    out.flush()
    if out.failure and not isinstance(out.failure, BrokenPipeError):
        err.write(f"error: cannot write to standard output: {out.failure.strerror or out.failure}\n")
    err.flush()
    if failure := out.failure or err.failure:
        return _BROKEN_PIPE if isinstance(failure, BrokenPipeError) else _ERROR
    return status


def _run(words: Sequence[str]) -> int:
    try:
        try:
            arguments = parse(words)
        except SystemExit:  # after --help
            return 0
        from checker.cli.loading import load_libraries

        load_libraries()
        from checker.cli.commands import COMMANDS

        return int(COMMANDS[arguments.command](arguments))
    except CheckError as error:
        print(f"error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("Interrupted before there was a result.", file=sys.stderr)
        return _INTERRUPTED
    except MemoryError:
        print("inconclusive: the memory limit was reached before there was a result", file=sys.stderr)
        return _INCONCLUSIVE
    except (Exception, SystemExit):
        # Python's own status for this is 1, which scripts would read as a violation.
        traceback.print_exc()
        print("error: this is a defect in shimcheck; please report it", file=sys.stderr)
    return _ERROR
