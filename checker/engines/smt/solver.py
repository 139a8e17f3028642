"""Talks SMT-LIB to z3. The only module that imports it.

Only declarations and assertions go as text. `set-option`, like `z3.set_param`, changes every context in the
process, and so the work of a caller who uses z3 too.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import Enum
from typing import Any, TypeVar

from checker.engines.smt.watch import Watch
from checker.language.errors import InternalError

T = TypeVar("T")

# z3 cannot be interrupted while it reads, so it is given about this many characters at a time.
_PIECE = 200_000
_NO_TIMEOUT = 2**32 - 1


class Answer(Enum):
    SAT = "sat"
    UNSAT = "unsat"
    UNKNOWN = "unknown"


class Solver:
    """A session with a context of its own, so that its answers do not depend on earlier ones.

    Any method may raise what the watch raises.
    """

    def __init__(self, logic: str, watch: Watch) -> None:
        watch.look()
        import z3

        self._z3, self._watch = z3, watch
        self._model: Any = None
        self._unread: list[str] = []
        self._constants: dict[str, Any] = {}
        self.effort_spent = 0
        with self._errors():
            # Spelt out, since the defaults are whatever a caller has set for the process.
            self._context = z3.Context(model=True, proof=False, rlimit=0, timeout=_NO_TIMEOUT)
            self._parser = z3.ParserContext(self._context)
            self._solver = z3.SolverFor(logic, self._context)
            # Otherwise z3 would take Ctrl-C for itself and answer "unknown".
            self._solver.set(ctrl_c=False)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except self._z3.Z3Exception as error:
            if _is_about_memory(str(error)):
                raise MemoryError from None
            raise InternalError(f"z3 refused its input: {error}") from None

    def _watched(self, work: Callable[[], T]) -> T:
        with self._errors():
            return self._watch.run(work, self._interrupt)

    def _interrupt(self) -> None:
        with suppress(self._z3.Z3Exception):  # the error of the call that is being interrupted
            self._context.interrupt()

    def send(self, commands: str) -> None:
        """Declarations, definitions and assertions. Only the first line of a command may start with a bracket."""
        self._unread.append(commands)

    def _read(self) -> None:
        commands, self._unread = "\n".join(self._unread), []
        for piece in _pieces(commands):
            self._watch.look()
            for assertion in self._parser.from_string(piece):
                self._z3.Z3_solver_assert(self._context.ref(), self._solver.solver, assertion.as_ast())

    def check(self, assumptions: Sequence[str], *, effort: int = 0) -> Answer:
        """`effort` is in z3's own units, which are the same on every machine. 0 is no limit."""
        z3, context = self._z3, self._context.ref()

        def solve() -> Answer:
            self._model = None
            self._read()
            z3.Z3_update_param_value(context, "rlimit", str(effort))
            new = [name for name in assumptions if name not in self._constants]
            self._constants.update(zip(new, self._terms(new), strict=True))
            # Through the C API, since z3's Python layer takes longer over many assumptions than z3 does.
            assumed = (z3.Ast * len(assumptions))(*(self._constants[name].ast for name in assumptions))
            result = z3.Z3_solver_check_assumptions(context, self._solver.solver, len(assumed), assumed)
            answer = Answer(str(z3.CheckSatResult(result)))
            if answer is Answer.UNKNOWN and _is_about_memory(self._solver.reason_unknown()):
                raise MemoryError
            with suppress(z3.Z3Exception):  # the count is left out while it is 0
                self.effort_spent = int(self._solver.statistics().get_key_value("rlimit count"))
            return answer

        return self._watched(solve)

    def value_text(self, term: str) -> str:
        """The value as z3 writes it."""
        return self._value_texts([term])[0]

    def values(self, terms: Sequence[str]) -> list[int]:
        """Booleans and bit-vectors, as unsigned numbers. What z3 cannot evaluate is left out."""
        known = (text for text in self._value_texts(terms) if text in ("true", "false") or text[0] == "#")
        return [int("0" + text[1:], 0) if text[0] == "#" else int(text == "true") for text in known]

    def _value_texts(self, terms: Sequence[str]) -> list[str]:
        def evaluate() -> list[str]:
            if self._model is None:
                self._model = self._solver.model()
            return [self._model.eval(term, model_completion=True).sexpr() for term in self._terms(terms)]

        return self._watched(evaluate)

    def _terms(self, texts: Sequence[str]) -> list[Any]:
        """The parser hands back only assertions, so each term is wrapped in one that no solver is given."""
        wrapped = self._parser.from_string("".join(f"(assert (let ((t {text})) (= t t)))" for text in texts))
        return [equation.arg(0) for equation in wrapped]


def _pieces(commands: str) -> Iterator[str]:
    start = 0
    while (end := commands.find("\n(", start + _PIECE)) >= 0:
        yield commands[start:end]
        start = end
    yield commands[start:]


def _is_about_memory(message: str) -> bool:
    return any(words in message for words in ("out of memory", "max. memory", "memout", "bad_alloc"))
