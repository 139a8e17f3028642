import pytest
from seeding import ROOT

from checker import verify

EXAMPLE = str(ROOT / "examples" / "controller.py")


@pytest.mark.parametrize(
    ("revision", "what_if", "one_pod", "pod_runs", "states"),
    [
        ("naive", [], "violated", "holds", 3305),
        ("fixed", [], "holds", "holds", 1670),
        ("fixed", ["forget-dirty"], "holds", "violated", 1083),
    ],
)
def test_each_command_of_the_docstring(revision, what_if, one_pod, pod_runs, states):
    result = verify(EXAMPLE, revision=revision, with_changes=what_if, engine="explore")
    assert result.verdicts == {"one-pod-a-job": one_pod, "pod-runs": pod_runs}
    assert result.json["states"] == states
