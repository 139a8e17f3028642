"""Builds and runs the models in peers/. Needs gcc, and Debian's `spin` and `rumur`.

A peer's time is that of its search alone, without generating and compiling its verifier.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from measure import measure

MODELS = Path(__file__).resolve().parent / "peers"
# The fastest settings that were found.
SPIN_TUNED = (["-DBFS_PAR"], ["-w25", "-u2"])
RUMUR_TUNED = ["--counterexample-trace", "off"]


class PeerResult(NamedTuple):
    seconds: float
    megabytes: int
    states: int


def _options(actions: Iterator[tuple[str, str]]) -> str:
    """Promela has no parameters, so each action is written out for each of its arguments."""
    return "".join(f"  :: d_step {{ {guard} -> {body} }}\n" for guard, body in actions)


def cache_actions(pods: int, nodes: int) -> str:
    return _options(_cache_actions(pods, nodes))


def commit_actions(rms: int) -> str:
    return _options(action for rm in range(rms) for action in _commit_actions(1 << rm))


def _commit_actions(bit: int) -> Iterator[tuple[str, str]]:
    yield f"WORKING({bit})", f"prepared = prepared | {bit}; sent_prepared = sent_prepared | {bit}"
    yield f"WORKING({bit})", f"end({bit}, aborted, committed)"
    yield f"decision == OPEN && (sent_prepared & {bit})", f"heard_from = heard_from | {bit}"
    yield "sent_commit", f"end({bit}, committed, aborted)"
    yield "sent_abort", f"end({bit}, aborted, committed)"


def _cache_actions(pods: int, nodes: int) -> Iterator[tuple[str, str]]:
    for p in range(pods):
        life, home, cached = (f"pod[{p}].{field}" for field in ("life", "home", "cached"))
        yield f"FREE({p})", f"update({p}, 0, PENDING, PENDING)"
        yield f"{life} != UNSEEN && {life} != TERMINATED", f"reset({p}, TERMINATED)"
        yield f"{life} != UNSEEN", f"reset({p}, UNSEEN)"
        yield cached, f"forget({p})"
        for n in range(1, nodes + 1):
            yield f"FREE({p}) || ({life} == BOUND && {home} == {n})", f"update({p}, {n}, PENDING, BOUND)"
            yield f"FREE({p}) || {home} == {n}", f"update({p}, {n}, RUNNING, RUNNING)"
            for all_bound in (0, 1):
                yield f"{cached} && KNOWN({n}) && (!{home} || {home} == {n})", f"assume({p}, {n}, {all_bound})"
    for n in range(1, nodes + 1):
        yield f"KNOWN({n})", f"remove_node({n})"
        yield f"!KNOWN({n})", f"add_node({n})"


def spin(
    model: str,
    sizes: Mapping[str, int],
    actions: str,
    build: Sequence[str] = (),
    run: Sequence[str] = ("-m5000000", "-w24"),
    reduces: bool = False,
) -> PeerResult:
    """The default `run` flags are sized for the cache at 4 pods and 3 nodes."""
    defines = "".join(f"#define {name} {number}\n" for name, number in sizes.items())
    flags = ["-O2", "-march=native", "-w", "-DSAFETY", "-DNOFAIR", "-DNOBOUNDCHECK", "-DMEMLIM=16000"]
    flags += ["-DNOREDUCE"] * (not reduces)
    return _run(
        {model: defines + (MODELS / model).read_text(), "actions.pml": actions},
        [["spin", "-a", model], ["gcc", *flags, *build, "-o", "verifier", "pan.c"]],
        ["-n", *run],
    )


def rumur(model: str, sizes: Mapping[str, int], options: Sequence[str] = ()) -> PeerResult:
    """With Rumur's fast symmetry reduction, which is inexact: it keeps some renamings of a state."""
    constants = "const " + " ".join(f"{name}: {number};" for name, number in sizes.items())
    flags = ["--symmetry-reduction", "heuristic", "--deadlock-detection", "off", "--scalarset-schedules", "off"]
    compiler = ["gcc", "-std=c11", "-O3", "-march=native", "-mcx16", "-w", "-fwhole-program", "-DNDEBUG"]
    return _run(
        {model: f"{constants}\n{(MODELS / model).read_text()}"},
        [
            ["rumur", *flags, "--colour", "off", *options, "-o", "verifier.c", model],
            [*compiler, "-o", "verifier", "verifier.c", "-lpthread", "-latomic"],
        ],
        [],
    )


def _run(files: Mapping[str, str], build: Sequence[Sequence[str]], flags: Sequence[str]) -> PeerResult:
    with tempfile.TemporaryDirectory() as name:
        for file, text in files.items():
            Path(name, file).write_text(text)
        for command in build:
            subprocess.run(command, cwd=name, check=True, stdout=subprocess.DEVNULL)
        seconds, megabytes, _, output = measure(["./verifier", *flags], Path(name))
    passed = "errors: 0" in output or "No error found" in output
    if not passed or "too small" in output or "not completed" in output:
        sys.exit(output[-2000:])
    return PeerResult(seconds, megabytes, int(re.findall(r"(\d+) states, (?:stored|\d+ rules fired)", output)[-1]))
