"""The goroutine layer against outcomes that were observed on Go."""

import json
from pathlib import Path

import pytest
from go_programs import PROPERTIES, litmus_spec, outcomes

CASES = json.loads((Path(__file__).parents[1] / "data" / "litmus.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_model_does_what_go_did(case):
    spec = litmus_spec(case["goroutines"], case.get("channels"))
    assert outcomes(spec) == {key: case[key] for key in PROPERTIES}, case.get("why")
