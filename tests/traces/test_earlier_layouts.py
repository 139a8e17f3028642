"""A trace whose states are written as an earlier version of the spec wrote them."""

import json

import pytest

SPEC = """
from checker import Record, Spec
class Lamp(Record):
    is_on: bool
    was_used: bool
class First(Record):
    is_off: bool
spec = Spec("lamp", Lamp)
@spec.action()
def flip(lamp: Lamp) -> None:
    lamp.is_on, lamp.was_used = not lamp.is_on, True
@spec.always("fine")
def fine(lamp: Lamp) -> bool:
    return True
def first(lamp: Lamp) -> First:
    return First(is_off=not lamp.is_on)
spec.earlier_layout(first, without=["is_on"])
"""


@pytest.fixture
def replay(cli, tmp_path):
    def run(*states, source=SPEC):
        lines = [{"format": 1, "spec": "lamp"}, *({"action": "flip", "state": state} for state in states)]
        (tmp_path / "lamp.py").write_text(source)
        (tmp_path / "trace.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        return cli("replay", tmp_path / "trace.jsonl", "--spec", tmp_path / "lamp.py", "--format=json")

    return run


def test_each_state_is_read_in_its_own_layout(replay):
    assert replay({"is_off": False, "was_used": True}, {"is_on": False}, {"is_off": False}).json["conforms"]


@pytest.mark.parametrize(
    ("state", "field"), [({"is_off": True}, "is_off"), ({"is_off": False, "was_used": False}, "was_used")]
)
def test_an_earlier_state_is_compared_whole(replay, state, field):
    assert replay(state).json["mismatch"]["fields"] == [field]


@pytest.mark.parametrize("field", ["is_on", "is_off"])
def test_a_mistake_is_told_by_the_layout_that_fits_best(replay, field):
    assert f"trace.jsonl:2: state.{field} is 3, but must be true or false" in replay({field: 3}).err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (" -> First", "", "first does not say which Record it returns"),
        ("not lamp.is_on)", "1 // 0)", "happened in first"),
    ],
)
def test_a_faulty_view_is_an_error_in_the_model(replay, old, new, message):
    output = replay({"is_off": False}, source=SPEC.replace(old, new))
    assert output.status == 2 and message in output.err


def test_scripts_get_the_first_layout_and_a_trace_file_the_present_one(cli, tmp_path):
    spec = tmp_path / "lamp.py"
    spec.write_text(SPEC.replace("return True", "return not lamp.is_on"))
    [run] = cli("--spec", spec, "--engine=explore", "--format=json", "--out", tmp_path).json["runs"]
    assert run["properties"][0]["trace"][0]["state"] == {"was_used": True, "is_off": False}
    trace = tmp_path / "lamp.fine.jsonl"
    assert json.loads(trace.read_text().splitlines()[1])["state"] == {"is_on": True, "was_used": True}
    assert cli("export", trace, "--spec", spec, "--to=itf").json["vars"] == ["was_used", "is_off"]
