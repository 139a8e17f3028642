"""Functions that take parts of the state, found by their types."""

from typing import Annotated

import pytest
from reference_search import assert_engines_agree

from checker import Finding, ModelError, Range, Record, Sort, Spec, require, verify
from checker.language.components import component_paths
from checker.language.system import System


class Pod(Sort, size="pods"): ...


class Cache(Record):
    assumed: set[Pod]
    is_up: bool


class Tasks(Record):
    bound: set[Pod]


class CountedTasks(Tasks):
    binds: Annotated[int, Range(0, 2, blocks=True)]


class Shim(Record):
    cache: Cache
    tasks: CountedTasks


class World(Record):
    shim: Shim
    is_up: bool


def start(cache: Cache):
    cache.is_up = True


def assume(cache: Cache, pod: Pod):
    require(cache.is_up)
    cache.assumed.add(pod)


def bind(cache: Cache, tasks: Tasks, pod: Pod):
    require(pod in cache.assumed)
    tasks.bound.add(pod)


def forget(cache: Cache, w: World, pod: Pod):
    require(not w.is_up)
    cache.assumed.discard(pod)


def is_assumed(cache: Cache, pod: Pod):
    return pod in cache.assumed


def is_bound(tasks: Tasks, pod: Pod):
    return pod in tasks.bound


def is_backed(tasks: Tasks, cache: Cache, pod: Pod):
    return pod not in tasks.bound or pod in cache.assumed


def stays_bound(before: Tasks, after: Tasks, pod: Pod):
    return pod not in before.bound or pod in after.bound


def forgets_bound(before: Cache, after: Cache, old: Tasks, new: Tasks, pod: Pod):
    return pod in before.assumed and pod not in after.assumed and pod in new.bound


def composed():
    spec = Spec("composed", World, sizes={"pods": 2})
    spec.initial(start)
    spec.environment()(assume)
    spec.action()(bind)
    spec.environment()(forget)
    spec.always("backed")(is_backed)
    spec.step("stays-bound", on=forget)(stays_bound)
    return spec


def system_of(spec):
    return System(spec._definition, spec._definition.configure())


def test_every_engine_gives_a_function_its_parts():
    assert assert_engines_agree(system_of(composed())).lengths == {"backed": 3}


def test_the_false_clause_is_found_in_a_property_of_parts():
    assert "pod not in tasks.bound or pod in cache.assumed" in verify(composed(), engine="explore").text


def test_the_conditions_of_progress_take_parts():
    spec = composed()
    spec.eventually("binds", when=is_assumed)(is_bound)
    spec.eventually("binds-if-kept", when=is_assumed, assuming=is_assumed)(is_bound)
    verdicts = verify(spec, engine="explore").verdicts
    assert (verdicts["binds"], verdicts["binds-if-kept"]) == ("violated", "holds")


def test_a_signature_of_parts_excuses_a_property_of_parts():
    spec = composed()
    texts = {"title": "t", "effect": "e", "severity": "minor", "evidence": "model"}
    finding = Finding(id="1", spec="composed", property="backed", affects=["default"], **texts)
    spec.signature(finding, breaks=["backed"])(forgets_bound)
    assert verify(spec, engine="explore", only_new=True).verdicts == {"backed": "known", "stays-bound": "holds"}


def test_a_property_of_parts_is_proven():
    assert verify(composed(), properties=["stays-bound"], prove=True).verdicts == {"stays-bound": "proven"}


def test_paths_lead_through_records_and_to_subclasses():
    assert component_paths(World, bind) == {"cache": ("shim", "cache"), "tasks": ("shim", "tasks")}
    assert component_paths(Cache, assume) == {"cache": ()}


class Backed(Cache):
    backup: Cache


def test_a_first_parameter_that_is_the_state_stays_the_state():
    def plain(w): ...

    def of_base(w: Cache): ...

    def of_another_state(w: Cache):
        w.is_up = True

    def of_a_field(w: Cache):
        w.shim.cache.is_up = True

    def unreadable(w: "Missing"): ...  # noqa: F821

    class Other(Record):
        is_up: bool

    cases = [(World, plain), (Backed, of_base), (Other, of_another_state), (World, of_a_field), (World, unreadable)]
    assert [component_paths(state, function) for state, function in cases] == [{"w": ()}] * len(cases)


class Twice(Record):
    shim: Shim
    spare: Cache


class PerPod(Record):
    caches: dict[Pod, Cache]
    tasks: Tasks


def misplaced(cache: Cache, pod: Pod, tasks: Tasks): ...


@pytest.mark.parametrize(
    ("state", "function", "message"),
    [
        (Twice, assume, "'cache' could be any Cache of Twice: shim.cache, spare"),
        (PerPod, assume, "(?s)PerPod has no field of type Cache.*fields are caches, tasks.*tasks: Tasks"),
        (PerPod, bind, "PerPod has no field of type Cache"),
        (World, misplaced, "the record 'tasks' comes after another kind of parameter"),
    ],
)
def test_a_part_that_cannot_be_found_is_refused(state, function, message):
    spec = Spec("lost", state, sizes={"pods": 1})
    spec.action()(function)
    with pytest.raises(ModelError, match=message):
        system_of(spec)


def test_a_step_takes_its_parts_in_pairs():
    def odd(before: Cache, after: Cache, tasks: Tasks): ...

    with pytest.raises(ModelError, match="in pairs"):
        component_paths(World, odd, 2)
