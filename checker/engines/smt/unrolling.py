"""One step of a model at a given size, as SMT-LIB text that can be repeated for each depth."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from checker.engines.smt import terms
from checker.engines.smt.bitvectors import BitVectors
from checker.engines.smt.execution import Execution, Index, start_value
from checker.engines.smt.terms import Term
from checker.ir.nodes import Check, Halt, Model, Parameter, Storage, Type, Var, code_range, type_of
from checker.language.definition import Action, Kind, Property
from checker.language.shapes import Domain

# What a search looks for: a violation, a step that leaves a bound, or an error in the model.
Goal = Property | Halt


class Unrolling:
    """In the texts, {now} stands for the number of the state and {next} for the one after."""

    def __init__(self, model: Model, symmetric: Sequence[Domain], look: Callable[[], None]) -> None:
        """`look` is called often, and may raise to stop the work."""
        self._model, self._symmetric, self._look = model, symmetric, look
        self._ranges: dict[Term, range] = {}
        cells = [(var, index) for var in model.variables for index in itertools.product(*map(range, var.extents))]
        self._cells = {cell: terms.symbol(f"c{n}_{{now}}", cell[0].type) for n, cell in enumerate(cells)}
        self._ranges.update({term: code_range(var.shape) for (var, _), term in self._cells.items() if var.type is int})
        self._inputs: dict[object, tuple[Term, range]] = {}
        self.selector = self._input("action", int, range(max(len(model.actions), 1)))
        self.arguments = {action: self._arguments("", known.parameters) for action, known in model.actions.items()}
        self._runs = {
            action: Execution(self._read).run(routine, self.arguments[action])
            for action, routine in model.actions.items()
        }
        self._chosen = {
            action: terms.equal(self.selector, terms.const(n, int)) for n, action in enumerate(model.actions)
        }
        self.start = {
            known.name: terms.symbol(f"start{n}", known.temp.type) for n, known in enumerate(model.initial.parameters)
        }
        self._name_goals(self._state_goals(), self._step_goals())

    def _name_goals(self, state_goals: dict[Goal, Term], step_goals: dict[Goal, Term]) -> None:
        model = self._model
        self.state_goals = {goal: f"state{n}_{{now}}" for n, goal in enumerate(state_goals)}
        self.step_goals = {goal: f"step{n}_{{now}}" for n, goal in enumerate(step_goals)}
        first = Execution(start_value).run(model.initial, self.start)
        initial = {f"c{n}_0": first.read(var, _constants(var, at)) for n, (var, at) in enumerate(self._cells)}
        choices = {self.start[known.name]: code_range(known.shape) for known in model.initial.parameters}
        self._ranges.update({term: codes for term, codes in choices.items() if term.type is int})
        if choices:
            initial["started"] = terms.all_of(
                [*itertools.starmap(_within, choices.items()), terms.negate(first.halted)]
            )
        state = {self.state_goals[goal]: term for goal, term in state_goals.items()}
        state["valid_{now}"] = terms.all_of(_within(term, codes) for term, codes in self._inputs.values())
        step = {self.step_goals[goal]: term for goal, term in step_goals.items()}
        step["taken_{now}"] = terms.any_of(map(self._taken, model.actions))
        step.update({f"c{n}_{{next}}": self._next(var, at) for n, (var, at) in enumerate(self._cells)})
        self.encoding: BitVectors = BitVectors(
            [*initial.values(), *state.values(), *step.values()], self._ranges, self._look
        )
        writer, inputs = self.encoding, self._declarations(term for term, _ in self._inputs.values())
        self.initial_text = (
            self._declarations(choices) + writer.definitions(initial, "i") + "(assert started)" * bool(choices)
        )
        self.state_text = f"{inputs}\n{writer.definitions(state, 's{now}_')}(assert valid_{{now}})"
        self.step_text = writer.definitions(step, "t{now}_")

    def _declarations(self, symbols: Iterable[Term]) -> str:
        return "".join(f"(declare-const {term.data} {self.encoding.sort(term.type)})" for term in symbols)

    def _input(self, name: str, kind: Type, codes: range) -> Term:
        """Actions share an input for parameters that are alike, which lets their formulas merge."""
        key = (name, kind, codes)
        if key not in self._inputs:
            self._inputs[key] = terms.symbol(f"in{len(self._inputs)}_{{now}}", kind), codes
            if kind is int:
                self._ranges[self._inputs[key][0]] = codes
        return self._inputs[key][0]

    def _arguments(self, group: str, parameters: Sequence[Parameter]) -> dict[str, Term]:
        return {
            known.name: self._input(f"{group}.{known.name}", type_of(known.shape), code_range(known.shape))
            for known in parameters
        }

    def _read(self, var: Var, index: Index) -> Term:
        self._look()
        if var.storage is not Storage.STATE:
            return start_value(var)

        def select(at: tuple[int, ...]) -> Term:
            if len(at) == len(index):
                return self._cells[var, at]
            part, last = index[len(at)], var.extents[len(at)] - 1
            if part.value is not None:
                return select((*at, min(max(part.value, 0), last)))
            value = select((*at, last))
            for code in reversed(range(last)):
                value = terms.choose(terms.equal(part, terms.const(code, part.type)), select((*at, code)), value)
            return value

        return select(())

    def _taken(self, action: Action) -> Term:
        return terms.all_of([self._chosen[action], terms.negate(self._runs[action].halted)])

    def _next(self, var: Var, at: tuple[int, ...]) -> Term:
        self._look()
        value = unchanged = self._cells[var, at]
        for action, run in self._runs.items():
            if (written := run.read(var, _constants(var, at))) is not unchanged:
                value = terms.choose(self._chosen[action], written, value)
        return value

    def _at_rest(self) -> Term:
        disabled = []
        for action, routine in self._model.actions.items():
            if action.internal:
                inputs = list(self.arguments[action].values())
                for codes in itertools.product(*(known.codes for known in routine.parameters)):
                    self._look()
                    values = {term: terms.const(code, term.type) for term, code in zip(inputs, codes, strict=True)}
                    disabled.append(terms.substitute(self._runs[action].halts[Halt.DISABLED], values))
        return terms.all_of(disabled)

    def _subjects(self, check: Check, given: Mapping[str, Term]) -> tuple[dict[str, Term], Term]:
        """Arguments for a property, and a condition on those given.

        If any member of a symmetric sort can break the property, so can the first. That spares the
        solver from refuting each trace once for every member.
        """
        arguments = self._arguments("every", check.routine.parameters) | dict(given)
        conditions, unused = [], list(self._symmetric)
        for known in check.routine.parameters:
            if known.temp.type in unused and not known.temp.optional:
                unused.remove(known.temp.type)
                first = terms.const(0, known.temp.type)
                if known.name in given:
                    conditions.append(terms.equal(given[known.name], first))
                else:
                    arguments[known.name] = first
        return arguments, terms.all_of(conditions)

    def _checks(self, *kinds: Kind) -> list[Check]:
        return [check for check in self._model.checks if check.property.kind in kinds]

    def _state_goals(self) -> dict[Goal, Term]:
        at_rest = self._at_rest() if self._checks(Kind.AT_REST) else terms.TRUE
        cases: dict[Goal, list[Term]] = defaultdict(list)
        for check in self._checks(Kind.ALWAYS, Kind.AT_REST, Kind.SOMETIMES):
            run = Execution(self._read).run(check.routine, self._subjects(check, {})[0])
            applies = at_rest if check.property.kind is Kind.AT_REST else terms.TRUE
            cases[Halt.ERROR].append(terms.all_of([applies, run.halted]))
            cases[check.property].append(terms.all_of([applies, run.fails]))
        return _either(cases.items())

    def _step_goals(self) -> dict[Goal, Term]:
        cases: dict[Goal, list[Term]] = defaultdict(list)
        for action, step in self._runs.items():
            for why in (Halt.ERROR, Halt.BOUND):
                cases[why].append(terms.all_of([self._chosen[action], step.halts[why]]))
            for check in self._checks(Kind.STEP):
                if check.on in (None, action.function):
                    arguments, applies = self._subjects(check, self.arguments[action] if check.on else {})
                    run = Execution(step.read, self._read).run(check.routine, arguments)
                    cases[Halt.ERROR].append(terms.all_of([self._taken(action), applies, run.halted]))
                    cases[check.property].append(terms.all_of([self._taken(action), applies, run.fails]))
        return _either(cases.items())


def _either(cases: Iterable[tuple[Goal, list[Term]]]) -> dict[Goal, Term]:
    return {goal: term for goal, options in cases if (term := terms.any_of(options)) is not terms.FALSE}


def _constants(var: Var, at: tuple[int, ...]) -> Index:
    return tuple(
        terms.const(code, dim if isinstance(dim, Domain) else int) for code, dim in zip(at, var.dims, strict=True)
    )


def _within(term: Term, codes: range) -> Term:
    if term.type is int:
        low, high = terms.const(codes[0], int), terms.const(codes[-1], int)
        return terms.all_of([terms.binary("le", low, term), terms.binary("le", term, high)])
    return terms.any_of(terms.equal(term, terms.const(code, term.type)) for code in codes)
