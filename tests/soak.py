"""Compares CPython, native code and z3 on random models. See docs/soak.md."""

import argparse
import faulthandler
import gc
import multiprocessing
import os
import re
import shlex
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from pathlib import Path

# The code of this clone is what is tested, even if another copy is installed. Under pytest that would mix the two.
if __name__ == "__main__":
    sys.path.insert(1, str(Path(__file__).resolve().parent.parent))

from random_models import pipelines
from random_models.edges import EDGES
from random_models.families import sample
from reduced_search import compare_reductions
from reference_search import Difference, compare_native, compare_z3, has_hard_tie, search
from set_search import compare_sets
from split_states import always_split

from checker import ModelError, Queue
from checker.engines.native.layout import Layout
from checker.engines.native.locality import locality
from checker.ir.lower import lower
from checker.loading.selection import Selection, configure, load
from checker.runs.exploring import Options, available_cores

MAX_DEPTH = 6
Z3_DEPTH, Z3_EFFORT = 4, 60_000
# A process ends after so many models, and with it whatever Python, LLVM and z3 have kept of them.
BATCH = 200
HANG_SECONDS = 300

FEATURES = {
    "memo": "used the row memo",
    "symmetry": "had states that symmetry merges",
    "two sorts": "had them with two symmetric sorts",
    "tie": "met tied members whose order matters",
    "asymmetric": "had symmetry turned off by their code",
    "queue": "met a queue that is not empty",
    "wide": "had rows wider than a word",
    "found": "had a counterexample or an example",
    "complete": "were searched to the end",
    "bound": "left a bound",
    "raises": "raised an error",
}
BY_SETS = {"sets": "were also searched by sets"}
REDUCTIONS = {name: f"had fewer states with {name} alone" for name in ("unused fields", "dead fields", "partial order")}
# Of so many models, one is also searched with each reduction, and one is a pipeline that is written for that.
REDUCED_EVERY = 4
# Of so many, one has its states stored as those of a large search are.
SPLIT_EVERY = 3
SETS_EVERY = 2


@dataclass
class Finding:
    """What came of one model."""

    index: int
    difference: str = ""
    edge: str | None = None
    is_refused: bool = False
    features: list[str] = field(default_factory=list)
    states: int = 0
    z3_depth: int | None = None
    # Of the pipeline, if the difference is there.
    text: str = ""


def examine(seed, index, folder):
    finding = examine_sample(seed, index, folder)
    if index % REDUCED_EVERY == 1 and not finding.difference:
        text = pipelines.source(seed * 10**9 + index)
        (path := folder / f"pipeline_{seed}_{index}.py").write_text(text, encoding="utf-8")
        try:
            accepted = accept(path, may_refuse=False)
            finding.features += compare_reductions(*accepted) + compare_sets(*accepted)
        except Exception as error:
            finding.difference = str(error) if isinstance(error, Difference) else traceback.format_exc(limit=-4).strip()
            finding.text = text
        path.unlink()
    return finding


def examine_sample(seed, index, folder):
    text, edge, effort = sample(seed, index)
    finding, path = Finding(index, edge=edge), folder / f"model_{seed}_{index}.py"
    path.write_text(text, encoding="utf-8")
    try:
        if accepted := accept(path, may_refuse=edge is not None):
            compare(*accepted, effort, finding)
        finding.is_refused = not accepted
    except Difference as difference:
        finding.difference = str(difference)
    except Exception:
        finding.difference = traceback.format_exc(limit=-4).strip()
    path.unlink()
    return finding


def accept(path, may_refuse):
    """The system and its lowered model, or None if it is rightly refused."""
    system = None
    try:
        [system], _ = configure(load(str(path)), Selection())
        return system, lower(system)
    except ModelError as error:
        if not may_refuse:
            raise Difference(f"a model within the language is refused: {error}") from None
        if error._site is None or Path(error._site.file).resolve() != path.resolve():
            raise Difference(f"the refusal names no line of the model: {error}") from None
        if system is None and re.match(r"\w+Error\b", error._problem):
            raise Difference(f"Python cannot import the model: {error}") from None
        return None


