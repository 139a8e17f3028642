"""Formulas as a shared graph, simplified as they are built.

They reach z3 as SMT-LIB text, which is many times faster than building them through its Python API.
"""

from collections.abc import Iterable, Iterator, Mapping
from weakref import WeakValueDictionary

from checker.ir.exprs import COMPARISONS, FOLD
from checker.ir.nodes import Type
from checker.language.shapes import Domain


class Term:
    """`op` is an IR operator, or "exists", or "const", "symbol" or "variable" with its `data`."""

    __slots__ = ("__weakref__", "args", "data", "op", "type")

    def __init__(self, op: str, args: tuple["Term", ...], type: Type, data: object) -> None:
        self.op, self.args, self.type, self.data = op, args, type, data

    @property
    def value(self) -> int | None:
        return self.data if self.op == "const" and isinstance(self.data, int) else None


_known: WeakValueDictionary[object, Term] = WeakValueDictionary()


def make(op: str, args: tuple[Term, ...], kind: Type, data: object = None) -> Term:
    """Equal terms are one object."""
    key = (op, args, kind, data)
    term = _known.get(key)
    if term is None:
        term = _known[key] = Term(op, args, kind, data)
    return term


def const(value: int, kind: Type) -> Term:
    return make("const", (), kind, int(value))


def symbol(name: str, kind: Type, *args: Term) -> Term:
    return make("symbol", args, kind, name)


def variable(name: str, kind: Type) -> Term:
    return make("variable", (), kind, name)


TRUE, FALSE = const(1, bool), const(0, bool)


def none_of(domain: Domain) -> Term:
    return const(len(domain), domain)


def negate(term: Term) -> Term:
    if term.op == "const":
        return FALSE if term is TRUE else TRUE
    return term.args[0] if term.op == "not" else make("not", (term,), bool)


def _connect(op: str, terms: Iterable[Term], neutral: Term) -> Term:
    parts = dict.fromkeys(terms)
    parts.pop(neutral, None)
    for part in parts:
        if part.op == "const" or (part.op == "not" and part.args[0] in parts):
            return negate(neutral)
    return make(op, tuple(parts), bool) if len(parts) > 1 else next(iter(parts), neutral)


def all_of(terms: Iterable[Term]) -> Term:
    return _connect("and", terms, TRUE)


def any_of(terms: Iterable[Term]) -> Term:
    return _connect("or", terms, FALSE)


def choose(test: Term, then: Term, otherwise: Term) -> Term:
    if test.op == "const" or then is otherwise:
        return otherwise if test is FALSE else then
    if test.op == "not":
        return choose(test.args[0], otherwise, then)
    if otherwise.op == "ite" and otherwise.args[0] is test:
        return choose(test, then, otherwise.args[2])
    if then.type is bool and then.op == "const":
        return any_of([test, otherwise]) if then is TRUE else all_of([negate(test), otherwise])
    if then.type is bool and otherwise.op == "const":
        return any_of([negate(test), then]) if otherwise is TRUE else all_of([test, then])
    return make("ite", (test, then, otherwise), then.type)


def binary(op: str, left: Term, right: Term) -> Term:
    kind = bool if op in COMPARISONS else int
    if left.op == "const" and left.value is not None and right.value is not None:
        return const(FOLD[op](left.value, right.value), kind)
    if op == "eq":
        if left is right:
            return TRUE
        if left.op == "const":
            left, right = right, left
        if right.op == "const" and right.type is bool:
            return left if right is TRUE else negate(left)
        if right.op == "const" and left.op == "ite" and left.args[1].op == left.args[2].op == "const":
            return choose(left.args[0], equal(left.args[1], right), equal(left.args[2], right))
    return make(op, (left, right), kind)


def equal(left: Term, right: Term) -> Term:
    return binary("eq", left, right)


def rebuild(term: Term, args: tuple[Term, ...]) -> Term:
    return term if args == term.args else apply(term.op, args, term.type, term.data)


def apply(op: str, args: tuple[Term, ...], kind: Type, data: object = None) -> Term:
    if op in FOLD:
        return binary(op, *args)
    if op in ("and", "or"):
        return all_of(args) if op == "and" else any_of(args)
    if op == "not":
        return negate(*args)
    return choose(*args) if op == "ite" else make(op, args, kind, data)


def bottom_up(roots: Iterable[Term], done: Mapping[Term, object] | None = None) -> Iterator[Term]:
    """Each term once, after its arguments, not looking into those in `done`. Graphs are too deep to recurse."""
    seen: set[Term] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        term, is_ready = stack.pop()
        if is_ready:
            yield term
        elif term not in seen and not (done and term in done):
            seen.add(term)
            stack.append((term, True))
            stack.extend((argument, False) for argument in reversed(term.args))


def substitute(root: Term, replacements: Mapping[Term, Term]) -> Term:
    done = dict(replacements)
    for term in bottom_up([root], replacements):
        done[term] = rebuild(term, tuple(done[argument] for argument in term.args))
    return done[root]
