"""Notices when a goroutine's loop comes round to a state that it has been in.

Two turns are in the same state if the loop was entered after the same history and all local variables
are equal. The history stands for what Python does not show, such as the position of an outer `for`.
A `for` over a range never repeats itself, but its branches meet again at the next turn.
A `for` over a channel hides no position, so it is followed like a `while`. One that counts what it receives never
repeats itself, but the senders usually bound it. So it is followed for some turns, and cut off after those.
"""

import ast
import linecache
from collections.abc import Container, Hashable, Iterator
from functools import cache
from types import CodeType, FrameType
from typing import Any, NamedTuple, Protocol

from checker.goroutines import comparisons
from checker.goroutines.channels import MAX_TURNS, cut_off
from checker.goroutines.contents import is_library
from checker.goroutines.snapshots import Snapshot
from checker.language.errors import ModelError, Site

_ONE_LINE = "this loop is on one line", "Put its body on a line of its own."


class Listener(Protocol):
    """The run of a goroutine that is being watched."""

    root: FrameType
    constants: Container[int]
    ranging: set[FrameType]

    @property
    def is_replaying(self) -> bool: ...

    def history(self) -> Hashable: ...

    def on_call(self, frame: FrameType) -> None: ...

    def on_line(self, frame: FrameType) -> None: ...

    def on_error(self, error: ModelError, frame: FrameType) -> BaseException: ...

    def on_range(self) -> None: ...

    def on_turn(self, state: Hashable) -> None: ...


def model_frames(frame: FrameType | None, root: FrameType) -> Iterator[FrameType]:
    """The user's frames, from this one out to where the goroutine was called."""
    while frame is not None and frame is not root:
        if not is_library(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


class _Loop(NamedTuple):
    head: range
    body: range
    is_for: bool
    is_counted: bool
    # The targets of a `for` that only its body uses. Between two turns, their values do not matter.
    own_names: frozenset[str]


@cache
def _nodes(source: str) -> list[ast.While | ast.For | ast.ExceptHandler]:
    return [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.While | ast.For | ast.ExceptHandler)]


@cache
def _comparisons(source: str) -> dict[int, list[tuple[ast.expr, ast.expr]]]:
    found: dict[int, list[tuple[ast.expr, ast.expr]]] = {}
    for node in ast.walk(ast.parse(source)):
        for pair in comparisons.pairs(node):
            found.setdefault(pair[0].lineno, []).append(pair)
    return found


def _source(code: CodeType) -> str:
    return "".join(linecache.getlines(code.co_filename))


def _loops(code: CodeType) -> list[_Loop]:
    if code.co_name.startswith("<"):  # a lambda or a comprehension, perhaps in the head of a loop
        return []
    lines, loops = {line for *_, line in code.co_lines()}, []
    for node in _nodes(_source(code)):
        head, site = range(node.lineno, node.body[0].lineno), Site(code.co_filename, node.lineno)
        if lines.isdisjoint([node.lineno, *head]):
            continue
        if isinstance(node, ast.ExceptHandler):
            if node.type is None or "BaseException" in ast.unparse(node.type):
                raise ModelError("a goroutine cannot catch everything", "Name the exception to catch.", site)
        elif isinstance(node, ast.While) and not head:
            raise ModelError(*_ONE_LINE, site)
        # From Python 3.12 on, a comprehension's `for` runs in this frame, and could be taken for the loop's own.
        elif isinstance(node, ast.While) or _is_range(node.iter) or not _has_comprehension(node.iter):
            body = range(head.stop, (node.body[-1].end_lineno or 0) + 1)
            is_counted = isinstance(node, ast.For) and _is_range(node.iter)
            loops.append(_Loop(head, body, isinstance(node, ast.For), is_counted, _own_names(code, node, body)))
    return loops


def _own_names(code: CodeType, loop: ast.For | ast.While, body: range) -> frozenset[str]:
    if isinstance(loop, ast.While) or not isinstance(loop.target, ast.Name) or loop.target.id not in code.co_varnames:
        return frozenset()
    name, last = loop.target.id, max(line or 0 for *_, line in code.co_lines())
    elsewhere = (line for line in _reads(_source(code)).get(name, ()) if line not in body)
    is_shared = name in code.co_cellvars or any(code.co_firstlineno <= line <= last for line in elsewhere)
    return frozenset(() if is_shared else [name])


@cache
def _reads(source: str) -> dict[str, list[int]]:
    """The lines on which each name is used, other than as the target of a `for`."""
    nodes = list(ast.walk(ast.parse(source)))
    targets = {node.target for node in nodes if isinstance(node, ast.For)}
    lines: dict[str, list[int]] = {}
    for node in nodes:
        if isinstance(node, ast.Name) and node not in targets:
            lines.setdefault(node.id, []).append(node.lineno)
    return lines


