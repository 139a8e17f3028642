"""Cuts a generator function into plain functions: one from its start, and one from each place where it pauses.

CPython runs these, and they are lowered like any other. They keep the lines of the original, so errors point there.
"""

import ast
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import CellType, FunctionType
from typing import Any
from weakref import WeakKeyDictionary

from checker.ir.loops import assigned
from checker.ir.source import definition_of
from checker.language.definition import Function, summary_of
from checker.language.errors import ModelError, Site
from checker.language.hooks import closure_of, codes_in
from checker.language.replacements import chosen, original
from checker.processes.live_names import live_names
from checker.processes.normal_form import (
    HIDDEN,
    RESULT,
    Body,
    NormalForm,
    blocks_of,
    once,
    parse,
    reachable,
    with_blocks,
    yielded,
)
from checker.processes.steps import Step
from checker.processes.waits import wait_of

_known: WeakKeyDictionary[Any, "Resumable"] = WeakKeyDictionary()


def resumable(function: Any) -> "Resumable":
    written = original(function)
    if function not in _known or _known[function].code is not written.__code__:
        _known[function] = Resumable(written)
    return _known[function]


def called(target: Any, caller: "Resumable | None" = None) -> "Resumable":
    """What a call of a function that pauses runs. One that replaces it need not pause."""
    if not inspect.isgeneratorfunction(original(target)):
        name = getattr(target, "__name__", target)
        raise ModelError(f"{name} has no `yield`, so it cannot be waited for", "Call it without `yield`.")
    found = chosen(target, caller.code if caller else None)
    return resumable(target if found is original(target) else found)


@dataclass(frozen=True, eq=False)
class Stop:
    """A `yield`, or the head of a loop: where a step can end, or call a function in which it does."""

    owner: "Resumable"
    node: ast.stmt
    number: int
    step: Step | None
    # What is said of it: the `yield`'s own words, or else its call.
    text: str
    call: ast.Call | None
    kept: tuple[str, ...]

    @property
    def site(self) -> Site:
        return Site(self.owner.code.co_filename, self.node.lineno)

    @cached_property
    def words(self) -> list[str]:
        """What `is_at` can call it."""
        return [words for words in (self.text, self.step.name if self.step else "") if words]

    @cached_property
    def rest(self) -> Body:
        return self.owner.statements_after(self.node)

    @cached_property
    def after(self) -> Function:
        return self.owner.compiled((RESULT, *self.kept), self.rest)

    @cached_property
    def guard(self) -> Function | None:
        """Whether the next step gets past the waits at its start, if it has any."""
        wait = wait_of(self.rest, self.owner.value_of)
        return self.owner.compiled((RESULT, *self.kept), wait) if wait else None

    @cached_property
    def twin(self) -> "Stop":
        """The first that is the same in all but its line, so that a state does not tell them apart."""
        alike = (stop for stop in self.owner.stops if (stop.step, stop.text) == (self.step, self.text))
        return next(stop for stop in alike if stop is self or _dump(stop.rest) == _dump(self.rest))


def _dump(body: Body) -> list[str]:
    return list(map(ast.dump, body))


