"""Runs shimcheck and its peers side by side, and prints the figures of docs/performance.md.

All parts but `two-pods` and `full` take about ten minutes together.
"""

import argparse
import shutil
import sys
from collections.abc import Callable, Iterator
from importlib.metadata import entry_points
from pathlib import Path

import peers
from measure import OURS, Measurement, check
from peers import PeerResult

from checker.go import GoSpec

Row = tuple[str, str]
EXPLORE = "--engine explore --format json"
CACHE = f"--spec cache --revision master --with YUNIKORN-3355 {EXPLORE}"
_SAFETY = "no-phantom-allocation one-allocation-per-pod bound-task-is-bound terminated-is-final"
_AT_REST = (
    "nodes-agree cache-matches-cluster allocation-is-real bound-pod-is-allocated no-leaked-allocation no-leaked-task "
    "no-leaked-application no-leftover-assumption no-deadlock"
)
SHIM = f"--spec shim --revision fixed --pods 2 --size queue=10 {EXPLORE}"
SHIM += "".join(f" --property {name}" for name in f"{_SAFETY} {_AT_REST}".split())


def _cost(ours: Measurement) -> str:
    return f"{ours.run['states']:,} states, {ours.seconds:.1f} s, {ours.megabytes:,} MiB"


def _ratio(ours: Measurement, peer: PeerResult, exact: bool = True) -> str:
    if exact and ours.run["states"] != peer.states:
        sys.exit(f"the peer finds {peer.states:,} states and shimcheck {ours.run['states']:,}")
    times = f"**{peer.seconds / ours.seconds:.1f} times faster** ({peer.seconds:.1f} s)"
    memory = f"{ours.megabytes / peer.megabytes:.2f} of its memory ({peer.megabytes:,} MiB)"
    return f"{times}, {memory}" + ("" if exact else f"; it keeps {peer.states:,} states")


def commands() -> Iterator[Row]:
    for flags in ("--help", "--depth 6", "prove --spec cache --revision fixed"):
        yield f"`check {flags}`", f"{check(flags, 5).seconds:.2f} s"


def goroutines() -> Iterator[Row]:
    names = [entry.name for entry in entry_points(group="shimcheck.specs") if isinstance(entry.load(), GoSpec)]
    seconds, slowest = max((check(f"--spec {name}", 3).seconds, name) for name in names)
    yield f"The slowest of the {len(names)} goroutine specs, `{slowest}`", f"{seconds:.2f} s"


def shim() -> Iterator[Row]:
    yield "`check --spec shim`, exhaustive", _cost(check("--spec shim --format json"))
    larger = check(f"--spec shim --revision fixed --pods 2 --size queue=10 --depth 16 {EXPLORE}")
    yield "`shim` on `fixed` at 2×2 with `queue=10`, to depth 16, progress included", _cost(larger)


def against_spin() -> Iterator[Row]:
    ours = check(f"{CACHE} --pods 4 --nodes 3 --no-symmetry", 3)
    size = ({"PODS": 4, "NODES": 3}, peers.cache_actions(4, 3))
    yield "`cache` 4×3, no symmetry", _cost(ours)
    yield "... against Spin as given", _ratio(ours, peers.spin("cache.pml", *size))
    yield "... against Spin, tuned", _ratio(ours, peers.spin("cache_tight.pml", *size, *peers.SPIN_TUNED))


def against_rumur() -> Iterator[Row]:
    ours, sizes = check(f"{CACHE} --pods 5 --nodes 3", 5), {"PODS": 5, "NODES": 3}
    yield "`cache` 5×3, symmetry", _cost(ours)
    yield "... against Rumur as given", _ratio(ours, peers.rumur("cache.m", sizes), exact=False)
    yield (
        "... against Rumur, tuned",
        _ratio(ours, peers.rumur("cache_tight.m", sizes, peers.RUMUR_TUNED), exact=False),
    )


def two_phase_commit() -> Iterator[Row]:
    ours = check(f"--spec examples/two_phase_commit.py --size rms=9 --no-symmetry {EXPLORE}", 3)
    model = ("two_phase_commit.pml", {"RMS": 9}, peers.commit_actions(9))
    spin = peers.spin(*model, run=["-m1000", "-w25"])
    yield "Two-phase commit, 9 resource managers, no symmetry", _cost(ours)
    yield "... against Spin", _ratio(ours, spin)
    yield "... against Spin, tuned", _ratio(ours, peers.spin(*model, *peers.SPIN_TUNED))


def queues() -> Iterator[Row]:
    flags = "--size last_producer=4 --size items=9 --size stages=3"
    ours = check(f"--spec benchmarks/pipeline.py {flags} --reduce --max-memory 4G {EXPLORE}", 3)
    sizes = {"PRODUCERS": 5, "ITEMS": 9, "STAGES": 3, "ROOM": 2}
    yield "A pipeline of queues, `--reduce`", _cost(ours)
    spin = peers.spin("pipeline.pml", sizes, "", run=["-m10000", "-w25"], reduces=True)
    yield "... against Spin with its partial-order reduction", _ratio(ours, spin, exact=False)


