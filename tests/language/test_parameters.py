"""Sets and tuples as the parameters of actions and properties."""

import json
from enum import Enum
from typing import Annotated, NamedTuple

import pytest
from reference_search import assert_engines_agree

from checker import ModelError, Range, Record, Sort, Spec, require, verify
from checker.language.errors import UsageError
from checker.language.system import System


class Pod(Sort, size="pods"): ...


class Color(Enum):
    RED = 1
    BLUE = 2


class Ask(NamedTuple):
    pod: Pod
    color: Color | None
    times: Annotated[int, Range(1, 2)]


class World(Record):
    ready: set[Pod]
    colors: set[Color]
    asked: dict[Pod, Annotated[int, Range(0, 2)]]


def admit(w: World, some: set[Pod]):
    """Admit {some}."""
    require(len(some) == 2)
    w.ready = some
    some.clear()


def paint(w: World, colors: frozenset[Color]):
    w.colors = colors


def ask(w: World, message: Ask):
    require(message.pod in w.ready and message.color is Color.BLUE)
    w.asked[message.pod] = message.times


def is_as_chosen(before: World, after: World, some: set[Pod]):
    return after.ready == some


def asks_once(w: World, some: set[Pod]):
    return some != w.ready or all(w.asked[pod] < 2 for pod in some)


spec = Spec("subsets", World, sizes={"pods": 3})
spec.environment()(admit)
spec.action()(ask)
spec.step("as-chosen", on=admit)(is_as_chosen)
spec.always("asks-once")(asks_once)


def system_of(spec, **sizes):
    return System(spec._definition, spec._definition.configure(sizes=sizes))


def test_every_engine_tries_every_subset_and_tuple():
    system = system_of(spec)
    assert len(system.moves) == 2**3 + 3 * 3 * 2
    assert assert_engines_agree(system).lengths == {"asks-once": 2}


def test_a_set_keeps_symmetry_and_is_a_list_in_the_results():
    result = verify(spec, engine="explore")
    [broken] = [known for known in result.json["properties"] if known["trace"]]
    assert result.json["symmetry"] == ["Pod"]
    assert broken["culprit"] == {"some": ["pod1", "pod2"]}
    assert [step["args"] for step in broken["trace"]] == [
        {"some": ["pod1", "pod2"]},
        {"message": {"pod": "pod1", "color": "BLUE", "times": 2}},
    ]
    assert "Admit [pod1, pod2]." in result.text


def test_a_trace_is_read_back_and_exported(cli, tmp_path):
    assert cli("--spec", __file__, "--simulate", "--steps", 500, "--out", tmp_path).status == 1
    [trace] = tmp_path.rglob("*.jsonl")
    assert cli("replay", trace, "--spec", __file__, "--format", "json").json["conforms"]
    picks = cli("export", trace, "--spec", __file__, "--to", "quint").json["states"][1]["mbt::nondetPicks"]
    assert len(picks["some"]["value"]["#set"]) == 2


@pytest.mark.parametrize(
    ("action", "args", "message"),
    [
        ("admit", {"some": "pod1"}, "args.some must be a list"),
        ("admit", {"some": ["pod9"]}, 'an item of args.some is "pod9"'),
        ("ask", {"message": {"pod": "pod1"}}, "args.message lacks color, times"),
    ],
)
def test_a_wrong_argument_in_a_trace_is_refused(cli, tmp_path, action, args, message):
    records = [{"format": 1, "spec": "subsets"}, {"action": action, "args": args}]
    (trace := tmp_path / "trace.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert message in cli("replay", trace, "--spec", __file__).err


def test_a_set_of_a_sort_is_not_taken_for_a_proof():
    def few(w: World):
        return not any(a in w.ready and b in w.ready and a is not b for a in Pod for b in Pod)  # true only with one pod

    small = Spec("small", World, sizes={"pods": 1})

    @small.action()
    def fill(w: World, some: set[Pod]):
        w.ready = some

    small.always("few")(few)
    result = verify(small, prove=True)
    assert result.verdicts == {"few": "holds"}
    assert "`some: set[Pod]` is written out for this number of pods" in result.json["properties"][0]["reason"]


def test_tuples_and_sets_of_an_enum_are_proven():
    proven = Spec("proven", World, sizes={"pods": 1})
    proven.action()(paint)
    proven.action()(ask)

    @proven.step("painted", on=paint)
    def painted(before: World, after: World, colors: set[Color]):
        return after.colors == colors

    @proven.always("unasked")
    def unasked(w: World, message: Ask):
        return w.asked[message.pod] < message.times

    assert verify(proven, prove=True).verdicts == {"painted": "proven", "unasked": "proven"}


def test_each_subset_is_owed_a_turn():
    fair = Spec("fair", World, sizes={"pods": 1})
    fair.action()(paint)

    @fair.eventually("shown")
    def shown(w: World, colors: set[Color]):
        return w.colors == colors

    assert verify(fair, engine="explore").verdicts == {"shown": "holds"}


def test_too_many_subsets_are_refused():
    with pytest.raises(UsageError, match=r"'some' has 2\^900 subsets"):
        system_of(spec, pods=900)


def test_a_dict_cannot_be_a_parameter():
    refused = Spec("refused", World, sizes={"pods": 1})

    @refused.action()
    def assign(w: World, flags: dict[Pod, bool]): ...

    with pytest.raises(ModelError, match="cannot try every value of the parameter 'flags'"):
        system_of(refused)