class Resumable:
    def __init__(self, function: FunctionType) -> None:
        self._function, self.code, self.name = function, function.__code__, function.__name__
        self._definition = definition_of(function)
        self.summary = summary_of(function)
        self.is_library = Site(self.code.co_filename, 0).is_library
        self.signature = inspect.signature(function, follow_wrapped=False)
        self._locals = {*self.code.co_varnames, *self.code.co_cellvars}
        self._body = self._normal_form(keeps_loops=False)
        live = self._live = live_names(self._body)
        assigned = _assigned(self._body) - {RESULT}
        self._stops: dict[ast.stmt, Stop] = {}
        for node in _statements(self._body):
            if isinstance(node, ast.While) or yielded(node):
                kept = (name for name in sorted(live[node]) if name in self._locals or name in assigned)
                self._stops[node] = Stop(self, node, len(self._stops), *self._read(node), tuple(kept))
        self.stops = list(self._stops.values())
        parameters = tuple(name for name in self.signature.parameters if name in live[None])
        self.beginning = Stop(self, self._definition, -1, None, "", None, parameters)

    @property
    def go(self) -> str:
        """The Go function that its docstring starts with, as in "Context.AssumePod: ..."."""
        found = re.match(r"(\w+(\.\w+)+)([:,.]|$)", self.summary)
        return found[1] if found else ""

    def _normal_form(self, keeps_loops: bool) -> Body:
        return NormalForm(self.code.co_filename, keeps_loops, self.value_of).of(self._definition)

    def value_of(self, node: ast.expr) -> object:
        """The value of a dotted name that is not local, or else None."""
        if isinstance(node, ast.Attribute):
            owner = self.value_of(node.value)
            return getattr(owner, node.attr, None) if inspect.ismodule(owner) else None
        if isinstance(node, ast.Name) and node.id not in self._locals:
            return closure_of(self._function).get(node.id, self._function.__globals__.get(node.id))
        return None

    def _constant(self, node: ast.expr) -> Any:
        return eval(ast.unparse(node), self._function.__globals__, closure_of(self._function))

    def annotation(self, name: str) -> Any:
        """Of a parameter or a local name, if it has one that can be read."""
        for node in ast.walk(self._definition):
            match node:
                case ast.arg(known, ast.expr() as hint) | ast.AnnAssign(ast.Name(known), hint) if known == name:
                    with suppress(NameError, AttributeError, TypeError):
                        return self._constant(hint)
        return None

    def _read(self, node: ast.stmt) -> tuple[Step | None, str, ast.Call | None]:
        expression = yielded(node)
        value = expression.value if expression else None
        label, call = value.elts if isinstance(value, ast.Tuple) and len(value.elts) == 2 else (value, None)
        if call is None and isinstance(value, ast.Call) and self.value_of(value.func) is not Step:
            label, call = None, value
        site = Site(self.code.co_filename, node.lineno)
        if not (isinstance(call, ast.Call) or call is None) or (isinstance(expression, ast.YieldFrom) and label):
            raise ModelError("this is not a call of a function that pauses", _FORMS)._at(site)
        words = self._label(label, site) if label else ""
        if isinstance(words, Step) or words.isidentifier():
            step = words if isinstance(words, Step) else Step(words)
            return step, ast.unparse(call) if call else "", call
        return None, words or (ast.unparse(call) if call else ""), call

    def _label(self, node: ast.expr, site: Site) -> Step | str:
        parts = list(ast.walk(node))
        if any(isinstance(part, ast.IfExp) or getattr(part, "id", "") in self._locals for part in parts):
            raise ModelError("a `yield` takes a call or constant words", f"{_FORMS} Put values in a note().")._at(site)
        try:
            label = self._constant(node)
        except ModelError as error:
            raise error._at(site) from None
        except Exception as error:
            raise ModelError(f"{type(error).__name__}: {error}")._at(site) from None
        if inspect.isfunction(label):
            raise ModelError(f"{label.__name__} is not called", f"Write `yield from {label.__name__}(...)`.")._at(site)
        if not isinstance(label, Step | str):
            raise ModelError(f"a process cannot yield {label!r}", _FORMS)._at(site)
        return label

    @cached_property
    def start(self) -> Function:
        return self.compiled(tuple(self.signature.parameters), self._rendered(self._body, []))

    @cached_property
    def whole(self) -> Function:
        """Without its pauses."""
        written = self._normal_form(keeps_loops=True)
        live = live_names(written)

        def unbroken(body: Body) -> Body:
            result: Body = []
            for node in body:
                if not yielded(node):
                    result += [*_forgetting(node, live), with_blocks(node, unbroken)]
                elif call := self._read(node)[2]:
                    result += _calling("_call_(-1)", node, call)
                else:
                    result += parse(f"{RESULT} = None", node)
            return result

        return self.compiled(tuple(self.signature.parameters), unbroken(written))

    def _rendered(self, body: Body, next_turn: Body) -> Body:
        result: Body = []
        for node in body:
            stop = self._stops.get(node)
            if isinstance(node, ast.While):
                result += self._turn(node)
            elif stop:
                call = f"_call_({stop.number})" if stop.call else f"_pause_({stop.number})"
                result += _calling(call, node, stop.call) if stop.call else parse(call, node)
            elif isinstance(node, ast.Continue):
                result += next_turn
            elif isinstance(node, ast.For):
                result += self._turns(node)
            else:
                result.append(with_blocks(node, lambda block: self._rendered(block, next_turn)))
        return result

    def _turn(self, loop: ast.While) -> Body:
        """A turn that has not paused by its end pauses there, so that a step is finite."""
        pause = parse(f"_pause_({self._stops[loop].number})", loop)
        return once(loop, [*self._rendered(loop.body, pause), *pause])

    def _turns(self, loop: ast.For) -> Body:
        """Each turn flows into the next."""
        next_turn = parse("continue", loop)
        return [*_forgetting(loop, self._live), with_blocks(loop, lambda block: self._rendered(block, next_turn))]

    def statements_after(self, stop: ast.stmt) -> Body:
        def after(body: Body, next_turn: Body) -> Body | None:
            for position, node in enumerate(body):
                inner: Body | None = None
                if node is stop:
                    inner = self._turn(node) if isinstance(node, ast.While) else []
                elif isinstance(node, ast.While | ast.For):
                    again = self._turn(node) if isinstance(node, ast.While) else self._turns(node)
                    if (turn := after(node.body, [*again, *parse("break", node)])) is not None:
                        inner = once(node, [*turn, *again])
                else:
                    found = (after(block, next_turn) for block in blocks_of(node))
                    inner = next((rest for rest in found if rest is not None), None)
                if inner is not None:
                    return reachable([*inner, *self._rendered(body[position + 1 :], next_turn)])
            return None

        rest = self._rendered(self._body, []) if stop is self._definition else after(self._body, [])
        assert rest is not None
        return rest

    def compiled(self, parameters: Sequence[str], body: Body) -> Function:
        function, cells = self._function, {name: CellType(held) for name, held in HIDDEN.items()}
        cells |= dict(zip(self.code.co_freevars, function.__closure__ or (), strict=True))
        text = f"def outer({', '.join(cells)}):\n def {self.name}_({', '.join(parameters)}): pass"
        outer: Any = parse(text, self._definition)[0]
        inner = outer.body[0]
        inner.body = body
        module = ast.fix_missing_locations(ast.Module([outer], []))
        codes = codes_in(compile(module, self.code.co_filename, "exec", dont_inherit=True))
        code = next(code for code in codes if code.co_name == inner.name)
        closure = tuple(cells[name] for name in code.co_freevars)
        derived: Any = FunctionType(code.replace(co_name=self.name), function.__globals__, self.name, None, closure)
        derived._syntax = inner
        result: Function = derived
        return result


_FORMS = 'Write `yield "words"`, `yield lock.lock()`, `yield "name", lock.lock()` or `yield from call(...)`.'


def _assigned(body: Body) -> set[str]:
    """With the local names that the normal form has added."""
    names = (part for node in body for part in ast.walk(node) if isinstance(part, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _statements(body: Body) -> Iterator[ast.stmt]:
    for node in body:
        yield node
        for block in blocks_of(node):
            yield from _statements(block)


def _forgetting(loop: ast.stmt, live: Mapping[ast.stmt | None, frozenset[str]]) -> Body:
    """Drops what a `for` is about to overwrite, or the lowering would carry it from turn to turn with its old type."""
    if not isinstance(loop, ast.For):
        return []
    return parse(f"_forget_({', '.join(map(repr, sorted(set(assigned([loop])) - live[loop])))})", loop)


def _calling(hidden: str, node: ast.stmt, call: ast.Call) -> Body:
    [statement] = parse(f"{RESULT} = {hidden}", node)
    assert isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Call)
    statement.value.args += [call.func, *call.args]
    statement.value.keywords = call.keywords
    return [statement]
