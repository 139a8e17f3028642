"""A model as proof obligations, for any number of members of each sort.

The state is a set of functions, `now.*`. An obligation defines `next.*` from them, assumes the
invariants of `now`, and asks whether something can be false afterwards. The invariants are assumed
for particular terms rather than under a quantifier. That is weaker, so it is sound, and it leaves
nothing to a solver's heuristics. Where "there is a member that ..." names members for which the
invariants are needed in turn, no list of terms is enough, and they are assumed under a quantifier too.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from checker.engines.proof.picks import Picks
from checker.engines.proof.smtlib import Definition, Writer, application, connect, free_variables
from checker.engines.proof.unbounded import UnboundedExecution, is_member, size_term
from checker.engines.smt import terms
from checker.engines.smt.execution import Execution, Index, Reader, start_value
from checker.engines.smt.terms import Term
from checker.ir.nodes import Check, Halt, Model, Parameter, Routine, Storage, Type, Var
from checker.language.definition import Action, Kind, Property
from checker.language.shapes import ChoiceShape, Domain, IntShape, ScalarShape

COMPLETES = "step.completes"
_MAX_INSTANCES = 200
_MAX_ENUMERATED = 16
_MAX_EXAMPLES = 8


def now(var: Var, index: Index) -> Term:
    return terms.symbol(f"now.{var.name}", var.type, *index) if var.storage is Storage.STATE else start_value(var)


def after(var: Var, index: Index) -> Term:
    return terms.symbol(f"next.{var.name}", var.type, *index)


def variables_for(kinds: Iterable[Type]) -> list[Term]:
    """Every formula uses the same few variables: ?pod, ?node, ?node2."""
    seen: Counter[Type] = Counter()
    variables = []
    for kind in kinds:
        seen[kind] += 1
        name = (kind.name if isinstance(kind, Domain) else kind.__name__).lower()
        variables.append(terms.variable(name + (str(seen[kind]) if seen[kind] > 1 else ""), kind))
    return variables


def witness(variable: Term) -> Term:
    """The arbitrary value for which an obligation tries to make a formula false."""
    return terms.symbol(f"some.{variable.data}", variable.type)


def index_variables(var: Var) -> list[Term]:
    return variables_for(dim if isinstance(dim, Domain) else int for dim in var.dims)


def within(term: Term, shape: ScalarShape) -> Term:
    if isinstance(shape, IntShape):
        high = size_term(shape.size_name) if shape.size_name else terms.const(shape.high, int)
        return terms.all_of([terms.binary("le", terms.const(shape.low, int), term), terms.binary("le", term, high)])
    return is_member(term) if isinstance(shape, ChoiceShape) and not shape.optional else terms.TRUE


@dataclass(frozen=True, eq=False)
class Formula:
    """Claimed for every value of its variables. `before` is None unless it is an invariant."""

    name: str
    summary: str
    variables: Sequence[Term]
    before: Term | None
    after: Term
    property: Property | None = None


@dataclass(eq=False)
class Obligation:
    name: str
    summary: str
    action: Action | None = None
    arguments: dict[str, Term] = field(default_factory=dict)
    # None where the state does not change.
    run: Execution | None = None
    assumes_invariants: bool = True
    premises: list[Formula] = field(default_factory=list)
    claims: list[Formula] = field(default_factory=list)


class Theory:
    def __init__(
        self, model: Model, sizes: Iterable[str], kept: Mapping[str, int] | None = None, picks: Picks | None = None
    ) -> None:
        """The sizes in `kept` are not left open. `picks` is filled with what stands for each quantifier."""
        self.picks = picks
        self.model, self.writer, self._kept = model, Writer(), kept or {}
        self.keeps_bounds = kept is not None
        self._numbers = itertools.count(1)
        self._sizes = [name for name in sizes if name not in {sort.size_name for sort in model.domains}]
        for domain in model.domains:
            self.writer.sort(domain)
        self.typing = self._typing()
        self.invariants = [self._invariant(check) for check in self._checks(Kind.ALWAYS)]
        self.obligations = [self._initially(), *map(self._step, model.actions)]
        if self._checks(Kind.AT_REST):
            self.obligations.append(self._at_rest())
        # Read once and now, since a read may add picks, and all of them are declared first.
        self._next = {known: self._next_state(known.run) for known in self.obligations if known.run}

    def _next_state(self, run: Execution) -> dict[Var, Term]:
        return {var: run.read(var, tuple(index_variables(var))) for var in self.model.variables + self.model.transients}

    def _checks(self, kind: Kind) -> list[Check]:
        return [check for check in self.model.checks if check.property.kind is kind]

    def _run(
        self, routine: Routine, arguments: Mapping[str, Term], state: Reader, before: Reader | None = None
    ) -> Execution:
        return UnboundedExecution(self._numbers, self.picks, state, before).run(routine, arguments)

    def _holds(self, check: Check, given: Mapping[str, Term], state: Reader) -> tuple[list[Term], Term]:
        free = [known for known in check.routine.parameters if known.name not in given]
        variables = variables_for(known.temp.type for known in free)
        arguments = {**given, **{known.name: term for known, term in zip(free, variables, strict=True)}}
        run = self._run(check.routine, arguments, state, now)
        holds = terms.all_of([terms.negate(run.halted), run.result])
        return variables, terms.any_of([terms.negate(_valid(free, arguments)), holds])

    def _invariant(self, check: Check) -> Formula:
        (variables, before), (_, afterwards) = self._holds(check, {}, now), self._holds(check, {}, after)
        return Formula(
            f"property.{check.property.name}", check.property.summary, variables, before, afterwards, check.property
        )

    def _claim(self, check: Check, given: Mapping[str, Term], state: Reader) -> Formula:
        variables, holds = self._holds(check, given, state)
        name = f"property.{check.property.name}/clause.{self.model.checks.index(check) + 1}"
        return Formula(name, check.property.summary, variables, None, holds, check.property)

    def _typing(self) -> list[Formula]:
        formulas = []
        for var in self.model.variables:
            index = index_variables(var)
            outside = [terms.negate(is_member(part)) for part in index if isinstance(part.type, Domain)]
            before, afterwards = (
                terms.any_of([*outside, within(state(var, tuple(index)), var.shape)]) for state in (now, after)
            )
            if before is not terms.TRUE:
                formulas.append(
                    Formula(f"type.{var.name}", f"{var.name} stays within its type.", index, before, afterwards)
                )
        return formulas

    def _initially(self) -> Obligation:
        arguments, run, enabled = self._taken(self.model.initial, start_value)
        # Without parameters there is nothing to choose, so the one initial state cannot be ruled out.
        premises = [Formula("start.allowed", "The arguments are not ruled out.", [], None, enabled)] * bool(arguments)
        summary = "The invariants hold at the start."
        return Obligation("initial", summary, None, arguments, run, False, premises, [_completes(run.halted)])

    def _taken(self, routine: Routine, state: Reader) -> tuple[dict[str, Term], Execution, Term]:
        """Arbitrary arguments, the run with them, and whether it is enabled."""
        arguments = {known.name: terms.symbol(f"arg.{known.name}", known.temp.type) for known in routine.parameters}
        run = self._run(routine, arguments, state)
        enabled = terms.all_of([_valid(routine.parameters, arguments), terms.negate(run.halts[Halt.DISABLED])])
        return arguments, run, enabled

    def _step(self, action: Action) -> Obligation:
        arguments, run, enabled = self._taken(self.model.actions[action], now)
        claims = [_completes(terms.any_of([run.halts[Halt.ERROR], run.halts[Halt.BOUND]]))]
        for check in self._checks(Kind.STEP):
            if check.on in (None, action.function):
                claims.append(self._claim(check, arguments if check.on else {}, after))
        premises = [Formula("step.enabled", "The action is enabled.", [], None, enabled)]
        return Obligation(
            f"action.{action.name}", f"The action {action.name}.", action, arguments, run, True, premises, claims
        )

    def _at_rest(self) -> Obligation:
        premises = []
        for action, routine in self.model.actions.items():
            if action.internal:
                variables = variables_for(known.temp.type for known in routine.parameters)
                arguments = {known.name: term for known, term in zip(routine.parameters, variables, strict=True)}
                disabled = self._run(routine, arguments, now).halts[Halt.DISABLED]
                idle = terms.any_of([terms.negate(_valid(routine.parameters, arguments)), disabled])
                premises.append(
                    Formula(f"disabled.{action.name}", f"{action.name} is not enabled.", variables, None, idle)
                )
        claims = [self._claim(check, {}, now) for check in self._checks(Kind.AT_REST)]
        return Obligation("at.rest", "No internal action is enabled.", premises=premises, claims=claims)

    def roots(self, obligation: Obligation) -> list[Term]:
        """The terms that an obligation is made of, without the invariants that it assumes."""
        formulas = [*obligation.premises, *obligation.claims, *(self.invariants if obligation.run else ())]
        roots = [known.after for known in formulas]
        if obligation.run:
            roots += [self._next[obligation][var] for var in self.model.variables]
        return roots

    def picks_in(self, obligation: Obligation) -> list[Term]:
        if not self.picks:
            return []
        assumed = (known.before for known in self.invariants if known.before and obligation.assumes_invariants)
        return self.picks.used_in([*self.roots(obligation), *self._next.get(obligation, {}).values(), *assumed])

    @property
    def logic(self) -> str:
        """cvc5 is many times faster if it is told that there are no quantifiers."""
        roots = [root for obligation in self.obligations for root in self.roots(obligation)]
        roots += [value for state in self._next.values() for value in state.values()]
        is_linear = not any(term.op in ("mul", "div", "mod") for term in terms.bottom_up(roots))
        return "QF_UFDTLIA" if self.picks and is_linear else "ALL"

    @property
    def quantifier_depth(self) -> int:
        depths: dict[Term, int] = {}
        roots = (root for obligation in self.obligations for root in self.roots(obligation))
        for term in terms.bottom_up(roots):
            depths[term] = (term.op == "exists") + max((depths[part] for part in term.args), default=0)
        return max(depths.values(), default=0)

    def declarations(self, witnesses: Sequence[Term]) -> list[str]:
        writer = self.writer
        lines = ["; The state before a step."]
        lines += [writer.declaration(now(var, tuple(index_variables(var)))) for var in self.model.variables]
        if self._sizes:
            lines.append("; The budgets are left open.")
        for name in self._sizes:
            shapes = [var.shape for var in self.model.variables if isinstance(var.shape, IntShape)]
            least = max([0, *(shape.low for shape in shapes if shape.size_name == name)])
            lines += [writer.declaration(size_term(name)), f"(assert (<= {least} {writer.text(size_term(name))}))"]
            if name in self._kept:
                lines += ["; But not this one.", f"(assert (= {self._kept[name]} {writer.text(size_term(name))}))"]
        lines.append("; Arbitrary values. What is shown of them is shown of all.")
        lines += map(writer.declaration, witnesses)
        if self.picks and self.picks.known:
            lines.append("; Each is a member that meets a condition, if any does. pick.*.is says which condition.")
            lines += [writer.declaration(pick.term) for pick in self.picks.known.values()]
        return ["; Each sort has any number of members, and a value for None.", *writer.domain_declarations(), *lines]

    def setup(self, obligation: Obligation, ground: "Ground") -> list[str]:
        """The arguments, the next state and the premises."""
        writer = self.writer
        definitions = [Definition(known.name, known.variables, known.after) for known in obligation.premises]
        for var, value in self._next.get(obligation, {}).items():
            definitions.append(Definition(f"next.{var.name}", index_variables(var), value))
        lines = [*map(writer.declaration, obligation.arguments.values()), *writer.definitions(definitions, "part")]
        if ground.examples:
            lines.append("; Names for things that may exist, so that the invariants can be assumed of them.")
        for example, meaning in ground.examples.items():
            name = f"{example.data}.is"
            lines += [writer.declaration(example), *writer.definitions([Definition(name, [], meaning)], name)]
            lines.append(f"(assert {writer.name(name)})")
        for fact in self._facts_of_picks(obligation):
            lines += writer.definitions([Definition(fact.name, fact.variables, fact.after)], fact.name)
            lines.append(f"(assert {connect('and', ground.instances(fact))})")
        return lines + [f"(assert {text})" for known in obligation.premises for text in ground.instances(known)]

    def _facts_of_picks(self, obligation: Obligation) -> Iterator[Formula]:
        for name in dict.fromkeys(term.data for term in self.picks_in(obligation)):
            assert self.picks
            pick = self.picks.known[name]
            yield Formula(f"{name}.is", "", [pick.variable, *pick.term.args], None, pick.fact)

    def define(self, formula: Formula) -> list[str]:
        assert formula.before is not None
        return self.writer.definitions([Definition(formula.name, formula.variables, formula.before)], formula.name)

    def fails(self, formula: Formula) -> tuple[list[str], str]:
        """Definitions, and the condition under which the formula is false of the witnesses afterwards."""
        writer, name = self.writer, f"{formula.name}/next"
        lines = writer.definitions([Definition(name, formula.variables, formula.after)], name)
        return lines, f"(not {application(writer.name(name), (writer.text(witness(v)) for v in formula.variables))})"


class Ground:
    """The terms for which an obligation assumes a formula: witnesses, arguments, and what their fields name."""

    def __init__(
        self, theory: Theory, obligation: Obligation, witnesses: Sequence[Term], is_quantified: bool, is_lean: bool
    ) -> None:
        """A lean one has, of what the fields name, only what the action uses as an index."""
        self._writer, self._is_quantified = theory.writer, is_quantified
        self.examples = _examples(theory, obligation, witnesses)
        dims = (dim for var in theory.model.variables for dim in var.dims if isinstance(dim, int))
        self._slots = max([4, *dims]) if theory.keeps_bounds else 4
        self.near = [*witnesses, *obligation.arguments.values(), *self.examples]
        self.near += _closed(theory.picks_in(obligation), witnesses)[:_MAX_EXAMPLES]
        self._named = [
            now(var, index)
            for var in theory.model.variables
            if isinstance(var.type, Domain) and var.type.is_sort
            for index in cells(var, self.near)
        ]
        if is_lean:
            symbols = (term for term in terms.bottom_up(theory.roots(obligation)) if term.op == "symbol")
            used = set(terms.bottom_up(part for symbol in symbols for part in symbol.args))
            self._named = [term for term in self._named if term in used]

    def tuples(self, variables: Sequence[Term]) -> list[tuple[Term, ...]]:
        options = [_options(variable.type, self.near + self._named, self._slots) for variable in variables]
        if math.prod(map(len, options)) > _MAX_INSTANCES:
            options = [_options(variable.type, self.near, self._slots) for variable in variables]
        return list(itertools.islice(itertools.product(*options), _MAX_INSTANCES))

    def instances(self, formula: Formula) -> list[str]:
        writer, name = self._writer, self._writer.name(formula.name)
        texts = [application(name, map(writer.text, values)) for values in self.tuples(formula.variables)]
        if self._is_quantified and formula.variables:
            general = application(name, map(writer.text, formula.variables))
            texts.append(writer.quantified("forall", formula.variables, general))
        return texts

    def worth_trying(self, kind: Type) -> list[Term]:
        constants = range(len(kind) + 1) if isinstance(kind, Domain) and not kind.is_sort else ()
        terms_near = _options(kind, self.near + self._named, self._slots)
        return list(dict.fromkeys([*terms_near, *(terms.const(code, kind) for code in constants)]))


def _examples(theory: Theory, obligation: Obligation, witnesses: Sequence[Term]) -> dict[Term, Term]:
    """For each "there is a member that ..." a new constant, and the fact that it is one if any is."""
    roots = theory.roots(obligation)
    variables = {term for term in terms.bottom_up(roots) if term.op == "variable"}
    chosen = {variable: witness(variable) for variable in variables if witness(variable) in witnesses}
    pending = [terms.substitute(root, chosen) for root in roots]
    examples: dict[Term, Term] = {}
    seen: dict[Term, None] = {}
    while pending:
        root = pending.pop(0)
        for term, free in free_variables([root]).items():
            if term.op == "exists" and not free and term not in seen and len(examples) < _MAX_EXAMPLES:
                seen[term] = None
                example = terms.symbol(f"example.{len(examples) + 1}", term.args[0].type)
                pending.append(terms.substitute(term.args[1], {term.args[0]: example}))
                examples[example] = terms.any_of([terms.negate(term), pending[-1]])
    return examples


def _closed(picks: Sequence[Term], witnesses: Sequence[Term]) -> list[Term]:
    """Those that have no variables left once the witnesses are put in."""
    variables = {term for term in terms.bottom_up(picks) if term.op == "variable"}
    chosen = {variable: witness(variable) for variable in variables if witness(variable) in witnesses}
    free = free_variables(closed := [terms.substitute(pick, chosen) for pick in picks])
    return [pick for pick in dict.fromkeys(closed) if not free[pick]]


def _options(kind: Type, known: Sequence[Term], integers: int) -> list[Term]:
    if kind is bool:
        return [terms.FALSE, terms.TRUE]
    own = [term for term in known if term.type is kind]
    if not isinstance(kind, Domain):
        return [*own, *(terms.const(number, int) for number in range(integers))]
    if kind.is_sort:
        return [*own, terms.none_of(kind)]
    return own if len(kind) > _MAX_ENUMERATED else [terms.const(code, kind) for code in range(len(kind) + 1)]


def cells(var: Var, members: Sequence[Term]) -> Iterator[Index]:
    """The indexes of a variable that can be written with these members of sorts, and constants."""

    def options(dim: Domain | int) -> list[Term]:
        if isinstance(dim, int):
            return [terms.const(slot, int) for slot in range(dim)]
        if dim.is_sort:
            return [term for term in members if term.type is dim]
        return [terms.const(code, dim) for code in range(len(dim))]

    return itertools.product(*map(options, var.dims))


def _completes(halts: Term) -> Formula:
    return Formula(COMPLETES, "The step raises no error and exceeds no bound.", [], None, terms.negate(halts))


def _valid(parameters: Sequence[Parameter], arguments: Mapping[str, Term]) -> Term:
    return terms.all_of(within(arguments[known.name], known.shape) for known in parameters)
