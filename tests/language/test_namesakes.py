"""A user's `model` or `specs` beside ours."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from checker import ModelError, verify

ROOT = Path(__file__).parents[2]
# `world` and `cache` are the names of modules of ours too.
THEIRS = "world = cache = 'theirs'\ndef clear(cache, pod):\n    cache.pods[pod].cached = None\n"
MINE = """
from checker import Change
{imports}
from model.kubernetes import Pod
from model.world import World
from specs.cache import spec as shipped
MINE = Change("mine")
spec = shipped.extend("mine", revisions={{"v1.9.0": [MINE]}})
@spec.replace(scheduler_cache.forget_pod, only_with=MINE)
def forget_pod(cache, pod: Pod) -> None:
    clear(cache, pod)
"""
FLAGS = {"engine": "explore", "properties": ["state-covers-cached"], "size": {"pods": 1, "nodes": 1}}
# However it is loaded, the function that is replaced is the one that the shipped spec calls.
LOADS = """
from checker.loading.selection import load
def is_one_model(file):
    called = load("cache")[0].actions["forget"].function.__globals__["scheduler_cache"].forget_pod
    return all(known.replacements[0].target is called for known in (spec._definition, *load(file)))
"""
LAYOUTS = [
    ("model.py", "from model import clear, scheduler_cache"),
    ("specs.py", "from specs import clear\nfrom model import scheduler_cache"),
    ("model/__init__.py", "import model.scheduler_cache as scheduler_cache\nfrom model import clear"),
    ("model/logic.py", "from model import logic, scheduler_cache\nclear = logic.clear"),
]


def write(path, source):
    path.parent.mkdir(exist_ok=True)
    path.write_text(source)
    return path


def python(folder, *words):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTEST_ADDOPTS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run([sys.executable, *words], cwd=folder, env=environment, capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.mark.parametrize(("file", "imports"), LAYOUTS)
def test_a_spec_file_uses_both(tmp_path, file, imports):
    write(tmp_path / file, THEIRS)
    result = verify(write(tmp_path / "mine.py", MINE.format(imports=imports)), **FLAGS)
    assert result.verdicts == {"state-covers-cached": "violated"}
    assert "rename yours" not in result.text


@pytest.mark.parametrize(("file", "imports"), LAYOUTS)
@pytest.mark.slow_after(1)
def test_a_test_uses_both(tmp_path, file, imports):
    write(tmp_path / file, THEIRS)
    write(tmp_path / "mine.py", MINE.format(imports=imports))
    test = f"""
from mine import spec
{LOADS}
from {file.removesuffix(".py").replace("/", ".").removesuffix(".__init__")} import cache, world
def test_it():
    assert cache == world == "theirs"
    assert is_one_model("mine.py")
"""
    write(tmp_path / "test_mine.py", test)
    assert "1 passed" in (printed := python(tmp_path, "-m", "pytest", "-q")), printed


@pytest.mark.parametrize("name", ["model", "specs"])
def test_the_spec_file_itself_has_the_name(tmp_path, name):
    write(tmp_path / f"{name}.py", MINE.format(imports="from model import scheduler_cache") + THEIRS)
    assert python(tmp_path, "-c", f"from {name} import spec\n{LOADS}\nprint(is_one_model('{name}.py'))") == "True\n"


def test_an_unrelated_namesake_is_not_run(tmp_path):
    write(tmp_path / "model.py", "raise SystemExit")
    mine = write(tmp_path / "mine.py", MINE.format(imports="from model import scheduler_cache") + THEIRS)
    assert not verify(mine, **FLAGS).ok


def test_a_name_that_both_have_is_the_users_and_that_is_said(tmp_path):
    write(tmp_path / "model/changes.py", THEIRS)
    imports = "from model import changes, scheduler_cache\nclear = changes.clear"
    mine = write(tmp_path / "mine.py", MINE.format(imports=imports))
    assert "model.changes is taken from" in " ".join(verify(mine, **FLAGS).json["notes"])
    write(mine, MINE.format(imports=imports) + "changes.YUNIKORN_3355")
    with pytest.raises(ModelError, match=r"shimcheck has a model\.changes too"):
        verify(mine)


def test_a_patch_of_a_module_that_the_file_is_the_first_to_import_is_undone(tmp_path):
    write(tmp_path / "mine.py", "import importlib\nimportlib.import_module('model.scheduler_cache').drop = print\n")
    script = (
        "from checker import CheckError, verify\ntry: verify('mine.py')\nexcept CheckError as error: print(error)\n"
    )
    printed = python(tmp_path, "-c", script + "from model.scheduler_cache import drop\nprint(drop.__name__)")
    assert "changes model.shim.scheduler_cache.drop" in printed
    assert printed.endswith("\ndrop\n")
