"""Extensions that import the models by their released paths."""

import json
import os
import subprocess
import sys
import tomllib
from importlib import import_module

import pytest
from seeding import ROOT

from checker import ModelError, verify

NAMES = json.loads((ROOT / "tests/data/released/model_names.json").read_text(encoding="utf-8"))
MOVED = tomllib.loads((ROOT / "model/moved.toml").read_text(encoding="utf-8"))
# They moved a program counter by hand, which the processes do.
GONE = {
    "model.binder": "finish",
    "model.shim_steps": "node_handler_holds_context is_waiting_for next_reply new_allocation end_callback "
    "hear_of_application start_assuming",
}
FLAGS = {"engine": "explore", "size": {"pods": 1, "nodes": 1}}
EXTENSION = """
import model.task
from checker import Change
from model import core
from model.kubernetes import Pod
from model.world import CoreEntry, World
from specs.tasks import spec as shipped
MINE = Change("mine")
spec = shipped.extend("mine", changes=[MINE])
"""


@pytest.mark.parametrize("module", NAMES)
def test_every_released_name_is_there(module):
    missing = [name for name in NAMES[module].split() if not hasattr(import_module(module), name)]
    assert missing == GONE.get(module, "").split()


def test_a_moved_module_is_one_module_and_type_checkers_are_told():
    assert all(import_module(f"model.{old}") is import_module(f"model.{new}") for old, new in MOVED.items())
    stubs = {path.stem: path.read_text(encoding="utf-8") for path in (ROOT / "model-stubs").glob("*.pyi")}
    assert stubs == {old: f"from model.{new} import *\n" for old, new in MOVED.items()}


@pytest.mark.parametrize("target", ["model.task.release", "core.remove_allocation"])
@pytest.mark.slow_after(1)
def test_a_function_is_replaced_through_its_released_path_and_signature(tmp_path, target):
    file = tmp_path / "mine.py"
    file.write_text(
        f"{EXTENSION}@spec.replace({target}, only_with=MINE)\ndef skip(world: World, pod: Pod) -> None: ..."
    )
    flags = {"revision": "fixed", "properties": ["no-leaked-allocation"], **FLAGS}
    assert verify(file, **flags).verdicts == {"no-leaked-allocation": "violated"}
    assert verify(file, without_changes=["mine"], **flags).ok


@pytest.mark.parametrize("name", ["model.task.release", "core.roll_back", "model.world.Task"])
def test_an_assignment_through_a_released_path_is_refused(tmp_path, name):
    (tmp_path / "mine.py").write_text(f"{EXTENSION}{name} = print")
    with pytest.raises(ModelError, match=rf"changes model\..*{name.rpartition('.')[2]}, which other specs use"):
        verify(tmp_path / "mine.py", **FLAGS)


@pytest.mark.parametrize("theirs", ["shim", "task"])
def test_a_users_module_may_have_the_old_name_or_the_new(tmp_path, theirs):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/__init__.py").touch()
    (tmp_path / f"model/{theirs}.py").write_text("WHOSE = 'theirs'")
    script = (
        f"import checker\nfrom model import {theirs}, context\nimport specs.tasks\n"
        f"from model import {theirs} as again\nprint({theirs}.WHOSE, again.WHOSE, context.__name__)"
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout == "theirs theirs model.shim.context\n", done.stderr


SHIM_EXTENSION = """
from checker import require
from model import shim_steps
from model.api_server import Outcome
from model.kubernetes import Pod
from model.messages import AllocationRequest, Asking, PodEvent
from model.queued import QueuedWorld
from specs.shim import spec as shipped
class Larger(QueuedWorld):
    has_lied: bool
spec = shipped.extend("mine", state=Larger)
@spec.environment()
def lie(world: Larger, pod: Pod) -> None:
    require(not world.has_lied and world.tasks[pod].state is not None)
    shim_steps.lock_context(world)
    world.has_lied = True
    world.inform_pod(PodEvent(pod, None, None), by_shim=False)
    world.request_allocation(AllocationRequest(Asking.RELEASE, pod))
@spec.step("call-ends-binder", on=shim_steps.bind_call)
def ends(before: Larger, after: Larger, pod: Pod) -> bool:
    return before.binders[pod].node is not None and after.binders[pod].node is None
@spec.step("never-faults", on=shim_steps.bind_call)
def never_faults(before: Larger, after: Larger, outcome: Outcome) -> bool:
    return outcome is Outcome.OK
"""


def test_an_extension_of_shim_names_its_steps_and_sends_its_messages(tmp_path):
    (tmp_path / "mine.py").write_text(SHIM_EXTENSION)
    expected = {"call-ends-binder": "holds", "never-faults": "violated", "cache-matches-cluster": "violated"}
    size = {"nodes": 1, "touches": 0, "removals": 0, "events": 1}
    result = verify(tmp_path / "mine.py", revision="fixed", properties=list(expected), size=size, engine="explore")
    assert result.verdicts == expected
