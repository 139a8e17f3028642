"""Remembering what an action does to a row must not change any result."""

import pytest
from random_models import system_of
from reference_search import assert_engines_agree

from checker.engines.native.layout import Layout
from checker.engines.native.locality import locality
from checker.ir.lower import lower

MODEL = """
from typing import Annotated
from checker import Range, Record, Sort, Spec, require

class Job(Sort, size="jobs"):
    pass

class Row(Record):
    stage: Annotated[int, Range(0, 3)]
    seen: bool

class World(Record):
    jobs: dict[Job, Row]
    gate: bool

spec = Spec("rows", World, sizes={"jobs": 3})

@spec.action()
def advance(world, twice: bool, job: Job):
    require(world.jobs[job].stage < 2 and (world.gate or not twice))
    world.jobs[job].stage += 2 if twice else 1

@spec.environment()
def flip(world, job: Job):
    require(world.jobs[job].stage == 1)
    world.gate = not world.gate

@spec.environment()
def look(world, job: Job):
    world.jobs[job].seen = any(world.jobs[other].stage == 3 for other in Job)

@spec.environment()
def restart(world, job: Job):
    require(world.jobs[job].stage == 3)
    world.jobs[job].stage = 0

@spec.step("leaves-others", on=advance)
def leaves_others(before, after, job: Job):
    return all(other == job or after.jobs[other] == before.jobs[other] for other in Job)

@spec.step("restarts-first", on=restart)
def restarts_first(before, after, job: Job, other: Job):
    return not before.jobs[other].seen

@spec.always("never-three")
def never_three(world, job: Job):
    return world.jobs[job].stage < 3 or world.gate

@spec.always("not-all-seen")
def not_all_seen(world, job: Job):
    return not world.jobs[job].seen or not all(world.jobs[other].seen for other in Job)

@spec.at_rest("ends-even")
def ends_even(world, job: Job):
    return world.jobs[job].stage == 2
"""


def test_only_what_stays_in_one_row_is_remembered(tmp_path):
    model = lower(system_of(tmp_path, MODEL))
    found = locality(model, Layout(model))
    assert [action.name for action in found.actions] == ["advance"]
    assert [check.property.name for check in found.checks] == ["never-three"]


@pytest.mark.parametrize("jobs", [3, 4])
def test_the_search_agrees_with_cpython_and_z3(tmp_path, jobs):
    assert_engines_agree(system_of(tmp_path, MODEL, jobs=jobs))
