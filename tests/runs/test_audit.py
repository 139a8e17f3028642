"""A fault in the lowering, which both engines share, is caught by the audit on CPython."""

from typing import Annotated

import pytest

from checker import Capacity, CheckError, Queue, Range, Record, Sort, Spec, require, verify
from checker.engines.native import steps
from checker.engines.native.visited import Visited
from checker.ir import exprs, operators, places
from checker.runs import audit


class Pod(Sort, size="pods"): ...


class World(Record):
    waiting: Annotated[Queue[Pod], Capacity(2, blocks=True)]
    running: set[Pod]
    age: Annotated[int, Range(0, 30, blocks=True)]
    is_old: bool


spec = Spec("audited", World, sizes={"pods": 2})


@spec.environment()
def arrive(world: World, pod: Pod) -> None:
    world.waiting.push(pod)


@spec.action()
def start(world: World) -> None:
    require(world.waiting)
    world.running.add(world.waiting.pop())


@spec.environment()
def stop(world: World, pod: Pod) -> None:
    world.running.discard(pod)


@spec.environment()
def tick(world: World) -> None:
    world.age += 1


@spec.environment()
def retire(world: World) -> None:
    require(world.age == 30)
    world.is_old = world.age * 2 > 50


@spec.always("young")
def young(world: World) -> bool:
    return world.age % 31 >= 0


@spec.eventually("drains")
def drains(world: World) -> bool:
    return world.age // 40 == 0


def swap(monkeypatch, operator, wrong):
    """Lower one arithmetic operator as another."""
    binary = exprs.binary
    monkeypatch.setattr(exprs, "binary", lambda name, *sides: binary(wrong if name == operator else name, *sides))


def error_of(**flags):
    with pytest.raises(CheckError) as error:
        verify(spec, **flags)
    return str(error.value)


def test_the_sample_is_counted_and_the_same_each_time():
    counts = [verify(spec, engine="explore").json for _ in range(2)]
    assert 20 < counts[0]["audited_states"] == counts[1]["audited_states"] <= counts[0]["states"]


def test_the_sample_has_every_depth_before_it_has_two_states_of_one():
    by_depth = [1, 3, 10, 1000, 1007]
    order = list(audit._spread(by_depth))
    assert sorted(order) == list(range(1007))
    assert sorted(sum(number >= last for last in by_depth) for number in order[:5]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("flags", [{}, {"prove": True}, {"engine": "z3", "depth": 3}])
def test_a_step_that_ends_elsewhere(monkeypatch, flags):
    monkeypatch.setattr(places, "store", _without("running", places.store))
    assert "start() leads to another state in native code, after arrive(pod" in error_of(**flags)


def _without(name, store):
    return lambda builder, var, *rest: None if var.name == name else store(builder, var, *rest)


def test_a_deep_action_is_covered_however_small_the_budget(monkeypatch):
    monkeypatch.setattr(audit, "_LEAST_WORK", 0)
    swap(monkeypatch, "mul", "add")
    assert "retire() leads to another state" in error_of(engine="explore")


def test_an_action_that_is_lost(monkeypatch):
    truth = operators.truth
    monkeypatch.setattr(
        operators, "truth", lambda builder, value: exprs.FALSE if hasattr(value, "shape") else truth(builder, value)
    )
    assert "start() is enabled only in CPython" in error_of(engine="explore")


def test_a_property_with_another_value(monkeypatch):
    swap(monkeypatch, "mod", "sub")
    assert "young has another value" in error_of(engine="explore")


def test_a_goal_with_another_value(monkeypatch):
    swap(monkeypatch, "div", "mul")
    assert "drains, of drains, has another value" in error_of(engine="explore")


def test_a_search_that_drops_states(monkeypatch):
    insert = Visited.insert
    monkeypatch.setattr(Visited, "insert", lambda self, states, count: insert(self, states, min(count, 3)))
    assert "the search has lost a successor" in error_of(engine="explore")


def test_a_search_that_misjudges_the_last_depth(monkeypatch):
    resting = Spec("resting", World, sizes={"pods": 2})
    resting.environment()(tick)

    @resting.at_rest("young")
    def young(world: World) -> bool:
        return world.age < 3

    def is_wanted(self, action):
        self._busy.value |= self.code.widen(self._only_checks)
        return ~self._only_checks

    monkeypatch.setattr(steps._Expansion, "_is_wanted", is_wanted)
    with pytest.raises(CheckError, match="the search has missed a state that decides young"):
        verify(resting, depth=3, engine="explore")


def test_a_difference_is_exit_2(cli, monkeypatch):
    monkeypatch.setattr(places, "store", _without("pods.orphan", places.store))
    result = cli("--spec=cache", "--revision=fixed", "--engine=explore")
    assert (result.status, result.out) == (2, "")
    assert "the audit on CPython finds that" in result.err