def compare(system, model, effort, finding):
    expected = search(system, MAX_DEPTH, effort // len(system.moves))
    if broken := [name for name in expected.lengths if name.startswith("true-")]:
        raise Difference(f"{broken[0]} holds by construction, but not in the checker's own Python")
    sorts = Options().symmetric(model)
    classes = expected.classes(sorts)
    finding.states, finding.features = expected.states_by_depth[-1], features_of(model, expected, sorts, classes)
    compare_native(system, model, expected, classes)
    representatives = sorts if finding.index % 2 else []
    finding.z3_depth = compare_z3(system, model, expected, representatives, Z3_DEPTH, Z3_EFFORT)
    if finding.index % REDUCED_EVERY == 3:
        finding.features += compare_reductions(system, model)
    if finding.index % SETS_EVERY == 0:
        finding.features += compare_sets(system, model)


def features_of(model, expected, sorts, classes):
    """Measured on the lowered model and on the states that were reached."""
    layout, kept = Layout(model), [state for level in classes for state in level]
    local, merges = locality(model, layout), len(kept) < expected.states_by_depth[-1]
    in_state = [sort for sort in sorts if any(sort is var.type or sort in var.dims for var in model.variables)]
    reached = {
        "memo": local.actions or local.checks,
        "symmetry": merges,
        "two sorts": merges and len(in_state) > 1,
        "tie": merges and any(has_hard_tie(state, in_state) for state in kept),
        "asymmetric": any(len(sort) > 1 for sort in model.asymmetric),
        "queue": any(holds_items(getattr(state, name)) for state in kept for name in state._shape.fields),
        "wide": len(layout.row.used) > 1,
        "found": expected.lengths,
        "complete": expected.complete,
        "bound": expected.leaves_bound,
        "raises": expected.raises,
    }
    return [name for name in FEATURES if reached[name]]


def holds_items(value):
    return (
        any(map(holds_items, value.values())) if isinstance(value, dict) else isinstance(value, Queue) and bool(value)
    )


def work(seed, indexes, folder, pipe):
    faulthandler.enable()
    os.environ["SHIMCHECK_CACHE"] = "off"
    # Once glibc has freed a block this large it keeps smaller ones, which makes each z3 context four times cheaper.
    bytes(30 << 20)
    for index in indexes:
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        with always_split() if index % SPLIT_EVERY == 0 else nullcontext():
            pipe.send(examine(seed, index, folder))
        # What outlives a model is not worth scanning again: the process ends soon.
        gc.collect()
        gc.freeze()


def findings(seed, indexes, workers, folder):
    """In the order in which they are done. A process that dies costs the one model that it had in hand."""
    size = min(BATCH, -(-len(indexes) // workers))
    waiting, running = [indexes[first : first + size] for first in range(0, len(indexes), size)][::-1], {}
    while waiting or running:
        while waiting and len(running) < workers:
            batch, (reader, writer) = waiting.pop(), multiprocessing.Pipe(duplex=False)
            process = multiprocessing.Process(target=work, args=(seed, batch, folder, writer), daemon=True)
            process.start()
            writer.close()
            running[reader] = process, batch
        for reader in wait(list(running)):
            process, left = running.pop(reader)
            try:
                finding = reader.recv()
            except EOFError:
                process.join()
                reader.close()
                waiting += [left[1:]] * (len(left) > 1)
                if left:
                    yield Finding(left[0], f"the process crashed or hung (exit code {process.exitcode})")
            else:
                running[reader] = process, left[1:]
                yield finding


class Tally:
    def __init__(self):
        self.models = self.differences = self.states = 0
        self.features, self.z3_depths, self.agreed, self.refused = Counter(), Counter(), Counter(), Counter()

    def add(self, finding):
        self.models += 1
        if finding.difference:
            self.differences += 1
        elif finding.is_refused:
            self.refused[finding.edge] += 1
        else:
            self.agreed[finding.edge] += 1
            self.states += finding.states
            self.features.update(finding.features)
            self.z3_depths[finding.z3_depth] += 1

    def lines(self):
        yield f"{self.agreed.total()} models agreed, on {self.states} states. Of them:"
        yield from (f"{self.features[name]:8} {words}" for name, words in (FEATURES | REDUCTIONS | BY_SETS).items())
        for depth, count in sorted(self.z3_depths.items()):
            yield f"{count:8} " + (f"were checked by z3 to depth {depth}" if depth >= 0 else "were too much for z3")
        yield f"{self.refused.total()} models were refused at one of their lines. By edge construct:"
        yield from (f"{self.refused[edge]:8} refused, {self.agreed[edge]:5} agreed: {edge}" for edge in EDGES)
        yield f"{self.models} models, {self.differences} differences"


def describe(seed, finding):
    command = shlex.join(["python", sys.argv[0], "--seed", str(seed), "--first", str(finding.index), "--models", "1"])
    head = f"Difference in model {finding.index} of seed {seed}: {finding.difference}"
    return f"{head}\nRepeat it with: {command}\n\n{finding.text or sample(seed, finding.index).text}"


def positive(word):
    if int(word) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(word)


def main(words=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=positive, default=200, help="how many (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="a model depends only on this and its index")
    parser.add_argument("--first", type=int, default=0, help="the index of the first model")
    parser.add_argument("--workers", type=positive, default=available_cores(), help="processes (default: the cores)")
    given, tally = parser.parse_args(words), Tally()
    indexes = range(given.first, given.first + given.models)
    with tempfile.TemporaryDirectory() as folder:
        for finding in findings(given.seed, indexes, given.workers, Path(folder)):
            tally.add(finding)
            if finding.difference:
                print(describe(given.seed, finding), flush=True)
            if tally.models % 1000 == 0 and tally.models < given.models:
                print(f"{tally.models} done, {tally.differences} differ", file=sys.stderr)
    print("\n".join(tally.lines()))
    return int(tally.differences > 0)


if __name__ == "__main__":
    sys.exit(main())
