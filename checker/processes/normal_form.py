"""Rewrites a function that pauses, so that each `yield` is a statement and each loop around one is `while True`.

Only a loop over `in_order(...)` stays a `for`.
"""

import ast
import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from checker.ir.hoisting import take_first
from checker.language.errors import ModelError, Site

# What a `yield` gives back.
RESULT = "_got_"
_LOOPS = (ast.For, ast.While)
Body = list[ast.stmt]
# What the code that we write can call. `hidden.py` fills it. Our names end in `_`, to hide none of the user's.
HIDDEN: dict[str, Any] = {}


def parse(text: str, at: ast.stmt, **parts: ast.expr) -> Body:
    """Statements that stand on the first line of `at`, with these expressions in the place of names."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt | ast.expr | ast.keyword):
            node.lineno = node.end_lineno = at.lineno
            node.col_offset = node.end_col_offset = 0

    class Filling(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return parts.get(node.id, node)

    filled: ast.Module = Filling().visit(tree)
    return filled.body


def once(at: ast.stmt, body: Body) -> Body:
    """A block that `break` leaves."""
    [loop] = parse("for _once_ in (None,): pass", at)
    assert isinstance(loop, ast.For)
    loop.body = reachable(body)
    return [loop]


def is_once(loop: ast.For) -> bool:
    return isinstance(loop.target, ast.Name) and loop.target.id == "_once_"


def reachable(body: Body) -> Body:
    ends = (position for position, node in enumerate(body, 1) if isinstance(node, ast.Return | ast.Break))
    return body[: next(ends, len(body))]


def blocks_of(statement: ast.stmt) -> list[Body]:
    if isinstance(statement, ast.Match):
        return [case.body for case in statement.cases]
    return [statement.body, statement.orelse] if isinstance(statement, ast.If | ast.For | ast.While) else []


def with_blocks(statement: ast.stmt, change: Callable[[Body], Body]) -> ast.stmt:
    """A copy, with each nested block changed."""
    changed = copy.copy(statement)
    if isinstance(changed, ast.Match):
        changed.cases = [ast.match_case(case.pattern, case.guard, change(case.body)) for case in changed.cases]
    elif isinstance(changed, ast.If | ast.For | ast.While):
        changed.body, changed.orelse = change(changed.body), changed.orelse and change(changed.orelse)
    return changed


def yielded(statement: ast.stmt) -> ast.Yield | ast.YieldFrom | None:
    """In the normal form."""
    value = statement.value if isinstance(statement, ast.Expr | ast.Assign) else None
    return value if isinstance(value, ast.Yield | ast.YieldFrom) else None


def _yields(node: ast.AST) -> Iterator[ast.Yield | ast.YieldFrom]:
    return (part for part in ast.walk(node) if isinstance(part, ast.Yield | ast.YieldFrom))


class NormalForm:
    def __init__(self, file: str, keeps_loops: bool, value_of: Callable[[ast.expr], object]) -> None:
        self._file, self._keeps_loops, self._value_of = file, keeps_loops, value_of
        self._loops = 0

    def of(self, function: ast.FunctionDef) -> Body:
        return [*self._block(copy.deepcopy(function.body)), *parse("return", function)]

    def _refuse(self, node: ast.stmt | ast.expr, problem: str, advice: str) -> ModelError:
        return ModelError(problem, advice)._at(Site(self._file, node.lineno))

    def _block(self, body: Sequence[ast.stmt]) -> Body:
        return [part for statement in body for part in self._statement(statement)]

    def _statement(self, node: ast.stmt) -> Body:
        match node:
            case ast.Try(body, [], [], final):
                self._check_finally(body, final)
                return self._block([*_before_exits(body, final), *final])
            case ast.Try():
                raise self._refuse(node, "a process cannot catch an exception", "Return an error value, as in Go.")
            case ast.With():
                advice = "Write `yield lock.lock()`, and `lock.unlock()` after it or in a `finally`."
                raise self._refuse(node, "`with` cannot wait for a lock", advice)
            case ast.While(orelse=[_, *_]) | ast.For(orelse=[_, *_]):
                raise self._refuse(node, "a loop cannot have an `else`", "Set a flag instead.")
            case ast.For() if self._calls(node.iter, "_in_order_"):
                return self._in_order(node)
            case ast.While() | ast.For() if self._is_stepwise(node):
                return self._while(node) if isinstance(node, ast.While) else self._for(node)
            case ast.Assign([ast.Name(name)], ast.Call() as call) | ast.AnnAssign(
                ast.Name(name), _, ast.Call() as call
            ):
                if self._calls(call, "_choose_") and not call.keywords:
                    call.keywords = [ast.copy_location(ast.keyword("what", ast.Constant(name)), call)]
        before = self._hoisted(node)
        rest = with_blocks(node, self._block)
        for line in (*before, with_blocks(rest, lambda _: [])):
            for stray in (part for part in _yields(line) if part is not yielded(line)):
                advice = "Give it a line of its own, as in `result = yield from call(...)`."
                raise self._refuse(stray, "a step cannot end in the middle of this line", advice)
        return [*before, rest]

    def _check_finally(self, body: Body, final: Body) -> None:
        """It is copied to each way out of the `try`, where it has to mean the same."""
        for jump in _jumps_out(final):
            raise self._refuse(jump, "a `finally` cannot leave a loop's turn", "Set a flag, and test it afterwards.")
        loops = (loop for node in body for loop in ast.walk(node) if isinstance(loop, ast.For))
        for loop in loops if any(map(self._is_stepwise, final)) else ():
            can_pause = self._is_stepwise(loop) or self._calls(loop.iter, "_in_order_")
            if not can_pause and any(isinstance(part, ast.Return) for part in ast.walk(loop)):
                problem = "this loop takes one step, but its `return` runs a `finally` that pauses"
                raise self._refuse(loop, problem, "Set a flag and `break`, and return after the loop.")

    def _calls(self, node: ast.expr, hidden: str) -> bool:
        return isinstance(node, ast.Call) and self._value_of(node.func) is HIDDEN[hidden]

    def _is_stepwise(self, loop: ast.stmt) -> bool:
        parts = (ast.Yield, ast.YieldFrom, ast.While)
        return not self._keeps_loops and any(isinstance(part, parts) for part in ast.walk(loop))

    def _hoisted(self, node: ast.stmt) -> Body:
        """Takes out a `yield` that is the first thing that the statement evaluates."""
        first: ast.expr | None = take_first(node, (ast.Yield, ast.YieldFrom), lambda _: RESULT)
        return parse(f"{RESULT} = value", node, value=first) if first else []

    def _while(self, node: ast.While) -> Body:
        [loop] = parse("while True:\n if not test: break", node, test=node.test)
        assert isinstance(loop, ast.While)
        is_endless = isinstance(node.test, ast.Constant) and node.test.value
        loop.body = self._block(node.body if is_endless else [*loop.body, *node.body])
        return [loop]

    def _names_for(self, node: ast.For) -> list[str]:
        """What its item is called, and three names of the loop's own."""
        self._loops += 1
        names = [part.id for part in ast.walk(node.target) if isinstance(part, ast.Name)]
        name = names[0].strip("_") if names and names[0].strip("_") else "item"
        return [name, *(f"_{name}_{part}{self._loops}" for part in ("left", "turn", "of"))]

    def _in_order(self, node: ast.For) -> Body:
        """It stays a `for`, over the members that are left. After a pause, running it again takes it up."""
        _, rest, turn, _ = self._names_for(node)
        start = f"{rest} = {{{turn} for {turn} in source}}"
        text = f"{start}\nfor {turn} in _in_order_({rest}):\n {rest}.discard({turn})\n target = {turn}"
        setup, loop = parse(text, node, source=node.iter, target=node.target)
        assert isinstance(loop, ast.For)
        loop.body += self._block(node.body)
        return [*self._statement(setup), loop]

    def _for(self, node: ast.For) -> Body:
        name, rest, turn, table = self._names_for(node)
        source, item = node.iter, f"_next_item_({rest}, {turn}, {name!r})"
        start, test = f"{rest} = _snapshot_(source)\n{turn} = 0", f"_has_next_({rest}, {turn})"
        advance = f"{turn} = _next_turn_({rest}, {turn})"
        parts = {"source": source, "target": node.target}
        match source:
            case ast.Call(ast.Name("range"), [*first, last], []) if len(first) < 2:
                parts |= {"first": first[0] if first else ast.Constant(0), "last": last}
                start, test = f"{turn} = first\n{rest} = last", f"{turn} < {rest}"
                item, advance = turn, f"{turn} += 1"
            case ast.Call(ast.Attribute(owner, "keys" | "values" | "items" as view), [], []):
                parts["source"] = owner
                start = f"{table} = source\n{rest} = _snapshot_({table})\n{turn} = 0"
                key = f"_key_ = {item}\n target = " + {"keys": "_key_", "values": "{}", "items": "_key_, {}"}[view]
                return self._loop(node, start, test, f"{key.format(f'{table}[_key_]')}\n {advance}", parts)
        return self._loop(node, start, test, f"target = {item}\n {advance}", parts)

    def _loop(self, node: ast.For, start: str, test: str, turn: str, parts: dict[str, ast.expr]) -> Body:
        *setup, loop = parse(f"{start}\nwhile {test}:\n {turn}", node, **parts)
        assert isinstance(loop, ast.While)
        loop.body += node.body
        return self._block([*setup, loop])


