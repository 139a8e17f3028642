"""Walks for a driver cover every action that a search can reach, and say why not the others."""

from typing import Annotated

import pytest

from checker import Range, Record, Sort, Spec, require
from checker.language.system import System
from checker.presentation.coverage import coverage_text
from checker.process import Step, Steps, go, hurry, is_running
from checker.runs import walking
from checker.runs.walking import walks_of


class Climber(Sort, size="climbers"):
    pass


class Ladder(Record):
    height: dict[Climber, Annotated[int, Range(0, 8, blocks=True)]]
    falls: Annotated[int, Range(0, 1)]


def ladder(*more):
    spec = Spec("ladder", Ladder, sizes={"climbers": 2})

    @spec.initial
    def start(state: Ladder, first: Climber) -> None:
        state.height[first] = 1

    @spec.environment()
    def climb(state: Ladder, climber: Climber) -> None:
        state.height[climber] += 1

    @spec.environment()
    def rest(state: Ladder, climber: Climber) -> None:
        require(state.height[climber] == 6)

    @spec.environment()
    def wave(state: Ladder, climber: Climber) -> None:
        require(state.height[climber] == 8)

    for action in more:
        spec.environment()(action)
    return system_of(spec)


def system_of(spec):
    return System(spec._definition, spec._definition.configure())


def fly(state: Ladder, climber: Climber) -> None:
    require(state.height[climber] > 8)


def fall(state: Ladder, climber: Climber) -> None:
    require(state.height[climber] == 8)
    state.falls += 1


def slip(state: Ladder, climber: Climber) -> None:
    assert state.height[climber] < 5


def said(walks):
    return " ".join(" ".join(line.text for line in coverage_text(walks)).split())


def test_each_missed_action_gets_a_shortest_walk_after_the_random_ones():
    system = ladder()
    walks = walks_of(system, 2, 2, 0)
    actions = [[stride.action for stride in walks.strides if stride.walk == walk] for walk in range(4)]
    assert actions == [["climb"] * 2, ["climb"] * 2, ["climb"] * 7 + ["wave"], ["climb"] * 5 + ["rest"]]
    for number in (2, 3):
        [climber] = {stride.args["climber"] for stride in walks.strides if stride.walk == number}
        assert climber == str(walks.starts[number].args["first"])
    assert "Actions covered: 3 of 3" in said(walks)
    assert "Missed at random, and taken by a shortest walk: rest, wave." in said(walks)
    assert "Never" not in said(walks)


def test_walks_that_take_every_action_need_no_search():
    walks = walks_of(ladder(), 10, 30, 0)
    assert (len(walks.taken), len(walks.strides), walks.search) == (3, 300, None)


def test_only_an_exhaustive_search_says_never(monkeypatch):
    assert "Never taken: fly. Never enabled at this size, by an exhaustive search of 44 states." in said(
        walks_of(ladder(fly), 1, 2, 0)
    )
    monkeypatch.setattr(walking, "_STATES_PER_STEP", 2)
    assert "Never taken: rest, wave, fly. Not reached in a search of" in said(walks_of(ladder(fly), 1, 2, 0))


@pytest.mark.parametrize(("action", "why"), [(fall, "a step exceeds a bound"), (slip, "it met an error in the model")])
def test_a_search_that_cannot_go_on_does_not_say_never(action, why):
    text = said(walks_of(ladder(fly, action), 1, 2, 0))
    assert f"which is partial: {why}" in text
    assert "Never enabled" not in text


class Door(Record):
    is_open: bool


HEAR, ANSWER = Step("hear", "It hears the bell."), Step("answer", "It opens or shuts the door.")


def porter(door: Door) -> Steps:
    yield HEAR
    yield ANSWER
    door.is_open = not door.is_open


def test_a_hurried_step_is_covered_within_its_caller():
    spec = Spec("door", Door)
    spec.process(on_demand=True)(porter)

    @spec.environment()
    def ring(door: Door) -> None:
        require(not is_running(door, porter))
        go(porter, door)
        hurry(door, porter, HEAR)

    text = said(walks_of(system_of(spec), 1, 4, 0))
    assert "Actions covered: 3 of 3. answer ×2, ring ×2. hear is taken within ring." in text
    assert "Never" not in text
