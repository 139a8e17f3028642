"""Writes formulas over unbounded sorts as readable, standard SMT-LIB."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from checker.engines.smt.terms import Term, bottom_up
from checker.ir.nodes import Type
from checker.language.shapes import Domain, label

_OPERATORS = {"eq": "=", "lt": "<", "le": "<=", "add": "+", "sub": "-", "mul": "*"}
# A part longer than the first gets a name if it is used twice; one longer than the second always does.
_SHORT, _LONG = 48, 110


class Definition(NamedTuple):
    name: str
    variables: Sequence[Term]
    body: Term


def application(name: str, arguments: Iterable[str]) -> str:
    text = " ".join(arguments)
    return f"({name} {text})" if text else name


def connect(operator: str, parts: Sequence[str], between: str = " ") -> str:
    if len(parts) < 2:
        return parts[0] if parts else "true" if operator == "and" else "false"
    return f"({operator}{between}{between.join(parts)})"


def comment(text: str) -> str:
    """One line of plain ASCII, whatever a spec's author wrote."""
    return "; " + " ".join(text.split()).encode("unicode_escape").decode("ascii")


def free_variables(roots: Iterable[Term]) -> dict[Term, dict[Term, None]]:
    """Those of each part, with every part listed after its own."""
    free: dict[Term, dict[Term, None]] = {}
    for term in bottom_up(roots):
        free[term] = {term: None} if term.op == "variable" else {v: None for part in term.args for v in free[part]}
        if term.op == "exists":
            del free[term][term.args[0]]
    return free


class Writer:
    def __init__(self) -> None:
        self._names: dict[object, str] = {}
        self._taken: set[str] = set()
        self.domains: dict[Domain, None] = {}
        # Whether quantifiers say which terms to try. Unaided, cvc5 gives up on "for all ... there is ...".
        self.gives_hints = False

    def name(self, wanted: str, key: object = None) -> str:
        """A legal symbol of its own. Each has a dot or a mark in it, so that none is a reserved word."""
        key = wanted if key is None else key
        if key not in self._names:
            name = re.sub(r"[^A-Za-z0-9_.?/+-]", "_", wanted)
            while name in self._taken:
                name += "_"
            self._names[key] = name
            self._taken.add(name)
        return self._names[key]

    def sort(self, kind: Type) -> str:
        if not isinstance(kind, Domain):
            return "Bool" if kind is bool else "Int"
        self.domains[kind] = None
        return self.name(f"{'Sort' if kind.is_sort else 'Enum'}.{kind.name}", kind)

    def constant(self, value: int, kind: Type) -> str:
        if isinstance(kind, Domain):
            self.domains[kind] = None
            member = label(kind.members[value]) if value < len(kind) else "none"
            return self.name(f"{kind.name[0].upper()}{kind.name[1:]}.{member}", (kind, value))
        if kind is bool:
            return "true" if value else "false"
        return str(value) if value >= 0 else f"(- {-value})"

    def domain_declarations(self) -> list[str]:
        lines = []
        for domain in list(self.domains):
            sort, none = self.sort(domain), self.constant(len(domain), domain)
            if domain.is_sort:
                lines += [f"(declare-sort {sort} 0)", f"(declare-const {none} {sort})"]
            else:
                members = " ".join(f"({self.constant(code, domain)})" for code in range(len(domain) + 1))
                lines.append(f"(declare-datatypes (({sort} 0)) (({members})))")
        return lines

    def declaration(self, symbol: Term) -> str:
        arguments = " ".join(self.sort(argument.type) for argument in symbol.args)
        return f"(declare-fun {self.name(str(symbol.data))} ({arguments}) {self.sort(symbol.type)})"

    def text(self, root: Term) -> str:
        """Without sharing, so only for small terms."""
        return self._node(root, [self.text(argument) for argument in root.args])

    def definitions(self, definitions: Sequence[Definition], prefix: str) -> list[str]:
        """Long and shared parts become functions of their own, named PREFIX/1, PREFIX/2 and so on."""
        free = free_variables(known.body for known in definitions)
        uses = Counter(argument for term in free for argument in term.args)
        roots = Counter(known.body for known in definitions)
        texts: dict[Term, str] = {}
        lines: list[str] = []
        for term in free:
            text = self._node(term, [texts[argument] for argument in term.args])
            is_shared = uses[term] + roots[term] > 1
            if term.args and uses[term] and len(text) > (_SHORT if is_shared else _LONG):
                name = self.name(f"{prefix}/{len(lines) + 1}")
                lines.append(self._define(name, list(free[term]), term.type, text))
                text = application(name, map(self.text, free[term]))
            texts[term] = text
        return lines + [
            self._define(self.name(name), variables, body.type, texts[body]) for name, variables, body in definitions
        ]

    def binders(self, variables: Sequence[Term]) -> str:
        return " ".join(f"({self.text(variable)} {self.sort(variable.type)})" for variable in variables)

    def hint_name(self, kind: Type) -> str:
        return self.name(f"try.{self.sort(kind)}")

    def hint(self, term: Term) -> str:
        """True of everything. It marks a term as one to try for the variables of its type."""
        return application(self.hint_name(term.type), [self.text(term)])

    def quantified(self, quantifier: str, variables: Sequence[Term], body: str) -> str:
        if self.gives_hints:
            hints = " ".join(map(self.hint, variables))
            body = f"(! ({'and' if quantifier == 'exists' else '=>'} {hints} {body}) :pattern ({hints}))"
        return f"({quantifier} ({self.binders(variables)}) {body})"

    def _define(self, name: str, variables: Sequence[Term], kind: Type, body: str) -> str:
        gap = " " if len(body) < _SHORT else "\n  "
        return f"(define-fun {name} ({self.binders(variables)}) {self.sort(kind)}{gap}{body})"

    def _node(self, term: Term, args: list[str]) -> str:
        if term.value is not None:
            return self.constant(term.value, term.type)
        if term.op == "variable":
            return self.name(f"?{term.data}", term)
        if term.op == "symbol":
            return application(self.name(str(term.data)), args)
        if term.op == "exists":
            return self.quantified("exists", term.args[:1], args[1])
        if term.op in ("and", "or"):
            nested = f"({term.op} "
            args = [text[len(nested) : -1] if text.startswith(nested) else text for text in args]
        if term.op == "ite" and term.args[0] in term.args[1:]:
            # This is how Python's `a or b` and `a and b` arrive.
            return connect("or", args[::2]) if term.args[0] is term.args[1] else connect("and", args[:2])
        return application(_OPERATORS.get(term.op, term.op), args)
