"""The methods of GoState, as source. Their arguments are constants, so each call lowers to one of the lines."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from checker.goroutines.primitives import Mutex, Shared, shown
from checker.goroutines.program import Goroutine, Position, Program
from checker.goroutines.rules import Rules, both, either
from checker.language.errors import ModelError, suggest

QUERIES = ("value", "has_value", "is_running", "has_finished", "is_blocked", "is_at", "holds")
Complain = Callable[[Any], ModelError | None]


class Vocabulary:
    """What a property may name. A slip must not read as "false", but a change may well remove a goroutine.

    So a name counts if some configuration has it. The others are derived only when that is in question.
    """

    def __init__(self, program: Program, variants: Iterator[Program]) -> None:
        self._programs, self._variants = [program], variants

    def require(self, complain: Complain, subject: object) -> None:
        while complaint := complain(subject):
            if (variant := next(self._variants, None)) is None:
                raise complaint
            self._programs.append(variant)

    @property
    def _goroutines(self) -> list[Goroutine]:
        return [known for program in self._programs for known in program.goroutines]

    def variable(self, subject: Any) -> ModelError | None:
        if isinstance(subject, Shared) and not subject._is_followed:
            return ModelError(f"the value of {subject.name} is not followed", "Give it an initial value.")
        return self._unused(subject, Shared, "variable")

    def readable(self, subject: Any) -> ModelError | None:
        if isinstance(subject, Shared) and subject._is_listed:
            advice = "Ask `state.has_value(variable, value)`."
            return ModelError(f"a property cannot take out what {subject.name} holds", advice)
        return self.variable(subject)

    def lock(self, subject: Any) -> ModelError | None:
        return self._unused(subject, Mutex, "lock")

    def goroutine(self, subject: Any) -> ModelError | None:
        functions = [function for known in self._goroutines for function in known.start.functions]
        if subject in functions:
            return None
        if not callable(subject):
            return ModelError(f"{subject!r} is not a goroutine", "Pass the function itself.")
        return ModelError(
            f"{shown(subject)} is never started as a goroutine", suggest(shown(subject), map(shown, functions))
        )

    def step(self, subject: Any, of: object = None) -> ModelError | None:
        goroutines = [known for known in self._goroutines if of in (None, *known.start.functions)]
        labels = [node.operation.text for known in goroutines for node in known.nodes]
        if subject in labels:
            return None
        owner = "no goroutine has a" if of is None else f"{shown(of)} has no"
        return ModelError(f"{owner} step {subject!r}", suggest(shown(subject), labels))

    def _unused(self, subject: object, kind: type, noun: str) -> ModelError | None:
        if isinstance(subject, kind) and any(subject in program.objects for program in self._programs):
            return None
        names = (str(known.name) for program in self._programs for known in program.of_kind(kind))
        advice = suggest(shown(subject), names) if isinstance(subject, kind) else f"Pass the {noun} itself."
        return ModelError(f"{shown(subject)!r} is no {noun} that a goroutine uses", advice)


class _Known:
    """Equal to each valid argument, and raises for any other.

    The lowering runs no calls, but it does compare constants. So a slip is found even where no state leads.
    """

    def __init__(self, vocabulary: Vocabulary, complain: Complain) -> None:
        self._vocabulary, self._complain = vocabulary, complain

    def __eq__(self, subject: object) -> bool:
        self._vocabulary.require(self._complain, subject)
        return True

    __hash__ = object.__hash__


def queries(rules: Rules, vocabulary: Vocabulary) -> Iterator[str]:
    program = rules.program

    def checked(argument: str, complain: Complain) -> str:
        return f"if not {rules.constant(_Known(vocabulary, complain))} == {argument}: raise ValueError"

    yield "def value(state, variable):"
    yield f"    {checked('variable', vocabulary.readable)}"
    for known in program.of_kind(Shared):
        if known._is_followed and not known._is_listed:
            yield f"    if variable == {rules.constant(known)}: return {rules.field(known)}"
    yield "    return variable.initial"

    yield "def has_value(state, variable, wanted):"
    yield f"    {checked('variable', vocabulary.variable)}"
    for known in program.of_kind(Shared):
        if known._is_followed:
            yield f"    if variable == {rules.constant(known)}:"
            for value in known.values:
                stored = rules.constant(rules.stored(known, value))
                yield f"        if wanted == {rules.constant(value)}: return {rules.field(known)} == {stored}"
            yield f"        raise {rules.constant(ModelError(f'{known.name} can never hold that value'))}"
    yield "    return variable.initial == wanted"

    conditions: dict[str, Callable[[Goroutine], str]] = {
        "is_running": rules.is_running,
        "has_finished": lambda known: f"state.goroutines.{known.name} is {rules.position(known, None)}",
        "is_blocked": lambda known: rules.is_blocked(known, list(known.positions)),
        "is_at": lambda known: _where(rules, known, lambda at: [at.node.operation.text]),
        "holds": lambda known: _where(rules, known, lambda at: [hold.lock for hold in at.node.holds]),
    }
    subjects: dict[str, Complain] = {"is_at": vocabulary.step, "holds": vocabulary.lock}
    for name, condition in conditions.items():
        check_subject = subjects.get(name)
        yield f"def {name}(state, goroutine{', subject' if check_subject else ''}):"
        yield f"    {checked('goroutine', vocabulary.goroutine)}"
        if check_subject:
            yield f"    {checked('subject', check_subject)}"
        for function in dict.fromkeys(function for known in program.goroutines for function in known.start.functions):
            cases = [condition(known) for known in program.goroutines if function in known.start.functions]
            if name == "has_finished":
                cases = [both([either(cases), "not is_running(state, goroutine)"])]
            yield f"    if goroutine == {rules.constant(function)}:"
            if name == "is_at":
                yield f"        {checked('subject', partial(vocabulary.step, of=function))}"
            yield f"        return {either(cases)}"
        yield "    return False"


def _where(rules: Rules, goroutine: Goroutine, subjects: Callable[[Position], Iterable[object]]) -> str:
    found: dict[object, list[Position]] = {}
    for at in goroutine.positions:
        for subject in subjects(at):
            found.setdefault(subject, []).append(at)
    return either([f"(subject == {rules.constant(s)} and {rules.is_at(goroutine, at)})" for s, at in found.items()])
