"""The result of a check. The text, the JSON and the exit status are all derived from it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, IntEnum

from checker.engines.proof.defeat import Defeat
from checker.language.definition import LockWarning, Property
from checker.language.findings import Finding
from checker.language.records import Record
from checker.language.starts import INITIAL, Start
from checker.language.system import Arguments, Move, Step, System

PARTIAL_ORDER, SETS = "partial-order", "sets"


class Verdict(Enum):
    VIOLATED = "violated"
    # With --only-new: violated, but only by findings that were set aside.
    KNOWN = "known"
    HOLDS_TO_DEPTH = "holds-to-depth"
    HOLDS = "holds"
    PROVEN = "proven"
    INCONCLUSIVE = "inconclusive"


class Status(IntEnum):
    OK = 0
    VIOLATED = 1
    ERROR = 2
    INCONCLUSIVE = 3
    INTERRUPTED = 130


@dataclass(frozen=True)
class Trace:
    """Steps that CPython has taken."""

    initial: Record
    steps: tuple[Step, ...] = ()
    # For a run that goes on for ever: the steps from this index on repeat. With none, it stands still.
    loop: int | None = None
    # The arguments of `@spec.initial` that give the first state.
    start: Arguments = field(default_factory=dict)

    @classmethod
    def at(cls, start: Start) -> "Trace":
        return cls(start.state, start=start.args)

    @property
    def moves(self) -> list[Move]:
        """With the choice of the initial state first, if there is one to make."""
        return [Move(INITIAL, self.start)] * bool(self.start) + [step.move for step in self.steps]

    @property
    def states(self) -> list[Record]:
        return [self.initial, *(step.state for step in self.steps)]

    @property
    def last(self) -> Record:
        return self.steps[-1].state if self.steps else self.initial

    def then(self, step: Step) -> "Trace":
        return Trace(self.initial, (*self.steps, step), start=self.start)


@dataclass(frozen=True)
class Outcome:
    property: Property
    verdict: Verdict
    trace: Trace | None = None
    # The arguments for which the property is false.
    culprit: Arguments | None = None
    reason: str = ""
    defeat: Defeat | None = None
    # For `sometimes`: a shortest way to make it true.
    example: Trace | None = None
    # The known finding that the trace shows. A violation without one is new.
    finding: Finding | None = None


@dataclass(frozen=True)
class Induction:
    """What a proof rests on. It is empty if nothing was proven."""

    lemmas: list[str] = field(default_factory=list)
    hand_written: int = 0
    # The actions that were shown to be possible under the invariants.
    satisfiable: list[str] = field(default_factory=list)
    certificate: str = ""
    # With --within-bounds: how far the proof goes.
    bounds: str = ""


@dataclass(frozen=True)
class Counts:
    states: int
    transitions: int
    states_by_depth: list[int]
    # The sorts whose members were treated as interchangeable.
    symmetric: list[str]


@dataclass(frozen=True)
class Stats:
    """Shown only on request, since the time differs from run to run."""

    search_seconds: float
    state_bytes: int
    visited_bytes: int


@dataclass(frozen=True)
class Shares:
    """Of a run on a cluster. A search that stayed small has no workers."""

    states_by_worker: list[int]
    sent_bytes: int


@dataclass(frozen=True)
class Simulation:
    seed: int
    steps_asked: int
    steps: int
    walks: int


@dataclass
class Run:
    """One spec, checked in one configuration."""

    system: System
    depth: int | None
    outcomes: list[Outcome]
    complete: bool = False
    counts: Counts | None = None
    # Every trace of at most this many steps was checked; -1 if not even the initial state was.
    covered_depth: int = -1
    cut_short: str = ""
    interrupted: bool = False
    z3_depth: int | None = None
    # How many states were expanded again on CPython.
    audited_states: int = 0
    # With --only-new: the findings that were met and set aside, worst first.
    known: list[Finding] | None = None
    # With --reduce: the reductions that apply to the model.
    reductions: list[str] | None = None
    resumed_at_depth: int | None = None
    shares: Shares | None = None
    induction: Induction | None = None
    stats: Stats | None = None
    simulation: Simulation | None = None
    warnings: list[LockWarning] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def has_shortest_traces(self) -> bool:
        return {PARTIAL_ORDER, SETS}.isdisjoint(self.reductions or ())


def status_of(runs: Iterable[Run]) -> Status:
    runs = list(runs)
    verdicts = {outcome.verdict for run in runs for outcome in run.outcomes}
    if any(run.interrupted for run in runs):
        return Status.INTERRUPTED
    if Verdict.VIOLATED in verdicts:
        return Status.VIOLATED
    return Status.INCONCLUSIVE if Verdict.INCONCLUSIVE in verdicts or not verdicts else Status.OK


def report_status(runs: Iterable[Run]) -> Status:
    """A report is expected to show violations, so they do not fail it."""
    runs = list(runs)
    if any(run.interrupted for run in runs):
        raise KeyboardInterrupt
    is_open = any(outcome.verdict is Verdict.INCONCLUSIVE for run in runs for outcome in run.outcomes)
    return Status.INCONCLUSIVE if is_open else Status.OK