def _jumps_out(body: Body) -> Iterator[ast.stmt]:
    for node in body:
        if isinstance(node, ast.Break | ast.Continue):
            yield node
        elif not isinstance(node, _LOOPS):
            for block in [node.body, node.finalbody] if isinstance(node, ast.Try) else blocks_of(node):
                yield from _jumps_out(block)


def _before_exits(body: Body, final: Body, in_loop: bool = False) -> Body:
    """With a `finally` block before each jump out of it. An exception ends the run, so it needs none."""
    result: Body = []
    for node in body:
        if isinstance(node, ast.Try) and not node.handlers:
            result += _before_exits([*_before_exits(node.body, node.finalbody), *node.finalbody], final, in_loop)
        elif isinstance(node, ast.Return) and node.value:
            name = f"_result{node.lineno}_{final[0].lineno}"
            result += [*parse(f"{name} = value", node, value=node.value), *copy.deepcopy(final)]
            result += parse(f"return {name}", node)
        elif isinstance(node, ast.Return) or (isinstance(node, ast.Break | ast.Continue) and not in_loop):
            result += [*copy.deepcopy(final), node]
        else:
            inside = in_loop or isinstance(node, _LOOPS)
            result.append(with_blocks(node, partial(_before_exits, final=final, in_loop=inside)))
    return result
