import gc
import json
import os
import tempfile
from collections import Counter
from typing import NamedTuple

import pytest

from checker.cli.main import main
from checker.runs import opinions

# Raised, as in the command: lowering makes many objects and few cycles.
gc.set_threshold(100_000, 20, 20)


def pytest_configure(config):
    """The tests share a cache of compiled code, which starts empty and is not the user's."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory()
        config.add_cleanup(folder.cleanup)
        os.environ["SHIMCHECK_CACHE"] = folder.name


@pytest.fixture(autouse=True)
def own_opinions(request, monkeypatch):
    """A test that seeds a fault in z3 has another program, so no test gets the answers that z3 gave another."""
    monkeypatch.setattr(opinions, "_programs", lambda: request.node.nodeid)


class Output(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs `check` in this process."""

    def run(*words):
        status = main([str(word) for word in words])
        return Output(status, *capsys.readouterr())

    return run


@pytest.fixture
def violations(cli):
    """The properties that a search finds violated, by name. None may be inconclusive."""

    def run(flags, spec):
        output = cli("--spec", spec, *flags.split(), "--engine=explore", "--workers=1", "--format=json")
        assert output.status in (0, 1), output.err or output.out
        [result] = output.json["runs"]
        assert {found["verdict"] for found in result["properties"]} <= {"holds", "holds-to-depth", "known", "violated"}
        violated = {found["name"]: found for found in result["properties"] if found["verdict"] == "violated"}
        assert output.status == bool(violated)
        return violated

    return run


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    cases = Counter()
    for item in items:
        if quick := item.get_closest_marker("slow_after"):
            cases[item.function] += 1
            if cases[item.function] > quick.args[0]:
                item.add_marker(pytest.mark.slow)
    # The longest tests go first, so that no worker starts one when the others are done.
    items.sort(key=lambda item: "test_invariants_page" not in item.nodeid)