def transitions() -> Iterator[Row]:
    searches = {
        "`cache` 4×3, no symmetry": f"{CACHE} --pods 4 --nodes 3 --no-symmetry",
        "`shim` 2×2": f"{SHIM} --depth 18",
    }
    for name, flags in searches.items():
        run = check(f"{flags} --stats").run
        cost = f"{run['stats']['search_seconds'] / run['transitions'] * 1e9:.0f} ns a transition"
        yield (
            f"{name}, {run['states']:,} states",
            f"{cost}, {run['stats']['visited_bytes'] / run['states']:.1f} bytes a state",
        )


def against_release(program: Path, is_full: bool) -> Iterator[Row]:
    searches = [("`check --depth 6`", "--depth 6", 5), ("`shim` 2×2 to depth 18", f"{SHIM} --depth 18", 1)]
    searches += [("`cache` 8×4", f"{CACHE} --pods 8 --nodes 4 --max-memory 16G", 0)] * is_full
    for name, flags, repeats in searches:
        ours, theirs = (check(flags, repeats or 1, each, cached=repeats > 0) for each in (OURS, program))
        times = f"**{ours.seconds / theirs.seconds:.2f} of its time** ({ours.seconds:.1f} s and {theirs.seconds:.1f} s)"
        yield f"{name}, against the other release", f"{times}, {ours.megabytes:,} and {theirs.megabytes:,} MiB"


def workers() -> Iterator[Row]:
    one, two = (check(f"{CACHE} --pods 4 --nodes 3 --no-symmetry --workers {count} --stats", 3).run for count in (1, 2))
    alone, together = one.pop("stats")["search_seconds"], two.pop("stats")["search_seconds"]
    if one != two:
        sys.exit("one worker and two give different results")
    result = f"**{alone / together:.2f} times faster** ({alone:.1f} s and {together:.1f} s), with identical output"
    yield "Two workers against one at 4×3, the search itself", result


def cluster() -> Iterator[Row]:
    searches = {
        "`cache` 4×4, no symmetry": f"{CACHE} --pods 4 --nodes 4 --no-symmetry",
        "`shim` 2×2": f"{SHIM} --depth 20",
    }
    for name, flags in searches.items():
        alone, spread = (check(f"{flags} --max-memory 4G --workers 2 {more}") for more in ("", "--cluster local"))
        if alone.run["states_by_depth"] != spread.run["states_by_depth"]:
            sys.exit("one process and the cluster give different counts")
        states, shares = spread.run["states"], spread.run["cluster"]
        speed = (
            f"**{alone.seconds / spread.seconds:.2f} of the speed** ({spread.seconds:.1f} s and {alone.seconds:.1f} s)"
        )
        most = f"at most {max(shares['states_by_worker']) / states:.2%} on one"
        yield (
            f"{name}, {states:,} states, two workers",
            f"{speed}, {most}, {shares['sent_bytes'] / states:.0f} bytes sent a state",
        )


def scaling() -> Iterator[Row]:
    for pods, nodes in ((4, 2), (4, 3), (5, 2), (4, 4)):
        run = check(f"{CACHE} --pods {pods} --nodes {nodes} --no-symmetry --stats").run
        stats = run["stats"]
        overhead = stats["visited_bytes"] / run["states"] - stats["state_bytes"]
        result = f"{stats['search_seconds'] / run['transitions'] * 1e9:.0f} ns a transition"
        yield (
            f"Scaling: {pods}×{nodes}, {run['states']:,} states",
            f"{result}, {stats['state_bytes']} + {overhead:.1f} bytes a state",
        )


def two_pods() -> Iterator[Row]:
    ours = check(f"{SHIM.replace('queue=10', 'queue=16')} --reduce --max-memory 16G", cached=False)
    if not ours.run["complete"]:
        sys.exit("the search of two pods was cut short")
    each = ours.seconds / ours.run["transitions"] * 1e9
    yield (
        "`shim` 2×2, `--reduce`, exhaustive",
        f"{_cost(ours)}, {ours.run['transitions']:,} transitions of {each:.1f} ns",
    )


def full() -> Iterator[Row]:
    ours = check(f"{CACHE} --pods 8 --nodes 4 --max-memory 16G", cached=False)
    if not ours.run["complete"]:
        sys.exit("the search at 8×4 was cut short")
    result = f"{_cost(ours)}, {ours.run['transitions']:,} transitions"
    yield "`cache` 8×4, symmetry, exhaustive", result


PARTS: dict[str, Callable[[], Iterator[Row]]] = {
    "commands": commands,
    "goroutines": goroutines,
    "shim": shim,
    "spin": against_spin,
    "rumur": against_rumur,
    "commit": two_phase_commit,
    "queues": queues,
    "transitions": transitions,
    "workers": workers,
    "cluster": cluster,
    "scaling": scaling,
    "two-pods": two_pods,
    "full": full,
}
TOOLS = {"spin": "spin", "rumur": "rumur", "commit": "spin", "queues": "spin"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="run just this part")
    parser.add_argument("--release", type=Path, metavar="CHECK", help="also time this `check` of another release")
    arguments = parser.parse_args()
    chosen = arguments.only or PARTS
    for tool in (TOOLS[name] for name in chosen if name in TOOLS):
        if not (shutil.which(tool) and shutil.which("gcc")):
            sys.exit(f"this needs gcc and {tool}: apt-get install gcc {tool}")
    print("| Work | Result |\n| --- | --- |")
    parts = [PARTS[name]() for name in chosen if not (arguments.release and name == "full")]
    for part in parts + ([against_release(arguments.release, "full" in chosen)] if arguments.release else []):
        for row in part:
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
