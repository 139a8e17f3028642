"""The steps that a process is cut into are those of its generator, and every engine takes the same ones."""

import random

import process_reference
import pytest
from random_models import system_of
from random_models.processes import Processes
from reference_search import Difference, assert_engines_agree

from checker.processes import keeping, resumable


def compare(folder, seed):
    writer = Processes(seed)
    system = system_of(folder, writer.source())
    process_reference.compare(system, writer.twin(), random.Random(seed), walks=1, length=25)
    return system


@pytest.mark.parametrize("seed", [0, 1, 2, 21])
def test_a_random_process_does_what_its_generator_does(tmp_path, seed):
    compare(tmp_path, seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100))
def test_many_more_do(tmp_path, seed):
    compare(tmp_path, seed)


def test_the_engines_agree_on_one(tmp_path):
    assert_engines_agree(system_of(tmp_path, Processes(0).source()), max_depth=4, z3=False)


def keeps_the_first_value(monkeypatch):
    merged = keeping._merged
    monkeypatch.setattr(keeping, "_merged", lambda old, new: old if type(old) is keeping.Constant else merged(old, new))


def skips_the_pause_of_a_turn(monkeypatch):
    def turn(self, loop):
        return resumable.once(loop, self._rendered(loop.body, resumable.parse("break", loop)))

    monkeypatch.setattr(resumable.Resumable, "_turn", turn)


@pytest.mark.parametrize(("fault", "seed"), [(keeps_the_first_value, 0), (skips_the_pause_of_a_turn, 21)])
def test_a_fault_in_the_cutting_is_found(tmp_path, monkeypatch, fault, seed):
    fault(monkeypatch)
    with pytest.raises(Difference):
        compare(tmp_path, seed)