def _is_range(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "range"


def _has_comprehension(node: ast.expr) -> bool:
    return any(isinstance(part, ast.comprehension) for part in ast.walk(node))


class _Function(NamedTuple):
    loops: list[_Loop]
    comparisons: dict[int, list[tuple[ast.expr, ast.expr]]]


class LoopFinder:
    """Remembers what the source of each function says, for all the runs of a goroutine."""

    def __init__(self) -> None:
        self._found: dict[tuple[CodeType, str], _Function] = {}

    def __call__(self, code: CodeType) -> _Function:
        if (key := (code, code.co_filename)) not in self._found:
            self._found[key] = _Function(_loops(code), _comparisons(_source(code)))
        return self._found[key]


class LoopWatcher:
    """A function for sys.settrace, for one run."""

    def __init__(self, run: Listener, loops_of: LoopFinder) -> None:
        self._run, self._loops_of = run, loops_of
        self._entered = 0

    def __call__(self, frame: FrameType, event: str, _: object) -> Any:
        """A generator gets here each time it resumes, so no loop is closed across a `yield`."""
        if is_library(frame.f_code.co_filename):
            return None
        try:
            self._run.on_call(frame)
            loops, compared = self._loops_of(frame.f_code)
        except ModelError as error:
            raise self._run.on_error(error, frame) from None
        # For each loop that is under way: how it was entered, and the turns that it has taken.
        entries: dict[_Loop, tuple[Hashable, int]] = {}
        over_channels: set[_Loop] = set()
        previous = 0

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal previous
            if event == "exception" and isinstance(argument[1], ModelError):
                self._run.on_error(argument[1], frame)  # even if the goroutine catches it
            elif event == "line":
                self._run.on_line(frame)
                try:
                    for pair in compared.get(frame.f_lineno, ()):
                        comparisons.check(*pair, frame)
                    if frame in self._run.ranging:
                        self._run.ranging.remove(frame)
                        self._run.on_range()
                        if any(not loop.head and loop.head.start == previous for loop in loops):
                            raise ModelError(*_ONE_LINE, Site(frame.f_code.co_filename, previous))
                        over_channels.update(loop for loop in loops if previous in loop.head)
                    for loop in loops:
                        if frame.f_lineno in loop.head and previous not in loop.head and previous not in loop.body:
                            entries.pop(loop, None)
                            over_channels.discard(loop)
                        if loop in over_channels and frame.f_lineno in loop.head and previous in loop.body:
                            self._between_turns(frame, loop, entries[loop][0])
                        if not loop.is_for or loop.is_counted or loop in over_channels:
                            self._follow(frame, loop, previous, entries)
                except ModelError as error:
                    raise self._run.on_error(error, frame) from None
                previous = frame.f_lineno
            return on_line

        return on_line

    def _follow(self, frame: FrameType, loop: _Loop, previous: int, entries: dict[_Loop, tuple[Hashable, int]]) -> None:
        line = frame.f_lineno
        arrives = line in loop.head and previous not in loop.head
        # The turn of a `for` starts in its body, since working out the range may itself take steps.
        if not (line in loop.body and previous in loop.head if loop.is_for else arrives):
            return
        self._entered += loop not in entries
        entry, turns = entries.get(loop, ((self._run.history(), self._entered), 0))
        entries[loop] = entry, turns + 1
        if self._run.is_replaying:
            return
        try:
            variables = self._locals(frame)
        except ModelError:
            if loop.is_counted:
                return
            raise
        self._run.on_turn((entry, turns if loop.is_counted else 0, variables))
        if loop.is_for and not loop.is_counted and turns == MAX_TURNS:
            cut_off()

    def _between_turns(self, frame: FrameType, loop: _Loop, entry: Hashable) -> None:
        """Paths that differ only in what they last received meet here, before they branch again."""
        if loop.own_names and not self._run.is_replaying:
            self._run.on_turn((entry, self._locals(frame, loop.own_names)))

    def _locals(self, frame: FrameType, without: Container[str] = ()) -> Hashable:
        snapshot = Snapshot(self._run.constants)

        def kept(known: FrameType) -> list[tuple[str, Any]]:
            return sorted(item for item in known.f_locals.items() if known is not frame or item[0] not in without)

        return tuple(
            tuple((name, snapshot.of(value, name)) for name, value in kept(known))
            for known in model_frames(frame, self._run.root)
        )
