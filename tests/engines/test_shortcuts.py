"""The quick ways to a successor and to its representative must store what the plain ones do, in the same order."""

import pytest
from random_models import system_of
from reference_search import Difference, assert_engines_agree

from checker.engines.native import lanes, recent, steps, symmetry
from checker.engines.native.program import Program
from checker.engines.native.search import Search
from checker.ir.lower import lower
from checker.runs.exploring import Options

MODEL = """
from typing import Annotated
from checker import Capacity, Queue, Range, Record, Sort, Spec, require

class Job(Sort, size="jobs"):
    pass

class Host(Sort, size="hosts"):
    pass

class Row(Record):
    host: Host | None
    # So wide that a row lies across two words.
    count: Annotated[int, Range(0, 1_048_576)]

class World(Record):
    jobs: dict[Job, Row]
    log: Annotated[Queue[Host], Capacity("slots")]

spec = Spec("shortcuts", World, sizes={"jobs": 4, "hosts": 3, "slots": 3})

@spec.environment()
def place(world, job: Job, host: Host, in_vain: bool):
    require(world.jobs[job].host is None)
    world.jobs[job].host = host

@spec.environment()
def count(world, job: Job):
    require(world.jobs[job].host is not None)
    world.jobs[job].count = 1_048_575 - world.jobs[job].count

@spec.environment()
def send(world, host: Host):
    require(len(world.log) < 3)
    world.log.push(host)

@spec.action()
def take(world):
    require(len(world.log) > 1)
    world.log.pop()

@spec.at_rest("log-is-short")
def log_is_short(world):
    return len(world.log) < 2

@spec.at_rest("some-job-waits")
def some_job_waits(world):
    return any(world.jobs[job].host is None for job in Job)
"""


@pytest.fixture
def system(tmp_path):
    return system_of(tmp_path, MODEL)


def stored(system, optimize=False, symmetric=True):
    model, options = lower(system), Options(depth=5, symmetry=symmetric)
    program = Program(model, options.symmetric(model))
    if optimize:
        program._optimize()
    search = Search(program, system.starts, len(system.moves), options.limits())
    search.run(lambda progress: None)
    return [search.visited.state(number) for number in range(search.visited.count)], search.transitions


def test_the_search_agrees_with_cpython(system):
    assert_engines_agree(system, z3=False, max_states=200)


@pytest.mark.parametrize(("slots", "optimize"), [(3, True), (40, False)])
def test_lanes_and_groups_choose_the_same_representatives(tmp_path, monkeypatch, slots, optimize):
    system = system_of(tmp_path, MODEL, slots=slots)
    quick = stored(system, optimize)
    monkeypatch.setattr(symmetry, "_MOST_LANES", 0)
    monkeypatch.setattr(symmetry, "_MOST_IN_BATCH", 0)
    assert stored(system) == quick


def test_further_lines_of_recent_successors_lose_nothing(system, monkeypatch):
    few = stored(system, symmetric=False)
    monkeypatch.setattr(recent, "_MANY_STATES", 50)
    assert stored(system, symmetric=False) == few


@pytest.mark.parametrize(
    ("owner", "name", "fault"),
    [
        (lanes.Lanes, "rename", lambda *_: None),
        (lanes.Lanes, "weigh", lambda self, value, *_: value << 12),
        (symmetry._Symmetry, "_rows", lambda self, code, is_flat: range(is_flat, self._layout.rows)),
        (steps, "_drop_repeats", lambda code, results, count, width: count >> 2),
        (steps._Expansion, "_is_wanted", lambda self, action: ~self._only_checks),
    ],
    ids=["lanes keep their names", "lanes weigh names", "a group forgets a row", "moves are lost", "all are at rest"],
)
def test_a_seeded_fault_is_noticed(system, monkeypatch, owner, name, fault):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(Difference):
        assert_engines_agree(system, z3=False, max_states=200)
