"""CPython, native code and z3 agree on random models."""

import subprocess
import sys
from pathlib import Path

import pytest
import soak
from random_models import families, source, system_of
from random_models.edges import EDGES
from random_models.families import sample
from reference_search import assert_engines_agree, search

from checker.engines.native import program, scanning, steps
from checker.engines.native import search as native_search
from checker.engines.native.layout import Layout
from checker.engines.native.program import Program
from checker.engines.smt import terms
from checker.engines.smt.unrolling import Unrolling
from checker.ir.lower import lower

# The first models of this seed reach every feature.
SEED, SOAKED = 0, 36


@pytest.mark.parametrize("seed", range(20))
def test_engines_agree(tmp_path, seed):
    found = assert_engines_agree(system_of(tmp_path, source(seed, raising=seed % 4 == 3)), max_depth=4, max_states=40)
    assert not [name for name in found.lengths if name.startswith("true-")]


@pytest.mark.parametrize("seed", range(100, 106))
def test_rows_wider_than_a_word(tmp_path, seed):
    system = system_of(tmp_path, source(seed, wide=True), pods=3)
    layout = Layout(lower(system))
    assert len(layout.row.used) > 1
    assert layout.words > 3
    # z3 can take minutes over products of such wide integers.
    assert_engines_agree(system, z3=False, max_depth=4)


@pytest.mark.parametrize("seed", range(200, 206))
@pytest.mark.slow_after(2)
def test_optimised_code_in_many_chunks_on_many_workers(tmp_path, monkeypatch, seed):
    optimised, start = [], Program.start_optimizing

    def optimize_at_once(program):
        start(program)
        optimised.append(program.optimizing.result())

    monkeypatch.setattr(Program, "start_optimizing", optimize_at_once)
    monkeypatch.setattr(native_search, "_OPTIMIZE_AFTER_MOVES", 0)
    # Not on another thread, or so small a search would end before the optimised code arrived.
    monkeypatch.setattr(scanning, "MOVES_PER_CHUNK", 1)
    assert_engines_agree(system_of(tmp_path, source(seed, wide=seed % 3 == 0)), z3=False, workers=3)
    assert optimised


@pytest.mark.slow
def test_the_models_are_varied(tmp_path):
    systems = [system_of(tmp_path, source(seed, raising=seed % 4 == 3)) for seed in range(40)]
    results = [search(system, max_depth=3, max_states=10) for system in systems]
    for outcome in ("raises", "leaves_bound", "complete"):
        assert {getattr(found, outcome) for found in results} == {False, True}, outcome
    assert {bool(lower(system).asymmetric) for system in systems} == {False, True}
    assert {length for found in results for length in found.lengths.values()} >= {0, 1, 2}


def test_the_soak_reaches_every_feature(tmp_path, monkeypatch):
    assert {sample(SEED, index).edge for index in range(400)} == {None, *EDGES}
    tally = soak.Tally()
    for family in ("Mixed", "Rows", "Queues"):
        monkeypatch.setattr(families, "FAMILIES", {f"families:{family}": 1})
        for index in range(7):
            finding = soak.examine(1, index, tmp_path)
            assert not finding.difference, soak.describe(1, finding)
            tally.add(finding)
    assert set(tally.features) >= set(soak.FEATURES)
    assert min(tally.z3_depths) >= 1


@pytest.mark.parametrize("family", [name for name in families.FAMILIES if not name.startswith("families:")])
def test_the_engines_agree_on_each_further_family(tmp_path, monkeypatch, family):
    monkeypatch.setattr(families, "FAMILIES", {family: 1})
    for index in range(2):
        finding = soak.examine(SEED, index, tmp_path)
        assert not finding.difference, soak.describe(SEED, finding)


def forget_shared_words(monkeypatch):
    """The memo takes a row's entry for the same row beside other shared words."""
    row = steps._Expansion._row

    def faulty(expansion, *arguments):
        with monkeypatch.context() as inside:
            shared = expansion._before.shared.words
            read = type(shared).read
            inside.setattr(type(shared), "read", lambda array, n: [0] * n if array is shared else read(array, n))
            row(expansion, *arguments)

    monkeypatch.setattr(steps._Expansion, "_row", faulty)


def rename_one_sort_only(monkeypatch):
    real = program.canonical_functions
    monkeypatch.setattr(
        program, "canonical_functions", lambda model, layout, sorts, *rest: real(model, layout, sorts[:1], *rest)
    )


def take_no_steps(monkeypatch):
    monkeypatch.setattr(Unrolling, "_taken", lambda unrolling, action: terms.any_of([]))


@pytest.mark.parametrize(
    ("fault", "family", "way"),
    [
        (forget_shared_words, "families:Rows", "native code"),
        (rename_one_sort_only, "families:Ties", "native code, symmetry True"),
        (take_no_steps, "families:Queues", "z3"),
    ],
)
def test_the_soak_finds_a_fault_in_each_engine(tmp_path, monkeypatch, fault, family, way):
    fault(monkeypatch)
    monkeypatch.setattr(families, "FAMILIES", {family: 1})
    differences = (soak.examine(SEED, index, tmp_path).difference for index in range(SOAKED))
    assert next(filter(None, differences)).startswith(way)


@pytest.mark.parametrize("edge", [None, "descriptors"])
def test_only_a_model_with_an_edge_construct_may_be_refused(tmp_path, monkeypatch, edge):
    model = sample(SEED, 0)
    text = model.text + "\n@spec.action()\ndef spin(w):\n    while w.touched: pass\n"
    monkeypatch.setattr(soak, "sample", lambda seed, index: model._replace(text=text, edge=edge))
    finding = soak.examine(SEED, 0, tmp_path)
    assert (finding.is_refused, "is refused" in finding.difference) == (bool(edge), not edge)


CRASHING = """
import os, sys, soak
soak.examine = lambda seed, index, folder: os._exit(9) if index == 1 else soak.Finding(index, z3_depth=0)
if __name__ == "__main__":
    sys.exit(soak.main())
"""


def test_the_soak_reports_a_crash_and_goes_on(tmp_path):
    (tmp_path / "crashing.py").write_text(
        f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r}){CRASHING}"
    )
    command = [sys.executable, tmp_path / "crashing.py", "--models", "4", "--seed", str(SEED), "--workers", "1"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "4 models, 1 differences"), done.stderr
    assert f"--seed {SEED} --first 1 --models 1" in done.stdout
    # Made in another process, with other hashes.
    assert sample(SEED, 1).text in done.stdout
