"""What watches a step cannot silently miss it where `hurry` takes it."""

import pytest

from checker import Finding, ModelError, Record, Spec, verify
from checker.process import Steps, go, hurry


class World(Record):
    sent: bool
    spoilt: bool


def child(world: World) -> Steps:
    yield "spoil"
    world.spoilt = True
    yield "rest"
    world.sent = True


def send(world: World, is_urgent: bool) -> None:
    if not world.sent:
        world.sent = True
        go(child, world)
        hurry(world, child, "spoil")


def parent(world: World) -> Steps:
    yield "forward"
    send(world, True)


def keeps(before: World, after: World) -> bool:
    return before.spoilt == after.spoilt


def hurrying(caller=send):
    spec = Spec("hurrying", World)
    spec.process(on_demand=True)(child)
    (spec.environment if caller is send else spec.process)()(caller)
    return spec


@pytest.mark.parametrize(("on", "caller", "written"), [("spoil", send, "send"), (child, parent, '"forward"')])
def test_a_step_property_must_cover_the_caller(on, caller, written):
    spec = hurrying(caller)
    spec.step("keeps", on=on)(keeps)
    with pytest.raises(ModelError, match="keeps would miss the step spoil") as raised:
        verify(spec, engine="explore")
    assert f'@spec.step("keeps", on={written})' in str(raised.value)
    spec.step("keeps", on=caller if caller is send else "forward")(keeps)
    assert verify(spec, engine="explore").verdicts == {"keeps": "violated"}


def test_a_step_that_is_not_hurried_is_watched_alone():
    spec = hurrying()
    spec.step("rests", on="rest")(keeps)
    spec.step("every")(keeps)
    assert verify(spec, engine="explore").verdicts == {"rests": "holds", "every": "violated"}


@pytest.mark.parametrize("only_new", [False, True])
@pytest.mark.parametrize("on", [["spoil"], ["spoil", send]])
def test_a_signature_that_misses_the_step_is_noted(on, only_new):
    spec = hurrying()
    spec.step("keeps")(keeps)

    texts = dict.fromkeys(["id", "title", "effect", "spec", "property"], "keeps")

    @spec.signature(Finding(**texts, severity="minor", evidence="model", affects=["default"]), breaks=["keeps"], on=on)
    def spoils(before: World, after: World) -> bool:
        return after.spoilt

    notes = " ".join(verify(spec, engine="explore", only_new=only_new).json["notes"])
    assert ("add send to its `on`" in notes) is (send not in on)
