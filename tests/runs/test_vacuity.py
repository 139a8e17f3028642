"""A pass that may be empty says so."""

import pytest

from checker import Change, ModelError, Record, Spec, require, verify

FIX, FORGOTTEN = Change("fix"), Change("forgotten")


class World(Record):
    asked: bool
    done: bool


def asking(rests=True):
    spec = Spec("asking", World, changes=[FIX])

    @spec.environment()
    def ask(world: World) -> None:
        world.asked = True

    @spec.action()
    def answer(world: World) -> None:
        require(not rests or (world.asked and not world.done))
        world.done = world.asked

    return spec


def is_asked(world: World) -> bool:
    return world.asked


def is_done(world: World) -> bool:
    return world.done


def is_waiting(world: World) -> bool:
    return world.asked and not world.done


def is_impossible(world: World) -> bool:
    return world.done and not world.asked


def agrees(world: World) -> bool:
    return world.asked == world.done


def notes(spec, **flags):
    result = verify(spec, **flags)
    assert result.ok
    return " ".join(result.json["notes"])


@pytest.mark.parametrize("flags", [{}, {"prove": True}, {"engine": "z3", "depth": 3}])
@pytest.mark.parametrize("rests", [True, False])
def test_at_rest_in_a_model_that_never_rests(rests, flags):
    spec = asking(rests)
    spec.at_rest("agrees")(agrees)
    assert ("agrees is vacuous" in notes(spec, **flags)) is not rests


@pytest.mark.parametrize("flags", [{}, {"prove": True}, {"engine": "z3", "depth": 3}, {"only_new": True}])
def test_always_is_owed_only_when_and_says_if_that_is_never(flags):
    spec = asking()
    spec.always("kept", when=is_done)(agrees)
    spec.always("broken", when=is_asked)(agrees)
    spec.always("empty", when=is_impossible)(agrees)
    spec.always("empty-too", when=is_impossible)(is_done)
    result = verify(spec, **flags)
    assert [name for name, verdict in result.verdicts.items() if verdict == "violated"] == ["broken"]
    assert [note.split(":")[0] for note in result.json["notes"]] == ["empty is vacuous", "empty-too is vacuous"]


def test_when_takes_parameters_and_shields_the_property_from_an_error():
    def is_chosen(world: World, second: bool) -> bool:
        return second and world.asked

    def divides(world: World, first: bool, second: bool) -> bool:
        return 1 // (second + world.asked == 2) == 1

    spec = asking()
    spec.always("divides", when=is_chosen)(divides)
    assert notes(spec) == ""
    spec.always("lacks-it", when=is_chosen)(agrees)
    with pytest.raises(ModelError, match="agrees has no parameter 'second'"):
        verify(spec)


@pytest.mark.parametrize("flags", [{"engine": "explore"}, {"prove": True}])
@pytest.mark.parametrize(("assumption", "is_vacuous"), [(is_asked, False), (is_waiting, True), (is_impossible, True)])
def test_an_assumption_that_no_fair_run_keeps_to(assumption, is_vacuous, flags):
    spec = asking()
    spec.eventually("answered", when=is_asked, assuming=assumption)(is_done)
    assert ("answered is vacuous" in notes(spec, **flags)) is is_vacuous


@pytest.mark.parametrize(("waits", "is_vacuous"), [(is_waiting, False), (is_impossible, True)])
def test_a_deadlock_property_under_which_nothing_waits(waits, is_vacuous):
    spec = asking()
    spec.no_deadlock("moves")(waits)
    assert ("moves is vacuous" in notes(spec, engine="explore")) is is_vacuous


@pytest.mark.parametrize("revision", ["default", "fixed"])
def test_a_step_property_whose_action_is_never_taken(revision):
    spec = asking()

    @spec.environment(only_with=FIX)
    def forget(world: World) -> None:
        world.asked = False

    @spec.step("forgets", on=forget)
    def forgets(before: World, after: World) -> bool:
        return not after.asked

    assert ("forgets is vacuous" in notes(spec, engine="explore", revision=revision)) is (revision == "default")


def test_an_unlisted_change_is_off_and_noted():
    spec = asking()

    @spec.environment(only_with=FORGOTTEN)
    def spoil(world: World) -> None:
        world.done = True

    @spec.always("sane")
    def sane(world: World) -> bool:
        return not is_impossible(world)

    assert "the change forgotten, which is always off" in notes(spec, engine="explore", revision="fixed")


def test_tasks_says_that_its_deadlock_property_cannot_fail():
    assert "cannot fail" in notes("tasks", properties=["no-deadlock"], depth=1, engine="explore")


def test_a_proven_lemma_alone_is_not_presented_as_a_proof():
    spec = asking()
    spec.always("agrees")(agrees)

    @spec.lemma("sane")
    def sane(world: World) -> bool:
        return not is_impossible(world)

    result = verify(spec, prove=True)
    assert result.verdicts == {"agrees": "violated"}
    assert "Proven means" not in result.text
