"""`verify` and `assert_holds`, on the two-phase commit example."""

import runpy
from typing import Annotated

import pytest
from seeding import ROOT

from checker import Change, CheckError, Range, Record, Spec, assert_holds, verify

EXAMPLE = ROOT / "examples" / "two_phase_commit.py"


class Counter(Record):
    count: Annotated[int, Range(0, 2)]


STOP = Change("stop")
overflowing = Spec("overflowing", Counter, changes=[STOP])


@overflowing.action()
def tick(counter: Counter) -> None:
    if not STOP:
        counter.count += 1


@overflowing.always("small")
def small(counter: Counter) -> bool:
    return counter.count < 5


@pytest.mark.parametrize(("managers", "states"), [(3, 288), (5, 8832)])
def test_two_phase_commit_has_the_well_known_number_of_states(managers, states):
    result = assert_holds(EXAMPLE, size={"rms": managers}, symmetry=False, engine="explore")
    assert result.verdicts == {"consistent": "holds"}
    assert result.json["states"] == states


def test_two_phase_commit_is_proven():
    assert verify(EXAMPLE, prove=True).verdicts == {"consistent": "proven"}


def test_a_violation_fails_with_the_trace():
    with pytest.raises(AssertionError, match=r"(?s)consistent is violated.*The manager decides to commit"):
        assert_holds(EXAMPLE, with_changes=["hasty-manager"])


def test_a_depth_short_of_the_violation_says_so():
    assert verify(EXAMPLE, with_changes="hasty-manager", depth=2).verdicts == {"consistent": "holds-to-depth"}


def test_inconclusive_fails_too():
    with pytest.raises(AssertionError, match="inconclusive"):
        assert_holds(overflowing)
    assert assert_holds(overflowing, with_changes=[STOP]).ok


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"revision": "fixd"}, "Did you mean fixed"),
        ({"with_changes": ["go"]}, "unknown change"),
        ({"properties": ["smal"]}, "Did you mean small"),
        ({"depth": -1}, "whole number"),
        ({"size": {"pods": "2"}}, "whole number"),
        ({"engine": "tlc"}, "engine must be one of"),
        ({"engine": "z3"}, "needs a depth"),
        ({"prove": True, "depth": 3}, "takes none"),
    ],
)
def test_a_bad_flag_is_refused(flags, message):
    with pytest.raises(CheckError, match=message):
        verify(overflowing, **flags)


def test_the_command_under_a_trace_names_the_file_of_a_spec_object():
    spec = runpy.run_path(str(EXAMPLE))["spec"]
    assert EXAMPLE.name in verify(spec, with_changes=["hasty-manager"], engine="explore").text


def test_a_misspelt_flag_is_not_ignored():
    with pytest.raises(TypeError, match="'revison'"):
        verify(overflowing, revison="fixed")
